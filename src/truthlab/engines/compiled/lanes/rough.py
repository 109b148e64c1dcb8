"""A kernel for one agent's lies against UCB, which takes one root a round and not one for each agent.

Only the winner's counts change in a round, so each score is kept as `mean + spread x radius`, in single
precision. That names the winner, and wherever rounding could name another, the scores are worked out exactly.
So are the prices, of which only the liar's are needed. Its ledger is that of `kernel.play_all`, bit for bit.
"""

from typing import Any

import numpy as np

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import open_play, settle_play
from truthlab.engines.compiled.lanes.layout import LANES, fields
from truthlab.engines.compiled.lanes.vectors import WIDTH, blend, load, repeated, store
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, falls_below, threshold
from truthlab.mechanisms.allocation.learning import Record
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import Draws, Outcomes, Request, enter

# A rough score is a sum of positive terms, ten roundings of 6e-8 from the exact one unless it underflows.
MARGIN, TINY = np.float32(4e-6), np.float32(1e-30)
ONE, NO_SCORE = np.float32(1), np.float32(-1)
CLICKS = np.array([0.0, 1.0])  # looked up, since choosing between two floats would branch

SEAT = np.dtype(
    fields(np.float32, "weight mean radius")  # the bid as a share of the highest, and its two products
    + fields(float, "bid pulls total")
    + fields(np.int64, "row")
    + fields(np.int64, "threshold"),
    align=True,
)
ROUND = np.dtype(
    fields(np.float32, "slack")  # by how much the ranking is clearer than it has to be
    + fields(np.uint32, "rival winner won")  # `won` lists the lanes where the liar did
    + fields(float, "stated"),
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
    conduct: Conduct,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw, and book the final ledger of `request.agent` alone."""
    rule, market, liar, now = mechanism.rule, auction.market, request.agent, rounds[0]
    for first in range(0, len(bids), LANES):
        width = min(LANES, len(bids) - first)
        keys, ledgers = draws.realizations[first:], out.ledgers[first:]
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            _take_seats(auction, rewards, seats, lane, keys[lane])
            now["stated"][lane] = auction.stated_bids[liar]
        for t in range(1, auction.rounds + 1):
            clock, exploring = rule.clock(auction, t), t <= rule.opening
            if exploring:
                for lane in range(width):
                    now["winner"][lane], now["slack"][lane] = t - 1, ONE
            else:
                _rank_roughly(rule, seats, now, width, liar, clock)
            wins = 0
            for lane in range(width):
                if not now["slack"][lane] > 0:
                    _rank_exactly(rule, market, seats, now, lane, liar, clock)
                now["won"][np.uint32(wins)] = lane
                wins += now["winner"][lane] == liar
            for win in range(wins):
                lane, critical = now["won"][win], market.kind_end
                if not exploring and len(seats) > 1:
                    beaten = _score(rule, market, seats[now["rival"][lane]], lane, clock)
                    critical = market.critical_bid(beaten, _index(rule, seats[liar], lane, clock))
                price = mechanism.payment.unit_price(market, now["stated"][lane], critical, exploring)
                reward = _reward(rewards.by_pull, draws.tables, keys, seats, now, lane, t)
                enter(ledgers[lane, 0, liar], market, 1.0, reward, rewards.rates[liar], price)
            is_usual = not (rewards.by_pull or len(draws.tables))  # which has a loop without branches
            for lane in range(width if is_usual else 0):
                seat = seats[now["winner"][lane]]
                _learn(seat, lane, _toss(seat, lane, t - 1))
            for lane in range(0 if is_usual else width):
                reward = _reward(rewards.by_pull, draws.tables, keys, seats, now, lane, t)
                _learn(seats[now["winner"][lane]], lane, reward)
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            settle_play(mechanism, auction, conduct, ledgers[lane, 0])


def _take_seats(auction: Auction, rewards: Rewards, seats: Any, lane: int, realization: int) -> None:
    for agent in range(auction.agents):
        seat, bid = seats[agent], auction.bids[agent]
        seat["bid"][lane], seat["weight"][lane] = bid, bid / auction.market.hi
        seat["row"][lane], seat["threshold"][lane] = (
            child(realization, agent),
            threshold(rewards.rates[agent]),
        )
        seat["pulls"][lane] = seat["total"][lane] = 0.0


def _rank_roughly(rule: Any, seats: Any, now: Any, width: int, liar: int, clock: int) -> None:
    """Name each lane's winner, and the liar's best rival."""
    spread = np.float32(rule.index(Record(0.0, 1.0, 0.0), clock, 0.0))
    for lane in range(0, width, 2 * WIDTH):
        best, second, rival = repeated(NO_SCORE), repeated(NO_SCORE), repeated(np.uint32(0))
        for agent in range(len(seats)):
            if agent != liar:
                score = load(seats[agent]["mean"], lane) + spread * load(seats[agent]["radius"], lane)
                rival = blend(score > best, repeated(np.uint32(agent)), rival)
                best, second = max(best, score), max(second, min(best, score))
        own = load(seats[liar]["mean"], lane) + spread * load(seats[liar]["radius"], lane)
        gap = min(max(own - best, best - own), best - second)
        store(now["slack"], lane, gap - (MARGIN * best + TINY * (ONE + spread)))
        store(now["rival"], lane, rival)
        store(now["winner"], lane, blend(own > best, repeated(np.uint32(liar)), rival))


def _rank_exactly(rule: Any, market: Market, seats: Any, now: Any, lane: int, liar: int, clock: int) -> None:
    best = beaten = -1.0
    for agent in range(len(seats)):
        score = _score(rule, market, seats[agent], lane, clock)
        if score > best:
            best, now["winner"][lane] = score, agent
        if score > beaten and agent != liar:
            beaten, now["rival"][lane] = score, agent


def _index(rule: Any, seat: Any, lane: int, clock: int) -> Any:
    return rule.index(Record(seat["total"][lane], seat["pulls"][lane], 0.0), clock, 0.0)


def _score(rule: Any, market: Market, seat: Any, lane: int, clock: int) -> float:
    return market.score(seat["bid"][lane], _index(rule, seat, lane, clock))


def _reward(by_pull: bool, tables: Floats, keys: Ints, seats: Any, now: Any, lane: int, t: int) -> Any:
    seat = seats[now["winner"][lane]]
    position = int(seat["pulls"][lane]) if by_pull else t - 1
    return tables[keys[lane], now["winner"][lane], position] if len(tables) else _toss(seat, lane, position)


def _toss(seat: Any, lane: int, position: int) -> Any:
    return CLICKS[int(falls_below(seat["row"][lane], position, seat["threshold"][lane]))]


def _learn(seat: Any, lane: int, reward: float) -> None:
    pulls, total = seat["pulls"][lane] + 1.0, seat["total"][lane] + reward
    root = ONE / np.sqrt(np.float32(pulls))
    radius = seat["weight"][lane] * root
    seat["pulls"][lane], seat["total"][lane] = pulls, total
    seat["radius"][lane], seat["mean"][lane] = radius, radius * root * np.float32(total)
