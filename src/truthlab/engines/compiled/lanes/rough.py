"""A kernel for UCB, which takes one root a round and not one for each agent.

Only the winner's counts change in a round, so each score is kept as `mean + spread x radius`, in single
precision. That names the winner, and wherever rounding could name another, the scores are worked out exactly.
So are the prices that are asked for. Those agents' ledgers are as in `kernel.play_all`, bit for bit.

A set of lanes is a number, with one bit for each.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import open_play, settle_play
from truthlab.engines.compiled.lanes.layout import LANES, fields
from truthlab.engines.compiled.lanes.vectors import WIDTH, as_bits, load, repeated, reread, store
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, falls_below, threshold
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import Draws, Outcomes, Request, enter

# A rough score is a sum of positive terms, ten roundings of 6e-8 from the exact one unless it underflows.
MARGIN, LAST_BIT, TINY = 2e-6, 2.0**-23, np.float32(1e-30)
ONE, ZERO = np.float32(1), np.uint32(0)
ALL_LANES, ONE_VECTOR = -1, 2 ** (2 * WIDTH) - 1
CLICKS = np.array([0.0, 1.0])  # looked up, since choosing between two floats would branch

SEAT = np.dtype(
    fields(np.float32, "weight mean radius")  # the bid as a share of the highest, and its two products
    + fields(float, "stated bid pulls total click")
    + fields(np.int64, "row")
    + [("threshold", np.int64), ("tag", np.uint32), ("padding", np.uint32, 61)],
    align=True,
)
ROUND = np.dtype(
    fields(np.uint32, "winner rival")
    + fields(np.uint32, "source firsts")  # the lane that holds this one's clicks, and the first of each run
    + fields(np.float32, "weight mean radius")  # the winner's
    + fields(float, "pulls total"),
    align=True,
)


def play_roughly(
    mechanism: Any,
    rewards: Rewards,
    auction: Auction,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    settling: Conduct | None,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw, and book the final ledgers of `request.only`."""
    rule, market, now = mechanism.rule, auction.market, rounds[0]
    tags = _tag(seats, request.only)
    for first in range(0, len(bids), LANES):
        width = min(LANES, len(bids) - first)
        keys, ledgers = draws.realizations[first:], out.ledgers[first:]
        in_use = ALL_LANES if width == LANES else ~(ALL_LANES << width)
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            _take_seats(auction, rewards, seats, lane, keys[lane])
        runs = _share_tosses(now, keys, width, len(seats), not (rewards.by_pull or len(draws.tables)))
        for t in range(1, auction.rounds + 1):
            clock, exploring = rule.clock(auction, t), t <= rule.opening
            if exploring:
                for lane in range(width):
                    now["winner"][lane] = t - 1
                unclear, booked = 0, ALL_LANES if seats[t - 1]["tag"] & 1 else 0
            else:
                unclear, booked = _rank_roughly(seats, now, width, tags, _spread(rule, clock, auction.rounds))
            unclear, booked = unclear & in_use, booked & in_use & ~unclear
            while unclear:
                lane = trailing_zeros(unclear)
                unclear ^= 1 << lane
                _rank_exactly(rule, market, seats, now, lane, clock)
                booked |= (seats[now["winner"][lane]]["tag"] & 1) << lane
            _draw(rewards.by_pull, draws.tables, keys, seats, now, width, runs, t)
            while booked:
                lane, critical = trailing_zeros(booked), market.kind_end
                booked ^= 1 << lane
                winner, rival = now["winner"][lane], seats[now["rival"][lane]]
                seat, rate = seats[winner], rewards.rates[winner]
                if not exploring and len(seats) > 1:
                    beaten = market.score(rival["bid"][lane], _index(rule, rival, lane, clock))
                    critical = market.critical_bid(beaten, _index(rule, seat, lane, clock))
                price = mechanism.payment.unit_price(market, seat["stated"][lane], critical, exploring)
                enter(ledgers[lane, -1, winner], market, 1.0, seat["click"][now["source"][lane]], rate, price)
            _learn(seats, now, width)
        if settling is not None:
            for lane in range(width):
                open_play(mechanism, auction, draws, bids, request, first + lane)
                settle_play(mechanism, auction, settling, ledgers[lane, -1])


def _tag(seats: Any, booked: Ints) -> int:
    """A score's last bits make way for its agent's tag, which is odd if it is booked. Returns their mask."""
    mask = 1
    for agent in range(len(seats)):
        seats[agent]["tag"], mask = 2 * agent, mask | 2 * agent
    for agent in booked:
        seats[agent]["tag"] |= 1
    return mask


