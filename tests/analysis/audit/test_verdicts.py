"""The sampled audit, and its witnesses."""

import numpy as np
import pytest

import truthlab
from benchmarks import calibration, production
from tests.helpers import audit, inquire, market, statuses
from truthlab.analysis import claims
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.properties import EX_POST_MONOTONE
from truthlab.analysis.steps import Steps
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.scenarios.schema import PROPERTIES
from truthlab.testing import assert_truthful


def check_witnesses(result):
    """Auditing each witness shows the same violation, and replaying it shows a positive breach."""
    violated = {name: v for name, v in result["verdicts"].items() if v["status"] == "violated"}
    for name, verdict in violated.items():
        for witness in filter(None, (verdict["witness"], verdict["smallest"])):
            assert inquire(witness).proof(name), name
            assert truthlab.replay(witness).to_dict()["gain"]["lower"] > 0
        assert truthlab.replay(verdict["witness"]).to_dict()["gain"]["mean"] == pytest.approx(verdict["gain"])
    return set(violated)


@pytest.mark.parametrize("kind", ["ads", "crowd", "grid"])
def test_ucb1_with_the_second_price_fails_both_ways(kind):
    result = audit(market(kind=kind, rounds=100, types=(0.8, 0.61) if kind == "ads" else (0.2, 0.4)))
    assert check_witnesses(result) == {"ex_post_ic", "stochastic_ic", "ex_post_monotone"}


@pytest.mark.parametrize("kind", ["ads", "crowd", "grid"])
def test_explore_then_commit_is_never_violated(kind):
    result = audit(market("explore_then_commit", kind=kind, rounds=100, audit={"profiles": 5}))
    assert set(statuses(result).values()) == {"not_found"}
    verdicts = result["verdicts"]
    assert verdicts["ex_post_ic"]["bound"] is None
    assert verdicts["ex_post_ic"]["scope"]["share_bound"] == pytest.approx(1 - (0.05 / 6) ** (1 / 200))
    assert verdicts["stochastic_ic"]["bound"] > 0


@pytest.mark.integration
def test_resampling_is_truthful_on_average_and_caught_on_a_realization():
    result = audit(market("ucb1", "resampling", rounds=30, realizations=1000))
    assert check_witnesses(result) == {"ex_post_ic", "ex_post_monotone"}
    lies = [row for row in result["gains"] if row["lower"] != row["upper"]]
    assert {(row["max"], row["share_profitable"]) for row in lies} == {(None, None)}


@pytest.mark.integration
def test_resampling_is_not_convicted_for_its_frozen_coins():
    result = audit(market("known_rates", "resampling", rows=["1111", "1111"], realizations=2000))
    assert statuses(result) == dict.fromkeys(PROPERTIES, "not_found") | {
        "stochastic_ic": "not_applicable",
        "stochastic_monotone": "not_applicable",
    }


@pytest.mark.parametrize("rebate", [0.5, 1.0])
@pytest.mark.integration
def test_a_wrong_rebate_is_caught_and_the_right_one_is_not(rebate):
    result = audit(market("ucb1", calibration.mutant("resampled", rebate=rebate), rounds=30))
    assert ("stochastic_ic" in check_witnesses(result)) == (rebate == 0.5)


@pytest.mark.integration
def test_a_lie_that_rarely_loses_a_lot_does_not_convict():
    scenario, _ = next(iter(calibration.TRUTHFUL.values()))
    assert not any(inquire(scenario | {"seed": seed}).proof("stochastic_ic") for seed in range(40))


@pytest.mark.slow
@pytest.mark.parametrize("label", calibration.MUTATED)
def test_each_mutant_is_caught(label):
    assert inquire(calibration.MUTATED[label] | {"realizations": 6400}).proof("ex_post_ic")


def test_a_violation_on_average_is_one_ex_post():
    options = {"stop_at": "ex_post_ic", "properties": "ex_post_ic"}
    verdict = audit(market("thompson", "first_price", rounds=30, audit=options))["verdicts"]["ex_post_ic"]
    assert (verdict["status"], verdict["finding"]["on_average"]) == ("violated", True)


@pytest.mark.integration
def test_a_loss_is_found_on_either_side_of_the_coins(plugin):
    rare_fine = plugin("""
        def fine(auction, agent, units, chance):
            return 5.0 if auction.heads[agent] else 0.0

        @payment_rule(settle=fine, coin="chance")
        def it(auction, t, agent, chance=1e-9):
            return auction.critical[agent]
    """)
    assert "ex_post_ir" in check_witnesses(audit(market("known_rates", rare_fine, rounds=3)))


@pytest.mark.integration
def test_gains_follow_the_order_of_the_bids_and_the_truth_gains_nothing():
    rows = audit(market("thompson", audit={"bids": [0.9, 0.8, 0.1], "agents": ["b", "a"]}))["gains"]
    assert [(row["agent"], row["bid"]) for row in rows] == [(a, b) for a in "ba" for b in (0.9, 0.8, 0.1)]
    assert [rows[4][key] for key in ("mean", "stderr", "lower", "upper", "max")] == [0] * 5


