"""Cuts the range of one agent's bid into pieces on which a play stays the same.

A rule that reports where its play would change is followed from piece to piece. Any other is
bisected between bids whose plays differ, which can miss a piece between two equal plays.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import ALLOCATIONS, EXPECTED, REWARD, Draws, Outcomes, Request
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

MAX_ROUNDS_PLAYED = 20_000_000_000
MAX_PIECES = 5_000_000  # on one batch of draws
BATCH = 256  # draws that are cut side by side
BISECTION_GRID = 65

Play = Callable[[Draws, Floats, Request], Outcomes]
# From draws and a bid on each: the plays' signatures, the bids where they change, and the units won,
# as they fell and as they were expected.
Peek = Callable[[Ints, Floats], tuple[Ints, Floats, Floats]]


class Pieces(NamedTuple):
    """Sorted by draw and then by start. Each piece ends where the next one of its draw starts."""

    draws: Ints
    starts: Floats
    units: Floats

    def by_draw(self) -> list[tuple[Floats, Floats]]:
        cuts = np.flatnonzero(np.diff(self.draws)) + 1
        return list(zip(np.split(self.starts, cuts), np.split(self.units, cuts), strict=True))


def resolution(scenario: Scenario, bids: Any) -> Any:
    """The narrowest piece at each of `bids` that is told from the rounding error in a critical bid."""
    market = scenario.market
    least = np.min(scenario.types, where=scenario.types > 0, initial=market.hi)
    # A seller's score holds the reward's value, and rounds as that does.
    return 1e-12 * np.maximum(bids, least) + 4e-15 * market.reward_value


def is_exact(scenario: Scenario) -> bool:
    mechanism = scenario.mechanism
    # A bid moves what is left of a budget, and what a rival makes of its prices, within a piece too.
    steady = not (scenario.adapts or scenario.tells_strategy or "budget" in scenario.terms.market_features)
    return mechanism.rule.offers_next_change and mechanism.payment.keeps_bids and steady


def cut(scenario: Scenario, play: Play, draws: Draws, bids: Floats, request: Request) -> Pieces:
    """The pieces of `request.agent`'s bid on each draw, against the other `bids`."""
    market, agent = scenario.market, request.agent

    def probe(rows: Ints, own: Floats) -> tuple[Ints, Floats, Floats]:
        profiles = bids[rows]
        profiles[:, agent] = own
        out = play(draws.take(rows), profiles, request._replace(watch=True))
        ledger = out.ledgers[:, -1, agent]
        units = market.units(ledger[:, [ALLOCATIONS, ALLOCATIONS]], ledger[:, [REWARD, EXPECTED]])
        return out.signatures, out.next_changes, units

    return find(scenario, probe, draws.size)


def find(scenario: Scenario, probe: Peek, draws: int) -> Pieces:
    found = (_follow if is_exact(scenario) else _bisect)(probe, draws, scenario)
    rows, starts, units, signatures = (np.concatenate(part) for part in zip(*found, strict=True))
    order = np.lexsort((starts, rows))
    rows, starts, units, signatures = rows[order], starts[order], units[order], signatures[order]
    new = np.append(True, (np.diff(rows) != 0) | (np.diff(signatures) != 0))
    return Pieces(rows[new], starts[new], units[new])


def areas(
    scenario: Scenario, play: Play, draws: Draws, bids: Floats, request: Request, own: Floats
) -> Floats:
    """The area under units against bid, from the floor price to each of `own`, as (draw, bid, 2)."""
    market, result = scenario.market, np.empty((*own.shape, 2))
    check_reach(scenario, play, draws, bids, request, "mechanism.payment")
    starts = range(0, draws.size, BATCH)
    for first in track(starts, "Integrating", len(starts)):
        rows = slice(first, first + BATCH)
        found = cut(scenario, play, draws.take(rows), bids[rows], request)
        for row, (edges, units) in enumerate(found.by_draw(), first):
            edges = np.append(edges, market.hi)
            for column, strips in enumerate(units.T * np.diff(edges)):
                # Summed from the floor price, lest a far larger area at the other end round it off.
                way = int(market.sign)
                so_far = np.append(0.0, np.cumsum(strips[::way]))[::way]
                result[row, :, column] = np.interp(own[row], edges, so_far)
    return result


