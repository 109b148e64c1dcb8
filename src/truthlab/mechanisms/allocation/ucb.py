"""Learners that rank by an upper confidence limit on the rate."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from truthlab.errors import suggest
from truthlab.markets.arrays import Floats
from truthlab.markets.rates import Rates
from truthlab.markets.rewards import BERNOULLI, DISTRIBUTIONS, POISSON
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.learning import LearningRule, Record
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.numerics import bernoulli_limit, exponential_limit, poisson_limit
from truthlab.mechanisms.parts import AnyCase, Number, Positive, names_function, spelled_plainly


class Greedy(LearningRule):
    """Ranks by the mean reward so far, with no optimism."""

    name = "greedy"
    source = "Jain et al., section 3.1"
    claimed = "monotone by pull and on average; not by round"

    def ignores_the_round(self) -> bool:
        return True

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        total, pulls, _ = record
        return total / pulls


class Ucb1(LearningRule):
    """Ranks by m + sqrt(2 ln t / n)."""

    name = "ucb1"
    source = "Jain et al., Algorithms 2 and 9"
    examples = ("", "mechanism.allocation.clock=horizon", "mechanism.allocation.slots=[1,0.5]")

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        total, pulls, _ = record
        return total / pulls + math.sqrt(2.0 * math.log(clock) / pulls)

    def regret_bound(self, terms: Terms, gaps: Floats, slopes: Floats, t: int) -> float | None:
        """Lemma 1."""
        if terms.distribution != "bernoulli":
            return None
        return float(np.sum(8 * slopes**2 * math.log(t) / gaps + (1 + math.pi**2 / 3) * gaps))


class UcbNormal(LearningRule):
    """Ranks by m + sqrt(16 v ln(t - 1) / n), with v the sample variance."""

    name = "ucb_normal"
    source = "Jain et al., section 3.1.2, whose radius lacks the division by n"
    examples = ("", 'rewards.distribution={name="normal",sd=0.1}')
    opening_pulls = 2
    memory_rows = 1  # the sum of squared rewards

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        self.count_pull(auction, slot, reward)
        scaled = reward / auction.prominence(slot)
        auction.memory[0, auction.winners[slot]] += scaled * scaled

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        total, pulls, squares = record
        mean = total / pulls
        variance = max(0.0, (squares - pulls * mean * mean) / (pulls - 1.0))
        return mean + math.sqrt(16.0 * variance * math.log(clock - 1) / pulls)

    def regret_bound(self, terms: Terms, gaps: Floats, slopes: Floats, t: int) -> float | None:
        """Lemma 2."""
        if terms.distribution != "normal":
            return None
        exploring = 256 * math.log(t) * (slopes * terms.sd) ** 2 / gaps
        return float(np.sum(exploring + (1 + math.pi**2 / 2 + 8 * math.log(t)) * gaps))


def _psi_name(name: str) -> str:
    if names_function(name):
        return name
    if spelled_plainly(name) not in (known := ("bounded", "gaussian")):
        raise ValueError(f"{name!r} is unknown; {suggest(name, [*known, 'file.py:function'])}")
    return str(spelled_plainly(name))


class PsiUcb(LearningRule):
    """Ranks by m plus the inverse of psi* at alpha ln t / n."""

    name = "psi_ucb"
    source = "Jain et al., equation 21 and Table 2"
    examples = ("", 'rewards.distribution={name="normal",sd=0.1}')
    function_option = "psi"

    class Options(LearningRule.Options):
        psi: Annotated[str, AfterValidator(_psi_name)] | None = None
        alpha: Positive | None = None
        sd: Positive | None = None

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        psi = options.psi or ("gaussian" if terms.distribution == "normal" else "bounded")
        if psi == "bounded":
            self.needs_rewards(terms, ("bernoulli",), "give it a `psi` for them")
        if psi == "gaussian" and not (options.sd or terms.sd):
            raise self.refusal('with psi = "gaussian" needs an `sd`; add one')
        self.alpha = float(options.alpha or (8 if psi == "gaussian" else 4))
        # Both built-in psi are variance x lambda^2 / 2.
        self.variance = float((options.sd or terms.sd) ** 2 if psi == "gaussian" else 0.25)

    def radius(self, budget: float) -> float:
        """The inverse of psi*."""
        return math.sqrt(2.0 * self.variance * budget)

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        total, pulls, _ = record
        return total / pulls + self.radius(self.alpha * math.log(clock) / pulls)

    def regret_bound(self, terms: Terms, gaps: Floats, slopes: Floats, t: int) -> float | None:
        """Lemma 3, with the factor ln T that the survey leaves out."""
        from scipy.optimize import brentq

        if self.alpha <= 2 or not slopes.all():
            return None
        halves = np.clip(gaps / slopes / 2, self.radius(1e-30), self.radius(1e30))
        logs = [brentq(lambda z, e=e: self.radius(math.exp(z)) - e, -70, 70) for e in halves]
        exploring = self.alpha * gaps * math.log(t) / np.exp(logs)
        return float(np.sum(exploring + np.maximum(gaps, 1) * self.alpha / (self.alpha - 2)))

    @classmethod
    def with_function(cls, psi: Callable[[float], float]) -> type["PsiUcb"]:
        class UserPsiUcb(PsiUcb):
            plugin_functions = (psi,)

            def radius(self, budget: float) -> float:
                # It is the least (budget + psi(l)) / l, which has one dip: cut thirds off ln l.
                low, high = -40.0, 40.0
                for _ in range(64):
                    left, right = (2.0 * low + high) / 3.0, (low + 2.0 * high) / 3.0
                    if self.chord(budget, left) <= self.chord(budget, right):
                        high = right
                    else:
                        low = left
                return self.chord(budget, low)

            def chord(self, budget: float, log_lambda: float) -> float:
                # Past this, a psi that grows exponentially would overflow.
                rate = min(math.exp(log_lambda), 700.0)
                value = psi(rate)
                if not value >= -1e-12:
                    raise ValueError("psi must return a number that is at least 0, or math.inf")
                return (budget + max(value, 0.0)) / rate

        return UserPsiUcb


class KlUcb(LearningRule):
    """Ranks by the largest q with n KL(m, q) <= ln t + c ln ln t."""

    name = "kl_ucb"
    source = "Jain et al., Algorithm 3"
    examples = ("", "rewards.distribution=poisson", "rewards.distribution=exponential")
    finds_roots = True

    class Options(LearningRule.Options):
        c: Annotated[Number, Field(ge=0, le=100)] = 0.0
        divergence: Annotated[Literal["bernoulli", "poisson", "exponential"], AnyCase] | None = None

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_rewards(terms, ("bernoulli", "poisson", "exponential"), "use ucb_normal")
        divergence = options.divergence or terms.distribution
        if divergence == "bernoulli":
            self.needs_unit_rewards(terms)
        self.divergence = DISTRIBUTIONS.index(divergence)
        self.c = float(options.c)

    def index(self, record: Record, clock: int, coin_keys: Any) -> float:
        total, pulls, _ = record
        mean, log_t = total / pulls, math.log(clock)
        budget = (log_t + self.c * math.log(max(log_t, 1.0))) / pulls
        if self.divergence == BERNOULLI:
            return bernoulli_limit(mean, budget)
        if self.divergence == POISSON:
            return poisson_limit(mean, budget)
        return exponential_limit(mean, budget)
