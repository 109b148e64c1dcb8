"""Learners that keep a Beta posterior on each rate."""

import math
from typing import Annotated, Any

from pydantic import Field

from truthlab.markets.rates import Rates
from truthlab.markets.streams import Proposal, child, gamma, gamma_if_clear, gamma_proposal
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.learning import LearningRule, Record
from truthlab.mechanisms.numerics import beta_quantile
from truthlab.mechanisms.parts import Number
from truthlab.mechanisms.protocol import Monotone

Proposals = tuple[Proposal, Proposal]  # for the gamma draws of hits and of misses
PriorCount = Annotated[Number, Field(ge=0.1, le=1e6)]
SHORTEST_KNOWN_FALL = 300  # rounds; see docs/studies/monotonicity.md


class BetaRule(LearningRule):
    opening_pulls = 0

    class Options(LearningRule.Options):
        prior: tuple[PriorCount, PriorCount] = (1.0, 1.0)

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)
        self.prior = float(options.prior[0]), float(options.prior[1])

    def posterior(self, record: Record) -> tuple[float, float]:
        total, pulls, _ = record
        return self.prior[0] + total, self.prior[1] + (pulls - total)


class Thompson(BetaRule):
    """Ranks by a fresh draw from each Beta posterior."""

    name = "thompson"
    source = "Jain et al., Algorithm 4"
    claimed = "monotone by pull and on average with 2 agents, and open with more; not by round"
    examples = ("agents.a.rate=0.9 agents.b.rate=0.3 agents.c.rate=0.2",)  # a clear leader gains most
    tosses_coins = True

    def monotone(self, terms: Terms) -> Monotone:
        if len(terms.slots) > 1:
            return Monotone()
        # Averaged over the coins, a fall by round is known only on long tables.
        by_round = False if terms.rounds >= SHORTEST_KNOWN_FALL else None
        proved = True if terms.agents <= 2 else None
        return Monotone(by_round=by_round, by_pull=proved, on_average=proved)

    def coin_keys(self, coins: int, t: int, agent: int) -> Any:
        stream = child(child(coins, t), agent)
        return child(stream, 0), child(stream, 1)

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        return self.sample(record, self.first_proposals(coin_keys), coin_keys)

    def first_proposals(self, coin_keys: Any) -> Proposals:
        return gamma_proposal(coin_keys[0], 0), gamma_proposal(coin_keys[1], 0)

    def sample(self, record: Record, first: Proposals, coin_keys: Any) -> float:
        a, b = self.posterior(record)
        hits = gamma(coin_keys[0], first[0], a)
        return hits / (hits + gamma(coin_keys[1], first[1], b))

    def sample_if_clear(self, record: Record, first: Proposals) -> float:
        """`sample` in a form that vectorises, or NaN in the rare case that it needs a closer look."""
        a, b = self.posterior(record)
        hits = gamma_if_clear(first[0], a)
        return hits / (hits + gamma_if_clear(first[1], b))


class BayesUcb(BetaRule):
    """Ranks by the Beta posterior's quantile at 1 - 1 / (t (ln T)^c)."""

    name = "bayes_ucb"
    rounds_alike = False  # their lgamma differs in the last bit
    source = "Jain et al., Algorithm 5"
    finds_roots = True

    class Options(BetaRule.Options):
        c: Annotated[Number, Field(ge=0, le=10)] = 0.0

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.caution = float(math.log(terms.rounds) ** options.c)

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        a, b = self.posterior(record)
        return beta_quantile(a, b, 1.0 / max(1.0, clock * self.caution))
