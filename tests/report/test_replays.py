"""A referee with a replay's page and a calculator gets the verdict's gain."""

import math
import re

import pytest

import truthlab
from tests.helpers import AUCTIONS, market
from tests.report.pages import opening, report, shown

# UCB1 shows a, then b, and nobody clicks, so that bids alone rank them in round 3.
BY_HAND = market(types=(1, 0.6), rows=["0001", "0000"], audit={"agents": ["a"], "bids": [0.5]})
ONE_LIE = {"agents": ["a"], "bids": [0.45], "search": 0}
EXACT = {"agents": ["a"], "method": "exact"}


def number(text):
    return float(text.replace(",", ""))


def column(row, start):
    return next((text for header, text in row.items() if re.match(start, header)), None)


def near(value, terms=1):
    """Within what rounding so many terms to four decimals allows."""
    return pytest.approx(value, abs=1e-4 * (1 + terms), rel=2e-4)


def total_of_play(rows, agent, truth, kind):
    """Works a play out from its winners, rewards and prices, and holds every other figure to that."""
    if rows[-1]["round"].startswith("utility"):  # of an agent with a target
        *rows, last = rows
        worth = truth * number(column(rows[-1], "clicks of"))
        is_kept = total_of_play(rows, agent, truth, kind) >= 0
        assert number(column(last, ".* so far")) == near(worth * is_kept)
        return worth * is_kept
    *rows, last = rows
    sign, so_far = 1 if kind == "ads" else -1, 0.0
    for done, row in enumerate(rows, 1):
        units, paid = column(row, "(click|task|unit|allocation)s of"), column(row, "paid|received")
        if re.fullmatch(r"[\d,]+( <- differs)?", row["round"]):
            awards = zip(*(row[key].split("\n") for key in ("winner", "reward", "price")), strict=True)
            own = [(re.findall(r"-?[\d.,]+", x), number(price)) for name, x, price in awards if name == agent]
            if kind == "crowd" or column(row, "allocations of"):
                own = [(["1"], price) for _, price in own]
            assert number(units) == near(sum(number(rewards[-1]) for rewards, _ in own))
            if paid:
                fees = zip(row["winner"].split("\n"), row.get("fee", "").split("\n"), strict=False)
                fee = sum(number(each) for name, each in fees if name == agent and each)
                assert number(paid) == near(fee + sum(number(x[0]) * price for x, price in own), 3)
        so_far += sign * (truth * number(units or "0") - number(paid)) if paid else number(units)
        assert number(column(row, ".* so far")) == near(so_far, 2 * done)
    assert number(column(last, ".* so far")) == near(so_far, 2 * len(rows))
    return number(column(last, ".* so far"))


def utility_of_means(row, truth):
    """An owner keeps worth less payment, and an agent with a target the worth, unless it pays more."""
    worth, payment = number(row["worth"]), number(row["payment"])
    utility = worth - payment
    if "clicks" in row:
        assert worth == near(truth * number(row["clicks"]))
        utility = worth * (payment <= worth)
    assert number(row["utility"]) == near(utility, 2)
    return utility


def gain_on(page, kind):
    agent, truth = re.search(r"The true \w+ of (.*) is ([\d.e-]+) for", " ".join(page.texts("p"))).groups()
    tables = page.tables()
    totals = [total_of_play(rows, agent, float(truth), kind) for rows in tables if "winner" in rows[0]]
    if means := next((rows for rows in tables if "play" in rows[0]), None):
        return utility_of_means(means[1], float(truth)) - utility_of_means(means[0], float(truth))
    sums = [rows for rows in tables if "adds" in rows[0]]
    if not sums:
        return totals[1] - totals[0] if len(totals) == 2 else -totals[0]
    *outcomes, last = sums[0]
    drawn = [int(text.split()[1][:-1]) for text in page.texts("h2") if text.startswith("Outcome")]
    pairs = dict(zip(drawn, zip(totals[::2], totals[1::2], strict=True), strict=False))
    are_means = re.search("Draws are grouped|at its true mean", " ".join(page.texts("p")))
    gain = mass = 0.0
    for place, row in enumerate(outcomes, 1):
        first, second = (number(text) for header, text in row.items() if " with the " in header)
        count, _, samples = row.get("draws", "").partition(" of ")
        share = number(count) / number(samples) if samples else number(row["chance"])
        weight = number(row.get("chance of that", "1")) * share
        assert number(row["adds"]) == near(weight * (second - first), 3)
        if place in pairs and not are_means:
            assert pairs[place] == (first, second)
        gain, mass = gain + weight * (second - first), mass + weight
    assert mass == pytest.approx(1, abs=1e-4)
    assert number(last["adds"]) == near(gain, len(outcomes))
    return gain


def add_up_every_witness(source):
    """Returns how many there were."""
    audit = truthlab.audit(source, workers=1)
    result, count = audit.to_dict(), 0
    kind = result["scenario"]["market"]
    for verdict in result["verdicts"].values():
        for key in ("witness", "smallest"):
            if verdict[key] and "profiles" not in verdict[key]["witness"]:
                replay = truthlab.replay(verdict[key], workers=1)
                claimed = verdict["gain"] if key == "witness" else replay.to_dict()["gain"]["mean"]
                assert claimed > 0
                assert gain_on(shown(replay), kind) == pytest.approx(claimed, rel=2e-3), verdict["finding"]
                count += 1
    return count


