"""The kernel that ranks in single precision, against the Mesa model."""

import numba
import numpy as np
import pytest

import truthlab
from tests.helpers import market
from tests.tiers import integration
from truthlab.engines.compiled import history
from truthlab.engines.compiled.lanes import layout
from truthlab.engines.compiled.lanes.vectors import inverse_root, use_widest_vectors
from truthlab.engines.compiled.players import Lanes, Plain, RoughLanes
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import GROSS

HAIR = 1e-9  # which single precision cannot see


@pytest.fixture
def only_rough_lanes(monkeypatch, either_serving):
    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)
    monkeypatch.setattr(Plain, "play", None)
    monkeypatch.setattr(RoughLanes, "play", Lanes.play)
    monkeypatch.setattr(Lanes, "play", None)


def assert_as_in_the_model(scenario, lies, draws=2):
    runner = Runner(truthlab.load(scenario), "compiled")
    played, paid = runner.draws(Purpose.PLAY, 0, draws), 0
    for agent in range(min(3, runner.scenario.terms.agents)):
        fast, slow = (each.deviate(played, agent, np.array(lies)) for each in (runner, runner.in_mesa()))
        np.testing.assert_array_equal(fast, slow)
        paid += slow[..., GROSS].sum()
    return paid


@pytest.mark.usefixtures("only_rough_lanes")
@pytest.mark.parametrize(
    "more",
    [
        {"types": [0.9, 0.7, 0.5], "rounds": 300},
        {"types": [0.5] * 4, "rewards": {"indexing": "pull"}},
        {"types": [0.5, 0.5 + HAIR, 0.5 - HAIR, 0.5 + 2 * HAIR], "rates": [0.01] * 4},
        {"types": [0.5, 0.0, 0.0, 0.4]},
        {"types": [0.9, 0.5, -0.0]},
        {"types": [1e-42, 1.00001e-42, 0.99999e-42], "rates": [0.01] * 3},
        {"rows": ["11010" * 4, "10011" * 4]},
    ],
    ids=["plain", "ties", "near ties", "bids of 0", "a bid of -0", "underflow", "a table"],
)
@pytest.mark.parametrize("clock", ["round", "horizon"])
def test_the_liars_ledger_is_the_models_bit_for_bit(more, clock):
    scenario = market({"name": "ucb1", "clock": clock}, **more)
    assert assert_as_in_the_model(scenario, [0.0, 1e-42, 0.5 - HAIR, 0.5, 0.5 + HAIR, 0.8]) > 0


def test_fractions_which_single_precision_would_round_are_left_to_exact_lanes(monkeypatch):
    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)
    monkeypatch.setattr(Plain, "play", None)
    scenario = market("ucb1", rows=[[0.25, 1, 0, 0.7] * 5, [1, 0, 0.1, 0.5] * 5])
    assert assert_as_in_the_model(scenario, [0.0, 1e-42, 0.5 - HAIR, 0.5, 0.5 + HAIR, 0.8]) > 0


def test_the_inverse_root_of_every_count_is_as_close_as_the_margin_assumes():
    @numba.njit
    def roots(counts):
        use_widest_vectors()
        found = np.empty_like(counts)
        for i in range(len(counts)):
            found[i] = inverse_root(counts[i])
        return found

    for counts in np.split(np.arange(1, layout.COUNTED + 1, dtype=np.int32), 16):
        for some in (counts, counts[:3]):  # so few take the scalar instructions
            assert abs(roots(some.astype(np.float32)) * np.sqrt(some) - 1).max() <= 4e-7


def test_more_rounds_than_single_precision_can_count_are_declined(monkeypatch):
    assert np.float32(layout.COUNTED - 1) + np.float32(1) == layout.COUNTED == np.float32(layout.COUNTED + 1)
    monkeypatch.setattr(layout, "COUNTED", 20)
    assert [layout.fits_roughly(truthlab.load(market("ucb1", rounds=n))) for n in (20, 21)] == [True, False]


