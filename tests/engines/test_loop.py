"""The engines for users' classes play them exactly as the Mesa model does."""

import random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truthlab
from tests.helpers import market
from truthlab.engines import batched
from truthlab.engines.compiled import history
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Request


class Erratic(truthlab.Mechanism):
    """Uses all of the interface, so that whatever it is told differently shows in what it does."""

    def __init__(self, terms, rng):
        self.rng, self.places = rng, len(terms.slots)
        self.heard = dict.fromkeys(terms.agents, terms.lo)

    def allocate(self, round):
        luck = {agent: random.random() + sum(round.features) * ord(agent) % 1 for agent in round.bids}
        luck = {agent: own + min(round.budgets_left[agent], 9) for agent, own in luck.items()}
        ranked = sorted(round.bids, key=lambda agent: round.bids[agent] + self.heard[agent] % 1 + luck[agent])
        count = self.rng.integers(self.places + 1) or round.t % 2
        fee = np.random.choice([0.0, -0.25])  # noqa: NPY002
        return [truthlab.Award(agent, round.bids[agent] / round.t, fee) for agent in ranked[:count]]

    def observe(self, t, agent, reward):
        self.heard[agent] += reward / t

    def settle(self):
        return self.heard


class Unsettled(Erratic):
    """For budgets, which rule out last payments."""

    settle = truthlab.Mechanism.settle


class ErraticRows(truthlab.BatchMechanism):
    def __init__(self, terms, rng, plays):
        self.rng, self.places, self.rows = rng, len(terms.slots), np.arange(plays)[:, None]
        self.heard, self.is_ranked = np.full((plays, len(terms.agents)), terms.lo), terms.market == "ads"

    def allocate(self, round):
        luck = self.rng.beta(1 + abs(self.heard), 0.5) + self.rng.normal(self.heard % 1, 0.1)
        luck += round.features.sum(axis=1, keepdims=True) * self.heard + np.minimum(round.budgets_left, 9)
        ranked = np.argsort(round.bids + luck, axis=1)[:, : self.places]
        wins = (self.rng.random(self.places) < 0.8) & ~np.isnan(bids := round.bids[self.rows, ranked])
        wins = np.cumprod(wins, axis=1) if self.is_ranked else wins  # a set may have gaps
        return np.where(wins, ranked, -1), bids / round.t, -0.25 * (self.rng.random(self.places) < 0.5)

    def observe(self, t, winners, rewards):
        np.add.at(self.heard, (self.rows, winners), rewards / t)

    def settle(self):
        return self.heard


class UnsettledRows(ErraticRows):
    settle = truthlab.BatchMechanism.settle


@st.composite
def scenarios(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    kind, types = one_of("ads", "crowd", "grid"), (0.8, 0.61, 0.3)[: one_of(3, 2, 1)]
    rule, rewards = {"name": Erratic}, {"indexing": one_of("round", "pull")}
    if kind == "ads" and len(types) > 1 and draw(st.booleans()):
        rule["slots"], rewards = [1, 0.6], {"clicks": one_of("precedence", "independent")}
    elif kind != "crowd":
        rewards["distribution"] = one_of("bernoulli", "poisson", {"name": "normal", "sd": 0.3})
    scenario = market(rule, one_of(None, "first_price", "resampling"), types=types, kind=kind, rounds=7)
    if draw(st.booleans()):
        scenario["mechanism"]["reserve"] = 0.5
    scenario["agents"][0]["strategy"] = one_of("truthful", {"name": "shade", "factor": 0.5})
    return scenario | {"rewards": rewards, "seed": draw(st.integers(0, 99))}


@st.composite
def running_markets(draw):
    """With any mix of budgets, absences, random ties, and drift, a context or a cascade."""

    def one_of(*choices):
        return draw(st.sampled_from(choices))

    rule = {"name": Unsettled, "slots": one_of([1], [1, 0.6])}
    scenario = market(
        rule, one_of(None, "first_price"), types=(0.8, 0.61, 0.3), rounds=7, seed=one_of(0, 1, 2)
    )
    scenario["mechanism"] |= one_of({}, {"ties": "random"}) | one_of({}, {"reserve": 0.5})
    rebidder = scenario["agents"][one_of(0, 1)]
    if strategy := one_of(None, "overbid_then_shade", {"name": "pacing", "budget": 1.0}):
        scenario["bidding"], rebidder["strategy"] = "each_round", strategy
        scenario["audit"] = {"keep_strategy": draw(st.booleans())}
    rates = one_of("steady", "drift", "context" if len(rule["slots"]) == 1 else "cascade")
    for agent in scenario["agents"]:
        agent |= one_of({}, {"active": [2, 5]}, {"presence": 0.6}) | one_of(
            {}, {"budget": 0.9}, {"budget": 1.3}
        )
        agent |= {"drift": {"rate": {"ramp": [0.1, 0.9]}}, "cascade": {"continuation": 0.5}}.get(rates, {})
        if rates == "context":
            agent["weights"], scenario["rewards"] = [agent.pop("rate"), 0.3], {"context": {"dimensions": 2}}
    return scenario


def assert_as_in_the_model(scenario, engine, written_out, side, alone):
    loaded = truthlab.load(scenario)
    fast, model = Runner(loaded), Runner(loaded, "mesa")
    assert fast.engine.name == engine
    draws = fast.draws(Purpose.PLAY, 0, 2, loaded.rewards.written_out(3) if written_out else None)
    draws, bids = draws.take(np.array([0, 0, 1])), fast.own_bids(3)
    bids[1:, 0] = 0.4, 0.9
    request = Request(np.array([3, 7]), 0, side, log=not alone, only=np.zeros(int(alone), dtype=np.int64))
    found, expected = (runner.play(draws, bids, request) for runner in (fast, model))
    if alone:
        np.testing.assert_array_equal(found.ledgers[:, :, 0], expected.ledgers[:, :, 0])
    for field in () if alone else found._fields:
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field), field)


@settings(max_examples=200)
@given(scenarios() | running_markets(), st.booleans(), st.integers(-1, 1), st.booleans())
def test_the_loop_agrees_with_the_model(scenario, written_out, side, alone):
    assert_as_in_the_model(scenario, "loop", written_out, side, alone)


@pytest.mark.parametrize("compiling", [10**9, 0], ids=["interpreted", "compiled"])
@settings(max_examples=120)
@given(scenarios() | running_markets(), st.booleans(), st.integers(-1, 1), st.booleans())
def test_a_batch_agrees_with_the_model(compiling, scenario, written_out, side, alone):
    mechanism = scenario["mechanism"]
    rule = {Erratic: ErraticRows, Unsettled: UnsettledRows}[mechanism["allocation"]["name"]]
    scenario["mechanism"] = mechanism | {
        "allocation": mechanism["allocation"] | {"name": rule},
        "ties": "first",
    }
    with (
        mock.patch.multiple(history, COMPILING=compiling, LOADING=compiling),
        mock.patch.object(batched, "_usage", history.Usage()),
    ):
        assert_as_in_the_model(scenario, "batch", written_out, side, alone)
        assert batched._usage.is_compiled == (not compiling)
