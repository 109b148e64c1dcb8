"""A short trial of a user's class, which shows what nobody has to declare.

A fault is left for the real plays, which can say where it happened.
"""

from typing import NamedTuple

from truthlab.markets.arrays import Floats
from truthlab.mechanisms.classes import ByName, Round
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.rule import ExternalRule, is_range
from truthlab.mechanisms.external.shared_state import put_back
from truthlab.mechanisms.user_code import ignoring_faults

ROUNDS = 64


class Traits(NamedTuple):
    coins: bool
    prices: tuple[float, float] | None = None


def tried(rule: ExternalRule, bids: Floats, features: int) -> Traits:
    shown, coins, prices = ByName(zip(rule.terms.agents, bids.tolist(), strict=True)), False, None
    with put_back(rule.made_by), generators.borrowed(), ignoring_faults():
        play = rule.start(0, bids, bids)
        for t in range(1, min(ROUNDS, rule.terms.rounds) + 1):
            for agent, _, _ in play.allocate(Round(t, shown, (0.5,) * features, rule.terms.budgets)):
                play.observe(t, rule.terms.agents[agent], float(t % 3 > 0))
        play.leave()
        coins, prices = play.tossed(), getattr(play.mechanism, "prices", None)
    if prices is rule.prices or not is_range(prices):
        return Traits(coins)
    # An object's own `prices` may mean something else, so they only ever widen the bounds.
    return Traits(coins, (min(prices[0], rule.terms.lo), max(prices[1], rule.terms.hi)))
