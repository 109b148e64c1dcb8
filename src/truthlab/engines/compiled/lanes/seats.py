"""Sets up each agent's seat."""

import math
from typing import Any

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import child, threshold
from truthlab.mechanisms.auction import Auction


def label_seats(auction: Auction, rewards: Rewards, only: Ints, seats: Any, now: Any) -> None:
    """A tag is twice the agent's number, plus 1 if its awards are booked. A ranking carries nothing else."""
    now["tag_bits"] = 1
    for agent in range(len(seats)):
        seat = seats[agent]
        seat["tag"] = 2 * agent + (not len(only) or auction.budgets[agent] < math.inf)
        seat["rate"], seat["threshold"] = rewards.rates[agent], threshold(rewards.rates[agent])
        now["tag_bits"] |= 2 * agent
    for agent in only:
        seats[agent]["tag"] |= 1


def take_seats(auction: Auction, tables: Floats, seats: Any, now: Any, lane: int, realization: int) -> None:
    now["realization"][lane] = realization
    for agent in range(len(seats)):
        seat, bid = seats[agent], auction.bids[agent]
        seat["stated"][lane], seat["bid"][lane] = auction.stated_bids[agent], bid
        start = (realization * tables.shape[1] + agent) * tables.shape[2]
        seat["row"][lane] = start if len(tables) else child(realization, agent)
        seat["pulls"][lane] = seat["reciprocal"][lane] = seat["total"][lane] = seat["squares"][lane] = 0.0
