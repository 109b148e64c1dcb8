"""Value maximisers, owners of several ads, and lies about budgets."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import truthlab
from tests.helpers import audit, market, means, run, statuses
from tests.mechanisms.external.examples import FORMS
from tests.tiers import integration
from truthlab.analysis import targets


def greedy_play(bids, table):
    """Each ad's clicks and payment under `greedy` with second prices. A bid of None is withdrawn."""
    ads = [i for i, bid in enumerate(bids) if bid is not None]
    shown, clicks, paid = np.zeros((3, len(bids)))
    for t in range(len(table[0])):
        winner, price = ads[min(t, len(ads) - 1)], 0.0
        if t >= len(ads):
            scores = {i: bids[i] * (clicks[i] / shown[i]) for i in ads}
            winner = max(scores, key=scores.get)
            rival = max((score for i, score in scores.items() if i != winner), default=0.0)
            price = rival / (clicks[winner] / shown[winner]) if clicks[winner] else 0.0
        shown[winner] += 1
        clicks[winner] += table[winner][t]
        paid[winner] += price * table[winner][t]
    return clicks, paid


def every_play(bids, rates, rounds):
    """As (table, clicks or payment, ad), with each table's chance."""
    tables = np.reshape(list(itertools.product((0, 1), repeat=len(bids) * rounds)), (-1, len(bids), rounds))
    chances = np.where(tables, np.array(rates)[:, None], 1 - np.array(rates)[:, None]).prod(axis=(1, 2))
    return np.array([greedy_play(bids, table) for table in tables]), chances


def within(target, clicks, paid):
    return target * clicks * (paid <= target * clicks + 1e-12)


AMOUNTS = st.integers(2, 19).map(lambda n: n / 20 + 0.003)


@settings(max_examples=20)
@given(AMOUNTS, AMOUNTS, AMOUNTS, AMOUNTS, AMOUNTS)
def test_a_value_maximisers_exact_gains_are_those_of_brute_force(target, rival, bid, rate, rivals_rate):
    rates, rival = (rate, rivals_rate), rival + 0.004
    scenario = market("greedy", types=(target, rival), rates=rates, rounds=4)
    scenario["agents"][0]["objective"] = "value"
    result = audit(scenario | {"audit": {"method": "exact", "agents": ["a"], "bids": [bid], "shrink": False}})
    (truth, chances), (lie, _) = (every_play([own, rival], rates, 4) for own in (target, bid))
    mean = within(target, *(chances @ lie[..., 0])) - within(target, *(chances @ truth[..., 0]))
    most = (within(target, *lie[..., 0].T) - within(target, *truth[..., 0].T)).max()
    assert (result["gains"][0]["mean"], result["gains"][0]["max"]) == pytest.approx((mean, most), abs=1e-9)
    assert (statuses(result)["stochastic_ic"] == "violated") == (mean > 1e-9)
    assert statuses(result)["ex_post_ir"] == "not_applicable"


@settings(max_examples=4)
@given(AMOUNTS, AMOUNTS, AMOUNTS, AMOUNTS)
@pytest.mark.integration
def test_an_owners_exact_gain_is_that_of_brute_force(first, second, rival, rate):
    types, rates = (first, second + 0.001, rival + 0.002), (rate, 0.6, 0.5)
    scenario = market(
        "greedy", types=types, rates=rates, rounds=4, audit={"method": "exact", "properties": "owner_ic"}
    )
    for agent in scenario["agents"][:2]:
        agent["owner"] = "acme"

    def utility(bids):
        plays, chances = every_play(bids, rates, 4)
        clicks, paid = np.tensordot(chances, plays, 1)[:, :2]
        return types[:2] @ clicks - paid.sum()

    verdict = audit(scenario)["verdicts"]["owner_ic"]
    for bids in ([None, *types[1:]], [types[0], None, types[2]], [0, *types[1:]], [types[0], 0, types[2]]):
        assert verdict["gain"] >= utility(bids) - utility(types) - 1e-9
    if verdict["status"] == "violated":
        lie, found = verdict["witness"]["witness"]["lie"], verdict["finding"]
        told = dict(zip("abc", types, strict=True)) | {found["agent"]: found["bid"]} | lie["bids"]
        bids = [None if name in lie["withdrawn"] else bid for name, bid in told.items()]
        assert verdict["gain"] == pytest.approx(utility(bids) - utility(types))


