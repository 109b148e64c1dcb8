"""Who turns up in a round, before bids and budgets have their say."""

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.compilable import Compilable
from truthlab.markets.streams import child, uniform, uniforms

_ABSENCES = -1_000  # where the draws branch off a realization's key, past those of any context


class Attendance(Compilable):
    """If anyone's presence is left to chance, a table ends in a row per agent, with 1 where it is absent."""

    def __init__(self, spans: Ints, chances: Floats) -> None:
        self.spans = spans  # (agent, 2): the first and last rounds in which it is active
        self.chances = chances
        self.rows = len(chances) if (chances < 1).any() else 0

    def attends(self, tables: Floats, key: int, agent: int, t: int) -> bool:
        if not self.spans[agent, 0] <= t <= self.spans[agent, 1]:
            return False
        if self.chances[agent] == 1.0:
            return True
        if len(tables):
            return bool(tables[key, tables.shape[1] - self.rows + agent, t - 1] == 0.0)
        return bool(uniform(child(child(key, _ABSENCES), agent), t) < self.chances[agent])

    def absences(self, key: int, agent: int, rounds: int) -> Floats:
        """The agent's row of the table that a stream key draws."""
        return np.array(
            uniforms(child(child(key, _ABSENCES), agent), 1, rounds + 1) >= self.chances[agent], float
        )

    def by_round(self, tables: Floats, key: int, agent: int, rounds: int) -> Floats:
        """`attends`, for every round."""
        t = np.arange(1, rounds + 1)
        attends = (self.spans[agent, 0] <= t) & (t <= self.spans[agent, 1])
        if self.chances[agent] < 1.0:
            attends &= (
                tables[key, agent - self.rows] if len(tables) else self.absences(key, agent, rounds)
            ) == 0
        return np.asarray(attends)
