"""Every bid on given realizations. A play is the same over a whole piece of bids, so its ends suffice."""

from collections.abc import Iterator

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.plays import Plays, play
from truthlab.analysis.properties.bids import grid
from truthlab.engines import pieces
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.model.plays import TAILS, Draws
from truthlab.scenarios.scenario import Scenario

BATCH = 32


def check_reach(runner: Runner, agent: int, draws: Draws) -> None:
    bids, request = runner.own_bids(draws.size), runner.request(agent, TAILS)
    pieces.check_reach(runner.scenario, runner.play, draws, bids, request, "audit.bids")


def on_each(runner: Runner, agent: int, draws: Draws) -> Iterator[tuple[Draws, Plays, Plays]]:
    """Each draw, with its realised and expected plays of the truth and of both ends of every piece."""
    scenario = runner.scenario
    for first in range(0, draws.size, BATCH):
        batch = draws.take(slice(first, first + BATCH))
        for row, (starts, _) in enumerate(cut(runner, agent, batch).by_draw()):
            one = batch.one(row)
            bids = ends_of_pieces(scenario, agent, starts, runner.profile(agent, draw=one))
            yield one, *play(runner, one, agent, np.append(scenario.types[agent], bids))


def cut(runner: Runner, agent: int, draws: Draws) -> pieces.Pieces:
    with steps.current().step(0):
        bids, request = runner.own_bids(draws.size), runner.request(agent, TAILS)
        return pieces.cut(runner.scenario, runner.play, draws, bids, request)


def ends_of_pieces(scenario: Scenario, agent: int, starts: Floats, profile: Floats) -> Floats:
    """Bids just inside both ends of every piece, at exact ties, and in the truthful `profile`."""
    market, step = scenario.market, pieces.resolution(scenario, starts)
    # A tie can play unlike either neighbour. It takes a rival's own bid, or a round number.
    rounded = np.round(starts, 9)
    ties = [*rounded[abs(rounded - starts) < step], *profile[~np.isnan(profile)], market.lo, market.kind_end]
    last = market.hi - pieces.resolution(scenario, market.hi)
    bids = [starts + step, (starts - step)[1:], np.array([last, market.hi, *ties])]
    if not scenario.mechanism.payment.linear_in_bid:
        bids += [(starts + np.append(starts[1:], market.hi)) / 2, grid(scenario, agent)]
    return np.unique(np.clip(np.concatenate(bids), market.lo, market.hi))


def corners(rows: dict[str, Floats]) -> dict[str, Floats]:
    """Without the rows that lie inside a flat stretch."""
    changes = (np.diff([rows[column] for column in ("mean", "max", "won")], axis=1) != 0).any(axis=0)
    keep = np.append(True, changes) | np.append(changes, True)
    return {name: column[keep] for name, column in rows.items()}
