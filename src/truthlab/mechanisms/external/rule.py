"""A user's class or program in the place of an allocation rule, with `own_price` to charge its prices."""

import contextlib
import copy
import inspect
import math
import numbers
from functools import partial
from typing import Any, ClassVar, TypeGuard

import numpy as np
from pydantic import ConfigDict, Field, create_model

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.markets.rates import Rates
from truthlab.markets.terms import MARKET_FEATURES, Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.classes import BatchMechanism, ByName, Mechanism, PublicTerms, Round
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.batch import Batch, OneRow, RowGenerator, frozen
from truthlab.mechanisms.external.generators import Seeded
from truthlab.mechanisms.external.own_loop import OwnLoop
from truthlab.mechanisms.external.play import Play
from truthlab.mechanisms.parts import Table
from truthlab.mechanisms.payments import OwnPrice, surplus_between
from truthlab.mechanisms.protocol import AllocationRule, Claim, Slots


class ExternalOptions(Table):
    slots: Slots | None = None  # one for ads, and otherwise as many as there are agents


class ExternalPrices(OwnPrice):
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
        return float(auction.external.settlement.get(agent, 0.0))


class ExternalPlay:
    """A play under way in an `Auction`. It keeps its own generators, since models are stepped in turn."""

    def __init__(self, rule: "ExternalRule", auction: Auction, coins: int) -> None:
        self._entered: list[contextlib.ExitStack] = []
        with generators.borrowed():
            self.play, self._states = rule.start(coins, auction.stated_bids, auction.bids), generators.saved()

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


class ExternalRule(AllocationRule):
    offers_critical_bids = False
    sets_prices = True
    own_prices = ExternalPrices
    takes_new_bids = True
    market_features = frozenset(MARKET_FEATURES)
    compiles = False
    made_by: ClassVar[Any] = None  # the user's class

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        if terms.market.name != "ads" and not terms.equal_slots:
            raise self.refusal('can have unequal slots only in market = "ads"; make them all 1')
        market = terms.market
        self.market, self.entrants, slots = market, terms.entrants, tuple(terms.slots.tolist())
        budgets = ByName(zip(terms.names, terms.budgets.tolist(), strict=True))
        of_market = market.lowest, market.highest, market.name, market.reward_value
        self.terms = PublicTerms(terms.names, terms.rounds, slots, *of_market, budgets)
        self.options = {key: value for key, value in options if key != "slots" and value is not None}
        self.has_regret = market.name == "ads" or bool(options.slots) or defines(self.made_by, "benchmark")
        self.prices: tuple[float, float] | None = getattr(self.made_by, "prices", None)
        # Budgets rule out last payments, so under them it has to be seen to make one.
        self.settles = defines(self.made_by, "settle") and "budget" not in terms.market_features

    @classmethod
    def places(cls, options: Any, agents: int, market: str) -> Floats:
        return np.array(options.slots or (1.0,) * (1 if market == "ads" else agents))

    def declare(self, coins: bool, settles: bool, prices: tuple[float, float] | None) -> None:
        """Take what a trial, or the scenario, says of the mechanism."""
        self.tosses_coins, self.settles, self.prices = coins, self.settles or settles, prices or self.prices

    def make(self, *arguments: Any) -> Any:
        return type(self).made_by(*arguments, **(self.options and copy.deepcopy(self.options)))

    def start(self, coins: int, stated: Floats, bids: Floats, idle: Seeded | None = None) -> Play:
        """`bids` are the `stated` ones, as any payment has moved them.

        Plays without coins can share `idle` generators, which the caller then has to watch.
        """
        seeded = idle or Seeded(coins)
        mechanism = self.make(self.terms, seeded.rng)
        if not self.takes_new_bids:
            admitted = (i for i in self.entrants if self.market.admits(stated[i]))
            mechanism = OwnLoop(mechanism, ByName({self.terms.agents[i]: float(bids[i]) for i in admitted}))
        return Play(
            mechanism, self.terms, self.settles, bool if self.tosses_coins or idle else seeded.were_used
        )

    def benchmark(self, types: Floats, rates: Floats) -> Floats:
        """The class's own, for each row. A rate is NaN for an agent that is absent."""
        mechanism, found = self.make(self.terms, np.random.default_rng(0)), []
        for row in zip(types.tolist(), rates.tolist(), strict=True):
            present = [i for i, rate in enumerate(row[1]) if not math.isnan(rate)]
            found.append(
                mechanism.benchmark(*({self.terms.agents[i]: each[i] for i in present} for each in row))
            )
        return _welfare(found, len(types))

    def begin(self, auction: Auction, coins: int) -> None:
        auction.external = ExternalPlay(self, auction, coins)

    def allocate(self, auction: Auction, t: int) -> None:
        present = np.flatnonzero(auction.present).tolist()
        if auction.random_ties:  # a stable sort, or `max`, then breaks ties evenly
            present.sort(key=auction.lot)
        names, bids = self.terms.agents, auction.bids.tolist()
        left = ByName(zip(names, (auction.budgets - auction.spent).tolist(), strict=True))
        round = Round(t, ByName({names[i]: bids[i] for i in present}), tuple(auction.features.tolist()), left)
        for agent, price, fee in auction.external.play.allocate(round):
            auction.award(agent, price)
            auction.fees[agent] = fee

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        self.count_pull(auction, slot, reward)
        auction.external.play.observe(t, self.terms.agents[auction.winners[slot]], reward)

    def end_round(self, auction: Auction, t: int) -> None:
        if t == auction.rounds:
            auction.external.play.settle()


