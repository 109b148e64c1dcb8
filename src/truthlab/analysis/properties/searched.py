"""A property on average, with a family of lies to search and perhaps an exact method for small markets.

A subclass gives `family`, and whichever of `why_not`, `nearby` and `exact` it needs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.audit import trust, witness
from truthlab.analysis.audit.bid_audit import profiles
from truthlab.analysis.audit.climbing import Climb, doing
from truthlab.analysis.audit.confirm import confirm
from truthlab.analysis.audit.deciding import to_decide
from truthlab.analysis.audit.evidence import Case, Evidence, strongest
from truthlab.analysis.properties.base import Property
from truthlab.analysis.racing import GAIN, UTILITY, all_within, tolerated
from truthlab.analysis.verdict import NOT_APPLICABLE, NOT_FOUND, VERIFIED, VIOLATED, Verdict
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.progress import track
from truthlab.scenarios.play_rules import fixes_bids
from truthlab.scenarios.scenario import Scenario

KEPT = "with audit.keep_strategy, the only lie is the type that an agent tells its strategy"
TRACED = 200  # plays that show what a policy does


@dataclass(frozen=True)
class Solved:
    """The exact best lie in one setting, after the Mesa model has replayed it."""

    found: Evidence
    truthful_utility: float
    scope: dict[str, Any] = field(default_factory=dict)
    unverified: str | None = None  # why a gain of 0 would prove nothing
    policy: Any = None  # an `audit.policies.Policy`


class Searched(Property):
    def why_not(self, scenario: Scenario) -> str | None:
        """Why the mechanism or the scenario cannot have this property."""
        return None

    def settings(self, scenario: Scenario, agent: int) -> list[Scenario]:
        """The scenarios in which the agent is audited: its own, and the profiles that fixed bids meet."""
        return list(profiles(scenario))

    def family(self, scenario: Scenario, agent: int) -> list[Case]:
        """The lies that a search starts from."""
        raise NotImplementedError

    def nearby(self, case: Case, step: float) -> Iterable[Case]:
        """Lies about `step` away, to which a search may climb. They must be of this property's kind."""
        return ()

    def exact(self, runner: Runner, agent: int) -> Solved | None:
        """None if there is no exact method, which leaves it to the search."""
        return None

    def covered(self, scenario: Scenario, seats: int) -> dict[str, Any]:
        """What the scope says of the settings, of which all agents together have `seats`."""
        return {"profiles": seats // len(scenario.deviators)}

    def case(self, scenario: Scenario, agent: int, lie: Any = None, bid: float | None = None) -> Case:
        """The agent plays the deviation `lie`, starting from `bid` or else from its type."""
        truth = float(scenario.types[agent])
        return Case(self.name, scenario.lying(lie), agent, truth, truth if bid is None else bid)

    def judge(self, audit: Any) -> Verdict:
        scenario = audit.scenario
        scope = {"agents": len(scenario.deviators), "indexing": scenario.spec.rewards.indexing}
        reason = trust.FIXED if scenario.table is not None else self.misfit(scenario)
        if reason := reason or (KEPT if scenario.tells_strategy else None):
            return Verdict(NOT_APPLICABLE, scope | {"realizations": 0, "reason": reason})
        seats = [(each, agent) for agent in scenario.deviators for each in self.settings(scenario, agent)]
        scope |= trust.setting(seats[0][0]) | self.covered(scenario, len(seats))
        if scenario.spec.audit.method == "exact":
            solved = [
                self.exact(audit.runner.of(each), agent)
                for each, agent in track(seats, "Solving", len(seats))
            ]
            if all(solved):
                return self._exactly(audit, [each for each in solved if each], scope)
        return self._by_search(audit, seats, scope)

    def misfit(self, scenario: Scenario) -> str | None:
        """`why_not`, or that the family bids by round, which would convict a mechanism that forbids it."""
        if name := fixes_bids(scenario.mechanism):
            lies = (case.scenario.lie for case in self.family(scenario, scenario.deviators[0]))
            if any(lie and lie.each_round for lie in lies):
                return f"{name.rpartition(':')[2]} takes one bid for all rounds"
        return self.why_not(scenario)

    def _exactly(self, audit: Any, solved: list[Solved], scope: dict[str, Any]) -> Verdict:
        scenario, worst = audit.scenario, max(solved, key=lambda each: each.found.gain)
        for each in solved:
            _note_utility(audit, each.found.case, each.truthful_utility)
        scope |= {"realizations": "all", **worst.scope}
        status, more = trust.conclusion(
            audit.runner, True, next((x.unverified for x in solved if x.unverified), None)
        )
        within = None
        if scenario.spec.audit.tolerance is not None:
            within = all(each.found.gain <= tolerated(scenario, each.truthful_utility) for each in solved)
            within = None if within and status != VERIFIED else within
        if not worst.found.convicts:
            return Verdict(status, scope | more, max(worst.found.gain, 0.0), within_tolerance=within)
        facts = worst.found.facts() | {"truthful_utility": worst.truthful_utility}
        found = worst.found
        if worst.policy:
            facts["policy"], found = worst.policy.shown(), replace(found, case=doing(found.case, None))
        shown = witness.as_scenario(found, with_bid=not worst.policy)
        return Verdict(VIOLATED, scope, found.gain, within_tolerance=within, witness=shown, finding=facts)

    def _by_search(self, audit: Any, seats: list[tuple[Scenario, int]], scope: dict[str, Any]) -> Verdict:
        runner, scenario, options = audit.runner, audit.scenario, audit.scenario.spec.audit
        races, leads, searched, utilities = [], list[Evidence](), 0, dict[Case, float]()
        for setting, agent in track(seats, "Searching lies", len(seats)):
            own = setting.spec.witness and setting.spec.witness.property == self.name
            if own and options.method == "sample":
                climb = Climb(runner.of(setting), [witness.read(setting)])
            else:
                climb = Climb(runner.of(setting), self.family(setting, agent))
                climb.run(self.nearby)
            race = climb.race(alpha=(1 - options.confidence) / (2 * len(seats) * (len(climb.lies) + 1)))
            race.find_best(climb.lies[-1].scenario)
            if options.tolerance is not None:
                race.meet_tolerance(climb.lies[-1].scenario)
            gains = race.moments[1:, GAIN]
            errors = np.nan_to_num(gains.stderr, nan=np.inf).tolist()
            leads += map(Evidence, climb.lies, gains.mean.tolist(), errors)
            races.append(race)
            searched += climb.tried
            utilities |= dict.fromkeys(climb.lies, float(race.moments.mean[0, UTILITY]))
            _note_utility(audit, climb.lies[0], utilities[climb.lies[0]])
        tested = confirm(runner, leads, always=True)
        proof = strongest([each for each in tested if each.convicts], self.name)
        best, limits = proof or tested[0], [race.limits(GAIN) for race in races]
        scope |= {
            "lies": max(len(race.counts) for race in races) - 1,
            "realizations": min(int(race.counts.min()) for race in races),
            "searched": searched,
            "fresh_samples": sum(each.samples for each in tested),
            "confidence": options.confidence,
            "approximate": any(each.approximate for each in limits)
            or any(each.approximate for each in tested),
        }
        within = None if options.tolerance is None else all_within([race.within(scenario) for race in races])
        bound = max(best.gain, *(float(each.upper[1:].max()) for each in limits))
        verdict = Verdict(
            NOT_FOUND,
            scope,
            best.gain,
            best.stderr,
            bound,
            within,
            to_decide=to_decide(scenario, races, best, within),
        )
        facts = best.facts() | {
            "policy": _traced(runner, best.case),
            "truthful_utility": utilities[best.case],
        }
        if not proof:
            return replace(verdict, best_lie=facts)
        return replace(verdict, status=VIOLATED, witness=witness.as_scenario(proof), finding=facts)


def _note_utility(audit: Any, case: Case, utility: float) -> None:
    """The result shows it beside the agent's type, so it has to be at that type."""
    if case.base == audit.scenario.types[case.agent]:
        audit.truthful_utilities.setdefault(case.agent, utility)


def _traced(runner: Runner, case: Case) -> dict[str, Any] | None:
    """What a lie that acts by round does in each, on average."""
    lie, scenario, agent = case.scenario.lie, case.scenario, case.agent
    if not (lie and lie.acts_by_round):
        return None
    liar, rounds = runner.of(scenario).lying(agent), scenario.terms.rounds
    count = max(
        1, min(TRACED, effort.affordable(scenario, 1e7), 2_000_000 // (rounds * scenario.terms.agents))
    )
    out = liar.play(
        liar.draws(Purpose.CONFIRM, 0, count), liar.own_bids(count), liar.request(agent)._replace(log=True)
    )
    won = out.winners == agent
    sums, counts = (out.awards[..., 0] * won).sum(axis=(0, 2)), won.sum(axis=(0, 2))
    if lie.each_round:
        sums, counts = out.bids[..., agent].sum(axis=0), np.full(rounds, count)
    starts = np.unique(np.linspace(0, rounds, 200, endpoint=False).astype(int))
    pooled = zip(
        starts.tolist(), *(np.add.reduceat(each, starts).tolist() for each in (sums, counts)), strict=True
    )
    by_round = [
        {"round": t + 1, "mean": total / seen if seen else None, "lies": None} for t, total, seen in pooled
    ]
    return {"of": "bid" if lie.each_round else "report", "rounds": by_round, "table": None}
