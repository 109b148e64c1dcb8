"""What a class is told in each round of the plain loop: who is present, in which order, and the context."""

import itertools
from collections.abc import Iterator

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.classes import Bids, Round
from truthlab.model.realization import Realization
from truthlab.scenarios.scenario import Scenario


class Turnout:
    """Of one play, in an auction whose bids are set. Presence is worked out only where it may change."""

    def __init__(self, scenario: Scenario, auction: Auction, realization: Realization) -> None:
        self.terms, self.auction, self.realization = scenario.terms, auction, realization
        self._stated, self._bids = auction.stated_bids.tolist(), auction.bids.tolist()
        self._admitted = [i for i, bid in enumerate(self._stated) if scenario.market.admits(bid)]
        self._budgets, self._spent = self.terms.budgets.tolist(), [0.0] * self.terms.agents
        self._has_run_out = False

    def rounds(self) -> Iterator[Round]:
        terms = self.terms
        if set(terms.departures) - {"reserve", "rate"} or terms.dimensions:
            return self._changing()
        fields = zip(itertools.count(1), itertools.repeat(self._shown(self._admitted)), itertools.repeat(()))
        return map(tuple.__new__, itertools.repeat(Round), fields)  # which spares a Python call a round

    def charge(self, agent: int, cost: float, fee: float) -> None:
        self._spent[agent] = self._spent[agent] + cost + fee
        self._has_run_out |= not self._affords(agent)

    def _changing(self) -> Iterator[Round]:
        terms, auction, realization = self.terms, self.auction, self.realization
        attends: dict[int, Floats] = {
            i: realization.attendance(i) for i in self._admitted if not realization.always_attends(i)
        }
        changes = np.arange(terms.rounds) == 0
        for own in attends.values():
            changes[1:] |= own[1:] != own[:-1]
        features, is_shuffled = (), terms.random_ties
        for t, has_changed in enumerate(changes.tolist(), 1):
            if has_changed or self._has_run_out:
                present = [
                    i for i in self._admitted if (i not in attends or attends[i][t - 1]) and self._affords(i)
                ]
                shown, self._has_run_out = self._shown(present), False
            if is_shuffled:
                auction.round[0] = t
                shown = self._shown(sorted(present, key=auction.lot))
            if terms.dimensions:
                realization.reveal(t, auction.features)
                features = tuple(auction.features.tolist())
            yield tuple.__new__(Round, (t, shown, features))

    def _affords(self, agent: int) -> bool:
        return bool(self._budgets[agent] - self._spent[agent] >= self._stated[agent])

    def _shown(self, agents: list[int]) -> Bids:
        return Bids({self.terms.names[i]: self._bids[i] for i in agents})
