"""Jobs past a limit are refused by their own key, before any forecast or work."""

import logging

import pytest

import truthlab
from tests.helpers import market

MANY = [{"name": "a", "count": 100, "value": 0.5, "rate": 0.5}]
SEARCH = {"agent": "a-1", "strategies": ["truthful"], "search": 1_000_000_000}
SHADES = [{"name": "shade", "factor": factor} for factor in (0.5, 0.7)]


@pytest.mark.parametrize(
    ("verb", "table", "message"),
    [
        ("compare", SEARCH, "compare.search: .* at most 9999"),
        ("compare", SEARCH | {"aliases": 1}, "compare.search: .* at most 99$"),
        ("compare", SEARCH | {"aliases": 20, "search": 2}, "compare.search: .* fewer partners and aliases"),
        ("regret", {"horizons": [10, 2_000_001]}, "regret.horizons: at a horizon of 2,000,001, agents x"),
        ("game", {"agents": [f"a-{n}" for n in range(1, 11)], "strategies": SHADES}, "game: 59,049 profiles"),
    ],
)
def test_the_refusal_comes_first(verb, table, message, caplog):
    caplog.set_level(logging.INFO, "truthlab")
    with pytest.raises(truthlab.ScenarioError, match=message):
        getattr(truthlab, verb)(market(agents=MANY, rounds=100_000, **{verb: table}), engine="mesa")
    assert not caplog.records


def test_a_horizon_that_another_key_cannot_serve_names_both():
    scenario = market("demand_response", kind="grid", rounds=2, rewards={"shortage": [1, 2]})
    with pytest.raises(truthlab.ScenarioError, match=r"regret.horizons: .* of 3, rewards.shortage: has 2"):
        truthlab.regret(scenario | {"regret": {"horizons": [2, 3]}}, engine="mesa")


@pytest.mark.integration
def test_an_exact_audit_of_a_rule_with_a_long_memory_is_refused_early():
    scenario = market("sliding_ucb", rounds=10_000, audit={"method": "exact", "bids": [0.5]})
    with pytest.raises(truthlab.ScenarioError, match=r"out of reach; rounds = \d\d? \w+ fit"):
        truthlab.audit(scenario)


@pytest.mark.parametrize("options", [{"keep_strategy": True}, {"method": "exact"}], ids=str)
def test_an_audit_that_could_not_count_withheld_effort_is_refused(options):
    scenario = market(kind="crowd", rounds=4, audit=options)
    scenario["agents"][1]["strategy"] = "withholding"
    with pytest.raises(truthlab.ScenarioError, match=f"audit.{next(iter(options))}: .* withholds effort"):
        truthlab.audit(scenario)


@pytest.mark.integration
def test_estimates_that_swallow_the_bid_are_refused_and_not_followed_for_ever(plugin):
    huge = plugin("@index_rule\ndef it(total, pulls, t, rounds): return 1e18")
    scenario = market(huge, kind="crowd", rows=["111", "111"], audit={"bids": "all", "agents": ["a"]})
    with pytest.raises(truthlab.ScenarioError, match="lost in their rounding"):
        truthlab.audit(scenario, engine="mesa")
