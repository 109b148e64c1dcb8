"""Graphs in which an agent has a choice in each state: of its bid, or of what it reports.

Here an *outcome* is a bit mask of the slots whose winners succeed, the top slot's lowest.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from truthlab.engines import pieces
from truthlab.engines.graphs.choice import Graphs
from truthlab.engines.graphs.graph import Layer, TooManyStatesError, distinct
from truthlab.engines.graphs.merged import Stepper
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import PAYMENT
from truthlab.scenarios.scenario import Scenario

MAX_BRANCHES = 3_000_000  # in one round, which take about a gigabyte
MAX_KEPT = 40_000_000  # in all rounds
TRUTH = math.nan  # as a report


class Choices(NamedTuple):
    """One round, with a row for each state and choice. The first row of each state is the honest one."""

    state: Ints
    action: Floats  # the bid, or the report
    winners: Ints  # (row, slot)
    payment: Floats  # (row, outcome): the agent's
    following: Ints  # (row, outcome): the next round's state


def clicks(scenario: Scenario) -> Floats:
    """The cells of a sure failure and of a sure success."""
    return np.array([0.0, 2.0**scenario.terms.masked_slots - 1])


def of_reports(graphs: Graphs, runner: Runner, agent: int, bids: Floats) -> Iterator[Choices]:
    """A false report leads where that reward would have, so the graph of the truth has every state."""
    graph, kept = graphs.build(runner, bids), 0
    for t in range(1, runner.scenario.terms.rounds + 1):
        layer = graph.layer(t)
        kept = _counted(t, layer.following.size, kept)
        own = (layer.winners == agent) @ (1 << np.arange(graph.places))
        states, outcomes, won = np.arange(len(own)), np.arange(layer.following.shape[1]), np.flatnonzero(own)
        rows = np.concatenate([states, won, won])
        told = np.vstack(
            [np.tile(outcomes, (len(own), 1)), outcomes & ~own[won, None], outcomes | own[won, None]]
        )
        actions = np.repeat([TRUTH, 0.0, 1.0], [len(own), len(won), len(won)])
        edges = rows[:, None], told
        yield Choices(
            rows, actions, layer.winners[rows], layer.ledgers[..., PAYMENT][edges], layer.following[edges]
        )


def of_bids(
    runner: Runner, agent: int, bids: Floats, names: set[str], listed: Floats | None
) -> Iterator[Choices]:
    """By stepping from saved states. Each may choose among the `listed` bids, or else among all."""
    scenario, kept = runner.scenario, 0
    stepper = Stepper(runner, agent, bids, clicks(scenario), 0, {*names, "stated_bids"})
    states = stepper.first
    for t in range(1, scenario.terms.rounds + 1):
        found, everywhere = list[tuple[Ints, Floats, Layer, Ints]](), np.arange(len(states))
        # Of bids that do the same the first is kept, and the ends of the range are the easiest to read.
        for bid in (bids[agent], *((scenario.market.lo, scenario.market.hi) if listed is None else listed)):
            _counted(t, (len(found) + 1) * len(states) << stepper.places, 0)
            found.append(
                (
                    everywhere,
                    np.full(len(states), bid),
                    *stepper.step(t, states, np.full(len(states), bid))[:2],
                )
            )
        if listed is None:
            _counted(t, 6 * len(states) << stepper.places, 0)
            found += _ends_of_pieces(stepper, t, states)
        rows, actions, winners, payment, after = (
            np.concatenate(each)
            for each in zip(
                *((r, a, x.winners, x.ledgers[..., PAYMENT], s) for r, a, x, s in found), strict=True
            )
        )
        first, following = distinct(after := after.reshape(-1, after.shape[-1]))
        states, following = after[first], following.reshape(payment.shape)
        unlike = np.sort(distinct(np.column_stack([rows, winners, payment, following]))[0])
        kept = _counted(t, len(unlike) << stepper.places, kept)
        yield Choices(rows[unlike], actions[unlike], winners[unlike], payment[unlike], following[unlike])


def _ends_of_pieces(stepper: Stepper, t: int, states: Ints) -> Iterator[tuple[Ints, Floats, Layer, Ints]]:
    """A payment is linear within a piece, so the best bid is at one of its ends."""
    scenario, market = stepper.scenario, stepper.scenario.market
    rows, starts = np.arange(len(states)), np.full(len(states), market.lo)
    while len(rows):
        inside = np.minimum(starts + pieces.resolution(scenario, starts), market.hi)
        layer, after, changes = stepper.step(t, states[rows], inside)
        yield rows, inside, layer, after
        ends = np.clip(changes, inside, market.hi)
        # A tie can play unlike either side of it.
        for bids in (
            starts,
            np.where(ends < market.hi, np.maximum(ends - pieces.resolution(scenario, ends), inside), ends),
        ):
            yield rows, bids, *stepper.step(t, states[rows], bids)[:2]
        rows, starts = rows[ends < market.hi], ends[ends < market.hi]


def _counted(t: int, branches: int, kept: int) -> int:
    if branches > MAX_BRANCHES or kept + branches > MAX_KEPT:
        raise TooManyStatesError(t - 1)
    return kept + branches
