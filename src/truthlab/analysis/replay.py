"""`replay`: a witness in the Mesa model, one play beside the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import books, effort, properties
from truthlab.analysis.audit import exact, witness
from truthlab.analysis.audit.confirm import STATISTICAL_VERDICTS, Trial
from truthlab.analysis.audit.evidence import EX_POST_IR, MONOTONE, Case, Evidence
from truthlab.analysis.breakdown import Outcome, breakdown
from truthlab.analysis.deviations import read_ledgers, sides
from truthlab.analysis.playthrough import first_difference, playthrough, thinned
from truthlab.analysis.properties.searched import Searched, Solved
from truthlab.analysis.statistics import number
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.rewards import MAX_WRITTEN_CELLS
from truthlab.markets.streams import Purpose
from truthlab.model.plays import TOSSED, Draws
from truthlab.scenarios.population import type_key

EXAMPLES = 200  # draws among which a typical one is picked to show
FEW_ROUNDS = 40  # with no more, each outcome is shown
LISTED_TABLES = {True: 2**16, False: 2**8}  # for an exact mean, by whether its plays are compiled

Json = dict[str, Any]


def replay(runner: Runner) -> Json:
    runner = runner.of(runner.scenario.as_one_auction())
    scenario = runner.scenario
    if not scenario.can_be_replayed():
        problem = f"agents x rounds is past {MAX_WRITTEN_CELLS:,}, too many to replay"
        raise ScenarioError("rounds", f"{problem}; audit this file, or replay the smallest witness")
    solved = None
    if (asked := scenario.spec.witness) and asked.profiles:
        name, profiles, last = asked.property, np.array(asked.profiles), scenario.spec.realizations
        agent = int(np.argmax(profiles[0] != profiles[1]))
        plays = _plays(runner, name, agent, profiles, runner.draws(Purpose.PLAY, last - 1, last), TOSSED)
        shown: Json = {"gain": None, "plays": plays, "outcomes": []}
    else:
        solved = _solved(runner)
        case = solved.found.case if solved else witness.read(scenario)
        name, agent, runner = case.name, case.agent, runner.of(case.scenario)
        shown = _Replayer(runner, case).shown(solved)
    lie = runner.scenario.lie
    return {
        "property": name,
        "agent": scenario.names[agent],
        "type": number(runner.scenario.types[agent]),
        **shown,
        **_side_by_side(shown["plays"]),
        "lie": lie.describe(type_key(scenario.market.name)) if lie else None,
        "policy": solved.policy.shown() if solved and solved.policy else None,
    }


def _solved(runner: Runner) -> Solved | None:
    """A witness that an exact method found is found again, with its gain and its policy."""
    scenario, spec = runner.scenario, runner.scenario.spec
    subject = properties.named(spec.witness.property) if spec.witness else None
    if not (isinstance(subject, Searched) and spec.audit.method == "exact"):
        return None
    agent = scenario.deviators[0]
    return subject.exact(runner.of(subject.settings(scenario, agent)[0]), agent)


def _plays(runner: Runner, name: str, agent: int, profiles: Floats, draw: Draws, side: int) -> list[Json]:
    both = zip(properties.named(name).plays, profiles, (runner, runner.lying(agent)), strict=False)
    return thinned(
        [{"label": label} | playthrough(each, draw, agent, bids, side) for label, bids, each in both]
    )


class _Replayer:
    """Measures one case again, and picks the plays that show it."""

    def __init__(self, runner: Runner, case: Case) -> None:
        self.runner, self.case, self.scenario = runner, case, runner.scenario
        self.sides = sides(self.scenario)
        self.follows_policy = hasattr(self.scenario.lie, "watch")  # which only the Mesa model can play

    def shown(self, solved: Solved | None) -> Json:
        scenario, case = self.scenario, self.case
        random = case.realization is None or scenario.tosses_coins(case.agent)
        if case.name == EX_POST_IR or not random:
            return self._on_one_draw(scenario.spec.realizations if random else 1)
        if solved or (scenario.spec.audit.method == "exact" and not scenario.tosses_coins(case.agent)):
            return self._exactly(solved)
        return self._by_sampling()

    def _on_one_draw(self, among: int) -> Json:
        draws = self.runner.draws(Purpose.PLAY, 0, among)
        draw, side = _one(draws, int(self.case.gains(self.runner, draws).argmax())), self.sides[0][0]
        if self.case.name == EX_POST_IR:
            side = min((each for each, _ in self.sides), key=lambda each: self._figures(draw, each)[0, 0])
        lead = Evidence(self.case, float(self.case.gains(self.runner.in_mesa(), draw)[0]))
        return {"gain": _gain(lead, False), "plays": self._plays(draw, side), "outcomes": []}

    def _exactly(self, solved: Solved | None) -> Json:
        runner, case, scenario = self.runner, self.case, self.scenario
        if solved:
            first, gain = solved.truthful_utility, solved.found.gain
        elif (found := exact.survey(runner, case.agent)) and case.name in MONOTONE:
            won = dict(zip(found.curve["bid"], found.curve["won"], strict=True))
            first, gain = won[case.base], won[case.other] - won[case.base]
        else:
            first, gain = found.truthful_utility, found.curve["mean"][0]
        most = LISTED_TABLES[runner.engine.compiles_plays and not self.follows_policy]
        if scenario.tosses_coins(case.agent) or scenario.terms.rounds > exact.most_rounds(scenario, most):
            whole = Outcome(TOSSED, 1.0, 1.0, np.array([first, first + gain]), False, 0)
            outcomes = [whole.to_dict() | _side_by_side(None)]
        else:
            outcomes = self._outcomes(*exact.all_tables(runner, most))
        return {"gain": _gain(Evidence(case, gain), True), "plays": self._typical(gain), "outcomes": outcomes}

    def _by_sampling(self) -> Json:
        runner, case, spec = self.runner, self.case, self.scenario.spec
        count, alpha = spec.realizations, (1 - spec.audit.confidence) / STATISTICAL_VERDICTS
        lead = Trial(runner, case, alpha).extend(count)
        expected = case.realization is None and books.expects(self.scenario)
        draws = runner.draws(Purpose.CONFIRM, 0, count, case.realization)
        outcomes = self._outcomes(draws, np.full(count, 1 / count), expected)
        gain = _gain(lead, True) | {"expected": expected}
        return {"gain": gain, "plays": self._typical(lead.gain), "outcomes": outcomes}

    def _outcomes(self, draws: Draws, weights: Floats, expected: bool = False) -> list[Json]:
        found = breakdown(self.sides, lambda side: self._figures(draws, side, expected), weights)
        shown = [each for each in found if each.adds]
        if expected or self.scenario.terms.rounds > FEW_ROUNDS or not all(each.alike for each in shown):
            by_side = {each.side: each for each in sorted(shown, key=lambda each: abs(each.adds))}
            shown = list(by_side.values()) if len(self.sides) > 1 else []
        plays = {id(each): self._plays(_one(draws, each.typical), each.side) for each in shown}
        return [each.to_dict() | _side_by_side(plays.get(id(each))) for each in found]

    def _figures(self, draws: Draws, side: int, expected: bool = False) -> Floats:
        """What the property compares, as (draw, play)."""
        case, scenario = self.case, self.scenario
        if self.follows_policy:
            each_draw = (self._plays(_one(draws, row), side) for row in range(draws.size))
            return np.array([[play["utility"] for play in plays] for plays in each_draw])
        both = (self.runner, case.base), (self.runner.lying(case.agent), case.other)
        figures = np.empty((draws.size, 2))
        for batch in self.runner.batches(draws.size):
            played = [
                each.deviate(draws.take(batch), case.agent, np.array([bid]), side) for each, bid in both
            ]
            ledgers = books.expected(np.hstack(played)) if expected else np.hstack(played)
            figures[batch] = read_ledgers(scenario, ledgers, scenario.types[case.agent])[
                case.name in MONOTONE
            ]
        return figures

    def _typical(self, gain: float) -> list[Json]:
        """The draw whose gain, with its rewards counted as they fall, is nearest to `gain`."""
        side = self.sides[0][0]
        if self.follows_policy:
            draws = self.runner.draws(Purpose.CONFIRM, 0, EXAMPLES // 10)
            gains = np.diff(self._figures(draws, side))[:, 0]
        else:
            count = max(1, min(EXAMPLES, effort.affordable(self.scenario, 2e8)))
            draws = self.runner.draws(Purpose.CONFIRM, 0, count)
            gains = replace(self.case, realization=0).measure(self.runner, draws)[0]
        return self._plays(_one(draws, int(abs(gains - gain).argmin())), side)

    def _plays(self, draw: Draws, side: int) -> list[Json]:
        case, profiles = self.case, self.runner.own_bids(2)
        profiles[:, case.agent] = case.base, case.other
        return _plays(self.runner, case.name, case.agent, profiles, draw, side)


def _side_by_side(plays: list[Json] | None) -> Json:
    return {"first_difference": plays and first_difference(plays), "plays": plays}


def _one(draws: Draws, row: int) -> Draws:
    return draws.take(slice(row, row + 1))


def _gain(lead: Evidence, averaged: bool) -> Json:
    exactly = lead.stderr is None
    return {
        "mean": number(lead.gain),
        "lower": number(lead.gain if exactly else lead.lower),
        "upper": number(lead.gain if exactly else lead.upper),
        "samples": lead.samples or None,
        "averaged": averaged,
        "expected": False,
    }
