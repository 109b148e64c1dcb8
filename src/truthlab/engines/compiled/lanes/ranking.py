"""Finds each lane's winner, where everyone is present.

The loop over agents is innermost, so that the leader stays in registers: storing it after each agent takes
longer than the square roots. LLVM vectorises only innermost loops, so this one is written in vectors.
"""

import math
from typing import Any, NamedTuple

from truthlab.engines.compiled.lanes.indexes import Indexes
from truthlab.engines.compiled.lanes.layout import ALL_LANES, lanes_below
from truthlab.engines.compiled.lanes.rewards import draw_for_seats
from truthlab.engines.compiled.lanes.vectors import WIDTH, as_bits, blend, load, repeated, store
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.compilable import Compilable
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction


class Lead(NamedTuple):
    """Among the agents so far, in a vector of lanes."""

    tag: Any
    best: Any
    runner_up: Any
    checksum: Any  # of the estimates, which is finite only if they all are


class Ranker(Compilable):
    """Works out every index in every round, and serves one winner at a time.

    The kernel is compiled for one kind of ranker.
    """

    def __init__(self, indexes: Indexes) -> None:
        self.indexes = indexes

    def open(self, auction: Auction, coins: Ints, seats: Any, now: Any) -> None:
        """Called once the seats are taken."""
        self.indexes.open(coins, now["width"])

    def award(
        self, rule: Any, auction: Auction, rewards: Rewards, tables: Floats, seats: Any, now: Any, t: int
    ) -> tuple[int, int, int]:
        """Name the winners. Returns the lanes that have one, that explore, and whose winner is booked."""
        if t > rule.opening:
            return ALL_LANES, 0, self.rank(rule, auction, seats, now, t)
        return explore(seats, now, t)

    def rank(self, rule: Any, auction: Auction, seats: Any, now: Any, t: int) -> int:
        self.indexes.estimate(rule, auction, seats, now["width"], t)
        booked = finite = 0
        for lane in range(0, now["width"], WIDTH):
            lead = no_lead()
            for agent in range(len(seats)):
                seat = seats[agent]
                estimate = load(seat["estimate"], lane)
                lead = contest(lead, seat, auction.market.score(load(seat["bid"], lane), estimate), estimate)
            booked |= declare(now, lane, lead.tag, lead.runner_up)
            finite |= finite_lanes(lead.checksum, lane)
        insist_on(finite, now)
        return booked

    def draw(
        self, by_pull: bool, untossed: Rewards | None, tables: Floats, seats: Any, now: Any, t: int
    ) -> None:
        draw_for_seats(by_pull, untossed, tables, seats, now, t)

    def reward(self, seats: Any, now: Any, lane: int) -> Any:
        return seats[now["winner"][lane]]["reward"][now["source"][lane]]

    def critical_bid(self, rule: Any, auction: Auction, seats: Any, now: Any, lane: int, t: int) -> float:
        """With no rival the second score is minus infinity, whose critical bid is clipped to the kind end."""
        return auction.market.critical_bid(
            now["runner_up"][lane], seats[now["winner"][lane]]["estimate"][lane]
        )

    def learn(self, auction: Auction, ledgers: Floats, seats: Any, now: Any, served: int) -> None:
        for lane in range(now["width"]):
            count(seats[now["winner"][lane]], now, lane)


def explore(seats: Any, now: Any, t: int) -> tuple[int, int, int]:
    """As `Ranker.award`, in the opening."""
    agent = (t - 1) % len(seats)
    for lane in range(now["width"]):
        now["winner"][lane] = agent
    return ALL_LANES, ALL_LANES, ALL_LANES if seats[agent]["tag"] & 1 else 0


def no_lead() -> Lead:
    return Lead(repeated(0), repeated(-math.inf), repeated(-math.inf), repeated(0.0))


def contest(lead: Lead, seat: Any, score: Any, estimate: Any) -> Lead:
    """A tie goes to the agent that came first."""
    tag = blend(score > lead.best, repeated(seat["tag"]), lead.tag)
    return Lead(
        tag, max(lead.best, score), max(lead.runner_up, min(lead.best, score)), lead.checksum + estimate
    )


def declare(now: Any, lane: int, tag: Any, runner_up: Any) -> int:
    """Write a vector of winners, and return the lanes where they are booked."""
    store(now["winner"], lane, tag >> 1)
    store(now["runner_up"], lane, runner_up)
    return int(as_bits(tag & 1 > 0) << lane)


def finite_lanes(numbers: Any, lane: int) -> int:
    return int(as_bits(numbers - numbers > -1.0) << lane)


def insist_on(finite: int, now: Any) -> None:
    if ~finite & lanes_below(now["width"]):
        raise ValueError("an index was NaN or infinite")


def count(seat: Any, now: Any, lane: int) -> None:
    """Add the round to its winner's record."""
    reward = seat["reward"][now["source"][lane]]
    seat["pulls"][lane] = pulls = seat["pulls"][lane] + 1.0
    seat["reciprocal"][lane] = 1.0 / pulls
    seat["total"][lane] += reward
    seat["squares"][lane] += reward * reward
