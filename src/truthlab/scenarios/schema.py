"""The shape of a scenario file. Checks that span several keys are in `scenario`."""

import contextlib
import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from truthlab.markets.rates import Stretch
from truthlab.markets.terms import MARKET_FEATURES
from truthlab.mechanisms.parts import AnyCase, Count, NamedPart, Number, Positive, Table, Whole
from truthlab.mechanisms.ppr import Schedule
from truthlab.scenarios.data.specs import FILE_KEYS, ColumnSpec, RecordedSpec
from truthlab.scenarios.fields import Name, OrList, OrTable, Section, has_key, shape_of
from truthlab.strategies.drawn import Drawn

MAX_AGENTS = 10_000
MAX_ROUNDS = 10_000_000
MAX_REALIZATIONS = 10_000_000
MAX_BIDS = 10_001
MAX_PROFILES = 10_000
MAX_AMOUNT = 1e12

PROPERTIES = ("ex_post_ic", "stochastic_ic", "ex_post_ir", "ex_post_monotone", "stochastic_monotone")
# Each is the `PROPERTY` of the module of that name in `analysis/properties/`.
FURTHER_PROPERTIES = ("dynamic_ic", "feedback_ic", "bayesian_ic", "round_ic", "owner_ic", "budget_ic")
STRUCTURE = (
    "efficient",
    "normalized",
    "non_degenerate",
    "scale_free",
    "exploration_separated",
    "weak_pointwise_monotone",
    "strong_pointwise_monotone",
    "type_i_separated",
    "type_ii_separated",
    "within_budget",
)


def _named(value: Any) -> Any:
    return value if isinstance(value, Mapping | Table) else {"name": value}


def _rule_or_program(value: Any) -> Any:
    is_program = has_key(value, "command") and "name" not in value
    return {"name": "program", **value} if is_program else _named(value)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("write [low, high], with low below high")
    return ends


def _all_or_count(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "all":
        return "all"
    if isinstance(value, bool) or value not in range(2, MAX_BIDS + 1):
        raise ValueError(f'write a list of bids, a count from 2 to {MAX_BIDS}, or "all"')
    return int(value)


def _amount_or_share(value: Any) -> float | str:
    text, percent, of = (" ".join(each.split()) for each in str(value).lower().partition("%"))
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(text)) < math.inf and of in ("", "of spend"):
            return f"{number:g}% {of}".strip() if percent else number
    cure = 'write a gain such as 0.5, a share of the truthful utility such as "1%", or "1% of spend"'
    raise ValueError(f"is {value!r:.60}; {cure}")


def _all_or_listed(value: Any) -> Any:
    if value is True or (isinstance(value, str) and value.strip().lower() == "all"):
        return STRUCTURE
    return _listed(value) or ()


Amount = Annotated[Number, Field(ge=0, le=MAX_AMOUNT)]
Rounds = Annotated[Count, Field(le=MAX_ROUNDS)]


Choice = Annotated[NamedPart, BeforeValidator(_named)]
NumberOrDrawn = OrTable[Number, Drawn]


