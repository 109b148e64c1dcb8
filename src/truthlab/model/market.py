"""One auction among Mesa agents, a round a step. Every engine is held to this."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import mesa
import numpy as np

from truthlab.agents.participants import PARTICIPANTS, Participant
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.model.plays import Draws, Request
from truthlab.model.realization import Realization
from truthlab.scenarios.scenario import Scenario, Seat


class Served(NamedTuple):
    """An award, and what came of it."""

    agent: int
    reward: float  # as reported
    price: float
    exploring: bool
    fee: float


class AuctionModel(mesa.Model):
    """Plays the first of `draws`. `Scenario.seat` explains `bids`.

    `seats` holds each agent's strategy and what it knows, where those outlast one auction.
    """

    def __init__(
        self,
        scenario: Scenario,
        draws: Draws,
        bids: Sequence[float] | Floats,
        request: Request,
        seats: Sequence[Seat] | None = None,
    ) -> None:
        coins = int(draws.coins[0])
        super().__init__(rng=coins)
        self.market, self.mechanism = scenario.market, scenario.mechanism
        self.has_target = scenario.has_target
        self.realization = Realization(scenario.rewards, draws)
        self.auction = self.mechanism.new_auction(scenario.terms)
        self.round, self.running = 0, True
        self.awards: list[Served] = []
        self.next_change = math.inf
        self.after_round: Callable[[AuctionModel], None] | None = None
        self._watched = request.agent if request.watch else None
        self._prices = np.zeros(len(scenario.terms.slots))

        kind = PARTICIPANTS[self.market.name]
        self.participants: list[Participant] = []
        for index, (name, bid) in enumerate(zip(scenario.names, bids, strict=True)):
            strategy, me = seats[index] if seats else scenario.seat(index, bid, coins, index == request.agent)
            agent = kind(
                self, index, name, me.private_type if seats else float(scenario.types[index]), strategy, me
            )
            self.participants.append(agent)
            self.auction.stated_bids[index] = bid if seats and not math.isnan(bid) else agent.bid()
        release(self)
        self.mechanism.open(self.auction, coins, request.agent, request.side)

    def step(self) -> None:
        """A round: who is present, bids, awards, rewards, learning."""
        if not self.running:
            return
        self.round += 1
        t, auction, mechanism = self.round, self.auction, self.mechanism
        self.agents.do("step")
        self.realization.reveal(t, auction.features)
        with auction.external:
            self.awards = [self._serve(slot) for slot in range(mechanism.allocate(auction, t, self._prices))]
            if self._watched is not None:
                self.next_change = min(self.next_change, mechanism.next_change(auction, t, self._watched))
            mechanism.rule.end_round(auction, t)
        if self.after_round:
            self.after_round(self)
        if t == auction.rounds:
            self.settle()
            self.running = False

    def take_bid(self, agent: Participant, bid: float) -> None:
        self.auction.stated_bids[agent.index] = self.auction.bids[agent.index] = bid

    def settle(self) -> None:
        for agent in self.participants:
            own = agent.ledger
            totals = (
                own.allocations,
                agent.reported,
                agent.reported if agent.strategy.misreports else own.expected_reward,
            )
            agent.settle(*self.mechanism.settle(self.auction, agent.index, *totals))

    def deregister_agent(self, agent: Any) -> None:
        """Mesa's part of `agent.remove()`. The agent is absent from then on."""
        if isinstance(agent, Participant):
            if self.running and "active" not in self.mechanism.rule.market_features:
                name = self.mechanism.rule.name
                raise ScenarioError("mechanism.allocation", f"{name} needs every agent in every round")
            self.auction.all_present = self.auction.attending[agent.index] = False
        super().deregister_agent(agent)

    def ledgers(self) -> Floats:
        """As (agent, column)."""
        return np.array([list(vars(agent.ledger).values()) for agent in self.participants])

    def _serve(self, slot: int) -> Served:
        auction, t = self.auction, self.round
        index, price = int(auction.winners[slot]), float(self._prices[slot])
        winner, fee = self.participants[index], self.mechanism.payment.fee(auction, index)
        pulls, prominence = int(winner.ledger.allocations), auction.prominence(slot)
        reward, mean = self.realization.reward(index, t, pulls, slot, prominence, auction.features)
        reported = winner.receive(reward, mean, price, fee)
        self.mechanism.observe(auction, t, slot, reported, price)
        return Served(index, reported, price, bool(auction.exploring[index]), fee)


def release(model: mesa.Model) -> None:
    """Mesa 3.3 numbers agents from a class-level table, which would keep every model alive."""
    getattr(mesa.Agent, "_ids", {}).pop(model, None)
