"""The arms that are still in, and the record of one step of an algorithm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from truthlab.markets.arrays import Floats, Ints
from truthlab.scenarios.sequences import Endless


@dataclass(frozen=True)
class Arms:
    """Listed arms and, numbered on from them, perhaps an endless sequence."""

    numbers: Floats  # an arm far down a sequence would overflow an integer
    rates: Floats
    sequence: Endless | None = None

    @property
    def count(self) -> float:
        return math.inf if self.sequence else len(self.rates)

    @property
    def weight(self) -> float:
        return float(self.rates.sum()) + (self.sequence.weight_after(0) if self.sequence else 0.0)

    def only(self, places: Ints | slice) -> "Arms":
        return Arms(self.numbers[places], self.rates[places])

    def best_first(self, estimates: Ints, rng: Generator) -> "Arms":
        """Ties fall at random, lest an arm succeed for being listed first."""
        shuffled = rng.permutation(len(estimates))
        return self.only(shuffled[np.argsort(-estimates[shuffled], kind="stable")])


class Step(NamedTuple):
    """Every arm that was in got `pulls` pulls. The last step leaves one arm."""

    stage: str
    pulls: int
    left: Arms


Steps = Iterator[Step]
