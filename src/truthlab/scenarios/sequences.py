"""Endless sequences of arms, whose means fall and have a finite sum. Arms count from 1."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

RARE = 0.1  # rewards in a block, below which it is quicker to draw only the arms that pay


@dataclass(frozen=True)
class Endless(ABC):
    """The means lie on a falling curve, which is defined between the arms too."""

    first: float

    @abstractmethod
    def rate(self, position: Any) -> Any: ...

    @abstractmethod
    def position(self, rate: float) -> float:
        """The inverse of `rate`."""

    @abstractmethod
    def weight_after(self, position: int) -> float:
        """The sum of the means of all later arms."""

    @abstractmethod
    def area_after(self, position: float) -> float:
        """The area under the curve, which is at least `weight_after`."""

    @abstractmethod
    def leaving(self, share: Any, position: float) -> Any:
        """The point beyond which lies `share` of the area after `position`."""

    def head(self, size: int) -> int:
        """How many arms to draw one by one, for blocks of `size` pulls. They hold half the weight."""
        return math.ceil(max(self.position(RARE / size), self.leaving(0.5, 1)))

    def effort(self, size: int) -> int:
        """How many single arms would take about as long to draw."""
        head = self.head(size)
        return head + math.ceil(size * self.area_after(head) / RARE)


@dataclass(frozen=True)
class Geometric(Endless):
    ratio: float

    def rate(self, position: Any) -> Any:
        return self.first * self.ratio ** (position - 1)

    def position(self, rate: float) -> float:
        return 1 + math.log(rate / self.first) / math.log(self.ratio)

    def weight_after(self, position: int) -> float:
        return float(self.rate(position + 1) / (1 - self.ratio))

    def area_after(self, position: float) -> float:
        return float(self.rate(position) / -math.log(self.ratio))

    def leaving(self, share: Any, position: float) -> Any:
        return position + np.log(share) / math.log(self.ratio)


@dataclass(frozen=True)
class PowerLaw(Endless):
    power: float

    def rate(self, position: Any) -> Any:
        return self.first * position**-self.power

    def position(self, rate: float) -> float:
        return math.pow(self.first / rate, 1 / self.power)

    def weight_after(self, position: int) -> float:
        from scipy.special import zeta  # slow to import, and rarely needed

        return self.first * float(zeta(self.power, position + 1))

    def area_after(self, position: float) -> float:
        return float(self.rate(position) * position / (self.power - 1))

    def leaving(self, share: Any, position: float) -> Any:
        return position * share ** (1 / (1 - self.power))
