"""Why a lie pays, by a wrong price or by what a bid changes in later rounds, and what might cure it."""

import contextlib
from typing import Any

from truthlab.analysis.audit import verdicts
from truthlab.analysis.audit.findings import Finding
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.properties import STOCHASTIC_MONOTONE
from truthlab.analysis.properties.bids import grid
from truthlab.analysis.properties.round_ic import PROPERTY as ROUND_IC
from truthlab.errors import ScenarioError
from truthlab.mechanisms.parts import NamedPart
from truthlab.scenarios.schema import MARKET_KEYS, AuditSpec, MechanismSpec


def diagnose(audit: Audit, found: Finding) -> dict[str, Any]:
    """A verdict's `cause`, and as `one_round` any violation of `round_ic` by the same liar."""
    if not (rounds := _of_rounds(audit, found)):
        return {}
    if wrong := rounds.proof(ROUND_IC.name):
        return {"cause": "price", "one_round": verdicts.facts(rounds, wrong) | {"gain": wrong.gain}}
    is_telling = not all(each.is_vacuous for each in rounds.families[ROUND_IC.family].solutions)
    return {"cause": "dynamics"} if is_telling and rounds.questions[ROUND_IC].is_cleared() else {}


def _of_rounds(audit: Audit, found: Finding) -> Audit | None:
    """The audit's own, if it was asked for `round_ic`."""
    if ROUND_IC in audit.questions:
        return audit
    case = found.case.as_stated()
    scenario, own = case.scenario, audit.scenario.spec.audit
    if ROUND_IC.family.why_not(scenario, case.agent):
        return None
    open_bids = grid(scenario.vary_audit(bids=None), case.agent).tolist()
    asked = AuditSpec(
        agents=(scenario.names[case.agent],),
        bids=tuple(dict.fromkeys([case.other, *open_bids])),
        properties=(ROUND_IC.name,),
        confidence=own.confidence,
        keep_strategy=False,
    )
    # The user's code may fail at a bid that the audit was not asked to try.
    with contextlib.suppress(ScenarioError):
        rounds = Audit(audit.runner.of(scenario.alone(audit=asked)))
        rounds.glance(audit)
        return rounds
    return None


def cures(audit: Audit, found: Finding) -> dict[str, list[Any]]:
    """A sweep from the mechanism as it is to the known cures that fit it: other payments, or another rule."""
    scenario, own = audit.scenario, audit.scenario.spec.mechanism

    def fits(mechanism: MechanismSpec) -> bool:
        with contextlib.suppress(ScenarioError):
            return bool(scenario.alone(mechanism=mechanism))
        return False

    names = ["vcg" if scenario.terms.ranked_slots > 1 else "second_price"]
    names += ["resampling"] * (not audit.proof(STOCHASTIC_MONOTONE.name))
    if scenario.has_target[found.case.agent]:  # an overbid then breaks the target at once
        names = ["first_price"]
    names = [name for name in names if name != scenario.mechanism.payment.name]
    written = scenario.to_dict()["mechanism"]
    if payments := [name for name in names if fits(own.but(payment=NamedPart(name=name)))]:
        payment = written["payment"]
        return {"mechanism.payment": [payment if len(payment) > 1 else payment["name"], *payments]}
    rule = {
        "name": "explore_then_commit",
        "slots": scenario.terms.slots[: scenario.terms.ranked_slots].tolist(),
    }
    separated = {"allocation": rule} | {key: written[key] for key in MARKET_KEYS & written.keys()}
    is_new = scenario.mechanism.rule.name != rule["name"] and not scenario.has_target[found.case.agent]
    return (
        {"mechanism": [written, separated]}
        if is_new and fits(MechanismSpec.model_validate(separated))
        else {}
    )
