"""Random numbers are found wherever a class gets them, and are never taken for constants."""

import random
import warnings

import numpy as np
import pytest

import truthlab
from tests.helpers import audit, market, means, run, statuses
from tests.mechanisms.external.examples import Lottery

# `Lottery`, which is truthful over its coins alone.
LOTTERY = """
import copy, random
import scipy.stats
{module}
class it(Mechanism):
    def __init__(self, terms, rng):
        {init}
    def allocate(self, round):
        draw = lambda: {draw}
        agent = list(round.bids)[int(draw() * 2)]
        return [Award(agent, round.bids[agent] / 2)] if draw() < round.bids[agent] else []
"""
FIXED_SEEDS = [
    ("", "self.g = random.Random(42)", "self.g.random()"),
    ("", "self.g = np.random.default_rng(0)", "self.g.random()"),
    ("", "self.g = np.random.RandomState(0)", "self.g.rand()"),
    ("", "self.g = np.random.Generator(np.random.Philox(3))", "self.g.random()"),
    ("", "random.seed(1)", "random.random()"),
    ("", "np.random.seed(1)", "np.random.rand()"),
    ("", "self.u = iter(np.random.RandomState(0).rand(100).tolist())", "next(self.u)"),
    ("", "pass", "random.Random(round.t).random()"),
    ("", "pass", "scipy.stats.uniform.rvs(random_state=round.t)"),
    ("", "self.g, self.rng = random.Random(42), rng", "(self.g.random() + self.rng.random() / 1e9) % 1"),
    ("G = np.random.default_rng(0)", "pass", "G.random()"),
    ("G = np.random.RandomState()", "G.seed(0)", "G.rand()"),
    ("G = random.Random(0)", "self.g = copy.deepcopy(G)", "self.g.random()"),
    ("from numpy.random import default_rng", "self.g = default_rng(5)", "self.g.random()"),
]
SAME_NUMBERS = r"mine\.py: every play draws the same random numbers, from .*; draw from the rng"


def lottery(plugin, module, init, draw, **more):
    rule = plugin(LOTTERY.format(module=module, init=init, draw=draw))
    return market(rule, **{"rounds": 5, "realizations": 20} | more)


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize("parts", FIXED_SEEDS, ids=" ".join)
def test_a_fixed_seed_is_refused_with_the_cure(plugin, parts, engine):
    with pytest.raises(truthlab.ScenarioError, match=SAME_NUMBERS):
        audit(lottery(plugin, *parts), engine=engine)


def test_the_refusal_names_the_line_of_the_seed(plugin):
    with pytest.raises(truthlab.ScenarioError, match=r"seeded at .*mine\.py, line 7;"):
        run(lottery(plugin, *FIXED_SEEDS[1]))


def test_a_fixed_seed_that_is_used_late_is_refused(plugin):
    late = "self.g.random() if round.t > 900 else 0.0"
    with pytest.raises(truthlab.ScenarioError, match=SAME_NUMBERS):
        run(lottery(plugin, "", "self.g = random.Random(42)", late, rounds=1000, realizations=1))


def test_a_fixed_seed_that_only_a_lie_meets_convicts_nobody(plugin):
    # The truth wins nothing. This seed begins 0.13, 0.85, so that a bid of 0.9 wins.
    draw = "self.g.random() if round.bids['a'] == 0.9 else 0.99"
    asked = {"agents": ["a"], "bids": [0.9], "properties": ["ex_post_ic"]}
    with pytest.raises(truthlab.ScenarioError, match=SAME_NUMBERS):
        audit(lottery(plugin, "", "self.g = random.Random(1)", draw, rows=["1", "1"], audit=asked))


