"""The learners for drift, held to a plain implementation that works from the whole history."""

import itertools
import math

import numpy as np
import pytest

import truthlab
from tests import oracle
from tests.helpers import audit, market, means, run, winners
from tests.tiers import on_each_engine
from truthlab.engines.compiled.history import LANES_IN_ONE_CALL
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import ALLOCATIONS

RULES = ({"name": "discounted_ucb", "discount": 0.7}, {"name": "sliding_ucb", "window": 3})
by_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["name"])


def plain_estimate(rule, history, t, rounds):
    """From an agent's rewards by round. None if nothing is remembered."""
    clock, xi = rounds if rule.get("clock") == "horizon" else t, rule.get("xi", 0.6)
    if "discount" in rule:
        weights = {s: rule["discount"] ** (t - 1 - s) for s in history}
        spread = 4 * xi * math.log(sum(rule["discount"] ** age for age in range(clock)))
    else:
        weights = {s: 1 for s in history if s >= t - rule["window"]}
        spread = xi * math.log(min(clock, rule["window"]))
    pulls = sum(weights.values())
    return (
        sum(w * history[s] for s, w in weights.items()) / pulls + math.sqrt(spread / pulls) if pulls else None
    )


def plain_play(scenario, reward, attends=lambda agent, t: True, lot=lambda agent, t: agent):
    """Each round's awards as (agent, price, reward), at `second_price` or `gsp`."""
    kind, agents, rounds = scenario["market"], scenario["agents"], scenario["rounds"]
    rule, reserve = scenario["mechanism"]["allocation"], scenario["mechanism"].get("reserve")
    slots, bids = rule.get("slots", [1]), [agent.get("value", agent.get("cost")) for agent in agents]
    kind_end = reserve or (0 if kind == "ads" else 1)
    low, high = (kind_end, 1) if kind == "ads" else (0, kind_end)
    histories, opened, left = [{} for _ in bids], set(), [agent.get("budget", math.inf) for agent in agents]
    for t in range(1, rounds + 1):
        here = [i for i, bid in enumerate(bids) if attends(i, t) and low <= bid <= min(high, left[i])]
        u = {i: plain_estimate(rule, histories[i], t, rounds) for i in here}
        if owed := [i for i in here if i not in opened or u[i] is None]:
            opened.add(owed[0])
            order = sorted(here, key=lambda i: (i - owed[0]) % len(bids))
            prices = [kind_end] * len(order)
        else:
            score = {
                i: {"ads": bids[i] * u[i], "crowd": 1.5 * u[i] - bids[i], "grid": (1.5 - bids[i]) * u[i]}[
                    kind
                ]
                for i in here
            }
            order, prices = sorted(here, key=lambda i: (-score[i], lot(i, t))), []
            for i, below in itertools.pairwise(order):
                s = score[below]
                tying = {"ads": s / u[i], "crowd": 1.5 * u[i] - s, "grid": 1.5 - s / u[i]}[kind]
                prices.append(min(max(tying, low), high))
            prices.append(kind_end)
        awards = [(i, prices[slot], reward(i, t, slot)) for slot, i in enumerate(order[: len(slots)])]
        for (i, price, got), prominence in zip(awards, slots, strict=False):
            histories[i][t] = got / prominence
            left[i] -= price * got
        yield awards


