"""Climbs from a curve's best lie towards a larger mean gain, on draws of its own."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from truthlab.analysis.audit.curve import Curve
from truthlab.analysis.audit.question import LEAST_DRAWS
from truthlab.analysis.plays import Lie, Plays, play_lies
from truthlab.analysis.properties.bids import Bids
from truthlab.analysis.search import REFUSED, search
from truthlab.analysis.violations import GAIN
from truthlab.markets.streams import Purpose

SIMPLER = 0.99  # of the gain, which a simpler lie has to keep


def climb(curve: Curve, family: Bids, tries: int, work: float) -> tuple[Lie | None, int]:
    """The lie that it reaches within that many tries and that much work, and how many it tried."""
    scenario, agent, rows = curve.scenario, curve.agent, np.flatnonzero(curve.is_row)[1:]
    size = int(np.clip(work / max(tries, 1) / curve.cost, 4, scenario.realizations))
    if not (len(rows) and (tries := int(min(tries, work / ((size + curve.width) * curve.cost))))):
        return None, 0
    if family.searches:
        curve.extend(rows, min(size, LEAST_DRAWS))
    draws, gains = curve.runner.draws(Purpose.SCREEN, 0, size), dict[Lie, float]()

    def played(lies: list[Lie]) -> Plays:
        return Plays(*play_lies(curve.runner, draws, agent, lies)[curve.book]).mean(np.full(size, 1 / size))

    def score(share: float, lies: list[Lie]) -> list[float]:
        (lie,), height = lies, max(gains.values(), default=-math.inf)
        if lie not in gains:
            gains[lie] = float(GAIN.size(scenario, truth, played(lies)).mean())
        return [0.0 if lie is top or gains[lie] > share * height else REFUSED]

    def untried(lie: Lie) -> Iterator[Lie]:
        return (each for each in family.neighbours(scenario, agent, lie) if each not in gains)

    def simpler(lie: Lie) -> Iterator[Lie]:
        return (lie._replace(deviation=each) for each in (lie.deviation.simpler() if lie.deviation else ()))

    truth, top = played(curve.lies[:1]), curve.lies[int(curve.other[rows[curve.moments.mean[rows].argmax()]])]
    *_, top = search([top], untried, partial(score, 1.0), tries)
    *_, top = search([top], simpler, partial(score, SIMPLER))
    return top, len(gains)