@pytest.mark.parametrize(
    ("more", "slack", "base_slack", "gain"),
    [
        (1, 1, 1, 1),
        (-1, 1, 1, -1),
        (1, -1, 1, -4),
        (-1, 1, -1, 3),
        (1, -1, -1, 0),
        (1, 0, 1, None),
        (-1, 1, 0, None),
    ],
)
def test_a_gain_is_shown_only_with_all_that_it_needs(more, slack, base_slack, gain):
    """The truth's clicks are worth 4. Where a mean slack is 0, no sample tells whether the target is kept."""
    noise = np.random.default_rng(0).choice([-0.5, 0.5], (3, 5_000, 1))
    noise[1:] -= noise[1:].mean(axis=1, keepdims=True)
    means = targets.WithinTarget(*targets.ranges((0, 6), (-2, 2), (0, 6), (-2, 2)))
    means.add([0], targets.parts(4 + more + noise[0], slack + noise[1], 4, base_slack + noise[2]))
    found = means.intervals([0], [[0.025], [0.025]])
    if gain is None:
        assert found.lower < 0 < found.upper
    else:
        assert gain - 0.1 < found.lower <= gain <= found.upper < gain + 0.1


def maximiser(rule="ucb1", **more):
    scenario = market(rule, types=(0.9, 0.6), rates=(0.6, 0.4), rounds=60, **more)
    scenario["agents"][0]["objective"] = "value"
    return scenario


@pytest.mark.parametrize("rule", ["ucb1", *FORMS.values()], ids=["built in", *FORMS])
def test_shading_that_loses_clicks_is_no_gain_and_an_overbid_within_the_target_is(rule):
    def verdict(bid):
        asked = {"agents": ["a"], "bids": [bid], "properties": ["stochastic_ic"]}
        return audit(maximiser(rule, audit=asked))["verdicts"]["stochastic_ic"]

    assert verdict(0.6)["status"] == "not_found"  # which would pay in profit
    found = verdict(1.0)
    assert found["status"] == "violated"
    replayed = truthlab.replay(found["witness"]).to_dict()
    truth, lie = replayed["means"]
    assert replayed["gain"]["mean"] == pytest.approx(found["gain"]) == lie["worth"] - truth["worth"]
    assert lie["payment"] < lie["worth"]


def second_prices(targets, rates, rounds=20, **asked):
    scenario = market("known_rates", types=targets, rates=rates, rounds=rounds, audit=asked)
    for agent in scenario["agents"]:
        agent["objective"] = "value"
    return scenario


@pytest.mark.parametrize(
    ("asked", "status"),
    [({}, "not_found"), ({"bids": 21}, "not_found"), ({"method": "exact", "rounds": 2}, "verified")],
)
@pytest.mark.parametrize(("targets", "rates"), [((0.9, 0.6), (0.5, 0.5)), ((0.9, 0.6), (0.3, 0.6))])
def test_second_prices_are_not_convicted_by_a_made_up_target_that_ties(targets, rates, asked, status):
    """A bid that wins more pays the score that beat the truth, which is above the target unless they tie."""
    found = statuses(audit(second_prices(targets, rates, **asked)))
    assert found["ex_post_ic"] == found["stochastic_ic"] == status


def test_the_worst_market_is_no_mere_tie_of_targets():
    either = {"choice": [0.4, 0.8]}
    result = audit(second_prices((either, either), (0.5, 0.5), rounds=3, market="worst"))
    assert {agent["value"] for agent in result["worst"]["scenario"]["agents"]} == {0.4, 0.8}
    assert "violated" not in statuses(result).values()


def test_a_tie_of_stated_targets_counts_and_is_not_sampled_in_vain():
    """b loses the tie. By overbidding it wins a click in half the rounds, each at just its target of 0.8."""
    verdicts = audit(second_prices((0.8, 0.8), (0.5, 0.5)))["verdicts"]
    on_average = verdicts["stochastic_ic"]
    assert (verdicts["ex_post_ic"]["status"], on_average["status"]) == ("violated", "undecided")
    assert "a tie" in on_average["to_decide"]["reason"]
    assert on_average["scope"].get("most_samples", 0) < 10_000
    exact = audit(second_prices((0.8, 0.8), (0.5, 0.5), rounds=2, method="exact"))["verdicts"]
    assert exact["stochastic_ic"]["gain"] == pytest.approx(2 * 0.5 * 0.8)


