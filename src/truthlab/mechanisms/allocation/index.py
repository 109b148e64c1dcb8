"""Ranking and pricing for every rule that turns an agent's own counts into an estimate."""

import math
from typing import Annotated, Any, ClassVar, Literal

from truthlab.markets.rates import Rates
from truthlab.markets.terms import MARKET_FEATURES, Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import AnyCase
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone, SlotOptions


class IndexRule(AllocationRule):
    """After an exploration phase that ignores bids, each round's slots go to the best scores."""

    claimed = "monotone by pull and on average, on the horizon clock or with 2 agents; not by round"
    offers_next_change = True
    takes_new_bids = True
    market_features = frozenset(MARKET_FEATURES)
    learning_ignores_bids: ClassVar[Claim] = False
    opening_pulls: ClassVar[int] = 1

    class Options(SlotOptions):
        clock: Annotated[Literal["round", "horizon"], AnyCase] = "round"

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        if len(terms.slots) > terms.ranked_slots:
            raise self.refusal('fills several slots only in market = "ads"; remove `slots`')
        self.on_horizon: bool = options.clock == "horizon"
        self.turns = self.opening_pulls  # that exploration gives each agent at the top slot
        self.opening = self.turns * terms.agents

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
        if not self.explores(auction, t):
            self.rank(auction, t)
            self.fill_slots(auction)

    def explores(self, auction: Auction, t: int) -> bool:
        """Give the round to whoever is owed a turn of exploration, if anyone is.

        Those listed next get the other slots, so that in K rounds each of K agents has each slot once.
        """
        agent = self.next_in_turn(auction, t)
        if agent < 0:
            return False
        auction.turns[agent] += 1.0
        while auction.filled[0] < min(len(auction.slots), auction.head_count[0]):
            if auction.present[agent]:
                auction.explore(agent)
            agent = (agent + 1) % auction.agents
        return True

    def next_in_turn(self, auction: Auction, t: int) -> int:
        if auction.all_present:
            return (t - 1) % auction.agents if t <= self.opening else -1
        chosen, fewest = -1, float(self.turns)
        for agent in range(auction.agents):
            if auction.present[agent] and auction.turns[agent] < fewest:
                chosen, fewest = agent, auction.turns[agent]
        return chosen

    def score(self, auction: Auction, agent: int, t: int) -> None:
        estimate = self.estimate(auction, agent, t)
        auction.estimates[agent] = estimate
        auction.scores[agent] = auction.market.score(float(auction.bids[agent]), estimate)

    def rank(self, auction: Auction, t: int) -> None:
        for agent in range(auction.agents):
            if auction.all_present or auction.present[agent]:
                self.score(auction, agent, t)
            else:
                auction.scores[agent] = -math.inf
        auction.rank()

    def fill_slots(self, auction: Auction) -> None:
        present = int(auction.head_count[0])
        for slot in range(min(len(auction.slots), present)):
            winner, critical = int(auction.ranking[slot]), auction.market.kind_end
            if slot + 1 < present:
                runner_up = float(auction.scores[auction.ranking[slot + 1]])
                critical = auction.market.critical_bid(runner_up, float(auction.estimates[winner]))
            auction.award(winner, critical)

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        market, estimate = auction.market, auction.estimates[agent]
        if auction.exploring[auction.winners[0]] or market.units(1.0, estimate) <= 0.0:
            return math.inf  # the agent's score, if it has one, does not depend on its bid
        place = filled = auction.filled[0]
        for slot in range(filled):
            if auction.winners[slot] == agent:
                place = slot
        # A higher bid overtakes the agent just above, or, for a seller, yields to the one below.
        neighbour = place - 1 if market.sign > 0 else place + 1
        if neighbour < 0 or neighbour > min(filled, auction.head_count[0] - 1):
            return math.inf
        return market.bid_scoring(auction.scores[auction.ranking[neighbour]], estimate)

    def vcg_price(self, auction: Auction, slot: int) -> float:
        slots, displaced, estimate = auction.slots, 0.0, auction.estimates[auction.winners[slot]]
        for j in range(slot + 1, len(slots) + 1):
            lost_prominence = slots[j - 1] - (slots[j] if j < len(slots) else 0.0)
            displaced += lost_prominence * auction.score_to_beat(j, estimate)
        return auction.market.bid_scoring(displaced / slots[slot], estimate)
