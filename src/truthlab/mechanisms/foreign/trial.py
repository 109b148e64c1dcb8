"""A short trial of a user's mechanism, which shows what nobody has to declare.

A fault is left for the real plays, which can say where it happened.
"""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from truthlab.mechanisms.classes import Bids, Round
from truthlab.mechanisms.foreign import generators
from truthlab.mechanisms.foreign.play import Play
from truthlab.mechanisms.foreign.program import ProgramRule
from truthlab.mechanisms.foreign.rule import ForeignRule, is_range
from truthlab.mechanisms.foreign.shared_state import put_back
from truthlab.mechanisms.user_code import ignoring_faults

ROUNDS = 64
OWN_LINES = 32  # that truthlab itself spends on a round, or about as long
PROGRAM_LINES = 512  # that take as long as a round through a pipe


class Traits(NamedTuple):
    lines: int  # of Python in a round, to a power of two. Unlike seconds, they are the same in every run.
    coins: bool
    prices: tuple[float, float] | None = None


def tried(rule: ForeignRule, bids: list[float], features: int) -> Traits:
    if isinstance(rule, ProgramRule):
        return Traits(PROGRAM_LINES, False)
    with put_back(rule.made_by):
        return _of_class(rule, Round(1, Bids(zip(rule.terms.agents, bids, strict=True)), (0.5,) * features))


def _of_class(rule: ForeignRule, first: Round) -> Traits:
    rounds, counts, coins, prices = min(ROUNDS, rule.terms.rounds), [], False, None
    for _ in range(2):  # the first may import, or fill caches
        with generators.borrowed(), _counting() as count, ignoring_faults():
            _play(play := rule.start(0), rule, first, rounds)
            coins, prices = play.tossed(), getattr(play.mechanism, "prices", None)
        counts.append(count[0])
    lines = 2 ** round(math.log2(OWN_LINES + min(counts) / rounds))
    if prices is rule.prices or not is_range(prices):
        return Traits(lines, coins)
    # An object's own `prices` may mean something else, so they only ever widen the bounds.
    return Traits(lines, coins, (min(prices[0], rule.terms.lo), max(prices[1], rule.terms.hi)))


def _play(play: Play, rule: ForeignRule, first: Round, rounds: int) -> None:
    for t in range(1, rounds + 1):
        for agent, _, _ in play.allocate(Round(t, *first[1:])):
            play.observe(t, rule.terms.agents[agent], float(t % 3 > 0))


@contextlib.contextmanager
def _counting() -> Iterator[list[int]]:
    count, tracer = [0], sys.gettrace()

    def trace(*_: Any) -> Any:
        count[0] += 1
        return trace

    sys.settrace(trace)
    try:
        yield count
    finally:
        sys.settrace(tracer)
