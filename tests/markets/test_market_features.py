"""Reserves, budgets, arrivals, drift and ties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truthlab
from tests.helpers import audit, market, means, run, winners
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose

ROUNDS = 14
EIGHTHS = st.integers(0, 8).map(lambda k: k / 8)  # few, so that scores tie and bids meet reserves exactly
A_ROUND = st.integers(1, ROUNDS)


@st.composite
def mixes(draw, rule, payment):
    """A market with any of the keys. A `plain` one keeps to what lanes play."""
    kind = draw(st.sampled_from(["ads", "ads", "crowd", "grid"] if payment != "gsp" else ["ads"]))
    slots = [1, 0.5] if kind == "ads" and payment != "second_price" and draw(st.booleans()) else [1]
    types = draw(st.lists(EIGHTHS, min_size=2, max_size=4))
    scenario = market(rule | {"slots": slots}, payment, kind=kind, types=types, rounds=ROUNDS)
    steps = st.tuples(EIGHTHS, st.integers(2, ROUNDS), EIGHTHS).map(lambda x: {"steps": [[1, x[0]], x[1:]]})
    keys = {
        "active": st.tuples(A_ROUND, A_ROUND).map(sorted),
        "presence": EIGHTHS,
        "rate": steps | st.fixed_dictionaries({"ramp": st.tuples(EIGHTHS, EIGHTHS)}),
    } | ({"budget": EIGHTHS.map(lambda x: 0.25 + 3 * x)} if kind == "ads" else {})
    for agent in scenario["agents"]:
        agent |= draw(st.fixed_dictionaries({}, optional=keys))
        if "budget" in agent and draw(st.booleans()):
            agent["strategy"] = "pacing"
            scenario["bidding"] = "each_round"
    ties = {"ties": st.just("random")}
    scenario["mechanism"] |= draw(st.fixed_dictionaries({}, optional={"reserve": EIGHTHS} | ties))
    return scenario | {"seed": draw(st.integers(0, 99))}


def check_against_the_model(runner, log):
    draws, bids = runner.draws(Purpose.PLAY, 0, 8), runner.own_bids(8)
    bids[4:, 0] = 0.125, 0.5, 0.75, 1.0
    request = runner.request(0)._replace(log=log)
    fast, slow = (each.play(draws, bids, request) for each in (runner, runner.in_mesa()))
    np.testing.assert_array_equal(fast.winners, slow.winners)
    np.testing.assert_array_equal(fast.signatures, slow.signatures)
    np.testing.assert_allclose(fast.ledgers, slow.ledgers, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("rule", "payment", "engine"),
    [
        ({"name": "ucb1"}, "second_price", "compiled"),
        ({"name": "ucb1"}, "gsp", "auto"),
        ({"name": "explore_then_commit", "pulls": 2}, "second_price", "auto"),
        ({"name": "known_rates"}, "first_price", "auto"),
        ({"name": "thompson"}, "second_price", "auto"),
    ],
    ids=str,
)
@settings(max_examples=30)
@given(data=st.data())
def test_the_kernel_plays_any_mix_as_the_model_does(rule, payment, engine, data):
    scenario = truthlab.load(data.draw(mixes(rule, payment)))
    check_against_the_model(Runner(scenario, engine), log=data.draw(st.booleans()))


@settings(max_examples=30)
@given(mixes({"name": "ucb1"}, "second_price"))
def test_a_written_table_holds_the_absences_and_the_drift(scenario):
    runner = Runner(truthlab.load(scenario), "mesa")
    drawn = runner.draws(Purpose.PLAY, 0, 1)
    written = Runner(runner.scenario.with_table(runner.scenario.rewards.written_out(drawn.realization(0))))
    stored = Runner(truthlab.load(written.scenario.to_dict()), "mesa")
    first, second = (
        each.play(each.draws(Purpose.PLAY, 0, 1), each.own_bids(1), each.request())
        for each in (runner, stored)
    )
    np.testing.assert_array_equal(first.ledgers, second.ledgers)


@pytest.mark.integration
def test_a_budget_makes_a_truthful_auction_manipulable_within_a_few_rounds():
    scenario = truthlab.load("budget-drain").to_dict() | {"realizations": 50}
    verdicts = audit(scenario)["verdicts"]
    assert [verdicts[name]["status"] for name in ("ex_post_ic", "stochastic_ic")] == ["violated"] * 2
    assert verdicts["ex_post_ic"]["claim"] is None
    smallest = verdicts["ex_post_ic"]["smallest"]
    assert smallest["rounds"] <= 4
    assert truthlab.replay(smallest).to_dict()["gain"]["mean"] > 0

    del scenario["agents"][0]["budget"]
    assert audit(scenario)["verdicts"]["ex_post_ic"]["status"] == "not_found"


def test_random_ties_share_the_rounds_and_a_lie_that_is_the_truth_gains_nothing():
    scenario = truthlab.load("random-ties").to_dict() | {"realizations": 400}
    # The mean of 400 binomials (100, 1/2) has a standard error of 0.25.
    assert means(run(scenario), "allocations") == pytest.approx([50, 50], abs=1)
    rows = audit(scenario | {"audit": {"bids": [0.8], "search": 0}})["gains"]
    assert [(row["mean"], row["stderr"]) for row in rows] == [(0, 0), (0, 0)]
    scenario["mechanism"]["ties"] = "first"
    assert means(run(scenario), "allocations") == [100, 0]


def test_a_latecomer_gets_its_opening_on_arrival():
    scenario = market({"name": "explore_then_commit", "pulls": 2}, rows=["1" * 8, "0" * 8])
    scenario["agents"][1]["active"] = [5, 8]
    assert winners(scenario) == "aaaabbaa"


def test_run_reports_budgets_and_empty_rounds():
    # The reserve is the price. After two clicks 0.6 is left, which is below the bid. b is shut out.
    scenario = market("known_rates", types=(0.8, 0.3), rows=["10101111", "11111111"])
    scenario["mechanism"]["reserve"], scenario["agents"][0]["budget"] = 0.5, 1.6
    result = run(scenario)
    assert result["empty_rounds"]["mean"] == 5 / 8
    (budget,) = result["budgets"]
    assert (budget["spent"]["mean"], budget["ran_out"], budget["ran_out_in"]["mean"]) == (1, 1, 3)


def test_regret_is_against_the_best_of_each_round():
    # Both have the value 1. a has every round, and b is better by 0.4 in the last two in which it is active.
    scenario = market("greedy", types=(1, 1), rows=["111111", "000000"])
    scenario["agents"][0]["rate"] = {"steps": [[1, 0.5], [4, 0.1]]}
    scenario["agents"][1] |= {"rate": 0.5, "active": [1, 5]}
    assert winners(scenario) == "abaaaa"
    assert run(scenario)["regret"]["mean"] == pytest.approx(0.8)


@pytest.mark.integration
def test_an_audit_against_rivals_who_pace_says_so():
    scenario = market("known_rates", types=(0.6, 0.9), rates=(0.5, 0.5), bidding="each_round")
    scenario["agents"][1] |= {"budget": 3, "strategy": "pacing"}
    scenario["audit"] = {"agents": ["a"], "bids": [0.6, 0.8], "search": 0}
    result = audit(scenario | {"realizations": 20})
    assert result["gains"][0]["mean"] == 0
    assert result["verdicts"]["stochastic_ic"]["scope"]["rivals_react"]


@pytest.mark.parametrize(
    ("mechanism", "agent", "rewards", "key", "cure"),
    [
        ({"reserve": 1.5}, {}, {}, "mechanism.reserve", "widen bid_range"),
        ({}, {"budget": -1}, {}, "budget", "make it"),
        ({}, {"active": [9, 3]}, {}, "active", "first"),
        ({}, {"presence": 1.2}, {}, "presence", "at most 1"),
        ({}, {"rate": {"steps": [[1, 0.5], [9, 0.1], [4, 0.2]]}}, {}, "rate", "order"),
        ({}, {"rate": {"steps": [[2, 0.5]]}}, {}, "rate", "round 1"),
        ({}, {"rate": {"ramp": [0.5, 1.5]}}, {}, "rate", "1"),
        ({}, {"rate": {"ramp": [0.5, 0.1]}}, {"indexing": "pull"}, "rate", 'indexing = "round"'),
        ({"payment": "resampling"}, {"budget": 3}, {}, "budget", "settles at the end"),
        ({"allocation": "new_cb"}, {"active": [2, 5]}, {}, "active", "new_cb does not take"),
    ],
    ids=str,
)
def test_bad_keys_are_refused_with_the_cure(mechanism, agent, rewards, key, cure):
    scenario = market(rewards=rewards)
    scenario["mechanism"] |= mechanism
    scenario["agents"][0] |= agent
    with pytest.raises(truthlab.ScenarioError) as refusal:
        truthlab.load(scenario)
    assert key in refusal.value.key
    assert cure in str(refusal.value)
