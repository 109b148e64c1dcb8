"""The vectorised kernel: many plays of a single-slot learning rule, side by side.

Each play has a lane. The innermost loops run over lanes and hold selects instead of branches, so
that LLVM turns them, with the inlined index, into vector instructions. The arithmetic is that of
`kernel.play_all`, in the same order, so the outcomes are equal bit for bit.
"""

import math
from typing import Any

import numpy as np

from truthlab.markets.market import Market
from truthlab.markets.portable import Floats
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.allocation.learning import LearningRule, Record
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.payments import PlainPayment
from truthlab.model.plays import (
    ALLOCATIONS,
    EXPECTED,
    NOBODY,
    PAYMENT,
    REWARD,
    Draws,
    Outcomes,
    Request,
    signed,
)
from truthlab.scenarios.scenario import Scenario

LANES = 64
FEWEST = 8  # plays that fill one vector


def _fields(kind: type, names: str) -> list[tuple[str, type, int]]:
    return [(name, kind, LANES) for name in names.split()]


# Records, not separate arrays: fixed offsets show LLVM that the fields cannot overlap.
SEAT = np.dtype(_fields(float, "stated bid pulls total squares expected payment"), align=True)
ROUND = np.dtype(
    _fields(np.int64, "realization coins signature winner owed")
    + _fields(float, "best runner_up estimate stated pulls rate reward charge expected fault"),
    align=True,
)


def blank(kind: np.dtype[Any], count: int) -> Any:
    """Records that start on a cache line. A vector that straddles two is loaded at half the speed."""
    spare = np.zeros(count * kind.itemsize + 64, dtype=np.uint8)
    return np.frombuffer(spare, kind, count, offset=-spare.ctypes.data % 64)


def fits(scenario: Scenario) -> bool:
    mechanism, terms = scenario.mechanism, scenario.terms
    parts_fit = isinstance(mechanism.rule, LearningRule) and isinstance(mechanism.payment, PlainPayment)
    return parts_fit and len(terms.slots) == 1 and terms.dimensions == 0


