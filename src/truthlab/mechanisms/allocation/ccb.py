"""Each task goes to a set of workers whose majority is accurate enough, at the least cost."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.cover import ENOUGH, cheapest_cover
from truthlab.mechanisms.parts import Moderate, Number, Positive, Table
from truthlab.mechanisms.protocol import AllocationRule, Monotone

MAX_WORKERS = 100
# Rows of memory: who gets the next task; whether that is final; and the solver's inputs and answer.
HIRED, COMMITTED, COSTS, UPPER, LOWER, CHOSEN = range(6)
Chance = Annotated[Positive, Field(lt=1)]


class CcbS(AllocationRule):
    """Gives tasks to everyone until the cheapest optimistic set also suffices pessimistically."""

    name = "ccb_s"
    source = "after Jain, Gujar, Bhat, Zoeter and Narahari"
    claimed = "monotone; truthful ex post with resampling"
    examples = (
        "mechanism.allocation.demand=0.2 mechanism.allocation.slack=6 mechanism.allocation.delta=0.9",
    )
    markets = ("crowd",)
    hires_sets = True
    offers_critical_bids = False
    offers_next_change = True
    has_regret = False
    memory_rows = 6

    class Options(Table):
        error: Chance = 0.1
        demand: Positive | None = None
        slack: Annotated[Number, Field(ge=0), Moderate] = 0.5
        delta: Chance = 0.05

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)
        if terms.agents > MAX_WORKERS:
            raise self.refusal(f"finds sets exactly, among at most {MAX_WORKERS} workers; use fewer")
        self.demand = float(options.demand or 6 * math.log(1 / options.error))
        self.tight_demand = float(self.demand * (1 + options.slack))
        self.spread = math.log(2 * terms.agents / options.delta) / 2
        self.scratch_size = 2 * terms.agents
        # Monotonicity needs ties between sets to fall the same way at every bid, which rounding would
        # not. So bids are nudged, by amounts that favour more weight and then the agents listed first.
        self.nudge = 1e-7 * terms.market.hi
        self.seniority = 1e-3 * np.log(np.arange(terms.agents) + math.pi)

    @classmethod
    def own_payment(cls, options: Any) -> str:
        return "resampling"

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone(by_round=True, by_pull=True, on_average=True)

    def allocate(self, auction: Auction, t: int) -> None:
        committed = auction.memory[COMMITTED, 0]
        auction.scores[0] = math.inf  # the cost of the set found this round, for `next_change`
        if not committed:
            self.plan(auction, t)
        for agent in range(auction.agents):
            if auction.memory[HIRED, agent] and auction.memory[COMMITTED, 0]:
                auction.award(agent)
            elif auction.memory[HIRED, agent]:
                auction.explore(agent)

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        if not auction.memory[COMMITTED, 0]:
            self.count_pull(auction, slot, reward)

    def plan(self, auction: Auction, t: int) -> None:
        costs, upper, lower = (auction.memory[COSTS], auction.memory[UPPER], auction.memory[LOWER])
        everyone = 0.0
        for agent in range(auction.agents):
            auction.memory[HIRED, agent] = 1.0
            if t == 1:
                continue
            mean = auction.totals[agent] / auction.pulls[agent]
            radius = math.sqrt(self.spread / auction.pulls[agent])
            upper[agent] = max(0.0, 2.0 * min(mean + radius, 1.0) - 1.0)
            lower[agent] = max(0.0, 2.0 * (mean - radius) - 1.0)
            costs[agent] = auction.bids[agent] + self.nudge * (1.0 - upper[agent] + self.seniority[agent])
            everyone += lower[agent]
        if t == 1 or everyone < self.demand - ENOUGH:
            return  # no set could pass yet
        auction.scores[0] = self.solve(auction)
        if auction.scores[0] == math.inf:
            return
        chosen, assured = auction.memory[CHOSEN], 0.0
        for agent in range(auction.agents):
            assured += chosen[agent] * lower[agent]
        auction.memory[COMMITTED, 0] = assured >= self.demand - ENOUGH
        self.hire(auction, assured)

    def solve(self, auction: Auction) -> float:
        costs, upper, chosen = (auction.memory[COSTS], auction.memory[UPPER], auction.memory[CHOSEN])
        return cheapest_cover(costs, upper, self.tight_demand, chosen, auction.scratch)

    def hire(self, auction: Auction, assured: float) -> None:
        """Narrow the hired from everyone to the chosen set, once that is final."""
        for agent in range(auction.agents if auction.memory[COMMITTED, 0] else 0):
            auction.memory[HIRED, agent] = auction.memory[CHOSEN][agent]

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        cost = auction.scores[0]
        if cost == math.inf or not auction.memory[CHOSEN][agent]:
            return math.inf
        auction.memory[UPPER][agent] = 0.0
        return float(auction.bids[agent] + self.solve(auction) - cost)


class CcbNs(CcbS):
    """As ccb_s, but explores with only the optimistic set and as many others as it needs to be safe."""

    name = "ccb_ns"
    claimed = "no claim of truthfulness"

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone()

    def hire(self, auction: Auction, assured: float) -> None:
        hired, lower = auction.memory[HIRED], auction.memory[LOWER]
        for agent in range(auction.agents):
            hired[agent] = auction.memory[CHOSEN][agent]
        for _ in range(auction.agents):
            surest = -1
            for agent in range(auction.agents):
                if not hired[agent] and (surest < 0 or lower[agent] > lower[surest]):
                    surest = agent
            if assured >= self.demand - ENOUGH or surest < 0:
                return
            hired[surest] = 1.0
            assured += lower[surest]
