"""What a class is told in each round of the plain loop: who is present, their bids, and the context."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.objectives import by_objective
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.classes import ByName, Round
from truthlab.model.plays import ALLOCATIONS, COLUMNS, PAYMENT, REWARD, Draws, Request
from truthlab.model.realization import Realization
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Experience


class Turnout:
    """The agents' side of one play. Presence is worked out only where it may change."""

    def __init__(
        self, scenario: Scenario, auction: Auction, draw: Draws, bids: Floats, request: Request
    ) -> None:
        """It opens the `auction`, with the first bids of those who bid anew in each round."""
        self.terms, self.market, self.auction = scenario.terms, scenario.market, auction
        self.realization, coins = Realization(scenario.rewards, draw), int(draw.coins[0])
        self.ledgers, self.stated = [[0.0] * COLUMNS for _ in scenario.names], bids.tolist()
        acting = (i for i, each in enumerate(scenario.strategies) if each.each_round)
        seats = {i: scenario.seat(i, self.stated[i], coins, i == request.agent) for i in acting}
        for agent, (strategy, me) in seats.items():
            self.stated[agent] = strategy.bid(me)
        self._rebidders = {agent: seat for agent, seat in seats.items() if seat.strategy.each_round}
        auction.stated_bids[:] = self.stated
        scenario.mechanism.move_bids(auction, coins, request.agent, request.side)
        self._bids, self._budgets = auction.bids.tolist(), self.terms.budgets.tolist()
        self._has_target = scenario.has_target
        self._spent, self._has_run_out = [0.0] * self.terms.agents, False
        self._left = ByName(zip(scenario.names, self._budgets, strict=True))

    def rounds(self) -> Iterator[Round]:
        if set(self.terms.market_features) - {"reserve", "rate"} or self.terms.dimensions or self._rebidders:
            return self._changing()
        steady = self._shown([i for i in range(self.terms.agents) if self._may_bid(i)]), (), self._left
        fields = zip(itertools.count(1), *map(itertools.repeat, steady))
        return map(tuple.__new__, itertools.repeat(Round), fields)  # which spares a Python call a round

    def charge(self, agent: int, cost: float, fee: float) -> None:
        self._spent[agent] = spent = self._spent[agent] + cost + fee
        self._left = ByName(self._left)  # the class may have kept the last one
        dict.__setitem__(self._left, self.terms.names[agent], left := self._budgets[agent] - spent)
        if left < self.stated[agent]:
            self._has_run_out = True

    def _changing(self) -> Iterator[Round]:
        terms, auction, realization = self.terms, self.auction, self.realization
        everyone, new = range(terms.agents), tuple.__new__
        attends = {i: realization.attendance(i) for i in everyone if not realization.always_attends(i)}
        changes = np.arange(terms.rounds) == 0
        for own in attends.values():
            changes[1:] |= own[1:] != own[:-1]
        features, is_shuffled, has_context, rebids = (), terms.random_ties, terms.dimensions, self._rebidders
        for t, has_changed in enumerate(changes.tolist(), 1):
            if (rebids and t > 1 and self._rebid(t)) or has_changed or self._has_run_out:
                present = [
                    i for i in everyone if (i not in attends or attends[i][t - 1]) and self._may_bid(i)
                ]
                shown, self._has_run_out = self._shown(present), False
            if is_shuffled:
                auction.round[0] = t
                shown = self._shown(sorted(present, key=auction.lot))
            if has_context:
                realization.reveal(t, auction.features)
                features = tuple(auction.features.tolist())
            yield new(Round, (t, shown, features, self._left))

    def _rebid(self, t: int) -> bool:
        """As `Participant.step`. Returns whether any bid changed."""
        before = self.stated.copy()
        for agent, (strategy, me) in self._rebidders.items():
            own = self.ledgers[agent]
            won = own[ALLOCATIONS], own[REWARD], own[PAYMENT]
            utility = self.market.utility(me.private_type, self.market.units(*won[:2]), own[PAYMENT])
            utility = float(by_objective(True, utility, own[PAYMENT])) if self._has_target[agent] else utility
            so_far = Experience(me.private_type, self.stated[agent], *won, utility)
            self.stated[agent] = self._bids[agent] = float(strategy.bid(replace(me, round=t, so_far=so_far)))
        return bool(self.stated != before)

    def _may_bid(self, agent: int) -> bool:
        return self.market.may_bid(self.stated[agent], self._budgets[agent] - self._spent[agent])

    def _shown(self, agents: list[int]) -> ByName:
        return ByName({self.terms.names[i]: self._bids[i] for i in agents})