@pytest.mark.parametrize(("target", "status"), [(0.8, "undecided"), (0.7, "not_found")])
def test_compare_and_game_name_a_tie_and_do_not_ask_for_more_samples(target, status):
    strategies = [{"name": "fixed", "bid": 1}]
    scenario = second_prices((0.8, target), (0.5, 0.5)) | {
        "compare": {"agent": "b", "strategies": strategies},
        "game": {"agents": ["a", "b"], "strategies": strategies},
    }
    compared, game = truthlab.compare(scenario), truthlab.game(scenario)
    assert game.to_dict()["truthful_equilibrium"] == status
    for result in (compared, game):
        assert ("wins a tie" in str(result)) == (status == "undecided")
        assert "more realizations" not in str(result)


def steps(rivals_rate=0.375, **more):
    """a pays 0.2 a click in two rounds. A bid of 1 wins two more, at 1.6 times the rival's rate."""
    scenario = market(
        "known_rates",
        types=(0.5, 0.8),
        rates=(0.5, {"steps": [[1, 0.125], [3, rivals_rate]]}),
        rounds=4,
        **more,
    )
    scenario["agents"][0]["objective"] = "value"
    return scenario


@pytest.mark.parametrize(("rivals_rate", "utility"), [(0.375, 1.0), (0.6, 0.0)])
def test_every_verb_applies_the_target_to_the_means(rivals_rate, utility):
    overbid = {"name": "fixed", "bid": 1}
    tables = {
        "compare": {"agent": "a", "strategies": [overbid]},
        "game": {"agents": ["a", "b"], "strategies": [overbid]},
    }
    scenario = steps(rivals_rate, **tables)
    (row,) = truthlab.compare(scenario).to_dict()["strategies"]
    assert (row["utility"]["mean"], row["gain"]["mean"]) == pytest.approx((utility, utility - 0.5))
    assert (row["gain"]["lower"] > 0) == (utility > 0.5)
    profiles = truthlab.game(scenario).to_dict()["profiles"]
    assert [profiles[n]["payoffs"][0]["mean"] for n in (0, 2)] == pytest.approx([0.5, utility])
    scenario["agents"][0]["strategy"] = overbid
    (own, _) = run(scenario)["agents"]
    assert (own["utility"]["mean"], own["cost_per_click"]) == pytest.approx(
        (utility, 0.1 + 0.8 * rivals_rate)
    )


def test_ex_post_the_target_applies_to_the_realizations_own_clicks():
    def utility(row):
        scenario = steps(rows=[row, "0000"])
        scenario["agents"][0]["strategy"] = {"name": "fixed", "bid": 1}
        model = truthlab.MarketModel(scenario)
        model.run_model()
        assert model.agents[0].utility == means(run(scenario), "utility")[0]
        return model.agents[0].utility

    assert [utility("1011"), utility("0011")] == [1.5, 0]


def test_the_plot_sets_cost_against_the_target():
    axes = truthlab.audit(steps(audit={"agents": ["a"], "bids": [0.5, 1], "method": "exact"})).plot("targets")
    target, bids, _ = axes.get_lines()
    assert list(target.get_ydata()) == [0.5, 0.5]
    assert bids.get_xydata().ravel().tolist() == pytest.approx([1, 0.2, 2, 0.4])


@pytest.mark.parametrize("engine", ["mesa", "auto"])
def test_an_autobidder_raises_its_bid_with_its_savings_and_lowers_it_as_it_spends_them(engine):
    """It saves 0.3 twice, bids 0.8 and pays 0.7, bids 0.7 and ties, and with 0.2 left bids 0.6 and loses."""
    rates = {"steps": [[1, 0.125], [3, 0.4374]]}
    scenario = market(
        "known_rates", types=(0.5, 0.8), rates=(0.5, rates), rows=["111111", "000000"], bidding="each_round"
    )
    scenario["agents"][0] |= {"objective": "value", "strategy": {"name": "target_cost", "boost": 0.5}}
    result = run(scenario, engine=engine)
    bids = [row["bid"] for row in result["bids"] if row["agent"] == "a"]
    assert bids == pytest.approx([0.5, 0.65, 0.8, 0.7, 0.6, 0.6], abs=1e-3)
    assert means(result, "utility")[0] == 2


