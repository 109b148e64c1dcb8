"""How often MAB-PPR pulls each arm. `truthlab screen` and the rule `screened` share these counts.

The algorithm's outline is Sabato's. The constants are ours, for independent rewards in [0, 1].
"""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from truthlab.mechanisms.parts import Number, Table

MANY_ARMS = 49  # elimination goes on while at least this many remain
KEPT_SHARE = 1 / 4  # of the estimated weight, in each iteration
VARIANCE = 1 / 4  # the most that one reward can have


class Batch(NamedTuple):
    """One arm's pulls for a median of means: an odd number of blocks, all of one size."""

    blocks: int
    size: int

    @property
    def pulls(self) -> int:
        return self.blocks * self.size


class Schedule(Table):
    """The accuracy asked for, and the batches that it takes. Iterations count from 1."""

    # The limits keep every count of pulls exact in a float.
    epsilon: Annotated[Number, Field(ge=0.001, le=1)] = 0.1
    delta: Annotated[Number, Field(ge=1e-12, lt=1)] = 0.05
    scale: Annotated[Number, Field(ge=1e-12, le=10)] = 1.0

    @property
    def negligible_weight(self) -> float:
        """Arms whose total is estimated below this are all within epsilon of each other."""
        return 3 * self.epsilon / 8

    def ordering(self, iteration: int) -> Batch:
        error = self.epsilon / 16 * (7 / 8) ** (iteration - 1)
        return self._batch(self._risk(iteration), max(16 * VARIANCE / error**2, 64 / self.epsilon))

    def weighing(self, iteration: int) -> Batch:
        return self._batch(self._risk(iteration), 1600 / self.epsilon)

    def selection(self, arms: int) -> Batch:
        return self._batch(self.delta / (2 * arms), 64 * VARIANCE / self.epsilon**2)

    def scaled(self, pulls: float) -> int:
        return _up(self.scale * _up(pulls))

    def _risk(self, iteration: int) -> float:
        return self.delta / (20 * 2.0 ** (iteration + 1))

    def _batch(self, risk: float, size: float) -> Batch:
        in_full = _up(8 * math.log(1 / risk)) | 1
        # Blocks get fewer as well as shorter: a median of single pulls is a mere majority vote.
        blocks = _up(in_full * math.sqrt(min(self.scale, 1.0))) | 1
        return Batch(blocks, _up(self.scaled(in_full * _up(size)) / blocks))


def _up(number: float) -> int:
    """The ceiling, with a margin so that rounding error adds no pull."""
    return max(1, math.ceil(number * (1 - 1e-14)))
