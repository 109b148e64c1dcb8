"""Limits on paired differences between profiles of strategies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from truthlab.analysis.ranges import gain_range
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import CLEAR, Moments, estimate, interval, number, samples_to_decide
from truthlab.engines.reference import bids_of
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose

UNKNOWN = (np.nan, np.nan)


class Judge(NamedTuple):
    """Gives limits that each fail with chance `alpha`."""

    noise: float  # the rounding error in a difference
    alpha: float
    certain: bool  # there is one replication, and nothing random in it

    def difference(self, samples: Floats, span: tuple[float, float] = UNKNOWN) -> dict[str, Any]:
        """The mean of `samples`, with limits: valid ones if they lie in `span`, and otherwise Student's."""
        moments = Moments.of(snapped(samples, self.noise))
        mean, stderr = moments.mean, 0.0 if self.certain else moments.stderr
        margin = 0.0 if self.certain else stdtrit(moments.count - 1, 1 - self.alpha) * stderr
        lower, upper, approximate = mean - margin, mean + margin, not self.certain
        if np.isfinite(span).all() and not self.certain:
            limits = interval(moments, *span, self.alpha)
            lower, upper, approximate = limits.lower, limits.upper, limits.approximate
        return estimate(mean, stderr) | {
            "lower": number(lower),
            "upper": number(upper),
            "approximate": approximate,
        }

    def enough(self, samples: Callable[[int], Floats], span: Any, count: int, most: int) -> int:
        """How many `samples` show that a clear difference is above 0, or `count` if `most` would not."""
        while np.isfinite(span).all() and not self.certain and count < most:
            moments = Moments.of(snapped(samples(count), self.noise))
            needed = float(samples_to_decide(moments, span[0], span[1], self.alpha, 0.0))
            if not (moments.mean > CLEAR * moments.stderr and count < needed <= 1.5 * most):
                break
            count = int(min(most, 4 * count, 1.1 * needed + 1))
        return count


def gain_span(runner: Runner, agent: int) -> Floats:
    """Bounds on the agent's utility in this profile, less its truthful utility in any other."""
    scenario, strategy = runner.scenario, runner.scenario.strategies[agent]
    if not scenario.is_plain():
        return np.array(
            UNKNOWN
        )  # averages over auctions are close to normal, and too few for the valid limits
    # A random strategy could bid anything, and the extremes lie at the ends of the range.
    bids = np.array([scenario.market.lo, scenario.market.hi])
    if not strategy.tosses_coins:
        bids = bids_of(scenario, agent, strategy, runner.draws(Purpose.PLAY, 0, 1).coins)
    # A single play is booked as it fell, which a realization's key stands for.
    fixed = 0 if scenario.table is None and scenario.spec.realizations == 1 else scenario.table
    low, high = gain_range(
        scenario.vary_audit(keep_strategy=None) if scenario.tells_strategy else scenario, agent, bids, fixed
    )
    return np.array([np.min(low), np.max(high)])


def between(first: Floats, second: Floats) -> tuple[float, float]:
    """Bounds on one utility less another, from their `gain_span`s."""
    return float(first[0] - second[1]), float(first[1] - second[0])
