"""The search for policies, false reports and bids against a prior."""

import pytest

import truthlab
from tests.analysis.properties.brute_force import Game, against_prior
from tests.analysis.properties.helpers import PROGRAM, duel, sampled, verdicts, written
from tests.helpers import audit
from truthlab.errors import ScenarioError
from truthlab.testing import assert_truthful

PRIOR = {"value": {"choice": [0.2, 0.5, 0.85]}}
UNIFORM = {"value": {"uniform": [0, 1]}}
SEPARATED = {"name": "explore_then_commit", "pulls": 2}


def witness(scenario, name, lie):
    return scenario | {
        "audit": {"agents": ["a"], "bids": [0.9], "properties": [name]},
        "witness": {"property": name, "lie": lie},
    }


@pytest.mark.parametrize(("name", "best"), [("dynamic_ic", 3.101021405), ("feedback_ic", 6.933050627)])
@pytest.mark.integration
def test_the_search_recovers_most_of_the_exact_gain_and_its_witness_holds(name, best):
    found = sampled(duel(rounds=30, realizations=1000), name)  # `best` is from cases.json
    assert found["status"] == "violated"
    assert 0.9 * best < found["gain"] < best + 4 * found["stderr"]
    assert len(found["finding"]["policy"]["rounds"]) == 30

    again = audit(found["witness"])["verdicts"][name]
    assert (again["status"], again["gain"]) == ("violated", pytest.approx(found["gain"]))
    in_mesa = truthlab.replay(found["witness"] | {"realizations": 20}, engine="mesa").to_dict()
    compiled = truthlab.replay(found["witness"] | {"realizations": 20}).to_dict()
    assert in_mesa["gain"] == pytest.approx(compiled["gain"])
    assert in_mesa["lie"] == found["finding"]["lie"]


@pytest.mark.slow
def test_a_policy_beats_the_best_fixed_bid_over_a_long_horizon():
    scenario = duel(rounds=1000, realizations=1000)  # on 200, the limit is further off than the fixed bid
    policy, fixed = sampled(scenario, "dynamic_ic"), sampled(scenario, "stochastic_ic")
    assert policy["status"] == "violated"
    assert policy["finding"]["lower"] > fixed["gain"]


def test_a_bid_against_a_prior_draws_the_rivals_afresh():
    scenario = duel(rounds=8, realizations=20_000, b=PRIOR)
    found = sampled(scenario, "bayesian_ic", bids=[0.72])
    assert found["gain"] == pytest.approx(against_prior(scenario, 0.72), abs=4 * found["stderr"])
    assert audit(found["witness"])["verdicts"]["bayesian_ic"]["status"] == "violated"
    assert truthlab.replay(found["witness"]).to_dict()["gain"]["mean"] == pytest.approx(found["gain"])


@pytest.mark.parametrize("engine", ["compiled", "mesa"])
@pytest.mark.integration
def test_a_factor_multiplies_the_value_wherever_the_range_starts(engine):
    lie = {"name": "rebidding", "switches": [1], "factors": [0.5, 1.5]}
    shown = truthlab.replay(
        witness(duel(bid_range=[0.2, 2], realizations=4), "dynamic_ic", lie), engine=engine
    ).to_dict()
    assert shown["lie"] == "bids 0.5 times its value for 1 round, then 1.5 times"
    assert [row["bid"] for row in shown["plays"][1]["rounds"]] == pytest.approx([0.45, 1.35, 1.35, 1.35])


def test_the_engines_agree_on_a_policy_that_follows_its_own_rewards():
    lie = {"name": "rebidding", "factors": [0.7], "tilt": -0.8, "pivot": 0.6}
    scenario = witness(duel(rounds=10, bid_range=[0.2, 2], realizations=20), "dynamic_ic", lie)
    fast, slow = (truthlab.replay(scenario, engine=each).to_dict()["gain"] for each in ("compiled", "mesa"))
    assert fast == pytest.approx(slow)


@pytest.mark.parametrize(
    ("lie", "message"),
    [
        ({"name": "rebiding"}, "rebidding"),
        ({"name": "rebidding", "factors": [-1]}, "factors"),
        ({"name": "rebidding", "switches": [2], "factors": [1]}, "one entry more"),
        ({"name": "misreporting", "on_failure": [0], "on_success": [2]}, "on_success"),
    ],
)
def test_a_mistyped_lie_is_refused(lie, message):
    with pytest.raises(ScenarioError, match=message):
        truthlab.replay(witness(duel(), "dynamic_ic", lie))


