"""`run`: what everyone gets when each agent plays its own strategy."""

from typing import Any

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.bounds import regret_bounds
from truthlab.analysis.measures import measure
from truthlab.analysis.platform import platform
from truthlab.analysis.profiles import Earnings, earn, history_times, replications
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import Moments, number, reported
from truthlab.analysis.totals import AGENT_COLUMNS, TOTALS, agent_columns, market_totals, welfare_and_revenue
from truthlab.engines.coins import over_coins
from truthlab.engines.dispatch import Arrays
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.objectives import by_objective
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Request
from truthlab.scenarios.scenario import TRUTHFUL

STOPS = 50
UNIT = 2.0**150  # of money, in which even the variance of a square cannot overflow


def run(runner: Runner) -> dict[str, Any]:
    scenario, count, earned, spread = runner.scenario, replications(runner), None, None
    if scenario.is_plain():
        stops = np.unique(np.linspace(0, scenario.terms.rounds, STOPS + 1).round().astype(np.int64))[1:]
        agents, totals, realised = _over_time(runner, count, stops)
        spread = _spread(realised.mean, count) if count > 1 else None
    else:
        stops, earned = runner.request().stops, earn(runner, list(range(scenario.terms.agents)), count)
        agents, totals = Moments.of(earned.agents), Moments.of(earned.totals[:, None])

    def estimates(moments: Moments, names: tuple[str, ...], reach: Any) -> list[dict[str, Any]]:
        """A row of the moments has a column for each name."""
        rows = zip(moments.mean.tolist(), moments.error(reach).tolist(), strict=True)
        return [dict(zip(names, map(reported, *row), strict=True)) for row in rows]

    reach = books.reach(scenario)
    of_agents = estimates(agents, AGENT_COLUMNS, reach[[0, 1, 2, 2]])
    for agent in np.flatnonzero(scenario.has_target).tolist():
        of_agents[agent] |= _within_target(of_agents[agent], float(scenario.types[agent]))
    over_time = estimates(totals, TOTALS, reach[2] * stops[:, None] / stops[-1])
    lost = None
    if any(strategy.name != TRUTHFUL.name for strategy in scenario.strategies):
        honest = runner.of(scenario.with_strategies(dict.fromkeys(range(scenario.terms.agents), TRUTHFUL)))
        honest = runner.of(books.kept_like(honest.scenario, scenario))
        losses = earn(honest, [], count).totals - (earned or earn(runner, [], count)).totals
        (row,) = estimates(Moments.of(losses[:, None]), TOTALS, reach[2])
        lost = {total: row[total] for total in ("welfare", "revenue")}
    return {
        "realizations": count,
        "agents": [{"name": name} | row for name, row in zip(scenario.names, of_agents, strict=True)],
        **over_time[-1],
        "spread": spread,
        "over_time": [
            {"round": t} | row | regret_bounds(scenario, t)
            for t, row in zip(stops.tolist(), over_time, strict=True)
        ],
        **({"measures": {}, "trace": []} if earned else measure(runner, count)),
        **platform(runner, count, [row["payment"] for row in of_agents]),
        "bids": _history(runner, earned) if earned else [],
        "lost": lost,
        "outside_assumptions": scenario.outside_assumptions(),
    }


def _within_target(row: dict[str, Any], target: float) -> dict[str, Any]:
    """A value maximiser's utility, from its means. `row` has its profit in that place."""
    clicks, payment = row["reward"], row["payment"]["mean"]
    utility = float(by_objective(True, row["utility"]["mean"], payment))
    return {
        "utility": {
            "mean": utility,
            "stderr": clicks["stderr"] and target * clicks["stderr"] * (utility > 0),
        },
        "target": target,
        "cost_per_click": payment / clicks["mean"] if clicks["mean"] else None,
    }


def _over_time(runner: Runner, count: int, stops: Ints) -> list[Moments]:
    """Each agent's final columns, the market's totals at each mark, and what `_spread` needs."""
    merged: list[Any] = [None] * 3
    batches = [(batch.start, batch.stop, stops) for batch in runner.batches(count, len(stops))]
    summaries = runner.each(_summary, batches, "Running", divisible=True)
    for (start, stop, _), summary in zip(batches, summaries, strict=True):
        merged = [Moments(stop - start, *new).after(old) for new, old in zip(summary, merged, strict=True)]
    return merged


def _summary(runner: Runner, start: int, stop: int, stops: Ints) -> Arrays:
    """The moments of one batch, which are far smaller than its ledgers."""
    scenario, draws = runner.scenario, runner.draws(Purpose.PLAY, start, stop)
    bids = runner.own_bids(draws.size)
    shape = draws.size, len(stops), scenario.terms.agents, -1

    def played(rows: Ints, agent: int, side: int) -> Floats:
        """Squares are weighted over a declared coin too, since its rare side makes most of the variance."""
        ledgers = runner.settled(draws.take(rows), bids[rows], Request(stops, agent, side)).ledgers
        totals = welfare_and_revenue(scenario, ledgers[:, -1], scenario.types) / UNIT
        return np.hstack([totals, totals**2, ledgers.reshape(len(rows), -1)])

    realised, flat = np.hsplit(over_coins(scenario, draws.coins, played), [4])
    ledgers = books.for_means(scenario, flat.reshape(shape))
    samples = (
        agent_columns(scenario, ledgers[:, -1], scenario.types),
        market_totals(scenario, draws, stops, ledgers, scenario.types),
        realised,
    )
    moments = map(Moments.of, samples)
    return tuple(np.array([each.mean, each.squares, each.least, each.most]) for each in moments)


def _spread(realised: Floats, count: int) -> dict[str, float | None]:
    """The standard deviations of welfare and revenue between plays, from their means and mean squares."""
    means, squares = realised.reshape(2, 2)
    variances = snapped(squares - means**2, 1e-12 * squares).clip(0) * count / (count - 1)
    return dict(zip(("welfare", "revenue"), map(number, UNIT * np.sqrt(variances)), strict=True))


def _history(runner: Runner, earned: Earnings) -> list[dict[str, Any]]:
    unit, ends = history_times(runner)
    return [
        {"agent": name, unit: end, "bid": number(bid), "type": number(private_type)}
        for agent, name in enumerate(runner.scenario.names)
        for end, (bid, private_type) in zip(ends.tolist(), np.asarray(earned.history)[:, agent], strict=True)
    ]
