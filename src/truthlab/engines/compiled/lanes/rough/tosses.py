"""The winners' rewards. Neighbouring lanes often share a realization, and then its tosses."""

from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import falls_below

CLICKS = np.array([0.0, 1.0])  # looked up, since choosing between two floats would branch


def share_tosses(now: Any, keys: Ints, width: int, agents: int, by_round: bool) -> int:
    """Counts the runs of lanes on one realization, or returns 0 if a toss for each lane is less work."""
    runs = 0
    for lane in range(width):
        if lane == 0 or keys[lane] != keys[lane - 1]:
            now["firsts"][runs], runs = lane, runs + 1
        now["source"][lane] = now["firsts"][runs - 1]
    if by_round and runs * agents < width:
        return runs
    for lane in range(width):
        now["source"][lane] = lane
    return 0


def draw(
    by_pull: bool, tables: Floats, keys: Ints, seats: Any, now: Any, width: int, runs: int, t: int
) -> None:
    """Give every winner its `click`."""
    if runs:
        for run in range(runs):
            for agent in range(len(seats)):
                _toss(seats[agent], now["firsts"][run], t - 1)
    elif len(tables):
        for lane in range(width):
            winner = now["winner"][lane]
            position = int(seats[winner]["pulls"][lane]) if by_pull else t - 1
            seats[winner]["click"][lane] = tables[keys[lane], winner, position]
    else:
        for lane in range(width):
            seat = seats[now["winner"][lane]]
            _toss(seat, lane, int(seat["pulls"][lane]) if by_pull else t - 1)


def _toss(seat: Any, lane: int, position: int) -> None:
    seat["click"][lane] = CLICKS[int(falls_below(seat["row"][lane], position, seat["threshold"]))]