@pytest.mark.parametrize(
    "rule", ["ucb1", FORMS["class"], FORMS["arrays"]], ids=["built in", "class", "arrays"]
)
def test_an_autobidder_with_a_budget_plays_as_in_the_model(rule):
    scenario = market(rule, rounds=30, realizations=5, bidding="each_round")
    scenario["agents"][1] |= {"objective": "value", "strategy": "target_cost", "budget": 1.5}
    fast, slow = (run(scenario, engine=engine) for engine in ("auto", "mesa"))
    assert means(fast, "payment") == means(slow, "payment")
    assert 0 < means(fast, "payment")[1] <= 1.5


def test_an_autobidder_is_kept_by_default_and_no_other_strategy_is():
    scenario = market(bidding="each_round")
    scenario["agents"][0] |= {"strategy": "target_cost", "budget": 5}
    scenario["agents"][1] |= {"strategy": {"name": "shade", "factor": 0.5}}
    loaded = truthlab.load(scenario)
    assert (loaded.keeps(0), loaded.keeps(1)) == (True, False)
    assert loaded.properties[5:] == ("dynamic_ic", "budget_ic")


def test_a_lower_budget_is_convicted_and_a_run_with_it_confirms_the_gain():
    scenario = truthlab.load("budget-lie").to_dict()
    verdict = audit(scenario)["verdicts"]["budget_ic"]
    found = verdict["finding"]
    assert (verdict["status"], found["bid"]) == ("violated", 0.9)
    truthful = run(scenario)["agents"][0]["utility"]
    scenario["agents"][0]["budget"] = found["budget"]
    lying = run(scenario)["agents"][0]["utility"]
    error = math.hypot(truthful["stderr"], lying["stderr"], verdict["stderr"])
    assert lying["mean"] - truthful["mean"] == pytest.approx(verdict["gain"], abs=4 * error)
    assert truthlab.replay(verdict["witness"]).to_dict()["gain"]["mean"] == pytest.approx(verdict["gain"])


@pytest.mark.parametrize("rule", ["ucb1", *integration(*FORMS.values())], ids=["built in", *FORMS])
def test_an_owner_is_convicted_under_each_form_with_a_witness_that_replays(rule):
    scenario = market(
        rule, types=(0.9, 0.8, 0.2), rates=(0.6, 0.6, 0.3), rounds=30, audit={"properties": "owner_ic"}
    )
    for agent in scenario["agents"][:2]:
        agent["owner"] = "acme"
    result = truthlab.audit(scenario)
    verdict = result.to_dict()["verdicts"]["owner_ic"]
    assert "Lying pays (owner_ic): acme gains" in str(result)
    assert truthlab.replay(verdict["witness"]).to_dict()["gain"]["mean"] == pytest.approx(verdict["gain"])
    assert audit(verdict["witness"])["verdicts"]["owner_ic"]["status"] == "violated"


class TakesTurnsFirst(truthlab.Mechanism):
    """Second prices, after a free round for each ad, whether it is there or not."""

    def __init__(self, terms, rng):
        self.turns = terms.agents

    def allocate(self, round):
        if round.t <= len(self.turns):
            return truthlab.Award(self.turns[round.t - 1], 0.0)
        first, second = sorted(round.bids, key=round.bids.get, reverse=True)[:2]
        return truthlab.Award(first, round.bids[second])


def test_no_ad_is_withdrawn_from_a_class_that_counts_on_all():
    """b steps back by bidding 0, and a's 2 later clicks then cost 0.2 in place of 0.8."""
    scenario = market(TakesTurnsFirst, types=(0.9, 0.8, 0.2), rates=(1, 1, 1), rounds=5)
    for agent in scenario["agents"][:2]:
        agent["owner"] = "acme"
    verdict = audit(scenario | {"audit": {"properties": "owner_ic"}})["verdicts"]["owner_ic"]
    assert (verdict["status"], verdict["gain"]) == ("violated", pytest.approx(1.2))
    verdict["witness"]["audit"]["bids"] = [0.85]
    said = " ".join(str(truthlab.replay(verdict["witness"])).split())
    assert "When it lies, acme bids 0.85 for a and bids 0 for b." in said


