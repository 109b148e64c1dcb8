"""Index rules whose estimate is a pure function of an agent's record, and so can be vectorised."""

from typing import Any, ClassVar, NamedTuple

from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction


class Record(NamedTuple):
    """What one agent's rewards have been."""

    total: float
    pulls: float
    squares: float  # the sum of squared rewards; a rule that reads it sets `memory_rows` to 1


class LearningRule(IndexRule):
    """Learns from every round. A subclass gives `index`, and `coin_keys` if it tosses coins."""

    rises_with_clock: ClassVar[bool] = True  # on a fixed record, the index never falls
    finds_roots: ClassVar[bool] = False  # the index is dear enough to be worth skipping
    only_divides_by_pulls: ClassVar[bool] = False  # the index makes no other use of them, nor passes them on
    is_hoeffding: ClassVar[bool] = (
        False  # the index is the mean, plus a function of the clock over sqrt(pulls)
    )

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        raise NotImplementedError

    def coin_keys(self, coins: int, t: int, agent: int) -> Any:
        """The part of the index that depends on the coins alone, which truth and lie share."""
        return 0.0

    def record(self, auction: Auction, agent: int) -> Record:
        squares = float(auction.memory[0, agent]) if self.memory_rows else 0.0
        return Record(float(auction.totals[agent]), float(auction.pulls[agent]), squares)

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        coin_keys = self.coin_keys(auction.coin_key[0], t, agent)
        return self.index(self.record(auction, agent), self.clock(auction, t), coin_keys)
