"""What theory says of regret: the lower bound of Lai and Robbins, and a rule's own upper bound.

The survey states them for plain bandits. Here an agent's gap is in score, and its rate is scaled by
the slope of its score; with advertisers whose values are 1, that is the survey's form.
"""

import math

import numpy as np
from scipy.special import kl_div, rel_entr

from truthlab.markets.arrays import Floats
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.plain import Truthful


def regret_bounds(scenario: Scenario, t: int) -> dict[str, float | None]:
    """The bounds after t rounds, where they apply: one slot, drawn rewards and known rates."""
    market, terms, rates = scenario.market, scenario.terms, scenario.rates
    plain = (
        scenario.mechanism.rule.has_regret
        and len(terms.slots) == 1
        and not (scenario.redrawn or terms.market_features)
    )
    if rates is None or scenario.table is not None or not plain:
        return {"lai_robbins": None, "upper_bound": None}
    scores = market.welfare(scenario.types, 1.0, rates)
    slopes = market.welfare(scenario.types, 1.0, rates + 1) - scores
    gaps = scores.max() - scores
    behind = gaps > 1e-12 * abs(scores).max()
    gaps, slopes = gaps[behind], slopes[behind]
    with np.errstate(divide="ignore", invalid="ignore"):
        # An agent has to be told from one whose rate would make it the best.
        divergences = _divergence(scenario, rates[behind], rates[behind] + gaps / slopes)
        lower = math.log(t) * float(np.nansum(gaps / divergences))

    rule, honest = scenario.mechanism.rule, all(type(s) is Truthful for s in scenario.strategies)
    upper = None
    if honest and not scenario.mechanism.payment.tosses_coins:
        clock = terms.rounds if getattr(rule, "on_horizon", False) else t
        upper = rule.regret_bound(terms, gaps, slopes, clock)
    return {"lai_robbins": lower, "upper_bound": upper}


def _divergence(scenario: Scenario, p: Floats, q: Floats) -> Floats:
    distribution = scenario.terms.distribution
    if distribution == "bernoulli":
        return np.asarray(rel_entr(p, q) + rel_entr(1 - p, 1 - q))
    if distribution == "poisson":
        return np.asarray(kl_div(p, q))
    if distribution == "normal":
        return (p - q) ** 2 / (2 * scenario.terms.sd**2)
    return np.asarray(p / q - 1 - np.log(p / q))