def test_the_audited_agent_sets_its_strategy_aside_and_rivals_keep_theirs():
    scenario = market("known_rates", rows=["1", "1"], rates=(1, 1), audit={"agents": ["a"], "bids": [0.1]})
    for agent in scenario["agents"]:
        agent["strategy"] = {"name": "fixed", "bid": 0.3}
    assert audit(scenario)["gains"][0]["mean"] == pytest.approx(-0.5)


def test_further_profiles_find_what_the_scenarios_own_hides():
    scenario = market("known_rates", "first_price", types=(0.1, 0.9))
    scenario["audit"] = {"agents": ["a"], "types": "stated"}
    assert statuses(audit(scenario))["ex_post_ic"] == "not_found"
    scenario["audit"]["profiles"] = 10
    assert check_witnesses(audit(scenario)) == {"ex_post_ic", "stochastic_ic"}


def test_monotonicity_in_allocations_differs_from_that_in_units():
    # Bidding 0.7 takes round 4 and its click in place of round 3: more units, equal allocations.
    scenario = market(types=(1.0, 0.9), rows=["0001", "0000"], audit={"agents": ["a"], "bids": [0.7]})
    assert statuses(audit(scenario))["ex_post_monotone"] == "violated"
    scenario["audit"]["monotone_in"] = "allocations"
    assert statuses(audit(scenario))["ex_post_monotone"] == "verified"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.integration
def test_the_search_finds_a_violation_that_needs_a_rare_realization(plugin, seed):
    loyalty = plugin("""
        @payment_rule
        def it(auction, t, agent):
            if auction.totals[agent] >= 10 and not auction.exploring[agent]:
                return auction.stated_bids[agent]
            return auction.critical[agent]
    """)
    rule = {"name": "explore_then_commit", "pulls": 10}
    scenario = market(rule, loyalty, rounds=60, rates=(0.005, 0.005), seed=seed)
    assert not inquire(scenario | {"audit": {"search": 0}}).proof("ex_post_ic")
    assert inquire(scenario).proof("ex_post_ic")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.integration
def test_a_large_violation_shrinks_to_two_agents_and_a_few_rounds(seed):
    types, rates = (1, 0.9, 0.8, 0.6, 0.5), (0.3, 0.25, 0.2, 0.15, 0.1)
    verdict = audit(market(rounds=1000, types=types, rates=rates, realizations=20, seed=seed))["verdicts"][
        "ex_post_ic"
    ]
    assert (len(verdict["witness"]["agents"]), verdict["witness"]["rounds"]) == (5, 1000)
    assert len(verdict["smallest"]["agents"]) == 2
    assert verdict["smallest"]["rounds"] <= 6
    assert inquire(verdict["smallest"], "mesa").proof("ex_post_ic")


@pytest.mark.integration
def test_an_overbid_among_thirty_shrinks_to_an_overbid_against_one_rival():
    ads = [{"name": "ad", "count": 30, "value": {"uniform": [0.2, 1]}, "rate": {"beta": [2, 8]}}]
    asked = {"agents": ["ad-1", "ad-2", "ad-3"], "properties": ["ex_post_ic"]}
    result = audit(market("greedy", rounds=300, realizations=8, agents=ads, audit=asked))
    found, small = (result["verdicts"]["ex_post_ic"][key] for key in ("finding", "smallest"))
    values = {agent["name"]: agent["value"] for agent in small["agents"]}
    assert found["bid"] > found["type"]
    assert small["audit"]["bids"][0] > values[found["agent"]]
    assert len(values) == 2
    assert small["rounds"] <= 10


@pytest.mark.integration
def test_a_wrong_price_among_thirty_shrinks_to_one_round():
    """Generalised second prices need no learning to be wrong."""
    asked = {"agents": ["big-3"], "bids": [1.42], "properties": ["ex_post_ic"]}
    result = audit(production.full() | {"rounds": 3_000, "realizations": 4, "audit": asked})
    small = result["verdicts"]["ex_post_ic"]["smallest"]
    assert small["rounds"] == 1
    assert len(small["agents"]) <= 3


class TakingTurns(truthlab.Mechanism):
    """First prices, which the last agent pays twice over once it has had two clicks."""

    def __init__(self, terms, rng):
        self.agents, self.clicks = terms.agents, 0

    def allocate(self, round):
        agent = self.agents[round.t % len(self.agents)]
        is_overcharged = agent == self.agents[-1] and self.clicks >= 2
        return [truthlab.Award(agent, round.bids[agent] * (1 + is_overcharged))]

    def observe(self, t, agent, reward):
        self.clicks += reward * (agent == self.agents[-1])


