"""Rules whose estimates never depend on bids: they are given, or frozen after exploration."""

import math
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive
from truthlab.mechanisms.protocol import NEVER, Monotone


class SeparatedRule(IndexRule):
    """Learns in exploration only."""

    claimed = "monotone; truthful ex post with second_price, and on average with vcg"
    learning_ignores_bids = True

    def monotone(self, terms: Terms) -> Monotone:
        if terms.cascade:
            return Monotone(by_round=True, on_average=True)
        # With independent clicks, a better slot can miss a click that a worse one gets.
        ex_post = len(terms.slots) == 1 or not terms.independent_clicks
        return Monotone(by_round=ex_post, by_pull=ex_post, on_average=True)

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        # An agent that fills a slot in a latecomer's exploration has had its own, and stays frozen.
        agent, owed = auction.winners[slot], self.turns * min(len(auction.slots), auction.agents)
        if auction.exploring[agent] and auction.pulls[agent] < owed:
            self.count_pull(auction, slot, reward)


class KnownRates(SeparatedRule):
    """Ranks by the true rates: a reference point. With second_price, Clarke's mechanism."""

    name = "known_rates"
    source = "Jain et al., section 4"
    examples = ("", "mechanism.allocation.slots=[1,1]", "mechanism.allocation.slots=[1,0.5]")
    sees_rates = True
    opening_pulls = 0

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.rates = self.needs_rates(rates)
        self.frozen_after = NEVER if terms.dimensions else 1

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        return self.rates.at(agent, t)


class ExploreThenCommit(SeparatedRule):
    """Explores in turn, then ranks by m + sqrt(2 ln T / n), frozen. With slots, A-VCG."""

    name = "explore_then_commit"
    source = "Jain et al., Algorithms 1 and 6; with slots, after Gatti et al."
    examples: ClassVar[tuple[str, ...]] = (
        "",
        "mechanism.allocation.slots=[1,0.5] mechanism.allocation.pulls=1",
        "mechanism.allocation.slots=[1,0.5] mechanism.allocation.pulls=1 rewards.clicks=independent",
    )

    class Options(IndexRule.Options):
        pulls: Count | None = None
        epsilon: Annotated[Positive, Field(le=1)] | None = None

        @model_validator(mode="after")
        def _one_length(self) -> Self:
            if self.pulls and self.epsilon:
                raise ValueError("`pulls` and `epsilon` both set the length of exploration; keep one")
            return self

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.turns = min(terms.rounds, self.cycles(options, terms))
        self.opening = min(terms.rounds, self.turns * terms.agents)
        self.frozen_after = NEVER if terms.dimensions else self.opening + 1

    def cycles(self, options: Any, terms: Terms) -> int:
        """How many pulls exploration gives each agent in each slot."""
        if options.pulls:
            return int(options.pulls)
        share = options.epsilon or terms.rounds ** (-1 / 3)
        if not options.epsilon and len(terms.slots) > 1:
            share *= (terms.agents * math.log(terms.rounds) / len(terms.slots)) ** (1 / 3)
        # The margin keeps 1000^(-1/3) x 1000 from rounding down to 99.
        return max(1, math.floor(share * terms.rounds / terms.agents + 1e-9))

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        pulls = float(auction.pulls[agent])
        return float(auction.totals[agent]) / pulls + math.sqrt(2.0 * math.log(auction.rounds) / pulls)


class DeltaUcb(ExploreThenCommit):
    """Explores each agent ceil(8 hi^2 ln T / delta^2) times, enough to tell gaps of delta apart."""

    name = "delta_ucb"
    source = "after Padmanabhan et al."
    examples = ("mechanism.allocation.delta=4",)

    class Options(IndexRule.Options):
        delta: Annotated[Positive, Field(ge=1e-9)] = 0.5

    def cycles(self, options: Any, terms: Terms) -> int:
        pulls: float = 8 * terms.market.hi**2 * math.log(terms.rounds) / options.delta**2
        return max(1, math.ceil(pulls))
