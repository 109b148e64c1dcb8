"""A page says what was found, no more and no less, and its figures agree with each other."""

import itertools
import math
import statistics

import pytest
from matplotlib.figure import Figure

import truthlab
from tests.helpers import market
from tests.report.pages import opening, report, shown
from truthlab.report import plots, sentences
from truthlab.report.views import appendix
from truthlab.scenarios.loading import load

# With known rates a wins every round at any bid above 0.35, and pays that bid for 3 clicks.
FIRST_PRICE = market("known_rates", "first_price", rows=["1011", "1111"])
ONE_LIE = {"agents": ["a"], "bids": [0.5]}
SHADE = {"name": "shade", "factor": 0.9}


def panel(result, name):
    return result.plot(name, Figure().add_subplot())


@pytest.mark.parametrize(
    ("scenario", "is_one_table"),
    [
        (FIRST_PRICE, True),
        (market("ucb1", "resampling", rows=["0001", "0000"], realizations=8), True),
        (market("ucb1", "resampling", rounds=4, realizations=8), False),
    ],
)
def test_a_replay_says_whether_its_gain_is_on_one_table_or_on_average(scenario, is_one_table):
    said = opening(truthlab.replay(scenario | {"audit": ONE_LIE}, engine="mesa"))[0]
    assert ("on this one table of rewards" in said.lower()) == is_one_table
    assert ("on average" in said) != is_one_table


def test_a_replay_names_the_round_in_which_a_rival_s_budget_ran_out():
    # With 2 to spend, a can bid 0.9 until it has paid over 1.1: three clicks at 0.4, or two at 0.8.
    scenario = market("known_rates", types=(0.9, 0.4), rates=(0.5, 0.5), rows=["1111", "1111"])
    scenario["agents"][0]["budget"] = 2
    result = truthlab.replay(scenario | {"audit": {"agents": ["b"], "bids": [0.8]}}, engine="mesa")
    assert [text for text in opening(result) if text.startswith("In this play")] == [
        f"In this play, the budget of a runs out in round {round}." for round in (3, 2)
    ]


@pytest.mark.integration
def test_the_example_of_budget_drain_is_the_runner_up_s_overbid(tmp_path):
    result = truthlab.audit(load("budget-drain", ["rounds=40", "agents.leader.budget=10"]), workers=1)
    smallest = result.to_dict()["verdicts"]["ex_post_ic"]["smallest"]
    leader, runner_up = (agent["value"] for agent in smallest["agents"])
    assert smallest["audit"]["agents"] == ["runner-up"]
    assert runner_up <= leader
    assert runner_up < smallest["audit"]["bids"][0]
    result.save(tmp_path, plots=())
    assert "the budget of leader runs out in round" in " ".join(report(tmp_path).texts("p"))


def test_an_example_of_another_lie_than_the_headline_s_says_so():
    result = truthlab.audit(FIRST_PRICE | {"audit": ONE_LIE | {"shrink": False}}, engine="mesa").to_dict()

    def warnings():
        return [
            block.text for block in appendix.view(result, None) if getattr(block, "tone", "") == "warning"
        ]

    result["verdicts"]["stochastic_ic"]["finding"] = dict(result["verdicts"]["ex_post_ic"]["finding"])
    assert warnings() == []
    result["verdicts"]["stochastic_ic"]["finding"] |= {"agent": "b", "bid": 0.9, "type": 0.61}
    (said,) = warnings()
    assert said.startswith(
        "This example is an underbid by a. The lie that pays on average is an overbid by b"
    )


def test_the_plot_of_false_reports_tells_real_rewards_from_reported_ones():
    lie = {"name": "misreporting", "on_failure": [0], "on_success": [0]}
    more = {"audit": {"agents": "a", "bids": [0.8]}, "witness": {"property": "feedback_ic", "lie": lie}}
    result = truthlab.replay(FIRST_PRICE | more, engine="mesa")
    truth, lying = (panel(result, f"replay:{play}") for play in ("truth", "lie"))
    assert truth.get_title() == "truth: a bids 0.8"
    assert lying.get_title() == "lie: a bids 0.8 and misreports 3 rewards"
    assert list(lying.collections[0].get_facecolors()[:, 3]) == [1, 0, 1, 1]
    (marks,) = (line for line in lying.lines if line.get_label() == "false report")
    assert list(marks.get_xdata()) == [1, 3, 4]