def play_abreast(
    mechanism: Any,
    auction: Auction,
    rewards: Rewards,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw. `seats` holds a SEAT for each agent, `rounds` one ROUND."""
    rule, market, now = mechanism.rule, auction.market, rounds[0]
    for first in range(0, len(bids), LANES):
        width = min(LANES, len(bids) - first)
        for lane in range(width):
            _open(mechanism, auction, draws, bids, request, first + lane)
            _take_seats(auction, seats, lane)
            now["realization"][lane] = draws.realizations[first + lane]
            now["coins"][lane] = draws.coins[first + lane]
            now["signature"][lane], now["fault"][lane], now["owed"][lane] = 0, 0.0, NOBODY
        mark = 0
        for t in range(1, auction.rounds + 1):
            exploring = t <= rule.opening
            if exploring:
                agent = (t - 1) % auction.agents
                _explore(seats[agent], agent, rewards.rates[agent], now, width)
            else:
                _rank(rule, market, rewards.rates, seats, now, width, t, rule.clock(auction, t))
            _draw(rewards, draws.tables, now, width, t)
            _charge(mechanism.payment, market, now, width, t, exploring, auction.agents == 1)
            if exploring or t == request.marks[mark]:
                _credit_all(seats, now, width)
            if t == request.marks[mark]:
                for lane in range(width):
                    _write_ledgers(seats, lane, out.ledgers[first + lane, mark])
                mark += 1
        for lane in range(width):
            if now["fault"][lane] != 0.0:
                raise ValueError("an index was NaN or infinite")
            _open(mechanism, auction, draws, bids, request, first + lane)
            ledger = out.ledgers[first + lane, -1]
            for agent in range(auction.agents):
                units = market.units(ledger[agent, ALLOCATIONS], ledger[agent, REWARD])
                ledger[agent, PAYMENT] += mechanism.payment.settle(auction, agent, units)
            out.signatures[first + lane] = now["signature"][lane]


def _open(mechanism: Any, auction: Auction, draws: Draws, bids: Floats, request: Request, play: int) -> None:
    for agent in range(auction.agents):
        auction.stated_bids[agent] = bids[play, agent]
    mechanism.open(auction, draws.coins[play], request.agent, request.side)


def _take_seats(auction: Auction, seats: Any, lane: int) -> None:
    for agent in range(auction.agents):
        seat = seats[agent]
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], auction.bids[agent]
        seat["pulls"][lane] = seat["total"][lane] = seat["squares"][lane] = 0.0
        seat["expected"][lane] = seat["payment"][lane] = 0.0


def _explore(seat: Any, agent: int, rate: float, now: Any, width: int) -> None:
    for lane in range(width):
        now["winner"][lane], now["rate"][lane] = agent, rate
        now["stated"][lane], now["pulls"][lane] = seat["stated"][lane], seat["pulls"][lane]


def _rank(
    rule: LearningRule, market: Market, rates: Floats, seats: Any, now: Any, width: int, t: int, clock: int
) -> None:
    """Find the two best scores. The leader's facts are carried along, since a gather is slow.

    The last round's winner is credited on the way, while the index waits for the divider.
    """
    for lane in range(width):
        now["best"][lane] = now["runner_up"][lane] = -math.inf
    for agent in range(len(seats)):
        seat, rate, coins = seats[agent], rates[agent], now["coins"][0]
        luck = rule.luck(coins, t, agent)
        for lane in range(width):
            if now["coins"][lane] != coins:
                coins = now["coins"][lane]
                luck = rule.luck(coins, t, agent)
            _credit(seat, agent, now, lane)
            pulls, stated = seat["pulls"][lane], seat["stated"][lane]
            estimate = rule.index(Record(seat["total"][lane], pulls, seat["squares"][lane]), clock, luck)
            now["fault"][lane] += estimate - estimate
            score, best = market.score(seat["bid"][lane], estimate), now["best"][lane]
            leads = score > best
            beaten = _pick(leads, best, score)
            now["runner_up"][lane] = _pick(beaten > now["runner_up"][lane], beaten, now["runner_up"][lane])
            now["best"][lane] = _pick(leads, score, best)
            now["winner"][lane] = _pick(leads, agent, now["winner"][lane])
            now["estimate"][lane] = _pick(leads, estimate, now["estimate"][lane])
            now["stated"][lane] = _pick(leads, stated, now["stated"][lane])
            now["pulls"][lane] = _pick(leads, pulls, now["pulls"][lane])
            now["rate"][lane] = _pick(leads, rate, now["rate"][lane])


def _draw(rewards: Rewards, tables: Floats, now: Any, width: int, t: int) -> None:
    if rewards.are_tosses and not len(tables):  # outside the loop, which then vectorises
        for lane in range(width):
            position = _pick(rewards.by_pull, int(now["pulls"][lane]), t - 1)
            key, agent = now["realization"][lane], now["winner"][lane]
            now["reward"][lane] = rewards.toss(key, agent, position, now["rate"][lane])
        return
    for lane in range(width):
        position = _pick(rewards.by_pull, int(now["pulls"][lane]), t - 1)
        key, agent = now["realization"][lane], now["winner"][lane]
        now["reward"][lane] = rewards.cell(tables, key, agent, position, now["rate"][lane])


def _charge(
    payment: PlainPayment, market: Market, now: Any, width: int, t: int, exploring: bool, alone: bool
) -> None:
    for lane in range(width):
        rivalled = market.critical_bid(now["runner_up"][lane], now["estimate"][lane])
        critical = _pick(exploring | alone, market.kind_end, rivalled)
        price = payment.unit_price(market, now["stated"][lane], critical, exploring)
        now["charge"][lane] = price * market.units(1.0, now["reward"][lane])
        now["signature"][lane] = signed(now["signature"][lane], t, now["winner"][lane], exploring)
        now["owed"][lane], now["expected"][lane] = now["winner"][lane], now["rate"][lane]


def _credit_all(seats: Any, now: Any, width: int) -> None:
    for agent in range(len(seats)):
        for lane in range(width):
            _credit(seats[agent], agent, now, lane)
    for lane in range(width):
        now["owed"][lane] = NOBODY


def _credit(seat: Any, agent: int, now: Any, lane: int) -> None:
    won = now["owed"][lane] == agent
    reward = _pick(won, now["reward"][lane], 0.0)
    seat["pulls"][lane] += _pick(won, 1.0, 0.0)
    seat["total"][lane] += reward
    seat["squares"][lane] += reward * reward
    seat["expected"][lane] += _pick(won, now["expected"][lane], 0.0)
    seat["payment"][lane] += _pick(won, now["charge"][lane], 0.0)


def _write_ledgers(seats: Any, lane: int, ledgers: Floats) -> None:
    for agent in range(len(seats)):
        seat, ledger = seats[agent], ledgers[agent]
        ledger[ALLOCATIONS], ledger[REWARD] = seat["pulls"][lane], seat["total"][lane]
        ledger[EXPECTED], ledger[PAYMENT] = seat["expected"][lane], seat["payment"][lane]


def _pick(condition: bool, yes: Any, no: Any) -> Any:
    """A conditional whose two values are both computed, which LLVM makes a select."""
    return yes if condition else no
