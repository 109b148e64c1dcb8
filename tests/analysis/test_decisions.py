"""From a verdict to a decision: the worst market, the money at stake, the cause, and paired sweeps."""

import contextlib
import itertools
import json
import shlex

import pytest

import truthlab
from tests.commands import command_line
from tests.helpers import audit, market, run, statuses
from tests.mechanisms.external.examples import FORMS, Lottery, Vickrey
from truthlab import Award, Mechanism
from truthlab.analysis import steps
from truthlab.analysis.properties import round_ic
from truthlab.testing import assert_truthful

RANGE = {"uniform": [0.2, 0.9]}


def first_price(**more):
    """a wins 5 rounds at its bid of 0.9. It would win them at 0.6 too."""
    return market("known_rates", "first_price", types=(0.9, 0.6), rates=(0.5, 0.5), rounds=5, **more)


class FirstPrice(Mechanism):
    def allocate(self, round):
        winner = max(round.bids, key=round.bids.get)
        return Award(winner, round.bids[winner])


class NeedsThree(FirstPrice):
    def allocate(self, round):
        _ = list(round.bids)[2]
        return super().allocate(round)


class Broken(Mechanism):
    def allocate(self, round):
        return 1 / 0


def test_the_worst_market_of_first_prices_has_the_highest_value_and_rate_and_the_lowest_rival():
    scenario = first_price(audit={"market": "worst", "agents": ["a"], "properties": ["stochastic_ic"]})
    scenario["agents"][0] |= {"value": RANGE, "rate": {"uniform": [0.1, 0.5]}}
    scenario["agents"][1] |= {"value": RANGE}
    result = audit(scenario)
    a, b = result["worst"]["scenario"]["agents"]
    assert (a["value"], a["rate"], b["value"]) == (0.9, 0.5, 0.2)
    assert result["verdicts"]["stochastic_ic"]["gain"] == pytest.approx(5 * 0.5 * 0.7, rel=0.02)
    assert result["worst"]["tried"] > 20
    assert 0 < result["worst"]["share_violated"] < 1  # a loses some of them whatever it bids below its value
    assert audit(result["worst"]["scenario"])["verdicts"] == result["verdicts"]
    assert audit(result["scenario"])["worst"] == result["worst"]


@pytest.mark.integration
def test_the_search_follows_a_ridge_on_which_rivals_stay_level():
    """Against a level rival the top slot leaves nothing, and the second has half the clicks for free."""
    ad = {"value": RANGE, "rate": RANGE}
    scenario = market({"name": "known_rates", "slots": [1, 0.5]}, "gsp", rounds=6)
    scenario["agents"] = [{"name": name, **ad} for name in "ab"]
    result = audit(scenario | {"audit": {"market": "worst", "properties": ["stochastic_ic"]}})
    assert 0.9 < result["verdicts"]["stochastic_ic"]["gain"] / (6 * 0.5 * 0.9 * 0.9) <= 1 + 1e-9


def test_a_worst_market_needs_a_range():
    with pytest.raises(
        truthlab.ScenarioError, match=r"audit.market: .*nothing to search; write .* as a range"
    ):
        audit(first_price(audit={"market": "worst"}))


def test_a_class_alone_is_convicted_in_the_smallest_market():
    with pytest.raises(AssertionError, match="ex_post_ic is violated"):
        assert_truthful(FirstPrice)


def test_a_slow_class_leaves_time_to_audit_its_worst_market_and_the_result_runs_again(monkeypatch):
    rounds = itertools.count()

    class Slow(FirstPrice):
        def allocate(self, round):
            next(rounds)
            return super().allocate(round)

    monkeypatch.setattr(steps.time, "monotonic", lambda: next(rounds) / 1_000)  # a millisecond a round
    result = audit({"mechanism": {"allocation": Slow}, "audit": {"market": "worst"}})
    assert statuses(result)["stochastic_ic"] == "violated"
    assert result["scenario"]["audit"]["looks"][0] > 0

    monkeypatch.undo()
    assert audit(result["scenario"] | {"mechanism": {"allocation": Slow}}) == result


def test_a_market_that_the_mechanism_fails_on_is_lost_and_not_the_audit():
    result = truthlab.audit(NeedsThree)
    worst = result.to_dict()["worst"]
    assert statuses(result.to_dict())["stochastic_ic"] == "violated"
    assert (len(worst["scenario"]["agents"]), worst["sizes"]) == (3, [[2, 6], [2, 20], [3, 60]])
    assert "IndexError" in worst["failure"]
    assert "The mechanism failed on" in str(result)


