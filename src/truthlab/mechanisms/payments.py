"""The built-in payment rules."""

import math
from typing import Annotated, Any

from pydantic import Field

from truthlab.markets.arrays import Floats
from truthlab.markets.market import Market
from truthlab.markets.streams import uniform
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Positive, Table
from truthlab.mechanisms.protocol import MOVED_BID, AllocationRule, Claim, PaymentRule


class PlainPayment(PaymentRule):
    """A price that is a pure function of the winner's own numbers, and so can be vectorised."""

    def unit_price(self, market: Market, bid: float, critical: float, exploring: bool) -> float:
        raise NotImplementedError

    def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
        agent = auction.winners[slot]
        bid, critical = float(auction.stated_bids[agent]), float(auction.critical[agent])
        return self.unit_price(auction.market, bid, critical, auction.exploring[agent])


class FirstPrice(PlainPayment):
    """Each unit at the bid; while exploring, at the floor price or the cap. A negative control."""

    name = "first_price"
    claimed = "not truthful"

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        return (None, None) if rule.plugin_functions else (False, False)

    def unit_price(self, market: Market, bid: float, critical: float, exploring: bool) -> float:
        return market.kind_end if exploring else bid


class SecondPrice(PlainPayment):
    """Each unit at that round's critical bid; while exploring, at the floor price or the cap."""

    name = "second_price"
    source = "Jain et al., Algorithm 6"
    claimed = "truthful ex post if learning ignores bids, and otherwise not even on average"

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        if not rule.offers_critical_bids:
            raise self.misfit(rule, "that rule has no critical bids; leave the payment out to use its own")
        if len(terms.slots) > 1 and not rule.plugin_functions:
            raise self.misfit(rule, "it prices one slot; for several, use vcg or gsp")
        # A rule that names its own critical bids could make them anything.
        self.linear_in_bid = self.trusts_rule = not rule.plugin_functions or rule.offers_next_change

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        return rule.learning_ignores_bids, rule.learning_ignores_bids

    def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
        if self.trusts_rule:
            return super().surplus_range(market, bid)
        return surplus_between(market, bid, market.lo, market.hi)

    def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
        critical = float(auction.critical[auction.winners[slot]])
        if not math.isfinite(critical):
            raise ValueError("second_price needs a finite critical bid: award(agent, critical)")
        return self.unit_price(auction.market, math.nan, critical, False)

    def unit_price(self, market: Market, bid: float, critical: float, exploring: bool) -> float:
        return market.clipped(critical)


class OwnPrice(PaymentRule):
    """Each unit at the price that the allocation rule itself sets, such as a posted one."""

    name = "own_price"
    claimed = "as the allocation rule claims"
    charges_own_prices = True

    @classmethod
    def serving(cls, rule: AllocationRule) -> type[PaymentRule]:
        return rule.own_prices or cls

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        return rule.truthful(terms)

    def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
        return 0.0, bid if market.sign > 0 else market.hi - bid  # a posted price can lie below lo

    def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
        return float(auction.critical[auction.winners[slot]])


class MyersonInEffect(PlainPayment):
    """Charges the bid and hands back, at least on average, the area under the allocation."""

    claimed = "truthful in the sense in which the allocation rule is monotone"
    settles = True

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        monotone = rule.monotone(terms)
        return monotone.by_pull if terms.by_pull else monotone.by_round, monotone.on_average

    def unit_price(self, market: Market, bid: float, critical: float, exploring: bool) -> float:
        return bid


class Resampling(MyersonInEffect):
    """With chance mu, worsens the bid at random and pays a rebate."""

    name = "resampling"
    source = "Jain et al., Algorithms 7 and 8"
    tosses_coins = True

    class Options(Table):
        mu: Annotated[Positive, Field(lt=1)] = 0.1

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        self.coin_chance = options.mu

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        ex_post, on_average = super().truthful(rule, terms)
        return None if terms.by_pull and rule.monotone(terms).falls_slightly else ex_post, on_average

    def move(self, auction: Auction, agent: int) -> float:
        bid, worst = float(auction.stated_bids[agent]), auction.market.kind_end
        coins, toss = auction.stream(MOVED_BID, agent), 0
        moving = auction.heads[agent]
        while moving and bid != worst:  # which a bid reaches within a thousand moves, however large mu is
            bid = worst + (bid - worst) * uniform(coins, toss)
            moving = uniform(coins, toss + 1) < self.coin_chance
            toss += 2
        return bid

    def settle(self, auction: Auction, agent: int, units: float) -> float:
        if not auction.heads[agent]:
            return 0.0
        # Signed so that the rebate flows to the agent, whether it buys or sells.
        return units * (auction.market.kind_end - float(auction.stated_bids[agent])) / self.coin_chance


class Myerson(MyersonInEffect):
    """Myerson's payment on the realization itself. It replays unseen rewards: a reference point."""

    name = "myerson"
    source = "Jain et al., Theorem 2"
    needs_hindsight = True

    def settle_in_hindsight(self, market: Market, area: Floats) -> Floats:
        return -market.sign * area


class PerClickPrice(PaymentRule):
    """Prices by the scores in the slots below. Such a price is not clipped, so it can fall below lo."""

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        if terms.market.name != "ads":
            raise self.misfit(rule, 'it prices clicks, in the market "ads"; use second_price')

    def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
        return 0.0, bid

    def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
        if auction.exploring[auction.winners[slot]]:
            return auction.market.kind_end
        return self.per_click(auction, rule, slot)

    def per_click(self, auction: Auction, rule: AllocationRule, slot: int) -> float:
        raise NotImplementedError


class Vcg(PerClickPrice):
    """Each click at the estimated welfare that the ad takes from the others, per expected click."""

    name = "vcg"
    source = "Jain et al., section 5.8; details after Gatti et al."
    claimed = "truthful on average if learning ignores bids; ex post only if all slots are alike"

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        super().__init__(options, terms, rule)
        if not rule.vcg_fits(terms):
            raise self.misfit(rule, "that rule does not maximise estimated welfare here; use resampling")

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        alike = len(terms.slots) == 1 or (terms.equal_slots and not terms.independent_clicks)
        return rule.learning_ignores_bids and alike, rule.learning_ignores_bids

    def per_click(self, auction: Auction, rule: AllocationRule, slot: int) -> float:
        return rule.vcg_price(auction, slot)


class Gsp(PerClickPrice):
    """Each click at the bid that ties with the next score down. A negative control."""

    name = "gsp"
    claimed = "not truthful with several slots"

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        super().__init__(options, terms, rule)
        if not (isinstance(rule, IndexRule) and rule.offers_critical_bids):
            raise self.misfit(rule, "that rule does not fill slots by score; use its own payment")

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        claim = rule.learning_ignores_bids and len(terms.slots) == 1
        return claim, claim

    def per_click(self, auction: Auction, rule: AllocationRule, slot: int) -> float:
        estimate = auction.estimates[auction.winners[slot]]
        return auction.market.bid_scoring(auction.score_to_beat(slot + 1, estimate), estimate)


def surplus_between(market: Market, bid: Any, cheapest: float, dearest: float) -> tuple[Any, Any]:
    """`surplus_range` for a rule that promises only that its prices lie between two numbers."""
    if market.sign > 0:
        return bid - dearest, bid - cheapest
    return cheapest - bid, dearest - bid