@pytest.mark.slow
def test_a_truthful_mechanism_is_cleared_to_a_tolerance():
    scenario = duel(SEPARATED, rounds=12, b=PRIOR)
    found = verdicts(
        scenario, "stochastic_ic", "dynamic_ic", "bayesian_ic", "feedback_ic", tolerance=0.3, search=20
    )
    for name in ("dynamic_ic", "bayesian_ic"):
        assert (found[name]["status"], found[name]["within_tolerance"], found[name]["claim"]) == (
            "not_found",
            True,
            True,
        )
        assert found[name]["bound"] <= 0.3
    assert found["dynamic_ic"]["gain"] >= found["stochastic_ic"]["gain"]
    assert (found["feedback_ic"]["status"], found["feedback_ic"]["within_tolerance"]) == ("violated", False)


def test_assert_truthful_takes_the_new_properties():
    scenario = duel(SEPARATED, rounds=12, audit={"method": "exact", "agents": ["a"]})
    assert_truthful(scenario, require=["dynamic_ic"], engine="mesa")
    with pytest.raises(AssertionError, match="feedback_ic"):
        assert_truthful(scenario, require=["feedback_ic"], engine="mesa")


def test_an_agent_at_the_end_of_the_range_still_has_lies():
    # It has no cost to scale towards the top, and wins nothing by the truth or by a lie.
    scenario = duel(kind="crowd", rounds=6, types=(1.0, 0.2))
    found = sampled(scenario, "dynamic_ic", max_samples=200, types="stated")
    assert Game(scenario).gain(lambda _: [0.0, 1.0]) == pytest.approx(0, abs=1e-12)
    assert found["status"] == "not_found"
    assert found["scope"]["lies"] >= 20


def test_a_kept_strategy_is_told_the_lie():
    # Shading by half, it needs to claim 0.8 to beat 0.39. Its own bid of 0.3 never wins.
    own = {"value": 0.6, "strategy": {"name": "shade", "factor": 0.5}}
    scenario = duel("known_rates", rounds=3, rates=(1.0, 1.0), a=own, b={"value": 0.39})
    options = {"bids": [0.7, 0.8], "engine": "mesa", "method": "exact"}
    assert sampled(scenario, "stochastic_ic", **options)["status"] == "verified"
    found = sampled(scenario, "stochastic_ic", keep_strategy=True, **options)
    assert (found["finding"]["bid"], found["gain"]) == (0.8, pytest.approx(3 * 0.21))
    assert audit(found["witness"], engine="mesa")["verdicts"]["stochastic_ic"]["gain"] == pytest.approx(0.63)


@pytest.mark.slow
def test_a_pacing_agent_is_told_the_lie_in_both_engines():
    own = {"strategy": {"name": "pacing", "budget": 3}}
    scenario = duel("ucb1", "first_price", rounds=12, a=own, bidding="each_round", realizations=100)
    found = sampled(scenario, "stochastic_ic", keep_strategy=True, bids=[0.6], search=0)
    assert (found["status"], found["scope"]["keeps_strategy"]) == ("violated", True)
    few = found["witness"] | {"realizations": 20}
    fast, slow = (truthlab.replay(few, engine=each).to_dict() for each in ("compiled", "mesa"))
    assert fast["gain"] == pytest.approx(slow["gain"])
    bids = [row["bid"] for row in slow["plays"][1]["rounds"]]
    assert bids[0] == 0.6 == max(bids)


def test_a_class_is_truthful_against_a_uniform_prior_and_not_in_dominant_strategies():
    scenario = duel(written("ExpectedPrice"), rounds=1, b=UNIFORM | {"value": 0.3, "prior": UNIFORM["value"]})
    found = verdicts(scenario, "bayesian_ic", "stochastic_ic", bids=6, max_samples=1000)
    assert (found["bayesian_ic"]["status"], found["stochastic_ic"]["status"]) == ("not_found", "violated")
    # Against a prior that the prices do not fit, it fails that too.
    scenario["agents"][1]["prior"] = {"uniform": [0, 0.4]}
    found = sampled(scenario, "bayesian_ic", bids=6)
    assert found["status"] == "violated"
    assert found["finding"]["truthful_utility"] == pytest.approx(0.6 * (0.9 - 0.45))


@pytest.mark.parametrize(
    "allocation", [written("Ucb"), pytest.param(PROGRAM, marks=pytest.mark.slow)], ids=["class", "program"]
)
@pytest.mark.parametrize("name", ["dynamic_ic", "feedback_ic", "bayesian_ic"])
@pytest.mark.integration
def test_classes_and_programs_are_searched(allocation, name):
    scenario = duel(allocation, "first_price", rounds=4, b=PRIOR, realizations=4)
    found = sampled(scenario, name, bids=[0.5], search=5)
    assert found["status"] == "violated"
    assert audit(found["witness"])["verdicts"][name]["status"] == "violated"
