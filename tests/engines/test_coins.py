"""A rare rebate is in every mean, and so in every standard error."""

import numpy as np
import pytest

import truthlab
from tests.helpers import market, run
from tests.tiers import integration

RARE = {"name": "resampling", "mu": 0.001}


def sure(rivals=1, **more):
    """Ads that are always clicked. Myerson's price is the best rival's bid of 0.5, but for mu."""
    values = (0.8, 0.5, *[0.1] * (rivals - 1))
    agents = [{"name": "ab"[i] if i < 2 else i, "value": value, "rate": 1} for i, value in enumerate(values)]
    return market("known_rates", RARE, agents=agents, rounds=10) | more


def close(estimate, mean):
    return (
        estimate["mean"] == pytest.approx(mean, abs=4 * estimate["stderr"] + 0.02) and estimate["stderr"] < 1
    )


@pytest.mark.parametrize(
    "more", [{}, {"auctions": 100, "realizations": 8}, *integration({"rivals": 30})], ids=str
)
def test_run_counts_the_rebate(more):
    result = run(sure(**more))
    assert close(result["revenue"], 5)
    assert close(result["agents"][0]["utility"], 3)
    assert sum(agent["allocations"]["mean"] for agent in result["agents"]) == pytest.approx(10)


def test_so_do_the_other_verbs():
    shade = {"name": "fixed", "bid": 0.6}
    (row,) = truthlab.compare(sure(compare={"agent": "a", "strategies": [shade]})).to_dict()["strategies"]
    assert close(row["revenue"], 0)
    game = truthlab.game(sure(game={"agents": ["a", "b"], "strategies": [shade]})).to_dict()
    assert close(game["profiles"][0]["revenue"], 5)
    (series,) = truthlab.regret(sure(regret={"horizons": [10]})).to_dict()["series"]
    assert close(series["horizons"][0]["revenue_regret"], 0)


def test_so_do_a_crowds_measures_and_play_round_by_round():
    # One worker who is always hired is paid the top of the range on average.
    scenario = market(
        "ucb_procurement", RARE, kind="crowd", types=(0.2,), rates=(1,), rounds=4, reward_value=9
    )
    assert run(scenario, engine="mesa")["measures"]["buyer_utility"]["mean"] == pytest.approx(4 * (9 - 1))
    scenario["agents"][0]["strategy"] = {"name": "withholding", "share": 0}
    assert run(scenario, engine="mesa")["agents"][0]["payment"]["mean"] == pytest.approx(4)


@pytest.mark.slow
def test_the_standard_error_of_the_revenue_covers_its_mean():
    # A moved bid is its own times U^(1 / (1 - mu)). On average a winner pays its least winning bid.
    mu = 0.01
    rng, size = np.random.default_rng(0), 2_000_000
    a, b = (np.where(rng.random(size) < mu, rng.random(size) ** (1 / (1 - mu)), 1) for _ in range(2))
    revenue = 0
    for bid, needed in ((0.8, 0.5 * b / a), (0.5, 0.8 * a / b)):
        revenue += 10 * needed[needed < bid].sum() / size
    scenario = sure(realizations=100, mechanism={"allocation": "known_rates", "payment": RARE | {"mu": mu}})
    found = [run(scenario | {"seed": seed})["revenue"] for seed in range(200)]
    covered = sum(abs(each["mean"] - revenue) <= 3 * each["stderr"] for each in found)
    assert covered >= 190