class Drift(Section):
    """A rate that changes over the rounds."""

    steps: Annotated[tuple[tuple[Count, Number], ...], Field(min_length=1, max_length=100_000)] | None = None
    """[[round, rate], ...]: each rate holds from its round on. The first round is 1."""
    ramp: tuple[Number, Number] | None = None
    """[first, last]: the rate moves evenly from the first round to the last."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.steps is None) == (self.ramp is None):
            raise ValueError("write either { steps = [[1, 0.5], [200, 0.1]] } or { ramp = [0.5, 0.1] }")
        rounds = [first for first, _ in self.steps or ()]
        if any(later <= earlier for earlier, later in itertools.pairwise(rounds)):
            raise ValueError("its steps are out of order; list them by rising round")
        if rounds and rounds[0] != 1:
            raise ValueError(
                f"its steps start at round {rounds[0]}; give a rate from round 1, as in [1, 0.5]"
            )
        return self

    @property
    def ends(self) -> tuple[float, ...]:
        """The rates between which it stays."""
        return self.ramp or tuple(level for _, level in self.steps or ())

    def stretches(self, rounds: int) -> list[Stretch]:
        if self.ramp:
            return [Stretch(1, self.ramp[0], (self.ramp[1] - self.ramp[0]) / max(1, rounds - 1))]
        return [Stretch(*step) for step in self.steps or ()]


def _rate_shape(value: Any) -> str:
    if isinstance(value, Drift) or has_key(value, *Drift.model_fields):
        return "<drift>"
    return "<table>" if shape_of(value) == "<table>" else "<plain>"


def _in_order(rounds: tuple[int, int]) -> tuple[int, int]:
    if rounds[0] > rounds[1]:
        raise ValueError(f"ends before it starts; write [first, last], as in [{rounds[1]}, {rounds[0]}]")
    return rounds


Rate = Annotated[
    Annotated[Number, Tag("<plain>")] | Annotated[Drawn, Tag("<table>")] | Annotated[Drift, Tag("<drift>")],
    Discriminator(_rate_shape),
]
Bids = OrList[
    Annotated[Literal["all"] | int, BeforeValidator(_all_or_count)],
    Annotated[tuple[Number, ...], Field(min_length=1, max_length=MAX_BIDS)],
]


class AgentSpec(Section):
    name: Name
    """Any text without control characters."""
    count: Annotated[Count, Field(le=MAX_AGENTS)] | None = None
    """Makes a population, named name-1, name-2 and so on."""
    from_file: bool | None = None
    """Makes a population of the agents in the rewards file."""
    capacity: Count | None = None
    """The most units that the agent can supply."""
    value: NumberOrDrawn | None = None
    """An advertiser's private value for a click."""
    cost: NumberOrDrawn | None = None
    """A worker's or a consumer's private cost."""
    objective: Annotated[Literal["profit", "value"], AnyCase] | None = None
    """An advertiser's: "profit", the default, or the most "value" at a cost of `value` a click or less."""
    owner: Name | None = None
    """Agents with the same owner may lie together, which `owner_ic` tests."""
    prior: Drawn | None = None
    """The distribution that its type was drawn from, which `bayesian_ic` draws from again."""
    rate: Rate | None = None
    """The mean reward: a click rate, a quality or a response rate."""
    budget: OrTable[Amount, Drawn] | None = None
    """An advertiser is absent while what is left of this is below its bid."""
    active: Annotated[tuple[Rounds, Rounds], AfterValidator(_in_order)] | None = None
    """[first, last]: the rounds in which it takes part, both included."""
    presence: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The chance that it takes part in each round."""
    redraw: OrTable[bool, Drawn] | None = None
    """Draw the type afresh for each repeated auction."""
    continuation: NumberOrDrawn | None = None
    """With slots: the chance that a reader goes on past this ad."""
    weights: (
        OrTable[Annotated[tuple[NumberOrDrawn, ...], Field(min_length=1, max_length=100)], Drawn] | None
    ) = None
    """With a context, in place of `rate`: one for each feature, or a distribution for all."""
    ranges: dict[Literal["value", "cost", "rate", "budget"], Drawn] | None = None
    """What `audit.market = "worst"` searches. Loading fills it in from the keys that are distributions."""
    strategy: Choice = NamedPart(name="truthful")
    """How the agent turns its type into a bid."""


class MechanismSpec(Section):
    label: Name | None = None
    """What tables and plots call it."""
    allocation: Annotated[NamedPart, BeforeValidator(_rule_or_program)]
    """Picks each round's winners: a name or file.py:Class, with options, or a `command`."""
    payment: Choice | None = None
    """A name, or a table with a name and options. Left out, it is the allocation rule's own."""
    reserve: Number | None = None
    """An agent is absent while its bid is worse than this. It is also the price with no rival."""
    ties: Annotated[Literal["first", "random"], AnyCase] | None = None
    """Among equal scores, whether the agent listed first wins or one drawn by lot."""
    coins: bool | None = None
    """Whether a class or a program draws random numbers. Left out, a program is taken to."""
    settles: bool | None = None
    """Whether a class or a program makes a last payment. Left out, a trial finds it."""
    prices: Annotated[tuple[Number, Number], AfterValidator(_rising)] | None = None
    """[low, high]: bounds on what a class or a program makes a unit cost."""


