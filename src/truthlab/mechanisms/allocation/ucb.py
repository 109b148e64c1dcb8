"""Learners that rank by the mean reward plus a radius of optimism."""

import math

from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction


class Greedy(IndexRule):
    """Ranks by the mean reward so far, with no optimism."""

    name = "greedy"
    source = "Jain et al., section 3.1"
    claimed = "monotone by pull and on average; not by round"

    def ignores_the_round(self) -> bool:
        return True

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        return float(auction.totals[agent] / auction.pulls[agent])


class Ucb1(IndexRule):
    """Ranks by m + sqrt(2 ln t / n)."""

    name = "ucb1"
    source = "Jain et al., Algorithms 2 and 9"

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        total, pulls = float(auction.totals[agent]), float(auction.pulls[agent])
        return total / pulls + math.sqrt(2.0 * math.log(self.clock(auction, t)) / pulls)
