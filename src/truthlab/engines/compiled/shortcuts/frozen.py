"""The shortcut for rules that stop learning."""

from typing import Any

import numpy as np

from truthlab.engines.compiled.shortcuts.base import Shortcut
from truthlab.markets.arrays import Floats, copy_into
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.allocation.separated import ExploreThenCommit
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.payments import SecondPrice
from truthlab.model.plays import ALLOCATIONS, COLUMNS, NOBODY, Request, enter
from truthlab.scenarios.scenario import Scenario


class Frozen(Shortcut):
    """Once winners and prices are fixed, only the sum of the winners' rewards is needed.

    The lies on one realization follow each other and mostly share that sum, so the last is kept.
    So is the last exploration phase, where bids have no say in it or in its prices.
    """

    def __init__(self, scenario: Scenario, request: Request) -> None:
        super().__init__(scenario, request)
        mechanism = scenario.mechanism
        blind = isinstance(mechanism.rule, ExploreThenCommit) and isinstance(mechanism.payment, SecondPrice)
        self.shares_exploration = blind and request.wants_only_ledgers
        self.explored = np.full(1, NOBODY)  # the realization
        self.learnt, self.booked = (
            np.zeros((3, scenario.terms.agents)),
            np.zeros((scenario.terms.agents, COLUMNS)),
        )
        shape = scenario.terms.agents, len(scenario.terms.slots)
        self.summed = np.full((*shape, 3), NOBODY)  # which realization, and which positions of it
        self.prominences, self.sums = np.zeros(shape), np.zeros(shape)

    def leap(
        self,
        auction: Auction,
        rewards: Rewards,
        tables: Floats,
        key: int,
        span: Any,
        prices: Floats,
        ledger: Floats,
    ) -> int:
        t, last = span
        if self.shares_exploration and t < self.frozen_after:
            return self.share_exploration(auction, key, t, ledger)
        if t < self.frozen_after or t == last:
            return int(t)
        rounds = last - t
        for slot in range(auction.filled[0]):
            agent, prominence = auction.winners[slot], auction.prominence(slot)
            start = int(ledger[agent, ALLOCATIONS]) if rewards.by_pull else t
            rate, summed = rewards.rates[agent], self.summed[agent, slot]
            known = summed[0] == key and summed[1] == start and summed[2] == rounds
            if not (known and self.prominences[agent, slot] == prominence):
                total = 0.0
                for position in range(start, start + rounds):
                    total += rewards.reward(
                        rewards.cell(tables, key, agent, position, rate), slot, prominence
                    )
                summed[0], summed[1], summed[2] = key, start, rounds
                self.prominences[agent, slot], self.sums[agent, slot] = prominence, total
            mean = rounds * prominence * rate
            enter(ledger[agent], auction.market, float(rounds), self.sums[agent, slot], mean, prices[slot])
        return int(last)

    def share_exploration(self, auction: Auction, key: int, t: int, ledger: Floats) -> int:
        end, learnt = self.frozen_after - 1, auction.state[1:4]  # pulls, totals and turns
        if t == end:
            self.explored[0] = key
            copy_into(self.learnt, learnt)
            copy_into(self.booked, ledger)
        elif self.explored[0] == key:
            copy_into(learnt, self.learnt)
            copy_into(ledger, self.booked)
            return end
        return t
