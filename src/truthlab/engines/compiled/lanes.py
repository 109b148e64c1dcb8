"""Many plays of a one-slot learning rule side by side, each in a lane of the processor's vectors.

The outcomes are those of `kernel.play_all`, bit for bit. LLVM inlines the rule's index, and turns each
innermost loop over lanes into vector instructions.
"""

import math
from typing import Any

import numpy as np

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import settle_play, state_bids
from truthlab.markets.arrays import Floats, Ints, copy_into
from truthlab.markets.compilable import Compilable
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, falls_below, threshold
from truthlab.mechanisms.allocation.bayesian import Proposals, Thompson
from truthlab.mechanisms.allocation.learning import LearningRule, Record
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.payments import PlainPayment
from truthlab.model.plays import Draws, Outcomes, Request, enter, signed
from truthlab.scenarios.scenario import Scenario

LANES, VECTOR = 64, 8  # in all, and in the widest vector
CLICKS = np.array([0.0, 1.0])  # looked up, since choosing between two floats would branch


def _record(floats: str, ints: str, *more: Any) -> np.dtype[Any]:
    """In a record, fixed offsets show LLVM that the fields cannot overlap."""
    lanes = [
        (name, kind, LANES) for kind, names in ((float, floats), (np.int64, ints)) for name in names.split()
    ]
    return np.dtype([*lanes, *more], align=True)


# `row` keys an agent's tosses. The padding keeps every field in step with the cache's lines.
SEAT = _record(
    "stated bid pulls total squares estimate",
    "row",
    ("threshold", np.int64),
    ("booked", np.int64),
    ("_", float, 6),
)
ROUND = _record("best runner_up checksum reward", "realization winner booked", ("width", np.int64))
# One agent's proposals. Neighbouring lanes with the same coins make a run.
SAMPLING = _record("run_x0 run_u0 run_x1 run_u1 x0 u0 x1 u1", "run_coins run", ("runs", np.int64))


def fits(scenario: Scenario) -> bool:
    mechanism, terms = scenario.mechanism, scenario.terms
    is_plain = isinstance(mechanism.rule, LearningRule) and isinstance(mechanism.payment, PlainPayment)
    return (
        is_plain
        and len(terms.slots) == 1
        and not (terms.market_features or terms.dimensions or scenario.adapts)
    )


def blank(kind: np.dtype[Any], count: int) -> Any:
    """Records that start on a line of the cache. A vector that straddles two loads at half the speed."""
    spare = np.zeros(count * kind.itemsize + 64, dtype=np.uint8)
    return np.frombuffer(spare, kind, count, offset=-spare.ctypes.data % 64)


class Indexes(Compilable):
    """Finds an agent's index in every lane. It has memory to work in, so each thread needs its own."""

    def __init__(self) -> None:
        self.sampling = blank(SAMPLING, 1)

    def open(self, coins: Ints, width: int) -> None:
        """Called once the lanes have their draws."""

    def estimate(self, rule: Any, auction: Auction, seat: Any, agent: int, width: int, t: int) -> None:
        clock = rule.clock(auction, t)
        for lane in range(width):
            seat["estimate"][lane] = rule.index(_record_in(seat, lane), clock, 0.0)


class Samples(Indexes):
    """Thompson's samples. Proposals are drawn once for each run of coins, and nearly all pass at a glance."""

    def open(self, coins: Ints, width: int) -> None:
        own = self.sampling[0]
        own["runs"] = 0
        for lane in range(width):
            if lane == 0 or coins[lane] != coins[lane - 1]:
                own["run_coins"][own["runs"]] = coins[lane]
                own["runs"] += 1
            own["run"][lane] = own["runs"] - 1

    def estimate(self, rule: Thompson, auction: Auction, seat: Any, agent: int, width: int, t: int) -> None:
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
            seat["estimate"][lane] = sample = rule.sample_if_clear(
                _record_in(seat, lane), _proposals(own, lane)
            )
            unclear |= math.isnan(sample)
        for lane in range(width if unclear else 0):
            if math.isnan(seat["estimate"][lane]):
                keys = rule.coin_keys(own["run_coins"][own["run"][lane]], t, agent)
                seat["estimate"][lane] = rule.sample(_record_in(seat, lane), _proposals(own, lane), keys)


