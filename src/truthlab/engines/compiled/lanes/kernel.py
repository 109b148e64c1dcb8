"""The vectorised kernel.

Most innermost loops run over lanes and hold selects instead of branches, so that LLVM turns them,
with the inlined index, into vector instructions. The arithmetic is that of `kernel.play_all`,
in the same order, so the outcomes are equal bit for bit.
"""

import math
from typing import Any

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import open_play, settle_play
from truthlab.engines.compiled.lanes.awards import award
from truthlab.engines.compiled.lanes.doors import Open
from truthlab.engines.compiled.lanes.indexes import Indexes
from truthlab.engines.compiled.lanes.layout import LANES
from truthlab.engines.compiled.lanes.seats import book, credit, mark_booked, take_seats, write_ledgers
from truthlab.engines.compiled.lanes.vectors import pick, use_widest_vectors
from truthlab.markets.arrays import Floats
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import NOBODY, Draws, Outcomes, Request, signed


def play_abreast(
    mechanism: Any,
    rewards: Rewards,
    auction: Auction,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    indexes: Indexes,
    door: Open,
    settling: Conduct | None,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw. `seats` holds a SEAT for each agent, `rounds` one ROUND."""
    rule, market, now = mechanism.rule, auction.market, rounds[0]
    for first in range(0, len(bids), LANES):
        width = min(LANES, len(bids) - first)
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            take_seats(auction, rewards, seats, lane, draws.realizations[first + lane])
            now["realization"][lane] = draws.realizations[first + lane]
            now["signature"][lane], now["winner"][lane], now["checksum"][lane] = 0, NOBODY, 0.0
        indexes.open(draws.coins[first:], width)
        mark_booked(seats, request.only)
        stop = 0
        for t in range(1, auction.rounds + 1):
            exploring = door.explores(rule, t)
            if not exploring:
                indexes.estimate(rule, auction, seats, now, width, t)
                door.admit(rule, auction, rewards, (draws.tables, width, t), seats, now)
            award(mechanism.payment, market, door, rewards, draws.tables, seats, now, width, t, exploring)
            for agent in range(auction.agents):
                if seats[agent]["is_booked"] or auction.budgets[agent] < math.inf:
                    book(market, seats[agent], agent, now, width)
            if not len(request.only):
                _sign(door, now, width, t, exploring)
            if exploring or t == request.stops[stop]:
                _credit_all(seats, now, width)
            if t == request.stops[stop]:
                for lane in range(width):
                    write_ledgers(seats, lane, out.ledgers[first + lane, stop])
                stop += 1
        for lane in range(width):
            if not math.isfinite(now["checksum"][lane]):
                raise ValueError("an index was NaN or infinite")
            if settling is not None:
                open_play(mechanism, auction, draws, bids, request, first + lane)
                settle_play(mechanism, auction, settling, out.ledgers[first + lane, -1])
            out.signatures[first + lane] = now["signature"][lane]


def _sign(door: Open, now: Any, width: int, t: int, exploring: bool) -> None:
    use_widest_vectors()
    for lane in range(width):
        before, winner = now["signature"][lane], now["winner"][lane]
        after = signed(before, t, winner, door.is_exploring(now, lane, exploring))
        now["signature"][lane] = pick(winner == NOBODY, before, after)


def _credit_all(seats: Any, now: Any, width: int) -> None:
    for agent in range(len(seats)):
        for lane in range(width):
            credit(seats[agent], agent, now, lane, True)
    for lane in range(width):
        now["winner"][lane] = NOBODY
