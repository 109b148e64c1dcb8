"""What is on offer, and how a page's state follows its controls."""

import psutil
import pytest

import truthlab
from tests.dashboard.markets import FIRST_PRICE, PROGRAM_MARKET, ROWS, finished, viewing, with_agent
from tests.helpers import market
from truthlab.dashboard import words
from truthlab.dashboard.menu import menu_of
from truthlab.dashboard.viewer import Viewer


@pytest.fixture(scope="module")
def menu():
    return menu_of(truthlab.load(market("ucb1", rounds=100_000)))


@pytest.mark.integration
def test_every_scenario_on_offer_plays(menu):
    assert {"scenario", "learning-first-price", "grid-demand-response"} <= set(menu)
    assert "screen-ppr" not in menu
    viewer = Viewer(menu)
    for name in menu:
        viewer.pick(name)
        viewer.step()
        assert words.headline(viewer.twins).startswith("After round 1 of")


def test_only_what_fits_is_on_offer(menu):
    assert "myerson" in menu["exact-ucb"].payments("ucb1").keys() - menu["scenario"].payments("ucb1").keys()
    assert "budgeted" in menu["crowd-budgeted"].rules.keys() - menu["crowd-ucb"].rules.keys()
    with_budget = viewing(with_agent(market("ucb1"), 0, budget=2)).offer
    assert "greedy" in with_budget.rules
    assert "resampling" not in with_budget.payments("greedy")


def test_another_rule_keeps_the_slots_and_the_reserve():
    mechanism = {"allocation": {"name": "ucb1", "slots": [1, 0.5]}, "reserve": 0.3, "ties": "random"}
    terms = viewing(market(mechanism=mechanism), allocation="greedy").twins.scenario.terms
    assert (terms.slots.tolist(), terms.market.kind_end, terms.random_ties) == ([1, 0.5], 0.3, True)


def test_a_payment_that_does_not_fit_another_rule_gives_way_with_a_word():
    viewer = viewing(market("ucb1"), allocation="new_cb")
    assert viewer.twins.scenario.mechanism.payment.name == viewer.choice.payment == "resampling"
    assert viewer.notice == "second_price does not go with new_cb, so the payment is resampling."


def test_a_name_that_is_not_on_offer_changes_nothing(plugin):
    viewer = viewing(FIRST_PRICE)
    viewer.change(allocation=plugin("raise SystemExit"))
    viewer.change(agent="nobody")
    viewer.pick("other")
    assert viewer.choice == ("known_rates", "first_price", "a", "0.64", "1")


@pytest.mark.parametrize(
    ("control", "typed"),
    [("bid", each) for each in ("nan", "inf", "", "1.5", "0,5")]
    + [("realization", each) for each in ("0", "1.5", "nan", "inf", "x")],
)
def test_a_mistyped_number_is_named_and_the_round_is_kept(control, typed):
    viewer = viewing(FIRST_PRICE)
    viewer.step()
    viewer.change(**{control: typed})
    assert viewer.twins is None
    assert viewer.problem.startswith(f"The {control} must be")
    assert viewer.problem.endswith(f"and {typed!r} is not.")
    viewer.change(**{control: " 1 "})
    assert (viewer.problem, viewer.twins.round) == ("", 1)


def test_a_tick_that_was_on_its_way_does_not_undo_a_reset_or_a_pause():
    viewer = viewing(market("ucb1", rounds=100))
    for stop, reached in ((viewer.reset, 0), (viewer.pause, 2)):
        viewer.play()
        viewer.advance()
        stop()
        viewer.advance()
        assert viewer.twins.round == reached


def test_a_class_that_tosses_coins_only_under_a_lie_gets_new_ones_in_each_realization(plugin):
    source = """
    class it(Mechanism):
        def allocate(self, round):
            return [Award("a", np.random.random() if round.bids["a"] < 0.5 else 0.8)]
    """
    scenario = market(plugin(source), rows=ROWS)
    first, second = (finished(viewing(scenario, bid="0.4", realization=n)) for n in "12")
    assert first.round == 4
    assert first.now().gain != second.now().gain


@pytest.mark.integration
def test_the_processes_of_a_programs_abandoned_plays_end():
    before = set(psutil.Process().children())
    viewer = viewing(PROGRAM_MARKET)
    for _ in range(4):
        viewer.step()
        viewer.reset()
    assert len(set(psutil.Process().children()) - before) == 4  # a program and its guard for each market
