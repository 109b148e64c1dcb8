"""Which comparisons get the next draws.

Two activities share the search, two to one: deepening the likeliest lies, and widening the look at all.
A test interrupts them once it would cost no more than a few times what they have spent.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import error_rates, steps
from truthlab.analysis.audit.assumptions import Assumptions
from truthlab.analysis.audit.curve import Curve, Test
from truthlab.analysis.audit.findings import Case
from truthlab.analysis.audit.question import LEAST_DRAWS, Cell, Question
from truthlab.analysis.sampling import SMALL_STEP, estimate
from truthlab.analysis.statistics import CLEAR
from truthlab.engines.runner import Runner

FIRST_AGENTS, FIRST_LIES = 6, 5
LEADERS = 12
TEST_SHARE = 4
PATIENCE = 32  # times the usual draws, that a lie which only might gain can get with work to spare


class Schedule:
    def __init__(self, runner: Runner, questions: list[Question], assumptions: Assumptions) -> None:
        self.runner, self.questions, self.assumptions = runner, questions, assumptions
        self.scenario = runner.scenario
        witness = self.scenario.spec.witness
        self.tests = (witness and witness.test) or 0  # begun so far. A witness's own test comes first.
        self._spent = {self._widen: 0, self._deepen: 0}
        self._end, self._spare = 0.0, False

    def sample(self, work: float, is_over: Callable[[], bool], spare: bool = False) -> None:
        """Until every verdict is decided or, with work to `spare`, nothing is left to sharpen."""
        clock = steps.current()
        self._end, self._spare = clock.work + work, spare
        while clock.work < self._end and not is_over():
            affordable = (
                self._end - clock.work if spare else SMALL_STEP + TEST_SHARE * sum(self._spent.values())
            )
            if not (self._confirm(affordable) or self._search() or self._confirm(math.inf)):
                return

    def finish_tests(self, work: float, is_over: Callable[[], bool]) -> None:
        """While one of them stands clear, and could be proven with what is left of `work`."""
        clock = steps.current()
        self._end, self._spare = clock.work + work, False
        while any(each.standing() for each in self.questions) and not is_over():
            if not self._confirm(self._end - clock.work):
                return

    def begin_test(self, case: Case) -> Test:
        self.tests += 1
        return Test(self.runner, case, self.tests - 1, error_rates.of_test(self.scenario, self.tests - 1))

    def extend_test(self, test: Test, *goals: int) -> None:
        test.grow(test.own, *goals, work=self._room())
        if (found := test.found()).is_violation:
            test.proof = (
                replace(found, doubt=test.proof.doubt)
                if test.proof
                else self.assumptions.checked(found, test)
            )

    def show_each_best_lie(self, curves: list[Curve], work: float) -> None:
        """Give each agent's best bid the draws to show that it pays, where little `work` does."""
        end = steps.current().work + work

        def undecided(curve: Curve) -> Any:
            best = np.arange(len(curve.base)) == np.where(curve.is_row, curve.moments.mean, -np.inf).argmax()
            best &= curve.moments.score > CLEAR
            left = 2 * curve.cost * (curve.needed(best) - curve.counts[best])
            best[best] = (curve.intervals(best).lower <= 0) & (steps.current().work + left < end)
            return best

        estimate(curves, undecided)

    def _confirm(self, affordable: float) -> bool:
        """Give fresh draws to the candidate that is quickest to prove, the stated types first."""
        options = []
        for question in self.questions:
            for cell in question.candidates(improving=self._spare):
                needed, test = self._needed(question, cell), question.tests.get(cell)
                left = 2 * cell.curve.cost * (needed - (test.count if test else 0))
                if left <= affordable:
                    options.append(
                        (not cell.is_stated, -cell.mean * self._spare, left, question, cell, needed)
                    )
        if not options:
            return False
        *_, question, cell, needed = min(options, key=lambda each: each[:3])
        test = question.tests[cell] = question.tests.get(cell) or self.begin_test(cell.case)
        self.extend_test(
            test, int(max(min(needed, cell.curve.most), 1.1 * test.count)) + 1, self.scenario.realizations
        )
        return True

    def _needed(self, question: Question, cell: Cell) -> float:
        """About how many fresh draws would prove it, going by the larger sample."""
        (curve, i), test = cell, question.tests.get(cell)
        if test and test.count >= curve.counts[i]:
            return float(test.needed(test.own)[0])
        alpha = error_rates.of_test(self.scenario, test.number if test else self.tests)
        return float(curve.means.needed(i, alpha))

    def _search(self) -> bool:
        for activity in sorted(self._spent, key=lambda each: self._spent[each] * (1 + (each == self._widen))):
            before = steps.current().work
            if activity():
                self._spent[activity] += steps.current().work - before
                return True
        return False

    def _deepen(self) -> bool:
        """Successive halving among the lies that may gain: the k-th best gets 1/k of the best one's draws."""
        hopes: dict[Cell, tuple[bool, float]] = {}
        for question in self.questions:
            for curve in question.family.curves:
                moments, is_young = curve.moments, curve.counts < LEAST_DRAWS
                wanted = question.uncleared(curve) & curve.of(question.subject)
                if self._spare:
                    wanted = question.live(curve) & (curve.counts < PATIENCE * self.scenario.realizations)
                wanted &= moments.score > np.where(is_young, 0, np.where(curve.is_stated, 1, 2))
                wanted &= (
                    (moments.least < moments.most)
                    & (curve.counts < curve.most)
                    & (curve.is_stated | ~is_young)
                    & ~question.ties(curve)
                )
                hope = (moments.mean + moments.stderr) / curve.downside
                hopes |= {
                    Cell(curve, i): (curve.is_stated[i], hope[i]) for i in np.flatnonzero(wanted).tolist()
                }
        leaders = sorted(hopes, key=hopes.__getitem__, reverse=True)[:LEADERS]
        lag = {cell: place * cell.curve.counts[cell.at] for place, cell in enumerate(leaders, 1)}
        behind = [cell for cell in leaders if lag[cell] <= 2 * min(lag.values())]
        for curve in dict.fromkeys(cell.curve for cell in behind):
            self._grow(curve, np.array([cell.at for cell in behind if cell.curve is curve]))
        return bool(leaders)

    def _widen(self) -> bool:
        """Give more draws to the lies that have the fewest, of the agents with the most at stake first."""
        waiting, clock = [], steps.current()
        for family in dict.fromkeys(each.family for each in self.questions):
            for place, curve in enumerate(family.curves):
                wanted = curve.is_row & (curve.counts < self.scenario.realizations) & self._spare
                for question in (each for each in self.questions if each.family is family):
                    wanted = wanted | question.required(curve)
                if len(which := np.flatnonzero(wanted)):
                    tier = 1 + place // FIRST_AGENTS * curve.is_grid
                    waiting.append((tier * (1 + curve.counts[which].min()), curve, which))
        waiting.sort(key=lambda each: each[0])
        enough = min(clock.work * 9 // 8, self._end)  # looking at every curve takes time too
        for place, (_, curve, which) in enumerate(waiting):
            is_first_look = not curve.counts.any() and curve.cost * len(curve.lies) > SMALL_STEP // 4
            if (
                place
                and clock.work > enough
                and not (is_first_look and place < FIRST_AGENTS and not curve.width)
            ):
                break
            self._grow(curve, np.flatnonzero(curve.is_row)[: FIRST_LIES + 1] if is_first_look else which)
        return bool(waiting)

    def _grow(self, curve: Curve, which: Any) -> None:
        curve.grow(which, LEAST_DRAWS, self.scenario.realizations, work=self._room())

    def _room(self) -> float:
        """For one step. Spare work is not to be overspent."""
        left = self._end - steps.current().work
        return left if self._spare and left > 0 else math.inf