def test_a_mechanism_that_fails_everywhere_gets_its_fault_and_no_verdict():
    with pytest.raises(truthlab.ScenarioError, match="round 1: ZeroDivisionError"):
        truthlab.audit(Broken)


@pytest.mark.integration
def test_a_truthful_class_passes_at_every_size():
    worst = assert_truthful(Vickrey).to_dict()["worst"]
    assert (worst["sizes"][-1], worst["share_violated"]) == ([4, 300], 0)


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("mine.py", "as in mine.py:MyClass"),
        ("mine.py:helper", "derive it from truthlab.Mechanism"),
        ("mine.py:Nothing", "has no function or class 'Nothing'"),
        (int, "derives from truthlab.Mechanism"),
        (3, "is no scenario or mechanism"),
    ],
)
def test_a_name_that_is_no_mechanism_is_refused_with_the_cure(source, cure, plugin, tmp_path):
    plugin("def helper(): pass")
    with contextlib.chdir(tmp_path), pytest.raises(truthlab.ScenarioError, match=cure):
        truthlab.audit(source)


class Guesses(Mechanism):
    def __init__(self, terms, rng, eps=0.1):
        self.horizon = terms.horizon

    def allocate(self, round):
        return []


def test_a_wrong_guess_at_a_name_is_told_the_right_ones():
    with pytest.raises(truthlab.ScenarioError, match="no attribute 'horizon'; it has agents, rounds, "):
        truthlab.audit(Guesses)
    with pytest.raises(truthlab.ScenarioError, match=r"is set as mechanism\.allocation\.eps"):
        truthlab.load(market(eps=0.3))


def test_the_noise_of_a_truthful_mechanism_is_not_counted_as_markets_in_which_a_lie_gains():
    mechanism = {"allocation": FirstPrice, "payment": "resampling"}
    asked = {"market": "worst", "sizes": [[2, 6]], "properties": ["stochastic_ic"], "steps": 60}
    assert audit({"mechanism": mechanism, "audit": asked})["worst"]["share_violated"] == 0


def test_settings_apply_to_a_mechanism_alone():
    from truthlab.scenarios.loading import load

    scenario = load("ucb1", ["market=crowd", "rounds=9", "agents.a.cost=0.3"]).to_dict()
    assert scenario["audit"]["sizes"] == [[2, 9], [3, 9], [4, 9]]
    assert [sorted(each["ranges"]) for each in scenario["agents"][:2]] == [["rate"], ["cost", "rate"]]


def test_the_money_at_stake_is_that_of_a_lie_that_loses_rounds():
    """Under gsp, a takes the second slot at 0.1 in place of the first at 0.8, and b pays 0.5, not 0.1."""
    rule = {"name": "known_rates", "slots": [1, 0.5]}
    scenario = market(rule, "gsp", types=(0.9, 0.8, 0.1), rates=(0.5,) * 3, rounds=10, audit={"bids": [0.5]})
    result = audit(scenario)
    a, b, c = result["agents"]
    assert [each["spend"] for each in (a, b, c)] == pytest.approx([4, 0.25, 0])
    assert a["best_lie"]["gain"]["mean"] == pytest.approx(2.5 * 0.8 - 5 * 0.1)
    assert a["best_lie"]["revenue_change"]["mean"] == pytest.approx((2.5 + 0.25) - (4 + 0.25))
    assert a["best_lie"]["welfare_change"]["mean"] == pytest.approx(-2.5 * 0.1)
    assert b["best_lie"] is c["best_lie"] is None
    assert result["spend"] == pytest.approx({"total": 4.25, "examined": 4.25})


@pytest.mark.parametrize("method", ["sample", "exact"])
@pytest.mark.parametrize(("tolerance", "within"), [("30% of spend", True), (" 15 % Of Spend", False)])
def test_a_tolerance_may_be_a_share_of_spend(tolerance, within, method):
    """The gain is 0.5, on a spend of 2.25 and a utility of 0."""
    asked = {
        "agents": ["a"],
        "bids": [0.7],
        "tolerance": tolerance,
        "method": method,
        "properties": "stochastic_ic",
    }
    assert audit(first_price(audit=asked))["verdicts"]["stochastic_ic"]["within_tolerance"] is within


