"""Estimates a value maximiser's gain, which is no mean of samples: its target applies to the means.

The gain is a function of five means, each with a confidence sequence of its own. So a gain is shown only
where the lie is shown to keep the target, and either to win more or to replace a truth that breaks it.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr

from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import Interval, Means, Moments, interval
from truthlab.markets.arrays import Floats

# The worth of the lie's further clicks, each play's worth, and each play's profit, which is its slack.
MORE, WORTH, BASE_WORTH, SLACK, BASE_SLACK = range(PARTS := 5)


def parts(worth: Any, slack: Any, base_worth: Any = 0.0, base_slack: Any = 0.0, noise: Any = 0.0) -> Floats:
    """On a last axis. With no slack at all, `worth` is just a sample."""
    samples = worth - base_worth, worth, base_worth, slack, base_slack
    return np.stack([snapped(each, noise) for each in np.broadcast_arrays(*samples)], axis=-1)


def ranges(worth: Any, slack: Any, base_worth: Any = (0.0, 0.0), base_slack: Any = (0.0, 0.0)) -> Floats:
    """The bounds of `parts`, as (end, ..., part), from those of its arguments."""
    ends = [
        (worth[end] - base_worth[1 - end], worth[end], base_worth[end], slack[end], base_slack[end])
        for end in (0, 1)
    ]
    return np.moveaxis(np.reshape(np.broadcast_arrays(*ends[0], *ends[1]), (2, PARTS, -1)), 1, -1)


class WithinTarget(Means):
    """`moments` are those of samples whose mean and standard error are the estimate's."""

    def __init__(self, low: Floats, high: Floats) -> None:
        super().__init__(
            np.minimum(low[:, MORE], -high[:, BASE_WORTH]), np.maximum(high[:, MORE], high[:, WORTH])
        )
        self._low, self._high, self._parts = low, high, Moments.empty(low.shape)

    def add(self, which: Any, samples: Floats) -> None:
        self._parts.add(which, Moments.of(samples))
        own = self._parts[which]
        count, means, errors = own.count[:, 0], own.mean.T, np.nan_to_num(own.stderr.T)
        keeps, kept = means[SLACK] >= 0, means[BASE_SLACK] >= 0
        mean = np.where(keeps & kept, means[MORE], keeps * means[WORTH] - kept * means[BASE_WORTH])
        error = np.where(keeps & kept, errors[MORE], keeps * errors[WORTH] + kept * errors[BASE_WORTH])
        # A slack near 0 puts all of a play's worth in doubt.
        chances = ndtr(-abs(means[SLACK:]) / np.maximum(errors[SLACK:], 1e-100)) * (errors[SLACK:] > 0)
        variance = count * (error**2 + (means[WORTH:SLACK] ** 2 * chances * (1 - chances)).sum(axis=0))
        reach = np.where(np.sqrt(variance) > 1e-9 * abs(means[WORTH]), 3 * np.sqrt(variance), 0.0)
        new = count, mean, variance * (count - 1), mean - reach, mean + reach
        for field, values in zip(vars(self.moments).values(), new, strict=True):
            field[which] = values

    def rest_on_a_tie(self) -> Any:
        """Every sample cost exactly the target, so one rare overcharge would break it."""
        slack = self._parts[:, SLACK]
        return (slack.least == 0) & (slack.most == 0) & (self._low[:, SLACK] < 0) & (self.moments.mean > 0)

    def intervals(self, which: Any, alpha: Any, counts: Any = None, hope: Any = 0.0) -> Interval:
        own = self._parts[which]
        if counts is not None:
            favour = np.array([1, 1, -1, 1, -1]) * np.asarray(hope)[..., None]
            own = own.at(counts[..., None], favour * np.nan_to_num(own.stderr))
        found = interval(own, self._low[which], self._high[which], np.asarray(alpha)[..., None] / PARTS)
        low, high = np.moveaxis(found.lower, -1, 0), np.moveaxis(found.upper, -1, 0)
        if_kept = np.where(high[BASE_SLACK] < 0, low[WORTH], low[MORE])
        if_broken = -np.where(high[BASE_SLACK] < 0, 0.0, high[BASE_WORTH])
        lower = np.where(low[SLACK] >= 0, if_kept, np.minimum(if_kept, if_broken))
        if_kept = np.where(low[BASE_SLACK] >= 0, high[MORE], high[WORTH])
        if_broken = -np.where(low[BASE_SLACK] >= 0, low[BASE_WORTH], 0.0)
        upper = np.select(
            [high[SLACK] < 0, low[SLACK] >= 0], [if_broken, if_kept], np.maximum(if_kept, if_broken)
        )
        return Interval(lower, upper, found.approximate.any(axis=-1))
