"""The reference driver: one play among Mesa agents, a round a step."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import mesa
import numpy as np

from truthlab.agents.participants import PARTICIPANTS, Participant
from truthlab.markets.portable import Floats
from truthlab.model.plays import Draws, Request
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.builtin import Fixed


class Award(NamedTuple):
    agent: int
    reward: float
    price: float
    exploring: bool


class MarketModel(mesa.Model):
    """Plays the first of `draws`. An agent whose entry in `bids` is NaN follows its strategy."""

    def __init__(
        self,
        scenario: Scenario,
        draws: Draws,
        bids: Sequence[float] | Floats,
        request: Request,
        collect: bool = False,
    ) -> None:
        coins = int(draws.coins[0])
        super().__init__(rng=coins)
        self.mechanism = scenario.mechanism
        self.rewards = scenario.rewards
        self.tables, self.realization = draws.tables, int(draws.realizations[0])
        self.request = request
        self.auction = self.mechanism.new_auction(scenario.terms)
        self.round = 0
        self.awards: list[Award] = []
        self.next_change = math.inf
        self.turnover = 0.0  # the platform's side of all payments
        self._prices = np.zeros(len(scenario.terms.slots))
        self._context = np.zeros(scenario.terms.dimensions)

        kind = PARTICIPANTS[scenario.market.name]
        self.participants: list[Participant] = []
        for index, (name, bid) in enumerate(zip(scenario.names, bids, strict=True)):
            own = scenario.strategies[index]
            strategy = own if math.isnan(bid) else Fixed(Fixed.Options(bid=bid))
            me = scenario.bidder(index, strategy, coins)
            self.participants.append(kind(self, scenario.market, name, me, strategy))
        # Mesa 3.3 numbers agents from a class-level table that would keep every model alive.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

        self.auction.stated_bids[:] = self.agents.map("bid")
        self.mechanism.open(self.auction, coins, request.agent, request.side)
        self.datacollector: Any = None
        if collect:
            reporters = {"awards": "awards", "utilities": lambda model: model.agents.get("utility")}
            self.datacollector = mesa.DataCollector(model_reporters=reporters)

    def step(self) -> None:
        self.round += 1
        t, auction, rule = self.round, self.auction, self.mechanism.rule
        self.rewards.reveal_context(self.tables, self.realization, t, self._context, auction.features)
        filled = self.mechanism.allocate(auction, t, self._prices)
        self.awards = [self._serve(slot) for slot in range(filled)]
        if self.request.watch:
            change = rule.next_change(auction, t, self.request.agent)
            self.next_change = min(self.next_change, change)
        rule.end_round(auction, t)
        if self.datacollector is not None:
            self.datacollector.collect(self)
        if t == auction.rounds:
            self._settle()

    def _serve(self, slot: int) -> Award:
        auction, rewards = self.auction, self.rewards
        index, prominence = int(auction.winners[slot]), auction.prominence(slot)
        winner, price = self.participants[index], float(self._prices[slot])
        position = int(winner.ledger.allocations) if rewards.by_pull else self.round - 1
        rate = rewards.rate(index, auction.features)
        cell = rewards.cell(self.tables, self.realization, index, position, rate)
        reward = rewards.reward(cell, slot, prominence)
        self.turnover += winner.deliver(reward, prominence * rate, price)
        self.mechanism.rule.learn(auction, self.round, slot, reward)
        return Award(index, reward, price, bool(auction.exploring[index]))

    def _settle(self) -> None:
        for index, participant in enumerate(self.participants):
            amount = self.mechanism.payment.settle(self.auction, index, participant.units)
            participant.settle(amount)
            self.turnover += amount
        self.running = False