def test_the_smallest_agent_is_searched_for_a_loss_though_a_lie_is_known_to_pay():
    ads = [{"name": f"n{n}", "value": 0.5, "rate": 0.5 if n < 7 else 0.001} for n in range(8)]
    asked = {"properties": ["ex_post_ic", "ex_post_ir"], "types": "stated", "shrink": False}
    verdicts = audit(market(TakingTurns, rounds=24, realizations=4, agents=ads, audit=asked))["verdicts"]
    assert verdicts["ex_post_ic"]["status"] == "violated"
    assert (verdicts["ex_post_ir"]["finding"]["agent"], verdicts["ex_post_ir"]["gain"]) == ("n7", 0.5)


def test_replay_marks_where_the_plays_part():
    witness = market(types=(1.0, 0.9), rows=["0001", "0000"], audit={"agents": ["a"], "bids": [0.7]})
    result = truthlab.replay(witness).to_dict()
    assert result["first_difference"] == 3
    assert ["".join(row["winners"][0] for row in play["rounds"]) for play in result["plays"]] == [
        "abab",
        "abba",
    ]
    assert result["plays"][1]["utility"] == pytest.approx(1 - 0.9 / np.sqrt(2))


def test_compare_pairs_each_strategy_with_the_truth():
    strategies = [{"name": "shade", "factor": 0.75}, "truthful", {"name": "fixed", "bid": 0.1}]
    scenario = market("known_rates", "first_price", rounds=10, realizations=2000)
    rows = truthlab.compare(scenario | {"compare": {"agent": "a", "strategies": strategies}}).to_dict()[
        "strategies"
    ]
    assert [row["label"] for row in rows] == ["shade(factor=0.75)", "truthful", "fixed(bid=0.1)"]
    assert 0 < rows[0]["gain"]["lower"] < 0.2 * 0.7 * 10 < rows[0]["gain"]["upper"]
    assert [rows[1]["gain"][key] for key in ("mean", "stderr", "lower", "upper")] == [0] * 4


def test_assert_truthful_passes_a_truthful_mechanism():
    assert assert_truthful(market("explore_then_commit")).to_dict()["verb"] == "audit"


@pytest.mark.integration
def test_assert_truthful_shows_the_small_witness_of_a_rule_defined_in_the_test():
    @truthlab.index_rule
    def hopeful(total, pulls, t, rounds):
        return (total + 1) / pulls

    with pytest.raises(AssertionError, match=r"(?s)ex_post_ic is violated.*rounds = \d\n.*With the lie"):
        assert_truthful(market(hopeful), require="ex_post_ic")


def test_assert_truthful_fails_on_what_does_not_apply():
    with pytest.raises(AssertionError, match="stochastic_ic is not_applicable"):
        assert_truthful(market("known_rates", rows=["1", "1"]))


def late_drop(seed):
    """With seeds 0, 2 and 4, the only table with a drop is drawn after the searches have ended."""
    allocation = {"name": "discounted_ucb", "discount": 0.8}
    scenario = claims.TRIAL | claims.MARKETS["ads"] | {"market": "ads", "rewards": {"indexing": "pull"}}
    return scenario | {"seed": seed, "mechanism": {"allocation": allocation, "payment": "resampling"}}


@pytest.mark.integration
@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_table_that_late_draws_call_into_question_is_tested_on_fresh_coins(seed):
    audit = inquire(late_drop(seed))
    case, mesa = audit.proof("ex_post_monotone").case, audit.runner.in_mesa()
    drops, _ = case.measure(mesa, mesa.draws(Purpose.CONFIRM, 10**6, 10**6 + 40, case.realization))
    assert drops.mean() > 3 * drops.std() / 40**0.5


@pytest.mark.integration
@pytest.mark.parametrize("seed", [0, 2, 4])
def test_wherever_the_clock_stops_an_audit_that_has_seen_such_a_table_it_does_not_pass(seed, monkeypatch):
    audit, clock = Audit(Runner(truthlab.load(late_drop(seed)).vary_audit(shrink=False))), Steps()
    question, step, passes = audit.questions[EX_POST_MONOTONE], clock.step, []

    def watched(work):
        if passes or question.waiting:
            passes.append(question.is_cleared())
        return step(work)

    monkeypatch.setattr(clock, "step", watched)
    with clock.counted():
        audit.run()
    assert passes
    assert not any(passes)


@pytest.mark.integration
def test_such_a_table_is_tested_however_many_tests_went_to_other_lies(monkeypatch):
    monkeypatch.setattr("truthlab.analysis.audit.question.SPARE_TESTS", 0)
    assert inquire(late_drop(2)).proof("ex_post_monotone")


@pytest.mark.integration
@pytest.mark.parametrize("mutant", ["Price 2% too high", "Price 2% too low"])
def test_wherever_the_clock_stops_a_price_that_the_grid_misses_does_not_pass(mutant):
    scenario = calibration.drawn_market(calibration.MUTATED[mutant]["mechanism"], seed=0)
    del scenario["realizations"]
    for steps in (3, 6, 12, 24, 48, 96):
        found = statuses(audit(scenario | {"audit": {"steps": steps, "shrink": False}}))
        assert {found["ex_post_ic"], found["stochastic_ic"]} <= {"undecided", "violated"}
    assert found["ex_post_ic"] == "violated"
