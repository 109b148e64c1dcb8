"""The vectorised kernel and the shortcuts, against the Mesa model, which takes neither."""

import dataclasses
import math

import numpy as np
import pytest

import truthlab
from tests.helpers import audit, cli, market
from tests.tiers import integration
from truthlab.engines.compiled import history, lanes, shortcuts
from truthlab.engines.compiled.players import Lanes, Plain
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose, falls_below, threshold, uniform
from truthlab.model.plays import HEADS, PAYMENT, Request
from truthlab.testing import assert_truthful

INDEX = """
@index_rule
def it(total, pulls, t, rounds):
    return total / pulls + math.sqrt(math.log(t) / pulls)
"""


@pytest.fixture
def only_lanes(monkeypatch):
    def scalar(*_):
        raise AssertionError("the scalar kernel was used")

    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)
    monkeypatch.setattr(Plain, "play", scalar)


def crowd_of(agents, rng, kind="ads"):
    """Few distinct types and rates, so that scores tie."""
    key = "value" if kind == "ads" else "cost"
    rates = rng.choice([0.2, 0.5, 0.9], agents).tolist()
    return [{"name": f"n{i}", key: 0.5, "rate": rate} for i, rate in enumerate(rates)]


def both(scenario, plays, rng, **asked):
    """The outcomes of either engine, on bids that tie and on draws that come in runs."""
    runner = Runner(truthlab.load(scenario), "compiled")
    terms = runner.scenario.terms
    draws = runner.draws(Purpose.PLAY, 0, plays).take(np.arange(plays) // 3)
    bids = rng.choice([0.0, 0.25, 0.5, 0.8, 1.0], (plays, terms.agents))
    request = Request(np.array([2, terms.rounds // 2, terms.rounds]), **asked)
    return [each.play(draws, bids, request) for each in (runner, runner.in_mesa())]


@pytest.mark.usefixtures("only_lanes")
@pytest.mark.parametrize(
    ("rule", "payment"),
    [
        ("ucb1", "second_price"),
        *integration(
            ("ucb1", "resampling"),
            ("thompson", "second_price"),
            ("ucb_normal", "second_price"),
            ("plug-in", "second_price"),
        ),
        pytest.param("greedy", "first_price", marks=pytest.mark.slow),
        pytest.param("psi_ucb", "myerson", marks=pytest.mark.slow),
    ],
)
def test_lanes_equal_the_mesa_model_bit_for_bit(rule, payment, plugin):
    rng = np.random.default_rng(1)
    unbounded = {"distribution": {"name": "normal", "sd": 1}} if rule != "thompson" else {}
    name = plugin(INDEX) if rule == "plug-in" else rule
    for kind, agents, clock, plays, more in (
        ("ads", 4, "round", 70, {}),
        ("crowd", 3, "horizon", 11, {"rewards": {"indexing": "pull"}}),
        ("grid", 3, "round", 11, {"rewards": unbounded}),
        ("ads", 2, "round", 11, {"rows": ["110010101101", "011011100101"]}),
        ("ads", 2, "round", 11, {"rows": [[0.25, 1, 0, 0.7] * 5, [1, 0, 0.1, 0.5] * 5]}),
        ("ads", 1, "round", 8, {}),
    ):
        scenario = market({"name": name, "clock": clock}, payment, kind=kind, types=[0.5] * agents, **more)
        fast, slow = both(scenario, plays, rng, agent=0, side=HEADS)
        np.testing.assert_array_equal(fast.ledgers, slow.ledgers)
        np.testing.assert_array_equal(fast.signatures, slow.signatures)


@pytest.mark.usefixtures("only_lanes")
@pytest.mark.parametrize("payment", ["second_price", *integration("resampling")])
def test_a_liar_whose_ledger_alone_is_kept_gets_that_of_the_mesa_model(payment):
    runner = Runner(truthlab.load(market("ucb1", payment, rounds=30, types=[0.8, 0.7, 0.6])), "compiled")
    draws, lies = runner.draws(Purpose.PLAY, 0, 3), np.array([0.2, 0.7, 1.0])
    for agent in range(3):
        fast, slow = (each.deviate(draws, agent, lies, HEADS) for each in (runner, runner.in_mesa()))
        assert slow[..., PAYMENT].any()
        np.testing.assert_array_equal(fast, slow)


@pytest.mark.usefixtures("only_lanes")
@pytest.mark.parametrize("distribution", ["bernoulli", "poisson"])
def test_more_lies_than_lanes_get_the_ledgers_of_the_mesa_model(distribution):
    rewards = {"distribution": distribution}
    runner = Runner(truthlab.load(market(kind="grid", types=[0.5] * 3, rewards=rewards)), "compiled")
    draws, lies = runner.draws(Purpose.PLAY, 0, 4), np.linspace(0, 1, 21)
    fast, slow = (each.deviate(draws, 1, lies) for each in (runner, runner.in_mesa()))
    assert not np.array_equal(slow[0], slow[1])
    np.testing.assert_array_equal(fast, slow)


@pytest.mark.integration
@pytest.mark.usefixtures("only_lanes")
def test_thompsons_lanes_equal_the_mesa_model_under_a_prior_below_one():
    scenario = market({"name": "thompson", "prior": [0.3, 0.5]}, rounds=40, types=[0.5] * 3)
    fast, slow = both(scenario, 20, np.random.default_rng(4))
    np.testing.assert_array_equal(fast.ledgers, slow.ledgers)


def test_a_threshold_tosses_as_the_uniform_number_does_even_at_the_very_edge():
    for position in range(300):
        u = uniform(7, position)
        for chance in (0.0, 1e-300, np.nextafter(u, 0), u, np.nextafter(u, 1), 1.0, 1e30, math.nan):
            assert falls_below(7, position, threshold(chance)) == (u < chance)


def test_a_repeated_bid_gets_what_it_would_alone():
    runner = Runner(truthlab.load(market(rounds=30)))
    draws, bids = runner.draws(Purpose.PLAY, 0, 5), np.array([0.8, 0.3, 0.8, 1.0, 0.3])
    alone = np.hstack([runner.deviate(draws, 0, bid) for bid in bids[:, None]])
    assert not np.array_equal(alone[:, 0], alone[:, 1])
    np.testing.assert_array_equal(runner.deviate(draws, 0, bids), alone)


@pytest.mark.integration
def test_a_plug_in_that_fails_in_a_lane_is_reported_with_its_round(plugin, monkeypatch):
    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)
    name = plugin(INDEX.replace("math.sqrt(math.log(t) / pulls)", "1 / (t - 7)"))
    with pytest.raises(truthlab.ScenarioError, match="round 7"):
        truthlab.run(market(name), engine="compiled")


@pytest.mark.integration
def test_an_index_that_is_not_finite_is_noticed_in_lanes_though_it_loses(plugin, monkeypatch):
    monkeypatch.setattr(history, "LANES_IN_ONE_CALL", 0)
    name = plugin(INDEX.replace("return total", "return -math.inf if t == 7 and total == 0 else total"))
    for rows in (["0" * 9, "1" * 9], ["1" * 9, "0" * 9]):
        runner = Runner(truthlab.load(market(name, rows=rows)), "compiled")
        with pytest.raises(truthlab.ScenarioError, match="round 7"):
            runner.play(runner.draws(Purpose.PLAY, 0, 8), runner.own_bids(8), runner.request())


@pytest.mark.integration
@pytest.mark.parametrize(
    ("rule", "agents", "rounds"),
    [("ucb1", 70, 220), ("kl_ucb", 5, 300), ("kl_ucb", 1, 9), ("bayes_ucb", 3, 150)],
)
def test_contenders_rank_as_if_everyone_were_scored(rule, agents, rounds):
    rng = np.random.default_rng(2)
    for kind, options in (
        ("ads", {}),
        ("ads", {"clock": "horizon"}),
        ("crowd", {}),
        ("grid", {}),
        *([("ads", {"slots": [1, 0.6, 0.3]})] if rule == "ucb1" else []),
    ):
        scenario = market(
            {"name": rule, **options}, kind=kind, rounds=rounds, agents=crowd_of(agents, rng, kind)
        )
        assert shortcuts.choose(truthlab.load(scenario)) is shortcuts.Contenders
        fast, slow = both(scenario, 3, rng, agent=agents // 2, watch=True, log=True)
        np.testing.assert_array_equal(fast.winners, slow.winners)
        np.testing.assert_allclose(fast.ledgers, slow.ledgers, rtol=1e-10)
        np.testing.assert_allclose(fast.next_changes, slow.next_changes, rtol=1e-9)


@pytest.mark.parametrize(
    ("rule", "agents", "rounds"), [("kl_ucb", 4, 200), ("kl_ucb", 1, 9), *integration(("ucb1", 70, 220))]
)
@pytest.mark.integration
def test_contenders_price_the_wins_that_are_asked_for_though_they_skip_the_rest(rule, agents, rounds):
    rng = np.random.default_rng(3)
    for kind, options in (
        ("ads", {}),
        ("crowd", {"clock": "horizon"}),
        ("grid", {}),
        *([("ads", {"slots": [1, 0.6]})] if rule == "ucb1" else []),
    ):
        scenario = market(
            {"name": rule, **options}, kind=kind, rounds=rounds, agents=crowd_of(agents, rng, kind)
        )
        runner = Runner(truthlab.load(scenario), "compiled")
        draws, bids = runner.draws(Purpose.PLAY, 0, 3), rng.choice([0.45, 0.5, 0.55], (3, agents))
        everyone = runner.in_mesa().play(draws, bids, runner.request()).ledgers[:, -1]
        assert everyone[..., PAYMENT].any() or agents == 1
        for only in ([0], [agents - 1], range(0, agents, 2)):
            fast = runner.final(draws, bids, runner.request(only=only))
            np.testing.assert_allclose(fast, everyone[:, only], rtol=1e-10)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("rule", "more"),
    [
        ({"name": "kl_ucb"}, {}),
        ({"name": "kl_ucb", "c": 3, "clock": "horizon"}, {"kind": "crowd"}),
        ({"name": "kl_ucb"}, {"kind": "grid", "rewards": {"distribution": "exponential"}}),
        ({"name": "kl_ucb"}, {"rewards": {"distribution": "poisson", "indexing": "pull"}}),
        ({"name": "bayes_ucb", "prior": [0.3, 0.5]}, {}),
        ({"name": "bayes_ucb"}, {"rows": ["1" * 1_500 + "0" * 1_500, "10" * 1_500, "100" * 1_000]}),
    ],
)
def test_a_lease_changes_no_winner_over_more_rounds_than_the_model_could_play(rule, more):
    """Where all ledgers are wanted there are no leases."""
    runner = Runner(truthlab.load(market(rule, types=[0.5] * 3, rounds=3_000, **more)), "compiled")
    draws, bids = runner.draws(Purpose.PLAY, 0, 24), np.random.default_rng(6).uniform(0.3, 0.7, (24, 3))
    everyone = runner.play(draws, bids, runner.request()).ledgers[:, -1]
    for agent in range(3):
        np.testing.assert_array_equal(
            runner.final(draws, bids, runner.request(only=[agent])), everyone[:, [agent]]
        )


@pytest.mark.parametrize("indexing", ["round", "pull"])
@pytest.mark.parametrize(
    ("kind", "slots"), [("ads", [1]), ("crowd", [1]), ("grid", [1]), ("ads", [1, 0.5])], ids=str
)
def test_frozen_winners_earn_what_they_would_round_by_round(kind, slots, indexing):
    rule = {"name": "explore_then_commit", "pulls": 2, "slots": slots}
    scenario = market(rule, kind=kind, rounds=40, types=[0.5] * 3, rewards={"indexing": indexing})
    runner = Runner(truthlab.load(scenario))
    assert shortcuts.choose(runner.scenario) is shortcuts.Frozen
    draws = runner.draws(Purpose.PLAY, 0, 4).take(np.arange(24) // 6)
    bids = np.random.default_rng(3).random((24, 3))
    for stops in ([40], [3, 7, 8, 25, 40]):
        request = Request(np.array(stops), agent=1, watch=True)
        fast, slow = (each.play(draws, bids, request) for each in (runner, runner.in_mesa()))
        np.testing.assert_allclose(fast.ledgers, slow.ledgers, rtol=1e-12)
        np.testing.assert_array_equal(fast.signatures, slow.signatures)
        np.testing.assert_allclose(fast.next_changes, slow.next_changes, rtol=1e-9)


@pytest.mark.parametrize("distribution", ["bernoulli", "poisson"])
def test_a_written_table_plays_as_its_key(distribution):
    runner = Runner(truthlab.load(market(types=[0.5] * 3, rewards={"distribution": distribution})))
    drawn, rewards = runner.draws(Purpose.PLAY, 0, 1), runner.scenario.rewards
    table = rewards.written_out(drawn.realization(0))
    plays = [
        runner.play(draws, runner.own_bids(1), runner.request())
        for draws in (drawn, runner.draws(Purpose.PLAY, 0, 1, table))
    ]
    np.testing.assert_array_equal(plays[0].ledgers, plays[1].ledgers)
    np.testing.assert_array_equal(rewards.corner(drawn.realization(0), [0, 2], 5), table[[0, 2], :5])


def test_a_market_too_large_to_write_out_still_has_witnesses(monkeypatch):
    monkeypatch.setattr("truthlab.markets.rewards.MAX_WRITTEN_CELLS", 1_000)
    scenario = market(rounds=600, types=[0.8, 0.7, 0.6], realizations=20, audit={"agents": ["a"]})
    verdict = audit(scenario)["verdicts"]["ex_post_ic"]
    unconfirmed = truthlab.audit(scenario | {"audit": {"agents": ["a"], "max_samples": 1}})
    assert "too large to play again" in str(unconfirmed)
    assert "rows" not in verdict["witness"]["rewards"]
    assert audit(verdict["witness"])["verdicts"]["ex_post_ic"]["gain"] == verdict["gain"] > 0
    assert verdict["smallest"]["rounds"] <= 6
    assert truthlab.replay(verdict["smallest"]).to_dict()["gain"]["mean"] > 0
    with pytest.raises(truthlab.ScenarioError, match="too many to replay"):
        truthlab.replay(verdict["witness"])


def test_assert_truthful_fails_plainly_on_a_witness_too_large_to_replay(monkeypatch):
    monkeypatch.setattr("truthlab.markets.rewards.MAX_WRITTEN_CELLS", 1_000)
    scenario = market(
        rounds=600, types=[0.8, 0.7, 0.6], realizations=20, audit={"agents": ["a"], "shrink": False}
    )
    with pytest.raises(AssertionError, match=r"(?s)ex_post_ic is violated.*rounds = 600"):
        assert_truthful(scenario, require="ex_post_ic")


@pytest.mark.integration
def test_a_job_that_moves_into_lanes_midway_gives_the_same_bytes(monkeypatch):
    scenario, abreast = market(rounds=500, realizations=100, sweep={"seed": [1, 2, 3]}), []
    play = Lanes.play
    monkeypatch.setattr(Lanes, "play", lambda *call: abreast.append(play(*call)))
    monkeypatch.setattr(history, "_histories", {})
    plainly = truthlab.run(scenario, engine="compiled")._json
    assert not abreast
    monkeypatch.setattr(history, "LANES_IN_ALL", 5 * 2 * 500 * 100)  # calls x agents x rounds x realizations
    assert truthlab.run(scenario, engine="compiled")._json == plainly
    assert abreast


@pytest.mark.integration
@pytest.mark.parametrize("audit_options", ["{method='exact'}", "{bids=5,search=96}"])
def test_a_tiny_audit_compiles_nothing(audit_options, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    settings = ["rounds=5", "realizations=10", f"audit={audit_options}"]
    done = cli("audit", "ucb-second-price", *(word for each in settings for word in ("--set", each)))
    assert "violated" in done.stdout
    assert not list(tmp_path.rglob("*.nbc"))


def test_lanes_decline_a_key_that_they_do_not_know():
    scenario = truthlab.load(market())
    assert lanes.fits(scenario)
    scenario.terms = dataclasses.replace(scenario.terms, market_features=("new",))
    assert not lanes.fits(scenario)
