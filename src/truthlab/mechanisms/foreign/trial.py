"""A short trial of a user's class, which shows what nobody has to declare.

A fault is left for the real plays, which can say where it happened.
"""

from typing import NamedTuple

from truthlab.mechanisms.classes import Bids, Round
from truthlab.mechanisms.foreign import generators
from truthlab.mechanisms.foreign.rule import ForeignRule, is_range
from truthlab.mechanisms.foreign.shared_state import put_back
from truthlab.mechanisms.user_code import ignoring_faults

ROUNDS = 64


class Traits(NamedTuple):
    coins: bool
    prices: tuple[float, float] | None = None


def tried(rule: ForeignRule, bids: list[float], features: int) -> Traits:
    shown, coins, prices = Bids(zip(rule.terms.agents, bids, strict=True)), False, None
    with put_back(rule.made_by), generators.borrowed(), ignoring_faults():
        play = rule.start(0)
        for t in range(1, min(ROUNDS, rule.terms.rounds) + 1):
            for agent, _, _ in play.allocate(Round(t, shown, (0.5,) * features)):
                play.observe(t, rule.terms.agents[agent], float(t % 3 > 0))
        coins, prices = play.tossed(), getattr(play.mechanism, "prices", None)
    if prices is rule.prices or not is_range(prices):
        return Traits(coins)
    # An object's own `prices` may mean something else, so they only ever widen the bounds.
    return Traits(coins, (min(prices[0], rule.terms.lo), max(prices[1], rule.terms.hi)))
