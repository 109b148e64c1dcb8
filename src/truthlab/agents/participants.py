"""The participants of the three markets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import mesa

from truthlab.markets.market import Market
from truthlab.markets.objectives import by_objective
from truthlab.strategies.protocol import Bidder, Experience, Strategy


@dataclass
class Ledger:
    allocations: float = 0.0
    reward: float = 0.0
    expected_reward: float = 0.0  # what the allocations were worth at the true rate
    payment: float = 0.0  # paid by advertisers, paid to workers and consumers
    expected_payment: float = 0.0  # the same prices, on the expected rewards
    gross: float = 0.0  # all prices and further sums without their signs: the scale of rounding error


class Participant(mesa.Agent):
    """`me` is what its strategy is told, which in an audit may be another type than its own."""

    def __init__(
        self, model: Any, index: int, name: str, private_type: float, strategy: Strategy, me: Bidder
    ) -> None:
        super().__init__(model)
        self.index, self.name, self.private_type = index, name, private_type
        self.strategy, self.me = strategy, me
        self.market: Market = model.market
        self.has_target = bool(model.has_target[index])
        self.ledger = Ledger()
        self.latest_bid = me.private_type
        self.reported = 0.0  # the sum of the rewards that the mechanism was told of
        self.shirked = 0.0  # tasks that it was given, and did not bear the cost of

    def bid(self) -> float:
        self.latest_bid = self.strategy.bid(self.me)
        return self.latest_bid

    def step(self) -> None:
        """Look at how the auction has gone, bid again if its strategy does, and turn up or stay away."""
        if self._is_steady:
            return
        t = self.model.round
        if t > 1 and self.strategy.acts_by_round:
            self.me = replace(self.me, round=t, so_far=self.experience())
            if self.strategy.each_round:
                self.model.take_bid(self, self.bid())
        self.model.auction.attending[self.index] = self.model.realization.attends(self.index, t)

    @cached_property
    def _is_steady(self) -> bool:
        return not self.strategy.acts_by_round and self.model.realization.always_attends(self.index)

    def receive(self, reward: float, expected_reward: float, price: float, fee: float) -> float:
        """Take one award at a price per unit, and return the reward that it reports."""
        if not self.works():
            reward = expected_reward = 0.0
        ledger, units = self.ledger, self.market.units
        reported = self.strategy.report(self.me, reward) if self.strategy.misreports else reward
        ledger.allocations += 1.0
        ledger.reward += reward
        self.reported += reported
        ledger.expected_reward += expected_reward
        if self.strategy.misreports:
            self.settle(*[price * units(1.0, reported)] * 2)
        else:
            ledger.payment += price * units(1.0, reward)
            ledger.expected_payment += price * units(1.0, expected_reward)
            ledger.gross += abs(price)
        if fee:
            self.settle(fee, fee)
        return reported

    def works(self) -> bool:
        return not self.strategy.withholds or self.strategy.works(self.me)

    def settle(self, amount: float, expected: float) -> None:
        """Book a payment that is not for one unit."""
        self.ledger.payment += amount
        self.ledger.expected_payment += expected
        self.ledger.gross += abs(amount)

    def experience(self) -> Experience:
        own = self.ledger.allocations, self.ledger.reward, self.ledger.payment
        return Experience(self.me.private_type, self.latest_bid, *own, self._utility_at(self.me.private_type))

    @property
    def utility(self) -> float:
        return self._utility_at(self.private_type)

    def _utility_at(self, private_type: float) -> float:
        units = self.market.units(self.ledger.allocations, self.ledger.reward) - self.shirked
        profit = self.market.utility(private_type, units, self.ledger.payment)
        return float(by_objective(True, profit, self.ledger.payment) if self.has_target else profit)


class Advertiser(Participant):
    """Values clicks, and pays for each."""

    @property
    def budget_left(self) -> float:
        return self.me.budget - self.ledger.payment


class Worker(Participant):
    """Bears a cost for each task, right or wrong, and is paid for each."""

    def works(self) -> bool:
        """A shirked task is wrong and costs nothing, and is paid for all the same."""
        works = super().works()
        self.shirked += not works
        return works


class Consumer(Participant):
    """Bears a cost for each unit of load that it sheds, and is paid for each."""


PARTICIPANTS: dict[str, type[Participant]] = {"ads": Advertiser, "crowd": Worker, "grid": Consumer}
