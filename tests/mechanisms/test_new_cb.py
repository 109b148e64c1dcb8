"""`new_cb` with unequal slots."""

import math

import numpy as np
import pytest

import truthlab
from tests.helpers import audit, inquire, market, statuses, winners
from tests.mechanisms.eager import Eager
from tests.tiers import on_each_engine
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.registry import ALLOCATIONS
from truthlab.model.plays import REWARD

NARROW = {"name": "new_cb", "width": 0.02, "slots": [1, 0.5], "pulls": 2}
TYPES = (0.8, 0.61, 0.5)
GRID = [0.1, 0.3, 0.5, 0.7, 0.9]


def plain_play(rule, bids, table):
    """Each round's winners, and who is active at the end. A cell is a bit mask of the slots clicked."""
    count, rounds = table.shape
    slots, active = rule["slots"][:count], list(range(count))
    clicks, seen, brackets = [0] * count, [0] * count, [(0, 1)] * count
    shown = []
    for t in range(rounds):
        named = [(t + slot) % count for slot in range(len(slots))] if t < rule["pulls"] * count else []
        kept = {slot: i for slot, i in enumerate(named) if i in active}
        line = sorted(set(active) - set(named), key=lambda i: (-bids[i] * (clicks[i] + 1) / (seen[i] + 2), i))
        shown.append([kept[slot] if slot in kept else line.pop(0) for slot in range(len(slots))])
        for slot, i in kept.items():
            clicks[i] += int(table[i, t]) >> slot & 1
            seen[i] += slots[slot]
            mean, radius = min(1, clicks[i] / seen[i]), math.sqrt(rule["width"] * math.log(rounds) / seen[i])
            low, high = max(brackets[i][0], mean - radius), min(brackets[i][1], mean + radius)
            brackets[i] = (low, high) if low < high else (sum(brackets[i]) / 2,) * 2
        bar = sorted(bids[i] * brackets[i][0] for i in active)[-len(slots)]
        active = [i for i in active if bids[i] * brackets[i][1] >= bar]
    return shown, active


def random_runner(rng, engine):
    slots = [1, *sorted(rng.uniform(0.1, 1, rng.integers(1, 4)).tolist(), reverse=True)]
    rule = NARROW | {"width": rng.uniform(0.005, 0.1), "slots": slots, "pulls": int(rng.integers(1, 8))}
    types = rng.uniform(0.1, 1, rng.integers(2, 6)).tolist()
    return rule, Runner(truthlab.load(market(rule, "first_price", rounds=40, types=types)), engine)


def test_round_by_round():
    # The radius is 0.2 at the top slot and 0.28 at the second. After round 2, a's and b's lower ends give
    # 0.8 x 0.8 and 0.61 x 0.84, and c's upper end 0.5 x 0.28. So c's slots go to whoever is not designated.
    rows = [["11"] * 8, ["11"] * 8, ["00"] * 8]
    assert winners(market(NARROW, "first_price", types=TYPES, rows=rows)) == "ab bc ba ab ba ba ab ab"


@on_each_engine
def test_it_is_played_as_defined(engine):
    rng, with_drops = np.random.default_rng(0), 0
    for _ in range(40):
        rule, runner = random_runner(rng, engine)
        draw, scenario = runner.draws(Purpose.PLAY, 0, 1), runner.scenario
        table = scenario.rewards.written_out(draw.realization(0))
        shown, active = plain_play(rule, scenario.types, table)
        logged = runner.play(draw, runner.own_bids(1), runner.request()._replace(log=True))
        assert logged.winners[0, :, : len(shown[0])].tolist() == shown
        # With no log, the compiled engine leaps over the rounds that repeat.
        ledgers = runner.play(draw, runner.own_bids(1), runner.request()).ledgers
        np.testing.assert_allclose(ledgers, logged.ledgers)
        with_drops += len(active) < len(table)
    assert with_drops >= 10


