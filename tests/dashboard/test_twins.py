"""The two markets give the right numbers, and the right words for them."""

import math

import pytest

from tests.dashboard.markets import FIRST_PRICE, ROWS, finished, viewing, with_agent, witness
from tests.helpers import audit, market, means, run
from tests.mechanisms.external.examples import FORMS
from truthlab import MarketModel, ScenarioError
from truthlab.dashboard import plots, words

THREE = market("ucb1", types=(0.8, 0.6, 0.5), rounds=40)
PACED = with_agent(THREE, 0, budget=4, strategy="pacing") | {"bidding": "each_round"}
GLOBAL_COINS = """
class it(Mechanism):
    def allocate(self, round):
        winner = max(round.bids, key=lambda name: round.bids[name] * np.random.random())
        return [Award(winner, round.bids[winner])]
"""


def gains(twins):
    return [moment.gain for moment in twins.moments()]


def ledger(twins):
    return {label: cells for label, *cells in words.ledger(twins)}


def assert_agrees_with_run(scenario):
    scenario = with_agent(scenario, 1, rate=0.8)  # so that the lie matters in a short play

    def utility(strategy):
        single = with_agent(scenario, 1, strategy=strategy) | {"realizations": 1}  # is shown as it fell
        return means(run(single, engine="mesa"), "utility")[1]

    expected = utility({"name": "fixed", "bid": 0.95}) - utility("truthful")
    assert abs(expected) > 0.01
    assert gains(finished(viewing(scenario, agent="b", bid="0.95")))[-1] == pytest.approx(expected)


def test_the_running_gain_is_the_saving_on_each_click():
    twins = finished(viewing(FIRST_PRICE, bid="0.5"))
    assert gains(twins) == pytest.approx([0, 0.3, 0.3, 0.6, 0.9])
    assert words.headline(twins) == "After round 4 of 4, a gains 0.9 by bidding 0.5 in place of 0.8."
    assert ledger(twins) == {
        "a": ["Truth", "Lie"],
        "Utility": ["0", "0.9"],
        "Allocations": ["4", "4"],
        "Reward": ["3", "3"],
        "Payment": ["2.4", "1.5"],
        "Latest bid": ["0.8", "0.5"],
        "Latest winners": ["a", "a"],
    }


def test_a_payment_in_hindsight_takes_the_gain_back_at_the_end():
    twins = finished(viewing(market("known_rates", "myerson", rows=ROWS), bid="0.5"))
    assert gains(twins) == pytest.approx([0, 0.3, 0.3, 0.6, 0])
    assert twins.now().utilities == pytest.approx([3 * (0.8 - 0.61 * 0.4 / 0.7)] * 2)