def test_a_wrong_price_is_named_with_the_lowest_bid_that_wins_the_same():
    result = truthlab.audit(first_price(audit={"agents": ["a"], "bids": [0.7]}))
    verdict = result.to_dict()["verdicts"]["stochastic_ic"]
    assert verdict["cause"] == "price"
    assert [verdict["one_round"][key] for key in ("round", "price", "critical_bid")] == [1, 0.9, 0.6]
    assert (
        "a is charged 0.9 for each click, and the lowest bid that would have won the same is 0.6"
        in " ".join(str(result).split())
    )


@pytest.mark.parametrize(("form", "cause"), [("class", "dynamics"), ("arrays", "dynamics"), ("play", None)])
def test_each_form_gets_the_cause_that_it_has_room_for(form, cause):
    asked = {"agents": ["a"], "bids": [0.6], "properties": ["stochastic_ic"]}
    verdict = audit(market(FORMS[form], rounds=60, types=(0.9, 0.6), audit=asked))["verdicts"][
        "stochastic_ic"
    ]
    assert (verdict["status"], verdict["cause"]) == ("violated", cause)


def test_a_round_that_is_truthful_over_its_coins_is_not_convicted_on_one_draw_of_them():
    class Dearer(Lottery):
        def allocate(self, round):
            return [Award(agent, 2 * price) for agent, price, _ in super().allocate(round)]

    def status(rule):
        return statuses(audit(market(rule, rounds=3, audit={"agents": ["a"], "properties": "round_ic"})))[
            "round_ic"
        ]

    assert status(Lottery) != "violated"
    assert status(Dearer) == "violated"


def test_a_rounds_witness_replays_to_its_gain():
    verdict = audit(first_price(audit={"bids": [0.7], "properties": "round_ic"}))["verdicts"]["round_ic"]
    replayed = truthlab.replay(verdict["witness"])
    assert replayed.to_dict()["gain"]["mean"] == pytest.approx(0.5 * 0.2)
    assert "in round 1 alone" in str(replayed)
    assert audit(verdict["witness"])["verdicts"]["round_ic"]["gain"] == pytest.approx(0.1)


def test_generalised_second_prices_are_said_to_make_a_lower_slot_too_cheap():
    """The top slot leaves a 0.5 x (1 - 0.9), and the second 0.4 x (1 - 0.1)."""
    rule, asked = {"name": "known_rates", "slots": [1, 0.8]}, {"agents": ["a"], "properties": "stochastic_ic"}
    result = truthlab.audit(market(rule, "gsp", types=(1, 0.9, 0.1), rates=[0.5] * 3, rounds=2, audit=asked))
    found = result.to_dict()["verdicts"]["stochastic_ic"]["one_round"]
    assert [found[key] for key in ("price", "critical_bid", "gain")] == pytest.approx([0.9, 0.9, 0.31])
    assert "gains it 0.31, since a lower slot is so much cheaper" in " ".join(str(result).split())


class WrongAtTheEnd(Mechanism):
    """Second prices, which turn into first prices in the last 5 rounds."""

    def __init__(self, terms, rng):
        self.turn = terms.rounds - 5

    def allocate(self, round):
        first, second = sorted(round.bids, key=round.bids.get, reverse=True)
        return [Award(first, round.bids[first if round.t > self.turn else second])]


def test_a_late_wrong_price_is_the_cause_though_few_rounds_can_be_afforded(monkeypatch):
    monkeypatch.setattr(round_ic, "MOST_WORK", 1_000_000)  # which long auctions run into
    asked = {"agents": ["a"], "bids": [0.7], "properties": "stochastic_ic"}
    result = audit(market(WrongAtTheEnd, types=(0.9, 0.6), rates=(0.5, 0.5), rounds=30, audit=asked))
    verdict = result["verdicts"]["stochastic_ic"]
    assert (verdict["cause"], verdict["one_round"]["round"]) == ("price", 30)
    assert verdict["one_round"]["gain"] == pytest.approx(0.5 * (0.9 - 0.6))  # by tying with b


def test_round_ic_does_not_apply_to_a_payment_that_settles():
    assert statuses(audit(market("ucb1", "resampling", audit={"properties": "round_ic"}))) == {
        "round_ic": "not_applicable"
    }


