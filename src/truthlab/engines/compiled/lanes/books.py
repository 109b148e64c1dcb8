"""Prices and books a round, in a set of lanes. As one loop, the two take half as long again."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from truthlab.engines.compiled.lanes.ranking import Ranker
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import enter, signed


def price(
    mechanism: Any, ranker: Ranker, auction: Auction, seats: Any, now: Any, lanes: int, exploring: int, t: int
) -> None:
    while lanes:
        lane, critical = trailing_zeros(lanes), auction.market.kind_end
        lanes ^= 1 << lane
        explores, bid = bool(exploring >> lane & 1), seats[now["winner"][lane]]["stated"][lane]
        if not explores and len(seats) > 1:
            critical = ranker.critical_bid(mechanism.rule, auction, seats, now, lane, t)
        now["price"][lane] = mechanism.payment.unit_price(auction.market, bid, critical, explores)


def book(market: Market, ranker: Ranker, ledgers: Floats, seats: Any, now: Any, lanes: int) -> None:
    while lanes:
        lane = trailing_zeros(lanes)
        lanes ^= 1 << lane
        winner = now["winner"][lane]
        reward, rate = ranker.reward(seats, now, lane), seats[winner]["rate"]
        enter(ledgers[lane, -1, winner], market, 1.0, reward, rate, now["price"][lane])


def sign(signatures: Ints, now: Any, lanes: int, exploring: int, t: int) -> None:
    for lane in range(now["width"]):
        if lanes >> lane & 1:
            signatures[lane] = signed(signatures[lane], t, now["winner"][lane], bool(exploring >> lane & 1))
