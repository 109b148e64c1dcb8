"""Gives a round to each lane's winner, draws its reward and sets its charge."""

from typing import Any

from truthlab.engines.compiled.lanes.doors import Open
from truthlab.engines.compiled.lanes.ranking import rank
from truthlab.engines.compiled.lanes.vectors import pick, use_widest_vectors
from truthlab.markets.arrays import Floats
from truthlab.markets.market import ADS, CROWD, Market
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import falls_below
from truthlab.mechanisms.payments import PlainPayment


def award(
    payment: PlainPayment,
    market: Market,
    door: Open,
    rewards: Rewards,
    tables: Floats,
    seats: Any,
    now: Any,
    width: int,
    t: int,
    exploring: bool,
) -> None:
    if exploring:
        _explore(seats[(t - 1) % len(seats)], now, width)
    # The same call thrice: in each branch LLVM compiles a copy whose loop no longer asks for the market.
    elif market.kind == ADS:  # noqa: SIM114
        rank(payment, market, door, seats, now, width)
    elif market.kind == CROWD:
        rank(payment, market, door, seats, now, width)
    else:
        rank(payment, market, door, seats, now, width)
    _draw(rewards, tables, seats, now, width, t)
    _charge(payment, market, door, now, width, exploring)
    door.close(now, width)


def _explore(seat: Any, now: Any, width: int) -> None:
    for lane in range(width):
        now["winner"][lane], now["threshold"][lane] = seat["agent"], seat["threshold"]
        now["row"][lane], now["reciprocal"][lane] = seat["row"][lane], 1.0 / (seat["pulls"][lane] + 1.0)
        now["stated"][lane], now["pulls"][lane] = seat["stated"][lane], seat["pulls"][lane]


def _draw(rewards: Rewards, tables: Floats, seats: Any, now: Any, width: int, t: int) -> None:
    use_widest_vectors()
    if len(tables) or not rewards.are_tosses:
        for lane in range(width):
            key, agent = now["realization"][lane], now["winner"][lane]
            position = int(now["pulls"][lane]) if rewards.by_pull else t - 1
            now["reward"][lane] = rewards.cell(tables, key, agent, position, seats[agent]["rate"])
    elif rewards.by_pull:
        for lane in range(width):
            _toss(now, lane, int(now["pulls"][lane]))
    else:
        for lane in range(width):
            _toss(now, lane, t - 1)


def _toss(now: Any, lane: int, position: int) -> None:
    now["reward"][lane] = pick(falls_below(now["row"][lane], position, now["threshold"][lane]), 1.0, 0.0)


def _charge(
    payment: PlainPayment, market: Market, door: Open, now: Any, width: int, everywhere: bool
) -> None:
    """With no rival the second score is minus infinity, whose critical bid is clipped to the kind end."""
    use_widest_vectors()
    for lane in range(width):
        exploring = door.is_exploring(now, lane, everywhere)
        rivalled = market.critical_bid(now["runner_up"][lane], now["estimate"][lane])
        critical = pick(exploring, market.kind_end, rivalled)
        now["price"][lane] = payment.unit_price(market, now["stated"][lane], critical, exploring)