@pytest.mark.integration
def test_a_higher_bid_keeps_or_betters_the_slot_in_every_round_and_changes_it_only_where_announced():
    rng, bids, changes = np.random.default_rng(1), np.linspace(0.001, 1, 200), 0
    for _ in range(150):
        _, runner = random_runner(rng, "compiled")
        profiles = runner.own_bids(len(bids))
        profiles[:, 0] = bids
        draws = runner.draws(Purpose.PLAY, 0, 1).take(np.zeros(len(bids), dtype=int))
        out = runner.play(draws, profiles, runner.request(agent=0)._replace(log=True, watch=True))
        height = (out.winners == 0) @ np.arange(out.winners.shape[2], 0, -1)
        assert (np.diff(height, axis=0) >= 0).all()
        assert (np.diff(out.ledgers[:, -1, 0, REWARD]) >= 0).all()
        changed = np.diff(out.winners, axis=0).any(axis=(1, 2))
        assert (out.next_changes[:-1] <= bids[1:])[changed].all()
        changes += changed.sum()
    assert changes > 300


def audited(rule, types, rounds, clicks="precedence", **options):
    options["properties"] = ["ex_post_monotone"]
    return market(rule, "first_price", rounds=rounds, types=types, rewards={"clicks": clicks}, audit=options)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("rule", "types", "rounds", "bids"),
    [
        (NARROW | {"pulls": 1}, TYPES, 5, "all"),
        pytest.param(NARROW | {"pulls": 1}, (*TYPES, 0.7), 5, "all", marks=pytest.mark.slow),
        pytest.param(NARROW, TYPES, 7, GRID, marks=pytest.mark.slow),
        pytest.param(NARROW | {"slots": [1, 0.6, 0.3]}, (*TYPES, 0.7), 4, [0.2, 0.9], marks=pytest.mark.slow),
    ],
)
def test_it_is_monotone_on_every_table_while_it_drops_agents(rule, types, rounds, bids):
    found = audit(audited(rule, types, rounds, method="exact", bids=bids))
    assert statuses(found) == {"ex_post_monotone": "verified"}
    for dropped in range(len(types)):
        table = np.full((len(types), rounds), 2 ** len(rule["slots"]) - 1)
        table[dropped] = 0
        assert dropped not in plain_play(rule, types, table)[1]


def test_without_click_precedence_it_is_not_monotone():
    scenario = audited(NARROW | {"pulls": 1}, TYPES, 4, "independent", method="exact", bids=[0.1, 0.9])
    assert inquire(scenario).proof("ex_post_monotone")


def searched(slots, pulls):
    rule = NARROW | {"slots": slots, "pulls": pulls}
    return inquire(audited(rule, (*TYPES, 0.7, 0.4), 60, search=4000, profiles=2))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("slots", "pulls"), [([1, 0.5], 10), pytest.param([1, 0.6, 0.3], 4, marks=pytest.mark.slow)]
)
def test_the_guided_search_finds_no_fall(slots, pulls):
    found = searched(slots, pulls)
    assert found.ex_post.searched
    assert not found.proof("ex_post_monotone")


@pytest.mark.slow
def test_the_same_audits_catch_a_variant_that_learns_from_free_slots(monkeypatch):
    monkeypatch.setitem(ALLOCATIONS, "new_cb", Eager)
    assert inquire(audited(NARROW, TYPES, 7, method="exact", bids=GRID)).proof("ex_post_monotone")
    assert searched([1, 0.5], 10).proof("ex_post_monotone")


@pytest.mark.slow
def test_its_regret_grows_no_faster_than_that_of_explore_then_commit():
    scenario = truthlab.load("new-cb-unequal-slots").to_dict() | {"realizations": 20}
    scenario["regret"]["horizons"] = [1_000, 10_000, 100_000]
    committing, *ours = truthlab.regret(scenario).to_dict()["series"]
    for series in ours:
        assert series["exponent"]["regret"]["mean"] < committing["exponent"]["regret"]["mean"]
        for own, other in zip(series["horizons"], committing["horizons"], strict=True):
            assert own["regret"]["mean"] < other["regret"]["mean"]


@pytest.mark.parametrize(
    ("rule", "continuation", "message"),
    [
        (NARROW, 0.9, "new_cb cannot handle a cascade"),
        (NARROW | {"slots": [1, 1]}, None, "pulls: .* only unequal slots"),
    ],
)
def test_what_has_no_meaning_is_refused(rule, continuation, message):
    scenario = market(rule, types=TYPES)
    scenario["agents"][0] |= {"continuation": continuation} if continuation else {}
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(scenario)