# The keys of that table which describe the market, and so stay when another rule is put in it.
MARKET_KEYS = MARKET_FEATURES.keys() & MechanismSpec.model_fields.keys()


class DistributionSpec(Section):
    name: Annotated[Literal["bernoulli", "normal", "poisson", "exponential"], AnyCase]
    """The family."""
    sd: Annotated[Positive, Field(le=MAX_AMOUNT)] | None = None
    """The standard deviation of normal rewards."""

    @model_validator(mode="after")
    def _sd_if_normal(self) -> Self:
        if self.name == "normal" and self.sd is None:
            raise ValueError('normal rewards need an sd; write { name = "normal", sd = 0.3 }')
        if self.name != "normal" and self.sd is not None:
            raise ValueError('normal rewards alone take an sd: { name = "normal", sd = 0.3 }')
        return self


class ContextSpec(Section):
    dimensions: Annotated[Count, Field(le=100)]
    """How many numbers each round draws, uniform on [0, 1]."""
    basis: str | None = None
    """file.py:function, from a context to its features."""
    link: Annotated[Literal["linear", "logistic"], AnyCase] | None = None
    """A rate is the weights times the features, kept within [0, 1], or the "logistic" function of that."""
    rows: list[list[Number]] | None = None
    """Fixed contexts, a row per dimension."""


def _shortage_shape(value: Any) -> str:
    return "<file>" if isinstance(value, ColumnSpec) or has_key(value, "file", "column") else shape_of(value)


Shortage = Annotated[
    Annotated[Number, Tag("<plain>")]
    | Annotated[tuple[Number, ...], Tag("<list>")]
    | Annotated[Drawn, Tag("<table>")]
    | Annotated[ColumnSpec, Tag("<file>")],
    Discriminator(_shortage_shape),
]


class RewardsSpec(RecordedSpec):
    indexing: Annotated[Literal["round", "pull"], AnyCase] = "round"
    """Whether an agent's k-th cell is its reward in round k, or at its k-th pull."""
    distribution: Annotated[DistributionSpec, BeforeValidator(_named)] = DistributionSpec(name="bernoulli")
    """What rewards are drawn from. Each agent's rate is the mean."""
    clicks: Annotated[Literal["precedence", "independent"], AnyCase] = "precedence"
    """With slots: a click in a slot implies one in each slot above, or clicks are independent."""
    context: ContextSpec | None = None
    """Numbers drawn in each round, on which the rates depend."""
    shortage: Shortage | None = None
    """Demand response: the load to shed in each round."""
    rows: list[Any] | None = None
    """One fixed realization: a row per agent, as "0101" or a list of numbers."""
    absent: list[str] | None = None
    """With `rows`: a row per agent, with 1 in each round in which it stays away."""
    bootstrap: Count | None = None
    """Play the market of this resample of the file, counted from 1, in place of its own."""

    @model_validator(mode="after")
    def _file_keys_fit(self) -> Self:
        given = [key for key in FILE_KEYS if getattr(self, key) is not None]
        if given and not self.file:
            raise ValueError(f"`{given[0]}` describes a data file; add `file`, or remove it")
        if self.bootstrap and not (self.resample or self.is_report):
            raise ValueError("`bootstrap` is for rates that are estimated from a file; remove it")
        if self.file and self.rows is not None:
            raise ValueError("`rows` and `file` both give the rewards; keep one")
        if self.is_by_pull and "indexing" not in self.model_fields_set:
            object.__setattr__(self, "indexing", "pull")
        if self.is_by_pull and not (self.resample or self.indexing == "pull"):
            raise ValueError('without a `round` column, recorded rewards are by pull; set indexing = "pull"')
        return self


Judged: TypeAlias = Annotated[Literal[PROPERTIES + FURTHER_PROPERTIES], AnyCase]  # type: ignore[valid-type]
Structural: TypeAlias = Annotated[Literal[STRUCTURE], AnyCase]  # type: ignore[valid-type]
PropertyName: TypeAlias = Annotated[Literal[PROPERTIES + FURTHER_PROPERTIES + STRUCTURE], AnyCase]  # type: ignore[valid-type]