def random_market(rule, kind, slots, rng):
    count, rounds = int(rng.integers(1, 6)), int(rng.integers(20, 50))
    rule = rule | {"slots": slots, "xi": rng.uniform(0.05, 1), "clock": str(rng.choice(["round", "horizon"]))}
    if "window" in rule:
        rule["window"] = int(rng.integers(max(2, count), rounds // 2 if rng.random() < 0.7 else rounds + 3))
    else:
        rule["discount"] = rng.uniform(0.3, 1)
    # Equal bids, so that scores tie.
    types = rng.choice(rng.uniform(0.1, 0.9, 3), count).tolist()
    scenario = market(rule, "gsp" if len(slots) > 1 else None, rounds=rounds, types=types, kind=kind)
    for table, keys in [
        (scenario["mechanism"], {"reserve": 0.25 if kind == "ads" else 0.75, "ties": "random"}),
        *(
            (
                agent,
                {"active": sorted(rng.integers(1, rounds, 2).tolist()), "presence": 0.6}
                | {"rate": {"steps": [[1, 0.9], [rounds // 2, 0.1]]}}
                | ({"budget": rng.uniform(0.5, 4)} if kind == "ads" else {}),
            )
            for agent in scenario["agents"]
        ),
    ]:
        table |= {key: value for key, value in keys.items() if rng.random() < 0.3}
    return scenario


def check_against_the_plain_play(written, engine):
    runner = Runner(truthlab.load(written), engine)
    scenario, draw = runner.scenario, runner.draws(Purpose.PLAY, 0, 1)
    out = runner.play(draw, runner.own_bids(1), runner.request()._replace(log=True))
    table, count = scenario.rewards.written_out(draw.realization(0)), len(written["agents"])
    auction = scenario.mechanism.new_auction(scenario.terms)
    auction.coin_key[0] = draw.coins[0]

    def attends(agent, t):
        first, last = written["agents"][agent].get("active", (1, t))
        return first <= t <= last and not (len(table) > count and table[count + agent, t - 1])

    def lot(agent, t):
        auction.round[0] = t
        return auction.lot(agent) if "ties" in written["mechanism"] else agent

    for t, awards in enumerate(
        plain_play(written, lambda i, t, slot: int(table[i, t - 1]) >> slot & 1, attends, lot)
    ):
        assert [i for i in out.winners[0, t] if i >= 0] == [i for i, _, _ in awards], (t, written)
        assert out.awards[0, t, : len(awards), 1] == pytest.approx([price for _, price, _ in awards])


@by_rule
@on_each_engine
def test_every_market_and_key_is_played_as_defined(rule, engine):
    rng = np.random.default_rng(0)
    for kind, slots in 15 * [("ads", [1]), ("crowd", [1]), ("grid", [1])]:
        check_against_the_plain_play(random_market(rule, kind, slots, rng), engine)


@by_rule
@pytest.mark.parametrize("engine", ["mesa", pytest.param("compiled", marks=pytest.mark.slow)])
def test_several_slots_are_played_as_defined(rule, engine):
    rng = np.random.default_rng(1)
    for slots in 20 * [[1, 1], [1, 0.5, 0.25]]:
        check_against_the_plain_play(random_market(rule, "ads", slots, rng), engine)


@pytest.mark.integration
@by_rule
@pytest.mark.parametrize("count", [3, 70])
def test_jobs_that_would_suit_a_fast_path_are_played_as_defined(rule, count):
    # Many plays of few agents would suit the lanes, and many agents the tree of contenders.
    rule = rule | ({"window": 2 * count} if "window" in rule else {})
    rng = np.random.default_rng(count)
    rows, types = rng.integers(2, size=(count, 400)).tolist(), rng.uniform(0.1, 1, count).tolist()
    agents = [{"name": f"ad{i}", "value": value} for i, value in enumerate(types)]
    written = market(rule, rows=rows, agents=agents)
    runner, plays = (
        Runner(truthlab.load(written), "compiled", workers=1),
        LANES_IN_ONE_CALL // (400 * count) + 1,
    )
    out = runner.play(runner.draws(Purpose.PLAY, 0, plays), runner.own_bids(plays), runner.request())
    won = [awards[0][0] for awards in plain_play(written, lambda i, t, slot: rows[i][t - 1])]
    assert (out.ledgers[:, -1, :, ALLOCATIONS] == np.bincount(won, minlength=count)).all()


@pytest.mark.integration
@by_rule
def test_an_exact_audit_agrees_with_every_table(rule):
    def utility(bid):
        written["agents"][1]["value"] = bid
        return sum(
            chance * reward * (0.61 - price)
            for rows, chance in oracle.tables((0.7, 0.4), 6)
            for ((winner, price, reward),) in plain_play(written, lambda i, t, _, r=rows: r[i][t - 1])
            if winner == 1
        )

    options = {"method": "exact", "agents": ["b"], "bids": [0.3, 0.9]}
    written = market(rule | {"xi": 0.1}, rounds=6, audit=options)
    result = audit(written)
    assert result["agents"][0]["truthful_utility"] == pytest.approx(truthful := utility(0.61))
    assert [row["mean"] for row in result["gains"]] == pytest.approx(
        [utility(0.3) - truthful, utility(0.9) - truthful]
    )


@pytest.mark.integration
@pytest.mark.parametrize("name", ["drift-discounted", "drift-sliding"])
def test_forgetting_pays_where_rates_drift(name):
    own = truthlab.load(name).to_dict() | {"realizations": 20}
    forgetful, lasting = (run(each)["regret"] for each in (own, own | {"mechanism": {"allocation": "ucb1"}}))
    assert forgetful["mean"] < 0.5 * lasting["mean"]


@pytest.mark.parametrize(
    "rule",
    [{"name": "discounted_ucb", "discount": 1, "xi": 0.5}, {"name": "sliding_ucb", "window": 200, "xi": 2}],
)
def test_with_nothing_forgotten_it_is_ucb1(rule):
    more = {"rounds": 200, "types": (0.8, 0.61, 0.7)}
    assert winners(market(rule, **more)) == winners(market("ucb1", **more))


def test_an_agent_that_leaves_the_window_gets_another_turn_at_the_kind_end():
    # b's score never reaches a's, so it is shown only when none of the last 3 rounds was its own.
    scenario = market(RULES[1], types=(0.9, 0.1), rows=["1" * 10] * 2)
    assert winners(scenario) == "abaaabaaab"
    assert means(run(scenario, engine="mesa"), "payment")[1] == 0


def test_a_weight_that_would_underflow_counts_as_no_pull():
    # A bid of 0 never wins by score. 0.003^40 is the first power below 1e-100.
    scenario = market({"name": "discounted_ucb", "discount": 0.003}, types=(0.9, 0.0), rounds=90)
    assert winners(scenario) == "ab" + ("a" * 39 + "b") * 2 + "a" * 8


@pytest.mark.parametrize(
    ("rule", "rounds", "message"),
    [
        ({"name": "sliding_ucb", "window": 2}, 20, "window: forgets .* at least 3"),
        ({"name": "sliding_ucb", "window": 2_000_000}, 10**7, "window: is too long .* at most 999999"),
        ({"name": "discounted_ucb", "discount": 1e-50}, 20, "discount: forgets"),
        ({"name": "discounted_ucb", "discount": 1.1}, 20, "discount: "),
    ],
)
def test_a_memory_that_cannot_work_is_refused_by_key(rule, rounds, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(market(rule, rounds=rounds, types=(0.8, 0.6, 0.5)))