SCENARIOS = {
    "long": market("ucb1", rounds=1003),  # not every round is kept
    "coins": market("thompson"),
    "hindsight": market("ucb1", "myerson", rounds=8, seed=3),
    "slots": market({"name": "ucb1", "slots": [1, 0.5]}, types=(0.8, 0.6, 0.5)),
    "crowd": market("ucb1", kind="crowd", types=(0.2, 0.3), rewards={"indexing": "pull"}),
    "reserve": THREE | {"mechanism": {"allocation": "ucb1", "reserve": 0.7}},
    "ties": market(types=(0.95, 0.6), rounds=40, mechanism={"allocation": "greedy", "ties": "random"}),
    "budget": with_agent(THREE, 1, budget=3),
    "active": with_agent(THREE, 0, active=[10, 30]),
    "presence": with_agent(THREE, 0, presence=0.5),
    "drift": with_agent(THREE, 0, rate={"ramp": [0.9, 0.1]}),
    "a rival who paces, and is the one audited": PACED | {"audit": {"agents": "a"}},
    **{form: market(rule) for form, rule in FORMS.items()},
    "a value maximiser": with_agent(THREE, 0, objective="value"),
    "a rival with coins": with_agent(THREE, 2, strategy="noise") | {"bidding": "each_round"},
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_final_gain_is_what_run_reports(name):
    assert_agrees_with_run(SCENARIOS[name])


@pytest.mark.parametrize("realization", [2, 3])
def test_a_realization_has_the_rewards_and_the_rebate_of_the_public_model(realization):
    scenario = market("thompson", {"name": "resampling", "mu": 0.9})
    model = MarketModel(scenario, realization - 1)
    model.run_model()
    twins = finished(viewing(scenario, realization=str(realization)))
    assert twins.now().utilities[0] == model.agents[0].utility != 0


def test_a_class_with_global_coins_gets_the_same_ones_in_both_markets(plugin):
    scenario = market(plugin(GLOBAL_COINS))
    assert_agrees_with_run(scenario)
    assert set(gains(finished(viewing(scenario, bid="0.8")))) == {0}


def test_state_that_the_two_markets_would_share_is_refused(plugin):
    source = """
    seen = []
    class it(Mechanism):
        def __init__(self, terms, rng):
            seen.clear()
        def allocate(self, round):
            seen.append(round.t)
            return [Award("a", 1 / len(seen))]
    """
    scenario = market(plugin(source), rows=ROWS)
    assert means(run(scenario), "payment")[0] == pytest.approx(1 + 1 / 3 + 1 / 4)  # one play at a time
    with pytest.raises(ScenarioError, match="the same play went two ways; keep no state between plays"):
        viewing(scenario)


def test_a_bid_below_the_reserve_wins_nothing_and_is_said_to():
    viewer = viewing(market(rows=ROWS, mechanism={"allocation": "known_rates", "reserve": 0.7}), bid="0.6")
    twins = finished(viewer)
    assert gains(twins)[-1] == pytest.approx(-3 * (0.8 - 0.7))
    assert ledger(twins)["Latest winners"] == ["a", "nobody"]
    assert "The bid misses the reserve of 0.7." in words.notes(viewer.offer, twins)


def test_the_amounts_of_a_reserve_and_a_budget_are_named_with_the_round_in_which_it_ran_out():
    # The budget of 1.3 pays for one click at 0.8, or for two at 0.5, the second in round 3.
    scenario = with_agent(FIRST_PRICE, 0, budget=1.3)
    viewer = viewing(scenario | {"mechanism": scenario["mechanism"] | {"reserve": 0.4}}, bid="0.5")
    said = "The budget of a is 1.3: it ran out in round 1 with the truth, and {} with the lie."
    assert list(words.notes(viewer.offer, viewer.twins)) == [
        "The reserve price is 0.4.",
        "The budget of a is 1.3.",
    ]
    viewer.step()
    assert said.format("has not run out") in words.notes(viewer.offer, viewer.twins)
    assert said.format("ran out in round 3") in words.notes(viewer.offer, finished(viewer))


def test_a_latecomer_has_no_estimate_until_the_rule_makes_one():
    # b comes in round 4, which explores it. Its estimate in round 5 is its one reward, a true 0.
    twins = finished(viewing(with_agent(market("greedy", rows=["11111", "00000"]), 1, active=[4, 5])))
    estimates = [moment.estimates[0, 1] for moment in twins.moments()]
    assert estimates == pytest.approx([*[math.nan] * 5, 0], nan_ok=True)


def test_a_kept_strategy_is_told_the_lie():
    shading = with_agent(FIRST_PRICE, 0, strategy={"name": "shade", "factor": 0.9})
    twins = finished(viewing(shading | {"audit": {"keep_strategy": True}}, bid="0.5"))
    assert ledger(twins)["Latest bid"] == ["0.72", "0.45"]
    assert words.headline(twins).endswith(
        "a gains 0.81 by telling its strategy a value of 0.5 in place of 0.8."
    )


def test_rivals_who_learn_between_auctions_are_said_to_bid_the_truth():
    viewer = viewing(with_agent(FIRST_PRICE, 1, strategy="exp3") | {"auctions": 5})
    assert list(words.notes(viewer.offer, viewer.twins))[-1].endswith("bid the truth: b.")


def test_rounding_error_is_no_gain_and_a_rare_rebate_is_mentioned():
    viewer = viewing(market("ucb1", {"name": "resampling", "mu": 1e-6}, rounds=200), bid="0.8")
    twins = finished(viewer)
    assert ledger(twins)["Utility"] == ["0", "0"]  # without the rebate, each click costs the bid
    assert "a coin that comes up in 0.0001% of plays" in next(words.notes(viewer.offer, twins))


def test_the_plots_show_the_liar_among_many():
    crowd = [
        {"name": "rival", "count": 49, "value": 0.9, "rate": 0.9},
        {"name": "z", "value": 0.1, "rate": 0.1},
    ]
    agents, _ = plots.draw(finished(viewing(market("greedy", rounds=60, agents=crowd), agent="z")))
    assert (agents[0], len(agents)) == (49, 6)


def test_a_witness_opens_at_its_lie_and_ends_at_its_gain():
    verdicts = audit(FIRST_PRICE | {"audit": {"agents": "a", "bids": [0.5]}}, engine="mesa")["verdicts"]
    assert gains(finished(viewing(verdicts["ex_post_ic"]["witness"])))[-1] == pytest.approx(0.9)


def test_a_witness_that_understates_a_capacity_does_so_in_the_lying_market_alone():
    scenario = market("optimal_procurement", kind="crowd", types=(0.1, 0.2), rows=["1111"] * 2)
    viewer = viewing(witness(scenario, "ex_post_ic", [0.1], capacity=1))
    twins = finished(viewer)
    assert ledger(twins)["Allocations"] == ["4", "1"]
    assert words.headline(twins).endswith("when it states a capacity of 1.")
    assert "ucb1" not in viewer.offer.rules


def test_a_witness_of_a_policy_rebids_and_is_offered_only_mechanisms_that_let_it():
    lie = {"name": "rebidding", "switches": [2], "factors": [0.75, 0.5]}
    viewer = viewing(witness(FIRST_PRICE, "dynamic_ic", lie=lie))
    assert gains(finished(viewer)) == pytest.approx([0, 0.2, 0.2, 0.6, 1.0])
    assert "when it bids 0.75 times its value for 2 rounds, then 0.5 times" in words.headline(viewer.twins)
    assert set(viewer.offer.payments("ucb1")).isdisjoint({"resampling", "myerson"})
    viewer.change(agent="b", bid="0.5")
    assert words.headline(viewer.twins).endswith("b gains nothing by bidding 0.5 in place of 0.61.")


def test_a_witness_of_false_reports_pays_for_no_click():
    lie = {"name": "misreporting", "on_failure": [0], "on_success": [0]}
    twins = finished(viewing(witness(FIRST_PRICE, "feedback_ic", lie=lie)))
    assert words.headline(twins) == "After round 4 of 4, a gains 2.4 when it reports no successes."


def test_a_witness_against_a_prior_shows_its_exact_average_beside_one_draw():
    # a wins against the lower type at either bid, and never against the higher: 0.3 x 0.7 x 2 rounds / 2.
    scenario = market("known_rates", "first_price", rounds=2, rates=(0.7, 0.7))
    scenario = with_agent(scenario, 1, value={"choice": [0.2, 0.9]})
    asked = {"agents": "a", "bids": [0.5], "method": "exact", "properties": "bayesian_ic"}
    viewer = viewing(audit(scenario | {"audit": asked}, engine="mesa")["verdicts"]["bayesian_ic"]["witness"])
    said = words.standing(viewer.offer, viewer.choice, viewer.twins)
    assert "On average the witness's lie gains 0.21 by the last round." in said


@pytest.mark.parametrize("name", ["dynamic_ic", "feedback_ic"])
def test_a_witness_of_an_exact_policy_is_refused(name):
    asked = {"agents": "a", "method": "exact", "properties": name}
    verdict = audit(market("ucb1", "first_price", rounds=3, audit=asked), engine="mesa")["verdicts"][name]
    with pytest.raises(ScenarioError, match=r"exact policy.*cannot play; use `truthlab replay`"):
        viewing(verdict["witness"])


def test_a_witness_of_no_lie_says_where_it_is_shown():
    viewer = viewing(witness(FIRST_PRICE, "ex_post_monotone", [0.5, 0.6]))
    assert words.standing(viewer.offer, viewer.choice, viewer.twins).endswith("shown by truthlab replay.")