class AuditSpec(Section):
    method: Annotated[Literal["sample", "exact"], AnyCase] = "sample"
    """Sample realizations, or enumerate them all."""
    market: Annotated[Literal["stated", "worst"], AnyCase] | None = None
    """With "worst", each type, rate and budget that is a distribution is a range to search."""
    sizes: Annotated[tuple[tuple[Count, Rounds], ...], Field(min_length=1, max_length=20)] | None = None
    """[[agents, rounds], ...]: the sizes that "worst" tries in turn, with the first so many agents."""
    agents: Annotated[tuple[Name, ...], BeforeValidator(_listed), Field(min_length=1)] | None = None
    """Who deviates; all by default."""
    bids: Bids | None = None
    """A list, a count of evenly spaced bids, or "all". Left out, the audit chooses them."""
    types: Annotated[Literal["any", "stated"], AnyCase] | None = None
    """Whether a lie counts at "any" true type, or only at the "stated" ones."""
    capacities: Annotated[tuple[Count, ...], Field(max_length=100)] | None = None
    """The understated capacities to try."""
    profiles: Annotated[Whole, Field(ge=0, le=MAX_PROFILES)] = 0
    """Further profiles of types and rival bids to draw and search."""
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    """Of all verdicts together, and of the confidence intervals on gains."""
    monotone_in: Annotated[Literal["units", "allocations"], AnyCase] = "units"
    """What a better bid must not win less of."""
    search: Annotated[Whole, Field(ge=0, le=MAX_REALIZATIONS)] | None = None
    """Candidates that the guided search tries for each agent; 0 turns it off."""
    max_samples: Annotated[Count, Field(le=10 * MAX_REALIZATIONS)] | None = None
    """The most samples of one lie."""
    seconds: Positive | None = None
    """The time limit of an audit, a comparison, a game or a study of regret."""
    steps: Annotated[Whole, Field(ge=0)] | None = None
    """Stop after so many steps, in place of a time limit. A result cut short has it; 0 lifts it."""
    looks: Annotated[tuple[Whole, ...] | None, AfterValidator(lambda each: each or None)] = None
    """Where the search for the worst market ran out of time at each size, if it did. [] lifts it."""
    stop_at: Annotated[tuple[PropertyName, ...], BeforeValidator(_listed)] | None = None
    """Stop as soon as one of these properties fails."""
    shrink: bool | None = None
    """Whether to look for the smallest form of each ex-post witness; true by default."""
    keep_strategy: bool | None = None
    """The liar keeps its strategy, such as pacing, and tells it a false type. `target_cost` always is."""
    tolerance: Annotated[float | str, BeforeValidator(_amount_or_share)] | None = None
    """A mean gain that you would not mind: an amount, "1%" of the utility, or "1% of spend"."""
    properties: Annotated[tuple[Judged, ...], BeforeValidator(_listed), Field(min_length=1)] | None = None
    """The properties to judge; by default five, and any for rebidding, owners and budgets that fit."""
    structure: Annotated[tuple[Structural, ...], BeforeValidator(_all_or_listed)] = ()
    """Structural properties to probe, or "all"."""


Entry = OrList[Choice, tuple[Choice, ...]]


class CompareSpec(Section):
    agent: Name
    """Whose strategies are compared."""
    partners: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    """Agents who lie together with it."""
    aliases: Annotated[Whole, Field(ge=0, le=100)] = 0
    """Further names under which it enters."""
    side_payments: bool = True
    """Whether a coalition's gain is its members' sum, or its worst-off member's."""
    search: Annotated[Count, Field(ge=2)] | None = None
    """Also try the best joint bids on a grid of so many."""
    strategies: Annotated[tuple[Entry, ...], BeforeValidator(_listed), Field(min_length=1, max_length=200)]
    """Each is one strategy for every member, or a list with one for each."""


