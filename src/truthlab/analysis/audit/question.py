"""What is known of one property, and the rules that say when its sampling may stop."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis.audit.curve import Curve, Test
from truthlab.analysis.audit.findings import Case, Finding, Solution, best
from truthlab.analysis.audit.tolerance import Tolerance
from truthlab.analysis.properties import BIDS, Property
from truthlab.analysis.properties.bids import Bids
from truthlab.analysis.statistics import CLEAR
from truthlab.analysis.violations import DROP
from truthlab.scenarios.scenario import Scenario

LEAST_DRAWS = 32  # of every lie, before anything is `not_found`
NEGLIGIBLE = 0.01  # of what an average agent's awards are worth
TRUSTED_DRAWS = 8  # with fewer, a standard error means little
SPARE_TESTS = 8  # of lies whose gains seem negligible
SUSPECTS = 4  # tables that are played again with fresh coins


class Family:
    """What has been measured of one kind of lie. Each agent in each setting gets a solution or a grid."""

    def __init__(self, kind: Bids, scenario: Scenario) -> None:
        self.kind = kind
        self.agents = kind.liars(scenario)
        self.settings = [(each, agent) for agent in self.agents for each in kind.settings(scenario, agent)]
        self.solutions: list[Solution] = []
        self.curves: list[Curve] = []  # the grids, and then any follow-ups
        self.awaits_search = bool(kind.searches) or kind is BIDS  # a climb, or the bisection of prices
        self.searched = 0  # the lies that its climb tried

    @property
    def grids(self) -> list[Curve]:
        return [curve for curve in self.curves if curve.is_grid]

    def is_laid_out(self) -> bool:
        """Whether all lies that a verdict speaks for are known."""
        is_searched = not (self.curves and self.awaits_search)
        return is_searched and len(self.solutions) + len(self.grids) == len(self.settings)

    def has_seen_a_change(self) -> bool:
        """Whether any lie has played unlike the truth."""
        sampled = ((each.moments.least < 0) | (each.moments.most > 0) for each in self.curves)
        if any(
            varies[each.base != each.other].any() for varies, each in zip(sampled, self.curves, strict=True)
        ):
            return True
        return any(
            each.means is not None and np.ptp(each.means[1:3], axis=-1).any() for each in self.solutions
        )


class Cell(NamedTuple):
    """One comparison of a curve."""

    curve: Curve
    at: int

    @property
    def case(self) -> Case:
        return self.curve.case(self.at)

    @property
    def is_stated(self) -> bool:
        return bool(self.curve.is_stated[self.at])

    @property
    def mean(self) -> float:
        return float(self.curve.moments.mean[self.at] / self.curve.scale[self.at])


class Question:
    def __init__(self, subject: Property, scenario: Scenario, family: Family) -> None:
        self.subject, self.scenario, self.family = subject, scenario, family
        self.worth = 0.0  # of an average agent's awards, in the units of a violation
        self.tests: dict[Cell, Test] = {}
        self.waiting: list[Finding] = []  # the suspects that have had no fresh coins yet
        self._suspects: list[Finding] = []
        self._exact: dict[bool, Finding] = {}  # the worst at the stated types, and at others
        asked = scenario.spec.audit.tolerance
        self.tolerance = Tolerance(subject, asked) if asked is not None and subject.on_average else None
        self._is_beyond = False
        self._seeks_tolerance = subject.violation is not DROP or subject.name in (
            scenario.spec.audit.properties or ()
        )

    def note(self, finding: Finding) -> None:
        """Of a case whose violation is exact."""
        known = self._exact.get(bool(finding.case.is_stated), finding)
        self.restate(max(known, finding, key=lambda each: each.rank))

    def suspect(self, finding: Finding) -> None:
        """Of a violation on one draw of the coins, which may be their luck. The largest are kept."""
        self._suspects = sorted([*self._suspects, finding], key=lambda each: -each.gain)[:SUSPECTS]
        self.waiting = [each for each in self._suspects if each is finding or each in self.waiting]

    def restate(self, finding: Finding) -> None:
        self._exact[bool(finding.case.is_stated)] = finding

    def findings(self) -> list[Finding]:
        return [*self._exact.values(), *(test.proof for test in self.tests.values() if test.proof)]

    def violation(self, stated: bool | None = None) -> Finding | None:
        """The one to report, which may rest on a doubtful assumption; or that at one kind of type."""
        shown = (each for each in self.findings() if each.is_violation)
        return best(each for each in shown if stated in (None, each.case.is_stated))

    def live(self, curve: Curve) -> Any:
        """The comparisons that could still change the verdict."""
        stated = self.violation(stated=True)
        elsewhere = not (self.violation(stated=False) or (stated and not stated.doubt))
        return curve.of(self.subject) & np.where(curve.is_stated, not stated, elsewhere)

    def uncleared(self, curve: Curve) -> Any:
        """Those that keep it from `not_found`."""
        moments, live, is_young = curve.moments, self.live(curve), curve.counts < LEAST_DRAWS
        if curve.realization is not self.scenario.table:  # a table that is only a suspect
            return live & (is_young | (moments.score >= CLEAR))
        if curve.is_grid and not (self.subject.on_average or self.violation(stated=True)):
            live = live | (curve.is_row & is_young)  # any single draw could show a violation
        is_small = moments.mean + 2 * moments.stderr < NEGLIGIBLE * self.worth * curve.scale
        return live & (is_young | ~((moments.most <= 0) | is_small))

    def required(self, curve: Curve) -> Any:
        required = self.uncleared(curve)
        if self.tolerance and self._seeks_tolerance and not self._is_beyond_tolerance([curve]):
            young = curve.of(self.subject) & (curve.counts < LEAST_DRAWS)
            required = required | (young if young.any() else self.tolerance.worth_sampling(curve))
        return required & (curve.counts < curve.most) & ~self.ties(curve)

    def ties(self, curve: Curve) -> Any:
        """The gains that further draws would neither prove nor clear."""
        return curve.of(self.subject) & (curve.counts >= LEAST_DRAWS) & curve.means.rest_on_a_tie()

    def is_cleared(self, stated: bool = False) -> bool:
        """Whether it is `not_found`: at every type, or at the `stated` ones."""
        is_open = any(
            (self.uncleared(each) & (each.is_stated | (not stated))).any() for each in self.family.curves
        )
        stands = any(cell.is_stated or not stated for cell in self.standing())
        is_in_doubt = is_open or stands or self.waiting
        return self.family.is_laid_out() and not (is_in_doubt or self.violation(stated or None))

    def candidates(self, improving: bool) -> Iterator[Cell]:
        """The lies that a test could yet prove. If `improving`, also those that would beat a violation."""
        proven = (
            max(cell.mean, test.proof.gain)
            for cell, test in self.tests.items()
            if test.proof and cell.is_stated
        )
        to_beat = 1.01 * max(proven, default=math.inf) if improving else math.inf
        # A test is not spent on a lie while a better one only lacks the draws to be clear.
        young = (
            (each, self.live(each) & each.is_stated & (each.counts < TRUSTED_DRAWS))
            for each in self.family.curves
        )
        bar = 0.8 * max(
            ((each.moments.mean / each.downside)[own].max(initial=0) for each, own in young), default=0
        )
        for curve in self.family.curves:
            moments, live = curve.moments, self.live(curve)
            # With few draws a standard error is itself uncertain, so more of them are asked for.
            is_clear = (
                moments.score >= 2.5 * np.maximum(1, 2 * TRUSTED_DRAWS / np.maximum(curve.counts, 1)) ** 0.75
            )
            is_clear &= curve.is_stated | (curve.counts >= min(LEAST_DRAWS, curve.most))
            is_better = curve.of(self.subject) & curve.is_stated & (moments.mean - moments.stderr > to_beat)
            is_new = is_clear & (
                is_better | (live if len(self.tests) < SPARE_TESTS else self.uncleared(curve))
            )
            is_new &= is_better | (moments.mean / curve.downside >= bar)
            ease = moments.mean / (1.0 if improving else curve.downside)
            untested = (i for i in np.flatnonzero(is_new).tolist() if (curve, i) not in self.tests)
            yield from (
                Cell(curve, i) for i in sorted(untested, key=lambda i: (curve.is_stated[i], ease[i]))[-1:]
            )
            for cell, test in self.tests.items():
                if (
                    cell.curve is curve
                    and (live | is_better)[cell.at]
                    and not test.proof
                    and test.count < curve.most
                ):
                    is_behind = is_clear[cell.at] and test.count < 2 * curve.counts[cell.at]
                    if test.count < TRUSTED_DRAWS or ((is_behind or test.score >= 2) and test.is_in_reach()):
                        yield cell

    def standing(self) -> list[Cell]:
        """The lies that stand clear of 0 on fresh draws, without being proven."""
        live = ((cell, test) for cell, test in self.tests.items() if self.live(cell.curve)[cell.at])
        return [cell for cell, test in live if test.score >= CLEAR]

    def leader(self) -> Cell | None:
        """The lie to name where none is proven: one that stands on fresh draws, or the best stated one."""
        cells = self.standing()
        for curve in () if cells else self.family.curves:
            own = np.flatnonzero(curve.of(self.subject) & curve.is_stated & (curve.counts > 1))
            if len(own) and curve.realization is self.scenario.table:
                cells.append(Cell(curve, int(own[curve.moments.mean[own].argmax()])))
        return max(cells, key=lambda cell: (cell.is_stated, cell.mean), default=None)

    def within_tolerance(self) -> bool | None:
        """Whether no lie gains more than the scenario's tolerance, if that is shown either way."""
        if not self.tolerance:
            return None
        answers = [
            *map(self.tolerance.holds_in, self.family.solutions),
            *map(self.tolerance.holds_on, self.family.curves),
        ]
        if False in answers or self._is_beyond_tolerance([]):
            return False
        return True if self.family.is_laid_out() and None not in answers else None

    def shortfall(self) -> tuple[float, float]:
        """About how many samples one lie would need to decide it, and how much more work all would."""
        if tests := [self.tests[cell] for cell in self.standing()]:
            test = min(tests, key=lambda each: each.needed(each.own)[0])
            return float(test.needed(test.own)[0]), float(2 * test.cost * test.needed(test.own)[0])
        samples, work = 0.0, 0.0
        for curve in self.family.curves:
            error = np.nan_to_num(curve.moments.stderr)
            room = np.maximum(
                abs(NEGLIGIBLE * self.worth * curve.scale - curve.moments.mean), error / 4 + 1e-100
            )
            needed = np.maximum(LEAST_DRAWS, curve.counts * (2 * error / room) ** 2) * self.uncleared(curve)
            if self.tolerance and (unmet := self.tolerance.unmet(curve) & (curve.counts > 0)).any():
                needed[unmet] = np.maximum(needed[unmet], self.tolerance.needed(curve, unmet))
            samples = max(samples, needed.max())
            work += curve.cost * sum(needed[curve.other == arm].max() for arm in range(len(curve.lies)))
        return samples, work

    def _is_beyond_tolerance(self, curves: list[Curve]) -> bool:
        """By a test, or by one of `curves`. A confidence sequence holds at all times, so that is for good."""
        assert self.tolerance
        tests = (
            self.tolerance.is_refuted_by(test, cell.curve) for cell, test in self.tests.items() if test.proof
        )
        self._is_beyond = self._is_beyond or any(tests) or False in map(self.tolerance.holds_on, curves)
        return self._is_beyond
