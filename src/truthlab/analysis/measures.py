"""What the user of a crowd, grid or posted-price mechanism cares about, beyond payoffs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis.statistics import Moments, number, reported
from truthlab.engines.coins import over_coins
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.allocation.budgeted import Budgeted
from truthlab.mechanisms.allocation.ccb import CcbS
from truthlab.mechanisms.allocation.demand_response import DemandResponse
from truthlab.mechanisms.allocation.posted import BpUcb, CappedUcb
from truthlab.mechanisms.allocation.procurement import Procurement
from truthlab.model.plays import NOBODY, PAYMENT, TOSSED, Draws
from truthlab.scenarios.scenario import Scenario

TRACE_ROWS = 1_000


class Log(NamedTuple):
    """A batch of plays. The first five are (play, round, slot)."""

    winners: Any
    won: Any
    rewards: Floats
    prices: Floats
    exploring: Any
    paid: Floats  # (play,), settlement included
    draws: Draws


# Numbers for each play, and series for each play and round.
Measured = tuple[dict[str, Any], dict[str, Any]]


def measure(runner: Runner, plays: int) -> dict[str, Any]:
    """`measures` are means over the plays, and `trace` follows the first play round by round."""
    scenario, terms = runner.scenario, runner.scenario.terms
    rule = scenario.mechanism.rule
    measurer = next((each for kind, each in MEASURERS.items() if isinstance(rule, kind)), None)
    if measurer is None:
        return {"measures": {}, "trace": []}

    def measured(draws: Draws, agent: int = NOBODY, side: int = TOSSED) -> Measured:
        request = runner.request(agent, side)._replace(log=True)
        out = runner.settled(draws, runner.own_bids(draws.size), request)
        paid = out.ledgers[:, -1, :, PAYMENT].sum(axis=1)
        rewards, prices, exploring = np.moveaxis(out.awards[..., :3], -1, 0)
        log = Log(out.winners, out.winners != NOBODY, rewards, prices, exploring > 0, paid, draws)
        return measurer(scenario, rule, log)

    def columns(draws: Draws, rows: Ints, agent: int, side: int) -> Floats:
        numbers, _ = measured(draws.take(rows), agent, side)
        return np.column_stack(np.broadcast_arrays(*numbers.values())).astype(float)

    moments = None
    for batch in runner.batches(plays, 1 + terms.rounds * len(terms.slots) // terms.agents):
        draws = runner.draws(Purpose.PLAY, batch.start, batch.stop)
        moments = Moments.of(over_coins(scenario, draws.coins, partial(columns, draws))).after(moments)
    numbers, series = measured(runner.draws(Purpose.PLAY, 0, 1))
    shown = np.unique(np.linspace(0, terms.rounds - 1, TRACE_ROWS).round().astype(int)).tolist()
    trace = [{"round": t + 1} | {key: number(each[0, t]) for key, each in series.items()} for t in shown]
    assert moments
    stderr = moments.error(0.0 if scenario.is_certain() else np.nan)
    return {"measures": dict(zip(numbers, map(reported, moments.mean, stderr), strict=True)), "trace": trace}


def _accuracy(scenario: Scenario, rule: CcbS, log: Log) -> Measured:
    workers = log.won.sum(axis=2)
    # An evenly split vote is right half of the time.
    right = (1 + np.sign(2 * log.rewards.sum(axis=2) - workers)) / 2
    explored = log.exploring.any(axis=2)
    numbers = {
        "accuracy": right.mean(axis=1),
        "cost": (scenario.types[log.winners] * log.won).sum(axis=(1, 2)),
        "paid": log.paid,
        "rounds_explored": explored.sum(axis=1),
        "found_no_set": explored[:, -1],
    }
    so_far = right.cumsum(axis=1) / np.arange(1, right.shape[1] + 1)
    return numbers, {"workers_hired": workers, "accuracy_so_far": so_far}


def _budget(scenario: Scenario, rule: Budgeted, log: Log) -> Measured:
    tasks = log.won[..., 0].cumsum(axis=1)
    finished = np.pad(tasks, ((0, 0), (rule.deadline, 0)))[:, : tasks.shape[1]]
    numbers = {
        "tasks": tasks[:, -1],
        "successes": log.rewards.sum(axis=(1, 2)),
        "budget_left": rule.budget - log.paid,
    }
    return numbers, {
        "budget_left": rule.budget - log.prices[..., 0].cumsum(axis=1),
        "busy_workers": tasks - finished,
    }


def _purchases(scenario: Scenario, rule: Procurement, log: Log) -> Measured:
    units = log.won[..., 0].cumsum(axis=1)
    worth = scenario.market.reward_value * log.rewards[..., 0].cumsum(axis=1)
    numbers = {"units_bought": units[:, -1], "buyer_utility": worth[:, -1] - log.paid}
    return numbers, {
        "units_bought": units,
        "worth_so_far": worth,
        "paid_so_far": log.prices[..., 0].cumsum(axis=1),
    }


def _sales(scenario: Scenario, rule: CappedUcb, log: Log) -> Measured:
    values = _arriving_types(scenario)

    def sales(price: float) -> Floats:
        return np.asarray(price * np.minimum((values >= price).cumsum(), rule.stock))

    return _against_fixed_price("sales", log.prices[..., 0].cumsum(axis=1), sales, values, log)


def _hires(scenario: Scenario, rule: BpUcb, log: Log) -> Measured:
    costs = _arriving_types(scenario)

    def hires(price: float) -> Floats:
        return np.asarray(np.minimum((costs <= price).cumsum(), np.floor(rule.budget / price + 1e-9)))

    numbers, series = _against_fixed_price("hires", log.won[..., 0].cumsum(axis=1), hires, costs, log)
    return numbers | {"budget_left": rule.budget - log.paid}, series


def _arriving_types(scenario: Scenario) -> Floats:
    return np.resize(scenario.types, scenario.terms.rounds)


def _against_fixed_price(
    name: str, so_far: Floats, at_price: Callable[[float], Floats], types: Floats, log: Log
) -> Measured:
    """Beside the price that would have done best with these agents, had they accepted truthfully."""
    best = max(np.unique(types).tolist(), key=lambda price: at_price(price)[-1])
    numbers = {
        name: so_far[:, -1],
        f"{name}_at_best_fixed_price": at_price(best)[-1],
        "best_fixed_price": best,
    }
    series = {
        name: so_far,
        f"{name}_at_best_fixed_price": at_price(best)[None],
        "price_accepted": np.where(log.won, log.prices, np.nan)[..., 0],
        "best_fixed_price": np.full((1, len(types)), best),
    }
    return numbers, series


def _load(scenario: Scenario, rule: DemandResponse, log: Log) -> Measured:
    keys, tables = log.draws.realizations.tolist(), log.draws.tables
    shortage = np.array([scenario.rewards.contexts(tables, key)[:, 0] for key in keys])
    shed = log.rewards.sum(axis=2)
    penalty = rule.penalty * (shortage - shed) ** 2
    loss = penalty + (scenario.types[log.winners] * log.rewards).sum(axis=2)
    numbers = {
        "shortage": shortage.sum(axis=1),
        "load_shed": shed.sum(axis=1),
        "loss": loss.sum(axis=1),
        "paid": log.paid,
        "company_cost": penalty.sum(axis=1) + log.paid,
    }
    spent = penalty + (log.prices * log.rewards).sum(axis=2)
    series = {
        "shortage": shortage,
        "load_shed": shed,
        "loss_so_far": loss.cumsum(axis=1),
        "company_cost_so_far": spent.cumsum(axis=1),
    }
    return numbers, series


MEASURERS: dict[type, Callable[[Scenario, Any, Log], Measured]] = {
    CcbS: _accuracy,
    Budgeted: _budget,
    Procurement: _purchases,
    CappedUcb: _sales,
    BpUcb: _hires,
    DemandResponse: _load,
}
