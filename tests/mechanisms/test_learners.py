"""The index rules, the slot rules and the regret analysis, against outside values."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import truthlab
from tests.helpers import audit, market, means, run, winners
from tests.tiers import on_each_engine
from truthlab.analysis import books
from truthlab.engines.compiled.translation import Translation
from truthlab.mechanisms import numerics

NORMAL = {"distribution": {"name": "normal", "sd": 0.3}}


@pytest.mark.parametrize(
    ("mean", "pulls", "t", "expected"),
    [  # from SMPyBandits 0.9.7
        (0, 1, 10, 0.9),
        (0, 10, 100, 0.36904266),
        (1, 10, 100, 1),
        (0.5, 10, 100, 0.88790876),
        (0.1, 100, 10000, 0.27347239),
        (0.3, 1000, 10000, 0.36437704),
    ],
)
def test_the_kl_index(mean, pulls, t, expected):
    assert numerics.bernoulli_limit(mean, math.log(t) / pulls) == pytest.approx(expected, abs=1e-7)


def test_the_bernoulli_index_on_either_side_of_a_half():
    for mean, budget in itertools.product([0, 1e-4, 0.2, 0.49, 0.5, 0.9, 0.999], [1e-7, 1e-3, 0.02]):
        root = optimize.brentq(
            lambda q, m=mean, b=budget: stats.entropy([m, 1 - m], [q, 1 - q]) - b, mean, 1 - 1e-15, xtol=1e-15
        )
        assert numerics.bernoulli_limit(mean, budget) == pytest.approx(root, abs=1e-11), (mean, budget)


@pytest.mark.parametrize(("mean", "budget"), list(itertools.product([0.01, 0.7, 40], [1e-6, 0.3, 15])))
def test_the_poisson_and_exponential_indices(mean, budget):
    poisson = optimize.brentq(lambda q: q - mean + mean * math.log(mean / q) - budget, mean, 1e9)
    exponential = optimize.brentq(lambda q: mean / q - 1 - math.log(mean / q) - budget, mean, 1e12)
    assert numerics.poisson_limit(mean, budget) == pytest.approx(poisson)
    assert numerics.exponential_limit(mean, budget) == pytest.approx(exponential)


def test_the_compiled_beta_quantile_agrees_with_scipy():
    import numba

    quantile = Translation().compile(numerics.beta_quantile)
    compiled = numba.njit(lambda a, b, tail: quantile(a, b, tail))
    counts = [0.1, 0.5, 1.0, 2.0, 7.0, 100.0, 5e3, 1e6]
    for a, b, tail in itertools.product(counts, counts, [1.0, 0.9, 0.5, 0.01, 1e-4, 1e-7, 1e-15]):
        assert compiled(a, b, tail) == pytest.approx(special.betainccinv(a, b, tail), abs=1e-9), (a, b, tail)


def outcome(scenario, **options):
    return run(scenario, **options)["agents"]


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["ads", "crowd", "grid"])
def test_psi_ucb_with_the_first_row_of_table_2_is_ucb1(kind):
    rule = {"name": "psi_ucb", "psi": "bounded", "alpha": 4}
    assert outcome(market(rule, kind=kind, rounds=500)) == outcome(market("ucb1", kind=kind, rounds=500))


@on_each_engine
def test_a_users_psi_gives_the_radius_of_its_closed_form(plugin, engine):
    own = {"name": "psi_ucb", "psi": plugin("def it(x):\n    return 0.09 * x * x / 2"), "alpha": 8}
    found, expected = (
        run(market(rule, rewards=NORMAL, realizations=5), engine=engine) for rule in (own, "psi_ucb")
    )
    assert means(found, "payment") == pytest.approx(means(expected, "payment"), abs=1e-9)


@pytest.mark.parametrize(
    ("rewards", "variance"),
    [(NORMAL, 0.09), ({"distribution": "poisson"}, 2.5), ({"distribution": "exponential"}, 6.25)],
)
def test_rewards_have_their_mean_and_variance(rewards, variance, monkeypatch):
    monkeypatch.setattr(books, "expects", lambda *_: False)  # or each would be booked at its mean
    reward = outcome(market(rounds=1, types=(1,), rates=(2.5,), rewards=rewards, realizations=40_000))[0][
        "reward"
    ]
    assert reward["mean"] == pytest.approx(2.5, abs=4 * math.sqrt(variance / 40_000))
    assert reward["stderr"] ** 2 * 40_000 == pytest.approx(variance, rel=0.06)


@pytest.mark.integration
def test_verdicts_on_unbounded_rewards_are_marked_approximate_if_booked_as_they_fell(monkeypatch):
    assert not audit(market(rewards=NORMAL))["verdicts"]["stochastic_ic"]["scope"]["approximate"]
    monkeypatch.setattr(books, "expects", lambda *_: False)
    verdicts = audit(market("ucb_normal", rewards=NORMAL))["verdicts"]
    assert verdicts["stochastic_ic"]["scope"]["approximate"]
    assert not audit(market())["verdicts"]["stochastic_ic"]["scope"]["approximate"]


@pytest.mark.integration
def test_thompson_wins_a_round_as_often_as_its_posterior_says():
    # With uniform priors, 0.5 U beats V a quarter of the time.
    result = run(market("thompson", rounds=1, types=(0.5, 1.0), realizations=40_000))
    assert means(result, "allocations")[0] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("allocation", "payment", "more", "message"),
    [
        ("thompson", None, {"rewards": NORMAL}, "thompson cannot handle normal rewards"),
        ("bayes_ucb", None, {"rewards": {"distribution": "poisson"}}, "bayes_ucb cannot handle poisson"),
        ("kl_ucb", None, {"rewards": NORMAL}, "kl_ucb cannot handle normal"),
        ("psi_ucb", None, {"rewards": {"distribution": "exponential"}}, "psi_ucb cannot handle exponential"),
        ({"name": "kl_ucb", "slots": [1, 0.5]}, None, {}, "kl_ucb cannot handle unequal slots"),
        ("new_cb", None, {"kind": "crowd"}, 'new_cb is for market = "ads"'),
        ("new_cb", "second_price", {}, "second_price does not fit new_cb"),
        ("ucb1", "vcg", {"kind": "grid"}, "vcg does not fit ucb1"),
        ({"name": "ucb1", "slots": [1, 0.5]}, "second_price", {}, "use vcg or gsp"),
        ("contextual_vcg", None, {}, "contextual_vcg needs a context"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(allocation, payment, more, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(market(allocation, payment, **more))


def test_delta_ucb_explores_as_long_as_its_formula_says():
    # ceil(8 ln 1000 / 0.25) = 222
    result = run(market({"name": "delta_ucb", "delta": 0.5}, rounds=1000, rates=(1.0, 0.0), realizations=2))
    assert means(result, "allocations") == [778, 222]


def test_new_cb_round_by_round():
    # The radius after one pull is sqrt(0.05 ln 6) = 0.3, so b's 0.61 x 0.3 falls below a's 0.8 x 0.7.
    rule = {"name": "new_cb", "width": 0.05}
    assert winners(market(rule, "first_price", rows=["111111", "000000"])) == "abaaaa"
    # With clicks for both, a's lower end passes b's bid of 0.65 at its third pull: 0.8 x 0.827.
    assert winners(market(rule, "first_price", types=(0.8, 0.65), rows=["111111", "111111"])) == "ababaa"


def test_the_opening_rotates_agents_through_the_slots():
    rule = {"name": "explore_then_commit", "slots": [1, 0.5], "pulls": 1}
    # b's one click is in the second slot and counts 2, which outweighs a's higher bid.
    rows = [["10", "00", "00", "00"], ["11", "00", "00", "00"], "0000"]
    assert winners(market(rule, types=(0.8, 0.7, 0.1), rows=rows)) == "ab bc ca ba"


@pytest.mark.parametrize(("payment", "expected"), [("vcg", [0.4, 0.2, 0]), ("gsp", [0.6, 0.2, 0])])
def test_slot_prices_by_hand(payment, expected):
    rule = {"name": "known_rates", "slots": [1, 0.5]}
    result = run(market(rule, payment, types=(1, 0.6, 0.2), rates=(0.5,) * 3, rows=["1"] * 3))
    assert means(result, "payment") == pytest.approx(expected)
    assert result["regret"]["mean"] == 0
    assert result["revenue_regret"]["mean"] == pytest.approx(0.5 * 0.4 + 0.25 * 0.2 - sum(expected))


def random_cascade(seed):
    rng = np.random.default_rng(seed)
    bids, goes_on, slots = rng.uniform(0.1, 1, 4), rng.uniform(0.2, 1, 4), [1, 0.9, 0.6]
    rows = [[0, 0, 0, 0, 1]] * 4  # equal estimates, and then a click for every ad shown
    scenario = market({"name": "cascade_vcg", "slots": slots, "pulls": 1}, types=bids.tolist(), rows=rows)
    for agent, chance in zip(scenario["agents"], goes_on, strict=True):
        agent["continuation"] = chance
    return scenario, bids, goes_on, slots


@on_each_engine
@pytest.mark.parametrize("seed", range(5))
def test_cascade_vcg_against_brute_force(seed, engine):
    scenario, bids, goes_on, slots = random_cascade(seed)

    def prominences(order):
        return {ad: slots[m] * goes_on[list(order[:m])].prod() for m, ad in enumerate(order)}

    def best(ads):
        options = map(prominences, itertools.permutations(ads, 3))
        return max(
            ((sum(p * bids[ad] for ad, p in shown.items()), shown) for shown in options), key=lambda x: x[0]
        )

    welfare, shown = best(range(4))
    prices = {ad: (best({0, 1, 2, 3} - {ad})[0] - (welfare - p * bids[ad])) / p for ad, p in shown.items()}
    assert means(run(scenario, engine=engine), "payment") == pytest.approx(
        [prices.get(ad, 0) for ad in range(4)]
    )


@pytest.mark.integration
@pytest.mark.parametrize("seed", range(5))
def test_an_audit_of_every_bid_finds_each_change_of_a_cascades_order_that_a_fine_grid_does(seed):
    scenario, *_ = random_cascade(seed)
    steps, grid = (audit(scenario | {"audit": {"agents": ["a"], "bids": b}})["gains"] for b in ("all", 200))
    curve = np.array([[row["bid"], row["mean"]] for row in steps]).T
    assert [np.interp(row["bid"], *curve) for row in grid] == pytest.approx(
        [row["mean"] for row in grid], abs=1e-8
    )


@pytest.mark.integration
def test_a_cascade_clicks_by_the_continuation_above():
    scenario = market({"name": "known_rates", "slots": [1, 1]}, "gsp", rounds=100, realizations=2000)
    scenario["agents"][0]["continuation"] = 0.5
    assert means(run(scenario), "reward") == pytest.approx([70, 0.5 * 40], abs=0.4)


def contextual(weights, **context):
    scenario = market(
        {"name": "contextual_vcg", "pulls": 1500}, rounds=6000, realizations=10, rewards={"context": context}
    )
    for agent, own in zip(scenario["agents"], weights, strict=True):
        agent.update(rate=None, weights=own)
    return scenario


@pytest.mark.integration
def test_contextual_vcg_learns_who_is_best_in_each_context(plugin):
    basis = plugin("def it(x):\n    return (1.0, x[0] ** 2)")
    for scenario in (
        contextual([[0.8, 0.1], [0.1, 0.9]], dimensions=2),
        contextual([[0.1, 0.8], [0.9, -0.8]], dimensions=1, basis=basis),
    ):
        regret = {row["round"]: row["regret"]["mean"] for row in run(scenario)["over_time"]}
        assert 0 < regret[6000] - regret[3000] < 0.02 * regret[3000]


@on_each_engine
def test_contextual_vcg_fits_by_least_squares(engine):
    contexts = np.random.default_rng(0).random((2, 9)).round(2)
    clicks = np.array([[1, 0, 0, 0, 1, 0, 1, 0, 1], [0, 1, 0, 0, 0, 1, 0, 0, 1]])
    scenario = contextual([[0.5, 0.5]] * 2, dimensions=2, rows=contexts.tolist()) | {"rounds": 9}
    scenario["rewards"]["rows"], scenario["mechanism"]["allocation"]["pulls"] = clicks.tolist(), 4
    fits = [np.linalg.lstsq(contexts.T[i:8:2], clicks[i, i:8:2])[0] for i in (0, 1)]
    estimates = np.clip(np.array(fits) @ contexts[:, 8], 0.01, 1)
    scores = estimates * [0.8, 0.61]
    assert sum(means(run(scenario, engine=engine), "payment")) == pytest.approx(
        scores.min() / estimates[scores.argmax()]
    )


def test_regret_bounds_by_hand():
    gap, log_t = 0.3, math.log(500)
    plain = {"rounds": 500, "types": (1, 1), "realizations": 50}
    for rule, more, lower, upper in [
        (
            "ucb1",
            {},
            gap / (0.4 * math.log(4 / 7) + 0.6 * math.log(2)),
            8 * log_t / gap + (1 + math.pi**2 / 3) * gap,
        ),
        (
            "ucb_normal",
            {"rewards": NORMAL},
            0.18 / gap,
            256 * log_t * 0.09 / gap + (1 + math.pi**2 / 2 + 8 * log_t) * gap,
        ),
        ("psi_ucb", {"rewards": NORMAL}, 0.18 / gap, 8 * gap * log_t / (0.15**2 / 0.18) + 8 / 6),
    ]:
        end = run(market(rule, **plain, **more))["over_time"][-1]
        assert (end["lai_robbins"], end["upper_bound"]) == pytest.approx((lower * log_t, upper))
        assert end["regret"]["mean"] < upper


@pytest.mark.integration
def test_the_price_of_truthfulness():
    scenario = truthlab.load("price-of-truthfulness").to_dict()
    scenario["regret"]["horizons"] = [3_000, 10_000, 30_000]
    truthful, *learners = (
        each["exponent"]["regret"]["mean"] for each in truthlab.regret(scenario).to_dict()["series"]
    )
    assert truthful == pytest.approx(2 / 3, abs=0.02)
    assert max(learners) < 0.25  # ln T grows as T^0.11 here
