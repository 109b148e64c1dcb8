"""A search for a bid past which an index rule shows agent 0 less often, on some table of rewards by pull."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from studies.methods.counts import Floats, Ints

STEP = 1e-10  # past a tie, relatively
LOWEST_BID = 0.1


class Drop(NamedTuple):
    """After `rounds`, agent 0 has been shown less with a bid just above `tie` than just below."""

    rounds: int
    tie: float
    rivals: tuple[float, ...]


def drops(estimates: Floats, agents: int, tries: int, steps: int) -> list[Drop]:
    """Play every bid on random tables and rivals' bids, and walk on from the three shortest hits."""
    rng = np.random.default_rng(0)
    stacks = rng.random((tries, agents, len(estimates))) < rng.random((tries, agents, 1))
    profiles = rng.uniform(LOWEST_BID, 1, (tries, agents)).round(2)
    lengths = [earliest_drop(estimates, *each)[0] for each in zip(profiles, stacks, strict=True)]
    hits = sorted(np.flatnonzero(lengths), key=lengths.__getitem__)[:3]
    return sorted({drop for i in hits for drop in _walk(estimates, profiles[i], stacks[i], steps, rng)})


def _walk(
    estimates: Floats, bids: Floats, stack: Ints, steps: int, rng: np.random.Generator
) -> Iterator[Drop]:
    """Keep each small change that leaves a drop, and no later than before."""
    new_bids, new_stack = bids, stack
    for _ in range(steps):
        rounds, tie = earliest_drop(estimates, new_bids, new_stack)
        if rounds:
            estimates, bids, stack = estimates[:rounds], new_bids, new_stack
            yield Drop(rounds, tie, tuple(bids[1:].tolist()))
        new_bids = rng.normal(bids, 0.02).clip(LOWEST_BID, 1).round(2)
        new_stack = stack ^ (rng.random(stack.shape) < 0.07)


@njit
def earliest_drop(estimates: Floats, bids: Floats, stack: Ints) -> tuple[int, float]:
    """The first round with a drop, or 0, and the bid at which it happens. `bids[0]` is overwritten."""
    rounds, found = len(estimates), (0, 0.0)
    before, tie = np.zeros(rounds), LOWEST_BID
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
