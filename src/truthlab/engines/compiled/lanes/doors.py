"""Who may win a round in each lane. The kernel is compiled for one kind, so a plain market pays nothing."""

import math
from typing import Any

from truthlab.engines.compiled.lanes.vectors import load, pick, use_widest_vectors
from truthlab.markets.compilable import Compilable
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import threshold
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import NOBODY

_OWED = 1e200  # a score for each pull of the opening that an agent is owed, which swamps any real one


class Open(Compilable):
    """All are present, at constant rates, so every lane is in the opening at once."""

    def __init__(self) -> None:
        self.unused = 0  # Numba cannot pass an empty tuple

    def explores(self, rule: Any, t: int) -> bool:
        return bool(t <= rule.opening)

    def admit(self, rule: Any, auction: Auction, rewards: Rewards, where: Any, seats: Any, now: Any) -> None:
        """`where` holds the tables, the number of lanes in use, and the round."""

    def score(self, score: Any, seat: Any, lane: int) -> Any:
        return score

    def is_exploring(self, now: Any, lane: int, everywhere: bool) -> bool:
        return everywhere

    def close(self, now: Any, width: int) -> None:
        """Called once the round is priced."""


class Guarded(Open):
    """An `override` joins each score: minus infinity if absent, and most for whoever has fewest pulls."""

    def explores(self, rule: Any, t: int) -> bool:
        return False

    def admit(self, rule: Any, auction: Auction, rewards: Rewards, where: Any, seats: Any, now: Any) -> None:
        use_widest_vectors()
        tables, width, t = where
        market, attendance, turns = auction.market, rewards.attendance, float(rule.turns)
        for agent in range(len(seats)):
            seat, budget = seats[agent], auction.budgets[agent]
            if rewards.schedule.drift:
                seat["rate"] = rewards.schedule.at(agent, t)
                seat["threshold"] = threshold(seat["rate"])
            active = attendance.spans[agent, 0] <= t <= attendance.spans[agent, 1]
            for lane in range(width):
                bid, owed = seat["stated"][lane], max(turns - seat["pulls"][lane], 0.0)
                present = active & market.admits(bid) & (budget - seat["payment"][lane] >= bid)
                seat["override"][lane] = pick(present, owed * _OWED, -math.inf)
                seat["estimate"][lane] = pick(owed > 0.0, 1.0, seat["estimate"][lane])
            for lane in range(width if attendance.chances[agent] < 1.0 else 0):
                if not attendance.attends(tables, now["realization"][lane], agent, t):
                    seat["override"][lane] = -math.inf

    def score(self, score: Any, seat: Any, lane: int) -> Any:
        return score + load(seat["override"], lane)

    def is_exploring(self, now: Any, lane: int, everywhere: bool) -> bool:
        return bool(now["score"][lane] > _OWED / 2)

    def close(self, now: Any, width: int) -> None:
        use_widest_vectors()
        for lane in range(width):
            now["winner"][lane] |= pick(now["score"][lane] == -math.inf, NOBODY, 0)
