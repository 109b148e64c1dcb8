"""Each agent's counts and ledger, in one lane."""

from typing import Any

from truthlab.engines.compiled.lanes.vectors import pick, use_widest_vectors
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, threshold
from truthlab.mechanisms.allocation.learning import Record
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import ALLOCATIONS, EXPECTED, EXPECTED_PAYMENT, GROSS, PAYMENT, REWARD


def take_seats(auction: Auction, rewards: Rewards, seats: Any, lane: int, realization: int) -> None:
    for agent in range(auction.agents):
        seat = seats[agent]
        seat["agent"], seat["rate"] = agent, rewards.rates[agent]
        seat["threshold"] = threshold(seat["rate"])
        seat["row"][lane] = child(realization, agent)
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], auction.bids[agent]
        seat["pulls"][lane] = seat["reciprocal"][lane] = seat["total"][lane] = seat["squares"][lane] = 0.0
        seat["expected"][lane] = seat["payment"][lane] = seat["booked"][lane] = seat["gross"][lane] = 0.0


def mark_booked(seats: Any, only: Ints) -> None:
    for agent in range(len(seats)):
        seats[agent]["is_booked"] = not len(only)
    for agent in only:
        seats[agent]["is_booked"] = True


def credit(seat: Any, agent: int, now: Any, lane: int, with_squares: bool) -> Record:
    """Count the last round, if the agent won it and is still owed. Returns its record."""
    won = now["winner"][lane] == agent
    reward = pick(won, now["reward"][lane], 0.0)
    seat["pulls"][lane] += pick(won, 1.0, 0.0)
    # The difference is exact. To store a choice, LLVM would use a masked store, which is slow on AMD.
    seat["reciprocal"][lane] += pick(won, now["reciprocal"][lane] - seat["reciprocal"][lane], 0.0)
    seat["total"][lane] += reward
    if with_squares:
        seat["squares"][lane] += reward * reward
    return record(seat, lane)


def book(market: Market, seat: Any, agent: int, now: Any, width: int) -> None:
    """Enter the part of this round that no later one depends on."""
    use_widest_vectors()
    rate = seat["rate"]
    for lane in range(width):
        won = now["winner"][lane] == agent
        seat["expected"][lane] += pick(won, rate, 0.0)
        price = pick(won, now["price"][lane], 0.0)
        seat["payment"][lane] += price * market.units(1.0, now["reward"][lane])
        seat["booked"][lane] += price * market.units(1.0, rate)
        seat["gross"][lane] += price


def record(seat: Any, lane: int) -> Record:
    return seat["total"][lane], seat["pulls"][lane], seat["squares"][lane]


def write_ledgers(seats: Any, lane: int, ledgers: Floats) -> None:
    for agent in range(len(seats)):
        seat, ledger = seats[agent], ledgers[agent]
        ledger[ALLOCATIONS], ledger[REWARD] = seat["pulls"][lane], seat["total"][lane]
        ledger[EXPECTED], ledger[PAYMENT] = seat["expected"][lane], seat["payment"][lane]
        ledger[EXPECTED_PAYMENT], ledger[GROSS] = seat["booked"][lane], seat["gross"][lane]
