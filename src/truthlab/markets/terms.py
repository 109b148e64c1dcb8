"""What everybody knows about an auction before it starts."""

from dataclasses import dataclass

import numpy as np

from truthlab.markets.market import Market
from truthlab.markets.portable import Floats


@dataclass(frozen=True)
class Terms:
    market: Market
    agents: int
    rounds: int
    slots: Floats  # the prominence of each place that a round can fill
    continuation: Floats  # per agent, the chance that a reader goes on past its ad
    independent_clicks: bool
    dimensions: int  # how many numbers make up each round's context
    features: int  # how many numbers the basis functions turn those into
    by_pull: bool
    distribution: str
    sd: float  # of normal rewards
    reward_range: tuple[float, float]

    @property
    def cascade(self) -> bool:
        return len(self.slots) > 1 and bool(np.any(self.continuation < 1.0))

    @property
    def equal_slots(self) -> bool:
        """Whether every place is as good as the first."""
        return bool(np.all(self.slots == 1.0)) and not self.cascade