def check_reach(
    scenario: Scenario, play: Play, draws: Draws, bids: Floats, request: Request, key: str
) -> None:
    """Refuse at once what would take hours, going by the pieces' widths at a few bids."""
    market, rounds = scenario.market, scenario.terms.rounds
    if rounds <= 100 or not is_exact(scenario):
        return
    own = market.lo + (market.hi - market.lo) * (np.arange(16) + 0.381966) / 16
    rows = np.arange(16) % draws.size
    profiles = bids[rows]
    profiles[:, request.agent] = own
    ends = play(draws.take(rows), profiles, request._replace(watch=True)).next_changes
    # Random bids fall mostly in wide pieces, so the narrow ones among them are the better guide.
    width = max(float(np.quantile(np.minimum(ends, market.hi) - own, 0.25)), resolution(scenario, own[0]))
    count = (market.hi - market.lo) / width
    excess = max(count * rounds * draws.size / MAX_ROUNDS_PLAYED, count / MAX_PIECES)
    if excess > 1:
        fewer = int(draws.size / excess) if count < MAX_PIECES else 0
        cure = f"realizations = {fewer}, or " if fewer else ""
        cure += f"rounds = {max(1, int(rounds / excess**0.5 / 2))}"
        problem = f"about {count:,.0f} pieces of the bid range a realization are out of reach"
        raise ScenarioError(key, f"{problem}; {cure} would fit")


MAX_STALLS = 1_000  # pieces in a row that end where they start
Found = list[tuple[Ints, Floats, Floats, Ints]]  # draws, starts, units, signatures


def _follow(probe: Peek, draws: int, scenario: Scenario) -> Found:
    market, found = scenario.market, []
    # Few draws are cut into stretches that are followed side by side, to fill the batches.
    edges = np.linspace(market.lo, market.hi, 2 if draws > 8 else 33)
    rows = np.repeat(np.arange(draws), len(edges) - 1)
    starts, stops = np.tile(edges[:-1], draws), np.tile(edges[1:], draws)
    stalls = np.zeros(len(rows))
    while len(rows):
        inside = np.minimum(starts + resolution(scenario, starts), market.hi)
        signatures, changes, units = probe(rows, inside)
        if (stalls := np.where(changes <= inside, stalls + 1, 0)).max() > MAX_STALLS:
            problem = "its estimates are so large that a bid is lost in their rounding; make them smaller"
            raise ScenarioError("mechanism.allocation", problem)
        found.append((rows, starts, units, signatures))
        ends = np.maximum(changes, inside)
        going = ends < stops
        rows, starts, stops, stalls = rows[going], ends[going], stops[going], stalls[going]
    return found


def _bisect(probe: Peek, draws: int, scenario: Scenario) -> Found:
    market = scenario.market
    ends = market.lo + resolution(scenario, market.lo), market.hi - resolution(scenario, market.hi)
    grid = np.linspace(*ends, BISECTION_GRID)
    rows, own = np.repeat(np.arange(draws), len(grid)), np.tile(grid, draws)
    signatures, _, units = probe(rows, own)
    first = own == grid[0]
    found = [(rows[first], np.full(draws, market.lo), units[first], signatures[first])]
    # Each gap is two probes of one draw: their bids, their signatures, and the right one's units.
    pair = ~first[1:]
    rows, units = rows[1:][pair], units[1:][pair]
    left, right = own[:-1][pair], own[1:][pair]
    at_left, at_right = signatures[:-1][pair], signatures[1:][pair]
    while len(rows):
        differ = at_left != at_right
        done = differ & (right - left <= resolution(scenario, right) / 2)
        found.append((rows[done], right[done], units[done], at_right[done]))
        going = differ & ~done
        if np.count_nonzero(going) > MAX_PIECES:
            problem = "the play changes at too many bids to bisect; use fewer rounds"
            raise ScenarioError("rounds", problem)
        if not going.any():
            break
        middle = (left[going] + right[going]) / 2
        at_middle, _, middle_units = probe(rows[going], middle)
        rows, units = np.tile(rows[going], 2), np.concatenate([middle_units, units[going]])
        left, right = np.append(left[going], middle), np.append(middle, right[going])
        at_left = np.append(at_left[going], at_middle)
        at_right = np.append(at_middle, at_right[going])
    return found
