"""Each agent's mean reward, which may change from round to round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable


class Stretch(NamedTuple):
    """From round `first` on, the rate starts at `level` and changes by `slope` a round."""

    first: int
    level: float
    slope: float = 0.0


class Rates(Compilable):
    def __init__(self, stretches: Sequence[Sequence[Stretch]], rounds: int) -> None:
        """`stretches` holds each agent's own, in order. An unknown rate is NaN."""
        flat = np.array([stretch for own in stretches for stretch in own], dtype=float)
        self.firsts, self.levels, self.slopes = (column.copy() for column in flat.T)
        self.offsets = np.cumsum([0, *map(len, stretches)])
        self.rounds = rounds
        self.drift = len(flat) > len(stretches) or bool(self.slopes.any())
        self.means = self.levels
        if self.drift:
            self.means = np.array([self.by_round(agent).mean() for agent in range(len(stretches))])

    def at(self, agent: int, t: int) -> float:
        if not self.drift:
            return float(self.means[agent])
        low, high = self.offsets[agent], self.offsets[agent + 1] - 1
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.firsts[middle] <= t else (low, middle - 1)
        return float(self.levels[low] + self.slopes[low] * (t - self.firsts[low]))

    def by_round(self, agent: int) -> Floats:
        """`at`, for every round."""
        start, stop, t = *self.offsets[agent : agent + 2], np.arange(1, self.rounds + 1)
        own = start + np.searchsorted(self.firsts[start:stop], t, side="right") - 1
        return np.asarray(self.levels[own] + self.slopes[own] * (t - self.firsts[own]))
