"""The vectorised kernel. Its outcomes are those of `kernel.play_all`, bit for bit.

What is done for every agent is done in vectors. The ranker decides how the winners are served.
"""

from typing import Any

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.kernel import open_play, settle_play
from truthlab.engines.compiled.lanes.books import book, price, sign
from truthlab.engines.compiled.lanes.layout import LANES, lanes_below
from truthlab.engines.compiled.lanes.ranking import Ranker
from truthlab.engines.compiled.lanes.rewards import share_rewards
from truthlab.engines.compiled.lanes.seats import label_seats, take_seats
from truthlab.engines.compiled.lanes.vectors import use_widest_vectors
from truthlab.markets.arrays import Floats, copy_into
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import Draws, Outcomes, Request


def play_abreast(
    mechanism: Any,
    rewards: Rewards,
    auction: Auction,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    ranker: Ranker,
    untossed: Rewards | None,
    settling: Conduct | None,
    seats: Any,
    rounds: Any,
) -> None:
    """Play each row of `bids` on its draw. `seats` has a record for each agent, and `rounds` has one.

    Numba compiles nothing of a branch that a None rules out.
    """
    use_widest_vectors()
    rule, market, tables, now = mechanism.rule, auction.market, draws.tables, rounds[0]
    label_seats(auction, rewards, request.only, seats, now)
    for first in range(0, len(bids), LANES):
        now["width"] = width = min(LANES, len(bids) - first)
        ledgers, stop = out.ledgers[first:], 0
        for lane in range(width):
            open_play(mechanism, auction, draws, bids, request, first + lane)
            take_seats(auction, tables, seats, now, lane, draws.realizations[first + lane])
        share_rewards(now, len(seats), not (rewards.by_pull or len(tables)))
        ranker.open(auction, draws.coins[first:], seats, now)
        for t in range(1, auction.rounds + 1):
            served, exploring, booked = ranker.award(rule, auction, rewards, tables, seats, now, t)
            ranker.draw(rewards.by_pull, untossed, tables, seats, now, t)
            booked &= served & lanes_below(width)
            price(mechanism, ranker, auction, seats, now, booked, exploring, t)
            book(market, ranker, ledgers, seats, now, booked)
            ranker.learn(auction, ledgers, seats, now, served)
            if not len(request.only):
                sign(out.signatures[first:], now, served, exploring, t)
            if t == request.stops[stop]:
                for lane in range(width):
                    copy_into(ledgers[lane, stop], ledgers[lane, -1])
                stop += 1
        if settling is not None:
            for lane in range(width):
                open_play(mechanism, auction, draws, bids, request, first + lane)
                settle_play(mechanism, auction, settling, ledgers[lane, -1])
