"""A mean gain as a sum over a few outcomes, which a reader can add up."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import number
from truthlab.markets.arrays import Floats
from truthlab.model.plays import HEADS, TOSSED

MOST_OUTCOMES = 8  # of one side of the coin. With more, draws are grouped by the sign of their gain.


class Outcome(NamedTuple):
    side: int  # of the agent's declared coin
    side_chance: float
    share: float  # of that side's draws
    means: Floats  # of the two plays
    alike: bool  # whether each of its draws gives just those figures
    typical: int  # one of its draws

    @property
    def adds(self) -> float:
        return float(self.side_chance * self.share * snapped(np.diff(self.means)[0], _noise(self.means)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "bid_moved": None if self.side == TOSSED else self.side == HEADS,
            "chance": self.side_chance,
            "share": number(self.share),
            "means": [number(mean) for mean in self.means],
            "alike": self.alike,
            "adds": number(self.adds),
        }


def breakdown(
    sides: list[tuple[int, float]], figures: Callable[[int], Floats], weights: Floats
) -> list[Outcome]:
    """`figures` gives what the two plays came to on one side, as (draw, play). `weights` add up to 1."""
    return [each for side, chance in sides for each in _of_side(side, chance, figures(side), weights)]


def _of_side(side: int, chance: float, figures: Floats, weights: Floats) -> Iterator[Outcome]:
    noise = _noise(figures)
    gains = snapped(np.diff(figures)[:, 0], noise)
    distinct = np.where(gains[:, None] == 0, np.inf, np.round(figures / (noise or 1)))
    groups = np.unique(distinct, axis=0, return_inverse=True)[1].ravel()
    if len(set(groups[weights > 0].tolist())) > MOST_OUTCOMES:
        groups = -np.sign(gains)
    for group in np.unique(groups[weights > 0]):
        rows = np.flatnonzero((groups == group) & (weights > 0))
        means = np.average(figures[rows], axis=0, weights=weights[rows])
        typical = int(rows[abs(gains[rows] - np.diff(means)).argmin()])
        alike = bool(np.ptp(figures[rows], axis=0).max() <= noise)
        yield Outcome(side, chance, float(weights[rows].sum()), means, alike, typical)


def _noise(figures: Floats) -> float:
    return 1e-11 * float(abs(figures).max())
