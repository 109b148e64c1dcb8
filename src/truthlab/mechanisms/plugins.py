"""Decorators that turn a user's functions into allocation and payment rules."""

import inspect
import math
from collections.abc import Callable
from typing import Any, TypeVar, overload

from pydantic import Field, create_model

from truthlab.errors import ScenarioError
from truthlab.markets.market import Market
from truthlab.markets.rates import Rates
from truthlab.markets.terms import ABSENCES, Terms
from truthlab.mechanisms.allocation.learning import LearningRule, Record
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Number, Part, Table, Whole
from truthlab.mechanisms.payments import surplus_between
from truthlab.mechanisms.protocol import MAX_MONEY, AllocationRule, Claim, Monotone, PaymentRule, SlotOptions
from truthlab.mechanisms.user_code import UserCode

F = TypeVar("F", bound=Callable[..., Any])
Hook = Callable[..., Any]


class Parameters:
    """The arguments of a plug-in after the `fixed` ones. Scenarios set them by name."""

    def __init__(self, function: Hook, fixed: tuple[str, ...], base: type[Table]) -> None:
        arguments = list(inspect.signature(function).parameters.values())
        plain = all(argument.kind == argument.POSITIONAL_OR_KEYWORD for argument in arguments)
        if len(arguments) < len(fixed) or not plain:
            raise TypeError(
                f"{function.__name__} must take ({', '.join(fixed)}), "
                "and then its parameters as ordinary arguments"
            )
        fields: dict[str, Any] = {}
        for argument in arguments[len(fixed) :]:
            if argument.name in {"name", *base.model_fields}:
                raise TypeError(f"scenarios already use the key {argument.name!r}; rename it")
            default = ... if argument.default is argument.empty else argument.default
            fields[argument.name] = (self._kind(argument), Field(default, validate_default=True))
        self.names = tuple(fields)
        self.options: Any = create_model("Options", __base__=base, **fields)

    @staticmethod
    def _kind(argument: inspect.Parameter) -> Any:
        if isinstance(argument.default, bool) or argument.annotation in (bool, "bool"):
            return bool
        return Whole if argument.annotation in (int, "int") else Number

    def values(self, options: Table) -> tuple[float, ...]:
        return tuple(getattr(options, name) for name in self.names)


def mark(function: F, build: Callable[[], type[Part]]) -> F:
    """Leave `function` as it is, but let a scenario make a part of it.

    The part is built afresh for each job, so that it sees the present values of any globals.
    """
    build()  # reports a wrong signature at the user's own line
    function.truthlab_part = build  # type: ignore[attr-defined]
    return function


def index_rule(function: F) -> F:
    """Make an allocation rule of `estimate(total, pulls, t, rounds)`.

    It opens with one pull of each agent, and its own payment is `second_price`.
    """

    def build() -> type[Part]:
        parameters = Parameters(function, ("total", "pulls", "t", "rounds"), LearningRule.Options)

        class UserIndexRule(LearningRule):
            plugin_functions = (function,)
            learning_ignores_bids = None
            Options = parameters.options

            def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
                super().__init__(options, terms, rates)
                self.rounds = terms.rounds
                self.values = parameters.values(options)

            def monotone(self, terms: Terms) -> Monotone:
                return Monotone()

            def index(self, record: Record, clock: int, coin_keys: Any) -> float:
                return float(function(record[0], record[1], clock, self.rounds, *self.values))

            def estimate(self, auction: Auction, agent: int, t: int) -> float:
                record = float(auction.totals[agent]), float(auction.pulls[agent]), 0.0
                return finite(self.index(record, self.clock(auction, t), 0.0))

        return UserIndexRule

    return mark(function, build)


