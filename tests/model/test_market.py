import functools
import gc
import random
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import truthlab
from tests import oracle
from tests.helpers import ENGINES, audit, market, means, run, winners
from tests.tiers import integration, on_each_engine
from truthlab.agents.participants import Advertiser, Consumer, Worker
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose

RULES = {
    "greedy": "greedy",
    "ucb1": "ucb1",
    "horizon": {"name": "ucb1", "clock": "horizon"},
    "explore_then_commit": {"name": "explore_then_commit", "pulls": 1},
}


@given(
    rule=st.sampled_from(sorted(RULES)),
    payment=st.sampled_from(["first_price", "second_price"]),
    kind=st.sampled_from(["ads", "crowd", "grid"]),
    indexing=st.sampled_from(["round", "pull"]),
    bids=st.lists(st.sampled_from([0.0, 0.25, 0.3, 0.5, 0.77, 1.0]), min_size=2, max_size=4),
    seed=st.integers(0, 999),
)
def test_the_mesa_model_plays_as_the_definitions_say(rule, payment, kind, indexing, bids, seed):
    rows = np.random.default_rng(seed).integers(2, size=(len(bids), 15)).tolist()
    scenario = market(RULES[rule], payment, kind=kind, types=bids, rows=rows, rewards={"indexing": indexing})
    expected = [
        oracle.play(rule, payment, kind, indexing == "pull", bids, rows, i)[1] for i in range(len(bids))
    ]
    result = run(scenario, engine="mesa")
    assert means(result, "payment") == pytest.approx(expected)
    assert sum(means(result, "utility")) + result["revenue"]["mean"] == pytest.approx(
        result["welfare"]["mean"]
    )


@pytest.mark.parametrize(
    ("kind", "agent_class"), [("ads", Advertiser), ("crowd", Worker), ("grid", Consumer)]
)
def test_a_step_is_a_round_among_real_agents(kind, agent_class):
    model = truthlab.MarketModel(market(kind=kind, rows=["111", "000"]))
    model.step()
    assert [type(agent) for agent in model.agents] == [agent_class] * 2
    assert [agent.ledger.allocations for agent in model.agents] == [1, 0]
    assert model.round == 1


def test_a_finished_model_is_freed():
    model = truthlab.MarketModel(market())
    while model.running:
        model.step()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


@pytest.mark.integration
def test_results_depend_on_neither_workers_nor_global_seeds():
    scenario = market("ucb1", "resampling", rounds=2000, realizations=1200)
    first = run(scenario, workers=1)
    random.seed(1)
    np.random.seed(1)  # noqa: NPY002
    assert run(scenario, workers=2) == first
    assert means(run(scenario | {"seed": 1}), "reward") != means(first, "reward")


@pytest.mark.integration
def test_an_audit_is_the_same_on_either_engine():
    scenario = market(rounds=6, realizations=30, audit={"bids": 5, "search": 96})
    assert audit(scenario, engine="mesa") == audit(scenario, engine="compiled", workers=2)


def test_one_seed_gives_different_tables():
    scenario = market(rounds=200, rates=(0.5, 0.5), realizations=10)
    runner = Runner(truthlab.load(scenario), "mesa")
    keys = runner.draws(Purpose.PLAY, 0, 10).realizations
    assert len({runner.scenario.rewards.written_out(int(key)).tobytes() for key in keys}) == 10
    assert run(scenario)["agents"][0]["reward"]["stderr"] > 0


def test_a_reward_depends_on_its_key_and_position_alone():
    short = truthlab.load(market(rounds=5)).rewards.written_out(7)
    longer = truthlab.load(market(rounds=50, types=(0.8, 0.6, 0.3))).rewards.written_out(7)
    assert (longer[:2, :5] == short).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_click_in_the_last_round_counts(engine):
    assert means(run(market(rows=["001", "000"]), engine=engine), "reward") == [1, 0]


