"""Looks for violations on single realizations: in the draws that are played anyway, and on made-up tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import books, steps
from truthlab.analysis.audit import every_bid, exact
from truthlab.analysis.audit.bisection import bisect
from truthlab.analysis.audit.curve import FEW_DRAWS, Curve
from truthlab.analysis.audit.findings import Case, Finding, worst_draws
from truthlab.analysis.audit.listing import rows_on
from truthlab.analysis.audit.question import Question
from truthlab.analysis.audit.table_search import Freedom, TableSearch
from truthlab.analysis.plays import Lie, Plays
from truthlab.analysis.properties import EX_POST_IC, EX_POST_MONOTONE, Property
from truthlab.analysis.properties.bids import grid, is_open
from truthlab.analysis.violations import GAIN, LOSS
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws

FROZEN_DRAWS = 4  # of the coins, under which an exact audit enumerates the realizations
COMMON_BIDS = 2_000


class ExPost:
    """Without coins, and for a loss, one draw is proof. Otherwise it only makes its table a suspect."""

    def __init__(self, questions: dict[Property, Question]) -> None:
        self.questions = questions
        self.found_bids: list[Finding] = []  # that paid on one table, and so may on average
        self.searched = 0
        self.monotone_draws: list[bool] = []  # for each frozen draw of the coins that was played in full
        self.steps: dict[int, dict[str, Floats]] = {}  # by agent, the exact curve of its worst draw

    def note(self, findings: Iterable[Finding]) -> None:
        for found in findings:
            subject = found.case.subject
            if subject not in self.questions:
                continue
            if subject.violation is LOSS or not found.case.tosses_coins:
                self.questions[subject].note(found)
            elif found.is_violation and found.case.scenario.table is None:
                self.questions[subject].suspect(found)

    def read(self, curve: Curve, plays: Plays, draws: Draws, start: int, lies: list[Lie]) -> None:
        """Of some draws of a curve's `lies`, the first of which is the truth."""
        if curve.scenario.spec.witness and start >= curve.scenario.realizations:
            return  # a witness names its draws, and a later one would give another gain
        for deviation in dict.fromkeys(lie.deviation for lie in lies):
            columns = [0, *(i for i, lie in enumerate(lies) if i and lie.deviation == deviation)]
            for subject, question in self.questions.items():
                if deviation is None or subject.violation is GAIN:
                    any_type = (
                        curve.any_type and not (deviation or question.violation()) and start < FEW_DRAWS
                    )
                    any_type &= subject.violation is LOSS or not curve.scenario.tosses_coins(curve.agent)
                    found = worst_draws(
                        [subject], curve.scenario, curve.agent, plays.at(..., columns), draws, any_type
                    )
                    self.note(_with(each, deviation=deviation, draw=start + each.case.draw) for each in found)

    def between_bids(self, runner: Runner, agent: int, aims: list[Property]) -> None:
        """Beyond the grid. Here and on other tables, the search is for violations of `aims`."""
        scenario, audit = runner.scenario, runner.scenario.spec.audit
        tosses, is_drawn = scenario.tosses_coins(agent), scenario.samples_tables
        if audit.method == "exact" and tosses and scenario.table is None:
            for draw in range(FROZEN_DRAWS):
                with steps.current().step(0):
                    found = [
                        each
                        for each in exact.solve(runner, agent, draw).findings
                        if each.case.realization is not None
                    ]
                self._note_frozen([_with(each, draw=draw) for each in found])
        elif audit.bids == "all" and (is_drawn or tosses):
            self._try_every_bid(runner, agent)
        elif EX_POST_IC in aims and audit.bids is None and is_drawn and not tosses:
            plays, one = bisect(runner, agent)
            found = list(worst_draws([EX_POST_IC], scenario, agent, plays, one, scenario.audits_any_type))
            self.found_bids += [each for each in found if each.is_violation][:1]
            self.note(found if scenario.rewards.can_be_written_out else ())

    def on_other_tables(self, runner: Runner, agent: int, aims: list[Property]) -> None:
        scenario, audit = runner.scenario, runner.scenario.spec.audit
        aims = [each for each in self.questions if each in aims]
        if not (scenario.samples_tables or audit.profiles):
            return
        if not (aims and audit.search != 0 and (audit.search or scenario.rewards.can_be_written_out)):
            return
        lies = None if is_open(scenario) else grid(scenario, agent)
        varies = audit.profiles > 0 and not scenario.tells_strategy
        climb = TableSearch(runner, agent, aims, Freedom(scenario.table is None, lies, varies), agent)
        # A sampled gain is only a start, so the search climbs on from it.
        shown = (each.violation(stated=True) for each in self.questions.values())
        starts = [
            each.case
            for each in shown
            if each and each.case.agent == agent and each.case.scenario is scenario
        ]
        try:
            table = scenario.rewards.written_out(runner.draws(Purpose.PLAY, 0, 1).realization(0))
            climb.run(table, audit.search, [each for each in starts if not each.deviation])
        finally:
            self.searched += climb.tried
            self.note(climb.worst)
        self.found_bids += [
            each
            for each in climb.worst
            if each.is_violation and each.case.subject is EX_POST_IC and not varies
        ]

    def _try_every_bid(self, runner: Runner, agent: int) -> None:
        scenario, tosses = runner.scenario, runner.scenario.tosses_coins(agent)
        draws = runner.draws(Purpose.PLAY, 0, scenario.realizations)
        every_bid.check_reach(runner, agent, draws)
        common, total, shown = np.empty(0), np.zeros(1), -np.inf
        for index, (draw, plays, expected) in enumerate(every_bid.on_each(runner, agent, draws)):
            any_type = scenario.audits_any_type and index < FEW_DRAWS
            subjects = dict.fromkeys([EX_POST_IC, EX_POST_MONOTONE, *self.questions])
            found = [
                _with(each, draw=index)
                for each in worst_draws(subjects, scenario, agent, plays, draw, any_type)
            ]
            (self._note_frozen if tosses else self.note)(found)
            # With frozen coins a gain may mean nothing, so the picture is of the largest drop.
            pictured = EX_POST_MONOTONE if tosses else EX_POST_IC
            if (size := next(each.gain for each in found if each.case.subject is pictured)) > shown:
                shown, self.steps[agent] = size, every_bid.corners(rows_on(scenario, plays, np.ones(1)))
            # A narrow lie that pays on average is among the pieces of nearly every draw.
            booked = expected if books.expects(scenario) else plays
            common = common if index else plays.bids[0, 1 :: plays.bids.size // COMMON_BIDS + 1]
            total = total + np.interp(
                common, plays.bids[0, 1:], GAIN.size(scenario, booked.at(0, [0]), booked.at(0))[1:]
            )
        case = Case(EX_POST_IC, scenario, agent, float(scenario.types[agent]), float(common[total.argmax()]))
        self.found_bids += [Finding(case, float(total.max()) / draws.size)] * bool(total.max() > 0)

    def _note_frozen(self, found: list[Finding]) -> None:
        self.monotone_draws.append(
            not any(each.is_violation for each in found if each.case.subject is EX_POST_MONOTONE)
        )
        self.note(found)


def _with(found: Finding, **changes: Any) -> Finding:
    return replace(found, case=replace(found.case, **changes))
