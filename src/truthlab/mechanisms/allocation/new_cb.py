"""A learner that is monotone on every realization by round.

An active agent's designated rounds and slots do not depend on bids, and so neither does what is learnt
of it. A higher bid therefore keeps the agent active for no less long, and its rivals for no longer. That
frees more slots for fewer rivals, so in each round the agent has the same slot or a better one.
"""

import math
from typing import Any

from truthlab.errors import ScenarioError
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive
from truthlab.mechanisms.protocol import AllocationRule, Monotone, SlotOptions

# Rows of memory. Each starts at 0, so the upper end of a bracket is kept as its distance from 1.
LOWER, BELOW_ONE, INACTIVE = range(3)


class NewCb(AllocationRule):
    """Designates rounds in rotation, and drops agents whose bracket on bid x rate falls behind."""

    name = "new_cb"
    source = "after Babaioff, Kleinberg and Slivkins; with slots, our own form of Mandal and Narahari's"
    claimed = "monotone by round for every draw of the coins, given click precedence; not by pull"
    examples = (
        "mechanism.allocation.width=0.05",
        "mechanism.allocation.width=0.05 mechanism.allocation.slots=[1,1]",
        "mechanism.allocation.width=0.05 mechanism.allocation.slots=[1,0.5]",
        "mechanism.allocation.width=0.05 mechanism.allocation.slots=[1,0.5] rewards.clicks=independent",
    )
    markets = ("ads",)
    tosses_coins = True
    offers_critical_bids = False
    offers_next_change = True
    memory_rows = 3

    class Options(SlotOptions):
        width: Positive = 8.0
        pulls: Count | None = None

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_rewards(terms, ("bernoulli",), "it needs them in [0, 1], so choose another rule")
        if terms.cascade:
            raise self.refusal(
                "cannot handle a cascade, where a slot depends on the ads above; use cascade_vcg"
            )
        self.spread = options.width * math.log(terms.rounds)
        self.shown = terms.most_winners
        # Unequal slots make the order of the survivors matter, and no bracket settles that.
        self.ranks = not terms.equal_slots
        self.tosses_coins = not self.ranks
        self.stride = 1 if self.ranks else self.shown  # 1 takes each agent through each slot
        self.last_designated = terms.rounds
        if self.ranks:
            balanced = (terms.rounds**2 * terms.agents / self.shown) ** (1 / 3)
            pulls = options.pulls or max(1, round(balanced / terms.agents))
            self.last_designated = min(terms.rounds, pulls * terms.agents)
            if not terms.dimensions:
                self.frozen_after = self.last_designated + 1
        elif options.pulls:
            problem = "ends the designated rounds, which only unequal slots call for; remove it"
            raise ScenarioError("mechanism.allocation.pulls", problem)

    @classmethod
    def own_payment(cls, options: Any) -> str:
        return "resampling"

    def monotone(self, terms: Terms) -> Monotone:
        if len(terms.slots) == 1:
            return Monotone(by_round=True, by_pull=False, on_average=True)
        if terms.independent_clicks:  # a better slot can miss a click that a worse one gets
            return Monotone(by_round=False if self.ranks else None, on_average=True)
        return Monotone(by_round=True, on_average=True)

    def allocate(self, auction: Auction, t: int) -> None:
        if self.ranks:
            self.fill_by_score(auction, t)
        else:
            self.fill_by_lot(auction, t)

    def fill_by_score(self, auction: Auction, t: int) -> None:
        """A designated agent keeps its own slot, and the free ones go to the best of the others."""
        for agent in range(auction.agents):
            estimate = auction.estimates[agent] = (auction.totals[agent] + 1.0) / (auction.pulls[agent] + 2.0)
            competes = self.competes(auction, agent, t)
            auction.scores[agent] = auction.bids[agent] * estimate if competes else -math.inf
        auction.rank()
        taken = 0
        for slot in range(self.shown):
            agent = self.designated(auction, t, slot)
            if t > self.last_designated or auction.memory[INACTIVE, agent]:
                agent = auction.ranking[taken]
                taken += 1
            auction.award(agent)

    def fill_by_lot(self, auction: Auction, t: int) -> None:
        for place in range(self.shown):
            agent = self.designated(auction, t, place)
            if not auction.memory[INACTIVE, agent]:
                auction.award(agent)
        # The other places go to active agents in an order that is drawn regardless of bids.
        last_drawn = 0.0
        while auction.filled[0] < self.shown:
            first, earliest = -1, 1.0
            for agent in range(auction.agents):
                if self.competes(auction, agent, t):
                    drawn = auction.coin(t, agent)
                    if last_drawn < drawn < earliest:
                        first, earliest = agent, drawn
            auction.award(first)
            last_drawn = earliest

    def designated(self, auction: Auction, t: int, slot: int) -> int:
        return ((t - 1) * self.stride + slot) % auction.agents

    def is_designated(self, auction: Auction, agent: int, t: int) -> bool:
        return t <= self.last_designated and (agent - (t - 1) * self.stride) % auction.agents < self.shown

    def competes(self, auction: Auction, agent: int, t: int) -> bool:
        """Whether the agent is in line for a free slot."""
        return not (auction.memory[INACTIVE, agent] or self.is_designated(auction, agent, t))

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        agent = auction.winners[slot]
        if not self.is_designated(auction, agent, t):
            return
        # A faint slot is a fraction of a pull, so that the radius holds however rare its clicks are.
        auction.pulls[agent] += auction.prominence(slot)
        auction.totals[agent] += reward
        mean = min(1.0, auction.totals[agent] / auction.pulls[agent])
        radius = math.sqrt(self.spread / auction.pulls[agent])
        old_lower, old_upper = self.bracket(auction, agent)
        lower, upper = max(old_lower, mean - radius), min(old_upper, mean + radius)
        if lower >= upper:
            lower = upper = (old_lower + old_upper) / 2.0
        auction.memory[LOWER, agent], auction.memory[BELOW_ONE, agent] = lower, 1.0 - upper

    def bracket(self, auction: Auction, agent: int) -> tuple[float, float]:
        lower = float(auction.memory[LOWER, agent])
        return lower, max(lower, 1.0 - float(auction.memory[BELOW_ONE, agent]))

    def end_round(self, auction: Auction, t: int) -> None:
        if t > self.last_designated:
            return
        for agent in range(auction.agents):
            floor = auction.bids[agent] * auction.memory[LOWER, agent]
            auction.scores[agent] = -1.0 if auction.memory[INACTIVE, agent] else floor
        auction.rank()
        bar = auction.scores[auction.ranking[self.shown - 1]]
        for agent in range(auction.agents):
            if auction.bids[agent] * self.bracket(auction, agent)[1] < bar:
                auction.memory[INACTIVE, agent] = 1.0

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        change = self.next_drop(auction, agent)
        for slot in range(self.shown if self.ranks and self.competes(auction, agent, t) else 0):
            winner = auction.winners[slot]
            if winner == agent:
                break
            if self.competes(auction, winner, t):
                change = min(change, auction.scores[winner] / auction.estimates[agent])
        return change

    def next_drop(self, auction: Auction, agent: int) -> float:
        """The next bid at which the agent's bracket passes the end of a rival's."""
        change, (lower, upper) = math.inf, self.bracket(auction, agent)
        for rival in range(auction.agents):
            if rival == agent or auction.memory[INACTIVE, agent] or auction.memory[INACTIVE, rival]:
                continue
            # One agent's upper end meets the other's lower end.
            rival_lower, rival_upper = self.bracket(auction, rival)
            for own_end, rival_end in ((upper, rival_lower), (lower, rival_upper)):
                meeting = auction.bids[rival] * rival_end
                if own_end > 0.0 and auction.bids[agent] * own_end <= meeting:
                    change = min(change, meeting / own_end)
        return change
