"""Learners, bidding round by round, coalitions and the empirical game."""

import gc
import itertools
import types
import weakref

import numpy as np
import pytest

import truthlab
from tests import oracle
from tests.helpers import ENGINES, audit, inquire, market, means, run, statuses
from truthlab.analysis.repeated import RepeatedMarket
from truthlab.engines.runner import Runner
from truthlab.scenarios.loading import load
from truthlab.strategies.registry import STRATEGIES

LEARNERS = [name for name, strategy in STRATEGIES.items() if strategy.learns]
REQUIRED = {
    "shade": {"factor": 0.9},
    "fixed": {"bid": 0.5},
    "pacing": {"budget": 2},
    "drawn": {"uniform": [0, 1]},
}


def playing(scenario, *strategies):
    agents = [
        agent | ({"strategy": s} if s else {})
        for agent, s in itertools.zip_longest(scenario["agents"], strategies)
    ]
    return scenario | {"agents": agents}


def compared(scenario, strategies, **options):
    compare = {"agent": "a", "strategies": strategies, **options}
    return truthlab.compare(scenario | {"compare": compare}).to_dict()["strategies"]


def late_bids(result, agent):
    rows = [row for row in result["bids"] if row["agent"] == agent][-20:]
    return np.mean([row["bid"] for row in rows]), np.mean([row["type"] for row in rows])


def is_a(item, kinds):
    return issubclass(type(item), kinds)  # isinstance fails on a weak proxy of something freed


def reachable(root):
    """Every object that holding `root` gives access to, short of code and classes."""
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not is_a(item, type | types.ModuleType | types.FunctionType):
            seen[id(item)] = item
            waiting += gc.get_referents(item)
    return seen.values()


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_can_reach_no_secret_unless_it_declares_a_privilege(name):
    kind, secrets = STRATEGIES[name], {0.6123, 0.7321, 0.4321}
    scenario = market(
        kind=kind.markets[0], types=(0.8, 0.6123), rates=(0.7321, 0.4321), auctions=2, bidding="each_round"
    )
    model = RepeatedMarket(Runner(load(playing(scenario, {"name": name, **REQUIRED.get(name, {})}))), 0)
    model.step()
    model.step()
    held = list(reachable((model.participants[0].me, model.participants[0].strategy)))
    floats = {item for item in held if type(item) is float}
    leaks = bool(secrets & floats) or any(is_a(item, truthlab.Scenario | Runner) for item in held)
    assert leaks == bool(kind.privileges)


@pytest.mark.parametrize("privilege", ["counterfactual", "foresight"])
def test_a_plugin_must_declare_a_privilege_to_use_it(plugin, privilege):
    source = "@strategy(learns=True, privileges={})\ndef it(me):\n"
    source += "    return 0.5 * (me.last is None or me.{}([0.5])[0] >= 0)"
    scenario = market(auctions=3, realizations=1)
    assert run(playing(scenario, plugin(source.format([privilege], privilege))))["bids"][2]["bid"] == 0.5
    with pytest.raises(truthlab.ScenarioError, match=f"line 4.*{privilege} has to be declared"):
        run(playing(scenario, plugin(source.format([], privilege))))


def test_repeated_auctions_are_the_ordinary_realizations_averaged():
    once, repeated = run(market(realizations=30)), run(market(realizations=3, auctions=10))
    assert means(repeated, "utility") == pytest.approx(means(once, "utility"))
    for total in ("welfare", "revenue", "regret"):
        assert repeated[total]["mean"] == pytest.approx(once[total]["mean"])


def test_learners_play_alike_on_both_engines_and_their_model_is_freed():
    scenario = playing(market(rounds=8, auctions=15, realizations=2), "exp3", "best_response")
    first, second = (run(scenario, engine=engine) for engine in ENGINES)
    assert first == second
    assert first["outside_assumptions"] == ["bids are revised between auctions"]
    model = RepeatedMarket(Runner(load(scenario)), 0)
    model.step()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def uniform_values(payment, strategy, auctions):
    changes = [f"mechanism.payment={payment}", f"agents.bidder.strategy={strategy}", f"auctions={auctions}"]
    return load("learning-first-price", changes)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("strategy", "auctions"),
    [("hedge", 1500), ("best_response", 800), pytest.param("exp3", 60_000, marks=pytest.mark.slow)],
)
def test_first_price_learners_bid_about_half_their_value(strategy, auctions):
    result = run(uniform_values("first_price", strategy, auctions))
    for agent in ("bidder-1", "bidder-2"):
        bid, value = late_bids(result, agent)
        assert (bid / value, value) == pytest.approx((0.5, 0.5), abs=0.07)


@pytest.mark.integration
def test_second_price_learners_never_gain_significantly():
    scenario = uniform_values("second_price", "truthful", 150).to_dict() | {"realizations": 4}
    rows = compared(scenario, LEARNERS, agent="bidder-1")
    assert all(row["gain"]["mean"] <= 0 and row["gain"]["lower"] <= 0 for row in rows)