def play_in_lanes(
    mechanism: Any,
    rewards: Rewards,
    auction: Auction,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    indexes: Indexes,
    settling: Conduct | None,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw. Numba compiles nothing of a branch that a None rules out."""
    now = rounds[0]
    for agent in range(len(seats)):
        seats[agent]["threshold"], seats[agent]["booked"] = (
            threshold(rewards.rates[agent]),
            not len(request.only),
        )
    for agent in request.only:
        seats[agent]["booked"] = 1
    for first in range(0, len(bids), LANES):
        now["width"] = width = min(LANES, len(bids) - first)
        ledgers, signatures, stop = out.ledgers[first:], out.signatures[first:], 0
        for lane in range(width):
            state_bids(auction, bids[first + lane])
            mechanism.open(auction, draws.coins[first + lane], request.agent, request.side)
            _take_seats(auction, seats, now, lane, draws.realizations[first + lane])
        indexes.open(draws.coins[first:], width)
        for t in range(1, request.stops[-1] + 1):
            explores = t <= mechanism.rule.opening
            if explores:
                for lane in range(width):
                    now["winner"][lane] = (t - 1) % len(seats)
            else:
                _rank(mechanism.rule, auction, indexes, seats, now, t)
            for i in range(_serve(rewards, draws.tables, seats, now, t)):
                _book(mechanism, rewards, auction, seats, now, ledgers, now["booked"][i], explores)
            for lane in range(0 if len(request.only) else width):
                signatures[lane] = signed(signatures[lane], t, now["winner"][lane], explores)
            if t == request.stops[stop]:
                for lane in range(width):
                    copy_into(ledgers[lane, stop], ledgers[lane, -1])
                stop += 1
        if settling is not None:
            for lane in range(width if request.stops[-1] == auction.rounds else 0):
                state_bids(auction, bids[first + lane])
                mechanism.open(auction, draws.coins[first + lane], request.agent, request.side)
                settle_play(mechanism, auction, settling, 0, ledgers[lane, -1])


def _take_seats(auction: Auction, seats: Any, now: Any, lane: int, realization: int) -> None:
    now["realization"][lane] = realization
    for agent in range(len(seats)):
        seat = seats[agent]
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], auction.bids[agent]
        seat["pulls"][lane] = seat["total"][lane] = seat["squares"][lane] = 0.0
        seat["row"][lane] = child(realization, agent)


def _rank(rule: Any, auction: Auction, indexes: Indexes, seats: Any, now: Any, t: int) -> None:
    """A tie goes to the agent that came first."""
    width, market, is_finite = now["width"], auction.market, True
    for lane in range(width):
        now["best"][lane], now["runner_up"][lane], now["checksum"][lane] = -math.inf, -math.inf, 0.0
    for agent in range(len(seats)):
        seat = seats[agent]
        indexes.estimate(rule, auction, seat, agent, width, t)
        for lane in range(width):
            score, best = market.score(seat["bid"][lane], seat["estimate"][lane]), now["best"][lane]
            # Arithmetic in place of a choice, for which LLVM would mask the store.
            now["winner"][lane] += (agent - now["winner"][lane]) & -int(score > best)
            now["runner_up"][lane] = max(now["runner_up"][lane], min(best, score))
            now["best"][lane] = max(best, score)
            now["checksum"][lane] += seat["estimate"][lane]
    for lane in range(width):
        is_finite &= now["checksum"][lane] - now["checksum"][lane] == 0.0
    if not is_finite:
        raise ValueError("an index was NaN or infinite")


def _serve(rewards: Rewards, tables: Floats, seats: Any, now: Any, t: int) -> int:
    """Draw and learn each winner's reward. Lists the lanes whose winners are `booked`, and counts them."""
    booked, are_tosses = 0, rewards.are_tosses and not len(tables)
    for lane in range(now["width"]):
        agent = np.uint64(now["winner"][lane])
        seat = seats[agent]
        position = int(seat["pulls"][lane]) if rewards.by_pull else t - 1
        if are_tosses:
            reward = CLICKS[int(falls_below(seat["row"][lane], position, seat["threshold"]))]
        else:
            reward = rewards.cell(
                tables, now["realization"][lane], int(agent), position, rewards.rates[agent]
            )
        now["reward"][lane], now["booked"][booked] = reward, lane
        seat["pulls"][lane] += 1.0
        seat["total"][lane] += reward
        seat["squares"][lane] += reward * reward
        booked += seat["booked"]
    return booked


def _book(
    mechanism: Any,
    rewards: Rewards,
    auction: Auction,
    seats: Any,
    now: Any,
    ledgers: Floats,
    lane: int,
    explores: bool,
) -> None:
    market, agent = auction.market, now["winner"][lane]
    seat, critical = seats[agent], market.kind_end
    if not explores and len(seats) > 1:
        critical = market.critical_bid(now["runner_up"][lane], seat["estimate"][lane])
    price = mechanism.payment.unit_price(market, seat["stated"][lane], critical, explores)
    enter(ledgers[lane, -1, agent], market, 1.0, now["reward"][lane], rewards.rates[agent], price)


def _record_in(seat: Any, lane: int) -> Record:
    return seat["total"][lane], seat["pulls"][lane], seat["squares"][lane]


def _proposals(own: Any, lane: int) -> Proposals:
    return (own["x0"][lane], own["u0"][lane]), (own["x1"][lane], own["u1"][lane])
