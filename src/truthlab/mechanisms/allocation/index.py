"""Ranking and pricing for every rule that turns an agent's own counts into an estimate."""

import math
from typing import Annotated, Any, ClassVar, Literal

from truthlab.markets.portable import Floats
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import AnyCase
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone, SlotOptions


class IndexRule(AllocationRule):
    """After an opening that ignores bids, each round's slots go to the best scores."""

    claimed = "monotone by pull and on average, on the horizon clock or with 2 agents; not by round"
    offers_next_change = True
    takes_new_bids = True
    learning_ignores_bids: ClassVar[Claim] = False
    opening_pulls: ClassVar[int] = 1

    class Options(SlotOptions):
        clock: Annotated[Literal["round", "horizon"], AnyCase] = "round"

    def __init__(self, options: Any, terms: Terms, rates: Floats | None) -> None:
        super().__init__(options, terms, rates)
        if len(terms.slots) > terms.ranked_slots:
            raise self.refusal('fills several slots only in market = "ads"; remove `slots`')
        self.on_horizon: bool = options.clock == "horizon"
        self.opening = self.opening_pulls * terms.agents  # in rounds

    def monotone(self, terms: Terms) -> Monotone:
        if len(terms.slots) > 1:
            return Monotone()
        if self.ignores_the_round() or terms.agents <= 2:
            return Monotone(by_round=False, by_pull=True, on_average=True)
        return Monotone(by_round=False)

    def ignores_the_round(self) -> bool:
        """Whether an estimate depends on the agent's own pulls alone."""
        return self.on_horizon

    def vcg_fits(self, terms: Terms) -> bool:
        return not terms.cascade

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        raise NotImplementedError

    def clock(self, auction: Auction, t: int) -> int:
        return auction.rounds if self.on_horizon else t

    def allocate(self, auction: Auction, t: int) -> None:
        if t <= self.opening:
            self.explore(auction, t)
        else:
            self.rank(auction, t)
            self.fill_slots(auction)

    def explore(self, auction: Auction, t: int) -> None:
        """Take turns. In K rounds, each agent has each slot once."""
        for slot in range(min(len(auction.slots), auction.agents)):
            auction.explore((t - 1 + slot) % auction.agents)

    def score(self, auction: Auction, agent: int, t: int) -> None:
        estimate = self.estimate(auction, agent, t)
        auction.estimates[agent] = estimate
        auction.scores[agent] = auction.market.score(auction.bids[agent], estimate)

    def rank(self, auction: Auction, t: int) -> None:
        for agent in range(auction.agents):
            self.score(auction, agent, t)
        auction.rank()

    def fill_slots(self, auction: Auction) -> None:
        for slot in range(min(len(auction.slots), auction.agents)):
            winner = auction.ranking[slot]
            critical = auction.market.kind_end
            if slot + 1 < auction.agents:
                runner_up = auction.scores[auction.ranking[slot + 1]]
                critical = auction.market.critical_bid(runner_up, auction.estimates[winner])
            auction.award(winner, critical)

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        market, estimate = auction.market, auction.estimates[agent]
        if t <= self.opening or market.units(1.0, estimate) <= 0.0:
            return math.inf  # the agent's score, if it has one, does not depend on its bid
        place = filled = auction.filled[0]
        for slot in range(filled):
            if auction.winners[slot] == agent:
                place = slot
        # A higher bid overtakes the agent just above, or, for a seller, yields to the one below.
        neighbour = place - 1 if market.sign > 0 else place + 1
        if neighbour < 0 or neighbour > min(filled, auction.agents - 1):
            return math.inf
        return market.bid_scoring(auction.scores[auction.ranking[neighbour]], estimate)

    def vcg_price(self, auction: Auction, slot: int) -> float:
        slots, displaced = auction.slots, 0.0
        for j in range(slot + 1, min(len(slots) + 1, auction.agents)):
            lost_prominence = slots[j - 1] - (slots[j] if j < len(slots) else 0.0)
            displaced += lost_prominence * auction.scores[auction.ranking[j]]
        estimate = auction.estimates[auction.winners[slot]]
        return auction.market.bid_scoring(displaced / slots[slot], estimate)
