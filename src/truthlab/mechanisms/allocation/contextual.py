"""Click rates that depend on a context, which is drawn each round."""

from typing import Annotated, Any

from pydantic import Field

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.separated import ExploreThenCommit
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Positive

RIDGE = 1e-9  # gives an exploration phase with fewer pulls than features the shortest weights that fit


class ContextualVcg(ExploreThenCommit):
    """Fits each ad's rate to the context by least squares while exploring, then ranks per round."""

    name = "contextual_vcg"
    source = "after Gatti, Lazaric, Rocco and Trovo"
    claimed = "monotone; truthful on average with vcg"
    examples = (
        "mechanism.allocation.slots=[1,0.5] mechanism.allocation.pulls=2 "
        "rewards.context.dimensions=2 agents=["
        '{name="a",value=0.8,weights=[0.8,0.1]},{name="b",value=0.61,weights=[0.2,0.7]},'
        '{name="c",value=0.35,weights=[0.5,0.4]}]',
    )
    markets = ("ads",)
    market_features = frozenset({"ties"})

    class Options(ExploreThenCommit.Options):
        floor: Annotated[Positive, Field(le=1)] = 0.01

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        if not terms.dimensions:
            raise self.refusal("needs a context; add rewards.context, and `weights` to each agent")
        self.floor = float(options.floor)
        # An agent's column of memory holds its normal equations, row by row, right side last.
        self.width = terms.features + 1
        self.memory_rows = terms.features * self.width

    @classmethod
    def own_payment(cls, options: Any) -> str:
        return "vcg"

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        if t > self.opening:
            return
        agent, features = auction.winners[slot], auction.features
        for i in range(len(features)):
            for j in range(self.width):
                term = features[j] if j < len(features) else reward / auction.prominence(slot)
                auction.memory[i * self.width + j, agent] += features[i] * term

    def end_round(self, auction: Auction, t: int) -> None:
        if t == self.opening:
            for agent in range(auction.agents):
                self.solve(auction, agent)

    def solve(self, auction: Auction, agent: int) -> None:
        """Gauss-Jordan elimination, which leaves the fitted weights on the right side."""
        equations, width = auction.memory, self.width
        for i in range(width - 1):
            equations[i * width + i, agent] += RIDGE
        for i in range(width - 1):
            pivot = max(equations[i * width + i, agent], RIDGE)
            for j in range(width):
                equations[i * width + j, agent] /= pivot
            for row in range(width - 1):
                factor = equations[row * width + i, agent] if row != i else 0.0
                for j in range(width):
                    equations[row * width + j, agent] -= factor * equations[i * width + j, agent]

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        rate = 0.0
        for i in range(self.width - 1):
            rate += auction.memory[(i + 1) * self.width - 1, agent] * auction.features[i]
        return min(max(rate, self.floor), 1.0)
