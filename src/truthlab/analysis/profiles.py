"""What a whole profile of strategies earns, replication by replication, on paired rewards and coins."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.plays import play
from truthlab.analysis.rounding import utility_noise
from truthlab.analysis.totals import agent_columns, market_totals
from truthlab.engines.dispatch import Arrays
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.faults import guarded
from truthlab.model.plays import ALLOCATIONS, Draws
from truthlab.progress import track

if TYPE_CHECKING:
    from truthlab.analysis.repeated import Played

PAID, UTILITY = 2, 3  # in `agent_columns`
HISTORY_POINTS = 100
ROUNDS_IN_PART = 20_000  # of repeated play, so that a part is worth sending or saving
OPENING = 20  # rounds that take about as long as setting up an auction
BUFFERED = 200  # auctions whose totals are worked out together


class Earnings(NamedTuple):
    """By replication, as averages per auction."""

    agents: Floats  # (replication, agent, column), for the agents asked about
    totals: Floats  # (replication, total)
    noise: float  # the most rounding error in any of them
    history: Floats | None = None  # (point, agent, 2): the mean bid and type over time


def replications(runner: Runner) -> int:
    return 1 if runner.scenario.is_certain() else runner.scenario.realizations


def earn(
    runner: Runner, members: list[int], count: int, purpose: Purpose = Purpose.PLAY, start: int = 0
) -> Earnings:
    """With plain strategies, the members' utility is averaged exactly over their own declared coins."""
    scenario = runner.scenario
    if not scenario.is_plain():
        size = max(1, ROUNDS_IN_PART // (scenario.terms.rounds + OPENING) // (scenario.spec.auctions or 1))
        spans = [(first, min(first + size, count)) for first in range(start, count, size)]
        runs = runner.each(_repeat_all, spans, "Repeating", divisible=False)
        agents, totals, noises, history = map(np.concatenate, zip(*runs, strict=True))
        return Earnings(agents[:, members], totals, float(noises.max()), history.mean(axis=0))
    columns, sums, noise = [], [], 0.0
    for batch in runner.batches(count - start):
        draws, request = runner.draws(purpose, start + batch.start, start + batch.stop), runner.request()
        bids = runner.own_bids(draws.size)
        ledgers = books.for_means(scenario, runner.on_average(draws, bids))
        noise = max(noise, _noise(runner, ledgers[:, -1], scenario.types))
        columns.append(agent_columns(scenario, ledgers[:, -1], scenario.types)[:, members])
        sums.append(market_totals(scenario, draws, request.stops, ledgers, scenario.types)[:, -1])
        for place, agent in enumerate(members if scenario.mechanism.payment.coin_chance else ()):
            played = play(runner, draws, agent, np.full((draws.size, 1), np.nan))
            booked = (
                played.expected if books.is_average(scenario) and books.expects(scenario) else played.realised
            )
            columns[-1][:, place, UTILITY] = booked.profit(scenario, scenario.types[agent])[:, 0]
    return Earnings(np.concatenate(columns), np.concatenate(sums), noise)


def _noise(runner: Runner, ledgers: Floats, types: Floats) -> float:
    return float(utility_noise(runner.scenario, abs(ledgers), types).sum(axis=-1).max())


def history_times(runner: Runner) -> tuple[str, Any]:
    """What the history runs over, and the last auction or round of each of its points."""
    spec = runner.scenario.spec
    unit, length = ("auction", spec.auctions) if spec.auctions else ("round", spec.rounds)
    points = min(HISTORY_POINTS, length if spec.auctions or spec.bidding == "each_round" else 1)
    return unit, -(-length * np.arange(1, points + 1) // points)


def _repeat_all(runner: Runner, start: int, stop: int) -> Arrays:
    runs = [_repeat(runner, replication) for replication in range(start, stop)]
    return tuple(map(np.array, zip(*runs, strict=True)))


def _repeat(runner: Runner, replication: int) -> tuple[Floats, Floats, float, Floats]:
    """One replication's averages. Memory does not grow with the number of auctions."""
    from truthlab.analysis.repeated import RepeatedMarket  # Mesa is slow to import

    scenario, (_, ends) = runner.scenario, history_times(runner)
    model: Any = None

    def attempt() -> tuple[Floats, Floats, float, Floats]:
        nonlocal model
        model = RepeatedMarket(runner, replication)
        agents, totals, buffer = np.zeros((scenario.terms.agents, 4)), np.zeros(4), []
        history, noise = np.zeros((len(ends), scenario.terms.agents, 2)), 0.0
        for auction in track(range(1, model.auctions + 1), "Auctions", model.auctions):
            model.step()
            played = model.played
            if scenario.spec.auctions:
                history[ends.searchsorted(auction)] += np.column_stack(
                    [played.bids.mean(axis=0), played.types]
                )
            else:
                bids = np.broadcast_to(played.bids, (scenario.terms.rounds, scenario.terms.agents))
                history[..., 0] = np.add.reduceat(bids, np.append(0, ends[:-1]))
                history[..., 1] = np.diff(ends, prepend=0)[:, None] * played.types
            buffer.append(played._replace(bids=None))
            if len(buffer) == BUFFERED or not model.running:
                more_agents, more_totals, more_noise = _sums(runner, buffer)
                noise = max(noise, more_noise)
                agents, totals, buffer = agents + more_agents, totals + more_totals, []
        return (
            agents / model.auctions,
            totals / model.auctions,
            noise,
            history / np.diff(ends, prepend=0)[:, None, None],
        )

    return guarded(scenario, attempt, lambda: model.inner.round if model and model.inner else 0)


def _sums(runner: Runner, auctions: "list[Played]") -> tuple[Floats, Floats, float]:
    types, weighted = (np.array([getattr(each, key) for each in auctions]) for key in ("types", "weighted"))
    ledgers, shirked = books.for_means(runner.scenario, weighted[..., :-1]), weighted[..., -1]
    keys = np.concatenate([each.draw.realizations for each in auctions])
    coins = np.concatenate([each.draw.coins for each in auctions])
    worked = ledgers.copy()
    worked[..., ALLOCATIONS] -= shirked
    columns = agent_columns(runner.scenario, worked, types)
    columns[..., ALLOCATIONS] += shirked
    draws = Draws(keys, coins, auctions[0].draw.tables)
    totals = market_totals(runner.scenario, draws, runner.request().stops, worked[:, None], types)
    return columns.sum(axis=0), totals[:, -1].sum(axis=0), _noise(runner, ledgers, types)
