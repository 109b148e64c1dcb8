"""Index rules whose estimate is a pure function of an agent's record, and so can be vectorised."""

from typing import Any, ClassVar

from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction

# An agent's total reward, pulls, and sum of squared rewards. A rule that reads that sets `memory_rows` to 1.
Record = tuple[float, float, float]


class LearningRule(IndexRule):
    """Learns from every round. A subclass gives `index`, and `coin_keys` if it tosses coins."""

    rises_with_clock: ClassVar[bool] = True  # on a fixed record, the index never falls
    # The index is expensive enough to be worth skipping, and at its lowest where further pulls earn nothing.
    finds_roots: ClassVar[bool] = False

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        raise NotImplementedError

    def coin_keys(self, coins: int, t: int, agent: int) -> Any:
        """The part of the index that depends on the coins alone, which truth and lie share."""
        return 0.0

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        squares = float(auction.memory[0, agent]) if self.memory_rows else 0.0
        record = float(auction.totals[agent]), float(auction.pulls[agent]), squares
        return self.index(record, self.clock(auction, t), self.coin_keys(auction.coin_key[0], t, agent))
