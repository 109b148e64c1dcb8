"""A user's class or program in the place of an allocation rule, with `own_price` to charge its prices."""

import contextlib
import copy
import inspect
import math
import numbers
from typing import Any, ClassVar, TypeGuard

import numpy as np
from pydantic import ConfigDict, Field, create_model

from truthlab.markets.arrays import Floats
from truthlab.markets.market import Market
from truthlab.markets.rates import Rates
from truthlab.markets.terms import DEPARTURES, Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.classes import Bids, Mechanism, PublicTerms, Round
from truthlab.mechanisms.foreign import generators
from truthlab.mechanisms.foreign.play import Play
from truthlab.mechanisms.parts import Table
from truthlab.mechanisms.payments import OwnPrice, surplus_between
from truthlab.mechanisms.protocol import AllocationRule, Claim, Slots


class ForeignOptions(Table):
    slots: Slots | None = None  # one for ads, and otherwise as many as there are agents


class ForeignPrices(OwnPrice):
    linear_in_bid = False

    def __init__(self, options: Any, terms: Terms, rule: Any) -> None:
        self.settles = rule.settles
        self.settles_linearly = not rule.settles
        self.declares_prices = rule.prices is not None
        self._prices = rule.prices or (terms.market.lo, terms.market.hi)

    def rational(self) -> Claim:
        return None

    def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
        return surplus_between(market, bid, *self._prices)

    def fee(self, auction: Auction, agent: int) -> float:
        return float(auction.fees[agent])

    def settle(self, auction: Auction, agent: int, units: float) -> float:
        return float(auction.guest.settlement.get(agent, 0.0))


class Guest:
    """A play under way in an `Auction`. It keeps its own generators, since models are stepped in turn."""

    def __init__(self, rule: "ForeignRule", coins: int) -> None:
        self._entered: list[contextlib.ExitStack] = []
        with generators.borrowed():
            self.play, self._states = rule.start(coins), generators.saved()

    @property
    def settlement(self) -> dict[int, float]:
        return self.play.settlement

    def __enter__(self) -> None:
        """An engine enters once for the whole play, which saves doing it in each round."""
        self._entered.append(contextlib.ExitStack())
        if len(self._entered) == 1:
            self._entered[0].enter_context(generators.borrowed())
            generators.restore(self._states)

    def __exit__(self, *_: Any) -> None:
        if len(self._entered) == 1:
            self._states = generators.saved()
        self._entered.pop().close()


class ForeignRule(AllocationRule):
    offers_critical_bids = False
    sets_prices = True
    own_prices = ForeignPrices
    takes_new_bids = True
    departures = frozenset(DEPARTURES)
    compiles = False
    made_by: ClassVar[Any] = None  # the user's class

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        if terms.market.name != "ads" and not terms.equal_slots:
            raise self.refusal('can have unequal slots only in market = "ads"; make them all 1')
        market = terms.market
        ends = market.lowest, market.highest
        self.terms = PublicTerms(
            terms.names, terms.rounds, tuple(terms.slots.tolist()), *ends, market.name, market.reward_value
        )
        self.options = {key: value for key, value in options if key != "slots" and value is not None}
        self.has_plain_regret = market.name == "ads" or options.slots is not None
        self.prices: tuple[float, float] | None = getattr(self.made_by, "prices", None)
        may_settle = getattr(self.made_by, "settle", Mechanism.settle) is not Mechanism.settle
        # Budgets rule out last payments, so under them it has to be seen to make one.
        self.settles = may_settle and "budget" not in terms.departures

    @classmethod
    def places(cls, options: Any, agents: int, market: str) -> Floats:
        return np.array(options.slots or (1.0,) * (1 if market == "ads" else agents))

    def declare(self, coins: bool, settles: bool, prices: tuple[float, float] | None) -> None:
        """Take what a trial, or the scenario, says of the mechanism."""
        self.tosses_coins, self.settles, self.prices = coins, self.settles or settles, prices or self.prices

    def start(self, coins: int) -> Play:
        seeded = generators.Seeded(coins)
        mechanism = type(self).made_by(self.terms, seeded.rng, **copy.deepcopy(self.options))
        return Play(mechanism, self.terms, self.settles, None if self.tosses_coins else seeded)

    def begin(self, auction: Auction, coins: int) -> None:
        auction.guest = Guest(self, coins)

    def allocate(self, auction: Auction, t: int) -> None:
        present = np.flatnonzero(auction.present).tolist()
        if auction.random_ties:  # a stable sort, or `max`, then breaks ties evenly
            present.sort(key=auction.lot)
        names, bids = self.terms.agents, auction.bids.tolist()
        round = Round(t, Bids({names[i]: bids[i] for i in present}), tuple(auction.features.tolist()))
        for agent, price, fee in auction.guest.play.allocate(round):
            auction.award(agent, price)
            auction.fees[agent] = fee

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        self.count_pull(auction, slot, reward)
        auction.guest.play.observe(t, self.terms.agents[auction.winners[slot]], reward)

    def end_round(self, auction: Auction, t: int) -> None:
        if t == auction.rounds:
            auction.guest.play.settle()


def is_range(prices: Any) -> TypeGuard[tuple[float, float]]:
    pair = isinstance(prices, tuple | list) and len(prices) == 2
    return (
        pair
        and all(isinstance(p, numbers.Real) and math.isfinite(p) for p in prices)
        and prices[0] <= prices[1]
    )


def rule_of(made: type[Mechanism]) -> type[ForeignRule]:
    arguments = list(inspect.signature(made.__init__).parameters.values())[1:]
    positional = [each for each in arguments if each.kind <= each.VAR_POSITIONAL]
    if len(positional) < 2 and not any(each.kind == each.VAR_POSITIONAL for each in arguments):
        raise TypeError(f"{made.__name__}.__init__ must take (self, terms, rng), and then its options")
    if made.allocate is Mechanism.allocate:
        raise TypeError(f"{made.__name__} needs a method allocate(self, round)")
    if made.prices is not None and not is_range(made.prices):
        raise TypeError(
            f"{made.__name__}.prices bounds what a unit can cost; make it (low, high), or rename it"
        )
    fields: dict[str, Any] = {
        each.name: (Any, Field(... if each.default is each.empty else None))
        for each in arguments[2:]
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    for name in fields.keys() & {"name", "slots"}:
        raise TypeError(f"scenarios already use the key {name!r}; rename it")
    extra: Any = "allow" if any(each.kind == each.VAR_KEYWORD for each in arguments) else "forbid"
    base = type("Options", (ForeignOptions,), {"model_config": ConfigDict(extra=extra)})
    methods = (getattr(made, name) for name in ("allocate", "__init__", "observe", "settle"))
    written = [each for each in map(inspect.unwrap, methods) if hasattr(each, "__code__")]

    class ClassRule(ForeignRule):
        made_by = made
        plugin_functions = tuple(each for each in written if each not in vars(Mechanism).values())
        Options = create_model("Options", __base__=base, **fields)

    return ClassRule
