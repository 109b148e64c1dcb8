"""What an allocation rule and a payment rule must provide."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.market import MARKETS, Market
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Part, Positive, Table

MAX_SLOTS = 50  # a cell of a realization holds one bit for each
Claim = bool | None  # holds always; fails in some market; no claim
NEVER = 2**62
MAX_MONEY = 1e100
DECLARED_COIN, MOVED_BID = -1, -2  # coins tossed before the first round


@dataclass(frozen=True)
class Monotone:
    """Claims that a better bid never wins fewer units. The audit never reads them."""

    by_round: Claim = None
    by_pull: Claim = None
    on_average: Claim = None
    falls_slightly: bool = False  # by pull, so that an average over worse bids may hide it


def _falling(slots: tuple[float, ...]) -> tuple[float, ...]:
    if slots[0] != 1 or any(low > high for high, low in itertools.pairwise(slots)):
        raise ValueError("list prominences that start at 1 and never rise, as in [1, 0.5]")
    return slots


Slots = Annotated[
    tuple[Annotated[Positive, Field(le=1)], ...],
    Field(min_length=1, max_length=MAX_SLOTS),
    AfterValidator(_falling),
]


class SlotOptions(Table):
    """For rules that can fill several slots."""

    slots: Slots = (1.0,)


class AllocationRule(Part, Compilable):
    """Decides who gets each round. It sees the bids, and the rewards of those it allocated."""

    markets: ClassVar[tuple[str, ...]] = MARKETS
    tosses_coins = False
    sees_rates: ClassVar[bool] = False  # a reference point, given what no platform knows
    offers_critical_bids: ClassVar[bool] = True
    offers_next_change: ClassVar[bool] = False
    learning_ignores_bids: ClassVar[Claim] = None
    hires_sets: ClassVar[bool] = False  # any number of agents may win a round
    sets_prices: ClassVar[bool] = False  # it awards at prices of its own, for `own_price` to charge
    own_prices: ClassVar["type[PaymentRule] | None"] = None  # in place of the usual `own_price`
    compiles: ClassVar[bool] = True  # it keeps to the subset of Python that `Compilable` describes
    rounds_alike: ClassVar[bool] = True  # Python and Numba give it the same bits
    takes_new_bids: ClassVar[bool] = False  # it reads the bids afresh in each round
    takes_capacities: ClassVar[bool] = False
    # The keys of `MARKET_FEATURES` that have a plain meaning for it. A rule never sees that rates change.
    market_features: ClassVar[frozenset[str]] = frozenset({"rate"})
    has_regret = True  # its aim is the best scores in each round, or it says what the best round is worth
    budget = math.inf
    opening = 0  # the rounds of its exploration phase, if everyone is present
    frozen_after = NEVER  # the round whose winners and critical bids all later rounds repeat
    memory_rows = 0
    scratch_size = 0
    # Settings, as for --set, under which the contract tests and `truthlab claims` try the rule.
    examples: ClassVar[tuple[str, ...]] = ("",)

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        """Derive the rule's constants, or refuse terms that it cannot serve."""
        if terms.market.name not in self.markets:
            raise self.refusal(f'is for market = "{self.markets[0]}" only; choose another rule')

    def refusal(self, problem: str) -> ScenarioError:
        return ScenarioError("mechanism.allocation", f"{self.name} {problem}")

    def needs_rewards(self, terms: Terms, distributions: tuple[str, ...], cure: str) -> None:
        if terms.distribution not in distributions:
            raise self.refusal(f"cannot handle {terms.distribution} rewards; {cure}")

    def is_expensive(self) -> bool:
        """Whether a compiled score takes a sample from a posterior, or the root of an equation."""
        return self.compiles and (self.tosses_coins or getattr(self, "finds_roots", False))

    def needs_unit_rewards(self, terms: Terms) -> None:
        """Refuse terms under which what `count_pull` adds could leave [0, 1]."""
        self.needs_rewards(terms, ("bernoulli",), "it needs them in [0, 1], so choose another rule")
        if not terms.equal_slots:
            raise self.refusal("cannot handle unequal slots, where a click counts more than 1; use ucb1")

    def needs_rates(self, rates: Rates | None) -> Rates:
        if rates is None:
            raise self.refusal("needs the true rates; give every agent a `rate`")
        return rates

    def needs_positive_bids(self, terms: Terms) -> None:
        if terms.market.lo <= 0:
            raise self.refusal("needs bids above 0; raise the start of bid_range, as in [0.1, 1]")

    @classmethod
    def places(cls, options: Any, agents: int, market: str) -> Floats:
        """The prominence of each place that a round can fill."""
        return np.ones(agents) if cls.hires_sets else np.array(getattr(options, "slots", (1.0,)))

    @classmethod
    def own_payment(cls, options: Any) -> str:
        if cls.sets_prices:
            return "own_price"
        return "second_price" if len(options.slots) == 1 else "vcg"

    def truthful(self, terms: Terms) -> tuple[Claim, Claim]:
        """For a rule that sets prices, its claims at those prices: ex post, and on average."""
        return None, None

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone()

    def regret_bound(self, terms: Terms, gaps: Floats, slopes: Floats, t: int) -> float | None:
        """A proven limit on regret, given the worse agents' gaps in score and their slopes in rate."""
        return None

    def vcg_fits(self, terms: Terms) -> bool:
        return False

    def begin(self, auction: Auction, coins: int) -> None:
        """Called when a play opens."""

    def allocate(self, auction: Auction, t: int) -> None:
        """Call `auction.award` or `auction.explore` for each winner of round t, top slot first."""
        raise NotImplementedError

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        self.count_pull(auction, slot, reward)

    def count_pull(self, auction: Auction, slot: int, reward: float) -> None:
        """Add a reward to the winner's counts, scaled to what the top slot would have given."""
        agent = auction.winners[slot]
        auction.pulls[agent] += 1.0
        auction.totals[agent] += reward / auction.prominence(slot)

    def end_round(self, auction: Auction, t: int) -> None:
        """Called once every winner has been priced and learnt from."""

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        """The bid, above its own, up to which `agent` leaves the round just played as it is."""
        return math.inf

    def vcg_price(self, auction: Auction, slot: int) -> float:
        """The estimated welfare that the winner of `slot` takes from others, per expected click."""
        return math.nan


