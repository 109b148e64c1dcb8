"""An allocation rule with a payment rule. The model and every engine play a mechanism through this."""

import math

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import NO_COINS, Auction
from truthlab.mechanisms.protocol import DECLARED_COIN, NEVER, AllocationRule, Claim, PaymentRule


class Auctioneer(Compilable):
    def __init__(self, rule: AllocationRule, payment: PaymentRule, terms: Terms) -> None:
        payment.check_fits(rule)
        self.rule = rule
        self.payment = payment
        self.tosses_coins = rule.tosses_coins or payment.tosses_coins or terms.random_ties
        self.is_external = bool(rule.plugin_functions or payment.plugin_functions)
        # A user's price may depend on the round.
        self.frozen_after = NEVER if payment.plugin_functions or terms.market_features else rule.frozen_after

    def new_auction(self, terms: Terms) -> Auction:
        return Auction(terms, self.rule.memory_rows, self.rule.scratch_size)

    def open(self, auction: Auction, coins: int, agent: int, side: int) -> None:
        """Start a play on `auction.stated_bids`. A `side` of 0 or 1 fixes `agent`'s declared coin."""
        self.move_bids(auction, coins, agent, side)
        self.rule.begin(auction, coins)

    def move_bids(self, auction: Auction, coins: int, agent: int, side: int) -> None:
        auction.coin_key[0] = coins if self.tosses_coins else NO_COINS
        chance = self.payment.coin_chance
        auction.clear()
        for i in range(auction.agents):
            if i == agent and side >= 0:
                auction.heads[i] = side == 1
            else:
                auction.heads[i] = chance > 0.0 and auction.coin(DECLARED_COIN, i) < chance
        for i in range(auction.agents):
            auction.bids[i] = self.payment.move(auction, i)

    def allocate(self, auction: Auction, t: int, prices: Floats) -> int:
        """Fill round t's slots, write each one's price per unit, and return how many were filled."""
        auction.round[0], auction.filled[0] = t, 0
        if not auction.all_present:
            auction.admit()
            if auction.head_count[0] == 0 and self.rule.compiles:  # a user's loop or batch counts every round
                return 0
        self.rule.allocate(auction, t)
        return self.price(auction, t, prices)

    def price(self, auction: Auction, t: int, prices: Floats) -> int:
        filled = int(auction.filled[0])
        for slot in range(filled):
            prices[slot] = self.payment.price(auction, self.rule, t, slot)
        return filled

    def observe(self, auction: Auction, t: int, slot: int, reward: float, price: float) -> None:
        """Learn the reward that a winner reports, and charge its budget."""
        agent = auction.winners[slot]
        if not auction.all_present and auction.budgets[agent] < math.inf:
            auction.spent[agent] += price * reward
            auction.spent[agent] += self.payment.fee(auction, agent)
        self.rule.learn(auction, t, slot, reward)

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        """The bid, above its own, up to which `agent` leaves the round just played as it is."""
        change = self.rule.next_change(auction, t, agent) if auction.present[agent] else math.inf
        market = auction.market
        meets_reserve = market.has_reserve and market.admits(auction.stated_bids[agent]) != (market.sign > 0)
        return min(change, market.kind_end) if meets_reserve else change

    def settle(
        self, auction: Auction, agent: int, allocations: float, reward: float, expected: float
    ) -> tuple[float, float]:
        """The agent's last payment, and what that would be on its expected reward."""
        market, payment = auction.market, self.payment
        amount = payment.settle(auction, agent, market.units(allocations, reward))
        if not payment.settles_linearly:
            return amount, amount
        return amount, payment.settle(auction, agent, market.units(allocations, expected))

    def claims(self, terms: Terms) -> dict[str, Claim]:
        """What the literature leads one to expect of each property, under these terms."""
        if terms.market_features:
            return {}
        monotone = self.rule.monotone(terms)
        truthful_ex_post, truthful_on_average = self.payment.truthful(self.rule, terms)
        by_round = self.rule.takes_new_bids and not self.payment.settles
        claims = {
            "ex_post_ic": truthful_ex_post,
            "stochastic_ic": truthful_on_average,
            "ex_post_ir": self.payment.rational() if not self.rule.plugin_functions else None,
            "ex_post_monotone": monotone.by_pull if terms.by_pull else monotone.by_round,
            "stochastic_monotone": monotone.on_average,
            # Prices by round are truthful only if learning ignores bids, and then each round stands alone.
            "dynamic_ic": truthful_on_average if by_round else None,
            # What is best against every profile is best against a prior. The converse is false.
            "bayesian_ic": truthful_on_average or None,
        }
        if terms.market.units(1.0, terms.reward_range[0]) < 0:
            return {name: None if name.startswith("ex_post") else c for name, c in claims.items()}
        return claims
