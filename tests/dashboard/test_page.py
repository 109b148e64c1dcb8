"""The page in a real browser, with no network. One server has all the scenarios on its menu."""

import json
import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import truthlab
from tests.browser import LAPTOP, PHONE, browser  # noqa: F401
from tests.dashboard.markets import (
    CLASS,
    FIRST_PRICE,
    PROGRAM_MARKET,
    ROWS,
    finished,
    viewing,
    with_agent,
    witness,
)
from tests.helpers import market
from truthlab.report.sentences import figure

pytestmark = pytest.mark.integration

ODD_NAME = "_<b id=odd>{{ 6*7 }} $\\nope$ **x**"
LONG_NAME = "北京" + "Donaudampfschifffahrt" * 3
FRAGILE = """
class it(Mechanism):
    def allocate(self, round):
        return [Award("a", 1 / (3 - round.t) if round.bids["a"] < 0.5 else 0.5)]
"""
RANDOM_INDEX = """
import random
@index_rule
def it(total, pulls, t, rounds):
    return total / pulls + random.random()
"""
# Solara fetches the assets that it lacks. Here that is an error, which the browser then meets.
SERVER = """
import os, pathlib
os.environ["SOLARA_ASSETS_CDN"] = "offline/"
from truthlab.dashboard import menu, serve
menu.bundled = lambda: {path.stem: path for path in pathlib.Path().glob("*.json") if path.stem != "mine"}
serve("mine.json", port=0)
"""
THOMPSON = witness(market("thompson", "first_price", rows=ROWS, realizations=50), "ex_post_ic", [0.5])
PATIENCE = 60_000  # milliseconds


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name, source in (("highest", CLASS), ("fragile", FRAGILE), ("random_index", RANDOM_INDEX)):
        (folder / f"{name}.py").write_text(f"from truthlab import *\n{source}")
    keys = with_agent(with_agent(FIRST_PRICE, 0, budget=1.3), 1, active=[4, 4], presence=0.9)
    scenarios = {
        "mine": with_agent(FIRST_PRICE, 0, name=ODD_NAME),
        "long": with_agent(market("ucb1", rounds=1000), 0, name=LONG_NAME),
        "wide": market("ucb1", types=(30, 20), bid_range=[5, 45]),
        "class": market("highest.py:it", rows=ROWS),
        "program": PROGRAM_MARKET,
        "fragile": market("fragile.py:it", rows=ROWS),
        "random": market("random_index.py:it"),
        "thompson": THOMPSON,
        "policy": witness(FIRST_PRICE, "dynamic_ic", lie={"name": "rebidding", "factors": [0.5]}),
        "keys": keys | {"mechanism": FIRST_PRICE["mechanism"] | {"reserve": 0.4, "ties": "random"}},
    }
    for name, scenario in scenarios.items():
        (folder / f"{name}.json").write_text(json.dumps(scenario))
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


class Tab:
    def __init__(self, page):
        self.page = page

    def pick(self, label, option):
        self.page.locator(".v-select", has=self.page.get_by_text(label, exact=True)).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def open(self, scenario):
        """From another one, since picking the same again changes nothing."""
        if self.page.locator(".v-select__selection").first.inner_text() == scenario:
            self.pick("Scenario", "class" if scenario != "class" else "keys")
            self.shows("Step or play to see what a gets by bidding 0.64")
        self.pick("Scenario", scenario)

    def bid(self, typed):
        field = self.page.get_by_role("textbox", name="Bid")
        field.fill(typed)
        field.press("Enter")

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def shows(self, text):
        expect(self.page.locator(".result")).to_contain_text(text)

    def row(self, label):
        cells = self.page.locator("tr", has_text=label).locator("td")
        cells.first.wait_for()  # the table is drawn a moment after the sentence
        return cells.all_inner_texts()[1:]


@pytest.fixture(scope="module")
def loaded(browser, url):  # noqa: F811
    """Loading takes seconds, so the tests share a page. Each starts by picking its scenario."""
    page, strays = browser.new_page(viewport=LAPTOP), []
    page.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    page.route(
        lambda address: not address.startswith((url, "blob:", "data:")),
        lambda route: (strays.append(route.request.url), route.abort()),
    )
    page.on("response", lambda response: response.status < 400 or strays.append(response.url))
    page.goto(url)
    yield Tab(page)
    page.close()
    assert strays == []