@overload
def allocation_rule(function: F) -> F: ...
@overload
def allocation_rule(
    *, learn: Hook | None = ..., memory: int = ..., coins: bool = ..., payment: str = ...
) -> Callable[[F], F]: ...
def allocation_rule(
    function: Any = None,
    *,
    learn: Hook | None = None,
    memory: int = 0,
    coins: bool = False,
    payment: str = "second_price",
) -> Any:
    """Make an allocation rule of `allocate(auction, t)`, which calls `auction.award`.

    `learn(auction, t, agent, reward)` may keep notes in the `memory` rows of `auction.memory`.
    `coins` declares that the rule calls `auction.coin`, and `payment` names its own payment.
    """
    remember = learn or _nothing

    def build(hook: Hook) -> type[Part]:
        parameters = Parameters(hook, ("auction", "t"), SlotOptions)
        hooks = tuple(filter(None, (hook, learn)))

        class UserAllocationRule(AllocationRule):
            plugin_functions = hooks
            tosses_coins = coins
            memory_rows = memory
            # One that never asks who is present would set prices by those who are not.
            market_features = frozenset({"rate", *(ABSENCES if "present" in UserCode(*hooks).names else ())})
            Options = parameters.options

            def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
                if terms.ranked_slots == 1 and not terms.equal_slots:
                    raise self.refusal('can have unequal slots only in market = "ads"; make them all 1')
                self.values = parameters.values(options)

            @classmethod
            def own_payment(cls, options: Any) -> str:
                return payment

            def allocate(self, auction: Auction, t: int) -> None:
                if hook(auction, t, *self.values) is not None:
                    raise ValueError("call auction.award(agent, critical) and return nothing")

            def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
                self.count_pull(auction, slot, reward)
                remember(auction, t, auction.winners[slot], reward, *self.values)

        return UserAllocationRule

    return decorate(function, build)


@overload
def payment_rule(function: F) -> F: ...
@overload
def payment_rule(
    *,
    move: Hook | None = ...,
    settle: Hook | None = ...,
    coin: str | None = ...,
    coins: bool = ...,
    prices: tuple[float, float] | None = ...,
) -> Callable[[F], F]: ...
def payment_rule(
    function: Any = None,
    *,
    move: Hook | None = None,
    settle: Hook | None = None,
    coin: str | None = None,
    coins: bool = False,
    prices: tuple[float, float] | None = None,
) -> Any:
    """Make a payment rule of `price(auction, t, agent)`, the price of one unit in round t.

    `move(auction, agent)` gives the bid that allocation goes by, and `settle(auction, agent,
    units)` a last payment. `coin` names the parameter that is the chance of `auction.heads[agent]`;
    `coins` declares any other use of coins. `prices` bounds the price of a unit, settlement
    included and averaged over the declared coin; it is the bid range unless given.
    """
    moved_bid, last_payment = move or _stated_bid, settle or _nothing

    def build(hook: Hook) -> type[Part]:
        parameters = Parameters(hook, ("auction", "t", "agent"), Table)
        if coin is not None and coin not in parameters.names:
            raise TypeError(f"coin={coin!r} must name a parameter of {hook.__name__}")

        hooks = tuple(filter(None, (hook, move, settle)))

        class UserPaymentRule(PaymentRule):
            plugin_functions = hooks
            tosses_coins = coins or coin is not None
            settles = last_payment is not _nothing
            settles_linearly = not settles
            linear_in_bid = False
            declares_prices = prices is not None
            keeps_bids = moved_bid is _stated_bid
            Options = parameters.options

            def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
                self.values = parameters.values(options)
                self.coin_chance = float(getattr(options, coin)) if coin else 0.0
                if coin and not 0 < self.coin_chance < 1:
                    key = f"mechanism.payment.{coin}"
                    raise ScenarioError(key, "is a coin's chance; put it between 0 and 1")

            def rational(self) -> Claim:
                return None

            def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
                return surplus_between(market, bid, *(prices or (market.lo, market.hi)))

            def move(self, auction: Auction, agent: int) -> float:
                return finite(moved_bid(auction, agent, *self.values))

            def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
                return money(hook(auction, t, auction.winners[slot], *self.values))

            def settle(self, auction: Auction, agent: int, units: float) -> float:
                return money(last_payment(auction, agent, units, *self.values))

        return UserPaymentRule

    return decorate(function, build)


def decorate(function: Hook | None, build: Callable[[Hook], type[Part]]) -> Any:
    """Serve a decorator that may be used with or without arguments."""

    def decorator(decorated: Hook) -> Hook:
        return mark(decorated, lambda: build(decorated))

    return decorator(function) if function else decorator


def finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError("it returned NaN or infinity; return a finite number")
    return float(number)


def money(number: float) -> float:
    if abs(finite(number)) > MAX_MONEY:
        raise ValueError("it returned more than 1e100, which sums and variances would overflow; rescale it")
    return float(number)


def _nothing(*_: Any) -> float:
    return 0.0


def _stated_bid(auction: Auction, agent: int, *_: Any) -> float:
    return float(auction.stated_bids[agent])
