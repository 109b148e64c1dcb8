"""Scenarios whose answers were computed apart from this package."""

import json
from pathlib import Path

import pytest

import truthlab
from tests.helpers import ENGINES

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def has_a_common_kernel(scenario):
    """Any other rule would be compiled for its case alone."""
    mechanism = scenario["mechanism"]
    rule, payment = mechanism["allocation"], mechanism.get("payment", "second_price")
    is_plain = not any("budget" in agent for agent in scenario["agents"])
    return is_plain and rule in ("ucb1", "known_rates") and payment in ("second_price", "first_price", "gsp")


def cases():
    for case in CASES:
        scenario = case["scenario"]
        long = "realizations" in scenario or "method" in scenario.get("audit", {}) or scenario["rounds"] > 20
        long |= case["name"].startswith("gsp")
        for engine in ENGINES:
            marks = [pytest.mark.slow] if long and engine == "mesa" else []
            if engine == "compiled" and not has_a_common_kernel(scenario):
                marks = [pytest.mark.integration]
            yield pytest.param(case, engine, id=f"{case['name']}, {engine}", marks=marks)


@pytest.mark.parametrize(("case", "engine"), list(cases()))
def test_case(case, engine):
    result = getattr(truthlab, case["verb"])(case["scenario"], engine=engine).to_dict()
    for path, expected in case["expect"].items():
        found = result
        for step in path.split("."):
            found = found[int(step) if step.isdigit() else step]
        assert found == pytest.approx(expected, abs=case["tolerance"]), path
