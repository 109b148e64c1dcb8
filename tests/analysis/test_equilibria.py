"""Equilibria, against their definition and against brute force."""

import itertools

import numpy as np
import pytest

import truthlab
from tests.helpers import market
from truthlab.analysis.equilibria import extreme_equilibria
from truthlab.scenarios.loading import load


def corners(replies):
    """Every mixture that is pinned down by unplayed strategies and by ties among the rival's replies."""
    count = len(replies)
    unplayed, tied = np.c_[np.eye(count), np.zeros(count)], np.c_[replies, -np.ones(count)]
    for equations in itertools.combinations([*unplayed, *tied], count):
        system = np.array([*equations, [1] * count + [0]])
        if np.linalg.matrix_rank(system) > count:
            *chances, worth = np.linalg.solve(system, np.eye(count + 1)[-1])
            if min(chances) > -1e-9 and abs(max(replies @ chances) - worth) < 1e-9:
                yield np.array(chances)


def is_equilibrium(payoffs, first, second):
    own, rivals = payoffs[0] @ second, first @ payoffs[1]
    return max(own.max() - first @ own, rivals.max() - rivals @ second) < 1e-9


def as_set(equilibria):
    return {tuple(np.ravel(each).round(7)) for each in equilibria}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_random_games_agree_with_brute_force(size, tied):
    rng = np.random.default_rng(size)
    for _ in range(25):
        payoffs = rng.integers(-1, 2, (2, size, size)) * 1.0 if tied else rng.normal(size=(2, size, size))
        pairs = itertools.product(corners(payoffs[1].T), corners(payoffs[0]))
        expected = as_set(pair for pair in pairs if is_equilibrium(payoffs, *pair))
        assert expected
        for unit in (1, 2.0**-40, 2.0**40):
            assert as_set(extreme_equilibria(payoffs * unit)) == expected


def test_the_largest_coordination_game_has_an_equilibrium_on_every_support():
    assert len(extreme_equilibria(np.array([np.eye(8), np.eye(8)]))) == 2**8 - 1


def test_payoffs_that_tie_but_for_rounding_tie():
    payoffs = np.array([[[0.1 + 0.2, 0.3], [0.3, 0.1 + 0.2]]] * 2)
    assert as_set(extreme_equilibria(payoffs)) == as_set(itertools.product(np.eye(2), repeat=2))


def test_a_shading_game_whose_equilibrium_rounding_can_hide(monkeypatch):
    monkeypatch.setattr("truthlab.analysis.books.expects", lambda *_: False)  # the table is of real clicks
    shades = [{"name": "shade", "factor": factor} for factor in (0.85, 0.7, 0.55, 0.4)]
    scenario = load("shading-game", ["mechanism.allocation=greedy", "seed=1", "realizations=40"]).to_dict()
    scenario["game"]["strategies"] = shades
    expected = [[[0, 0.272, 0.728, 0, 0], [0.845, 0.155, 0, 0, 0]]]
    np.testing.assert_allclose(truthlab.game(scenario).to_dict()["equilibria"], expected, atol=5e-4)


def test_a_game_without_a_pure_equilibrium_is_not_said_to_have_none(plugin):
    # All three win a slot, and a and b play matching pennies.
    pennies = plugin("""
        @payment_rule
        def it(auction, t, agent):
            return 0.4 * ((auction.stated_bids[0] == auction.stated_bids[1]) == agent)
    """)
    scenario = market({"name": "known_rates", "slots": [1] * 3}, pennies, types=[0.5] * 3, rows=["1"] * 3)
    scenario["game"] = {"agents": ["a", "b", "c"], "strategies": [{"name": "fixed", "bid": 0.9}]}
    assert "None is pure. A mixed one exists" in str(truthlab.game(scenario, engine="mesa"))
