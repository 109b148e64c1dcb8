"""Tests suspects on fresh samples, drawing more until the test decides or the budget is spent."""

from dataclasses import replace

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.audit.evidence import Case, Evidence
from truthlab.analysis.statistics import CLEAR, Moments, interval, next_size, samples_to_decide
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import FURTHER_PROPERTIES

SUSPECTS = 8
FIRST_SAMPLES = 64
STATISTICAL_VERDICTS = 4  # of the survey's five, on which a truthful mechanism can be wrongly convicted


def risk(scenario: Scenario) -> float:
    """The chance of a false conviction that one verdict may take."""
    further = set(FURTHER_PROPERTIES).intersection(scenario.spec.audit.properties or ())
    return (1 - scenario.spec.audit.confidence) / (STATISTICAL_VERDICTS + len(further))


def confirm(runner: Runner, leads: list[Evidence], always: bool = False) -> list[Evidence]:
    """The most suspect of `leads`, each measured afresh, the largest first. It stops at a conviction.

    With `always`, the largest is measured even if it seems to gain nothing.
    """
    scenario, suspects = runner.scenario, _most_suspect(leads, always)
    alpha = risk(scenario) / max(1, len(suspects))
    trials = [Trial(runner.of(each.case.scenario), each.case.written_out(), alpha) for each in suspects]
    # A witness's `realizations` is the size that convicted, so its audit convicts at once.
    size = max(scenario.spec.realizations, FIRST_SAMPLES if scenario.mechanism.rule.compiles else 1)
    left = scenario.spec.audit.max_samples or effort.affordable(scenario, 5e8, effort.cost_of_play(scenario))
    going = trials
    if trials and suspects[0].case.realization is None and _is_clear(suspects[0]):
        going = [] if trials[0].follow(size, suspects[0]).convicts else trials[1:]
    while going:
        if any(trial.extend(size).convicts for trial in going):
            break
        going = [each for each in going if each.is_promising() and each.could_convict(size + left)]
        going.sort(key=lambda each: -each.found.gain)
        going = going[: left // size]
        step = max((each.next_size(2) for each in going), default=size) - size
        left, size = left - step * len(going), size + step
    return [trial.found for trial in trials if trial.batches]


class Trial:
    """One suspect's fresh samples so far."""

    def __init__(self, runner: Runner, case: Case, alpha: float) -> None:
        self.runner, self.alpha, self.range = runner, alpha, case.range()
        self.found = Evidence(case, 0.0, 0.0)
        self.batches = 0

    def extend(self, size: int) -> Evidence:
        case, done, moments = self.found.case, self.found.samples, self.found.moments
        for batch in self.runner.batches(size - done):
            draws = self.runner.draws(
                Purpose.CONFIRM, done + batch.start, done + batch.stop, case.realization
            )
            moments = Moments.of(case.gains(self.runner, draws)).after(moments)
        assert moments
        self.batches += 1
        limits = interval(moments, *self.range, self.alpha)
        self.found = replace(
            self.found,
            gain=float(moments.mean),
            stderr=float(moments.stderr),
            samples=size,
            lower=float(limits.lower),
            upper=float(limits.upper),
            approximate=limits.approximate,
            moments=moments,
        )
        return self.found

    def follow(self, size: int, suspect: Evidence) -> Evidence:
        """Go on with a suspect that was clear, for as long as fresh samples could bear it out."""
        most = effort.doubled(suspect.case.scenario, effort.on_a_lead(suspect.case.scenario))
        while not self.extend(size).convicts and size < most:
            if not self.could_convict(most):
                break
            size = min(most, self.next_size(4))
        return self.found

    def next_size(self, growth: int) -> int:
        moments = self.found.moments
        assert moments
        needed = float(samples_to_decide(moments, *self.range, self.alpha, 0.0))
        return next_size(self.found.samples, needed, growth)

    def could_convict(self, most: int) -> bool:
        """Whether so many samples would do, even if the gain is well above its estimate."""
        moments = self.found.moments
        assert moments
        hopeful = moments.at(moments.count, CLEAR * np.nan_to_num(moments.stderr))
        return bool(hopeful.mean > 0 and samples_to_decide(hopeful, *self.range, self.alpha, 0.0) <= most)

    def is_promising(self) -> bool:
        """A real gain stands out further with every doubling, so more is asked of it each time."""
        return self.found.gain > 0.25 * (1 + self.batches) * (self.found.stderr or 0.0)


def _is_clear(lead: Evidence) -> bool:
    return lead.gain > CLEAR * (lead.stderr or 0.0) and not lead.cherry_picked


def _most_suspect(leads: list[Evidence], always: bool) -> list[Evidence]:
    """Half for the size of their gain, and the rest for its clarity."""
    distinct = {(id(x.case.scenario), x.case.agent, x.gain, x.stderr, x.case.other): x for x in leads}
    ranked = sorted(distinct.values(), key=lambda lead: -lead.gain)
    possible = [x for i, x in enumerate(ranked) if x.gain + 2 * (x.stderr or 0.0) > 0 or (always and i == 0)]
    rest = sorted(possible[SUSPECTS // 2 :], key=lambda x: -x.gain / max(x.stderr or 0.0, 1e-100))
    return possible[: SUSPECTS // 2] + rest[: SUSPECTS // 2]
