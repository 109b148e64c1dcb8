"""The winners' rewards. Neighbouring lanes often share a realization, and then its draws."""

from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import falls_below

CLICKS = np.array([0.0, 1.0])  # looked up, since choosing between two floats would branch


def find_runs(keys: Ints, width: int, firsts: Ints, run_of: Ints) -> int:
    """Counts the runs of equal keys. Writes each run's first lane, and each lane's run."""
    runs = 0
    for lane in range(width):
        if lane == 0 or keys[lane] != keys[lane - 1]:
            firsts[runs], runs = lane, runs + 1
        run_of[lane] = runs - 1
    return runs


def share_rewards(now: Any, agents: int, by_round: bool) -> None:
    """Leaves no runs if a draw for each lane is less work than one for each run and agent."""
    now["runs"] = find_runs(now["realization"], now["width"], now["firsts"], now["source"])
    if not by_round or now["runs"] * agents >= now["width"]:
        now["runs"] = 0
        for lane in range(now["width"]):
            now["source"][lane] = lane


def draw_for_seats(
    by_pull: bool, untossed: Rewards | None, tables: Floats, seats: Any, now: Any, t: int
) -> None:
    """Give every winner its `reward`, at its lane's `source`."""
    if now["runs"]:
        for run in range(now["runs"]):
            for agent in range(len(seats)):
                seats[agent]["reward"][run] = cell(
                    untossed, tables, seats, now, agent, now["firsts"][run], t - 1
                )
        return
    for lane in range(now["width"]):
        agent = now["winner"][lane]
        position = int(seats[agent]["pulls"][lane]) if by_pull else t - 1
        seats[agent]["reward"][lane] = cell(untossed, tables, seats, now, agent, lane, position)


def cell(
    untossed: Rewards | None, tables: Floats, seats: Any, now: Any, agent: int, lane: int, position: int
) -> Any:
    seat = seats[agent]
    if len(tables):
        return tables.flat[np.uint64(seat["row"][lane] + position)]
    if untossed is not None:
        return untossed.cell(tables, now["realization"][lane], agent, position, seat["rate"])
    return CLICKS[int(falls_below(seat["row"][lane], position, seat["threshold"]))]
