"""A class is audited as it is, and its coins are found without being declared."""

import copy
import random
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import truthlab
from tests.helpers import ROOT, audit, market, means, run, statuses
from tests.mechanisms.external.examples import FORMS, UCB1, Lottery, Vickrey
from truthlab import Award, Mechanism
from truthlab.testing import assert_truthful

STRATEGIES = ["truthful", {"name": "shade", "factor": 0.7}]
TABLES = {
    "run": {},
    "compare": {"compare": {"agent": "a", "strategies": STRATEGIES}},
    "game": {"game": {"agents": ["a", "b"], "strategies": STRATEGIES}, "audit": {"max_samples": 12}},
    "regret": {"regret": {"horizons": [4, 8, 12]}},
}


def all_means(data, skipped):
    if isinstance(data, list):
        return [mean for item in data for mean in all_means(item, skipped)]
    if not isinstance(data, dict):
        return []
    inner = [item for key, item in data.items() if key != skipped]
    return [data["mean"]] if "mean" in data else all_means(inner, skipped)


@pytest.mark.parametrize(
    ("verb", "more"),
    [*TABLES.items(), ("run", {"sweep": {"seed": [1, 2]}}), ("run", {"auctions": 3})],
)
def test_every_verb_gives_the_built_in_rules_numbers(ucb1, verb, more):
    own, built_in = (
        getattr(truthlab, verb)(market(rule, rounds=12, realizations=6, **more)).to_dict()
        for rule in (ucb1, "ucb1")
    )
    skipped = "regret" if verb == "game" else ""  # its sample grows with the bounds on prices, which differ
    assert len(all_means(own, skipped)) >= 3
    assert all_means(own, skipped) == pytest.approx(all_means(built_in, skipped), abs=1e-9)


@pytest.mark.parametrize(
    ("agent", "mechanism", "more"),
    [
        ({"presence": 0.6}, {}, {}),
        ({"rate": {"ramp": [0.9, 0.1]}}, {}, {}),
        ({"budget": 2.0, "strategy": "pacing"}, {}, {"bidding": "each_round"}),
        ({}, {"payment": "resampling"}, {}),
        ({}, {"payment": "myerson"}, {"realizations": 1, "rounds": 5}),
    ],
)
def test_markets_and_payments_give_the_built_in_rules_utilities(ucb1, agent, mechanism, more):
    if ucb1 == FORMS["play"] and agent.keys() & {"presence", "budget"}:
        pytest.skip("this loop takes its bids once")

    def utilities(rule):
        scenario = market(rule, rounds=12, realizations=6) | more
        scenario["agents"][0] |= agent
        scenario["mechanism"] |= mechanism
        return means(run(scenario), "utility")

    assert utilities(ucb1) == pytest.approx(utilities("ucb1"), abs=1e-9)


@pytest.mark.parametrize("ucb1", ["class", "program"], indirect=True)
def test_random_ties_shuffle_the_bids(ucb1):
    def first_winner_is_a(ties):
        scenario = market(ucb1, rounds=1, types=(0.5, 0.5), realizations=100)
        scenario["mechanism"]["ties"] = ties
        return means(run(scenario), "allocations")[0]

    assert first_winner_is_a("first") == 1
    assert 0.3 < first_winner_is_a("random") < 0.7  # four standard errors


@pytest.mark.parametrize(("kind", "paid"), [("ads", 0.5 * 2 + 0.1 * 3 + 7), ("crowd", 0.5 * 3 + 0.1 * 3 + 7)])
def test_options_prices_fees_and_a_settlement_are_booked(kind, paid):
    class Posted(Mechanism):
        def __init__(self, terms, rng, Tariff):
            self.tariff = Tariff

        def allocate(self, round):
            return Award("a", *self.tariff["each"])

        def settle(self):
            return {"a": self.tariff.pop("last")}

    rule = {"name": Posted, "Tariff": {"each": [0.5, 0.1], "last": 7}}
    assert means(run(market(rule, kind=kind, rows=["101", "111"])), "payment") == pytest.approx([paid, 0])


@pytest.mark.parametrize(
    "half", [np.array(0.5), np.array([0.5]), np.float32(0.5), Decimal("0.5"), Fraction(1, 2)]
)
def test_money_is_any_real_number(half):
    class Posted(Mechanism):
        def allocate(self, round):
            return [Award("a", half, half)]

        def settle(self):
            return {"b": half}

    assert means(run(market(Posted, rows=["101", "111"])), "payment") == [0.5 * 2 + 0.5 * 3, 0.5]


