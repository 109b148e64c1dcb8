"""Algorithms that were made to save pulls, here paid per reward. Both rank by the plain mean."""

import math

from numpy.random import Generator

from truthlab.analysis.screening.arms import Arms, Step, Steps
from truthlab.mechanisms.ppr import Schedule


def uniform(arms: Arms, schedule: Schedule, rng: Generator) -> Steps:
    """Enough pulls, by Hoeffding's inequality, to put every mean within epsilon / 2."""
    pulls = schedule.scaled(2 * math.log(2 * arms.count / schedule.delta) / schedule.epsilon**2)
    yield Step("selection", pulls, _best(arms, 1, pulls, rng))


def median_elimination(arms: Arms, schedule: Schedule, rng: Generator) -> Steps:
    """After Even-Dar, Mannor and Mansour: each iteration drops the worse half of the arms."""
    error, risk = schedule.epsilon / 4, schedule.delta / 2
    while arms.count > 1:
        pulls = schedule.scaled(4 * math.log(3 / risk) / error**2)
        arms = _best(arms, math.ceil(arms.count / 2), pulls, rng)
        yield Step("elimination", pulls, arms)
        error, risk = 3 * error / 4, risk / 2


def _best(arms: Arms, count: int, pulls: int, rng: Generator) -> Arms:
    return arms.best_first(rng.binomial(pulls, arms.rates), rng).only(slice(count))
