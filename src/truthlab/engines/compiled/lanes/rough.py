"""Finds UCB's winners with one root a round, and not one for each agent.

Only the winner's counts change in a round, so each score is kept as `mean + spread x radius`, in single
precision. That names the winner, and wherever rounding could name another, the scores are worked out exactly.
So are the prices.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from truthlab.engines.compiled.lanes.layout import LANES, lanes_below
from truthlab.engines.compiled.lanes.ranking import Ranker
from truthlab.engines.compiled.lanes.vectors import (
    WIDTH,
    as_bits,
    inverse_root,
    load,
    repeated,
    reread,
    store,
)
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.mechanisms.auction import Auction

# A rough score is a sum of positive terms. Unless it underflows, it is within two inverse roots of 4e-7 and
# five roundings of 6e-8 of the exact one. The margin allows for two scores.
MARGIN, LAST_BIT, TINY = 2.5e-6, 2.0**-23, np.float32(1e-30)
ONE, ZERO = np.float32(1), np.uint32(0)


class Rough(Ranker):
    def __init__(self) -> None:
        self.unused = 0  # Numba cannot pass an empty tuple

    def open(self, auction: Auction, coins: Ints, seats: Any, now: Any) -> None:
        """A bid may be -0.0, whose bits would rank above all others."""
        for agent in range(len(seats)):
            for lane in range(now["width"]):
                seats[agent]["weight"][lane] = abs(seats[agent]["bid"][lane]) / auction.market.hi

    def rank(self, rule: Any, auction: Auction, seats: Any, now: Any, t: int) -> int:
        # Worked out ahead, since the whole round would wait for a logarithm and a root.
        if t % LANES == 0 or t == rule.opening + 1:
            for later in range(t, min(t + LANES - t % LANES, auction.rounds + 1)):
                now["spread"][later % LANES] = _spread_at(rule, rule.clock(auction, later), auction.rounds)
        clock, spread = rule.clock(auction, t), now["spread"][t % LANES]
        unclear, crowded, booked = _rank_roughly(seats, now, spread)
        unclear = (unclear | booked & crowded) & lanes_below(now["width"])
        booked &= ~unclear
        while unclear:
            lane = trailing_zeros(unclear)
            unclear ^= 1 << lane
            _rank_exactly(rule, auction.market, seats, now, lane, clock, spread, crowded >> lane & 1)
            booked |= (seats[now["winner"][lane]]["tag"] & 1) << lane
        return booked

    def critical_bid(self, rule: Any, auction: Auction, seats: Any, now: Any, lane: int, t: int) -> float:
        market, clock, rival = auction.market, rule.clock(auction, t), seats[now["rival"][lane]]
        beaten = market.score(rival["bid"][lane], _exact_index(rule, rival, lane, clock))
        return market.critical_bid(beaten, _exact_index(rule, seats[now["winner"][lane]], lane, clock))

    def learn(self, auction: Auction, ledgers: Floats, seats: Any, now: Any, served: int) -> None:
        """The winners' counts are gathered, so that their roots can be taken in vectors."""
        width = now["width"]
        for lane in range(width):
            seat = seats[now["winner"][lane]]
            now["pulls"][lane] = seat["pulls"][lane] = seat["pulls"][lane] + ONE
            total = seat["total"][lane] + seat["reward"][now["source"][lane]]
            now["total"][lane] = seat["total"][lane] = total
            now["weight"][lane] = seat["weight"][lane]
        for lane in range(width):
            root = inverse_root(now["pulls"][lane])
            now["radius"][lane] = radius = now["weight"][lane] * root
            now["mean"][lane] = radius * root * now["total"][lane]
        for lane in range(width):
            seat = seats[now["winner"][lane]]
            seat["radius"][lane], seat["mean"][lane] = now["radius"][lane], now["mean"][lane]


def _spread_at(rule: Any, clock: int, rounds: int) -> Any:
    """NaN, which makes every lane unclear, if a user's radius is negative or underflows on the way."""
    spread = rule.index((0.0, 1.0, 0.0), clock, 0.0)
    least = rule.index((0.0, float(rounds), 0.0), clock, 0.0)
    return np.float32(spread if abs(least * math.sqrt(rounds) - spread) <= 1e-12 * spread else math.nan)


def _rank_roughly(seats: Any, now: Any, spread: Any) -> tuple[int, int, int]:
    """Name each lane's winner and its best rival. A score's last bits make way for its agent's tag.

    Returns the lanes where those two are close, where the rival and a third are, and whose winner is booked.
    """
    tags = now["tag_bits"]
    margin, floor = np.float32(MARGIN + 2 * tags * LAST_BIT), TINY * (ONE + spread)
    tag_bits, score_bits, clear, spaced, booked = np.uint32(tags), np.uint32(~tags), 0, 0, 0
    for lane in range(0, now["width"], 2 * WIDTH):
        # Positive floats are in the order of their bits, and NaN comes above them all.
        first = second = third = repeated(ZERO)
        for agent in range(len(seats)):
            score = load(seats[agent]["mean"], lane) + spread * load(seats[agent]["radius"], lane)
            key = reread(score, np.uint32) & score_bits | np.uint32(seats[agent]["tag"])
            first, key = max(first, key), min(first, key)
            second, third = max(second, key), max(third, min(second, key))
        best, next_best = reread(first, np.float32), reread(second, np.float32)
        doubt = margin * best + floor
        clear |= as_bits(best - next_best > doubt) << lane
        spaced |= as_bits(next_best - doubt > reread(third, np.float32)) << lane
        booked |= as_bits(first & np.uint32(1) > ZERO) << lane
        store(now["contending"], lane, next_best - doubt)
        store(now["winner"], lane, (first & tag_bits) >> np.uint32(1))
        store(now["rival"], lane, (second & tag_bits) >> np.uint32(1))
    return ~clear, ~spaced, booked


def _rank_exactly(
    rule: Any, market: Market, seats: Any, now: Any, lane: int, clock: int, spread: Any, is_crowded: int
) -> None:
    """Unless a third agent is close, only the best two can change places."""
    two = np.int64(now["winner"][lane]), np.int64(now["rival"][lane])
    best, beaten, winner, rival, first, last = -1.0, -1.0, 0, 0, min(two), max(two)
    for agent in range(0, len(seats), 1) if is_crowded else range(first, last + 1, last - first):
        seat = seats[agent]
        if seat["mean"][lane] + spread * seat["radius"][lane] < now["contending"][lane]:
            continue
        index = _exact_index(rule, seat, lane, clock)
        if not math.isfinite(index):
            raise ValueError("an index was NaN or infinite")
        score = market.score(seat["bid"][lane], index)
        if score > best:
            best, beaten, winner, rival = score, best, agent, winner
        elif score > beaten:
            beaten, rival = score, agent
    now["winner"][lane], now["rival"][lane] = winner, rival


def _exact_index(rule: Any, seat: Any, lane: int, clock: int) -> Any:
    return rule.index((np.float64(seat["total"][lane]), np.float64(seat["pulls"][lane]), 0.0), clock, 0.0)