@pytest.mark.integration
def test_an_owner_of_four_ads_among_twenty_gains_though_no_ad_does_alone():
    found = statuses(audit("owner", workers=1))
    assert (found["owner_ic"], found["stochastic_ic"], found["ex_post_ic"]) == (
        "violated",
        "not_found",
        "not_found",
    )


def test_first_prices_are_the_cure_that_is_offered_for_a_value_maximiser_and_they_work():
    assert audit("value-maximiser")["cures"] == {"mechanism.payment": ["second_price", "first_price"]}
    cured = truthlab.load("value-maximiser").to_dict()
    cured["mechanism"]["payment"] = "first_price"
    assert statuses(audit(cured))["stochastic_ic"] == "not_found"


def test_an_autobidder_that_cannot_borrow_gains_by_a_higher_target():
    """All 50 clicks cost 0.44 on average, which keeps the target of 0.5."""
    result = audit("autobidder")
    verdict = result["verdicts"]["stochastic_ic"]
    assert verdict["status"] == "violated"
    assert verdict["finding"]["bid"] > 0.5
    assert verdict["gain"] + result["agents"][0]["truthful_utility"] == pytest.approx(25, abs=0.5)


def test_what_does_not_fit_is_refused_or_does_not_apply():
    workers = market(kind="crowd")
    workers["agents"][0]["objective"] = "value"
    with pytest.raises(truthlab.ScenarioError, match=r"agents\['a'\].objective: is an advertiser's"):
        truthlab.load(workers)
    mixed = maximiser()
    for agent in mixed["agents"]:
        agent["owner"] = "acme"
    with pytest.raises(truthlab.ScenarioError, match=r"agents\['b'\].objective: .*'acme' owns both"):
        truthlab.load(mixed)
    verdicts = audit(market(audit={"properties": ["budget_ic", "owner_ic"]}))["verdicts"]
    assert [each["scope"]["reason"] for each in verdicts.values()] == [
        "no audited agent has a `budget`",
        "no two agents have the same `owner`",
    ]


def test_a_lognormal_type_is_cut_off_at_the_range_and_budgets_and_weights_are_drawn():
    entry = {"name": "ad", "count": 2000, "value": {"lognormal": [0, 1]}, "budget": {"lognormal": [2, 0.5]}}
    scenario = market(rewards={"context": {"dimensions": 2}}, bid_range=[0.2, 3])
    scenario["agents"] = [
        entry | {"weights": [{"uniform": [0, 1]}, 0.3]},
        {"name": "b", "value": 1, "weights": {"choice": [0.1]}},
    ]
    *agents, last = truthlab.load(scenario).to_dict()["agents"]
    values, budgets, weights = (
        np.array([agent[key] for agent in agents]) for key in ("value", "budget", "weights")
    )
    assert stats.kstest(np.log(values), stats.truncnorm(np.log(0.2), np.log(3)).cdf).pvalue > 0.001
    assert stats.kstest(np.log(budgets), stats.norm(2, 0.5).cdf).pvalue > 0.001
    assert stats.kstest(weights[:, 0], "uniform").pvalue > 0.001
    assert (set(weights[:, 1]), last["weights"]) == ({0.3}, [0.1, 0.1])


@pytest.mark.parametrize("engine", ["mesa", "auto"])
def test_a_logistic_rate_has_its_mean(engine):
    """The mean of 1 / (1 + exp(2 x)) over [0, 1] is 1 - ln((1 + e^2) / 2) / 2."""
    scenario = market(rounds=50, realizations=40, rewards={"context": {"dimensions": 1, "link": "logistic"}})
    scenario["agents"] = [{"name": "a", "value": 1, "weights": [-2]}]
    result = run(scenario, engine=engine)
    assert means(result, "reward")[0] / 50 == pytest.approx(1 - math.log((1 + math.e**2) / 2) / 2, abs=0.01)
    assert result["regret"]["mean"] == 0
