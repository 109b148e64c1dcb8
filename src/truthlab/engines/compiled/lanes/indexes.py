"""Three ways to find an agent's index in every lane. Each gives what `rule.index` does, bit for bit.

LLVM turns a loop over lanes, with the inlined index, into vector instructions.
"""

import math
from typing import Any

from truthlab.engines.compiled.lanes.division import Count, has_fused_multiply_add
from truthlab.engines.compiled.lanes.layout import SAMPLING, blank
from truthlab.engines.compiled.lanes.rewards import find_runs
from truthlab.markets.arrays import Ints
from truthlab.markets.compilable import Compilable
from truthlab.mechanisms.allocation.bayesian import Proposals, Thompson
from truthlab.mechanisms.allocation.learning import Record
from truthlab.mechanisms.auction import Auction


class Indexes(Compilable):
    """Calls the index, which LLVM inlines. It has memory to work in, so each thread needs its own."""

    def __init__(self) -> None:
        self.sampling = blank(SAMPLING, 1)

    def open(self, coins: Ints, width: int) -> None:
        """Called once the lanes have their draws."""

    def estimate(self, rule: Any, auction: Auction, seats: Any, width: int, t: int) -> None:
        """Write every seat's estimate, in every lane."""
        clock = rule.clock(auction, t)
        for agent in range(len(seats)):
            seat = seats[agent]
            for lane in range(width):
                seat["estimate"][lane] = rule.index(self.record(seat, lane), clock, 0.0)

    def record(self, seat: Any, lane: int) -> Record:
        return seat["total"][lane], seat["pulls"][lane], seat["squares"][lane]


class WithoutDivision(Indexes):
    """Divides by the pulls through their reciprocal, which leaves the divider to the square roots."""

    def record(self, seat: Any, lane: int) -> Record:
        count: Any = Count(seat["pulls"][lane], seat["reciprocal"][lane])
        return seat["total"][lane], count, seat["squares"][lane]


class Samples(Indexes):
    """Thompson's samples. Proposals are drawn once for each run of coins, and nearly all pass at a glance."""

    def open(self, coins: Ints, width: int) -> None:
        own = self.sampling[0]
        own["runs"] = find_runs(coins, width, own["run_coins"], own["run"])
        for run in range(own["runs"]):
            own["run_coins"][run] = coins[own["run_coins"][run]]

    def estimate(self, rule: Thompson, auction: Auction, seats: Any, width: int, t: int) -> None:
        for agent in range(len(seats)):
            self.sample(rule, seats[agent], agent, width, t)

    def sample(self, rule: Thompson, seat: Any, agent: int, width: int, t: int) -> None:
        own, unclear = self.sampling[0], False
        for run in range(own["runs"]):
            hits, misses = rule.first_proposals(rule.coin_keys(own["run_coins"][run], t, agent))
            own["run_x0"][run], own["run_u0"][run] = hits
            own["run_x1"][run], own["run_u1"][run] = misses
        for lane in range(width):
            run = own["run"][lane]
            own["x0"][lane], own["u0"][lane] = own["run_x0"][run], own["run_u0"][run]
            own["x1"][lane], own["u1"][lane] = own["run_x1"][run], own["run_u1"][run]
        for lane in range(width):
            sample = rule.sample_if_clear(self.record(seat, lane), _proposals(own, lane))
            seat["estimate"][lane] = sample
            unclear |= math.isnan(sample)
        for lane in range(width if unclear else 0):
            if math.isnan(seat["estimate"][lane]):
                coin_keys = rule.coin_keys(own["run_coins"][own["run"][lane]], t, agent)
                seat["estimate"][lane] = rule.sample(
                    self.record(seat, lane), _proposals(own, lane), coin_keys
                )


def choose(rule: Any) -> type[Indexes]:
    if isinstance(rule, Thompson):
        return Samples
    return WithoutDivision if rule.only_divides_by_pulls and has_fused_multiply_add() else Indexes


def _proposals(own: Any, lane: int) -> Proposals:
    return (own["x0"][lane], own["u0"][lane]), (own["x1"][lane], own["u1"][lane])
