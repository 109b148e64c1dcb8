"""Spends further samples where they decide. The limits hold however the sampling stops."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.statistics import (
    BOLD,
    CLEAR,
    Interval,
    Moments,
    interval,
    next_size,
    samples_to_decide,
)
from truthlab.markets.arrays import Floats, Ints
from truthlab.scenarios.scenario import Scenario

GAIN, UTILITY, AMOUNT = range(3)  # what is measured of each lie
CONTENDERS = 4  # lies that are followed while none is clear
# In standard errors: a best lie that is left for fresh samples to confirm, and one that needs limits above 0.
SINGLED_OUT, PLAIN = 4, 8
BATCH = 250_000  # plays

# From some lies, and a first and a last draw, to the samples as (draw, lie, measure).
Sampler = Callable[[Ints, int, int], Floats]


class Race:
    """One agent's lies, each with a sample of its own size. Lie 0 is the truth.

    `low` and `high` bound a sample, as (lie, measure). Each limit fails with chance `alpha`.

    A gain is also at least the lie's lower limit less the truth's upper one, which fails with chance
    `truth_alpha`. Where the truth earns little of what it could, most samples go to ruling out that it rarely
    earns much. This way those need no lie beside them, and serve every lie at once. If there are
    `shared_truths`, they serve other agents too.
    """

    def __init__(
        self,
        first: Floats,
        low: Floats,
        high: Floats,
        alpha: float,
        sample: Sampler,
        truth_alpha: float = 0.0,
        shared_truths: Callable[[int], Moments | None] | None = None,
    ) -> None:
        self.moments = replace(Moments.of(first), count=np.full(first.shape[1:], len(first)))
        self.low, self.high, self.alpha, self._sample = low, high, alpha, sample
        self._truth_alpha, self._shared_truths = truth_alpha, shared_truths

    @property
    def counts(self) -> Ints:
        return np.asarray(self.moments.count[:, GAIN])

    def limits(self, measure: int) -> Interval:
        found = interval(self.moments[:, measure], self.low[:, measure], self.high[:, measure], self.alpha)
        if measure != GAIN or not self._truth_alpha or (lies := self.limits(UTILITY)).approximate:
            return found
        truth = interval(*self._truth, self._truth_alpha, BOLD)
        apart = np.minimum(lies.lower - truth.upper, self.moments.mean[:, GAIN])
        return replace(found, lower=np.maximum(found.lower, apart))

    def needed(self, level: float, hope: float = 0.0) -> Floats:
        """For each lie, about how many samples would show on which side of `level` its gain lies."""
        bounds = self.low[:, GAIN], self.high[:, GAIN]
        return np.asarray(samples_to_decide(self.moments[:, GAIN], *bounds, self.alpha, level, hope))

    def extend(self, lies: Ints, size: int) -> None:
        """Lies that have come equally far are played together, on the same draws."""
        while len(behind := lies[self.counts[lies] < size]):
            start = int(self.counts[behind].min())
            group = behind[self.counts[behind] == start]
            group = np.union1d(group, [0]) if self.counts[0] == start else group  # it is played anyway
            stop = min(
                size, start + max(1, BATCH // len(group)), *self.counts[behind][self.counts[behind] > start]
            )
            self._set(group, Moments.of(self._sample(group, start, int(stop))).after(self.moments[group]))

    def _extend_truth(self, size: int) -> None:
        if not self._shared_truths:
            self.extend(np.array([0]), size)
            return
        shared = self._shared_truths(size if size > self.counts[0] else 0)
        if shared and shared.count.max() > self.counts[0]:
            self._set(np.array([0]), shared)

    def _set(self, lies: Ints, moments: Moments) -> None:
        for own, new in zip(vars(self.moments).values(), vars(moments).values(), strict=True):
            own[lies] = new

    def find_best(self, scenario: Scenario, is_decided: bool = False) -> None:
        """Go on until one lie is singled out, or none suggests a gain. A plain one is then shown to pay.

        If the verdict `is_decided` by another agent, only a lie that is plain already gets more samples.
        """
        self._extend_truth(0)  # with whatever was played for other agents
        doubt = 0 if is_decided else effort.on_a_doubt(scenario)
        lead = effort.on_a_best_lie(scenario) if is_decided else effort.on_a_lead(scenario)
        allowed = self.counts.sum() + 3 * CONTENDERS * max(doubt, lead)
        while self.counts.sum() < allowed:
            gain = self.moments[:, GAIN]
            best, stderr = int(gain.mean.argmax()), np.nan_to_num(gain.stderr, nan=np.inf)
            if self.limits(GAIN).lower[best] > 0:
                return
            if gain.mean[best] > PLAIN * stderr[best]:
                if self._follow(best, lead, most_truths=effort.doubled(scenario, lead)):
                    continue
                return
            if gain.mean[best] > SINGLED_OUT * stderr[best]:
                return
            # A lie is dropped once it is unlikely to gain, or to be the best.
            hopes = gain.mean + CLEAR * stderr
            running = np.flatnonzero(
                (hopes > max(0.0, gain.mean[best])) & (stderr > 0) & (self.counts < doubt)
            )
            if not len(running):
                return
            running = running[np.argsort(-(gain.mean + stderr)[running], kind="stable")[:CONTENDERS]]
            if (self.counts >= doubt).sum() >= CONTENDERS:
                return
            self.extend(running, min(doubt, 2 * int(self.counts[running].min())))

    def _follow(self, best: int, most: int, most_truths: int) -> bool:
        """A step towards a lower limit above 0, the cheaper way. False if `most` pairs cannot reach it."""
        gain, count, utility = self.moments[:, GAIN], self.counts[best], self.moments.mean[:, UTILITY]
        paired, alone = self.needed(0.0)[best], self._truths_to_fall_below(self.limits(UTILITY).lower[best])
        at_best = self._truths_to_fall_below(utility[best])
        # If the lie's own limit takes much of the room, more pairs come first.
        if alone <= min(2 * paired, most_truths, at_best + 4 * count):
            truths = self.counts[0]
            self._extend_truth(int(min(most_truths, max(1.02 * alone, 1.1 * truths + 1))))
            return bool(self.counts[0] > truths)
        if count >= most or (self.needed(0.0, hope=1)[best] > most and at_best > most_truths):
            return False
        # Neighbours that seem better than the best-known lie would each be next, so they go together.
        known = gain.mean[1:][self.counts[1:] == self.counts[1:].max()].max()
        ahead = (gain.mean > known) & (gain.mean > CLEAR * np.nan_to_num(gain.stderr, nan=np.inf))
        size = min(most, next_size(count, paired, growth=2 if at_best < 2 * paired else 4))
        self.extend(np.union1d(np.flatnonzero(ahead), [best]), size)
        return True

    @property
    def _truth(self) -> tuple[Moments, float, float]:
        return self.moments[0, UTILITY], self.low[0, UTILITY], self.high[0, UTILITY]

    def _truths_to_fall_below(self, level: float) -> float:
        """About how many samples of the truth would put its upper limit there."""
        if (
            not self._truth_alpha
            or level <= self.moments.mean[0, UTILITY]
            or self.limits(UTILITY).approximate
        ):
            return np.inf
        return float(samples_to_decide(*self._truth, self._truth_alpha, level, stakes=BOLD))

    def within(self, scenario: Scenario) -> bool | None:
        """Whether no lie gains more than the scenario's tolerance, if the limits show that either way."""
        least, most = self.tolerance(scenario, UTILITY)
        limits = self.limits(GAIN)
        return False if limits.lower.max() > most else True if limits.upper.max() <= least else None

    def tolerance(self, scenario: Scenario, measure: int) -> tuple[float, float]:
        """Limits on it, since a share is of a truthful mean that is itself estimated."""
        limits = self.limits(measure)
        return tolerated(scenario, limits.lower[0]), tolerated(scenario, limits.upper[0])

    def meet_tolerance(self, scenario: Scenario) -> None:
        """Go on until `within` is known, the samples allowed are spent, or they could not be enough."""
        most = effort.on_a_lead(scenario)
        while self.within(scenario) is None:
            lies, needed = self.deciding(scenario, hope=2)
            if needed > most or not len(lies := lies[self.counts[lies] < most]):
                return
            self.extend(lies, min(most, 2 * int(self.counts[lies].min())))

    def deciding(self, scenario: Scenario, hope: float = 0.0, asked: Any = None) -> tuple[Ints, float]:
        """The lies that keep `within` open, and about how many samples of them would settle it."""
        level = tolerated(scenario, self.moments.mean[0, UTILITY], asked)
        means, needed = self.moments.mean[:, GAIN], self.needed(level, hope)
        least = tolerated(scenario, self.limits(UTILITY).lower[0], asked)
        if len(above := np.flatnonzero(means > level)):
            lies = above[[needed[above].argmin()]]
        else:
            lies = np.flatnonzero(self.limits(GAIN).upper > least)
        is_share = isinstance(asked or scenario.spec.audit.tolerance, str)
        return np.union1d(lies, [0]) if is_share else lies, float(needed[lies].max(initial=0.0))


def tolerated(scenario: Scenario, truthful: float, asked: Any = None) -> float:
    """The scenario's tolerance, or the one `asked`, for an agent whose truthful mean is this."""
    tolerance = asked or scenario.spec.audit.tolerance
    return (
        float(tolerance[:-1]) / 100 * max(float(truthful), 0.0)
        if isinstance(tolerance, str)
        else float(tolerance or 0.0)
    )


def all_within(answers: list[bool | None]) -> bool | None:
    return False if False in answers else None if None in answers or not answers else True
