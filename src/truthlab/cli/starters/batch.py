"""A mechanism on arrays. It plays many auctions at once, a row for each, and no row may affect another."""

from typing import Any

import numpy as np

from truthlab import BatchMechanism


class Thompson(BatchMechanism):
    """Shows the ad with the best bid times a sampled click rate, at the least bid that would have won."""

    def __init__(self, terms: Any, rng: Any, plays: int, prior: float = 1.0) -> None:
        # Take all randomness from `rng`, which has a stream for each row.
        self.lo, self.rng, self.rows = terms.lo, rng, np.arange(plays)
        self.clicks = np.full((plays, len(terms.agents)), prior, dtype=float)
        self.misses = self.clicks.copy()

    def allocate(self, round: Any) -> tuple[Any, Any]:
        rates = self.rng.beta(self.clicks, self.misses)
        scores = np.fmax(round.bids * rates, -1.0)  # the bids of the absent are NaN
        winners = scores.argmax(axis=1)
        is_present = scores[self.rows, winners] >= 0
        scores[self.rows, winners] = 0.0
        prices = np.maximum(self.lo, scores.max(axis=1) / rates[self.rows, winners])
        return np.where(is_present, winners, -1), prices

    def observe(self, t: int, winners: Any, rewards: Any) -> None:
        self.clicks[self.rows, winners] += rewards
        self.misses[self.rows, winners] += (winners >= 0) - rewards
