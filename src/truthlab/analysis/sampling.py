"""The one sampling loop: paired comparisons, each with as many draws as it needs."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.statistics import Interval, Means
from truthlab.engines.cost import SECOND
from truthlab.markets.arrays import Floats, Ints
from truthlab.scenarios.scenario import Scenario

MOST_SAMPLES = 2**21  # of one comparison, unless `audit.max_samples` says otherwise
SMALL_STEP = SECOND // 15


class Comparisons:
    """The means of statistics that each set one *arm* against another, on common random numbers.

    An arm is a way to play, such as a bid, and costs `cost` a play. Comparison i is between the arms
    `base[i]` and `other[i]`, and its samples go into `means`. Each has the first so many
    draws of one stream. `alpha` holds the chances that the two ends of its confidence sequence fail.
    """

    most = MOST_SAMPLES
    width = 0  # the plays that a step is worth however few it has
    room = 250_000  # for samples, in one step

    def __init__(self, base: Ints, other: Ints, means: Means, alpha: Any, cost: int) -> None:
        self.base, self.other, self.means, self.cost = base, other, means, cost
        self.low, self.high, self.moments = means.low, means.high, means.moments
        self.alpha = np.broadcast_to(np.reshape(alpha, (2, -1)), (2, len(base)))

    def play(self, arms: Ints, start: int, stop: int) -> Floats:
        """Some draws of some arms, as (field, draw, arm)."""
        raise NotImplementedError

    def measure(self, which: Ints, played: Floats, base: Ints, other: Ints) -> Floats:
        """The samples of some comparisons, as (draw, comparison), given their arms' columns in `played`."""
        raise NotImplementedError

    def rides_along(self, stop: int) -> Any:
        """Which comparisons take draws up to `stop` unasked, wherever both their arms are played."""
        return True

    @property
    def counts(self) -> Ints:
        return np.asarray(self.moments.count)

    def intervals(self, which: Any = slice(None)) -> Interval:
        return self.means.intervals(which, self.alpha[:, which])

    def needed(self, which: Any, level: Any = 0.0, hope: float = 0.0) -> Floats:
        """About how many samples would show on which side of `level` each mean lies."""
        return self.means.needed(which, self.alpha[:, which], level, hope)

    def are_in_reach(self, which: Any, level: Any, hope: float) -> Any:
        """Whether the samples allowed would, if each mean is `hope` standard errors further from it."""
        most = np.maximum(self.counts[which], self.most)
        return self.means.suffice(most, which, self.alpha[:, which], level, hope)

    def grow(self, which: Ints, *goals: int, work: float = math.inf) -> None:
        """Double the draws of those that have the fewest, but stop at a goal or after so much `work`."""
        count = int(self.counts[which].min())
        which = which[self.counts[which] == count]
        each_draw = self.cost * len(self._arms(which))
        cheap = 1 << max((SMALL_STEP // each_draw).bit_length() - 1, 0)  # which may as well come at once
        size = int(min(max(2, 2 * count, min(cheap, max(32, 4 * count))), count + max(2, work / each_draw)))
        # On arrays a step has a price of its own, so none is small, and none stops just short of a goal.
        size = max(size, count + 2 * self.width * self.cost // each_draw)
        goal = min((each for each in (*goals, self.most) if each > count), default=size)
        self.extend(which, goal if goal <= size * (1.5 if self.width else 1) else size)

    def extend(self, which: Ints, size: int) -> None:
        """Give each of `which` at least `size` draws."""
        while len(behind := which[self.counts[which] < size]):
            start = int(self.counts[behind].min())
            arms = self._arms(behind[self.counts[behind] == start])
            level = (self.counts == start) & np.isin(self.base, arms) & np.isin(self.other, arms)
            # Steps grow with the job, so that a long one can keep a cluster busy.
            work = max(
                SECOND, steps.current().work // 8, len(arms) * SMALL_STEP // 4, 8 * self.width * self.cost
            )
            fitting = min(work // (self.cost * len(arms)), self.room // level.sum())
            ahead = self.counts[self.counts > start].min(initial=size)
            stop = int(min(ahead, start + max(2, fitting)))
            stop = int(ahead) if (ahead - stop) * len(arms) < 2 * self.width else stop
            group = np.flatnonzero(level & (self.rides_along(stop) | np.isin(np.arange(len(level)), behind)))
            columns = (np.searchsorted(arms, each[group]) for each in (self.base, self.other))
            self.means.add(group, self.measure(group, self.play(arms, start, stop), *columns))

    def _arms(self, which: Ints) -> Ints:
        return np.union1d(self.base[which], self.other[which])


def most_samples(scenario: Scenario) -> int:
    return max(scenario.spec.audit.max_samples or MOST_SAMPLES, scenario.spec.realizations or 0)


def estimate(comparisons: Iterable[Comparisons], undecided: Callable[[Any], Any]) -> None:
    """Sample by turns until nothing is `undecided`, or what is has the most draws that it may."""
    going = deque(comparisons)
    while going:
        each = going.popleft()
        if len(which := np.flatnonzero(undecided(each) & (each.counts < each.most))):
            each.grow(which)
            going.append(each)
