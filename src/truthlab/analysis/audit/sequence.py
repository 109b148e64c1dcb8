"""The audit, as a sequence of steps. After any of them, `verdicts` can say what is known."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from truthlab.analysis import properties, steps
from truthlab.analysis.audit import structure, witness
from truthlab.analysis.audit.assumptions import Assumptions
from truthlab.analysis.audit.climbing import climb
from truthlab.analysis.audit.curve import Curve
from truthlab.analysis.audit.evidence import Evidence
from truthlab.analysis.audit.ex_post import ExPost
from truthlab.analysis.audit.findings import Finding, Solution
from truthlab.analysis.audit.made_up import MadeUpTableError
from truthlab.analysis.audit.question import Family, Question
from truthlab.analysis.audit.schedule import FIRST_AGENTS, Schedule
from truthlab.analysis.audit.shrink import shrink, tidy
from truthlab.analysis.audit.stakes import Stakes
from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import BIDS, EX_POST, EX_POST_IC, STOCHASTIC_IC, Property
from truthlab.analysis.properties.bids import grid, is_open
from truthlab.analysis.verdict import Verdict
from truthlab.analysis.violations import DROP, GAIN
from truthlab.engines.cost import SECOND, cost, width
from truthlab.engines.runner import Runner
from truthlab.scenarios.scenario import Scenario

# Work is counted in plays, of which a `SECOND` takes about that long.
FIRST_LOOK = 3 * SECOND  # before the searches have their turn
FIRST_STEPS = 24  # that it allows for besides, where even a step of few plays is expensive
FINISHING = 15 * SECOND  # for the tests that it began
CLIMB = 6 * SECOND  # among one agent's policies
SPARE = SECOND // 2  # for sharper figures, once the verdicts are decided
PATIENCE = 60 * SECOND  # beyond the draws that were asked for, where nothing else sets a limit
SMALLEST_SAMPLES = 2**16  # of the coins, to confirm a smallest witness


class Audit(Evidence):
    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self.stakes = Stakes(self.runner)
        self.ex_post = ExPost({each: self.questions[each] for each in EX_POST if each in self.questions})
        self.assumptions = Assumptions(self.runner)
        self.schedule = Schedule(self.runner, [*self.questions.values()], self.assumptions)
        self.structure: tuple[dict[str, Verdict], list[int] | None] = {}, None
        self.smallest: dict[Property, tuple[Finding, Finding]] = {}  # each with what it was shrunk from
        self.fault: MadeUpTableError | None = None  # the first
        self._tidied: list[Finding] = []

    def run(self) -> None:
        for _ in self.stages():
            pass

    def stages(self) -> Iterator[None]:
        """Pauses between stages, so that several audits can share a time limit."""
        is_bounded = self.scenario.spec.audit.max_samples or steps.time_limit(self.scenario)
        decide = partial(self._decide, math.inf if is_bounded else PATIENCE)
        # A violation at another type ends the audit only once the stated types have had a first look.
        parts: list[tuple[list[Callable[[], None]], bool | None]] = [
            ([self._lay_out, self._look_first, self._search], True),
            ([self._probe_structure, self._give_the_draws_asked_for, decide, self._sharpen], None),
        ]
        for part, stated in parts:
            for stage in part:
                if not self.failed(stated):
                    stage()
                    yield
            self.shrink()

    def glance(self, earlier: "Audit") -> None:
        """A short audit that goes on from an `earlier` one, and so shares its error rate."""
        self.schedule.tests, self.follow_ups = earlier.schedule.tests, earlier.follow_ups
        self._lay_out()
        self._sample(FIRST_LOOK)

    def _sample(self, work: float, stated: bool | None = None, spare: bool = False) -> None:
        self.schedule.sample(work, lambda: bool(self.failed(stated)), spare)

    def _decide(self, work: float) -> None:
        """Any draw of a grid can bring a new suspect, which needs draws of its own."""
        clock = steps.current()
        end = clock.work + work
        self._sample(work)
        while any(each.waiting for each in self.questions.values()):
            self._follow_up_suspects()
            self._sample(end - clock.work)

    def _look_first(self) -> None:
        """The searches wait for a test whose lie stands clear, since its proof would spare much of them."""
        self._sample(FIRST_LOOK, stated=True)
        if slowest := FIRST_STEPS * width(self.scenario) * cost(self.scenario):
            self.schedule.sample(
                slowest, lambda: bool(self.failed(True) or self.proof(STOCHASTIC_IC.name, True))
            )
        self.schedule.finish_tests(FINISHING + slowest, lambda: bool(self.failed(stated=True)))

    def _lay_out(self) -> None:
        """Solve what can be solved exactly, and give all else a curve, the largest stakes first."""
        self.stakes.measure()
        for subject, question in self.questions.items():
            question.worth = self.stakes.amount if subject.violation is DROP else self.stakes.worth
        for family in self.families.values():
            by_stake = sorted(family.settings, key=lambda each: -self.stakes.of[each[1]])
            for setting, agent in sorted(by_stake, key=lambda each: each[0] is not self.scenario):
                if solution := self._solved(family, setting, agent):
                    self._take(family, solution)
                    continue
                lies = (
                    witness.read(setting).lies[1:]
                    if self._is_witnessed(family)
                    else family.kind.lies(setting, agent)
                )
                curve = self.add_grid(family, setting, agent, lies)
                curve.on_played = self.ex_post.read if family.kind is BIDS else None

    def _solved(self, family: Family, setting: Scenario, agent: int) -> Solution | None:
        if not family.kind.is_solved(self.scenario):
            return None
        with steps.current().step(0):
            return family.kind.solve(self.runner_of(setting), agent)

    def _take(self, family: Family, solution: Solution) -> None:
        for found in (each for each in solution.findings if each.case.subject in self.questions):
            question = self.questions[found.case.subject]
            known = question.violation()
            is_news = found.is_violation and (not known or found.rank > known.rank)
            question.note(self.assumptions.checked(found) if is_news else found)
        family.solutions.append(solution)
        for case in solution.candidates:
            lies = [Lie(bid, case.deviation) for bid in grid(case.scenario, case.agent).tolist()]
            self.follow_up(family, case.scenario, case.agent, lies, case.realization)

    def _is_witnessed(self, family: Family) -> bool:
        """Whether the scenario is a witness that names the family's one lie."""
        own = self.scenario.spec.witness
        return bool(own and own.lie and properties.named(own.property).family is family.kind)

    def _search(self) -> None:
        """Beyond the grids: other tables, the bids at which awards change, and better policies."""
        if not all(family.has_seen_a_change() for family in self.families.values()):
            self.stakes.try_the_ends()
        if bids := self.families.get(BIDS):
            # A pass waits for the first, which is quick and finds the wrong prices that every grid misses.
            self._search_bids(bids, self.ex_post.between_bids)
            bids.awaits_search = bool(self.failed(stated=True))  # which may have cut it short
            self._search_bids(bids, self.ex_post.on_other_tables)
            self._follow_up_suspects()
        asked = self.scenario.spec.audit.search
        for family in (each for each in self.families.values() if each.kind.searches):
            is_settled = not family.kind.searches_past_a_violation and any(
                each.violation() for each in self.questions.values() if each.family is family
            )
            tries = (
                0
                if is_settled or self._is_witnessed(family)
                else family.kind.searches
                if asked is None
                else asked
            )
            work = math.inf if asked else CLIMB
            family.searched = sum(self._climb(family, curve, tries, work) for curve in [*family.curves])
            family.awaits_search = False

    def _search_bids(self, family: Family, look: Callable[[Runner, int, list[Property]], None]) -> None:
        on_average = self.questions.get(STOCHASTIC_IC)

        def wants_bids() -> bool:
            """Whether a bid that paid on one table is worth trying on average."""
            is_asked = self.scenario.spec.audit.bids == "all"
            return bool(
                on_average
                and family.curves
                and is_open(self.scenario)
                and (is_asked or not on_average.violation(True))
            )

        clock = steps.current()
        sampled_at = clock.work
        for place, agent in enumerate(self.stakes.order):
            if (searched := clock.work - sampled_at) > FIRST_LOOK:  # or slow searches would take all the time
                self._sample(searched, stated=True)
                sampled_at = clock.work
            if (self.ex_post.questions or wants_bids()) and not self.failed(stated=True):
                # A larger form of a known violation is sought only where the most is at stake.
                asked = self.ex_post.questions.items()
                aims = [key for key, each in asked if place < FIRST_AGENTS or not each.violation(stated=True)]
                try:
                    look(self.runner, agent, aims + [EX_POST_IC] * wants_bids())
                except MadeUpTableError as fault:
                    self.fault = self.fault or fault
        found_bids, self.ex_post.found_bids = self.ex_post.found_bids, []
        for found in found_bids if wants_bids() else ():
            case = found.case if found.case.realization is None else tidy(self.runner, found, share=0.9).case
            self.follow_up(family, case.scenario, case.agent, case.lies)

    def _follow_up_suspects(self) -> None:
        for question in self.questions.values():
            while question.waiting:
                case = question.waiting.pop(0).case
                # Where plays are cheap the whole grid comes too, since a suspect's own bids owe much to luck.
                more = grid(case.scenario, case.agent).tolist() * self.scenario.mechanism.rule.compiles
                lies = [*case.lies, *map(Lie, more)]
                self.follow_up(question.family, case.scenario, case.agent, lies, case.realization)

    def _climb(self, family: Family, curve: Curve, tries: int, work: float) -> int:
        """What a climb reaches is measured afresh. Returns how many lies it tried."""
        top, tried = climb(curve, family.kind, tries, work)
        if top and top not in curve.lies:
            self.follow_up(family, curve.scenario, curve.agent, [top])
        return tried

    def _probe_structure(self) -> None:
        if self.scenario.spec.audit.structure:
            with steps.current().step(0):
                found = structure.probe_structure(self.runner)
            self.structure = found

    def _give_the_draws_asked_for(self) -> None:
        for family in self.families.values() if self.scenario.spec.realizations else ():
            for curve in (each for each in family.curves if each.realization is self.scenario.table):
                curve.extend(np.flatnonzero(curve.is_row), self.scenario.realizations)

    def _sharpen(self) -> None:
        """Climb from a bid that pays, smooth the curves, and measure the lie that each verdict names."""
        for subject, question in self.questions.items():
            proven = [cell for cell, test in question.tests.items() if test.proof and cell.is_stated]
            if proven and subject.violation is GAIN and not subject.family.searches:
                self._climb(question.family, max(proven, key=lambda cell: cell.mean).curve, 24, SPARE / 4)
        self._sample(SPARE * 3 / 4, spare=True)
        self._decide(PATIENCE)  # what those draws have called into question
        for question in self.questions.values():
            self._measure_the_named_lie(question)
        if STOCHASTIC_IC in self.questions and self.proof(STOCHASTIC_IC.name):
            self.schedule.show_each_best_lie(self.families[BIDS].grids, SPARE / 2)
            self._decide(PATIENCE)

    def _measure_the_named_lie(self, question: Question) -> None:
        """On fresh draws, as many as the lies beside it have."""
        found, cell = question.violation(), question.leader()
        if found:
            cell = next((cell for cell, test in question.tests.items() if test.proof is found), None)
        if cell and (found or cell.mean > 0):
            test = question.tests[cell] = question.tests.get(cell) or self.schedule.begin_test(cell.case)
            beside = min(int(cell.curve.counts[cell.curve.is_row].min()), self.scenario.realizations)
            while test.count < (least := self.scenario.spec.realizations or beside):
                self.schedule.extend_test(test, least)

    def shrink(self) -> None:
        """Round the bids of exact violations, and find the smallest form of those on one realization."""
        for subject in (each for each in self.asked if each in self.questions and each.family is BIDS):
            found = self.questions[subject].violation()
            if not found or found.doubt or self.failed() not in (None, subject.name):
                continue
            is_slow = witness.is_slow_to_replay(self.scenario)
            if is_open(self.scenario) and not (found.samples or found in self._tidied or is_slow):
                found = tidy(self.runner, found, share=1.0 if found.case.is_stated else 0.5)
                self.questions[subject].restate(found)
                self._tidied.append(found)
            is_new = (
                subject not in self.smallest
                or self.smallest[subject][1].case.is_stated != found.case.is_stated
            )
            if is_new and found.case.realization is not None and self.scenario.spec.audit.shrink is not False:
                self._find_smallest(found)

    def _find_smallest(self, found: Finding) -> None:
        subject, small = found.case.subject, None
        self.smallest.pop(subject, None)
        for small in shrink(self.runner, found):
            if small.test == found.test:  # it is exact, or the case that was tested
                self.smallest[subject] = small, found
        if small and small.test != found.test:
            test = self.schedule.begin_test(small.case)
            while not test.proof and test.count < SMALLEST_SAMPLES and (test.count < 256 or test.score > 2):
                self.schedule.extend_test(test, SMALLEST_SAMPLES)
            if test.proof:
                self.smallest[subject] = test.proof, found