class BatchRule(ExternalRule):
    def start(self, coins: int, stated: Floats, bids: Floats, idle: Seeded | None = None) -> Play:
        rng = RowGenerator(keys := np.array([coins]))
        row = OneRow(Batch(self.make, self.terms, rng, keys), self.terms)
        return Play(
            row, self.terms, self.settles, bool if self.tosses_coins else partial(getattr, rng, "was_used")
        )

    def benchmark(self, types: Floats, rates: Floats) -> Floats:
        keys: Ints = np.zeros(len(types), dtype=np.int64)
        with generators.borrowed():
            mechanism = Batch(self.make, self.terms, RowGenerator(keys), keys).mechanism
        return _welfare(mechanism.benchmark(frozen(types), frozen(rates)), len(types))


def _welfare(answers: Any, count: int) -> Floats:
    if (welfare := np.array(answers, dtype=float, ndmin=1)).shape != (count,) or not np.isfinite(
        welfare
    ).all():
        raise ValueError("benchmark must give one finite number for each market")
    return welfare


def is_mechanism(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Mechanism | BatchMechanism)


def defines(made: Any, method: str) -> bool:
    return getattr(made, method, None) not in (
        None,
        *(vars(each).get(method) for each in (Mechanism, BatchMechanism)),
    )


def methods_of(made: Any) -> list[Any]:
    """Those that the user wrote, the one that awards first."""
    names = "allocate", "play", "__init__", "observe", "settle", "benchmark"
    own = (inspect.unwrap(getattr(made, name)) for name in names if defines(made, name))
    return [each for each in own if hasattr(each, "__code__")]


def is_range(prices: Any) -> TypeGuard[tuple[float, float]]:
    pair = isinstance(prices, tuple | list) and len(prices) == 2
    return (
        pair
        and all(isinstance(p, numbers.Real) and math.isfinite(p) for p in prices)
        and prices[0] <= prices[1]
    )


def rule_of(made: type[Mechanism | BatchMechanism]) -> type[ExternalRule]:
    is_batched = issubclass(made, BatchMechanism)
    fixed = ("terms", "rng", "plays") if is_batched else ("terms", "rng")
    arguments = list(inspect.signature(made.__init__).parameters.values())[1:]
    positional = [each for each in arguments if each.kind <= each.VAR_POSITIONAL]
    if len(positional) < len(fixed) and not any(each.kind == each.VAR_POSITIONAL for each in arguments):
        raise TypeError(
            f"{made.__name__}.__init__ must take (self, {', '.join(fixed)}), and then its options"
        )
    if not (defines(made, "allocate") or (defines(made, "play") and not is_batched)):
        other = "" if is_batched else ", or play(self, bids, award)"
        raise TypeError(f"{made.__name__} needs a method allocate(self, round){other}")
    if made.prices is not None and not is_range(made.prices):
        raise TypeError(
            f"{made.__name__}.prices bounds what a unit can cost; make it (low, high), or rename it"
        )
    fields: dict[str, Any] = {
        each.name: (Any, Field(... if each.default is each.empty else None))
        for each in arguments[len(fixed) :]
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    for name in fields.keys() & {"name", "slots"}:
        raise TypeError(f"scenarios already use the key {name!r}; rename it")
    extra: Any = "allow" if any(each.kind == each.VAR_KEYWORD for each in arguments) else "forbid"
    base = type("Options", (ExternalOptions,), {"model_config": ConfigDict(extra=extra)})
    is_shuffled = defines(made, "allocate") and not is_batched  # otherwise its agents keep one order
    traits = {
        "market_features": ExternalRule.market_features - (set() if is_shuffled else {"ties"}),
        "made_by": made,
        "plugin_functions": tuple(methods_of(made)),
        "takes_new_bids": defines(made, "allocate"),
        "Options": create_model("Options", __base__=base, **fields),
    }
    return type("ClassRule", (BatchRule if is_batched else ExternalRule,), traits)
