"""`replay`: a witness in the Mesa model, one play beside the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import books, error_rates, properties
from truthlab.analysis.audit import enumeration, exact, witness
from truthlab.analysis.audit.curve import Test
from truthlab.analysis.audit.findings import Case, Finding
from truthlab.analysis.audit.induction import Follower
from truthlab.analysis.audit.listing import MAX_TABLES
from truthlab.analysis.breakdown import Outcome, breakdown
from truthlab.analysis.plays import Plays, cost_of_lie, play_lies, sides
from truthlab.analysis.playthrough import first_difference, playthrough, thinned
from truthlab.analysis.properties import BIDS
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import number
from truthlab.analysis.violations import DROP, LOSS
from truthlab.engines.cost import SECOND
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.rewards import MAX_WRITTEN_CELLS
from truthlab.markets.streams import Purpose
from truthlab.model.plays import TOSSED, Draws
from truthlab.scenarios.population import type_key
from truthlab.strategies.protocol import Deviation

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
    deviation = None
    if (asked := scenario.spec.witness) and asked.profiles:
        name, profiles, last = asked.property, np.array(asked.profiles), scenario.realizations
        agent, draw = int(np.argmax(profiles[0] != profiles[1])), runner.draws(Purpose.PLAY, last - 1, last)
        plays = _plays(runner, {"first": None, "second": None}, agent, profiles, draw, TOSSED)
        shown: Json = {"gain": None, "plays": plays, "outcomes": []}
    else:
        solved = _solved(runner)
        case = solved.case if solved else witness.read(scenario)
        name, agent, deviation, runner = (
            case.subject.name,
            case.agent,
            case.deviation,
            runner.of(case.scenario),
        )
        shown = _Replayer(runner, case).shown(solved)
    return {
        "property": name,
        "agent": scenario.names[agent],
        "type": number(runner.scenario.types[agent]),
        **shown,
        **_side_by_side(shown["plays"]),
        "lie": deviation.describe(type_key(scenario.market.name)) if deviation else None,
        "owner": scenario.spec.agents[agent].owner if deviation and deviation.partners else None,
        "round": deviation.only_round if deviation else None,
        "policy": deviation.options.shown() if isinstance(deviation, Follower) else None,
    }


def _solved(runner: Runner) -> Finding | None:
    """A further lie that an exact method found is found again, with its gain and its policy."""
    scenario, spec, agent = runner.scenario, runner.scenario.spec, runner.scenario.deviators[0]
    family = properties.named(spec.witness.property).family if spec.witness else BIDS
    if family is BIDS or (spec.witness and spec.witness.lie) or spec.audit.method != "exact":
        return None
    solution = family.solve(runner.of(family.settings(scenario, agent)[0]), agent)
    return solution.findings[0] if solution else None


def _plays(
    runner: Runner, ways: dict[str, Deviation | None], agent: int, profiles: Floats, draw: Draws, side: int
) -> list[Json]:
    """`ways` holds each play's label and deviation."""
    both = zip(ways.items(), profiles, strict=False)
    return thinned(
        [{"label": label} | playthrough(runner, draw, agent, bids, side, way) for (label, way), bids in both]
    )


