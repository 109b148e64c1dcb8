"""`audit`: a verdict on each property that the scenario asks for, and the gains behind them."""

from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.audit import cause, money, rows, verdicts, witness, worst
from truthlab.analysis.audit.curve import Curve
from truthlab.analysis.audit.findings import Solution
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.audit.stakes import BIDS_IGNORED
from truthlab.analysis.properties import BIDS
from truthlab.analysis.properties.bids import Bids, grid
from truthlab.analysis.statistics import number
from truthlab.analysis.verdict import UNDECIDED, VIOLATED, Verdict
from truthlab.analysis.violations import GAIN
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.scenarios.scenario import Scenario

MAX_PLAYS = 50_000_000  # realizations x bids, for one agent
MAX_PROFILED = 1_000_000  # profiles x agents, each of which an audit keeps in memory
HEAT_MAPS = 12
CAUSED: tuple[str, ...] = ("stochastic_ic", "dynamic_ic", "ex_post_ic")  # whose violations are given a cause


def check(scenario: Scenario) -> None:
    """Refuse an audit that cannot be played."""
    scenario, spec = scenario.as_one_auction(), scenario.spec
    worst.check(scenario)
    if (spec.audit.profiles + 1) * scenario.terms.agents > MAX_PROFILED:
        fits = MAX_PROFILED // scenario.terms.agents - 1
        raise ScenarioError(
            "audit.profiles", f"profiles x agents is past {MAX_PROFILED:,}; make it at most {fits}"
        )
    is_sampled = scenario.tosses_coins() or scenario.samples_tables
    if is_sampled and (spec.realizations or 0) * len(grid(scenario, scenario.deviators[0])) > MAX_PLAYS:
        raise ScenarioError("realizations", f"realizations x bids is past {MAX_PLAYS:,}; lower either")


def audit(runner: Runner) -> dict[str, Any]:
    if runner.scenario.spec.audit.market != "worst":
        return _of_market(runner)
    hunt, failures = worst.Hunt(runner), []
    with steps.current().limited():
        hunt.run()
    for market in hunt.finalists():
        try:
            found = _of_market(runner.of(market), is_new=True)
            aim = found["verdicts"].get("stochastic_ic" if hunt.on_average else "ex_post_ic", {})
            return found | {"worst": hunt.account(market, aim.get("status") == VIOLATED)}
        except UndeclaredError:
            raise
        except ScenarioError as error:
            failures.append(error)
            hunt.failures.append(error)
    raise (failures or hunt.failures)[0]


def _of_market(runner: Runner, is_new: bool = False) -> dict[str, Any]:
    if is_new:
        runner.check_repeatable()
    found, clock = Audit(runner), steps.current()
    clock.news = lambda: _news(found)
    with clock.limited():
        found.run()
    clock.news = lambda: f"{_news(found)} Replaying the witnesses."
    if witness.is_slow_to_replay(found.scenario):  # a smallest witness is replayed in its place
        found.shrink()
    return result(found)


def result(found: Audit) -> dict[str, Any]:
    scenario, (structure, influential_rounds) = found.scenario, found.structure
    judged = {each.name: verdicts.verdict(found, each) for each in found.asked}
    for name in scenario.spec.audit.structure:
        advice = None if name in structure else verdicts.advice(verdicts.shortfall(found, []))
        judged[name] = structure.get(name) or Verdict(
            UNDECIDED, verdicts.basic_scope(found), to_decide=advice
        )
    shown_false = (name for name in CAUSED if name in judged and judged[name].status == VIOLATED)
    proofs = {name: proof for name in shown_false if (proof := found.proof(name))}
    first = next(iter(proofs.values()), None)
    diagnosis = cause.diagnose(found, first) if first else {}
    judged |= {name: replace(judged[name], **diagnosis) for name in proofs}
    claims = scenario.mechanism.claims(scenario.terms)  # they join only now, so no verdict can depend on them
    own, fault = _by_agent(found), found.fault
    of_bids = _by_agent(found, BIDS)
    shown = [*of_bids.items()][: HEAT_MAPS * scenario.audits_any_type]
    maps = ((scenario.names[agent], rows.by_type(scenario, sources[0])) for agent, sources in shown)
    utilities = {agent: sources[0].truthful_utility for agent, sources in own.items()}
    headline = "stochastic_ic" if scenario.table is None else "ex_post_ic"
    named, spends = judged.get(headline), money.spends(found, own)
    lies = money.best_lies(found, of_bids, proofs.get(headline))
    return {
        "verdicts": {name: replace(each, claim=claims.get(name)).to_dict() for name, each in judged.items()},
        "agents": [
            {
                "name": scenario.names[i],
                "type": number(scenario.types[i]),
                "truthful_utility": number(utilities.get(i)),
                "spend": number(spends[i]),
                "best_lie": lies.get(i),
            }
            for i in scenario.deviators
        ],
        "spend": {"total": number(spends.sum()), "examined": number(spends[[*own]].sum())},
        "cures": cause.cures(found, first) if first else {},
        "gains": [
            row for i in scenario.deviators for row in rows.of_agent(scenario, i, of_bids.get(i, []), named)
        ],
        "types": [{"agent": name, **each} for name, each in maps if each],
        "steps": [
            row for i, each in found.ex_post.steps.items() for row in rows.listed(scenario.names[i], each)
        ],
        "influential_rounds": influential_rounds,
        "only_explored": any(
            (each.to_decide or {}).get("reason") == BIDS_IGNORED.reason for each in judged.values()
        ),
        "fault": fault and {"problem": fault.problem, "scenario": fault.scenario.to_dict()},
        "outside_assumptions": scenario.outside_assumptions(),
    }


def _by_agent(found: Audit, only: Bids | None = None) -> dict[int, list[Curve | Solution]]:
    """What was measured at the scenario's own types, the agents with the most at stake first."""
    scenario, own = found.scenario, dict[int, list[Curve | Solution]]()
    for kind in sorted(found.families, key=lambda each: each is not BIDS):
        family = found.families[kind]
        played = (each for each in family.curves if each.realization is scenario.table and each.counts.any())
        sources: list[Curve | Solution] = (
            [*family.solutions, *played] if only in (None, kind) and kind.counts_whole_plays else []
        )
        for each in sources:
            if np.array_equal(each.scenario.types, scenario.types):
                own.setdefault(each.agent, []).append(each)
    return own


def _news(found: Audit) -> str:
    for question in (each for each in found.questions.values() if each.subject.violation is GAIN):
        lie, cell = question.violation(), question.leader()
        if lie := lie or (cell.curve.finding(cell.at) if cell and cell.mean > 0 else None):
            facts = lie.facts()
            state = "Confirmed" if lie.is_violation and not lie.doubt else "The best lie so far"
            doing = facts["lie"] or f"bids {facts['bid']:.3g} in place of {facts['against']:.3g}"
            return f"{state}: {facts['agent']} gains about {lie.gain:.3g} if it {doing}."
    return "No lie has gained so far."