@pytest.mark.integration
@pytest.mark.parametrize(
    "strategy", ["exp3", *(pytest.param(name, marks=pytest.mark.slow) for name in LEARNERS if name != "exp3")]
)
def test_a_lone_learner_settles_near_the_best_lie(strategy):
    scenario = load("learning-to-shade", [f"agents.a.strategy={strategy}", "realizations=2"])
    rows = audit(scenario.vary(realizations=100).vary_audit(bids=21, search=0))["gains"]
    best = max(rows, key=lambda row: row["mean"])
    assert best["bid"] == 0.8
    assert best["mean"] == pytest.approx(308, abs=4 * np.hypot(3, best["stderr"]))  # a prototype's 308 +- 3
    result = run(scenario)
    assert late_bids(result, "a")[0] == pytest.approx(0.8, abs=0.06)
    assert result["lost"]["revenue"]["mean"] > 0


def test_the_clairvoyant_takes_the_best_lie_on_each_realization():
    rows, bids = [[0, 1, 1, 0, 1, 1, 0, 1], [1, 0, 0, 1, 0, 1, 1, 0]], np.linspace(0, 1, 101)
    plays = [oracle.play("ucb1", "second_price", "ads", False, [bid, 0.61], rows, 0) for bid in (0.8, *bids)]
    utilities = [0.8 * units - paid for units, paid in plays]
    gain = compared(market(rows=rows), ["clairvoyant"])[0]["gain"]
    assert gain["lower"] == gain["mean"] == pytest.approx(max(utilities) - utilities[0])
    assert gain["mean"] > 0


def test_the_clairvoyant_gains_nothing_where_truth_holds_ex_post():
    assert compared(market("explore_then_commit", realizations=30), ["clairvoyant"])[0]["gain"]["mean"] == 0


def first_price_rounds(strategy, rounds=10):
    scenario = market(
        "known_rates", "first_price", types=(0.6, 0.1), rows=["1" * rounds] * 2, bidding="each_round"
    )
    return run(playing(scenario | {"realizations": 20}, strategy))


def test_overbidding_and_then_shading_by_hand():
    result = first_price_rounds({"name": "overbid_then_shade", "switch": 0.3, "late": 0.5})
    assert means(result, "payment")[0] == pytest.approx(3 * 0.9 + 7 * 0.3)
    assert result["outside_assumptions"] == ["bids change from round to round"]
    assert [row["bid"] for row in result["bids"][2:4]] == pytest.approx([0.9, 0.3])


def test_noise_is_fresh_each_round_and_pacing_keeps_its_budget():
    bids = [row["bid"] for row in first_price_rounds("noise", 50)["bids"][:50]]
    assert (np.mean(bids), np.std(bids)) == pytest.approx((0.6, 0.1 / 20**0.5), abs=0.01)
    paced = first_price_rounds({"name": "pacing", "budget": 30}, 100)
    assert 29 < means(paced, "payment")[0] <= 30
    assert means(paced, "allocations")[0] > 60  # the truth would run out after 50


def test_the_round_learner_learns_to_shade():
    assert late_bids(first_price_rounds({"name": "round_learner", "block": 1}, 600), "a")[0] < 0.35


@pytest.mark.parametrize(("kind", "utility", "reward"), [("crowd", 4 - 0.2, 1), ("grid", 1 - 0.2, 1)])
def test_withholding_by_hand(kind, utility, reward):
    # Alone, a is paid 1 a unit. A shirked task is still paid; load that is not shed is not.
    scenario = market("known_rates", kind=kind, types=(0.2,), rows=["1111"], realizations=2)
    result = run(playing(scenario, {"name": "withholding", "share": 1, "after": 0.25}))
    assert [means(result, key)[0] for key in ("allocations", "reward", "utility")] == pytest.approx(
        [4, reward, utility]
    )
    assert result["lost"]["welfare"]["mean"] == pytest.approx(3 * 1.3)
    assert result["outside_assumptions"] == ["effort is withheld"]


def test_two_colluders_gain_where_neither_gains_alone():
    assert not inquire("collusion").proof("ex_post_ic")
    rows = truthlab.compare("collusion").to_dict()["strategies"]
    assert rows[1]["gain"]["lower"] > 0 > rows[1]["revenue"]["upper"]
    assert rows[-1]["gain"]["mean"] >= rows[1]["gain"]["mean"] - 3 * rows[1]["gain"]["stderr"]
    assert rows[0]["rank"] > rows[1]["rank"] == 1


def test_without_side_payments_the_worst_off_member_counts():
    scenario = market("known_rates", types=(0.8, 0.6), rates=(1, 1), rows=["11", "11"])
    lies = [["truthful", {"name": "fixed", "bid": 0}]]
    shared, unshared = (
        compared(scenario, lies, partners=["b"], side_payments=flag)[0] for flag in (True, False)
    )
    assert [member["gain"]["mean"] for member in shared["members"]] == pytest.approx([1.2, 0])
    assert (shared["gain"]["mean"], unshared["gain"]["mean"]) == pytest.approx((1.2, 0))