def _take_seats(auction: Auction, rewards: Rewards, seats: Any, lane: int, realization: int) -> None:
    for agent in range(auction.agents):
        seat, bid = seats[agent], auction.bids[agent]
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], bid
        seat["weight"][lane] = bid / auction.market.hi
        seat["row"][lane], seat["threshold"] = child(realization, agent), threshold(rewards.rates[agent])
        seat["pulls"][lane] = seat["total"][lane] = 0.0


def _share_tosses(now: Any, keys: Ints, width: int, agents: int, by_round: bool) -> int:
    """Counts the runs of lanes on one realization, or returns 0 if a toss for each lane is less work."""
    runs = 0
    for lane in range(width):
        if lane == 0 or keys[lane] != keys[lane - 1]:
            now["firsts"][runs], runs = lane, runs + 1
        now["source"][lane] = now["firsts"][runs - 1]
    if by_round and runs * agents < width:
        return runs
    for lane in range(width):
        now["source"][lane] = lane
    return 0


def _spread(rule: Any, clock: int, rounds: int) -> Any:
    """NaN, which makes every lane unclear, if a user's radius is negative or underflows on the way."""
    spread = rule.index((0.0, 1.0, 0.0), clock, 0.0)
    least = rule.index((0.0, float(rounds), 0.0), clock, 0.0)
    return np.float32(spread if abs(least * math.sqrt(rounds) - spread) <= 1e-12 * spread else math.nan)


def _rank_roughly(seats: Any, now: Any, width: int, tags: int, spread: Any) -> tuple[int, int]:
    """Name each lane's winner and its best rival. Returns the unclear lanes, and the booked ones."""
    margin, floor = np.float32(MARGIN + 2 * tags * LAST_BIT), TINY * (ONE + spread)
    tag_bits, score_bits, unclear, booked = np.uint32(tags), np.uint32(~tags), 0, 0
    for lane in range(0, width, 2 * WIDTH):
        # Positive floats are in the order of their bits, and NaN comes above them all.
        first = second = third = repeated(ZERO)
        for agent in range(len(seats)):
            score = load(seats[agent]["mean"], lane) + spread * load(seats[agent]["radius"], lane)
            key = reread(score, np.uint32) & score_bits | seats[agent]["tag"]
            first, key = max(first, key), min(first, key)
            second, third = max(second, key), max(third, min(second, key))
        best, next_best = reread(first, np.float32), reread(second, np.float32)
        doubt, is_booked = margin * best + floor, as_bits(first & np.uint32(1) > ZERO)
        has_winner = as_bits(best - next_best > doubt)
        has_rival = as_bits(next_best - reread(third, np.float32) > doubt)
        unclear |= (~has_winner & ONE_VECTOR | is_booked & ~has_rival) << lane
        booked |= is_booked << lane
        store(now["winner"], lane, (first & tag_bits) >> np.uint32(1))
        store(now["rival"], lane, (second & tag_bits) >> np.uint32(1))
    return unclear, booked


def _rank_exactly(rule: Any, market: Market, seats: Any, now: Any, lane: int, clock: int) -> None:
    best, beaten, winner, rival = -1.0, -1.0, 0, 0
    for agent in range(len(seats)):
        index = _index(rule, seats[agent], lane, clock)
        if not math.isfinite(index):
            raise ValueError("an index was NaN or infinite")
        score = market.score(seats[agent]["bid"][lane], index)
        if score > best:
            best, beaten, winner, rival = score, best, agent, winner
        elif score > beaten:
            beaten, rival = score, agent
    now["winner"][lane], now["rival"][lane] = winner, rival


def _index(rule: Any, seat: Any, lane: int, clock: int) -> Any:
    return rule.index((seat["total"][lane], seat["pulls"][lane], 0.0), clock, 0.0)


def _draw(
    by_pull: bool, tables: Floats, keys: Ints, seats: Any, now: Any, width: int, runs: int, t: int
) -> None:
    """Give every winner its `click`."""
    if runs:
        for run in range(runs):
            for agent in range(len(seats)):
                _toss(seats[agent], now["firsts"][run], t - 1)
    elif len(tables):
        for lane in range(width):
            winner = now["winner"][lane]
            position = int(seats[winner]["pulls"][lane]) if by_pull else t - 1
            seats[winner]["click"][lane] = tables[keys[lane], winner, position]
    else:
        for lane in range(width):
            seat = seats[now["winner"][lane]]
            _toss(seat, lane, int(seat["pulls"][lane]) if by_pull else t - 1)


def _toss(seat: Any, lane: int, position: int) -> None:
    seat["click"][lane] = CLICKS[int(falls_below(seat["row"][lane], position, seat["threshold"]))]


def _learn(seats: Any, now: Any, width: int) -> None:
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
