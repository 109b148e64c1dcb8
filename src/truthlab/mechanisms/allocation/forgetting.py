"""Learners for rates that drift, which let old rewards fade.

They are no `LearningRule`: a record changes in rounds that its agent does not win, and the fast
paths assume that it does not. All that they remember lies in `auction.state`, as exact audits need.
"""

import math
from typing import Annotated, Any

from pydantic import Field

from truthlab.errors import ScenarioError
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive
from truthlab.mechanisms.protocol import Monotone

FAINT = 1e-100  # pulls that weigh less count as none, lest an estimate overflow
MAX_LOGGED = 1_000_000  # awards that a window holds


class ForgettingRule(IndexRule):
    """An agent whose pulls are all forgotten has no estimate, and gets another turn of exploration."""

    source = "after Garivier and Moulines"
    claimed = "not monotone, by round or by pull"

    class Options(IndexRule.Options):
        xi: Positive = 0.6

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.xi = float(options.xi)
        # A shorter memory would keep the first agents in exploration, and the last ones out.
        self.least_memory = min(terms.agents, terms.rounds)

    def too_forgetful(self, option: str, least: str) -> ScenarioError:
        problem = "forgets the first agent before the last has had a turn"
        return ScenarioError(f"mechanism.allocation.{option}", f"{problem}; make it at least {least}")

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone(False, False, falls_slightly=True) if len(terms.slots) == 1 else Monotone()

    def ignores_the_round(self) -> bool:
        return False

    def next_in_turn(self, auction: Auction, t: int) -> int:
        for agent in range(auction.agents):
            if auction.present[agent] and (auction.turns[agent] == 0.0 or auction.pulls[agent] < FAINT):
                return agent
        return -1


class DiscountedUcb(ForgettingRule):
    """Ranks by m + 2 sqrt(xi ln t / n), where each round counts `discount` times the next."""

    name = "discounted_ucb"
    examples = (
        "mechanism.allocation.discount=0.8",
        "mechanism.allocation.discount=0.8 mechanism.allocation.slots=[1,0.5]",
    )

    class Options(ForgettingRule.Options):
        discount: Annotated[Positive, Field(le=1)] | None = None

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.discount = float(options.discount or 1 - 0.25 / math.sqrt(terms.rounds))
        if self.discount < (least := FAINT ** (1 / self.least_memory)):
            raise self.too_forgetful("discount", repr(least))
        self.log_discount = math.log(self.discount)

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        rounds = float(self.clock(auction, t))
        if self.discount < 1.0:
            rounds = math.expm1(rounds * self.log_discount) / math.expm1(self.log_discount)
        pulls = float(auction.pulls[agent])
        weight = pulls / self.discount  # in which the round just played counts in full
        return float(auction.totals[agent]) / pulls + 2.0 * math.sqrt(self.xi * math.log(rounds) / weight)

    def end_round(self, auction: Auction, t: int) -> None:
        for agent in range(auction.agents):
            auction.pulls[agent] *= self.discount
            auction.totals[agent] *= self.discount


class SlidingUcb(ForgettingRule):
    """Ranks by m + sqrt(xi ln t / n), counting the last `window` rounds only."""

    name = "sliding_ucb"
    examples = (
        "mechanism.allocation.window=8",
        "mechanism.allocation.window=8 mechanism.allocation.slots=[1,0.5]",
    )

    class Options(ForgettingRule.Options):
        window: Count | None = None

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        usual = math.ceil(4 * math.sqrt(terms.rounds * math.log(terms.rounds)))
        self.window = int(min(options.window or max(usual, terms.agents), terms.rounds))
        if self.window < self.least_memory:
            raise self.too_forgetful("window", str(self.least_memory))
        # Later rounds never leave the window. Not logging them lets an exact audit merge more states.
        self.last_logged = max(0, terms.rounds - self.window - 1)
        self.shown = terms.most_winners
        logged = min(self.window + 1, self.last_logged) * self.shown
        if logged > MAX_LOGGED:
            cure = f"make it at most {MAX_LOGGED // self.shown - 1}"
            raise ScenarioError("mechanism.allocation.window", f"is too long to keep in memory; {cure}")
        self.memory_rows = math.ceil(2 * logged / terms.agents)

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        pulls, rounds = float(auction.pulls[agent]), min(self.clock(auction, t), self.window)
        return float(auction.totals[agent]) / pulls + math.sqrt(self.xi * math.log(rounds) / pulls)

    def entry(self, t: int, slot: int) -> int:
        """Where a ring in `notes` holds an award: its agent plus 1, or 0 for none, and then its reward."""
        return 2 * ((t - 1) % (self.window + 1) * self.shown + slot)

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        self.count_pull(auction, slot, reward)
        if t <= self.last_logged:
            entry = self.entry(t, slot)
            auction.notes[entry] = auction.winners[slot] + 1.0
            auction.notes[entry + 1] = reward / auction.prominence(slot)

    def end_round(self, auction: Auction, t: int) -> None:
        leaving = t - self.window
        for slot in range(self.shown if 1 <= leaving <= self.last_logged else 0):
            entry = self.entry(leaving, slot)
            agent = int(auction.notes[entry]) - 1
            if agent >= 0:
                auction.pulls[agent] -= 1.0
                auction.totals[agent] -= auction.notes[entry + 1]
                auction.notes[entry] = auction.notes[entry + 1] = 0.0
