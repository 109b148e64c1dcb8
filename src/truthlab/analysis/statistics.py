"""Means, and confidence sequences for bounded samples, which hold at every sample size at once.

They come from a betting martingale. Against the hypothesis that the mean is m, a gambler
stakes a share s of its wealth on each sample x, and so multiplies it by 1 + s (x - m) / (m - low).
Under the hypothesis that wealth reaches 1 / alpha with chance at most alpha, however long the
gambler goes on. Fan's inequality, ln(1 + s y) >= s y - psi(s) y^2 for y >= -1, bounds the wealth
by the sample's mean and variance, and so gives the largest rejected m in closed form.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from truthlab.markets.arrays import Floats

STAKES = 0.9 / 2.5 ** np.arange(9)
# Each one's share of the wealth. The boldest suits most gains, which vary little beside their range.
SHARES = np.array([0.68, *[0.04] * 8])
_GROWTH = 2 ** np.arange(0, 24, 0.125)
CLEAR = 3  # standard errors, beyond which an estimate is worth following to a proof


@dataclass(frozen=True)
class Moments:
    """A summary of samples along their first axis, which can be added batch to batch."""

    count: Any  # a number, or an array that broadcasts against the rest
    mean: Floats
    squares: Floats  # summed squared deviations from the mean
    least: Floats
    most: Floats

    @classmethod
    def of(cls, samples: Floats) -> Self:
        least, most = samples.min(axis=0), samples.max(axis=0)
        mean = np.clip(samples.mean(axis=0), least, most)  # so that a constant has no spread
        return cls(len(samples), mean, ((samples - mean) ** 2).sum(axis=0), least, most)

    @classmethod
    def empty(cls, size: int | tuple[int, ...]) -> Self:
        return cls(
            np.zeros(size, int), np.zeros(size), np.zeros(size), np.full(size, np.inf), np.full(size, -np.inf)
        )

    def add(self, index: Any, more: "Moments") -> None:
        for own, new in zip(vars(self).values(), vars(more.after(self[index])).values(), strict=True):
            own[index] = new

    def after(self, earlier: "Moments | None") -> "Moments":
        if earlier is None:
            return self
        count, shift = self.count + earlier.count, self.mean - earlier.mean
        share = self.count / count
        return Moments(
            count,
            earlier.mean + shift * share,
            earlier.squares + self.squares + shift**2 * earlier.count * share,
            np.minimum(self.least, earlier.least),
            np.maximum(self.most, earlier.most),
        )

    @property
    def stderr(self) -> Floats:
        return np.asarray(
            np.sqrt(self.squares / np.where(self.count > 1, self.count - 1, np.nan) / self.count)
        )

    def error(self, reach: Any) -> Floats:
        """The standard error to report. Equal samples may have missed a rare outcome, up to `reach` away."""
        unseen = reach / np.where((self.count > 1) | (reach == 0), np.maximum(self.count, 1), np.nan)
        return np.where(self.least == self.most, unseen, self.stderr)

    @property
    def score(self) -> Floats:
        """How many standard errors the mean is above 0, or 0 if a single sample leaves that open."""
        return np.where(self.count > 1, self.mean / np.fmax(self.stderr, 1e-100), 0.0)

    def at(self, count: Any, shift: Any = 0.0) -> "Moments":
        """What so many samples would show if they were like these, but for a shift of their mean."""
        mean = np.clip(self.mean + shift, self.least, self.most)
        return Moments(count, mean, self.squares * (count / self.count), self.least, self.most)

    def __getitem__(self, index: Any) -> "Moments":
        count = np.broadcast_to(self.count, self.mean.shape)
        return Moments(*(field[index] for field in (count, self.mean, self.squares, self.least, self.most)))


@dataclass(frozen=True)
class Interval:
    lower: Floats
    upper: Floats
    approximate: Any  # for each, whether its range had to be guessed from the samples


def interval(moments: Moments, low: Any, high: Any, alpha: Any) -> Interval:
    """For the mean of samples that lie in [low, high]. `alpha` holds the chances that its two ends ever fail.

    Where the range is NaN, or a sample falls outside it, twice the samples' own reach stands in.
    """
    reach = 2 * np.maximum(abs(moments.least), abs(moments.most))
    slack = 1e-9 * reach
    holds = (moments.least >= low - slack) & (moments.most <= high + slack)
    low, high = (np.where(holds, low, np.fmin(low, -reach)), np.where(holds, high, np.fmax(high, reach)))
    lower = low + _lower_limit(moments, moments.mean - low, alpha[0])
    upper = high - _lower_limit(moments, high - moments.mean, alpha[1])
    return Interval(np.minimum(lower, moments.mean), np.maximum(upper, moments.mean), ~holds)


class Means:
    """The means of several statistics, whose samples lie between `low` and `high`."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self.low, self.high, self.moments = low, high, Moments.empty(len(low))

    def add(self, which: Any, samples: Floats) -> None:
        self.moments.add(which, Moments.of(samples))

    def rest_on_a_tie(self) -> Any:
        """Which of them no number of samples could show to be above 0, however clear they seem."""
        return np.zeros(len(self.low), bool)

    def intervals(self, which: Any, alpha: Any, counts: Any = None, hope: Any = 0.0) -> Interval:
        """As they are, or after `counts` samples with means that are `hope` standard errors higher."""
        own = self.moments[which]
        if counts is not None:
            own = own.at(counts, hope * np.nan_to_num(own.stderr))
        return interval(own, self.low[which], self.high[which], alpha)

    def needed(self, which: Any, alpha: Any, level: Any = 0.0, hope: float = 0.0) -> Floats:
        """About how many samples would put the whole interval on one side of `level`, or infinity.

        `hope` is how many standard errors further from it the mean may really be.
        """
        counts = np.ceil(np.multiply.outer(_GROWTH, self.moments[which].count))
        return np.asarray(
            np.where(self.suffice(counts, which, alpha, level, hope), counts, np.inf).min(axis=0)
        )

    def suffice(self, counts: Any, which: Any, alpha: Any, level: Any, hope: float) -> Any:
        found = self.intervals(which, alpha, counts, hope * np.where(self.moments[which].mean > level, 1, -1))
        return (found.lower > level) | (found.upper <= level)


def _lower_limit(moments: Moments, mean: Floats, alpha: Any) -> Floats:
    """A lower limit on the mean of samples that have been shifted to be at least 0."""
    mean = np.maximum(mean, 1e-100)[..., None]
    spread = np.minimum((moments.squares / moments.count)[..., None] / mean**2, 1e100)
    needed = -np.log(SHARES * np.asarray(alpha)[..., None]) / np.asarray(moments.count)[..., None]
    # With y = mean / m - 1, the wealth suffices where s y - psi (y^2 + (1 + y)^2 spread) >= needed.
    psi = -np.log1p(-STAKES) - STAKES
    a, b, c = psi * (1 + spread), STAKES - 2 * psi * spread, psi * spread + needed
    discriminant = b**2 - 4 * a * c
    solvable = (b > 0) & (discriminant >= 0)
    y = 2 * c / np.where(solvable, b + np.sqrt(abs(discriminant)), 1.0)
    return np.asarray(np.where(solvable, mean / (1 + y), 0.0).max(axis=-1))


def number(value: Any) -> float | None:
    """A JSON number, or None for what is undefined."""
    return None if value is None or not math.isfinite(value) else float(value) + 0.0


def reported(mean: Any, stderr: Any) -> dict[str, float | None]:
    return {"mean": number(mean), "stderr": number(stderr if math.isfinite(mean) else None)}
