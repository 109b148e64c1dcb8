"""What everybody knows about an auction before it starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.market import Market

# Each key by which a market departs from the survey's, with the note that a result gives for it.
MARKET_FEATURES = {
    "reserve": "there is a reserve price",
    "budget": "budgets can run out",
    "active": "agents arrive late or leave early",
    "presence": "agents are present only in some rounds",
    "rate": "rates change over time",
    "ties": "ties are broken at random",
}
ABSENCES = frozenset({"reserve", "budget", "active", "presence"})


@dataclass(frozen=True)
class Terms:
    market: Market
    names: tuple[str, ...]
    rounds: int
    slots: Floats  # the prominence of each place that a round can fill
    continuation: Floats  # per agent, the chance that a reader goes on past its ad
    independent_clicks: bool
    capacities: Floats  # per agent, as stated
    dimensions: int  # how many numbers make up each round's context; a shortage is one
    features: int  # how many numbers the basis functions turn those into
    by_pull: bool
    distribution: str
    sd: float  # of normal rewards
    reward_range: tuple[float, float]
    budgets: Floats  # per agent, or infinity
    entrants: tuple[int, ...]  # the agents that arrive before the end
    market_features: tuple[str, ...]  # the keys of `MARKET_FEATURES` that the scenario uses
    market_keys: Mapping[str, Any]  # the values of those that are in its `mechanism` table

    @property
    def random_ties(self) -> bool:
        return self.market_keys.get("ties") == "random"

    @property
    def agents(self) -> int:
        return len(self.names)

    @property
    def most_winners(self) -> int:
        return min(len(self.slots), self.agents)

    @property
    def all_present(self) -> bool:
        """Whether every agent takes part in every round, whatever it bids."""
        return ABSENCES.isdisjoint(self.market_features)

    @property
    def ranked_slots(self) -> int:
        """Only ads have slots that a reward depends on. Elsewhere, several winners are just a set."""
        return len(self.slots) if self.market.name == "ads" else 1

    @property
    def cascade(self) -> bool:
        return self.ranked_slots > 1 and bool(np.any(self.continuation < 1.0))

    @property
    def masked_slots(self) -> int:
        """How many bits a cell has if it is a mask of slots, and otherwise 1."""
        return 1 if self.cascade else self.ranked_slots

    @property
    def equal_slots(self) -> bool:
        """Whether every place is as good as the first."""
        return bool(np.all(self.slots == 1.0)) and not self.cascade
