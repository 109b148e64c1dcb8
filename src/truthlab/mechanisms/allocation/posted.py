"""Posted prices. Agents arrive in listed order, and a bid is the threshold at which one accepts.

With fewer agents than rounds they return, and can then gain by refusing.
"""

import math
from typing import Any

import numpy as np

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive, Table
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone

MAX_PRICES = 1_000
USED = 0  # the note that holds the stock sold or the money spent; each price's two counts follow it
NO_OFFER = -1


class PostedPrice(AllocationRule):
    claimed = "truthful ex post if each agent comes once; not even on average if they return"
    sets_prices = True
    offers_critical_bids = False
    offers_next_change = True
    has_regret = False
    scratch_size = 1  # this round's offer

    def use_prices(self, terms: Terms, lowest: float, step: float) -> None:
        count = math.floor(math.log(terms.market.hi / lowest) / math.log1p(step) + 1e-9) + 1
        if count > MAX_PRICES:
            raise self.refusal(
                f"would try {count:,} prices, and {MAX_PRICES:,} is the most; space them wider"
            )
        self.prices = np.minimum(lowest * (1 + step) ** np.arange(count), terms.market.hi)
        self.memory_rows = math.ceil((1 + 2 * count) / terms.agents)

    def monotone(self, terms: Terms) -> Monotone:
        once = True if terms.agents >= terms.rounds else None
        return Monotone(by_round=once, by_pull=once, on_average=once)

    def truthful(self, terms: Terms) -> tuple[Claim, Claim]:
        return terms.agents >= terms.rounds, terms.agents >= terms.rounds

    def offer(self, auction: Auction, t: int) -> int:
        """Which price to post, or `NO_OFFER`."""
        raise NotImplementedError

    def uses(self, price: float) -> float:
        """How much of the stock or budget a deal at this price takes."""
        raise NotImplementedError

    def allocate(self, auction: Auction, t: int) -> None:
        agent, posted = (t - 1) % auction.agents, self.offer(auction, t)
        auction.scratch[0] = posted
        if posted == NO_OFFER:
            return
        if self.accepts(auction, agent, posted):
            auction.notes[USED] += self.uses(self.prices[posted])
            auction.award(agent, self.prices[posted])
        for price in range(len(self.prices)):
            if self.tells(price, posted):
                auction.notes[1 + 2 * price] += 1.0
                auction.notes[2 + 2 * price] += self.accepts(auction, agent, price)

    def accepts(self, auction: Auction, agent: int, price: int) -> bool:
        return bool(auction.market.sign * (auction.bids[agent] - self.prices[price]) >= 0.0)

    def record(self, auction: Auction, price: int) -> tuple[float, float]:
        """The offers made at a price, and the share accepted, which is 1 before any."""
        offers = float(auction.notes[1 + 2 * price])
        return offers, float(auction.notes[2 + 2 * price]) / offers if offers else 1.0

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        """Rewards teach nothing here."""

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        posted = int(auction.scratch[0])
        if agent == (t - 1) % auction.agents and posted != NO_OFFER:
            for price in range(len(self.prices)):
                if self.prices[price] >= auction.bids[agent] and self.tells(price, posted):
                    return float(self.prices[price])
        return math.inf

    def tells(self, price: int, posted: int) -> bool:
        """Whether an offer at `posted` shows if `price` would be accepted."""
        return price == posted


class CappedUcb(PostedPrice):
    """Sells a limited stock at the price with the best optimistic revenue, capped by the stock."""

    name = "capped_ucb"
    source = "after Babaioff, Dughmi, Kleinberg and Slivkins"
    examples = ("mechanism.allocation.stock=2 rounds=3", "mechanism.allocation.stock=20")
    markets = ("ads",)

    class Options(Table):
        stock: Count

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.stock, self.log_rounds = float(options.stock), math.log(max(terms.rounds, 2))
        step = min(0.5, self.stock ** (-1 / 3) * self.log_rounds ** (2 / 3))
        self.use_prices(terms, step * terms.market.hi, step)

    def uses(self, price: float) -> float:
        return 1.0

    def offer(self, auction: Auction, t: int) -> int:
        best, most = NO_OFFER, -1.0
        for price in range(len(self.prices) if auction.notes[USED] < self.stock else 0):
            offers, share = self.record(auction, price)
            radius = self.log_rounds / (offers + 1.0) + math.sqrt(self.log_rounds * share / (offers + 1.0))
            revenue = self.prices[price] * min(self.stock, auction.rounds * (share + radius))
            if revenue > most:
                best, most = price, revenue
        return best


class BpUcb(PostedPrice):
    """Hires under a budget, at the price with the best optimistic acceptance that the budget sustains."""

    name = "bp_ucb"
    source = "after Singla and Krause"
    examples = (
        "bid_range=[0.1,1] mechanism.allocation.budget=2 rounds=3",
        # Refusing pays only once there are rounds enough for the bonus to fade.
        "bid_range=[0.2,1] mechanism.allocation.budget=30 mechanism.allocation.step=0.7 rounds=60",
    )
    markets = ("crowd",)

    class Options(Table):
        budget: Positive
        step: Positive = 0.2

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_positive_bids(terms)
        self.budget = float(options.budget)
        self.use_prices(terms, terms.market.lo, options.step)

    def uses(self, price: float) -> float:
        return price

    def bonus(self, offers: float, t: int) -> float:
        return math.sqrt(2.0 * math.log(t) / offers)

    def offer(self, auction: Auction, t: int) -> int:
        best, most = NO_OFFER, -1.0
        for price in range(len(self.prices)):
            if auction.notes[USED] + self.prices[price] > self.budget:
                break
            offers, share = self.record(auction, price)
            if not offers:
                return price
            hires = min(share + self.bonus(offers, t), self.budget / (auction.rounds * self.prices[price]))
            if hires > most:
                best, most = price, hires
        return best


class BpGreedy(BpUcb):
    """As bp_ucb without optimism: each agent states its threshold, which teaches about every price."""

    name = "bp_greedy"
    examples = (
        BpUcb.examples[0],
        # A tight budget keeps the price low, until a worker who overstates its cost pushes it up.
        "bid_range=[0.1,1] mechanism.allocation.budget=12 mechanism.allocation.step=0.7",
    )

    def bonus(self, offers: float, t: int) -> float:
        return 0.0

    def tells(self, price: int, posted: int) -> bool:
        return True
