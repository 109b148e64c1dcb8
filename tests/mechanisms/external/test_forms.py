"""Mechanisms that own their loop or work on arrays, and what every class is offered."""

import gc
import math
import re
import sys
import types

import numpy as np
import pytest
from scipy import stats

import truthlab
from tests.helpers import ROOT, audit, market, means, run, statuses
from tests.mechanisms.external.examples import EXAMPLES, FORMS
from truthlab import Award, BatchMechanism, Mechanism
from truthlab.markets.streams import uniform
from truthlab.mechanisms.external.batch import RowGenerator

THOMPSON = f"{ROOT / 'src/truthlab/cli/starters/batch.py'}:Thompson"
ROWS = ["1011", "0110"]


class UntilSpent(Mechanism):
    def __init__(self, terms, rng, budget=5.0):
        self.left, self.seen = budget, []

    def play(self, bids, award):
        first, second = sorted(bids, key=bids.get)[:2]
        while self.left >= bids[second]:
            try:
                self.seen += award([Award(first, price=bids[second])])
            except Exception:
                self.left = 0
            self.left -= bids[second]

    def settle(self):
        return {"b": sum(self.seen)}


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize(("budget", "tasks", "successes"), [(1.2, 2, 1), (50, 4, 3), (0.1, 0, 0)])
def test_a_loop_ends_with_its_budget_or_with_the_rounds_and_sees_every_reward(
    budget, tasks, successes, engine
):
    rule = {"name": UntilSpent, "budget": budget}
    result = run(market(rule, kind="crowd", types=(0.2, 0.5), rows=ROWS), engine=engine)
    assert means(result, "allocations") == [tasks, 0]
    assert means(result, "payment") == [0.5 * tasks, successes]


def test_what_needs_new_bids_does_not_apply_to_a_loop():
    scenario = market(FORMS["play"], audit={"properties": ["dynamic_ic"]})
    assert statuses(audit(scenario)) == {"dynamic_ic": "not_applicable"}
    with pytest.raises(truthlab.ScenarioError, match="takes one bid for all rounds"):
        truthlab.load(scenario | {"bidding": "each_round"})


@pytest.mark.parametrize("form", ["play", "arrays"])
def test_random_ties_are_refused_where_agents_keep_one_order(form):
    with pytest.raises(truthlab.ScenarioError, match=r"mechanism.ties: .*break ties with the rng"):
        truthlab.load(market(mechanism={"allocation": FORMS[form], "ties": "random"}))


def test_a_loop_that_is_left_unfinished_is_freed():
    ended = []

    class Endless(Mechanism):
        def play(self, bids, award):
            try:
                while True:
                    award([])
            finally:
                ended.append(self)

    model = truthlab.MarketModel(market(Endless))
    model.step()
    before = len(ended)
    del model
    gc.collect()
    assert len(ended) == before + 1


LOOP = """
class it(Mechanism):
    def play(self, bids, award):
        for t in range(1, 99):
            try:
                award([Award("a", 0.1)] if t < 3 else {awards})
            except {caught}:
                pass
"""
ARRAYS = """
class it(BatchMechanism):
    def __init__(self, terms, rng, plays):
        self.first, self.price, self.rng = np.zeros((plays, 1), int), np.full((plays, 1), 0.1), rng

    def allocate(self, round):
        return (self.first, self.price) if round.t < 3 else ({answer})
"""


def refusal(name, engine="auto", slots=(1, 0.5), **more):
    scenario = market({"name": name, "slots": slots}, types=(0.8, 0.61, 0.2), rounds=6, **more)
    scenario["mechanism"]["reserve"] = 0.3
    with pytest.raises(truthlab.ScenarioError) as caught:
        truthlab.audit(scenario, engine=engine)
    return str(caught.value)


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize(
    ("awards", "caught", "message"),
    [
        ('[Award("z", 0.1)]', "Exception", "round 3: .*'z' does not exist"),
        ('[Award("c", 0.1)]', "Exception", "round 3: .*'c', who is absent"),
        ('[Award("a", 0.1)] * 2', "Exception", "round 3: .*one agent twice"),
        ("[]", "BaseException", "round 6: .*swallowed the end of the auction"),
    ],
)
def test_a_loops_fault_is_named_at_its_award(awards, caught, message, engine, plugin, capfd):
    found = refusal(plugin(LOOP.format(awards=awards, caught=caught)), engine)
    assert re.search(f"mine.py, line 6, {message}", found), found
    gc.collect()
    assert not capfd.readouterr().err


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("self.first", "give the winners and their prices"),
        ("self.first.repeat(3, 1), 0.1", r"winners have the shape \(\d+, 3\)"),
        ("0, 0.1", r"winners have the shape \(\)"),
        ("self.first, self.price[:, 0]", "prices or fees have the shape"),
        ("self.price, self.price", "give whole numbers"),
        ("self.first + 3, self.price", "a winner does not exist"),
        ("self.first - 2, self.price", "a winner does not exist"),
        ("self.first + 2, self.price", "a winner is absent"),
        ("self.first.repeat(2, 1), 0.1", "one agent twice"),
        ("self.first + [-1, 0], 0.1", "below an empty one"),
        ("self.first, self.price * np.nan", "NaN or infinite"),
        ("round.bids.fill(0)", "read-only"),
        ("self.rng.beta(self.price * 0, 1)", "above 0"),
    ],
)
def test_a_batchs_fault_is_named_with_its_line_and_round(answer, message, engine, plugin):
    found = refusal(plugin(ARRAYS.format(answer=answer)), engine)
    assert re.search(f"mine.py, line 7, round 3: .*{message}", found), found


