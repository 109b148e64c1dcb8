"""Exact expected allocations, by a forward pass over everyone's counts of pulls and clicks.

It shares no code with truthlab, so each can check the other. Agent 0 is the one studied.

A *law* is an array (agent, position) of chances of a click. Constant rows are rates, and rows of 0 and 1
are a fixed table. A position is a round or, if `by_pull`, one of the agent's own pulls.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import betainc, betaln, rel_entr

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
# From a round, counted from 0, and pulls and clicks as (agent, state), to each agent's chance of winning.
Rule = Callable[[int, Ints, Ints], Floats]

ROUNDING = 1e-11  # a smaller difference of expectations is no fall
NEGLIGIBLE = 1e-20  # states rarer than this under every law are dropped, at a cost below rounding error


class Expected(NamedTuple):
    """What agent 0 has won after each round, as (law, round)."""

    shown: Floats
    clicks: Floats


def at_rates(rates: ArrayLike, rounds: int) -> Floats:
    """Laws from rows of rates."""
    return np.repeat(np.array(rates, dtype=float)[..., None], rounds, axis=-1)


def from_rows(rows: Sequence[str]) -> Floats:
    """The one law of a fixed table."""
    return np.array([[list(row) for row in rows]], dtype=float)


def expected(rule: Rule, laws: Floats, by_pull: bool = False) -> Expected:
    count, agents, rounds = laws.shape
    shape = (rounds + 1,) * (2 * agents)
    strides = (rounds + 1) ** np.arange(2 * agents - 1, -1, -1)
    outcomes = np.stack([1 - laws.T, laws.T])  # (click, position, agent, law)
    possible = outcomes.any(axis=-1)
    states, chances = np.zeros(1, np.int64), np.ones((1, count))
    shown, clicked = np.zeros((2, count, rounds))
    for t in range(rounds):
        pulls, clicks = np.split(np.array(np.unravel_index(states, shape)), 2)
        wins = rule(t, pulls, clicks)
        positions = pulls if by_pull else np.full_like(pulls, t)
        click, agent, state = np.nonzero((wins > 0) & possible[:, positions, np.arange(agents)[:, None]])
        flows = chances[state] * wins[agent, state, None] * outcomes[click, positions[agent, state], agent]
        shown[:, t], clicked[:, t] = (agent == 0) @ flows, ((agent == 0) * click) @ flows

        following = states[state] + strides[agent] + click * strides[agents + agent]
        states, merged = np.unique(following, return_inverse=True)
        chances = csr_array((np.ones(len(merged)), (merged, np.arange(len(merged))))) @ flows
        kept = chances.max(axis=1) > NEGLIGIBLE
        states, chances = states[kept], chances[kept]
    return Expected(shown.cumsum(axis=1), clicked.cumsum(axis=1))


@cache
def estimates(name: str, rounds: int) -> Floats:
    """Those of `ucb1` or `kl_ucb` on the round clock, as (round - 1, pulls, clicks)."""
    t, pulls, clicks = np.ogrid[1 : rounds + 1, : rounds + 1, : rounds + 1]
    pulls = np.maximum(pulls, 1)
    mean, budget = np.minimum(clicks / pulls, 1.0), np.log(t) / pulls
    if name == "ucb1":
        return mean + np.sqrt(2 * budget)
    low, high = mean, np.ones_like(budget)
    for _ in range(60):
        q = (low + high) / 2
        fits = rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) <= budget
        low, high = np.where(fits, q, low), np.where(fits, high, q)
    return low


def index_rule(table: Floats, bids: Sequence[float]) -> Rule:
    """One pull each, and then the best bid x estimate, from a table of `estimates`."""

    def wins(t: int, pulls: Ints, clicks: Ints) -> Floats:
        scores = np.array(bids)[:, None] * table[t, pulls, clicks]
        winners = scores.argmax(axis=0) if t >= len(bids) else np.full(pulls.shape[1], t)
        return np.eye(len(bids))[:, winners]

    return wins


def thompson(bids: Sequence[float], rounds: int) -> Rule:
    """Thompson sampling from uniform priors, averaged over its coins. Bids must be positive.

    Between neighbouring bids, one score's density times the others' distributions is a polynomial of degree
    below rounds + agents - 1. Gauss's rule with half as many nodes therefore has no error but rounding.
    """
    nodes, weights = np.polynomial.legendre.leggauss((rounds + len(bids)) // 2)
    edges = np.union1d(0, bids)[:, None]
    half = np.diff(edges, axis=0) / 2
    scores, weights = (edges[:-1] + half * (1 + nodes)).ravel(), (half * weights).ravel()

    @cache
    def curves(agent: int, code: int) -> Floats:
        """The weighted density of the agent's score at each node, and its distribution there."""
        pulls, clicks = divmod(code, rounds)
        a, b, within = 1 + clicks, 1 + pulls - clicks, scores < bids[agent]
        x = np.where(within, scores / bids[agent], 0.5)
        density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b)) / bids[agent]
        return np.array([within * density * weights, np.where(within, betainc(a, b, x), 1.0)])

    def wins(t: int, pulls: Ints, clicks: Ints) -> Floats:
        density, below = np.empty((2, *pulls.shape, len(scores)))
        for agent, codes in enumerate(pulls * rounds + clicks):
            distinct, which = np.unique(codes, return_inverse=True)
            found = np.stack([curves(agent, code) for code in distinct.tolist()], axis=1)
            density[agent], below[agent] = found[:, which]
        for agent, rival in permutations(range(len(bids)), 2):
            density[agent] *= below[rival]
        return density.sum(axis=-1)

    return wins
