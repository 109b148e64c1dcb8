"""Slots whose prominence depends on the ads above."""

import math
from typing import Any

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.separated import ExploreThenCommit
from truthlab.mechanisms.auction import Auction

MAX_ORDERS = 1_000_000
NO_AD = -1
# Rows of memory, filled once: the ad in each slot, by slot, and then each ad's price.
ORDER, PRICE = range(2)


class CascadeVcg(ExploreThenCommit):
    """Explores in turn, then shows the ordered choice of ads with the most estimated welfare."""

    name = "cascade_vcg"
    source = "after Gatti, Lazaric, Rocco and Trovo"
    claimed = "monotone by round; truthful on average with vcg"
    examples = (
        "mechanism.allocation.slots=[1,1] mechanism.allocation.pulls=1 "
        "agents.0.continuation=0.5 agents.1.continuation=0.9 agents.2.continuation=0.7",
    )
    markets = ("ads",)
    offers_critical_bids = False
    takes_new_bids = False
    market_features = frozenset({"rate"})
    memory_rows = 2

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.shown = terms.most_winners
        if terms.agents**self.shown > MAX_ORDERS:
            raise self.refusal(f"tries agents^slots orders, {MAX_ORDERS:,} at most; use fewer slots")
        self.needs_rewards(terms, ("bernoulli",), "use explore_then_commit")

    @classmethod
    def own_payment(cls, options: Any) -> str:
        return "vcg"

    def vcg_fits(self, terms: Terms) -> bool:
        return True

    def allocate(self, auction: Auction, t: int) -> None:
        if self.explores(auction, t):
            return
        if t == self.opening + 1:
            self.commit(auction, t)
        for slot in range(self.shown):
            auction.award(int(auction.memory[ORDER, slot]))

    def commit(self, auction: Auction, t: int) -> None:
        self.rank(auction, t)
        order = self.best_order(auction, self.shown, NO_AD)
        for slot in range(self.shown):
            ad = self.ad_in(auction, order, self.shown, slot)
            others, prominence = self.split_welfare(auction, order, self.shown, ad)
            places = min(self.shown, auction.agents - 1)
            without, _ = self.split_welfare(auction, self.best_order(auction, places, ad), places, ad)
            auction.memory[ORDER, slot] = ad
            auction.memory[PRICE, ad] = (without - others) / (prominence * auction.estimates[ad])

    def vcg_price(self, auction: Auction, slot: int) -> float:
        return float(auction.memory[PRICE, auction.winners[slot]])

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        if t != self.opening + 1:
            return math.inf
        # Each order's welfare is a line in the agent's score. Find where a steeper one crosses.
        change, chosen = math.inf, self.best_order(auction, self.shown, NO_AD)
        others, prominence = self.split_welfare(auction, chosen, self.shown, agent)
        for order in range(auction.agents**self.shown):
            new_others, new_prominence = self.split_welfare(auction, order, self.shown, agent)
            if new_prominence > prominence * (1.0 + 1e-9):
                change = min(change, (others - new_others) / (new_prominence - prominence))
        return change / float(auction.estimates[agent])

    def best_order(self, auction: Auction, places: int, left_out: int) -> int:
        """An order is a number whose digits are the ads, top slot first. Ties go to the lowest."""
        best, most = 0, -1.0
        for order in range(auction.agents**places):
            welfare, prominence = self.split_welfare(auction, order, places, left_out)
            # The margin keeps rounding from choosing among orders that are equally good.
            if prominence == 0.0 and welfare > most * (1.0 + 1e-14):
                best, most = order, welfare
        return best

    def ad_in(self, auction: Auction, order: int, places: int, slot: int) -> int:
        return int(order // auction.agents ** (places - 1 - slot) % auction.agents)

    def split_welfare(self, auction: Auction, order: int, places: int, ad: int) -> tuple[float, float]:
        """The welfare of all but `ad`, and its prominence. Both are -1 if the order repeats an ad."""
        others, own_prominence, reached = 0.0, 0.0, 1.0
        for slot in range(places):
            shown = self.ad_in(auction, order, places, slot)
            for above in range(slot):
                if self.ad_in(auction, order, places, above) == shown:
                    return -1.0, -1.0
            if shown == ad:
                own_prominence = auction.slots[slot] * reached
            else:
                others += auction.slots[slot] * reached * auction.scores[shown]
            reached *= auction.continuation[shown]
        return others, own_prominence
