"""Structural properties, and the survey's theorems about them."""

import numpy as np
import pytest

import truthlab
from benchmarks.calibration import mutant
from tests.helpers import audit, inquire, market, statuses
from truthlab.analysis.audit.structure import probe_structure
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.registry import ALLOCATIONS
from truthlab.model.plays import PAYMENT, REWARD
from truthlab.scenarios.loading import load


def structure(scenario, names, **options):
    """Statuses, after checking that each witness shows its violation again and replays."""
    scenario = load(scenario).vary_audit(structure=tuple(names), **options)
    verdicts, _ = probe_structure(Runner(scenario))
    for name, verdict in verdicts.items():
        if verdict.status == "violated":
            witness = verdict.to_dict()["witness"]
            assert probe_structure(Runner(load(witness)))[0][name].status == "violated"
            assert len(truthlab.replay(witness).to_dict()["plays"]) == 2
    return {name: verdict.status for name, verdict in verdicts.items()}


@pytest.mark.integration
def test_theorem_3_truthful_deterministic_rules_are_exploration_separated():
    premises, met, separated = ("normalized", "non_degenerate", "scale_free"), set(), {}
    for name, rule in ALLOCATIONS.items():
        if (
            rule.tosses_coins
            or not issubclass(rule, IndexRule)
            or name == "contextual_vcg"
            or "ads" not in rule.markets
        ):
            continue
        # At its own payment, which unlike Myerson's needs no rewards that were never seen.
        scenario = market({"name": name, **({"delta": 4} if name == "delta_ucb" else {})}, rounds=6)
        found = structure(scenario | {"rounds": 5}, (*premises, "exploration_separated"), method="exact")
        truthful = not inquire(scenario | {"audit": {"method": "exact"}}).proof("ex_post_ic")
        separated[name] = found["exploration_separated"]
        if truthful and all(found[premise] == "verified" for premise in premises):
            met.add(name)
    assert met >= {"known_rates", "explore_then_commit", "delta_ucb"}
    assert {separated[name] for name in met} == {"verified"}
    assert separated["ucb1"] == "violated"


@pytest.mark.integration
@pytest.mark.parametrize("mu", [0.02, 0.2])
def test_theorem_5_resampling_rarely_changes_the_allocation_and_caps_its_payout(mu):
    types, count = np.array([0.8, 0.61, 0.5]), 20_000
    plays = []
    for payment in ("first_price", {"name": "resampling", "mu": mu}):
        runner = Runner(load(market("ucb1", payment, rounds=30, types=types.tolist(), bid_range=[0.1, 1])))
        plays.append(
            runner.play(runner.draws(Purpose.PLAY, 0, count), runner.own_bids(count), runner.request())
        )
    assert 1 - 3 * mu <= np.mean(plays[0].signatures == plays[1].signatures) < 1
    clicks, paid_out = plays[1].ledgers[:, -1, :, REWARD], -plays[1].ledgers[:, -1, :, PAYMENT]
    cap = (types - 0.1) * clicks / mu - types * clicks
    assert (paid_out <= cap + 1e-9).all()
    assert paid_out.max() == pytest.approx(cap[paid_out > 0].max())


@pytest.mark.integration
def test_resampled_bids_follow_their_law():
    # With a rival at z, the chance of losing is mu z^(1 - mu), less the rival's own moves.
    runner = Runner(
        load(market("known_rates", {"name": "resampling", "mu": 0.3}, rounds=1, types=(1, 0.5), rates=(1, 1)))
    )
    won = runner.deviate(runner.draws(Purpose.PLAY, 0, 100_000), 1, np.array([0.5]), side=0)[:, 0, REWARD]
    assert won.mean() == pytest.approx(0.3 * 0.5**0.7, abs=0.005)


def test_only_known_rates_is_efficient():
    assert structure(market("known_rates", rounds=4), ["efficient"], method="exact") == {
        "efficient": "verified"
    }
    assert structure(market("ucb1"), ["efficient"]) == {"efficient": "violated"}


@pytest.mark.integration
def test_a_flat_fee_is_not_normalized(plugin):
    fee = plugin("@payment_rule\ndef it(auction, t, agent):\n    return 0.1 + auction.critical[agent]")
    assert structure(market("ucb1", fee), ["normalized"]) == {"normalized": "violated"}
    assert structure(market(kind="crowd"), ["normalized"]) == {"normalized": "not_applicable"}


@pytest.mark.integration
def test_a_reserve_price_and_the_crowd_score_are_not_scale_free():
    for scenario in (market(mutant("separated", reserve=0.5)), market(kind="crowd", rounds=40)):
        assert structure(scenario, ["scale_free"]) == {"scale_free": "violated"}


def test_the_middle_of_three_equal_bids_is_degenerate():
    scenario = market(types=(0.5, 0.5, 0.5), rows=["00000"] * 3)
    assert structure(scenario, ["non_degenerate"]) == {"non_degenerate": "violated"}


def test_only_the_opening_of_explore_then_commit_is_influential():
    options = {"method": "exact", "structure": "exploration_separated", "bids": 21}
    result = audit(market({"name": "explore_then_commit", "pulls": 1}, rounds=4, audit=options))
    assert result["influential_rounds"] == [1, 2]


SLOTS = ("weak_pointwise_monotone", "strong_pointwise_monotone", "type_i_separated", "type_ii_separated")


@pytest.mark.integration
@pytest.mark.parametrize("clicks", ["precedence", "independent"])
@pytest.mark.parametrize("payment", ["vcg", "resampling"])
@pytest.mark.parametrize(
    "rule", [{"name": "known_rates"}, {"name": "explore_then_commit", "pulls": 1}, {"name": "ucb1"}]
)
def test_lemma_11_what_is_found_truthful_meets_the_necessary_conditions(rule, payment, clicks):
    scenario = market(
        rule | {"slots": [1, 0.5]},
        payment,
        rounds=12,
        types=(0.8, 0.61, 0.5),
        rates=(0.7, 0.6, 0.4),
        rewards={"clicks": clicks},
    )
    truthful = not inquire(scenario).proof("ex_post_ic")
    holds = {name: status != "violated" for name, status in structure(scenario, SLOTS).items()}
    learns_from_bids = rule["name"] == "ucb1"
    assert truthful == (payment == "resampling" and clicks == "precedence" and not learns_from_bids)
    assert holds["weak_pointwise_monotone"] == holds["type_i_separated"] == (not learns_from_bids)
    # Unconstrained clicks need strong monotonicity, which ranking by score never has.
    assert not holds["strong_pointwise_monotone"]
    # A bid that wins whatever the opening shows makes the opening stop being influential.
    assert holds["type_ii_separated"] == (rule["name"] == "known_rates")


def test_structure_joins_the_verdicts_on_request():
    assert len(statuses(audit(market("known_rates", rounds=3, audit={"structure": "all"})))) == 15
