"""A lie counts at every true type, and the stated ones come first."""

import numpy as np
import pytest

import truthlab
from benchmarks import calibration
from tests import oracle
from tests.analysis.audit.test_verdicts import check_witnesses
from tests.helpers import audit, inquire, market, statuses
from truthlab.analysis.audit import enumeration


def among_equals(**options):
    return market("known_rates", "first_price", rounds=10, types=(0.7, 0.7), rates=(0.5, 0.5), audit=options)


def test_first_prices_among_equals_fail_at_another_type_and_the_answer_says_both():
    assert statuses(audit(among_equals(types="stated")))["stochastic_ic"] == "not_found"
    result = truthlab.audit(among_equals())
    verdict = result.to_dict()["verdicts"]["stochastic_ic"]
    found = verdict["finding"]
    assert (verdict["status"], verdict["scope"]["stated"], found["stated"]) == (
        "violated",
        "not_found",
        False,
    )
    assert verdict["gain"] == pytest.approx(10 * 0.5 * (found["type"] - found["bid"]))
    assert check_witnesses(result.to_dict()) == {"ex_post_ic", "stochastic_ic"}
    said = " ".join(str(result).split())
    assert f"if its true value were {found['type']:g}" in said
    assert "None of your agents was found to gain on average as they stand" in said


def test_listed_bids_ask_about_the_stated_types_alone():
    assert statuses(audit(among_equals(bids=[0.75, 0.9])))["stochastic_ic"] == "not_found"
    assert statuses(audit(among_equals(bids=[0.75, 0.9], types="any")))["stochastic_ic"] == "violated"


def test_a_lie_at_a_stated_type_comes_before_a_larger_one_at_another():
    verdict = audit(market("known_rates", "first_price", rounds=10, types=(0.3, 0.2), rates=(0.5, 0.5)))[
        "verdicts"
    ]
    assert verdict["stochastic_ic"]["finding"].items() >= {"type": 0.3, "bid": 0.2, "stated": True}.items()
    assert verdict["stochastic_ic"]["gain"] == pytest.approx(10 * 0.5 * 0.1)


@pytest.mark.integration
def test_a_gain_at_another_type_counts_against_the_tolerance():
    assert audit(among_equals(tolerance=0.5))["verdicts"]["stochastic_ic"]["within_tolerance"] is False
    assert audit(among_equals(tolerance=2.0))["verdicts"]["stochastic_ic"]["within_tolerance"] is True


@pytest.mark.parametrize("kind", ["ads", "crowd", "grid"])
@pytest.mark.parametrize("method", ["exact", "sample"])
def test_the_heat_map_is_that_of_brute_force(kind, method):
    options = {"agents": "a", "bids": 4, "method": method, "search": 0, "shrink": False}
    scenario = market(
        "ucb1", "first_price", kind=kind, rounds=4, types=(0.5, 0.4), realizations=256, audit=options
    )
    (found,) = audit(scenario)["types"]
    tables = list(oracle.tables((0.7, 0.4), 4))
    plays = [
        [oracle.play("ucb1", "first_price", kind, False, [b, 0.4], rows, 0) for rows, _ in tables]
        for b in found["bids"]
    ]
    units, paid = np.einsum("t,btk->kb", [chance for _, chance in tables], plays)
    utility = (1 if kind == "ads" else -1) * (np.outer(found["bids"], units) - paid)
    np.testing.assert_allclose(
        found["gains"], utility - np.diag(utility)[:, None], atol=1e-9 if method == "exact" else 0.1
    )


@pytest.mark.parametrize("few_tables", [1, 2**14], ids=["merging", "listing"])
def test_an_exact_audit_finds_what_only_another_type_gains_or_loses(monkeypatch, plugin, few_tables):
    monkeypatch.setattr(enumeration, "FEW_TABLES", few_tables)
    dear = plugin("@payment_rule\ndef it(auction, t, agent):\n    return auction.critical[agent] + 0.2")
    options = {"agents": "a", "bids": 11, "method": "exact", "shrink": False}
    scenario = market("known_rates", dear, rounds=3, types=(0.9, 0.45), rates=(0.5, 0.5), audit=options)
    verdicts = audit(scenario, engine="mesa")["verdicts"]
    # A value of 0.5 wins, at a price of 0.65.
    for name, size in (("ex_post_ic", 3 * 0.15), ("ex_post_ir", 3 * 0.15), ("stochastic_ic", 1.5 * 0.15)):
        assert (verdicts[name]["finding"]["type"], verdicts[name]["gain"]) == pytest.approx((0.5, size))
        assert verdicts[name]["scope"]["stated"] == "verified"


@pytest.mark.parametrize("factor", [0.98, 0.999, 1.0, 1.001, 1.02])
def test_bisection_closes_in_on_a_price_that_is_slightly_off(factor):
    price = calibration.mutant("scaled_price", factor=factor)
    for seed in range(3):
        scenario = calibration.drawn_market({"allocation": "known_rates", "payment": price}, seed)
        assert bool(inquire(scenario).proof("ex_post_ic")) == (factor != 1)
