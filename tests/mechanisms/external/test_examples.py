"""The shipped examples, against answers that were computed apart from them."""

import json
import shutil
import tomllib

import pytest

import truthlab
from tests.helpers import ROOT, audit, market, means, run, statuses
from tests.mechanisms.external.examples import EXAMPLES, FORMS, without_coins

CASES = {case["name"]: case for case in json.loads((ROOT / "tests/cases.json").read_text())}
ROWS = ["1011001110110101", "0110111010011101", "1101010011101110"]


@pytest.mark.parametrize(
    "name",
    [
        "ucb1, second price",
        "ucb1, second price, rewards by pull",
        "a lie that can be checked by hand",
        "ucb1 with second price fails both ways",
        "a reserve shuts one advertiser out",
        "budgets run out",
        "a latecomer and a leaver",
        "policies under ucb1, 4 rounds",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("a rate that falls", "a lie above a reserve", "a bid against a prior, second_price")
        ),
    ],
)
def test_ucb1_gives_the_known_answers(ucb1, name):
    case = CASES[name]
    if ucb1 == FORMS["play"] and name.startswith(("budgets", "a latecomer", "policies")):
        pytest.skip("this loop takes its bids once")
    mechanism = case["scenario"]["mechanism"] | {"allocation": ucb1, "payment": "own_price", "coins": False}
    options = case["scenario"].get("audit", {}) | {"shrink": False}
    result = getattr(truthlab, case["verb"])(
        case["scenario"] | {"mechanism": mechanism, "audit": options}
    ).to_dict()
    for path, expected in case["expect"].items():
        found = result
        for step in path.split("."):
            found = found[int(step) if step.isdigit() else step]
        assert found == pytest.approx(expected, abs=case["tolerance"]), path


@pytest.mark.parametrize(
    ("ucb1", "rounds"),
    [
        *((form, 8) for form in FORMS),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("class", 10), ("program", 8), ("program", 10)]
        ),
    ],
    indirect=["ucb1"],
)
def test_ucb1_has_the_built_in_rules_exact_gains_and_a_witness_that_replays(ucb1, rounds, tmp_path):
    asked = {"method": "exact", "agents": ["a"], "bids": [0.55, 0.95], "properties": ["ex_post_ic"]}
    result = truthlab.audit(without_coins(market(ucb1, rounds=rounds, audit=asked)))
    built_in = audit(market(rounds=rounds, audit=asked))
    for found, expected in zip(result.to_dict()["gains"], built_in["gains"], strict=True):
        assert (found["mean"], found["max"]) == pytest.approx((expected["mean"], expected["max"]), abs=1e-9)

    result.save(tmp_path)
    witness = tmp_path / "witness-ex_post_ic-smallest.toml"
    written, gain = tomllib.loads(witness.read_text()), truthlab.replay(witness).to_dict()["gain"]["mean"]
    assert written["rounds"] <= 4
    assert gain > 0
    same = truthlab.replay(written | {"mechanism": {"allocation": "ucb1"}}).to_dict()
    assert gain == pytest.approx(same["gain"]["mean"])


def example(name, **changes):
    scenario = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    scenario["mechanism"]["allocation"] = str(EXAMPLES / scenario["mechanism"]["allocation"])
    return scenario | changes


def utility_of_b(bid, estimates, learn, opening):
    """In the examples' market on `ROWS`, with no help from the package."""
    bids, utility = {"a": 0.9, "b": bid, "c": 0.5}, 0.0
    for t in range(len(ROWS[0])):
        if t < opening:
            winner, price = "abc"[t], 0.0
        else:
            rates = estimates()
            winner, second, _ = sorted(bids, key=lambda agent: -bids[agent] * rates[agent])
            price = bids[second] * rates[second] / rates[winner]
        reward = int(ROWS["abc".index(winner)][t])
        utility += (winner == "b") * reward * (0.7 - price)
        learn(winner, reward)
    return utility


def with_river(bid):
    optimizer = pytest.importorskip("river.optim").SGD(0.3)
    model = pytest.importorskip("river.linear_model").LogisticRegression(optimizer, intercept_lr=0)
    return utility_of_b(
        bid,
        lambda: {agent: model.predict_proba_one({agent: 1})[True] for agent in "abc"},
        lambda agent, reward: model.learn_one({agent: 1}, bool(reward)),
        opening=0,
    )


def with_mabwiser(bid):
    mab = pytest.importorskip("mabwiser.mab")
    model = mab.MAB(list("abc"), mab.LearningPolicy.UCB1(alpha=1.0))
    return utility_of_b(
        bid, model.predict_expectations, lambda agent, reward: model.partial_fit([agent], [reward]), 3
    )


@pytest.mark.parametrize("by_hand", [with_river, with_mabwiser])
def test_a_librarys_learner_is_audited_unchanged(by_hand):
    lies = [0.55, 0.65, 0.95]
    gains, asked = (
        [by_hand(bid) - by_hand(0.7) for bid in lies],
        {"agents": ["b"], "bids": lies, "shrink": False},
    )
    result = audit(example(by_hand.__name__, rounds=len(ROWS[0]), rewards={"rows": ROWS}, audit=asked))
    assert any(gains)
    assert [row["mean"] for row in result["gains"]] == pytest.approx(gains)
    assert (statuses(result)["ex_post_ic"] == "violated") == (max(gains) > 0)


@pytest.mark.integration
def test_the_examples_scenarios_run_as_they_are(compiled, tmp_path):
    shutil.copy(compiled["command"][0], tmp_path)
    shutil.copy(EXAMPLES / "program.toml", tmp_path)
    for file in (tmp_path / "program.toml", EXAMPLES / "ucb1.toml"):
        result = run(file)
        built_in = run(result["scenario"] | {"mechanism": {"allocation": "ucb1"}})
        assert means(result, "utility") == pytest.approx(means(built_in, "utility"))


@pytest.mark.slow
def test_ucb1_is_convicted_both_ways_at_default_settings():
    found = statuses(audit(EXAMPLES / "ucb1.toml"))
    assert found["ex_post_ic"] == found["stochastic_ic"] == "violated"
