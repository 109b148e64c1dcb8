"""Regret beside manipulability, labels, log axes, and what each kind of report opens with."""

import pytest
from matplotlib.figure import Figure

import truthlab
from tests.helpers import market
from tests.report.pages import opening, shown
from truthlab.scenarios.loading import load

EXACT = {"agents": ["a"], "method": "exact"}
MARKET = {"types": (0.9, 0.6), "rates": (0.6, 0.4)}


def test_regret_also_audits():
    # With a bid of 0.5, a still wins every round. At first price it saves 0.4 on each of 0.6 T clicks.
    mechanisms = [
        {"allocation": "known_rates", "payment": f"{which}_price", "label": which.title()}
        for which in ("first", "second")
    ]
    regret = {"horizons": [2, 5, 30], "mechanisms": mechanisms, "audit": True}
    scenario = market(**MARKET, realizations=4, regret=regret, audit={"agents": ["a"], "bids": [0.3, 0.5]})
    result = truthlab.regret(scenario, engine="mesa", workers=1)
    first, second = result.to_dict()["series"]
    assert [row["gain"]["mean"] for row in first["horizons"]] == pytest.approx([0.48, 1.2, 7.2])
    assert first["exponent"]["gain"]["mean"] == pytest.approx(1)
    assert {(row["status"], row["gain"]["mean"]) for row in second["horizons"]} == {("not_found", 0)}
    assert second["exponent"]["gain"]["mean"] is None
    assert opening(result)[1] == "A lie pays on average under First. None was shown to under Second."
    assert [row["mean gain"].split()[0] for row in shown(result).tables()[0]] == ["7.2", "0"]
    assert list(result.frame()["mechanism"]) == ["First"] * 3 + ["Second"] * 3
    axes = result.plot("manipulability", Figure().add_subplot())
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "symlog")


def test_a_sweep_names_its_mechanism_and_its_points():
    sweep = {"mechanism.allocation.pulls": [1, 300], "Label": ["hasty", "lazy"]}
    scenario = market("explore_then_commit", rounds=600, types=(0.8, 0.1), rates=(1, 0), sweep=sweep)
    result = truthlab.run(scenario | {"realizations": 1}, engine="mesa")
    assert str(result).startswith("explore_then_commit with second_price: a sweep of 2 points")
    assert "at point 2 (lazy)" in opening(result)[0]
    assert list(result.frame()["label"]) == ["hasty", "hasty", "lazy", "lazy"]
    axes = result.plot("sweep:regret", Figure().add_subplot())  # 0.8 and 240
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert result.plot("sweep:welfare", Figure().add_subplot()).get_yscale() == "linear"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"sweep": {"rounds": [5, 6], "label": ["one"]}}, "has 1 labels, and there are 2 points"),
        ({"sweep": {"rounds": [5, 6], "label": ["one", "one"]}}, "same label twice"),
        ({"sweep": {"rounds": [5, 6], "label": ["one", ""]}}, "not blank"),
        ({"sweep": {"label": ["one"]}}, "nothing is swept"),
        ({"regret": {"mechanisms": [{"allocation": "ucb1", "label": "x"}] * 2}}, "same label"),
    ],
)
def test_bad_labels_are_refused(more, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(market(**more))


def test_a_lie_that_pays_only_ex_post_gets_one_answer():
    said = opening(truthlab.audit(market(**MARKET, rounds=4, audit=EXACT | {"types": "stated"})))
    assert said[0] == "Lying can pay on some rewards, but no lie tried pays on average."
    assert any(sentence.startswith("Both can hold") for sentence in said)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        (
            "posted-hiring",
            "A budget of 100 hires {hires:.4g} workers, with {budget_left:.4g} left. The best fixed",
        ),
        (
            "crowd-ccb-s",
            "The majority's answer is right on {accuracy:.0%} of 4 tasks.",
        ),
        (
            "grid-demand-response",
            "Consumers shed a load of {load_shed:.4g} against a shortage of {shortage:.4g}.",
        ),
    ],
)
def test_a_run_opens_with_what_its_mechanism_is_for(name, start):
    small = ["rounds=4", "realizations=1"]
    result = truthlab.run(load(name, small), engine="mesa")
    means = {key: each["mean"] for key, each in result.to_dict()["measures"].items()}
    assert opening(result)[0].startswith(start.format(**means))


def test_a_bid_that_clearly_loses_needs_no_advice():
    audit = {"agents": ["a"], "bids": [1.0], "properties": "stochastic_ic"}
    result = truthlab.audit(market(rounds=100, types=(0.9, 0.7), audit=audit))  # where that bid loses 5
    assert opening(result)[1].endswith("no bid tried has a mean gain above 0.")
    assert result.to_dict()["verdicts"]["stochastic_ic"]["to_decide"] is None


def test_strategies_are_listed_in_order_of_rank():
    # Only a bid below 0.6 loses round 3, which makes the click cheaper, and a bid of 0.1 loses the click too.
    strategies = [{"name": "shade", "factor": factor} for factor in (0.1, 0.99, 0.5)]
    scenario = market(types=(1, 0.6), rows=["0001", "0000"], compare={"agent": "a", "strategies": strategies})
    rows = shown(truthlab.compare(scenario, engine="mesa")).tables()[0]
    assert [(row["rank"], row["strategy of a"]) for row in rows] == [
        ("1", "shade(factor=0.5)"),
        ("2", "shade(factor=0.99)"),
        ("3", "shade(factor=0.1)"),
    ]