@pytest.mark.parametrize("more", [{}, {"rows": ["101101", "011011", "110001"]}], ids=["drawn", "fixed"])
@pytest.mark.parametrize(
    "price",
    [
        "np.nanmean(round.bids[:, 0]) / 2",
        "np.random.random(self.price.shape)",
        "self.price / len(self.price)",
    ],
)
def test_rows_that_affect_each_other_are_refused(price, more, plugin):
    found = refusal(plugin(ARRAYS.format(answer=f"self.first, {price}")), **more)
    assert re.search(r"mine.py, line \d+, round \d: .*depends on (the rest of )?its batch", found), found


def test_rows_that_are_pooled_only_late_are_refused(plugin):
    source = ARRAYS.format(answer="self.first, self.price / len(self.price)").replace("< 3", "< 150")
    with pytest.raises(truthlab.ScenarioError, match="round 150: a play depends on the rest of its batch"):
        truthlab.run(market(plugin(source), rounds=200))


def test_a_rows_numbers_have_their_distributions_and_do_not_depend_on_its_batch():
    def numbers(coins):
        rng, ones = RowGenerator(coins), np.ones((len(coins), 4))
        return rng.random(4), rng.normal(2 * ones, 3.0), rng.beta(0.5 * ones, 3 * ones), rng.random(4)

    coins = np.arange(1000)
    found = numbers(coins)
    for own, law in zip(
        found, (stats.uniform(), stats.norm(2, 3), stats.beta(0.5, 3), stats.uniform()), strict=True
    ):
        assert stats.kstest(own.ravel(), law.cdf).pvalue > 0.001
    assert abs(np.corrcoef(found[0].ravel(), found[3].ravel())[0, 1]) < 0.05
    np.testing.assert_array_equal(np.array(found)[:, [7, 3]], numbers(coins[[7, 3]]))


def test_thompson_on_arrays_gains_exactly_nothing_when_the_lie_is_the_truth():
    scenario = market(THOMPSON, compare={"agent": "a", "strategies": [{"name": "fixed", "bid": 0.8}]})
    (row,) = truthlab.compare(scenario).to_dict()["strategies"]
    assert row["gain"]["mean"] == row["revenue"]["mean"] == 0
    assert row["utility"]["stderr"] > 0


@pytest.mark.integration
def test_thompson_on_arrays_gives_equal_bytes_on_one_and_two_workers():
    scenario = market(
        THOMPSON, rounds=1000, realizations=6000, audit={"agents": ["a"], "bids": [0.6, 0.8], "search": 0}
    )
    alone, shared = (truthlab.audit(scenario, workers=workers).to_dict() for workers in (1, 2))
    assert alone == shared
    assert [row["mean"] > 0 for row in alone["gains"]] == [True, False]


class Throttled(Mechanism):
    """Shows the first ad until half of its budget is gone."""

    def __init__(self, terms, rng):
        self.half = terms.budgets["a"] / 2
        assert terms.budgets["b"] == math.inf

    def allocate(self, round):
        return Award("a" if round.budgets_left["a"] > self.half else "b", 0.5)


class ThrottledRows(BatchMechanism):
    def __init__(self, terms, rng, plays):
        self.half = terms.budgets[0] / 2

    def allocate(self, round):
        return 1 * (round.budgets_left[:, 0] <= self.half), 0.5


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize("rule", [Throttled, ThrottledRows])
def test_a_mechanism_sees_what_is_left_of_budgets(rule, engine):
    scenario = market(rule, rows=["10111", "11111"])
    scenario["agents"][0]["budget"] = 2
    assert means(run(scenario, engine=engine), "allocations") == [3, 2]


class HiresFirst(Mechanism):
    def allocate(self, round):
        return [Award("a", 1.0)]


class Benchmarked(HiresFirst):
    def benchmark(self, types, rates):
        return sum(1.5 * rates[agent] - cost for agent, cost in types.items())


