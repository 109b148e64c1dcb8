"""Sampled figures, with their standard errors."""

import math
from typing import NamedTuple, Self

from studies.methods.counts import Floats


class Estimate(NamedTuple):
    mean: float
    stderr: float

    @classmethod
    def of_mean(cls, samples: Floats) -> Self:
        return cls(float(samples.mean()), float(samples.std(ddof=1)) / math.sqrt(len(samples)))

    @classmethod
    def of_spread(cls, samples: Floats) -> Self:
        """The standard deviation. Its error comes by the delta method, which assumes no normality."""
        variance, stderr = cls.of_mean((samples - samples.mean()) ** 2)
        return cls(math.sqrt(variance), stderr / (2 * math.sqrt(variance)))

    def __str__(self) -> str:
        """Rounded to the first digit of the error, or to whole numbers."""
        if self.stderr < 1e-9:
            return f"{round(self.mean, 2) + 0:g}"
        digits = max(0, -math.floor(math.log10(self.stderr)))
        return f"{self.mean:z,.{digits}f} ± {self.stderr:,.{digits}f}"
