"""Buying up to T units from workers who state a cost and a capacity."""

import math
from typing import Any

from truthlab.markets.arrays import Floats
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Positive, Table
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone

# Rows of memory: the units to buy from a worker, and the unused capacity of those ranked ahead of it.
QUOTA, UNUSED_AHEAD = range(2)


class Procurement(AllocationRule):
    """Scores a worker by R u - H(b), where H is the virtual cost under the buyer's prior."""

    source = "after Bhat, Jain, Gujar and Narahari"
    examples = ("agents.0.capacity=12 agents.1.capacity=14 agents.2.capacity=9 reward_value=2",)
    markets = ("crowd",)
    takes_capacities = True
    offers_critical_bids = False
    offers_next_change = True
    has_regret = False

    class Options(Table):
        prior_power: Positive = 1.0  # costs have the distribution function ((b - lo) / (hi - lo))^power

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.power = float(options.prior_power)

    def set_score(self, auction: Auction, agent: int, estimate: float) -> None:
        bid = auction.bids[agent]
        auction.estimates[agent] = estimate
        auction.scores[agent] = auction.market.score(bid + (bid - auction.market.lo) / self.power, estimate)

    def cost_scoring(self, auction: Auction, agent: int, score: float) -> float:
        """The bid at which the agent would have this score."""
        virtual_cost = auction.market.bid_scoring(score, auction.estimates[agent])
        return float((virtual_cost * self.power + auction.market.lo) / (self.power + 1.0))

    def best_below(self, auction: Auction, limits: Floats, left_out: int) -> int:
        """The best-scoring worker that has sold fewer units than its limit, or -1."""
        best = -1
        for agent in range(auction.agents):
            available = agent != left_out and auction.pulls[agent] < limits[agent]
            if available and (best < 0 or auction.scores[agent] > auction.scores[best]):
                best = agent
        return best


class OptimalProcurement(Procurement):
    """2D-OPT: with known rates, fills capacities in falling order of score while it is not negative."""

    name = "optimal_procurement"
    claimed = "truthful in cost and capacity jointly, ex post"
    sees_rates = True
    market_features = frozenset()
    sets_prices = True
    memory_rows = 2

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.rates = self.needs_rates(rates).means

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone(by_round=True, by_pull=True, on_average=True)

    def truthful(self, terms: Terms) -> tuple[Claim, Claim]:
        return True, True

    def allocate(self, auction: Auction, t: int) -> None:
        for agent in range(auction.agents):
            self.set_score(auction, agent, self.rates[agent])
        if t == 1:
            self.plan(auction)
        winner = self.best_below(auction, auction.memory[QUOTA], -1)
        if winner < 0:
            return
        # Without the winner, its units would go in turn to the others' unused capacity.
        place, displaced = auction.pulls[winner] + self.unused(auction, winner), 0.0
        for agent in range(auction.agents):
            if 0 <= place - auction.memory[UNUSED_AHEAD, agent] < self.unused(auction, agent):
                displaced = auction.scores[agent]
        auction.award(winner, min(auction.market.hi, self.cost_scoring(auction, winner, displaced)))

    def plan(self, auction: Auction) -> None:
        scores = auction.scores
        for agent in range(auction.agents):
            ahead = 0.0
            for other in range(auction.agents):
                if scores[other] > scores[agent] or (scores[other] == scores[agent] and other < agent):
                    ahead += auction.capacities[other]
            wanted = max(auction.rounds - ahead, 0.0) if scores[agent] >= 0.0 else 0.0
            auction.memory[QUOTA, agent] = min(wanted, auction.capacities[agent])
            auction.memory[UNUSED_AHEAD, agent] = max(ahead - auction.rounds, 0.0)

    def unused(self, auction: Auction, agent: int) -> float:
        spare = float(auction.capacities[agent] - auction.memory[QUOTA, agent])
        return spare if auction.scores[agent] >= 0.0 else 0.0

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        auction.pulls[auction.winners[slot]] += 1.0

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        own, next_down = auction.scores[agent], 0.0
        if t > 1 or own < 0.0:
            return math.inf
        for other in range(auction.agents):
            if other != agent and auction.scores[other] <= own:
                next_down = max(next_down, auction.scores[other])
        return self.cost_scoring(auction, agent, next_down)


class UcbProcurement(Procurement):
    """2D-UCB: buys a unit from each worker, then from the best optimistic score while it is positive."""

    name = "ucb_procurement"
    claimed = "monotone by pull and on average; not by round"

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)

    @classmethod
    def own_payment(cls, options: Any) -> str:
        return "resampling"

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone(by_round=False, by_pull=True, on_average=True)

    def allocate(self, auction: Auction, t: int) -> None:
        if t <= auction.agents:
            auction.explore(t - 1)
            return
        for agent in range(auction.agents):
            total, pulls = auction.totals[agent], auction.pulls[agent]
            self.set_score(
                auction, agent, total / pulls + math.sqrt(math.log(auction.rounds) / (2.0 * pulls))
            )
        winner = self.best_below(auction, auction.capacities, -1)
        if winner >= 0 and auction.scores[winner] > 0.0:
            auction.award(winner)

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        if t <= auction.agents or not auction.is_winner(agent):
            return math.inf
        runner_up = self.best_below(auction, auction.capacities, agent)
        return self.cost_scoring(
            auction, agent, max(auction.scores[runner_up], 0.0) if runner_up >= 0 else 0.0
        )