class GameSpec(Section):
    agents: Annotated[tuple[Name, ...], Field(min_length=2, max_length=12)]
    """The players."""
    strategies: Annotated[tuple[Choice, ...], BeforeValidator(_listed), Field(min_length=1, max_length=64)]
    """What each may play, beside the truth."""


class RegretSpec(Section):
    horizons: Annotated[tuple[Rounds, ...], Field(min_length=1, max_length=100)] | None = None
    """Numbers of rounds; by default five, up to `rounds`."""
    mechanisms: Annotated[tuple[MechanismSpec, ...], Field(min_length=1, max_length=20)] | None = None
    """The mechanisms to compare; by default the scenario's."""
    audit: bool | None = None
    """Also look for the best lie on average, at each horizon and as `[audit]` says."""

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        labels = [each.label for each in self.mechanisms or () if each.label]
        if len(set(labels)) < len(labels):
            raise ValueError("two mechanisms have the same label; give each its own")
        return self


class ScreenSpec(Schedule, Section):
    algorithm: Annotated[Literal["mab_ppr", "uniform", "median_elimination"], AnyCase] = "mab_ppr"
    """How arms are pulled and dropped."""


class OriginSpec(Section):
    """The audited case that a smallest witness was shrunk from."""

    rounds: Rounds
    """How many rounds were audited."""
    agents: Count
    """How many agents were audited."""
    types: tuple[Number, ...]
    """The audited values or costs of the agents that are left."""
    bid: Number
    """The lie that the audit found."""
    gain: Number
    """The size of the violation that it found."""


class WitnessSpec(Section):
    """What `replay` is to show."""

    property: PropertyName
    """The property that it violates."""
    lie: Choice | None = None
    """What the liar does beyond one bid: a policy, or a capacity that it states."""
    expected: bool
    """Whether its mean gain counts each award's expected reward in place of the drawn one."""
    test: Annotated[Whole, Field(ge=0, le=1_000_000)] | None = None
    """The number of the test that confirmed it, which fixes its draws and its error rate."""
    shrunk_from: OriginSpec | None = None
    """For a smallest witness, what it was shrunk from."""
    profiles: tuple[tuple[Number, ...], tuple[Number, ...]] | None = None
    """For a structural property, the two lists of bids to set side by side."""


class Spec(Section):
    market: Annotated[Literal["ads", "crowd", "grid"], AnyCase]
    """Advertisers pay for clicks; workers and consumers are paid."""
    rounds: Rounds
    """How many rounds an auction has."""
    realizations: Annotated[Count, Field(le=MAX_REALIZATIONS)] | None = None
    """How many tables of rewards to draw. With fixed rewards, draws of the coins."""
    auctions: Rounds | None = None
    """Repeat the auction so that strategies can learn. Results are then per auction."""
    bidding: Annotated[Literal["once", "each_round"], AnyCase] = "once"
    """Whether agents bid once, or in each round."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """Fixes all rewards, coins and drawn types."""
    bid_range: Annotated[tuple[Amount, Amount], AfterValidator(_rising)] = (0.0, 1.0)
    """Public bounds on every type and bid."""
    reward_value: Annotated[Amount, Field(gt=0)] | None = None
    """Crowd and grid: what one success is worth to the buyer."""
    mechanism: MechanismSpec
    """Who wins each round, and what is paid."""
    agents: Annotated[tuple[AgentSpec, ...], Field(min_length=1, max_length=MAX_AGENTS)]
    """The participants, singly or as populations."""
    rewards: RewardsSpec = RewardsSpec()
    """How rewards are drawn, or where they are read from."""
    audit: AuditSpec = AuditSpec()
    """What `truthlab audit` tries."""
    compare: CompareSpec | None = None
    """The strategies that `truthlab compare` pairs with the truth."""
    game: GameSpec | None = None
    """The players and strategies of `truthlab game`."""
    regret: RegretSpec | None = None
    """The horizons and mechanisms of `truthlab regret`."""
    screen: ScreenSpec | None = None
    """How `truthlab screen` looks for a near-best arm."""
    witness: WitnessSpec | None = None
    """Written by an audit: what `truthlab replay` is to show."""
