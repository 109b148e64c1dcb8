"""Searches for a fall in what Thompson sampling gives agent 0, averaged over its coins, as its bid rises.

Both return the least *slope* met: that of the log-odds of the agent's share of rounds, against its log bid.
A fall is a negative slope. A plain difference would be least wherever the agent wins nearly all or nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from studies.methods.counts import ROUNDING, Floats, at_rates, expected, thompson

RAISE = 1.05


def over_bids(bids: Floats, rivals: Sequence[float], rates: Floats, rounds: int) -> float:
    """On average over rewards, between neighbouring `bids`, at each row of `rates` and after each round."""
    laws = at_rates(rates, rounds)
    shown = np.array([expected(thompson((bid, *rivals), rounds), laws).shown for bid in bids])
    odds = logit(shown / np.arange(1, rounds + 1))
    return float((np.diff(odds, axis=0).T / np.diff(np.log(bids))).min())


class Descent(NamedTuple):
    slope: float
    tables: int
    falls: int  # the tables on which the higher bid won fewer clicks


def over_stacks(agents: int, rounds: int, seed: int) -> Descent:
    """On tables by pull: from a random start, flip whichever cell lowers the slope most, until none does."""
    rng = np.random.default_rng(seed)
    bid, *rivals = rng.uniform(0.5, 0.95, agents)
    rules = [thompson((own, *rivals), rounds) for own in (bid, bid * RAISE)]
    table, least, tables, falls = rng.random((agents, rounds)) < 0.5, np.inf, 0, 0
    flips = np.eye(table.size, dtype=bool).reshape(-1, agents, rounds)
    while True:
        neighbours = table ^ flips
        low, high = (expected(rule, neighbours.astype(float), by_pull=True) for rule in rules)
        tables += len(neighbours)
        falls += int((low.clicks - high.clicks > ROUNDING).any(axis=1).sum())
        slopes = (logit(high.shown[:, -1] / rounds) - logit(low.shown[:, -1] / rounds)) / np.log(RAISE)
        if slopes.min() >= least:
            return Descent(least, tables, falls)
        table, least = neighbours[slopes.argmin()], float(slopes.min())