def test_a_librarys_default_seed_is_refused_and_the_cure_works(plugin):
    pytest.importorskip("mabwiser")
    module = "from mabwiser.mab import MAB, LearningPolicy"
    init = "self.mab = MAB(['a'], LearningPolicy.Random(){}); self.mab.fit(['a'], [1])"
    draw = "self.mab.predict_expectations()['a']"
    with pytest.raises(truthlab.ScenarioError, match=SAME_NUMBERS):
        run(lottery(plugin, module, init.format(""), draw))
    cured = run(lottery(plugin, module, init.format(", seed=int(rng.integers(2**31))"), draw))
    assert cured["scenario"]["mechanism"]["coins"]


@pytest.mark.parametrize(
    ("parts", "coins"),
    [
        (("", "self.g = random.Random(int(rng.integers(2**31)))", "self.g.random()"), True),
        (("", "(self.g,) = rng.spawn(1)", "self.g.random()"), True),
        (("", "np.random.seed(rng.integers(2**31))", "np.random.rand()"), True),
        (("G = random.Random()", "G.seed(int(rng.integers(2**31)))", "G.random()"), True),
        (("random.seed(0)", "pass", "random.random()"), True),
        (("", "self.g = copy.deepcopy(np.random.mtrand._rand)", "0.1 * (self.g.rand() < 1e-9)"), True),
        (("", "self.unused = random.Random(1), np.random.default_rng(1)", "0.1"), None),
        (("G = np.random.default_rng(0); U = G.random()", "self.named = G", "U"), None),
    ],
)
def test_generators_that_follow_the_seed_or_draw_nothing_are_taken(plugin, parts, coins):
    assert run(lottery(plugin, *parts))["scenario"]["mechanism"].get("coins") == coins


@pytest.mark.filterwarnings("ignore:Numba cannot compile")
def test_a_decorated_function_with_a_fixed_seed_is_refused(plugin):
    rule = plugin("""
        @allocation_rule
        def it(auction, t):
            auction.award(int(np.random.default_rng(t).random() > auction.bids[0]), 0.0)
    """)
    with pytest.raises(truthlab.ScenarioError, match=r"same random numbers.*auction\.coin"):
        audit(market(rule, rounds=3), engine="mesa")


@pytest.mark.integration
def test_coins_from_a_copy_of_a_global_generator_are_averaged_over(plugin):
    rule = plugin("""
        import copy
        import scipy.stats
        PRIOR = scipy.stats.uniform()

        class it(Mechanism):
            def __init__(self, terms, rng):
                self.heads = copy.deepcopy(PRIOR).rvs() < 0.5

            def allocate(self, round):
                first, second = sorted(round.bids, key=lambda ad: -round.bids[ad])
                return [Award(first, price=round.bids[first if self.heads else second])]
    """)
    asked = {"method": "exact", "properties": ["stochastic_ic"], "agents": ["a"], "bids": [0.35]}
    result = audit(market(rule, rounds=3, types=(0.9, 0.3), rates=(0.6, 0.3), realizations=100, audit=asked))
    verdict = result["verdicts"]["stochastic_ic"]
    assert statuses(result) == {"stochastic_ic": "violated"}
    # On half of the plays, a saves 0.9 - 0.35 on each of its 3 x 0.6 clicks.
    assert abs(verdict["gain"] - 0.495) < 4 * verdict["stderr"] < 0.4


def test_the_users_own_kind_of_global_generator_changes_nothing_and_is_kept():
    scenario, usual, own = market(Lottery, realizations=5), np.random.get_bit_generator(), np.random.PCG64(1)
    expected = means(run(scenario), "utility")
    np.random.set_bit_generator(own)
    try:
        with warnings.catch_warnings(action="error"):
            assert means(run(scenario), "utility") == expected
        assert np.random.get_bit_generator() is own
        assert own.random_raw() == np.random.PCG64(1).random_raw()
    finally:
        np.random.set_bit_generator(usual)


def test_a_generator_that_the_class_only_names_is_left_as_it_was():
    own = random.Random(3)

    class Naming(Lottery):
        unused = own

    run(market(Naming, realizations=2))
    assert own.random() == random.Random(3).random()
