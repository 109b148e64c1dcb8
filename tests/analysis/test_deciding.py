"""Expected rewards in the books, samples that go where they decide, and tolerances."""

import numpy as np
import pytest

import truthlab
from benchmarks.calibration import trap
from tests.helpers import audit, cli, market, means, run
from truthlab.testing import assert_truthful

ONE_LIE = {"agents": ["a"], "bids": [0.6], "search": 0, "properties": ["stochastic_ic"]}


def first_price(**options):
    """a wins every round either way, so bidding 0.6 gains 0.2 x 0.5 x 20 = 2, and the truth earns nothing."""
    scenario = market("known_rates", "first_price", types=(0.8, 0.1), rates=(0.5, 0.5))
    return scenario | {"audit": ONE_LIE | options}


def test_an_average_books_each_reward_at_its_mean_and_the_largest_gain_stays_real():
    (row,) = audit(first_price())["gains"]
    assert (row["mean"], row["stderr"]) == pytest.approx((2, 0))
    assert row["p05"] < 2 < row["p95"] <= row["max"] <= 4
    assert 0 < row["lower"] <= 2 <= row["upper"]


def test_the_plot_marks_the_gain_that_the_verdict_gives():
    (marked,) = truthlab.audit(first_price()).plot("gains").containers
    assert marked.lines[0].get_xydata().tolist() == [[0.6, pytest.approx(2)]]


def test_a_single_play_is_shown_as_it_fell():
    scenario = market("known_rates", rates=(0.55, 0.1), rounds=5)
    assert means(run(scenario), "reward")[0] == pytest.approx(2.75)
    assert means(run(scenario | {"realizations": 1}), "reward")[0] in range(6)


@pytest.mark.parametrize("more", [{}, {"kind": "grid"}, {"rewards": {"indexing": "pull"}}], ids=str)
def test_the_books_leave_a_learners_mean_gain_where_enumeration_has_it(more):
    scenario = market(rounds=9, realizations=20_000, audit=ONE_LIE, **more)
    (exact,) = audit(scenario | {"audit": ONE_LIE | {"method": "exact"}})["gains"]
    (sampled,) = audit(scenario)["gains"]
    assert 0 < sampled["stderr"] < 0.01
    assert sampled["mean"] == pytest.approx(exact["mean"], abs=4 * sampled["stderr"])


def test_a_settlement_that_is_not_linear_is_booked_as_it_fell():
    # At the expected clicks the fair bet would pay their variance, 6 x 0.7 x 0.3, for certain.
    scenario = market(
        trap("SquaredBet"), rounds=6, realizations=2_000, audit=ONE_LIE | {"max_samples": 2_000}
    )
    result = audit(scenario)
    assert result["verdicts"]["stochastic_ic"]["status"] == "not_found"
    assert result["gains"][0]["stderr"] > 0.1


def test_every_agents_best_lie_is_shown_to_pay_and_the_worst_get_no_more_samples():
    result = audit(truthlab.load("ucb-second-price").to_dict() | {"audit": {"search": 0}})
    for agent in "abc":
        rows = sorted((row for row in result["gains"] if row["agent"] == agent), key=lambda row: row["mean"])
        assert rows[-1]["lower"] > 0
        assert rows[0]["samples"] <= 1_000 < result["verdicts"]["stochastic_ic"]["scope"]["most_samples"]


@pytest.mark.parametrize(("tolerance", "within"), [(1.5, False), (2.5, True), ("5%", False)])
def test_a_tolerance_is_held_against_the_gain_whatever_the_status(tolerance, within):
    verdict = audit(first_price(tolerance=tolerance))["verdicts"]["stochastic_ic"]
    assert (verdict["status"], verdict["within_tolerance"]) == ("violated", within)


def test_a_requirement_goes_by_the_tolerance():
    assert_truthful(first_price(tolerance=2.5), require="stochastic_ic")
    with pytest.raises(AssertionError, match="stochastic_ic"):
        assert_truthful(first_price(tolerance=1.5), require="stochastic_ic")


