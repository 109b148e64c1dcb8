"""The rounds a second of each form of a user's mechanism, beside a bare loop that keeps no books."""

import runpy
import time
from pathlib import Path

import numpy as np
from timing import row, table

import truthlab
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.classes import PublicTerms, Round

EXAMPLES = Path(__file__).parents[1] / "examples"
FORMS = runpy.run_path(str(EXAMPLES / "ucb1.py"))
BIDS, RATES, ROUNDS = {"a": 0.9, "b": 0.7, "c": 0.5}, (0.6, 0.5, 0.4), 1000  # as in examples/ucb1.toml
TERMS = PublicTerms(tuple(BIDS), ROUNDS, (1.0,), 0.0, 1.0, "ads", 0.0, None)
LIES = np.array([0.5, 0.7, 0.9, 1.0])
RNG = np.random.default_rng(0)


def drawn():
    return {
        name: (1.0 * (RNG.random(ROUNDS) < rate)).tolist() for name, rate in zip(BIDS, RATES, strict=True)
    }


def with_dicts(plays):
    for _ in range(plays):
        mechanism, clicks = FORMS["Ucb1"](TERMS, RNG), drawn()
        for t in range(1, ROUNDS + 1):
            for award in mechanism.allocate(Round(t, BIDS, (), None)):
                mechanism.observe(t, award.agent, clicks[award.agent][t - 1])


def in_a_loop(plays):
    for _ in range(plays):
        clicks = {name: iter(own) for name, own in drawn().items()}
        FORMS["Ucb1InALoop"](TERMS, RNG).play(
            BIDS, lambda awards, clicks=clicks: [next(clicks[awards[0].agent])]
        )


def on_arrays(plays):
    mechanism, rates = FORMS["Ucb1OnArrays"](TERMS, RNG, plays), np.array(RATES)
    bids = np.tile([*BIDS.values()], (plays, 1))
    for t in range(1, ROUNDS + 1):
        winners, _ = mechanism.allocate(Round(t, bids, (), None))
        mechanism.observe(t, winners, 1.0 * (RNG.random(plays) < rates[winners]))


def audited(form, **keys):
    """Plays as an audit does: some lies of one agent on each draw."""
    agents = [
        {"name": name, "value": BIDS[name], "rate": rate, **keys}
        for name, rate in zip(BIDS, RATES, strict=True)
    ]
    scenario = {"market": "ads", "rounds": ROUNDS, "mechanism": {"allocation": FORMS[form]}, "agents": agents}
    runner = Runner(truthlab.load(scenario), workers=1)
    return lambda plays: runner.deviate(runner.draws(Purpose.PLAY, 0, plays // len(LIES)), 0, LIES)


def rates(plays, *ways):
    """The best of several turns each."""
    seconds = np.empty((7, len(ways)))
    for turn, way in np.ndindex(seconds.shape):
        began = time.process_time()
        ways[way](plays)
        seconds[turn, way] = time.process_time() - began
    return plays * ROUNDS / seconds.min(axis=0)


if __name__ == "__main__":
    table("Form", "Rounds a second", "Share of a bare loop's", "With budgets")
    for form, bare, plays in (
        ("Ucb1", with_dicts, 80),
        ("Ucb1InALoop", in_a_loop, 80),
        ("Ucb1OnArrays", on_arrays, 1000),
    ):
        # No budget runs out, so that the class does the same work.
        alone, ours, budgeted = rates(plays, bare, audited(form), audited(form, budget=ROUNDS))
        row(form, f"{ours:,.0f}", f"{ours / alone:.2f}", f"{budgeted / alone:.2f}")
