"""Three ways to find an agent's index in every lane. Each gives what `rule.index` does, bit for bit.

Each also credits the last round's winner on the way, which is free while the index waits for the divider.
"""

import math
from typing import Any

from truthlab.engines.compiled.lanes.division import Count, has_fused_multiply_add
from truthlab.engines.compiled.lanes.layout import SAMPLING, blank
from truthlab.engines.compiled.lanes.seats import credit, record
from truthlab.engines.compiled.lanes.vectors import use_widest_vectors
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

    def estimate(self, rule: Any, auction: Auction, seats: Any, now: Any, width: int, t: int) -> None:
        """Write every seat's estimate, in every lane."""
        use_widest_vectors()
        clock = rule.clock(auction, t)
        for agent in range(len(seats)):
            seat = seats[agent]
            for lane in range(width):
                seat["estimate"][lane] = rule.index(self.credited(seat, agent, now, lane), clock, 0.0)

    def credited(self, seat: Any, agent: int, now: Any, lane: int) -> Record:
        return credit(seat, agent, now, lane, True)


class WithoutDivision(Indexes):
    """Divides by the pulls through their reciprocal, which leaves the divider to the square roots."""

    def credited(self, seat: Any, agent: int, now: Any, lane: int) -> Record:
        total, pulls, _ = credit(seat, agent, now, lane, False)
        count: Any = Count(pulls, seat["reciprocal"][lane])
        return total, count, 0.0


class Samples(Indexes):
    """Thompson's samples. Proposals are drawn once for each run, and nearly all pass at a glance."""

    def open(self, coins: Ints, width: int) -> None:
        own, run = self.sampling[0], -1
        for lane in range(width):
            run += lane == 0 or coins[lane] != coins[lane - 1]
            own["run"][lane], own["run_coins"][run] = run, coins[lane]
        own["runs"] = run + 1

    def estimate(self, rule: Thompson, auction: Auction, seats: Any, now: Any, width: int, t: int) -> None:
        for agent in range(len(seats)):
            self.sample(rule, seats[agent], agent, now, width, t)

    def sample(self, rule: Thompson, seat: Any, agent: int, now: Any, width: int, t: int) -> None:
        use_widest_vectors()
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
            sample = rule.sample_if_clear(credit(seat, agent, now, lane, False), _proposals(own, lane))
            seat["estimate"][lane] = sample
            unclear |= math.isnan(sample)
        for lane in range(width if unclear else 0):
            if math.isnan(seat["estimate"][lane]):
                coin_keys = rule.coin_keys(own["run_coins"][own["run"][lane]], t, agent)
                seat["estimate"][lane] = rule.sample(record(seat, lane), _proposals(own, lane), coin_keys)


def choose(rule: Any) -> type[Indexes]:
    if isinstance(rule, Thompson):
        return Samples
    plain = rule.only_divides_by_pulls and not rule.memory_rows
    return WithoutDivision if plain and has_fused_multiply_add() else Indexes


def _proposals(own: Any, lane: int) -> Proposals:
    return (own["x0"][lane], own["u0"][lane]), (own["x1"][lane], own["u1"][lane])