class PaymentRule(Part, Compilable):
    """Prices each unit as it is won, and may settle a further sum after the last round."""

    tosses_coins: ClassVar[bool] = False
    settles = False
    settles_linearly = True  # in the units won, so that their mean gives the settlement's
    charges_own_prices: ClassVar[bool] = False  # those that the allocation rule sets
    needs_hindsight: ClassVar[bool] = False  # a reference point, given plays that never happened
    # Whether, over bids that give the same play, the payment is linear in the bid.
    linear_in_bid = True
    # Whether allocation goes by the stated bid, at least when the declared coin shows tails.
    keeps_bids: ClassVar[bool] = True
    # The chance of a declared coin, one per agent and play, whose sides the audit weights exactly.
    coin_chance = 0.0
    declares_prices = True  # otherwise `surplus_range` takes them to lie in the bid range

    def __init__(self, options: Any, terms: Terms, rule: AllocationRule) -> None:
        """Keep the rule's constants, or refuse an allocation rule that it does not fit."""

    @classmethod
    def serving(cls, rule: AllocationRule) -> "type[PaymentRule]":
        """The form of this payment that goes with the rule."""
        return cls

    def check_fits(self, rule: AllocationRule) -> None:
        if rule.sets_prices and not (
            self.charges_own_prices or self.plugin_functions or rule.plugin_functions
        ):
            raise self.misfit(rule, "that rule sets its own prices; use own_price")
        if self.charges_own_prices and not rule.sets_prices:
            raise self.misfit(rule, "that rule sets no prices; use its own payment")

    def misfit(self, rule: AllocationRule, reason: str) -> ScenarioError:
        return ScenarioError("mechanism.payment", f"{self.name} does not fit {rule.name}: {reason}")

    def truthful(self, rule: AllocationRule, terms: Terms) -> tuple[Claim, Claim]:
        """Claims of incentive compatibility: ex post, and on average."""
        return None, None

    def rational(self) -> Claim:
        """The claim that a truthful agent never loses, if units are never negative."""
        return True

    def surplus_range(self, market: Market, bid: Any) -> tuple[Any, Any]:
        """Bounds on how much kinder than its bid an agent's terms are, per unit that it could win.

        They hold for the average over the declared coin. Statistical verdicts rest on them.
        """
        return 0.0, abs(bid - market.kind_end)

    def move(self, auction: Auction, agent: int) -> float:
        """The bid that allocation goes by."""
        return float(auction.stated_bids[agent])

    def price(self, auction: Auction, rule: AllocationRule, t: int, slot: int) -> float:
        raise NotImplementedError

    def fee(self, auction: Auction, agent: int) -> float:
        """What this round's award costs whatever its reward."""
        return 0.0

    def settle(self, auction: Auction, agent: int, units: float) -> float:
        """A last payment, positive in the market's usual direction."""
        return 0.0

    def settle_in_hindsight(self, market: Market, area: Floats) -> Floats:
        """A last payment, given the area under units against bid, from the floor price to the bid."""
        raise NotImplementedError