@pytest.mark.usefixtures("only_rough_lanes")
def test_more_plays_than_lanes_and_an_agent_without_rivals():
    assert assert_as_in_the_model(market("ucb1", rounds=8), np.linspace(0, 1, 23), draws=3) > 0
    assert assert_as_in_the_model(market("ucb1", types=[0.5]), [0.2, 0.9]) == 0


@pytest.mark.integration
@pytest.mark.usefixtures("only_rough_lanes")
@pytest.mark.parametrize("alpha", [4, 1e90], ids=["usual", "overflow"])
def test_psi_ucb_too(alpha):
    scenario = market({"name": "psi_ucb", "alpha": alpha}, types=[0.5, 0.0, 0.6])
    assert assert_as_in_the_model(scenario, [0.0, 0.5, 0.9]) > 0


@pytest.mark.usefixtures("only_rough_lanes")
@pytest.mark.parametrize("plays", [63, 64, 65])
def test_the_last_lane_is_played_where_every_round_is_a_close_call(plays):
    scenario = market("ucb1", types=[0.5] * 3, rates=[0.01] * 3, rounds=9)
    assert assert_as_in_the_model(scenario, 0.5 + HAIR * np.arange(plays), draws=1) > 0


@pytest.mark.usefixtures("only_rough_lanes")
@pytest.mark.parametrize("agents", [2, 5, *integration(64)])
def test_several_agents_are_booked_at_once(agents):
    rng = np.random.default_rng(agents)
    crowd = [{"name": f"n{i}", "value": 0.5, "rate": 0.3} for i in range(agents)]
    runner = Runner(truthlab.load(market("ucb1", agents=crowd, rounds=agents + 60)), "compiled")
    draws, bids = runner.draws(Purpose.PLAY, 0, 5), rng.choice([0.5, 0.5 + HAIR, 0.500002, 0.6], (5, agents))
    for only in (range(agents), [agents - 1, 0]):
        fast, slow = (
            each.final(draws, bids, runner.request(only=only)) for each in (runner, runner.in_mesa())
        )
        np.testing.assert_array_equal(fast, slow)
        assert slow[..., GROSS].any()


RADIUS = """
@index_rule
def it(total, pulls, t, rounds, scale=1.0, inner=1.0, pole=0.0):
    return total / pulls + scale * math.sqrt(inner * (t / (t - pole)) ** 2 / pulls)
"""


@pytest.mark.integration
@pytest.mark.usefixtures("only_rough_lanes")
def test_a_users_radius_may_be_anything(plugin):
    name = plugin(RADIUS)
    for options in ({}, {"scale": -0.1}, {"scale": 0.0}, {"scale": 1e161, "inner": 1e-322}):
        scenario = market({"name": name, **options}, types=[0.5, 0.45, 0.6], rounds=60)
        assert assert_as_in_the_model(scenario, [0.0, 0.5, 0.9]) > 0


@pytest.mark.integration
@pytest.mark.usefixtures("only_rough_lanes")
def test_a_users_radius_that_fails_is_reported_with_its_round(plugin, monkeypatch):
    monkeypatch.delattr(Plain, "play")
    runner = Runner(truthlab.load(market({"name": plugin(RADIUS), "pole": 7})), "compiled")
    with pytest.raises(truthlab.ScenarioError, match="round 7"):
        runner.deviate(runner.draws(Purpose.PLAY, 0, 2), 0, np.array([0.0, 0.5]))


@pytest.mark.parametrize(
    "scenario",
    [
        market("greedy"),
        market("ucb1", kind="crowd"),
        market("ucb1", rewards={"distribution": {"name": "normal", "sd": 1}}),
    ],
)
def test_other_indexes_and_scores_that_can_cancel_are_declined(scenario):
    assert not layout.fits_roughly(truthlab.load(scenario))
