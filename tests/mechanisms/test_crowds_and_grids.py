"""The mechanisms for workers and consumers, against brute force and hand calculation."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize

import truthlab
from tests.analysis.audit.test_verdicts import check_witnesses
from tests.helpers import audit, market, means, run, statuses, winners
from tests.tiers import integration, on_each_engine
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.cover import cheapest_cover
from truthlab.model.plays import PAYMENT


def crowd(allocation, payment=None, *, costs, rates=None, capacities=(), kind="crowd", **more):
    scenario = market(allocation, payment, kind=kind, types=costs, rates=rates or [0.8] * len(costs), **more)
    for agent, capacity in zip(scenario["agents"], capacities, strict=False):
        agent["capacity"] = capacity
    return scenario


def measures(scenario):
    return {name: each["mean"] for name, each in run(scenario)["measures"].items()}


@pytest.mark.parametrize("seed", range(30))
def test_the_cheapest_cover_agrees_with_an_integer_program(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 25)
    costs, weights = (
        rng.uniform(0.1, 1, count).round(seed % 3 + 1),
        rng.uniform(-0.2, 1, count).clip(0).round(2),
    )
    demand, chosen = rng.uniform(0.1, 0.55 * count), np.zeros(count)
    cost = cheapest_cover(costs, weights, demand, chosen, np.zeros(2 * count))
    constraint = optimize.LinearConstraint(weights, lb=demand)
    peer = optimize.milp(
        costs, constraints=constraint, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}
    )
    assert cost == pytest.approx(peer.fun if peer.success else math.inf)
    if peer.success:
        assert chosen @ weights >= demand
        assert chosen @ costs == pytest.approx(cost)


def test_ccb_commits_in_the_round_that_the_bounds_allow():
    # The radius is sqrt(ln 12 / 2n). Two perfect workers have w = 2 (1 - 2 radius) >= 1 from n = 20.
    rule = {"name": "ccb_s", "demand": 1, "slack": 0.5, "delta": 0.5}
    scenario = crowd(rule, "first_price", costs=(0.2, 0.9, 0.3), rows=["1" * 25] * 3)
    assert winners(scenario).split() == ["abc"] * 20 + ["ac"] * 5
    assert measures(scenario) == pytest.approx(
        {
            "accuracy": 1,
            "cost": 20 * 1.4 + 5 * 0.5,
            "paid": 60 + 5 * 0.5,
            "rounds_explored": 20,
            "found_no_set": 0,
        }
    )
    # Without b, the other two are not yet safe, so ccb_ns can drop it no sooner here.
    scenario["mechanism"]["allocation"] = rule | {"name": "ccb_ns"}
    assert winners(scenario).split() == ["abc"] * 20 + ["ac"] * 5


@pytest.mark.integration
def test_ccb_ns_explores_more_cheaply():
    cautious, cheap = (
        measures(truthlab.load(name).vary(realizations=5)) for name in ("crowd-ccb-s", "crowd-ccb-ns")
    )
    assert cheap["cost"] < cautious["cost"]
    assert min(cheap["accuracy"], cautious["accuracy"]) > 0.85


def test_ccb_says_when_no_set_suffices():
    result = truthlab.run(crowd("ccb_s", costs=(0.2, 0.3), rows=["1100", "1010"], realizations=2))
    assert result.to_dict()["measures"]["accuracy"]["mean"] == 0.5  # right, split, split, wrong
    assert "no set was shown to suffice" in str(result)


@pytest.mark.integration
@pytest.mark.parametrize("seed", range(4))
def test_ccb_s_is_monotone_at_every_bid_even_among_equal_rivals(seed):
    rows = (np.random.default_rng(seed).random((7, 150)) < 0.85).astype(int).tolist()
    rule = {"name": "ccb_s", "demand": 0.9, "slack": 1.5, "delta": 0.5}
    scenario = crowd(rule, "first_price", costs=[0.4] * 7, rows=rows)
    result = audit(scenario | {"audit": {"bids": "all", "properties": "ex_post_monotone"}})
    assert statuses(result)["ex_post_monotone"] == "verified"
    assert all(
        np.ptp([row["won"] for row in result["gains"] if row["agent"] == a["name"]]) > 0
        for a in result["agents"][:2]
    )


def test_budgeted_by_hand():
    # One cycle of exploring leaves 1.7. b and c have equal estimates, so b's price is c's bid.
    rule = {"name": "budgeted", "budget": 4.7, "deadline": 2}
    scenario = crowd(rule, costs=(0.1, 0.2, 0.3), rows=["1" * 12] * 3, bid_range=[0.1, 1])
    assert winners(scenario) == "abcabab"
    assert means(run(scenario), "payment") == pytest.approx([1.6, 1.6, 1])
    assert measures(scenario)["budget_left"] == pytest.approx(0.5)


def random_budgets(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        count = int(rng.integers(1, 6))
        budget, deadline = rng.uniform(count, 40), int(rng.integers(1, count + 1))
        shape = {
            "costs": rng.uniform(0.1, 1, count).tolist(),
            "rounds": int(rng.integers(count, 120)),
            "bid_range": [0.1, 1],
        }
        for more in ({"deadline": deadline}, {"deadline": deadline, "spend_remainder": True}):
            yield crowd({"name": "budgeted", "budget": budget, **more}, **shape), budget, deadline
        for name in ("bp_ucb", "bp_greedy"):
            yield crowd({"name": name, "budget": budget / 4}, **shape), budget / 4, 1


@pytest.mark.integration
def test_no_budget_is_overspent_and_no_busy_worker_is_hired():
    nearly_spent = 0
    for scenario, budget, deadline in random_budgets(0):
        runner = Runner(truthlab.load(scenario))
        out = runner.play(
            runner.draws(Purpose.PLAY, 0, 20), runner.own_bids(20), runner.request()._replace(log=True)
        )
        paid, hired = out.ledgers[:, -1, :, PAYMENT].sum(axis=1), out.winners[..., 0]
        assert (paid <= budget + 1e-12).all()
        nearly_spent += (paid > budget - 1).any()
        for gap in range(1, deadline):
            assert not ((hired[:, gap:] == hired[:, :-gap]) & (hired[:, gap:] >= 0)).any()
    assert nearly_spent > 30


@pytest.mark.integration
def test_an_overspent_budget_is_reported(plugin):
    generous = plugin("@payment_rule\ndef it(auction, t, agent):\n    return 1.0")
    scenario = crowd({"name": "budgeted", "budget": 8}, costs=(0.2, 0.3), rounds=50, bid_range=[0.1, 1])
    scenario["audit"] = {"structure": ["within_budget"], "bids": [0.5], "search": 0}
    assert statuses(audit(scenario))["within_budget"] == "not_found"
    scenario["mechanism"]["payment"] = generous
    assert statuses(audit(scenario))["within_budget"] == "violated"


@pytest.mark.parametrize("seed", range(10))
def test_optimal_procurement_pays_myersons_price(seed):
    rng = np.random.default_rng(seed)
    costs, rates, capacities = rng.uniform(0, 1, 4), rng.uniform(0.3, 1, 4), rng.integers(1, 6, 4)

    def units(agent, bid):
        scores = 1.5 * rates - 2 * np.where(np.arange(4) == agent, bid, costs)
        ahead = capacities[scores > scores[agent]].sum()
        return np.clip(7 - ahead, 0, capacities[agent]) * (scores[agent] >= 0)

    def payment(agent):
        grid = np.linspace(costs[agent], 1, 2001)
        return costs[agent] * units(agent, costs[agent]) + np.trapezoid(
            [units(agent, bid) for bid in grid], grid
        )

    scenario = crowd(
        "optimal_procurement",
        costs=costs,
        rates=rates.tolist(),
        capacities=capacities,
        rounds=7,
        realizations=1,
    )
    assert means(run(scenario), "payment") == pytest.approx([payment(agent) for agent in range(4)], abs=3e-3)


def test_ucb_procurement_keeps_to_capacities_and_stops():
    # After the opening, b's score is 1.5 x sqrt(ln 8 / 2n) - 1.2: positive at n = 1, and not at n = 2.
    scenario = crowd(
        "ucb_procurement", "first_price", costs=(0.1, 0.6), capacities=(3, 8), rows=["1" * 8, "0" * 8]
    )
    assert winners(scenario) == "abaab"


@pytest.mark.integration
@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"method": "exact", "bids": "all"}], ids=str)
def test_a_lie_about_capacity_alone_is_found(plugin, options, tmp_path):
    bonus = plugin("""
        @payment_rule
        def it(auction, t, agent):
            return 1.0 if auction.capacities[agent] == 3 else auction.critical[agent]
    """)
    scenario = crowd(
        "optimal_procurement", bonus, costs=(0.2, 0.5), capacities=(4, 8), rounds=8, audit=options
    )
    scenario["audit"] = options | {"agents": ["a"]}
    result = truthlab.audit(scenario)
    verdict = result.to_dict()["verdicts"]["stochastic_ic"]
    # Four units at 0.5 against three at 1, each at a cost of 0.2.
    assert (verdict["finding"]["capacity"], verdict["gain"]) == (3, pytest.approx(3 * 0.8 - 4 * 0.3))
    assert verdict["scope"]["capacities"] == 4
    assert check_witnesses(result.to_dict()) == {"ex_post_ic", "stochastic_ic"}
    assert tmp_path / "capacities.png" in result.save(tmp_path)


def test_capped_ucb_by_hand():
    # Prices are 0.5 and 0.75, and the cap of 2 binds both, so 0.75 is posted until the stock is gone.
    scenario = market(
        {"name": "capped_ucb", "stock": 2}, types=(0.6, 0.9, 0.8, 0.95), rates=[1] * 4, rounds=4
    )
    assert winners(scenario) == "bc"
    assert measures(scenario) == pytest.approx(
        {"sales": 1.5, "sales_at_best_fixed_price": 1.8, "best_fixed_price": 0.9}
    )


@pytest.mark.parametrize(
    ("name", "paid"), [("bp_ucb", [0, 0.5, 1, 0, 0]), ("bp_greedy", [0, 0.5, 0.5, 0, 0.5])]
)
def test_posted_hiring_by_hand(name, paid):
    # Prices are 0.25, 0.5 and 1. bp_ucb tries each and then the lowest; bp_greedy learns 0.5 from a.
    scenario = crowd(
        {"name": name, "budget": 1.8, "step": 1},
        costs=(0.4, 0.3, 0.45, 0.9, 0.3),
        rounds=5,
        bid_range=[0.25, 1],
    )
    assert means(run(scenario), "payment") == pytest.approx(paid)


def test_agents_who_come_once_cannot_gain_and_those_who_return_can():
    for rounds, status in ((4, "verified"), (40, "violated")):
        rule = {"name": "bp_greedy", "budget": rounds / 2}
        scenario = crowd(rule, costs=(0.2, 0.3, 0.25, 0.35), rows=["1" * rounds] * 4, bid_range=[0.1, 1])
        assert statuses(audit(scenario | {"audit": {"bids": "all"}}))["ex_post_ic"] == status


@on_each_engine
@pytest.mark.parametrize(("count", "grid"), [(1, 100), (5, 100), (9, 100), (16, 4)])
def test_demand_response_agrees_with_brute_force(count, grid, engine):
    rng = np.random.default_rng(count)
    bids, shortages = rng.uniform(0, 1, count), rng.uniform(0, 0.7 * count + 0.5, 12)
    rows = np.hstack([rng.integers(2, size=(count, 7)), np.ones((count, 5), int)])
    p = (rows[:, :7].sum(axis=1) + 1) / 9
    p = p if count <= 15 else np.maximum(1, np.floor(p * grid + 0.5)) / grid
    sets = np.array(list(itertools.product((0, 1), repeat=count)))
    expected = rows[:, :7].sum(axis=1).astype(float)
    for shortage in shortages[7:]:
        losses = 0.8 * (shortage - sets @ p) ** 2 + sets @ (0.8 * p * (1 - p) + p * bids)
        for i in np.flatnonzero(sets[losses.argmin()]):
            expected[i] += min(
                1, (losses[sets[:, i] == 0].min() - losses[sets[:, i] == 1].min()) / p[i] + bids[i]
            )
    rule = {"name": "demand_response", "opening": 7, "penalty": 0.8, "grid": grid}
    scenario = crowd(rule, kind="grid", costs=bids, rows=rows.tolist(), rewards={"shortage": shortages})
    assert means(run(scenario, engine=engine), "payment") == pytest.approx(expected)


@pytest.mark.integration
def test_demand_response_is_verified_by_round_and_caught_by_pull():
    rewards = {"shortage": [1, 1, 0.6, 1.4, 0.7, 1.1, 0.5, 1.2]}
    scenario = crowd({"name": "demand_response", "opening": 2}, kind="grid", costs=(0.3, 0.5), rounds=8)
    scenario["audit"] = {"method": "exact", "bids": 11}
    assert set(statuses(audit(scenario | {"rewards": rewards})).values()) == {"verified"}
    assert check_witnesses(audit(scenario | {"rewards": rewards | {"indexing": "pull"}})) == {"ex_post_ic"}


@pytest.mark.integration
def test_a_drawn_shortage_is_kept_in_the_witness():
    rule = {"name": "demand_response", "opening": 3, "keep_learning": True, "grid": 20}
    scenario = crowd(rule, kind="grid", costs=(0.3, 0.5), rewards={"shortage": {"uniform": [0.5, 1.5]}})
    assert "ex_post_ic" in check_witnesses(audit(scenario))
    assert measures(scenario)["shortage"] == pytest.approx(20, abs=0.4)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (crowd({"name": "budgeted", "budget": 9}, costs=(0.2, 0.3)), "needs bids above 0"),
        (
            crowd({"name": "budgeted", "budget": 1}, costs=(0.2, 0.3), bid_range=[0.1, 1]),
            "give it a budget of 2",
        ),
        (
            crowd({"name": "budgeted", "budget": 9, "deadline": 3}, costs=(0.2, 0.3), bid_range=[0.1, 1]),
            "at most the number",
        ),
        (crowd("optimal_procurement", "resampling", costs=(0.2,)), "sets its own prices; use own_price"),
        (crowd("ucb1", "own_price", costs=(0.2,)), "sets no prices"),
        (crowd("ucb1", costs=(0.2,), capacities=(3,)), r"agents\['a'\].capacity: ucb1 takes no capacities"),
        (crowd({"name": "ucb1", "slots": [1, 1]}, costs=(0.2,)), "several slots only in"),
        (crowd("demand_response", kind="grid", costs=(0.2,)), "needs a shortage"),
        (
            crowd("demand_response", kind="grid", costs=(0.2,), rewards={"shortage": [1, 2]}),
            "2 values for 20 rounds",
        ),
    ],
)
def test_terms_that_a_rule_cannot_serve_are_refused(scenario, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(scenario)


@pytest.mark.parametrize(
    "name",
    [
        "crowd-ccb-s",
        "crowd-budgeted",
        "procurement-ucb",
        *integration("posted-selling", "posted-hiring", "grid-demand-response"),
    ],
)
@pytest.mark.integration
def test_each_family_has_its_plot(name, tmp_path):
    assert tmp_path / "trace.png" in truthlab.run(truthlab.load(name).vary(realizations=2)).save(tmp_path)