@pytest.mark.slow
@pytest.mark.parametrize("name", AUCTIONS)
def test_the_witnesses_of_each_bundled_scenario_add_up(name):
    try:
        count = add_up_every_witness(name)
    except truthlab.ScenarioError as error:
        if "an audit is of one auction" not in str(error):
            raise
        count = 0
    if not count:
        pytest.skip("it has no witness")


@pytest.mark.parametrize(
    "scenario",
    [
        market(rounds=60, types=(0.9, 0.6), audit=ONE_LIE),
        market(rounds=6, types=(0.9, 0.6), rates=(0.6, 0.4), audit=EXACT | {"bids": [0.6, 0.7]}),
        pytest.param(
            market(rounds=10, types=(0.9, 0.6), rates=(0.6, 0.4), audit=EXACT | {"bids": [0.7]}),
            marks=pytest.mark.slow,
        ),
        market(rounds=4, types=(0.9, 0.6), rates=(0.6, 0.4), audit=EXACT | {"properties": "dynamic_ic"}),
        market(rounds=3, types=(0.9, 0.6), rates=(0.6, 0.4), audit=EXACT | {"properties": "feedback_ic"}),
    ],
    ids=["sampled", "listed", "merged", "bids by round", "false reports"],
)
@pytest.mark.integration
def test_the_witnesses_of_each_method_add_up(scenario):
    assert add_up_every_witness(scenario)


def test_both_sides_of_the_coin_are_shown():
    # With a bid of 0.4, a loses round 3, and so wins the click in round 4 and keeps 0.6 of it.
    scenario = BY_HAND | {"realizations": 64, "audit": {"agents": ["a"], "bids": [0.4]}}
    scenario["mechanism"] = {"allocation": {"name": "ucb1", "clock": "horizon"}, "payment": "resampling"}
    scenario["agents"] = [BY_HAND["agents"][0], BY_HAND["agents"][1] | {"value": 0.5}]
    replay = truthlab.replay(scenario, engine="mesa")
    page = shown(replay)
    assert gain_on(page, "ads") == pytest.approx(replay.to_dict()["gain"]["mean"], rel=1e-3)
    outcomes, *plays = page.tables()
    figures = {
        (row["bid of a"], row["utility with the truth"], row["utility with the lie"]) for row in outcomes
    }
    assert {("kept", "0", "0.6"), ("moved", "10", "0")} <= figures  # the rebate is 1 x 1 / 0.1
    assert "-10" in [row["paid"] for rows in plays for row in rows if row["round"] == "settlement"]


@pytest.mark.parametrize("kind", ["crowd", "grid"])
def test_a_seller_s_settlement_adds_up(kind):
    scenario = market("ucb1", "myerson", kind=kind, types=(0.3, 0.5), rows=["10111", "01010"], audit=ONE_LIE)
    replay = truthlab.replay(scenario, engine="mesa")
    assert "settlement" in shown(replay).texts("span")
    assert gain_on(shown(replay), kind) == near(replay.to_dict()["gain"]["mean"], 10)


def test_a_price_follows_from_the_scores_beside_it():
    truth, lie = shown(truthlab.replay(BY_HAND, engine="mesa")).tables()
    # In round 4 the agent that was shown once has sqrt(2 ln 4), and the other sqrt(ln 4).
    once, twice = math.sqrt(2 * math.log(4)), math.sqrt(math.log(4))
    for rows, bid, own, rival in ((truth, 1, twice, once), (lie, 0.5, once, twice)):
        figures = [float(each) for each in re.findall(r"[\d.]+", rows[3]["scores"])]
        assert figures == near([bid, own, bid * own, 0.6, rival, 0.6 * rival])
        assert number(rows[3]["price"]) == near(0.6 * rival / own)


def test_a_smallest_witness_says_how_it_was_shrunk(tmp_path):
    scenario = market(rounds=30, types=(0.93, 0.61, 0.2), realizations=20, audit=ONE_LIE)
    truthlab.audit(scenario).save(tmp_path, plots=())
    replay = truthlab.replay(tmp_path / "witness-ex_post_ic-smallest.toml")
    small = replay.to_dict()["scenario"]
    assert small["agents"][0]["value"] != 0.93
    for said in (" ".join(report(tmp_path).texts("p")), " ".join(opening(replay))):
        assert f"{small['rounds']} rounds in place of 30; 2 agents in place of 3;" in said
        assert f"a value of {small['agents'][0]['value']:g} for a in place of 0.93" in said
    assert gain_on(report(tmp_path), "ads") == near(replay.to_dict()["gain"]["mean"], 10)


def test_a_class_s_fees_and_an_empty_budget_add_up(plugin):
    name = plugin("""
        class it(Mechanism):
            def __init__(self, terms, rng): pass
            def allocate(self, round):
                best = max(round.bids, key=round.bids.get)
                return [Award(best, price=round.bids[best] / 2, fee=0.1)]
    """)
    scenario = market(name, types=(0.9, 0.3), rows=["1111", "1111"], audit=ONE_LIE)
    scenario["agents"][0]["budget"] = 1.5
    page = shown(truthlab.replay(scenario))
    # The truth pays 0.55 twice, and then has less than its bid. The lie pays 0.325 four times.
    assert gain_on(page, "ads") == near(4 * (0.9 - 0.325) - 2 * (0.9 - 0.55))
    assert page.texts("small").count("a is absent") == 2
