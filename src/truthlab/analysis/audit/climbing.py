"""Searches a family of lies for the one that gains most on average."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from truthlab.analysis import effort, ranges
from truthlab.analysis.audit.evidence import Case
from truthlab.analysis.deviations import Deviations, deviate
from truthlab.analysis.racing import GAIN, UTILITY, Race
from truthlab.analysis.rounding import snapped
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws

STEPS = (0.3, 0.1, 0.03)
CANDIDATES = 400  # for each agent, unless `audit.search` says otherwise
SIMPLER = 0.99  # of the gain, which a simpler lie has to keep
WORK_A_LIE, WORK = 2e6, 2e9  # in scores

Nearby = Callable[[Case, float], Iterable[Case]]


class Climb:
    """Climbs from the best of some lies, on a sample of its own. The last of them costs most to play."""

    def __init__(self, runner: Runner, lies: list[Case]) -> None:
        self.runner, self.scenario, self.lies = runner, runner.scenario, list(lies)
        self._agent, self._cost = lies[0].agent, effort.cost_of_play(lies[-1].scenario)
        affordable = effort.affordable(self.scenario, WORK_A_LIE, self._cost)
        size = min(4 * self.scenario.spec.realizations, affordable)
        self._draws = runner.draws(Purpose.SCREEN, 0, max(4, size))
        self._gains: dict[tuple[Any, float], float] = {}

    @property
    def tried(self) -> int:
        return len(self._gains)

    def run(self, nearby: Nearby) -> None:
        """Add the lie that it reaches to `lies`."""
        budget = self.scenario.spec.audit.search
        if budget is None:
            budget = min(CANDIDATES, effort.affordable(self.scenario, WORK, self._cost * self._draws.size))
        starts = [case for case in self.lies if any(nearby(case, STEPS[0]))]
        if not (budget and starts):
            return
        best = max(starts, key=self._gain)
        most = self.tried + budget
        for step in STEPS:
            before = None
            while best is not before:
                before = best
                for case in nearby(before, step):
                    if self.tried < most and self._gain(case) > self._gain(best):
                        best = case
        if (best := self._simplest(best)) not in self.lies:
            self.lies.append(best)

    def race(self, alpha: float) -> Race:
        """Of the truth and `lies`, on samples that played no part in choosing them."""
        scenario, lies, agent = self.scenario, self.lies, self._agent

        def sample(columns: Ints, start: int, stop: int) -> Floats:
            draws = self.runner.draws(Purpose.PLAY, start, stop)
            truth, measures = self._truth(draws), np.zeros((draws.size, len(columns), 2))
            for place, column in enumerate(columns.tolist()):
                if column:
                    measures[:, place, GAIN] = self._sampled(lies[column - 1], draws, truth)
                else:
                    measures[:, [place], UTILITY] = snapped(truth.for_means(scenario).utility, truth.noise)
            return measures

        truthful = ranges.utility_range(scenario, agent, scenario.types[agent], None)
        bounds = np.array([[(0, 0), truthful], *([case.range(), (0, 0)] for case in lies)], dtype=float)
        first = sample(np.arange(len(lies) + 1), 0, min(self._draws.size, scenario.spec.realizations))
        return Race(first, bounds[..., 0], bounds[..., 1], alpha, sample)

    def _simplest(self, best: Case) -> Case:
        enough = SIMPLER * self._gain(best)
        while (lie := best.scenario.lie) and enough > 0:
            simpler = (doing(best, each) for each in lie.simpler())
            if (kept := next((case for case in simpler if self._gain(case) >= enough), None)) is None:
                break
            best = kept
        return best

    def _gain(self, case: Case) -> float:
        if (key := (case.scenario.lie, case.other)) not in self._gains:
            self._gains[key] = float(self._sampled(case, self._draws, self._own_truth).mean())
        return self._gains[key]

    @cached_property
    def _own_truth(self) -> Deviations:
        return self._truth(self._draws)

    def _truth(self, draws: Draws) -> Deviations:
        return deviate(self.runner, draws, self._agent, self.scenario.types[[self._agent]])

    def _sampled(self, case: Case, draws: Draws, truth: Deviations) -> Floats:
        """`case.gains`, without playing the truth again."""
        liar = self.runner.of(case.scenario.as_stated_by(case.agent))
        lie = deviate(liar, draws, case.agent, np.array([case.other]))
        return snapped(*case.read(Deviations._make(map(np.hstack, zip(truth, lie, strict=True)))))


def doing(case: Case, lie: Any) -> Case:
    return replace(case, scenario=case.scenario.lying(lie))