def test_a_sweep_shows_the_spread_that_a_rare_rebate_causes():
    # Alone, a pays 0.8 for its click, and with chance mu gets 0.8 / mu back, which 20 plays can miss.
    chances = [0.001, 0.5]
    scenario = market("known_rates", "resampling", types=(0.8, 0), rows=["1", "0"], realizations=20)
    result = truthlab.run(scenario | {"sweep": {"mechanism.payment.mu": chances}}, engine="mesa", workers=1)
    expected = pytest.approx([0.8 / mu * math.sqrt(mu * (1 - mu) * 20 / 19) for mu in chances], rel=1e-3)
    assert [float(row["revenue spread"]) for row in shown(result).tables()[0]] == expected
    assert list(result.frame()["revenue_spread"][::2]) == expected
    assert list(panel(result, "sweep:revenue_spread").lines[0].get_ydata()) == expected


def test_the_spread_is_that_of_the_plays_themselves():
    scenario = market("ucb1", rounds=6, realizations=5)
    revenues = []
    for realization in range(5):
        (model := truthlab.MarketModel(scenario, realization)).run_model()
        revenues.append(sum(agent.ledger.payment for agent in model.agents))
    result = truthlab.run(scenario, engine="mesa")
    assert result.to_dict()["spread"]["revenue"] == pytest.approx(statistics.stdev(revenues))
    assert opening(result)[1].endswith(f"{statistics.stdev(revenues):.4g} for revenue.")


def test_a_comparison_s_utilities_ranks_and_headline_agree_with_its_gains():
    small = ["rounds=20", "agents.leader.budget=5", "realizations=32", "audit.max_samples=600"]
    compare = {"agent": "runner-up", "strategies": ["truthful", {"name": "fixed", "bid": 0.9}]}
    scenario = load("budget-drain", small).to_dict() | {"compare": compare}
    result = truthlab.compare(scenario, engine="mesa", workers=1)
    truth, *lies = rows = result.to_dict()["strategies"]
    assert len({row["samples"] for row in rows}) > 1
    for row in lies:
        assert row["utility"]["mean"] - truth["utility"]["mean"] == pytest.approx(row["gain"]["mean"])
    assert opening(result)[0].startswith("Lying pays")
    assert truth["rank"] > 1


def test_the_truth_is_not_ranked_first_among_forty_agents_where_lying_pays():
    agents = [{"name": f"n{n}", "value": 0.9 - 0.02 * n, "rate": 0.5} for n in range(40)]
    compare = {"agent": "n0", "strategies": ["truthful", {"name": "fixed", "bid": 0.89}]}
    scenario = market("known_rates", "first_price", rows=["11"] * 40, agents=agents, compare=compare)
    result = truthlab.compare(scenario, engine="mesa")
    assert opening(result)[0] == "Lying pays: n0 gains 0.02 when it bids 0.89."
    ranks = [(row["rank"], row["strategy of n0"]) for row in shown(result).tables()[0]]
    assert ranks == [("1", "fixed(bid=0.89)"), ("2", "truthful")]