class _Replayer:
    """Measures one case again, and picks the plays that show it."""

    def __init__(self, runner: Runner, case: Case) -> None:
        self.runner, self.case, self.scenario = runner, case, runner.scenario
        self.sides = sides(self.scenario)
        self.violation = case.subject.violation
        self.follows_policy = isinstance(case.deviation, Follower)  # which only the Mesa model can play

    def shown(self, solved: Finding | None) -> Json:
        scenario, case = self.scenario, self.case
        random = case.realization is None or case.tosses_coins
        if self.violation is LOSS or not random:
            return self._on_one_draw(scenario.realizations if random else 1)
        if solved or (scenario.spec.audit.method == "exact" and not case.tosses_coins):
            return self._exactly(solved)
        return self._by_sampling()

    def _on_one_draw(self, among: int) -> Json:
        draws = self.runner.draws(Purpose.PLAY, 0, among)
        draw, side = draws.one(int(self.case.measure(self.runner, draws)[0].argmax())), self.sides[0][0]
        if self.violation is LOSS:
            side = min((each for each, _ in self.sides), key=lambda each: self._figures(draw, each)[0, 0])
        found = Finding(self.case, float(snapped(*self.case.measure(self.runner.in_mesa(), draw))[0]))
        return {
            "gain": _gain(found, False) | {"expected": self.case.books_expected},
            "plays": self._plays(draw, side),
            "outcomes": [],
        }

    def _exactly(self, solved: Finding | None) -> Json:
        runner, case, scenario = self.runner, self.case, self.scenario
        if not self._adds_up():
            draws, chances = enumeration.all_tables(runner, MAX_TABLES)
            return self._by_means(draws, chances, None)
        if solved:
            first, gain = solved.truthful_utility or 0.0, solved.gain
        else:
            means = exact.mean_plays(runner, case)
            first = (means.amount if self.violation is DROP else means.utility(scenario, case.base))[0, 0]
            gain = float(snapped(*case.read(means))[0])
        most = LISTED_TABLES[runner.engine.compiles_plays and not self.follows_policy]
        if scenario.tosses_coins(case.agent) or scenario.terms.rounds > enumeration.most_rounds(
            scenario, most
        ):
            whole = Outcome(TOSSED, 1.0, 1.0, np.array([first, first + gain]), False, 0)
            outcomes = [whole.to_dict() | _side_by_side(None)]
        else:
            outcomes = self._outcomes(*enumeration.all_tables(runner, most))
        return {"gain": _gain(Finding(case, gain), True), "plays": self._typical(gain), "outcomes": outcomes}

    def _by_sampling(self) -> Json:
        """The very test that the audit made."""
        scenario, expected = self.scenario, self.case.books_expected
        count, nth = scenario.realizations, (scenario.spec.witness and scenario.spec.witness.test) or 0
        test = Test(self.runner, self.case, nth, error_rates.of_test(scenario, nth))
        test.extend(test.own, count)
        if not self._adds_up():
            return self._by_means(test.draws(0, count), np.full(count, 1 / count), test.found())
        outcomes = self._outcomes(test.draws(0, count), np.full(count, 1 / count), expected)
        gain = _gain(test.found(), True) | {"expected": expected}
        return {"gain": gain, "plays": self._typical(gain["mean"]), "outcomes": outcomes}

    def _adds_up(self) -> bool:
        """Whether the mean gain is a sum over one agent's outcomes."""
        case = self.case
        has_target = self.scenario.has_target[case.agent] and self.violation is not DROP
        return not (has_target or (case.deviation and case.deviation.partners))

    def _by_means(self, draws: Draws, chances: Floats, found: Finding | None) -> Json:
        """Each play's mean worth and payment, of which its utility is a function."""
        case, book = self.case, int(self.case.books_expected and found is not None)
        means = Plays(*play_lies(self.runner, draws, case.agent, case.lies)[book]).mean(chances)
        found = found or Finding(case, float(snapped(*case.read(means))[0]))
        figures = zip(
            case.base * means.units[0],
            means.payment[0],
            means.utility(self.scenario, case.base)[0],
            strict=True,
        )
        return {
            "gain": _gain(found, True) | {"expected": bool(book)},
            "plays": self._typical(found.gain),
            "outcomes": [],
            "means": [
                dict(zip(("worth", "payment", "utility"), map(number, row), strict=True)) for row in figures
            ],
        }

    def _outcomes(self, draws: Draws, weights: Floats, expected: bool = False) -> list[Json]:
        found = breakdown(self.sides, lambda side: self._figures(draws, side, expected), weights)
        shown = [each for each in found if each.adds]
        if expected or self.scenario.terms.rounds > FEW_ROUNDS or not all(each.alike for each in shown):
            by_side = {each.side: each for each in sorted(shown, key=lambda each: abs(each.adds))}
            shown = list(by_side.values()) if len(self.sides) > 1 else []
        plays = {id(each): self._plays(draws.one(each.typical), each.side) for each in shown}
        return [each.to_dict() | _side_by_side(plays.get(id(each))) for each in found]

    def _figures(self, draws: Draws, side: int, expected: bool = False) -> Floats:
        """What the property compares, as (draw, play)."""
        case, scenario = self.case, self.scenario
        if self.follows_policy:
            each_draw = (self._plays(draws.one(row), side) for row in range(draws.size))
            return np.array([[play["utility"] for play in plays] for plays in each_draw])
        figures = np.empty((draws.size, 2))
        for batch in self.runner.batches(draws.size):
            played = [
                self.runner.deviate(draws.take(batch), case.agent, np.array([bid]), side, None, deviation)
                for bid, deviation in case.lies
            ]
            ledgers = books.expected(np.hstack(played)) if expected else np.hstack(played)
            plays = Plays.read(scenario, ledgers, scenario.types[case.agent], case.agent)
            figures[batch] = plays.amount if self.violation is DROP else plays.utility(scenario, plays.bids)
        return figures

    def _typical(self, gain: float) -> list[Json]:
        """The draw whose gain, with its rewards counted as they fall, is nearest to `gain`."""
        side = self.sides[0][0]
        if self.follows_policy:
            draws = self.runner.draws(Purpose.CONFIRM, 0, EXAMPLES // 10)
            gains = np.diff(self._figures(draws, side))[:, 0]
        else:
            count = max(
                1, min(EXAMPLES, SECOND // cost_of_lie(self.runner, self.case.agent, self.case.deviation))
            )
            draws = self.runner.draws(Purpose.CONFIRM, 0, count)
            gains = replace(self.case, realization=0).measure(self.runner, draws)[0]
        return self._plays(draws.one(int(abs(gains - gain).argmin())), side)

    def _plays(self, draw: Draws, side: int) -> list[Json]:
        case, profiles = self.case, self.runner.own_bids(2)
        profiles[:, case.agent] = case.base, case.other
        ways = {label: lie.deviation for label, lie in zip(self.violation.plays, case.lies, strict=False)}
        return _plays(self.runner, ways, case.agent, profiles, draw, side)


def _side_by_side(plays: list[Json] | None) -> Json:
    return {"first_difference": plays and first_difference(plays), "plays": plays}


def _gain(found: Finding, averaged: bool) -> Json:
    return {
        "mean": number(found.gain),
        "lower": number(found.lower if found.samples else found.gain),
        "upper": number(found.upper if found.samples else found.gain),
        "samples": found.samples or None,
        "averaged": averaged,
        "expected": False,
    }