class BenchmarkedRows(BatchMechanism):
    def allocate(self, round):
        return np.zeros(len(round.bids), int), 1.0

    def benchmark(self, types, rates):
        return np.nansum(1.5 * rates - types, axis=1)


@pytest.mark.parametrize("rule", [Benchmarked, BenchmarkedRows])
@pytest.mark.parametrize(("keys", "rounds"), [({}, 10), ({"active": [1, 4]}, 4)])
def test_a_benchmark_defines_regret_where_winners_are_a_set(rule, keys, rounds):
    scenario = market(rule, kind="crowd", types=(0.2, 0.5), rounds=10, regret={"horizons": [10]})
    scenario["agents"][1] |= keys
    (row,) = truthlab.regret(scenario).to_dict()["series"][0]["horizons"]
    assert row["regret"]["mean"] == pytest.approx(rounds * (1.5 * 0.4 - 0.5))  # what b would have added


def test_regret_without_a_benchmark_is_refused_with_its_name():
    with pytest.raises(truthlab.ScenarioError, match=r"benchmark\(self, types, rates\)"):
        truthlab.regret(market(HiresFirst, kind="crowd"))


class StandIn:
    """The part of PyTorch's generator that is used, where PyTorch is not installed."""

    def __init__(self):
        self.manual_seed(5)

    def manual_seed(self, seed):
        self.state = np.array([seed, 0])

    def initial_seed(self):
        return int(self.state[0])

    def get_state(self):
        return types.SimpleNamespace(numpy=self.state.copy().copy)

    def set_state(self, state):
        self.state = state.numpy()

    def rand(self, size):
        self.state[1] += 1
        return [uniform(*self.state)] * size


@pytest.fixture
def torch(monkeypatch):
    try:
        import torch
    except ImportError:
        own = StandIn()
        torch = types.SimpleNamespace(default_generator=own, rand=own.rand, manual_seed=own.manual_seed)
        monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


TORCH = """
import torch
class it(Mechanism):
    def __init__(self, terms, rng):
        {start}

    def allocate(self, round):
        return Award("a" if float(torch.rand(1)[0]) < 0.25 else "b", 0.0)
"""


def test_pytorchs_generator_is_seeded_for_each_play_and_put_back(torch, plugin):
    before, scenario = (
        torch.default_generator.get_state().numpy().copy(),
        market(plugin(TORCH.format(start="pass"))),
    )
    result = run(scenario)
    assert result["scenario"]["mechanism"]["coins"]
    assert result["agents"][0]["allocations"]["stderr"] > 0
    assert means(result, "allocations")[0] == pytest.approx(5, abs=0.5)
    assert means(result, "allocations") == means(run(scenario, engine="mesa"), "allocations")
    np.testing.assert_array_equal(torch.default_generator.get_state().numpy(), before)


def test_a_fixed_seed_of_pytorch_is_refused(torch, plugin):
    with pytest.raises(truthlab.ScenarioError, match="same random numbers, from PyTorch"):
        run(market(plugin(TORCH.format(start="torch.manual_seed(0)"))))


def test_the_crowd_example_hires_its_team_until_the_budget_is_spent():
    rule = {"name": f"{EXAMPLES / 'crowd.py'}:UntilSpent", "budget": 2.5}
    scenario = market(
        rule, kind="crowd", types=(0.2, 0.3, 0.4), rows=["0111", "1111", "1111"], reward_value=1
    )
    # a and b are hired at c's cost. Then a's estimate is 1/2, so b and c get 1 - (0.5 - 0.2), once.
    result = run(scenario)
    assert means(result, "payment") == pytest.approx([0.4, 1.1, 0.7])
    assert result["regret"]["mean"] == pytest.approx(4 * (0.5 + 0.1) - (0.5 + 2 * 0.1 + 0.1))


def test_the_three_slot_example_starts_at_generalised_second_prices():
    rule = {"name": f"{EXAMPLES / 'three_slots.py'}:Logistic", "slots": [1, 0.6, 0.35]}
    result = run(market(rule, types=(0.5, 0.9, 0.2, 0.7), rounds=1))
    assert means(result, "payment") == pytest.approx([0.35 * 0.7 * 0.2, 0.4 * 0.7, 0, 0.6 * 0.6 * 0.5])


@pytest.mark.integration
@pytest.mark.parametrize("name", ["crowd", "three_slots"])
def test_the_examples_are_convicted_with_witnesses_that_replay(name):
    verdict = audit(EXAMPLES / f"{name}.toml")["verdicts"]["ex_post_ic"]
    assert verdict["status"] == "violated"
    assert truthlab.replay(verdict["smallest"]).to_dict()["gain"]["mean"] > 0
