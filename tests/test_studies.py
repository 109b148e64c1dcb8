"""The mathematics behind the studies, against hand values and plain simulation."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import truthlab
from studies import monotonicity, resampling
from studies.methods import counts, posteriors, rational, stacks
from studies.methods.estimates import Estimate
from studies.methods.markets import ads
from studies.methods.page import with_table
from tests.helpers import inquire
from truthlab.model.plays import NOBODY, TOSSED


def simulated_thompson(bids, law, by_pull, runs=40_000):
    """Agent 0's clicks in each run."""
    rng, everyone = np.random.default_rng(0), np.arange(runs)
    hits, misses = np.zeros((2, runs, len(bids)), dtype=int)
    for t in range(law.shape[1]):
        winner = (bids * rng.beta(1 + hits, 1 + misses)).argmax(axis=1)
        click = rng.random(runs) < law[winner, (hits + misses)[everyone, winner] if by_pull else t]
        hits[everyone, winner] += click
        misses[everyone, winner] += ~click
    return hits[:, 0]


@pytest.mark.parametrize(
    ("bids", "pulls", "clicks", "chances"),
    [
        ((0.5, 1), (0, 0), (0, 0), (1 / 4, 3 / 4)),
        ((0.5, 1, 1), (0, 0, 0), (0, 0, 0), (1 / 12, 11 / 24, 11 / 24)),
        ((1, 1), (1, 1), (1, 0), (5 / 6, 1 / 6)),
        # Beta(n + 1, 1) is the largest of n + 1 uniforms. The degree is the highest that 8 rounds can bring.
        ((1, 1, 1), (4, 2, 1), (4, 2, 1), (0.5, 0.3, 0.2)),
    ],
)
def test_quadrature_gives_chances_worked_by_hand(bids, pulls, clicks, chances):
    wins = counts.thompson(bids, 8)(sum(pulls), np.array(pulls)[:, None], np.array(clicks)[:, None])
    assert wins[:, 0] == pytest.approx(chances, abs=1e-13)


@pytest.mark.parametrize("by_pull", [False, True])
def test_thompson_agrees_with_simulation(by_pull):
    bids, law = (0.7, 0.9, 0.5), np.array([[1, 1, 0, 0.2, 0, 0], [0, 0.5, 1, 1, 0, 1], [1, 0, 0, 1, 1, 1]])
    found = counts.expected(counts.thompson(bids, 6), law[None], by_pull).clicks[0, -1]
    sampled = Estimate.of_mean(simulated_thompson(bids, law, by_pull))
    assert found == pytest.approx(sampled.mean, abs=4 * sampled.stderr)


def test_kl_estimates_are_those_of_smpybandits():
    assert counts.estimates("kl_ucb", 10)[9, 1, 0] == pytest.approx(0.9)
    assert float(rational._estimate("kl_ucb", 100, 10, 5)) == pytest.approx(0.88790876, abs=1e-7)


def test_both_exact_routes_give_a_mean_worked_by_hand():
    # In round 3 agent 0 wins unless it missed and its rival was clicked: 0.2 x (1 + 1 - 0.8 x 0.5).
    bids, rates = (1.0, 0.9), (0.2, 0.5)
    assert rational.expected_clicks("ucb1", bids, rates, 3) == Fraction(8, 25)
    rule = counts.index_rule(counts.estimates("ucb1", 3), bids)
    assert counts.expected(rule, counts.at_rates([rates], 3)).clicks[0, -1] == pytest.approx(0.32)


def test_fractions_refuse_a_tie():
    with pytest.raises(ArithmeticError, match="round 3"):
        rational.expected_clicks("ucb1", (0.5, 0.5), (0.5, 0.5), 3)


@pytest.mark.parametrize("case", monotonicity.COUNTEREXAMPLES[:3], ids=lambda case: case.rule)
def test_counterexamples_fall_by_both_exact_routes(case):
    low, high = map(case.clicks, case.bids)
    assert low - high > 1e-4
    assert low - high == pytest.approx(case.fall_in_fractions(), rel=1e-9)


def test_the_search_finds_the_known_fall_by_pull():
    # The case "stack monotonicity of ucb1 on the round clock" of cases.json.
    rows = ["010000000010110011000010010", "111011111111110111111111111", "100010011100011001001001001"]
    stack = counts.from_rows(rows)[0] > 0
    rounds, tie = stacks.earliest_drop(counts.estimates("ucb1", 27), np.array([0, 0.38, 0.57]), stack)
    assert rounds == 27
    assert 0.78875 < tie < 0.78886


def test_slope_of_a_single_round():
    # Against a rival at 1, a bid b wins with chance b / 2: odds of 1 / 7 and 1 / 3.
    rates = np.array(list(product((0.1, 0.9), repeat=2)))
    assert posteriors.over_bids(np.array([0.25, 0.5]), (1.0,), rates, 1) == pytest.approx(np.log2(7 / 3))


def test_resampling_measures_of_a_lone_advertiser():
    # It gets 4 clicks and pays 2, less a rebate of 10 in a fifth of the runs.
    mechanism = {"allocation": "known_rates", "payment": {"name": "resampling", "mu": 0.2}}
    found = resampling.measure(ads([0.5], [1.0], 4, mechanism), 10_000)
    assert found.revenue.mean == pytest.approx(0, abs=1e-12)
    assert found.payout.mean == pytest.approx(20, abs=1.6)
    assert found.spread.mean == pytest.approx(4, abs=0.12)


def as_tossed(scenario, coins, measure):
    return measure(np.arange(len(coins)), NOBODY, TOSSED)


def test_resampling_measures_agree_with_a_run(monkeypatch):
    # The study wants single runs, so `run` is made to leave the declared coin as it fell.
    monkeypatch.setattr("truthlab.analysis.payoffs.over_coins", as_tossed)
    mechanism = {"allocation": "known_rates", "payment": {"name": "resampling", "mu": 0.5}}
    market = ads([0.5, 0.6], [0.9, 0.4], 4, mechanism, realizations=500)
    regret = truthlab.run(market).to_dict()["regret"]
    assert resampling.measure(market, 500).regret == pytest.approx((regret["mean"], regret["stderr"]))


def test_error_of_a_normal_spread():
    spread = Estimate.of_spread(np.random.default_rng(0).normal(0, 3, 20_000))
    assert spread == pytest.approx((3, 3 / np.sqrt(2 * 20_000)), rel=0.05)


def test_a_table_replaces_only_what_its_markers_hold():
    page = "before\n<!-- t -->\nold\n<!-- /t -->\nafter"
    table = "\n| x |\n| --- |\n| 1.23 ± 0.04 |\n"
    assert with_table(page, "t", [{"x": Estimate(1.234, 0.041)}]) == page.replace("old", table)
    with pytest.raises(ValueError, match="one pair"):
        with_table(page, "other", [{"x": 1}])


@pytest.mark.integration
def test_thompson_is_caught_falling_by_round_as_it_claims():
    market = ads((0.5, 0.5), (0.5, 0.5), 300, {"allocation": "thompson"}, realizations=4_000)
    market |= {
        "rewards": {"rows": list(monotonicity.SWITCH)},
        "audit": {"agents": ["a"], "bids": [0.5, 0.55]},
    }
    scenario = truthlab.load(market)
    assert scenario.mechanism.claims(scenario.terms)["ex_post_monotone"] is False
    proof = inquire(scenario).proof("ex_post_monotone")
    assert proof.lower < 1.620 < proof.upper  # by quadrature
