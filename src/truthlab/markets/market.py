"""The three markets. They differ in who pays whom, and for what."""

from typing import Any

from truthlab.markets.compilable import Compilable

MARKETS = ("ads", "crowd", "grid")
ADS, CROWD, GRID = range(3)


class Market(Compilable):
    """Scores, units and utility in one market, with bids between `lo` and `hi`.

    `kind_end` is the floor price, which for a seller is the cap: the price that is kindest to an agent.
    As a bid it is the one least likely to win. A reserve takes its place.
    """

    def __init__(
        self, name: str, lo: float, hi: float, reward_value: float, reserve: float | None = None
    ) -> None:
        self.name = name
        self.kind = MARKETS.index(name)
        self.lo = lo
        self.hi = hi
        self.reward_value = reward_value
        # +1 where agents buy, so that a higher bid is a better one; -1 where they sell.
        self.sign = 1.0 if self.kind == ADS else -1.0
        self.has_reserve = reserve is not None
        self.kind_end = (lo if self.kind == ADS else hi) if reserve is None else reserve
        self.lowest, self.highest = (self.kind_end, hi) if self.kind == ADS else (lo, self.kind_end)

    def admits(self, bid: float) -> bool:
        """Whether a bid is no worse than the reserve."""
        return self.sign * (bid - self.kind_end) >= 0.0

    def may_bid(self, bid: float, budget_left: float) -> bool:
        return self.admits(bid) & (budget_left >= bid)

    def score(self, bid: float, estimate: float) -> float:
        """What one allocation is worth, going by a bid and an estimate of the agent's rate."""
        if self.kind == CROWD:
            return self.reward_value * estimate - bid
        return (bid if self.kind == ADS else self.reward_value - bid) * max(estimate, 0.0)

    def bid_scoring(self, score: float, estimate: float) -> float:
        """The bid that reaches `score`, or the floor price if the score does not depend on the bid."""
        if self.kind == CROWD:
            return self.reward_value * estimate - score
        if estimate <= 0.0:
            return self.kind_end
        return score / estimate if self.kind == ADS else self.reward_value - score / estimate

    def critical_bid(self, score: float, estimate: float) -> float:
        """The bid that ties with a rival's `score`, clipped to the bids that are admitted."""
        return self.clipped(self.bid_scoring(score, estimate))

    def clipped(self, price: float) -> float:
        return min(max(price, self.lowest), self.highest)

    def units(self, allocations: Any, reward: Any) -> Any:
        """What is paid for: tasks in a crowd, and otherwise the reward itself."""
        return allocations if self.kind == CROWD else reward

    def utility(self, private_type: Any, units: Any, payment: Any) -> Any:
        return self.sign * (private_type * units - payment) + 0.0  # + 0.0 clears a negative zero

    def revenue(self, reward: Any, payment: Any) -> Any:
        return payment if self.kind == ADS else self.reward_value * reward - payment

    def welfare(self, private_type: Any, allocations: Any, reward: Any) -> Any:
        """Utility plus revenue, in which payments cancel."""
        units = self.units(allocations, reward)
        return self.utility(private_type, units, 0.0) + self.revenue(reward, 0.0)
