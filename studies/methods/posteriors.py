"""Searches for a fall in what Thompson sampling gives agent 0, averaged over its coins, as its bid rises.

Both return the least *slope* met: that of the log-odds of the agent's share, against its log bid. A fall is
a negative slope. A plain difference would instead be least wherever the agent wins nearly all or nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from studies.methods.counts import Floats, at_rates, expected, thompson

RAISE = 1.05


def over_bids(bids: Floats, rivals: Sequence[float], rates: Floats, rounds: int) -> float:
    """On average over rewards, between neighbouring `bids`, at each row of `rates` and after each round."""
    laws = at_rates(rates, rounds)
    shown = np.array([expected(thompson((bid, *rivals), rounds), laws).shown for bid in bids])
    odds = logit(shown / np.arange(1, rounds + 1))
    return float((np.diff(odds, axis=0).T / np.diff(np.log(bids))).min())


def over_stacks(agents: int, rounds: int, seed: int) -> tuple[float, int]:
    """On tables by pull: from a random start, flip whichever cell lowers the slope most, until none does.

    Also returns the number of tables played.
    """
    rng = np.random.default_rng(seed)
    bid, *rivals = rng.uniform(0.5, 0.95, agents)
    rules = [thompson((own, *rivals), rounds) for own in (bid, bid * RAISE)]
    table, least, played = rng.random((agents, rounds)) < 0.5, np.inf, 0
    flips = np.eye(table.size, dtype=bool).reshape(-1, agents, rounds)
    while True:
        laws = (table ^ flips).astype(float)
        laws, played = laws[laws[:, 0].any(axis=1)], played + len(laws)
        low, high = (expected(rule, laws, by_pull=True).clicks[:, -1] / laws[:, 0].sum(1) for rule in rules)
        # Nearer to 0 or 1 than this, rounding would show in the log-odds.
        clear = (np.minimum(low, high) > 1e-6) & (np.maximum(low, high) < 1 - 1e-6)
        slopes = (logit(high[clear]) - logit(low[clear])) / np.log(RAISE)
        if slopes.min(initial=np.inf) >= least:
            return least, played
        table, least = laws[clear][slopes.argmin()] > 0, float(slopes.min())
