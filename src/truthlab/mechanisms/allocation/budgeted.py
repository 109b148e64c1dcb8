"""Hiring under a budget, where a task keeps a worker busy for several rounds."""

import math
from typing import Any

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive, Table
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone

# Rows of memory, filled after exploration. The first two list the winners; the last is by agent.
LISTED, RANKED, PRICE = range(3)


class Budgeted(AllocationRule):
    """Explores at the top price, then cycles through the workers with the best estimate per bid."""

    name = "budgeted"
    source = "after Biswas, Jain, Mandal and Narahari"
    claimed = "truthful ex post and within budget; not truthful with spend_remainder"
    examples = tuple(
        f"bid_range=[0.1,1] mechanism.allocation={{name='budgeted',budget=10.5,deadline=2{more}}}"
        for more in ("", ",spend_remainder=true")
    )
    markets = ("crowd",)
    sets_prices = True
    offers_critical_bids = False
    offers_next_change = True
    has_regret = False
    memory_rows = 3

    class Options(Table):
        budget: Positive
        deadline: Count = 1
        spend_remainder: bool = False  # a negative control

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)
        self.needs_positive_bids(terms)
        agents, hi = terms.agents, terms.market.hi
        self.budget, self.deadline = float(options.budget), int(options.deadline)
        self.spend_remainder = bool(options.spend_remainder)
        if self.deadline > agents:
            raise self.refusal(f"needs a deadline of at most the number of agents, {agents}; lower it")
        allowed = min(int(self.budget // (agents * hi)), terms.rounds // agents)
        if allowed < 1:
            raise self.refusal(
                f"tries every worker once: give it a budget of {agents * hi:g} and {agents} rounds"
            )
        self.log_term = math.log(max(math.e, agents * self.budget))
        wanted = (self.budget / hi) ** (2 / 3) * (agents * self.log_term) ** (1 / 3) / agents
        self.opening = agents * min(max(1, int(wanted)), allowed)

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone() if self.spend_remainder else Monotone(by_round=True, by_pull=True, on_average=True)

    def truthful(self, terms: Terms) -> tuple[Claim, Claim]:
        return not self.spend_remainder, not self.spend_remainder

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        if t <= self.opening:
            self.count_pull(auction, slot, reward)

    def estimate(self, auction: Auction, agent: int) -> float:
        pulls = float(auction.pulls[agent])
        return float(auction.totals[agent]) / pulls + math.sqrt(self.log_term / (2.0 * pulls))

    def allocate(self, auction: Auction, t: int) -> None:
        if t <= self.opening:
            auction.explore((t - 1) % auction.agents)
            return
        if t == self.opening + 1:
            self.choose_winners(auction)
        memory, cycle_cost = auction.memory, 0.0
        for place in range(self.deadline):
            cycle_cost += memory[PRICE, int(memory[LISTED, place])]
        left = self.budget - self.opening * auction.market.hi
        cycles = min(left // cycle_cost, (auction.rounds - self.opening) // self.deadline)
        # Listed order is also exploration's order, so no winner is still busy when its turn comes.
        turn = t - self.opening - 1
        if turn < cycles * self.deadline:
            winner = int(memory[LISTED, turn % self.deadline])
            auction.award(winner, memory[PRICE, winner])
        elif self.spend_remainder:
            self.spend(auction, turn - int(cycles + 1) * self.deadline + 1, left - cycles * cycle_cost)

    def spend(self, auction: Auction, turn: int, left: float) -> None:
        """Once all are free again, give the winners one more task each, best first, while money lasts."""
        for place in range(turn + 1 if turn < self.deadline else 0):
            winner = int(auction.memory[RANKED, place])
            left -= auction.memory[PRICE, winner]
            if place == turn and left >= 0.0:
                auction.award(winner, auction.memory[PRICE, winner])

    def choose_winners(self, auction: Auction) -> None:
        scores, memory = auction.scores, auction.memory
        for agent in range(auction.agents):
            scores[agent] = self.estimate(auction, agent) / auction.bids[agent]
        listed, first_loser = 0, 0.0
        for agent in range(auction.agents):
            rank = 0
            for other in range(auction.agents):
                rank += scores[other] > scores[agent] or (scores[other] == scores[agent] and other < agent)
            if rank < self.deadline:
                memory[RANKED, rank] = memory[LISTED, listed] = agent
                listed += 1
            elif rank == self.deadline:
                first_loser = scores[agent]
        for agent in range(auction.agents):
            price = self.estimate(auction, agent) / first_loser if first_loser else math.inf
            memory[PRICE, agent] = min(auction.market.hi, price)

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        # A loser's bid moves the winners' prices, but never what the loser itself gets.
        change = math.inf
        for other in range(auction.agents if t == self.opening + 1 else 0):
            if other != agent and auction.scores[other] <= auction.scores[agent]:
                change = min(change, self.estimate(auction, agent) / auction.scores[other])
        return change
