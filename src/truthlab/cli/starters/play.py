"""A mechanism that owns its loop, as code that was written to run alone does."""

from typing import Any

from truthlab import Award, Mechanism


class TryEachFirst(Mechanism):
    """Shows each ad a few times for nothing, and then always the best bid times click rate."""

    def __init__(self, terms: Any, rng: Any, tries: int = 5) -> None:
        self.lo, self.tries = terms.lo, tries

    def play(self, bids: Any, award: Any) -> None:
        # Each call of `award` plays a round, and returns its rewards. After the last, it ends this method.
        clicks = dict.fromkeys(bids, 1.0)
        for agent in [*bids] * self.tries:
            clicks[agent] += award([Award(agent, price=self.lo)])[0]
        winner = max(bids, key=lambda agent: bids[agent] * clicks[agent])
        runner_up = max((bids[agent] * clicks[agent] for agent in bids if agent != winner), default=0.0)
        while True:
            award([Award(winner, price=max(self.lo, runner_up / clicks[winner]))])
