"""Averages over a payment's declared coins, whose rare side a sample would miss.

A draw's figure is that of its tossed coins, plus for each agent the change from weighting both sides of
its coin. That is unbiased, keeps every sum that the figures obey, and takes a rare rebate out of the noise.
"""

from collections.abc import Callable

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import child_of_each, uniform_of_each
from truthlab.mechanisms.protocol import DECLARED_COIN
from truthlab.model.plays import HEADS, NOBODY, TAILS, TOSSED
from truthlab.scenarios.scenario import Scenario

SEEN = 100  # times that each agent's rare side should be played, for its standard error to be trusted
FLIPS = 8  # further plays for each draw that are always worth their time
CHOICES = -102  # where the choice of which coins to flip branches off a draw's coins

# From some rows of the draws, an agent and the side of its coin, to the figures of each row.
Measure = Callable[[Ints, int, int], Floats]


def over_coins(scenario: Scenario, coins: Ints, measure: Measure) -> Floats:
    chance, agents = scenario.mechanism.payment.coin_chance, scenario.terms.agents
    tossed = measure(np.arange(len(coins)), NOBODY, TOSSED)
    # With many agents, a coin on its usual side is flipped in only a share of the draws.
    plays = scenario.realizations * (scenario.spec.auctions or 1)
    share = min(1.0, max(SEEN / plays, 0.0 if scenario.spec.auctions else FLIPS / agents))
    if not 0 < min(chance, 1 - chance) < share:
        return tossed
    weighted = tossed.copy()
    for agent in range(agents):
        heads = _uniforms(coins, DECLARED_COIN, agent) < chance
        chosen = _uniforms(coins, CHOICES, agent) < share
        for side, weight in ((HEADS, chance), (TAILS, 1 - chance)):
            sampled = weight < 0.5
            rows = np.flatnonzero((heads != side) & (chosen | (not sampled)))
            if len(rows):
                weighted[rows] += (
                    weight / (share if sampled else 1.0) * (measure(rows, agent, side) - tossed[rows])
                )
    return weighted


def _uniforms(coins: Ints, branch: int, agent: int) -> Floats:
    """As `Auction.coin`, for each draw."""
    return uniform_of_each(child_of_each(child_of_each(coins, branch), agent), -1)
