"""`MarketModel` behaves as a Mesa user expects."""

import copy
import gc
import pickle
import re
import subprocess
import sys
import weakref

import mesa
import numpy as np
import pytest

import truthlab
from tests.helpers import ROOT, market, means, run
from tests.mechanisms.external.examples import UCB1, Lottery, Vickrey
from truthlab import MarketModel


def utilities(model):
    return model.agents.get("utility")


def finished(model):
    model.run_model()
    return model


@pytest.mark.parametrize("rule", ["ucb1", "thompson", Lottery])
def test_it_plays_the_realizations_of_run(rule):
    scenario = market(rule, rounds=30, realizations=3)
    each = [
        [agent.ledger.allocations for agent in finished(MarketModel(scenario, n)).agents]
        for n in np.arange(3)
    ]
    assert np.mean(each, axis=0) == pytest.approx(means(run(scenario, engine="mesa"), "allocations"))


@pytest.mark.parametrize("payment", ["second_price", "myerson"])
def test_it_ends_with_the_utilities_of_run_on_fixed_rewards(payment):
    scenario = market("ucb1", payment, rows=["10110011", "01101110"])
    assert utilities(finished(MarketModel(scenario))) == pytest.approx(means(run(scenario), "utility"))


def test_it_stops_after_the_last_round():
    model = MarketModel(market(Vickrey, rows=["101", "111"]))
    assert isinstance(model, mesa.Model)
    assert model.agents.get("name") == ["a", "b"]
    seen = []
    for _ in range(5):
        model.step()
        seen.append((model.round, model.running, round(utilities(model)[0], 9)))
    assert seen == [(1, True, 0.19), (2, True, 0.19), *[(3, False, 0.38)] * 3]


class Collecting(MarketModel):
    def __init__(self, value, **keywords):
        super().__init__(market(Vickrey, types=(value, 0.5), rows=["101", "111"]), **keywords)
        self.datacollector = mesa.DataCollector({"round": "round"}, {"name": "name", "utility": "utility"})
        self.datacollector.collect(self)

    def step(self):
        super().step()
        self.datacollector.collect(self)


def test_a_subclass_collects_data_and_runs_in_a_batch():
    frame = finished(Collecting(0.75)).datacollector.get_agent_vars_dataframe()
    assert frame[frame.name == "a"].utility.tolist() == [0, 0.25, 0.25, 0.5]
    rows = mesa.batch_run(
        Collecting, {"value": [0.75, 1.0]}, data_collection_period=1, display_progress=False
    )
    assert [row["utility"] for row in rows if (row["name"], row["Step"]) == ("a", 2)] == [0.25, 0.5]


def test_the_manuals_subclass_runs_in_a_batch():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(encoding="utf-8"), re.DOTALL
    )
    scope = {"mesa": mesa, "truthlab": truthlab}
    exec(next(block for block in blocks if "batch_run" in block), scope)
    assert {(row["realization"], row["name"]) for row in scope["rows"]} == {
        (n, a) for n in range(3) for a in "abc"
    }


def test_rng_stands_for_the_scenarios_seed():
    seeded, other = (utilities(finished(MarketModel(market(seed=seed)))) for seed in (7, 0))
    assert utilities(finished(MarketModel(market(), rng=7))) == seeded != other


HELPED = """
from helper import Tally
class it(Mechanism):
    def __init__(self, terms, rng):
        self.tally, self.rng = Tally(), rng
    def allocate(self, round):
        self.tally.rounds += 1
        return Award(self.rng.choice(list(round.bids)), np.random.random() / self.tally.rounds)
"""
INDEX = "@index_rule\ndef it(total, pulls, t, rounds):\n    return (total + 1) / pulls"
SHADING = "@strategy\ndef it(me, share=0.9):\n    return share * me.private_type"


@pytest.mark.parametrize("rule", ["ucb1", Lottery, HELPED, INDEX], ids=["built in", "class", "file", "index"])
def test_a_copied_or_pickled_model_goes_on_as_the_original(rule, plugin, tmp_path):
    (tmp_path / "helper.py").write_text("class Tally:\n    rounds = 0")
    scenario = market(plugin(rule) if rule in (HELPED, INDEX) else rule, rounds=30)
    if rule == INDEX:
        scenario["agents"][0]["strategy"] = plugin(SHADING, "shading.py")
    model = MarketModel(scenario)
    for _ in range(10):
        model.step()
    pickled, copied = pickle.dumps(model), copy.deepcopy(model)
    expected = utilities(finished(model))
    assert utilities(finished(pickle.loads(pickled))) == utilities(finished(copied)) == expected
    if rule == HELPED:
        script = "import pickle, sys; m = pickle.load(sys.stdin.buffer); m.run_model()"
        script += "; print(m.agents.get('utility'))"
        done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, check=True)
        assert done.stdout.decode().strip() == str(expected)


def test_a_model_of_a_program_says_why_it_cannot_be_pickled():
    with pytest.raises(TypeError, match="the program holds its state"):
        pickle.dumps(MarketModel(market({"command": [sys.executable, "-c", "input()"]})))


def test_a_subclasss_own_agent_steps_and_has_a_number_of_its_own():
    class Watcher(mesa.Agent):
        rounds = 0

        def step(self):
            self.rounds += 1

    model = MarketModel(market(rounds=4))
    watcher = Watcher(model)
    assert (finished(model).agents.get("unique_id"), watcher.rounds) == ([1, 2, 3], 4)
    freed = weakref.ref(model)
    del model, watcher
    gc.collect()
    assert freed() is None


@pytest.mark.parametrize("rule", ["ucb1", UCB1])
def test_a_removed_agent_is_absent_from_then_on(rule):
    scenario = market(rule, rounds=12, types=(0.8, 0.7, 0.6))
    model = MarketModel(scenario)
    everyone = list(model.agents)
    for _ in range(5):
        model.step()
    everyone[0].remove()
    assert finished(model).agents.get("name") == ["b", "c"]
    scenario["agents"][0]["active"] = [1, 5]
    assert [agent.utility for agent in everyone] == utilities(finished(MarketModel(scenario)))


def test_models_that_are_stepped_in_turn_keep_their_own_coins():
    scenario = market(Lottery, rounds=30)
    models = [MarketModel(scenario, number) for number in range(2)]
    for _ in range(30):
        for model in models:
            np.random.random()  # noqa: NPY002
            model.step()
    assert list(map(utilities, models)) == [utilities(finished(MarketModel(scenario, n))) for n in range(2)]


@pytest.mark.parametrize(("more", "realization"), [({"auctions": 2}, 0), ({}, -1), ({}, 0.5)])
def test_what_it_cannot_play_is_refused(more, realization):
    with pytest.raises(truthlab.ScenarioError, match=next(iter(more), "realization")):
        MarketModel(market(**more), realization)