@pytest.mark.parametrize("out", [[], ["--out", "my out", "--plots", "none"]], ids=["printed", "saved"])
def test_the_next_steps_are_commands_that_run(out, tmp_path):
    settings = ["--set", "rounds=5", "--set", "audit.bids=[0.7]", "--set", "audit.agents=a"]
    with contextlib.chdir(tmp_path):
        shown = command_line(
            "audit", "first-price", *settings, "--set", "mechanism.allocation=known_rates", *out
        ).stdout
        replay, sweep = (
            shlex.split(line)[1:] for line in shown.splitlines() if line.startswith("  truthlab ")
        )
        assert "With the lie, a gains" in command_line(*replay).stdout
        assert "(mechanism.payment = second_price), no lie was found" in " ".join(
            command_line(*sweep).stdout.split()
        )


@pytest.mark.parametrize("out", [(), ("--out", "out", "--plots", "none")], ids=["alone", "with files"])
@pytest.mark.integration
def test_the_cure_is_priced_in_the_worst_market_that_was_found(out, tmp_path):
    settings = ["--set", "mechanism.payment=first_price", "--set", "audit.properties=stochastic_ic"]
    with contextlib.chdir(tmp_path):
        shown = command_line("audit", "known_rates", *settings, *out).stdout
        sweep = [shlex.split(line)[1:] for line in shown.splitlines() if line.startswith("  truthlab ")][1]
        first, second, _ = json.loads(command_line(*sweep, "--json").stdout)["sweep"]["points"]
    assert "in 100% of those" in " ".join(shown.split())
    assert f"gains {first['best_lie']['gain']['mean']:.4g} on average" in shown
    assert second["result"]["scenario"]["rounds"] == 6
    assert statuses(second["result"]) == {"stochastic_ic": "not_found"}


def payments(verb="audit", **more):
    sweep = {"mechanism.payment": ["first_price", "second_price"], "mechanism.reserve": [0, 0.7], **more}
    return getattr(truthlab, verb)(first_price(sweep=sweep, audit={"agents": ["a"], "bids": [0.8]}))


@pytest.mark.parametrize("verb", ["run", "audit"])
def test_a_sweeps_points_have_revenue_and_its_paired_change(verb):
    points = payments(verb).to_dict()["sweep"]["points"]
    assert [each["revenue"]["mean"] for each in points] == pytest.approx([2.25, 2.25, 1.5, 1.75])
    assert [each["change"]["revenue"]["mean"] for each in points] == pytest.approx([0, 0, -0.75, -0.5])
    assert {each["change"]["welfare"]["mean"] for each in points} == {0}


def test_a_change_has_less_noise_than_the_figures_that_it_is_between():
    sweep = {"mechanism.reserve": [0.0, 0.05]}
    _, point = run(market(rounds=200, sweep=sweep))["sweep"]["points"]
    assert 0 < point["change"]["revenue"]["mean"] < 0.1
    assert point["change"]["revenue"]["stderr"] < point["revenue"]["stderr"] / 20


def test_a_sweep_chooses_the_best_point_that_passes_at_a_shared_confidence():
    result = payments(choose="Revenue")
    sweep = result.to_dict()["sweep"]
    assert sweep["chosen"] == 3
    assert sweep["confirmed"]["revenue"]["mean"] == pytest.approx(1.75)
    assert [each["best_lie"]["gain"]["mean"] for each in sweep["points"]] == pytest.approx([0.25, 0.25, 0, 0])
    assert {each["result"]["scenario"]["audit"]["confidence"] for each in sweep["points"]} == {1 - 0.05 / 4}
    frontier = result.plot("frontier:revenue").get_lines()[0].get_xydata()
    assert frontier.ravel().tolist() == pytest.approx([0, 0.25, 0.5, 0])


def test_a_sweep_chooses_nothing_if_nothing_passes():
    scenario = first_price(
        sweep={"rounds": [4, 5], "choose": "welfare"}, audit={"agents": ["a"], "bids": [0.8]}
    )
    assert audit(scenario)["sweep"]["chosen"] is None


def test_choose_is_refused_where_nothing_is_audited():
    with pytest.raises(truthlab.ScenarioError, match=r"sweep.choose: .*use `truthlab audit`"):
        payments("run", choose="welfare")
    with pytest.raises(truthlab.ScenarioError, match='write "welfare" or "revenue"'):
        payments(choose="regret")
