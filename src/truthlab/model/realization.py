"""One realization, as the model looks things up in it."""

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.rewards import Rewards
from truthlab.model.plays import Draws


class Realization:
    def __init__(self, rewards: Rewards, draw: Draws) -> None:
        self._rewards, self._tables, self._key = rewards, draw.tables, int(draw.realizations[0])
        self._context = np.zeros(rewards.dimensions)

    def attends(self, agent: int, t: int) -> bool:
        return self._rewards.attendance.attends(self._tables, self._key, agent, t)

    def attendance(self, agent: int) -> Floats:
        """`attends`, for every round."""
        return self._rewards.attendance.by_round(self._tables, self._key, agent, self._rewards.rounds)

    def always_attends(self, agent: int) -> bool:
        attendance = self._rewards.attendance
        first, last = attendance.spans[agent]
        return bool(attendance.chances[agent] == 1 and first <= 1 and last >= self._rewards.rounds)

    def reveal(self, t: int, features: Floats) -> None:
        self._rewards.reveal_context(self._tables, self._key, t, self._context, features)

    def reward(
        self, agent: int, t: int, pulls: int, slot: int, prominence: float, features: Floats
    ) -> tuple[float, float]:
        """The reward of an award, and its mean."""
        rewards = self._rewards
        rate = rewards.rate(agent, t, features)
        cell = rewards.cell(self._tables, self._key, agent, pulls if rewards.by_pull else t - 1, rate)
        return rewards.reward(cell, slot, prominence), prominence * rate
