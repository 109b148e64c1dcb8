"""`run`: what everyone gets when each agent plays its own strategy."""

from typing import Any

import numpy as np

from truthlab.analysis.bounds import regret_bounds
from truthlab.analysis.deviations import read_ledgers, rounding_error
from truthlab.analysis.measures import measure
from truthlab.analysis.optimum import optimum
from truthlab.analysis.statistics import Moments, estimate
from truthlab.markets.portable import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.player import Player
from truthlab.model.plays import ALLOCATIONS, EXPECTED, PAYMENT, REWARD, Draws
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

MARKS = 50
AGENT_COLUMNS = ("allocations", "reward", "payment", "utility")
TOTALS = ("welfare", "revenue", "regret", "revenue_regret")


def run(player: Player) -> dict[str, Any]:
    scenario = player.scenario
    marks = np.unique(np.linspace(0, scenario.terms.rounds, MARKS + 1).round().astype(np.int64))
    marks = marks[marks > 0]
    certain = scenario.is_certain()
    plays = 1 if certain else scenario.spec.realizations
    agents = totals = None
    batches = list(player.batches(plays, len(marks)))
    for batch in track(batches, "Running", len(batches)):
        draws = player.draws(Purpose.PLAY, batch.start, batch.stop)
        request = player.request()._replace(marks=marks)
        ledgers = player.settled(draws, player.own_bids(draws.size), request).ledgers
        agents = Moments.of(_agent_columns(scenario, ledgers[:, -1])).after(agents)
        totals = Moments.of(market_totals(scenario, draws, marks, ledgers)).after(totals)
    assert agents
    assert totals

    def at(moments: Moments, *index: int) -> dict[str, float | None]:
        return estimate(moments.mean[index], 0.0 if certain else moments.stderr[index])

    return {
        "agents": [
            {"name": name} | {column: at(agents, i, j) for j, column in enumerate(AGENT_COLUMNS)}
            for i, name in enumerate(scenario.names)
        ],
        **{total: at(totals, -1, j) for j, total in enumerate(TOTALS)},
        "over_time": [
            {"round": int(t)}
            | {total: at(totals, i, j) for j, total in enumerate(TOTALS)}
            | regret_bounds(scenario, int(t))
            for i, t in enumerate(marks)
        ],
        **measure(player, plays),
    }


def market_totals(scenario: Scenario, draws: Draws, marks: Ints, ledgers: Floats) -> Floats:
    """`TOTALS`, as (draw, mark, total)."""
    market, types = scenario.market, scenario.types
    allocations, reward = ledgers[..., ALLOCATIONS], ledgers[..., REWARD]
    welfare = market.welfare(types, allocations, reward).sum(axis=-1)
    expected = market.welfare(types, allocations, ledgers[..., EXPECTED]).sum(axis=-1)
    revenue = market.revenue(reward, ledgers[..., PAYMENT]).sum(axis=-1)
    best_welfare, best_revenue = optimum(scenario, draws, marks)
    regret = best_welfare - expected
    regret[abs(regret) <= rounding_error(scenario)] = 0.0
    return np.stack([welfare, revenue, regret, best_revenue - revenue], axis=-1)


def _agent_columns(scenario: Scenario, ledgers: Floats) -> Floats:
    utility, _ = read_ledgers(scenario, ledgers, scenario.types)
    return np.dstack([ledgers[..., [ALLOCATIONS, REWARD, PAYMENT]], utility])