def test_a_budget_rules_out_only_a_settlement_that_pays():
    class Settling(Vickrey):
        def __init__(self, terms, rng, last):
            self.last = last

        def settle(self):
            return self.last

    def budgeted(last):
        scenario = market({"name": Settling, "last": last}, rows=["11", "11"])
        scenario["agents"][0]["budget"] = 10
        return scenario

    assert means(run(budgeted({})), "payment") == pytest.approx([2 * 0.61, 0])
    with pytest.raises(truthlab.ScenarioError, match=r"budget: .*settles at the end"):
        run(budgeted({"a": 1}))
    with pytest.raises(truthlab.ScenarioError, match="settles"):
        truthlab.MarketModel(budgeted({"a": 1})).run_model()


def test_the_readmes_class_takes_the_readmes_option(tmp_path):
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r'title="mine.py"\n(.*?)```', page, re.DOTALL)[1])
    (tmp_path / "s.toml").write_text(f"""
        market = "ads"
        rounds = 2
        agents = [{{ name = "a", value = 0.9 }}, {{ name = "b", value = 0.3 }}]
        rewards.rows = ["11", "11"]
        mechanism.{re.search(r"`(allocation = .*?prior = 2 })`", page)[1]}
    """)
    # In round 2, a's estimate is (2 + 1) / 2 and b's is 2.
    assert means(run(tmp_path / "s.toml"), "payment") == pytest.approx([0.3 + 0.3 * 2 / 1.5, 0])


def test_a_truthful_class_is_verified_exactly_and_passes_a_test_suites_audit():
    result = assert_truthful(market(Vickrey, rounds=3, audit={"method": "exact", "bids": 5})).to_dict()
    assert set(statuses(result).values()) == {"verified"}


@pytest.mark.slow
def test_an_untruthful_class_fails_a_test_suites_audit():
    with pytest.raises(AssertionError, match="ex_post_ic is violated"):
        assert_truthful(market(UCB1, rows=["1111"] * 2, audit={"agents": ["a"]}), require="ex_post_ic")


@pytest.mark.parametrize("source", ["numpy", "random", "rng"])
def test_coins_are_found_shared_by_truth_and_lie_and_put_back(source):
    scenario = market({"name": Lottery, "source": source}, rounds=6, realizations=20)
    scenario["compare"] = {"agent": "a", "strategies": [{"name": "fixed", "bid": 0.8}]}
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    result = truthlab.compare(scenario).to_dict()
    assert random.random() == random.Random(5).random()
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002
    assert result["scenario"]["mechanism"]["coins"]
    row = result["strategies"][-1]
    assert row["gain"]["mean"] == row["revenue"]["mean"] == 0 < row["utility"]["stderr"]


def test_a_class_that_is_truthful_over_its_coins_is_not_convicted():
    asked = {"agents": ["a"], "bids": [0.3, 0.6, 0.8, 1.0], "search": 6, "max_samples": 256}
    result = audit(market(Lottery, rounds=4, realizations=40, audit=asked))
    assert set(statuses(result).values()) == {"not_found"}
    assert next(row["mean"] for row in result["gains"] if row["bid"] == 0.8) == 0


class OnlyAgainstALie(Vickrey):
    def allocate(self, round):
        return Lottery(None, np.random).allocate(round) if round.bids["a"] < 0.5 else super().allocate(round)


class FromACopy(Lottery):
    def __init__(self, terms, rng):
        self.draw = copy.deepcopy(rng).random


@pytest.mark.parametrize("rule", [OnlyAgainstALie, FromACopy])
def test_coins_that_the_trial_misses_are_found_later(rule):
    scenario = market(rule, rows=["1111"] * 2, realizations=8, audit={"bids": [0.3], "max_samples": 1024})
    assert "coins" not in truthlab.load(scenario).to_dict()["mechanism"]
    result = audit(scenario)
    assert result["scenario"]["mechanism"]["coins"]
    assert statuses(result)["ex_post_ic"] == "not_found"


@pytest.mark.parametrize("where", ["class", "object"])
def test_declared_prices_keep_a_rare_rebate_from_convicting(where):
    class Rebating(Mechanism):
        """Charges the bid, and once in 1,000 plays gives back what makes that the second price."""

        prices = (-1000, 1) if where == "class" else None

        def __init__(self, terms, rng):
            self.prices, self.lucky = (-1000, 1), rng.random() < 0.001

        def allocate(self, round):
            ((agent, second, _),) = Vickrey.allocate(self, round)
            return Award(agent, round.bids[agent] - self.lucky * 1000 * (round.bids[agent] - second))

    asked = {
        "agents": ["a"],
        "bids": [0.65],
        "max_samples": 100,
        "search": 0,
        "properties": ["stochastic_ic"],
    }
    assert statuses(audit(market(Rebating, rounds=4, realizations=100, audit=asked))) == {
        "stochastic_ic": "undecided"
    }