def test_a_game_s_regrets_follow_from_its_payoffs():
    scenario = market("ucb1", "first_price", rounds=10, realizations=8, audit={"max_samples": 600})
    scenario["game"] = {"agents": ["a", "b"], "strategies": [SHADE | {"factor": 0.5}]}
    result = truthlab.game(scenario, engine="mesa", workers=1).to_dict()
    assert result["truthful_equilibrium"] == "violated"  # which takes more than the table's 8 samples
    rows = {tuple(row["strategies"]): row for row in result["profiles"]}
    for profile, row in rows.items():
        gains = [
            rows[(*profile[:seat], other, *profile[seat + 1 :])]["payoffs"][seat]["mean"]
            - row["payoffs"][seat]["mean"]
            for seat, other in itertools.product(range(2), result["strategies"])
        ]
        assert row["regret"]["mean"] == pytest.approx(max(gains))
        assert row["regret"]["lower"] <= row["regret"]["mean"] <= row["regret"]["upper"]


def test_an_exact_policy_is_put_in_words():
    said = opening(truthlab.audit("rebidding", workers=1))[0]
    assert 'if it bids 0 in round 3 after the winners and rewards "a 1, b 1",' in said


def test_a_coalition_s_lie_is_put_in_words():
    # When b stands aside, a's 3 clicks cost nothing in place of 0.6 each.
    scenario = market("known_rates", types=(0.9, 0.6), rates=(0.5, 0.5), rows=["1011", "1111"])
    aside = ["truthful", {"name": "fixed", "bid": 0}]
    scenario["compare"] = {"agent": "a", "partners": ["b"], "strategies": [aside]}
    assert opening(truthlab.compare(scenario, engine="mesa"))[0] == (
        "Lying pays: a and b together gain 1.8 when a tells the truth and b bids 0."
    )


def test_the_price_of_truthfulness_says_which_mechanism_is_truthful():
    small = ["regret.horizons=[30, 60]", "realizations=2"]
    result = truthlab.regret(load("price-of-truthfulness", small), engine="mesa", workers=1)
    assert opening(result)[0].count("truthful)") == 2
    assert opening(result)[1].startswith("This job did not audit truthfulness.")
    for series in result.to_dict()["series"]:
        scenario = load(market(mechanism=series["mechanism"]))
        claim = scenario.mechanism.claims(scenario.terms)["stochastic_ic"]
        assert series["mechanism"]["label"].endswith("(truthful)" if claim else "(not truthful)")


def test_among_forty_the_main_winners_are_labelled_and_numbers_have_a_key(tmp_path):
    agents = [{"name": f"n{n}", "value": 0.3, "rate": 0.5} for n in range(40)]
    agents[0] |= {"name": "a", "value": 0.8}
    agents[33] |= {"name": "\U0010fff0", "value": 0.6}  # which no font has
    scenario = market("known_rates", rows=["11"] * 40, agents=agents, audit=ONE_LIE)
    result = truthlab.replay(scenario, engine="mesa")
    axes = panel(result, "replay:lie")
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert [labels[int(seat)] for _, seat in axes.collections[0].get_offsets()] == ["#34", "#34"]
    assert (labels[0], labels[-1]) == ("a", "all others")
    result.save(tmp_path, plots=())
    assert [{"number in the plots": "#34", "agent": "\U0010fff0"}] in report(tmp_path).tables()


def test_a_hollow_mark_is_not_called_a_proof():
    audit = ONE_LIE | {"shrink": False}
    swept = truthlab.audit(
        FIRST_PRICE | {"audit": audit, "sweep": {"seed": [1, 2]}}, engine="mesa", workers=1
    )
    regret = {"horizons": [2, 4], "audit": True}
    grown = truthlab.regret(market("known_rates", realizations=2, audit=audit, regret=regret), engine="mesa")
    for result in (swept, grown):
        assert "means that no violation was confirmed" in plots.pictures(result.to_dict())[-1].title


def test_a_headline_rounds_a_long_bid_but_keeps_it_apart_from_the_truth():
    audit = {"agents": ["a"], "bids": [2 / 3], "shrink": False}
    said = opening(truthlab.audit(FIRST_PRICE | {"audit": audit}, engine="mesa"))[0]
    assert said.endswith("by bidding about 0.6667 when its true value is 0.8.")
    assert sentences.brief(0.799999123456, 0.8) == "about 0.799999"
    assert sentences.brief(0.12345) == "0.12345"
