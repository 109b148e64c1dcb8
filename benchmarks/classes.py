"""How soon a user's class gets its verdict, and how much of that time is the class's own.

Run it as: python benchmarks/classes.py [workers]
"""

import resource
import runpy
import sys
import time
from pathlib import Path

import numpy as np

import truthlab
from truthlab.engines.loop import Loop
from truthlab.mechanisms.classes import PublicTerms, Round

EXAMPLES = Path(__file__).parents[1] / "examples"
BIDS, RATES, ROUNDS = {"a": 0.9, "b": 0.7, "c": 0.5}, (0.6, 0.5, 0.4), 1000  # as in examples/ucb1.toml


def bare_rate(plays=100):
    """Rounds a second of a loop that checks nothing and keeps no books, on rewards drawn beforehand."""
    made, rng = runpy.run_path(str(EXAMPLES / "ucb1.py"))["Ucb1"], np.random.default_rng(0)
    terms = PublicTerms(tuple(BIDS), ROUNDS, (1.0,), 0.0, 1.0, "ads", 0.0)
    clicks = {
        name: (1.0 * (rng.random(ROUNDS) < rate)).tolist() for name, rate in zip(BIDS, RATES, strict=True)
    }
    began = time.process_time()
    for _ in range(plays):
        mechanism = made(terms, rng)
        for t in range(1, ROUNDS + 1):
            for award in mechanism.allocate(Round(t, BIDS, ())):
                mechanism.observe(t, award.agent, clicks[award.agent][t - 1])
    return plays * ROUNDS / (time.process_time() - began)


def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def audit(workers):
    """The verdicts, the seconds of CPU and wall time, and the rounds played in this process."""
    rounds, play = [], Loop.play

    def counted(loop, *rest):
        rounds.append(loop.scenario.terms.rounds)
        play(loop, *rest)

    Loop.play = counted
    began = cpu(), time.perf_counter()
    verdicts = truthlab.audit(EXAMPLES / "ucb1.toml", workers=workers).to_dict()["verdicts"]
    return verdicts, cpu() - began[0], time.perf_counter() - began[1], sum(rounds)


def main(workers=1):
    before = bare_rate()
    verdicts, seconds, wall, rounds = audit(workers)
    for name in ("ex_post_ic", "stochastic_ic"):
        print(f"{name}: {verdicts[name]['status']}")
    print(f"The audit on {workers} core(s): {seconds:.1f} s of CPU time, {wall:.1f} s of wall time")
    if workers == 1:
        rate, bare = rounds / seconds, (before + bare_rate()) / 2
        print(f"{rounds:,} rounds at {rate:,.0f} a second: {rate / bare:.2f} of a bare loop's {bare:,.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