@pytest.fixture
def tab(loaded):
    loaded.page.set_viewport_size(LAPTOP)
    return loaded


def test_a_step_is_a_round_and_a_reset_after_another_scenario_is_round_0(tab):
    tab.open("long")
    tab.press("Step")
    tab.shows("After round 1 of 1,000")
    tab.press("Reset")
    tab.shows("Step or play to see what")


def test_step_and_play_work_in_the_next_scenario_after_a_play_has_ended(tab):
    tab.open("policy")
    tab.press("Play")
    tab.shows("After round 4 of 4, a gains 1.2 when it bids 0.5 times its value.")
    tab.open("mine.json")
    tab.shows(f"see what {ODD_NAME} gets by bidding 0.64 in place of 0.8.")
    tab.press("Step")
    tab.shows(f"After round 1 of 4, {ODD_NAME} gains 0.16 by")
    slider = tab.page.locator(".v-slider")
    slider.locator(".v-slider__thumb").drag_to(slider)  # to its middle
    tab.shows(f"After round 1 of 4, {ODD_NAME} gains 0.3 by bidding 0.5 ")
    tab.press("Play")
    tab.shows(f"After round 4 of 4, {ODD_NAME} gains 0.9 by")
    assert tab.page.locator("#odd").count() == 0


def test_step_and_play_work_under_another_rule_after_a_plugins_fault(tab):
    tab.open("fragile")
    tab.shows("by bidding 0.64")
    tab.bid("0.4")
    tab.press("To the end")
    tab.shows("fragile.py, line 5, round 3: ZeroDivisionError")
    expect(tab.page.get_by_role("alert")).not_to_contain_text("mechanism.")
    tab.pick("Allocation rule", "known_rates")
    tab.shows("own_price does not go with known_rates, so the payment is second_price.")
    tab.press("Step")
    tab.shows("After round 3 of 4")
    tab.press("Play")
    tab.shows("After round 4 of 4, a gains nothing")


def test_a_reset_while_it_plays_is_round_0(tab):
    tab.open("long")
    tab.press("Play")
    tab.shows("After round")
    tab.press("Reset")
    tab.shows("Step or play to see what")
    tab.bid("0.3")  # which is answered after anything that was still under way
    tab.shows(re.compile(r"Step or play to see what .* by bidding 0\.3 "))
    expect(tab.page.get_by_role("button", name="Play")).to_be_enabled()


def test_a_play_leaves_alone_what_is_being_typed_and_can_be_paused(tab):
    tab.open("long")
    tab.press("Play")
    field, headline = tab.page.get_by_role("textbox", name="Bid"), tab.page.locator("h2")
    field.fill("0.4321")
    for _ in range(2):
        expect(headline).not_to_have_text(headline.inner_text())
    expect(field).to_have_value("0.4321")
    tab.press("Pause")
    expect(tab.page.get_by_role("button", name="Play")).to_be_enabled()
    tab.shows("by bidding 0.4321 ")
    expect(headline).not_to_contain_text("1,000 of 1,000")


def test_what_is_typed_during_a_play_is_played_in_full(tab):
    tab.open("long")
    tab.press("Play")
    tab.shows("After round")
    for label, typed in (("Bid", "0.25"), ("Realization", "25")):
        field = tab.page.get_by_role("textbox", name=label)
        field.select_text()
        field.press_sequentially(typed)
        field.press("Enter")
    tab.press("To the end")
    twins = finished(viewing(market("ucb1", rounds=1000), bid="0.25", realization="25"))
    tab.shows(f" gains {figure(twins.now().gain)} by bidding 0.25 ")
    tab.shows("After round 1,000 of")


def test_the_slider_rests_at_the_bid(tab):
    thumb = tab.page.get_by_role("slider")
    tab.open("class")
    tab.shows("by bidding 0.64")
    tab.bid("0.6437")
    expect(thumb).to_have_attribute("aria-valuenow", "0.6437")
    tab.open("wide")
    tab.shows("by bidding 25 in place of 30")  # 0.8 of the way from the floor to the value
    expect(thumb).to_have_attribute("aria-valuenow", "25")


