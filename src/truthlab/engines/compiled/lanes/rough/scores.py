"""Keeps the rough scores, ranks by them, and settles close calls exactly."""

import math
from typing import Any

import numpy as np

from truthlab.engines.compiled.lanes.vectors import WIDTH, as_bits, load, repeated, reread, store
from truthlab.markets.arrays import Ints
from truthlab.markets.market import Market

# A rough score is a sum of positive terms, ten roundings of 6e-8 from the exact one unless it underflows.
MARGIN, LAST_BIT, TINY = 1.5e-6, 2.0**-23, np.float32(1e-30)
ONE, ZERO = np.float32(1), np.uint32(0)


def tag_seats(seats: Any, booked: Ints) -> int:
    """A score's last bits make way for its agent's tag, which is odd if it is booked. Returns their mask."""
    mask = 1
    for agent in range(len(seats)):
        seats[agent]["tag"], mask = 2 * agent, mask | 2 * agent
    for agent in booked:
        seats[agent]["tag"] |= 1
    return mask


def spread_at(rule: Any, clock: int, rounds: int) -> Any:
    """NaN, which makes every lane unclear, if a user's radius is negative or underflows on the way."""
    spread = rule.index((0.0, 1.0, 0.0), clock, 0.0)
    least = rule.index((0.0, float(rounds), 0.0), clock, 0.0)
    return np.float32(spread if abs(least * math.sqrt(rounds) - spread) <= 1e-12 * spread else math.nan)


def rank_roughly(seats: Any, now: Any, width: int, tags: int, spread: Any) -> tuple[int, int, int]:
    """Name each lane's winner and its best rival.

    Returns the lanes where those two are close, where the rival and a third are, and whose winner is booked.
    """
    margin, floor = np.float32(MARGIN + 2 * tags * LAST_BIT), TINY * (ONE + spread)
    tag_bits, score_bits, clear, spaced, booked = np.uint32(tags), np.uint32(~tags), 0, 0, 0
    for lane in range(0, width, 2 * WIDTH):
        # Positive floats are in the order of their bits, and NaN comes above them all.
        first = second = third = repeated(ZERO)
        for agent in range(len(seats)):
            score = load(seats[agent]["mean"], lane) + spread * load(seats[agent]["radius"], lane)
            key = reread(score, np.uint32) & score_bits | seats[agent]["tag"]
            first, key = max(first, key), min(first, key)
            second, third = max(second, key), max(third, min(second, key))
        best, next_best = reread(first, np.float32), reread(second, np.float32)
        doubt = margin * best + floor
        clear |= as_bits(best - next_best > doubt) << lane
        spaced |= as_bits(next_best - reread(third, np.float32) > doubt) << lane
        booked |= as_bits(first & np.uint32(1) > ZERO) << lane
        store(now["winner"], lane, (first & tag_bits) >> np.uint32(1))
        store(now["rival"], lane, (second & tag_bits) >> np.uint32(1))
    return ~clear, ~spaced, booked


def rank_exactly(
    rule: Any, market: Market, seats: Any, now: Any, lane: int, clock: int, is_crowded: int
) -> None:
    """Unless a third agent is close, only the best two can change places."""
    two = np.int64(now["winner"][lane]), np.int64(now["rival"][lane])
    best, beaten, winner, rival, first, last = -1.0, -1.0, 0, 0, min(two), max(two)
    for agent in range(0, len(seats), 1) if is_crowded else range(first, last + 1, last - first):
        index = exact_index(rule, seats[agent], lane, clock)
        if not math.isfinite(index):
            raise ValueError("an index was NaN or infinite")
        score = market.score(seats[agent]["bid"][lane], index)
        if score > best:
            best, beaten, winner, rival = score, best, agent, winner
        elif score > beaten:
            beaten, rival = score, agent
    now["winner"][lane], now["rival"][lane] = winner, rival


def exact_index(rule: Any, seat: Any, lane: int, clock: int) -> Any:
    return rule.index((seat["total"][lane], seat["pulls"][lane], 0.0), clock, 0.0)


def learn(seats: Any, now: Any, width: int) -> None:
    """The winners' counts are gathered, so that their roots can be taken in vectors."""
    for lane in range(width):
        seat = seats[now["winner"][lane]]
        now["pulls"][lane] = seat["pulls"][lane] = seat["pulls"][lane] + 1.0
        now["total"][lane] = seat["total"][lane] = seat["total"][lane] + seat["click"][now["source"][lane]]
        now["weight"][lane] = seat["weight"][lane]
    for lane in range(width):
        root = ONE / np.sqrt(np.float32(now["pulls"][lane]))
        now["radius"][lane] = radius = now["weight"][lane] * root
        now["mean"][lane] = radius * root * np.float32(now["total"][lane])
    for lane in range(width):
        seat = seats[now["winner"][lane]]
        seat["radius"][lane], seat["mean"][lane] = now["radius"][lane], now["mean"][lane]
