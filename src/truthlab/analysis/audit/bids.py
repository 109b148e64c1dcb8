"""Which bids an audit tries."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from truthlab.engines.pieces import resolution
from truthlab.markets.arrays import Floats, Ints
from truthlab.scenarios.scenario import Scenario

T = TypeVar("T")
GRID = 21
CAPACITIES = 7
REFINEMENTS = 2
FINER = 4  # each refinement divides the spacing by this


def first_bids(scenario: Scenario, agent: int) -> Floats:
    """The bids that the scenario asks for, or else a grid with the truth in it."""
    asked = scenario.spec.audit.bids
    if isinstance(asked, tuple):
        return np.array(asked)
    if isinstance(asked, int):
        return _evenly(scenario, np.arange(asked), asked - 1)
    return np.union1d(_evenly(scenario, np.arange(GRID), GRID - 1), scenario.types[agent])


def lower_capacities(scenario: Scenario, agent: int) -> list[int]:
    """The capacities that the agent tries stating in place of its own. It can only understate it."""
    own, asked = int(scenario.terms.capacities[agent]), scenario.spec.audit.capacities
    if not scenario.mechanism.rule.takes_capacities:
        return []
    tried = np.linspace(1, own - 1, CAPACITIES).round().astype(int).tolist() if asked is None else asked
    return sorted({capacity for capacity in tried if 0 < capacity < own})


def is_open(scenario: Scenario) -> bool:
    """Whether the audit may try bids of its own choosing."""
    return scenario.spec.audit.bids in (None, "all")


def possible_bids(scenario: Scenario, agent: int) -> int:
    """How many bids `refined` could end up with, which simultaneous intervals must allow for."""
    bids = _lattice() + 2 if is_open(scenario) else len(first_bids(scenario, agent))
    return bids * (1 + max(len(lower_capacities(scenario, each)) for each in scenario.deviators))


def refined(scenario: Scenario, agent: int, survey: Callable[[Floats], T], means: Callable[[T], Floats]) -> T:
    """Survey the first bids and, where the choice is open, finer ones around the best mean gain."""
    market, bids = scenario.market, first_bids(scenario, agent)
    found = survey(bids)
    for level in range(1, REFINEMENTS + 1 if is_open(scenario) else 0):
        best = bids[np.lexsort((abs(bids - scenario.types[agent]), -means(found)))[0]]
        intervals = (GRID - 1) * FINER**level
        centre = round((best - market.lo) / (market.hi - market.lo) * intervals)
        near = np.clip(centre + np.arange(1 - FINER, FINER), 0, intervals)
        bids = np.union1d(bids, _evenly(scenario, near, intervals))
        found = survey(bids)
    return found


def ends_of_pieces(scenario: Scenario, agent: int, starts: Floats, others: Floats) -> Floats:
    """Bids just inside both ends of every piece, and on the boundaries that are exact ties."""
    market, step = scenario.market, resolution(scenario, starts)
    # A tie can play unlike either neighbour. It takes a rival's own bid, or a round number.
    rounded = np.round(starts, 9)
    ties = [
        *rounded[abs(rounded - starts) < step],
        *others[~np.isnan(others)],
        market.lo,
        market.kind_end,
        market.hi,
    ]
    last = market.hi - resolution(scenario, market.hi)
    bids = [starts + step, (starts - step)[1:], np.array([last, scenario.types[agent], *ties])]
    if not scenario.mechanism.payment.linear_in_bid:
        bids += [(starts + np.append(starts[1:], market.hi)) / 2, first_bids(scenario, agent)]
    return np.unique(np.clip(np.concatenate(bids), market.lo, market.hi))


def rounder(bid: float) -> list[float]:
    """Numbers near `bid` with fewer decimals, the shortest first."""
    near = []
    for decimals in range(12):
        nearest = round(bid, decimals)
        if nearest == bid:
            break
        near += [nearest, round(nearest + np.sign(bid - nearest) * 10.0**-decimals, decimals)]
    return [float(each) for each in near]


def _lattice() -> int:
    return int((GRID - 1) * FINER**REFINEMENTS)


def _evenly(scenario: Scenario, steps: Ints, intervals: int) -> Floats:
    market = scenario.market
    bids = market.lo + (market.hi - market.lo) * (steps / intervals)
    return np.clip([float(f"{bid:.13g}") for bid in bids], market.lo, market.hi)