def test_an_open_tolerance_fails_a_requirement_and_the_advice_decides_it():
    options = {"agents": ["a"], "bids": 5, "search": 0, "tolerance": "2%", "max_samples": 100}
    scenario = market("explore_then_commit", rounds=100, realizations=100, audit=options)
    result = truthlab.audit(scenario)
    verdict = result.to_dict()["verdicts"]["stochastic_ic"]
    assert (verdict["status"], verdict["within_tolerance"]) == ("not_found", None)
    assert f"audit.max_samples = {verdict['to_decide']['max_samples']}" in " ".join(str(result).split())
    with pytest.raises(AssertionError, match="max_samples"):
        assert_truthful(scenario, require="stochastic_ic")

    options["max_samples"] = verdict["to_decide"]["max_samples"]
    assert audit(scenario)["verdicts"]["stochastic_ic"]["within_tolerance"] is True


@pytest.mark.parametrize("tolerance", ["-1", "'five'", "'-5%'", "nan"])
def test_a_tolerance_that_is_no_amount_or_share_is_refused(tolerance):
    done = cli("audit", "greedy", "--set", f"audit.tolerance={tolerance}")
    assert done.returncode == 2
    assert "audit.tolerance" in done.stderr


def test_a_clear_estimate_that_is_too_few_to_prove_opens_as_undecided():
    scenario = first_price(max_samples=2, properties=["stochastic_ic"]) | {"realizations": 2}
    scenario["audit"]["bids"] = [0.79]
    opening, estimate = str(truthlab.audit(scenario)).splitlines()[1:3]
    assert opening.startswith("Undecided")
    assert "an estimated 0.1 " in estimate


@pytest.mark.integration
def test_the_gain_of_a_truthful_rule_is_not_the_largest_of_many_noisy_means():
    options = {"agents": ["a"], "search": 0, "properties": ["stochastic_ic"], "max_samples": 64}
    scenario = market("ucb1", "resampling", rounds=200, realizations=64, audit=options)
    results = [audit(scenario | {"seed": seed}) for seed in range(20)]
    gains = np.array([each["verdicts"]["stochastic_ic"]["gain"] for each in results])
    largest = np.array([max(row["mean"] for row in each["gains"]) for each in results])
    assert largest.mean() > 0.3
    assert gains.mean() < 2 * gains.std() / 20**0.5


def test_the_search_climbs_on_from_a_violation():
    scenario = market(rounds=30, types=(0.9, 0.6), rates=(0.6, 0.4), audit={"agents": ["a"]})
    sampled = audit(scenario | {"audit": {"agents": ["a"], "search": 0}})["verdicts"]["ex_post_ic"]["gain"]
    climbed = truthlab.audit(scenario)
    assert 0 < 1.2 * sampled < climbed.to_dict()["verdicts"]["ex_post_ic"]["gain"]
    assert "gains at least" in str(climbed)


def test_the_best_collusion_has_limits_of_its_own():
    rows = truthlab.compare("collusion").to_dict()["strategies"]
    best = max((row["gain"] for row in rows), key=lambda gain: gain["mean"])
    assert best["lower"] > 0


def test_a_lie_between_the_bids_of_the_grid_counts_against_the_tolerance():
    # b can outbid a at just over 0.51, for what is worth 0.52 to it: 0.01 x 0.9 x 10.
    options = {"agents": ["b"], "bids": "all", "search": 0, "tolerance": 0.05, "max_samples": 200_000}
    scenario = market("known_rates", "first_price", types=(0.51, 0.52), rates=(0.9, 0.9), rounds=10)
    verdict = audit(scenario | {"realizations": 20, "audit": options})["verdicts"]["stochastic_ic"]
    assert verdict["gain"] == pytest.approx(0.09)
    assert verdict["within_tolerance"] is not True


def test_an_exact_audit_that_may_have_missed_a_piece_is_not_within_tolerance_though_it_convicts():
    scenario = market("known_rates", "first_price", rounds=3)
    scenario["agents"][1]["budget"] = 1
    options = {"agents": ["a"], "method": "exact", "bids": "all", "tolerance": 100}
    verdict = audit(scenario | {"audit": options})["verdicts"]["stochastic_ic"]
    assert (verdict["status"], verdict["within_tolerance"]) == ("violated", None)
