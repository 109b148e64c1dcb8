"""A search of reward tables by pull for one on which a higher bid is shown less often."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from studies.counts import Floats, Ints

STEP = 1e-10  # past a tie, relatively


class Drop(NamedTuple):
    """After `rounds`, agent 0 has been shown less with a bid just above `tie` than just below."""

    rounds: int
    tie: float
    rivals: tuple[float, ...]
    stack: Ints


def drops(estimates: Floats, agents: int, tries: int, seed: int) -> Iterator[Drop]:
    """Draw rates, stacks and rivals' bids in hundredths, and play every bid from 0.05 to 1 on each."""
    rng = np.random.default_rng(seed)
    stacks = (rng.random((tries, agents, len(estimates))) < rng.random((tries, agents, 1))).astype(np.int8)
    for stack, bids in zip(stacks, rng.integers(10, 101, (tries, agents)) / 100, strict=True):
        rounds, tie = earliest_drop(estimates, bids, stack)
        if rounds:
            yield Drop(rounds, tie, tuple(bids[1:].tolist()), stack[:, :rounds])


@njit
def earliest_drop(estimates: Floats, bids: Floats, stack: Ints) -> tuple[int, float]:
    """The first round with a drop, or 0, and the bid at which it happens. `bids[0]` is overwritten."""
    rounds, found = len(estimates), (0, 0.0)
    before, tie = np.zeros(rounds), 0.05
    while tie < 1:
        bids[0] = tie * (1 + STEP)
        shown, following = _play(estimates[:rounds], bids, stack)
        for t in range(rounds):
            if shown[t] < before[t]:
                rounds, found = t, (t + 1, tie)
                break
        before, tie = shown, following
    return found


@njit
def _play(estimates: Floats, bids: Floats, stack: Ints) -> tuple[Floats, float]:
    """How often agent 0 has been shown after each round, and the least higher bid that changes the play."""
    pulls, clicks = np.zeros(len(bids), np.int64), np.zeros(len(bids), np.int64)
    shown, tie = np.empty(len(estimates)), np.inf
    for t in range(len(estimates)):
        winner, best = t, -1.0
        if t >= len(bids):
            for agent in range(len(bids)):
                score = bids[agent] * estimates[t, pulls[agent], clicks[agent]]
                if score > best:
                    winner, best = agent, score
            if winner != 0:
                tie = min(tie, best / estimates[t, pulls[0], clicks[0]])
        clicks[winner] += stack[winner, pulls[winner]]
        pulls[winner] += 1
        shown[t] = pulls[0]
    return shown, tie
