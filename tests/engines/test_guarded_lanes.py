"""A user's index in lanes, where agents come late, run out of money or miss a reserve."""

import numpy as np
import pytest

import truthlab
from tests.helpers import market
from truthlab.engines.compiled import history
from truthlab.engines.compiled.lanes import layout
from truthlab.engines.compiled.players import Plain
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import ALLOCATIONS

INDEX = """
@index_rule
def it(total, pulls, t, rounds, scale=1.0, unfit_until=0, unfit_from=99, least=0):
    assert pulls >= least
    if t <= unfit_until or t >= unfit_from:
        return math.nan
    return scale * min(total / pulls + math.sqrt(math.log(t) / pulls), 1.5)
"""


@pytest.fixture
def runner_of(plugin, monkeypatch):
    name = plugin(INDEX)
    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)

    def make(**options):
        scenario = market({"name": name, **options}, types=[0.8, 0.7, 0.6, 0.1, 0.75], rounds=40)
        scenario["mechanism"]["reserve"] = 0.2
        scenario["agents"][0]["budget"] = 2.5
        scenario["agents"][4] |= {"active": [12, 30], "presence": 0.7}
        return Runner(truthlab.load(scenario), "compiled")

    return make


def lies_of(runner, agent):
    return runner.deviate(runner.draws(Purpose.PLAY, 0, 3), agent, np.linspace(0, 1, 9))


@pytest.mark.integration
@pytest.mark.parametrize(
    "options", [{}, {"scale": 1e300}, {"unfit_until": 2}], ids=["plain", "huge", "NaN in the opening"]
)
def test_it_plays_as_in_the_model(runner_of, options, monkeypatch):
    monkeypatch.setattr(Plain, "play", None)
    runner = runner_of(**options)
    for agent in (0, 1, 4):
        slow = lies_of(runner.in_mesa(), agent)
        assert slow[:, 0, ALLOCATIONS].max() == 0 < slow[:, -1, ALLOCATIONS].min()
        np.testing.assert_array_equal(lies_of(runner, agent), slow)


@pytest.mark.integration
def test_an_index_that_refuses_a_record_that_no_play_asks_about_is_played_all_the_same(runner_of):
    runner = runner_of(least=1)
    np.testing.assert_array_equal(lies_of(runner, 1), lies_of(runner.in_mesa(), 1))


def test_an_index_that_might_never_end_on_such_a_record_is_declined(plugin):
    source = """
    @index_rule
    def it(total, pulls, t, rounds):
        width = math.log(math.log(t)) / pulls  # negative in round 2, which explores
        while not 0 <= width < 1:
            width /= 2
        return total / pulls + width
    """
    scenario = market(plugin(source), types=[0.9, 0.5, 0.4])
    assert layout.fits(truthlab.load(scenario))
    scenario["mechanism"]["reserve"] = 0.1
    assert not layout.fits(truthlab.load(scenario))


@pytest.mark.integration
def test_an_index_that_is_not_finite_is_reported_with_its_round(runner_of):
    with pytest.raises(truthlab.ScenarioError, match="round 35"):
        lies_of(runner_of(unfit_from=35), 1)
