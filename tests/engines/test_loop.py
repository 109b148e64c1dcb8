"""The loop engine plays a class exactly as the Mesa model does."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truthlab
from tests.helpers import market
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws, Request


class Erratic(truthlab.Mechanism):
    """Uses all of the interface, so that whatever it is told differently shows in what it does."""

    def __init__(self, terms, rng):
        self.rng, self.places = rng, len(terms.slots)
        self.heard = dict.fromkeys(terms.agents, terms.lo)

    def allocate(self, round):
        luck = {agent: random.random() + sum(round.features) * ord(agent) % 1 for agent in round.bids}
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
    rates = one_of("steady", "drift", "context" if len(rule["slots"]) == 1 else "cascade")
    for agent in scenario["agents"]:
        agent |= one_of({}, {"active": [2, 5]}, {"presence": 0.6}) | one_of(
            {}, {"budget": 0.9}, {"budget": 1.3}
        )
        agent |= {"drift": {"rate": {"ramp": [0.1, 0.9]}}, "cascade": {"continuation": 0.5}}.get(rates, {})
        if rates == "context":
            agent["weights"], scenario["rewards"] = [agent.pop("rate"), 0.3], {"context": {"dimensions": 2}}
    return scenario


@settings(max_examples=200)
@given(scenarios() | running_markets(), st.booleans(), st.integers(-1, 1), st.booleans())
def test_the_loop_agrees_with_the_model(scenario, written_out, side, alone):
    loaded = truthlab.load(scenario)
    loop, model = Runner(loaded), Runner(loaded, "mesa")
    assert loop.engine.name == "loop"
    draws = loop.draws(Purpose.PLAY, 0, 2, loaded.rewards.written_out(3) if written_out else None)
    draws, bids = draws.take(np.array([0, 0, 1])), loop.own_bids(3)
    bids[1:, 0] = 0.4, 0.9
    request = Request(np.array([3, 7]), 0, side, log=not alone, only=np.zeros(int(alone), dtype=np.int64))
    found, expected = (runner.play(draws, bids, request) for runner in (loop, model))
    for field in ("ledgers",) if alone else found._fields:
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field), field)


@settings(max_examples=80)
@given(scenarios() | running_markets(), st.integers(-1, 1))
@pytest.mark.integration
def test_recalled_plays_are_those_of_the_model_while_tables_change_in_place(scenario, side):
    loaded, rng = truthlab.load(scenario), np.random.default_rng(0)
    loop, model = Runner(loaded), Runner(loaded, "mesa")
    tables = np.array([loaded.rewards.written_out(key) for key in (3, 4)])
    draws = Draws(np.array([0, 1, 1]), np.array([5, 5, 6]), tables)
    for _ in range(4):
        agent = int(rng.integers(loaded.terms.agents))
        own = np.array([loaded.types[agent], 0.9])
        for each in (draws, draws._replace(tables=np.empty((0, 0, 0)))):
            found, expected = (runner.deviate(each, agent, own, side) for runner in (loop, model))
            np.testing.assert_array_equal(found, expected)
        cell = rng.integers(tables.size)
        tables.flat[cell] = not tables.flat[cell]


def test_a_play_is_recalled_unless_a_reward_that_it_saw_has_changed():
    class First(truthlab.Mechanism):
        def __init__(self, terms, rng):
            made.append(self)

        def allocate(self, round):
            return truthlab.Award("a", 0.1)

    made = []
    runner, tables = Runner(truthlab.load(market(First, rounds=3))), np.zeros((1, 2, 3))
    draws = Draws(np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64), tables)

    def plays(agent):
        made.clear()
        runner.deviate(draws, agent, runner.scenario.types[[agent]])
        return len(made)

    assert [plays(0), plays(0), plays(1)] == [1, 0, 0]
    tables[0, 1, 2] = 1
    assert plays(0) == 0
    tables[0, 0, 2] = 1
    assert plays(0) == 1
