"""A whole allocation rule: it names each round's winner."""

import numpy as np

from truthlab import Auction, allocation_rule


@allocation_rule
def explore_first(auction: Auction, t: int, pulls: int = 10) -> None:
    if t <= pulls * auction.agents:
        auction.explore((t - 1) % auction.agents)
        return

    # These estimates go on learning after exploration. The audit will show what that allows.
    market = auction.market
    estimates = auction.totals / auction.pulls
    scores = np.array([market.score(auction.bids[i], estimates[i]) for i in range(auction.agents)])
    winner = int(np.argmax(scores))
    critical = market.kind_end
    if auction.agents > 1:
        critical = market.critical_bid(np.sort(scores)[-2], estimates[winner])
    auction.award(winner, critical)
