"""Puts every built-in mechanism's claims to the audit, on small markets."""

import contextlib
from collections.abc import Iterator
from typing import Any

from truthlab.analysis import steps
from truthlab.analysis.audit.sequence import Audit
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.progress import track
from truthlab.scenarios.loading import load
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES

MARKETS: dict[str, dict[str, Any]] = {
    "ads": {
        "agents": [
            {"name": "a", "value": 0.8, "rate": 0.7},
            {"name": "b", "value": 0.61, "rate": 0.5},
            {"name": "c", "value": 0.35, "rate": 0.6},
        ]
    },
    "crowd": {
        "reward_value": 1.5,
        "agents": [
            {"name": "a", "cost": 0.2, "rate": 0.8},
            {"name": "b", "cost": 0.46, "rate": 0.7},
            {"name": "c", "cost": 0.55, "rate": 0.9},
        ],
    },
}
MARKETS["grid"] = MARKETS["crowd"]
TRIAL = {"rounds": 24, "realizations": 200, "audit": {"agents": ["a", "b"], "profiles": 2, "bids": 11}}


def variants(allocation: str, market: str, example: str, base: dict[str, Any]) -> Iterator[Scenario]:
    """One of a rule's examples, with each payment and indexing that fits."""
    for payment in PAYMENTS:
        for indexing in ("round", "pull"):
            scenario = base | MARKETS[market] | {"market": market, "rewards": {"indexing": indexing}}
            scenario["mechanism"] = {"allocation": allocation, "payment": payment}
            with contextlib.suppress(ScenarioError):
                yield load(scenario, example.split())


def trials(allocation: str) -> list[Scenario]:
    rule = ALLOCATIONS[allocation]
    return [
        each for example in rule.examples for each in variants(allocation, rule.markets[0], example, TRIAL)
    ]


def findings(scenario: Scenario, workers: int | None = None) -> dict[str, Any]:
    """Each property's claim, and whether the audit found it violated."""
    audit = Audit(Runner(scenario.vary_audit(shrink=False), workers=workers))
    with steps.Steps().counted():
        audit.run()
    claims = scenario.mechanism.claims(scenario.terms)
    found = {name: {"claim": claims.get(name), "violated": bool(audit.proof(name))} for name in PROPERTIES}
    return {"scenario": scenario.to_dict(), "properties": found}


def findings_by_rule(rules: list[str] | None, workers: int | None) -> dict[str, list[dict[str, Any]]]:
    names = [spelled_plainly(rule) for rule in rules or ALLOCATIONS]
    for name in set(names) - set(ALLOCATIONS):
        raise ScenarioError("claims", f"{name!r} is an unknown rule; {suggest(name, ALLOCATIONS)}")
    return {
        name: [findings(scenario, workers) for scenario in trials(name)]
        for name in track(names, "Auditing each rule", len(names))
    }