def mean_utility(rule, kind, types, rates, rounds, agent, bid):
    """By the definitions: over every table, or at known rates the margin over the best rival's score."""
    bids, sign = [*types[:agent], bid, *types[agent + 1 :]], 1 if kind == "ads" else -1
    if rule == "known_rates":
        *scores, own = (
            (b if kind == "ads" else 1.5 - b) * rate
            for b, rate in zip([*bids, types[agent]], [*rates, rates[agent]], strict=True)
        )
        wins = scores.index(max(scores)) == agent
        return wins * rounds * (own - max(scores[:agent] + scores[agent + 1 :], default=0))
    total = 0
    for rows, chance in oracle.tables(rates, rounds):
        units, paid = oracle.play(rule, "second_price", kind, False, bids, rows, agent) if chance else (0, 0)
        total += chance * sign * (types[agent] * units - paid)
    return total


@pytest.mark.parametrize("rule", ["ucb1", "explore_then_commit", *integration("known_rates", "greedy")])
@pytest.mark.parametrize(
    "edge",
    [
        {"rounds": 1},
        {"types": (0.5,), "rates": (0.7,)},
        {"rounds": 2, "types": (0.5, 0.4, 0.3), "rates": (0.7, 0.4, 0.5)},
        {"rates": (0.0, 1.0)},
        {"rates": (0.0, 0.0), "types": (0.0, 0.5)},
        {"types": (0.0, 0.0)},
        {"kind": "grid", "rates": (0.0, 0.0), "types": (1.0, 0.0)},
        {"realizations": 1},
    ],
    ids=str,
)
def test_edge_markets_have_the_gains_of_brute_force(rule, edge):
    usual = {"kind": "ads", "types": (0.8, 0.61), "rates": (0.7, 0.4), "rounds": 4}
    shape = usual | {"realizations": 20} | edge
    scenario = market(RULES.get(rule, rule), **shape)
    utility = functools.cache(functools.partial(mean_utility, rule, *(shape[key] for key in usual)))

    def gains(result):
        liars = [ord(row["agent"]) - ord("a") for row in result["gains"]]
        assert set(liars) == set(range(len(shape["types"])))
        return [
            utility(i, row["bid"]) - utility(i, shape["types"][i])
            for i, row in zip(liars, result["gains"], strict=True)
        ]

    exact = audit(scenario | {"audit": {"method": "exact", "bids": [0.0, 0.3, 1.0]}})
    assert [row["mean"] for row in exact["gains"]] == pytest.approx(gains(exact))
    sampled = audit(scenario | {"audit": {"search": 48}})
    for row, gain in zip(sampled["gains"], gains(sampled), strict=True):
        assert row["lower"] - 1e-9 <= gain <= row["upper"] + 1e-9, row
    assert sum(means(run(scenario), "allocations")) == pytest.approx(shape["rounds"])


def test_ties_go_to_the_agent_listed_first():
    assert winners(market("known_rates", types=(0.5, 0.5), rates=(0.5, 0.5), rounds=3)) == "aaa"
    assert winners(market(types=(0.5, 0.5), rows=["000000", "000000"])) == "ababab"


def test_the_opening_of_explore_then_commit_is_not_cut_short_by_rounding():
    # 1000^(2/3) = 100 rounds, so 50 for the loser.
    assert means(run(market("explore_then_commit", rounds=1000, rates=(1.0, 0.0))), "allocations") == [
        950,
        50,
    ]


@on_each_engine
def test_strategies(engine):
    scenario = market("known_rates", "first_price", rows=["1"] * 2, types=(0.8, 0.1))
    for strategy, bid in [
        ({"name": "shade", "factor": 0.5}, 0.4),
        ({"name": "shade", "factor": 2}, 1.0),
        ({"name": "fixed", "bid": 0.3}, 0.3),
    ]:
        scenario["agents"][0]["strategy"] = strategy
        assert means(run(scenario, engine=engine), "payment") == [bid, 0]


def test_regret_by_hand():
    # Scores are 0.56 and 0.244, and b has one round. Clarke's price is 0.244 a round on average.
    result = run(market({"name": "explore_then_commit", "pulls": 1}, "first_price", rows=["1101", "0000"]))
    assert result["regret"] == {"mean": pytest.approx(0.316), "stderr": 0}
    assert result["revenue_regret"]["mean"] == pytest.approx(4 * 0.244 - 0.8)


def test_without_rates_regret_is_undefined():
    scenario = market(rows=["11", "00"])
    for agent in scenario["agents"]:
        del agent["rate"]
    assert run(scenario)["regret"] == {"mean": None, "stderr": None}