def test_a_second_name_earns_a_second_share_of_free_exploration():
    scenario = market({"name": "explore_then_commit", "pulls": 2}, types=(0.3, 0.9), rows=["1" * 8] * 2)
    assert compared(scenario, ["truthful"], aliases=1)[0]["gain"]["mean"] == pytest.approx(2 * 0.3)


def test_a_ranking_admits_ties():
    lies = [{"name": "fixed", "bid": bid} for bid in (0.9, 0.7, 0.1)]
    assert [row["rank"] for row in compared(market("known_rates"), lies)] == [1, 1, 3]


def game_of(scenario, agents, *bids):
    strategies = [{"name": "fixed", "bid": bid} for bid in bids]
    return truthlab.game(scenario | {"game": {"agents": agents, "strategies": strategies}})


def test_a_game_by_hand(tmp_path):
    result = game_of(
        market("known_rates", "first_price", types=(0.8, 0.7), rates=(1, 1), rows=["1", "1"]),
        ["a", "b"],
        0.5,
        0.2,
    )
    found = result.to_dict()
    payoffs = np.array([[payoff["mean"] for payoff in row["payoffs"]] for row in found["profiles"]])
    expected = [[0, 0], [0, 0], [0, 0], [0, 0], [0.3, 0], [0.3, 0], [0, 0], [0, 0.2], [0.6, 0]]
    np.testing.assert_allclose(payoffs, expected, atol=1e-12)
    assert [row["regret"]["mean"] for row in found["profiles"]] == pytest.approx(
        [0, 0.3, 0.6, 0, 0, 0.3, 0.2, 0.3, 0.2]
    )
    assert found["truthful_equilibrium"] == "verified"
    assert [[0, 1, 0], [0, 1, 0]] in found["equilibria"]
    assert {tmp_path / "game.png", tmp_path / "game.csv"} < set(result.save(tmp_path))
    head, _, *lines = (tmp_path / "game.nfg").read_text().splitlines()
    assert head.startswith('NFG 1 R "truthlab" { "a" "b" } { { "truthful" "fixed(bid=0.5)"')
    np.testing.assert_allclose(np.loadtxt(lines), np.array(expected)[[0, 3, 6, 1, 4, 7, 2, 5, 8]], atol=1e-12)


@pytest.mark.integration
def test_a_mixed_equilibrium_is_found(plugin):
    # Both win a slot. a pays when the bids differ and b when they agree: matching pennies.
    pennies = plugin("""
        @payment_rule
        def it(auction, t, agent):
            return 0.4 * ((auction.stated_bids[0] == auction.stated_bids[1]) == agent)
    """)
    scenario = market({"name": "known_rates", "slots": [1, 1]}, pennies, types=(0.5, 0.5), rows=["1", "1"])
    found = game_of(scenario, ["a", "b"], 0.9).to_dict()
    assert found["truthful_equilibrium"] == "violated"
    assert found["equilibria"] == [[[0.5, 0.5], [0.5, 0.5]]]


def test_all_truthful_is_an_equilibrium_only_of_a_truthful_mechanism():
    for rule, status in (("ucb1", "violated"), ("explore_then_commit", "not_found")):
        scenario = market(rule, rounds=200, types=(0.9, 0.6, 0.5), realizations=1000)
        assert game_of(scenario, ["a", "b", "c"], 0.6).to_dict()["truthful_equilibrium"] == status


def test_an_audit_sets_a_lone_learner_aside():
    scenario = playing(market("explore_then_commit", auctions=5, audit={"agents": ["a"]}), "exp3")
    assert set(statuses(audit(scenario)).values()) == {"not_found"}
    with pytest.raises(truthlab.ScenarioError, match="this rival learns between them"):
        audit(scenario | {"audit": {}})


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (playing(market(), "exp3"), "exp3 learns between auctions; add"),
        (playing(market(), "noise"), 'noise bids round by round; add bidding = "each_round"'),
        (playing(market(), "withholding"), "withholding is for crowd and grid"),
        (market("ucb1", "resampling", bidding="each_round"), "bidding: resampling takes one bid"),
        (market("new_cb", "first_price", bidding="each_round"), "bidding: new_cb takes one bid"),
        (playing(market(bidding="each_round"), "clairvoyant", "noise"), "privileged strategies"),
        (market(compare={"agent": "a", "partners": ["a"], "strategies": ["truthful"]}), "named twice"),
        (market(compare={"agent": "a", "strategies": [["truthful", "truthful"]]}), "a list needs 1"),
        (
            market(agents=[{"name": "a", "value": 0.5, "rate": 1, "redraw": True}]),
            "needs a `value` that is drawn",
        ),
    ],
)
def test_play_that_has_no_meaning_is_refused(scenario, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        load(scenario)


def test_strategic_runs_have_their_plots(tmp_path):
    files = truthlab.run(playing(market(auctions=20, realizations=2), "q_learning", "hill_climbing")).save(
        tmp_path
    )
    assert {"bids.png", "lost.png", "bids.csv"} < {file.name for file in files}