def test_a_long_name_fits_a_phone_s_menu(tab):
    tab.page.set_viewport_size(PHONE)
    tab.open("long")
    tab.page.locator(".v-select", has=tab.page.get_by_text("Who lies", exact=True)).click()
    option = tab.page.get_by_role("option", name=LONG_NAME)
    option.hover()  # which waits until the menu has opened
    box = option.bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
    assert option.get_by_text(LONG_NAME).evaluate("text => text.scrollWidth <= text.clientWidth")
    option.click()


def test_the_theme_button_has_a_label(tab):
    expect(tab.page.get_by_role("button", name="Theme")).to_be_visible()


def test_a_rule_with_coins_of_its_own_shows_the_refusal_and_no_gain(tab):
    tab.open("random")
    tab.shows("the same play went two ways")
    expect(tab.page.get_by_role("button", name="Step")).to_be_disabled()


def test_a_witness_over_coins_shows_its_average_beside_one_draw(tab):
    average = truthlab.replay(THOMPSON, engine="mesa").to_dict()["gain"]["mean"]
    tab.open("thompson")
    tab.press("To the end")
    tab.shows("After round 4 of 4")
    tab.shows(f"This is one draw of the coins. On average the witness's lie gains {figure(average)}")


def test_a_typed_bid_is_refused_aloud_or_else_kept_for_the_next_liar(tab):
    tab.open("policy")
    tab.press("Step")
    tab.bid("nan")
    tab.shows("The bid must be a number from 0 to 1, and 'nan' is not.")
    expect(tab.page.locator("table")).to_have_count(0)
    tab.bid("0.55")
    tab.pick("Who lies", "b")
    tab.shows("After round 1 of 4, b gains nothing by bidding 0.55 in place of 0.61.")


@pytest.mark.parametrize(("name", "gain"), [("class", 0.3), ("program", 0.4)])
def test_it_plays_a_class_and_a_program(tab, name, gain):
    tab.open(name)
    tab.shows("by bidding 0.64")
    tab.bid("0.7")
    tab.press("To the end")
    tab.shows(f"After round 4 of 4, a gains {gain} by bidding 0.7 in place of 0.8.")


def test_it_plays_a_market_with_a_reserve_a_budget_and_a_latecomer(tab):
    tab.open("keys")
    tab.shows("The reserve price is 0.4. The budget of a is 1.3.")
    tab.shows("In this market agents arrive late")
    tab.bid("0.5")
    tab.press("To the end")
    # The budget of 1.3 pays for one click at 0.8, or for two at 0.5, the second in round 3.
    tab.shows("After round 4 of 4, a gains 0.6 by")
    tab.shows("it ran out in round 1 with the truth, and ran out in round 3 with the lie.")
    assert (tab.row("Allocations"), tab.row("Budget left")) == (["1", "3"], ["0.5", "0.3"])


def test_everything_is_on_a_phones_screen_and_nothing_covers_it(tab):
    tab.page.set_viewport_size(PHONE)
    tab.open("long")
    tab.press("Step")
    tab.shows("After round 1 of")
    expect(tab.page.locator("figure svg")).to_have_count(6)
    expect(tab.page.get_by_role("option").first).to_be_hidden()
    hidden = tab.page.locator(".page :is(.v-input, button, h2, td, th, li, figure)").evaluate_all(
        """all => all.filter(each => {
            each.scrollIntoView({block: "center", behavior: "instant"});
            const box = each.getBoundingClientRect();
            const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            const spills = !each.matches(".v-input") && each.scrollWidth > each.clientWidth + 1;
            return box.left < 0 || box.right > innerWidth || spills || !each.contains(top);
        }).map(each => each.outerHTML.slice(0, 200))"""
    )
    assert hidden == []


def test_plots_take_the_colours_of_the_page(tab):
    tab.open("class")
    tab.press("Step")
    plot = tab.page.locator("figure svg").first
    for scheme, ink in (("dark", "255, 255, 255"), ("light", "0, 0, 0")):
        tab.page.emulate_media(color_scheme=scheme)
        expect(plot.locator("[id^=text] use").first).to_have_css("fill", re.compile(ink))
    fills = plot.locator("[id^=patch] path").evaluate_all("all => all.map(each => each.style.fill)")
    assert set(fills) == {"none"}
