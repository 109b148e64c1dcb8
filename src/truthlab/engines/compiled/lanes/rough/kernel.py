"""The loop over rounds, and its memory. A set of lanes is a number, with one bit for each."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import open_play, settle_play
from truthlab.engines.compiled.lanes.layout import LANES, fields
from truthlab.engines.compiled.lanes.rough.scores import (
    exact_index,
    learn,
    rank_exactly,
    rank_roughly,
    spread_at,
    tag_seats,
)
from truthlab.engines.compiled.lanes.rough.tosses import draw, share_tosses
from truthlab.markets.arrays import Floats
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, threshold
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import Draws, Outcomes, Request, enter

ALL_LANES = -1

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
    tags = tag_seats(seats, request.only)
    for first in range(0, len(bids), LANES):
        width = min(LANES, len(bids) - first)
        keys, ledgers = draws.realizations[first:], out.ledgers[first:]
        in_use = ALL_LANES if width == LANES else ~(ALL_LANES << width)
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            _take_seats(auction, rewards, seats, lane, keys[lane])
        runs = share_tosses(now, keys, width, len(seats), not (rewards.by_pull or len(draws.tables)))
        for t in range(1, auction.rounds + 1):
            clock, exploring = rule.clock(auction, t), t <= rule.opening
            if exploring:
                for lane in range(width):
                    now["winner"][lane] = t - 1
                unclear, crowded, booked = 0, 0, ALL_LANES if seats[t - 1]["tag"] & 1 else 0
            else:
                spread = spread_at(rule, clock, auction.rounds)
                unclear, crowded, booked = rank_roughly(seats, now, width, tags, spread)
            unclear = (unclear | booked & crowded) & in_use
            booked &= in_use & ~unclear
            while unclear:
                lane = trailing_zeros(unclear)
                unclear ^= 1 << lane
                rank_exactly(rule, market, seats, now, lane, clock, crowded >> lane & 1)
                booked |= (seats[now["winner"][lane]]["tag"] & 1) << lane
            draw(rewards.by_pull, draws.tables, keys, seats, now, width, runs, t)
            while booked:
                lane, critical = trailing_zeros(booked), market.kind_end
                booked ^= 1 << lane
                winner, rival = now["winner"][lane], seats[now["rival"][lane]]
                seat, rate = seats[winner], rewards.rates[winner]
                if not exploring and len(seats) > 1:
                    beaten = market.score(rival["bid"][lane], exact_index(rule, rival, lane, clock))
                    critical = market.critical_bid(beaten, exact_index(rule, seat, lane, clock))
                price = mechanism.payment.unit_price(market, seat["stated"][lane], critical, exploring)
                enter(ledgers[lane, -1, winner], market, 1.0, seat["click"][now["source"][lane]], rate, price)
            learn(seats, now, width)
        if settling is not None:
            for lane in range(width):
                open_play(mechanism, auction, draws, bids, request, first + lane)
                settle_play(mechanism, auction, settling, ledgers[lane, -1])


def _take_seats(auction: Auction, rewards: Rewards, seats: Any, lane: int, realization: int) -> None:
    for agent in range(auction.agents):
        seat, bid = seats[agent], auction.bids[agent]
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], bid
        seat["weight"][lane] = bid / auction.market.hi
        seat["row"][lane], seat["threshold"] = child(realization, agent), threshold(rewards.rates[agent])
        seat["pulls"][lane] = seat["total"][lane] = 0.0
