"""The shape of a scenario file. Checks that span several keys are in `scenario`."""

import contextlib
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from truthlab.markets.terms import DEPARTURES
from truthlab.mechanisms.parts import AnyCase, Count, Number, Positive, Table, Whole, spelled_plainly
from truthlab.scenarios.data.specs import FILE_KEYS, ColumnSpec, RecordedSpec
from truthlab.scenarios.drift import Drift
from truthlab.scenarios.names import Name
from truthlab.scenarios.screen_table import ScreenSpec
from truthlab.strategies.drawn import Drawn

MAX_AGENTS = 10_000
MAX_ROUNDS = 10_000_000
MAX_REALIZATIONS = 10_000_000
MAX_BIDS = 10_001
MAX_PROFILES = 10_000
MAX_AMOUNT = 1e12

PROPERTIES = ("ex_post_ic", "stochastic_ic", "ex_post_ir", "ex_post_monotone", "stochastic_monotone")
# Each is the `PROPERTY` of the module of that name in `analysis/properties/`.
FURTHER_PROPERTIES = ("dynamic_ic", "feedback_ic", "bayesian_ic")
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
    is_program = isinstance(value, Mapping) and "command" in set(map(spelled_plainly, value))
    return {"name": "program", **value} if is_program and "name" not in value else _named(value)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("write [low, high], with low below high")
    return ends


def _by_shape(value: Any) -> str:
    """Pick one side of a union, so that a mistake gets one message. Tags stay out of key paths."""
    if isinstance(value, Mapping | Table):
        return "<table>"
    return "<list>" if isinstance(value, list | tuple) else "<plain>"


def _either(shape: str) -> Discriminator:
    return Discriminator(lambda value: shape if _by_shape(value) == shape else "<plain>")


def _all_or_count(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "all":
        return "all"
    if isinstance(value, bool) or value not in range(2, MAX_BIDS + 1):
        raise ValueError(f'write a list of bids, a count from 2 to {MAX_BIDS}, or "all"')
    return int(value)


def _amount_or_share(value: Any) -> float | str:
    text = str(value).strip()
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(text.removesuffix("%"))) < math.inf:
            return f"{number:g}%" if text.endswith("%") else number
    raise ValueError(
        f'is {value!r:.60}; write a gain such as 0.5, or a share of the truthful utility such as "1%"'
    )


def _all_or_listed(value: Any) -> Any:
    if value is True or (isinstance(value, str) and value.strip().lower() == "all"):
        return STRUCTURE
    return _listed(value) or ()


Amount = Annotated[Number, Field(ge=0, le=MAX_AMOUNT)]
Rounds = Annotated[Count, Field(le=MAX_ROUNDS)]


class NamedPart(Table):
    """A rule or strategy by name. The part itself checks the other keys."""

    model_config = ConfigDict(extra="allow")
    name: str


Choice = Annotated[NamedPart, BeforeValidator(_named)]


NumberOrDrawn = Annotated[
    Annotated[Number, Tag("<plain>")] | Annotated[Drawn, Tag("<table>")],
    _either("<table>"),
]


def _rate_shape(value: Any) -> str:
    drifts = isinstance(value, Mapping) and not Drift.model_fields.keys().isdisjoint(
        map(spelled_plainly, value)
    )
    return (
        "<drift>"
        if drifts or isinstance(value, Drift)
        else "<table>"
        if _by_shape(value) == "<table>"
        else "<plain>"
    )


def _in_order(rounds: tuple[int, int]) -> tuple[int, int]:
    if rounds[0] > rounds[1]:
        raise ValueError(f"ends before it starts; write [first, last], as in [{rounds[1]}, {rounds[0]}]")
    return rounds


Rate = Annotated[
    Annotated[Number, Tag("<plain>")] | Annotated[Drawn, Tag("<table>")] | Annotated[Drift, Tag("<drift>")],
    Discriminator(_rate_shape),
]
Redraw = Annotated[
    Annotated[bool, Tag("<plain>")] | Annotated[Drawn, Tag("<table>")],
    _either("<table>"),
]
Bids = Annotated[
    Annotated[tuple[Number, ...], Field(min_length=1, max_length=MAX_BIDS), Tag("<list>")]
    | Annotated[Literal["all"] | int, BeforeValidator(_all_or_count), Tag("<plain>")],
    _either("<list>"),
]


class AgentSpec(Table):
    name: Name
    count: Annotated[Count, Field(le=MAX_AGENTS)] | None = None
    from_file: bool | None = None
    capacity: Count | None = None
    value: NumberOrDrawn | None = None
    cost: NumberOrDrawn | None = None
    prior: Drawn | None = None
    rate: Rate | None = None
    budget: Amount | None = None
    active: Annotated[tuple[Rounds, Rounds], AfterValidator(_in_order)] | None = None
    presence: Annotated[Number, Field(ge=0, le=1)] | None = None
    redraw: Redraw | None = None
    continuation: NumberOrDrawn | None = None
    weights: Annotated[tuple[Number, ...], Field(min_length=1, max_length=100)] | None = None
    strategy: Choice = NamedPart(name="truthful")


class MechanismSpec(Table):
    label: Name | None = None
    allocation: Annotated[NamedPart, BeforeValidator(_rule_or_program)]
    payment: Choice | None = None
    reserve: Number | None = None
    ties: Annotated[Literal["first", "random"], AnyCase] | None = None
    # Of a class or a program. What is left out is filled in from a trial.
    coins: bool | None = None
    settles: bool | None = None
    prices: Annotated[tuple[Number, Number], AfterValidator(_rising)] | None = None


# The keys of that table which describe the market, and so stay when another rule is put in it.
MARKET_KEYS = DEPARTURES.keys() & MechanismSpec.model_fields.keys()


class DistributionSpec(Table):
    name: Annotated[Literal["bernoulli", "normal", "poisson", "exponential"], AnyCase]
    sd: Annotated[Positive, Field(le=MAX_AMOUNT)] | None = None

    @model_validator(mode="after")
    def _sd_if_normal(self) -> Self:
        if self.name == "normal" and self.sd is None:
            raise ValueError('normal rewards need an sd; write { name = "normal", sd = 0.3 }')
        if self.name != "normal" and self.sd is not None:
            raise ValueError('normal rewards alone take an sd: { name = "normal", sd = 0.3 }')
        return self


class ContextSpec(Table):
    dimensions: Annotated[Count, Field(le=100)]
    basis: str | None = None
    rows: list[list[Number]] | None = None


def _shortage_shape(value: Any) -> str:
    names_file = isinstance(value, Mapping) and {"file", "column"} & set(map(spelled_plainly, value))
    return "<file>" if names_file or isinstance(value, ColumnSpec) else _by_shape(value)


Shortage = Annotated[
    Annotated[Number, Tag("<plain>")]
    | Annotated[tuple[Number, ...], Tag("<list>")]
    | Annotated[Drawn, Tag("<table>")]
    | Annotated[ColumnSpec, Tag("<file>")],
    Discriminator(_shortage_shape),
]


class RewardsSpec(RecordedSpec):
    indexing: Annotated[Literal["round", "pull"], AnyCase] = "round"
    distribution: Annotated[DistributionSpec, BeforeValidator(_named)] = DistributionSpec(name="bernoulli")
    clicks: Annotated[Literal["precedence", "independent"], AnyCase] = "precedence"
    context: ContextSpec | None = None
    shortage: Shortage | None = None
    rows: list[Any] | None = None
    absent: list[str] | None = None
    bootstrap: Count | None = None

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


PropertyName: TypeAlias = Annotated[Literal[PROPERTIES + FURTHER_PROPERTIES + STRUCTURE], AnyCase]  # type: ignore[valid-type]


class AuditSpec(Table):
    method: Annotated[Literal["sample", "exact"], AnyCase] = "sample"
    agents: Annotated[tuple[Name, ...], BeforeValidator(_listed), Field(min_length=1)] | None = None
    bids: Bids | None = None
    types: Annotated[Literal["any", "stated"], AnyCase] | None = None
    capacities: Annotated[tuple[Count, ...], Field(max_length=100)] | None = None
    profiles: Annotated[Whole, Field(ge=0, le=MAX_PROFILES)] = 0
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    monotone_in: Annotated[Literal["units", "allocations"], AnyCase] = "units"
    search: Annotated[Whole, Field(ge=0, le=MAX_REALIZATIONS)] | None = None
    max_samples: Annotated[Count, Field(le=10 * MAX_REALIZATIONS)] | None = None
    seconds: Positive | None = None
    steps: Annotated[Whole, Field(ge=0)] | None = None
    stop_at: Annotated[tuple[PropertyName, ...], BeforeValidator(_listed)] | None = None
    shrink: bool | None = None
    keep_strategy: bool | None = None
    tolerance: Annotated[float | str, BeforeValidator(_amount_or_share)] | None = None
    properties: (
        Annotated[
            tuple[Annotated[Literal[PROPERTIES + FURTHER_PROPERTIES], AnyCase], ...],  # type: ignore[valid-type]
            BeforeValidator(_listed),
            Field(min_length=1),
        ]
        | None
    ) = None
    structure: Annotated[
        tuple[Annotated[Literal[STRUCTURE], AnyCase], ...],  # type: ignore[valid-type]
        BeforeValidator(_all_or_listed),
    ] = ()


# One strategy for every member of a coalition, or a list with one for each.
Entry = Annotated[
    Annotated[tuple[Choice, ...], Tag("<list>")] | Annotated[Choice, Tag("<plain>")], _either("<list>")
]


class CompareSpec(Table):
    agent: Name
    partners: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    aliases: Annotated[Whole, Field(ge=0, le=100)] = 0
    side_payments: bool = True
    search: Annotated[Count, Field(ge=2)] | None = None
    strategies: Annotated[tuple[Entry, ...], BeforeValidator(_listed), Field(min_length=1, max_length=200)]


class GameSpec(Table):
    agents: Annotated[tuple[Name, ...], Field(min_length=2, max_length=12)]
    strategies: Annotated[tuple[Choice, ...], BeforeValidator(_listed), Field(min_length=1, max_length=64)]


class RegretSpec(Table):
    horizons: Annotated[tuple[Rounds, ...], Field(min_length=1, max_length=100)] | None = None
    mechanisms: Annotated[tuple[MechanismSpec, ...], Field(min_length=1, max_length=20)] | None = None
    audit: bool | None = None

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        labels = [each.label for each in self.mechanisms or () if each.label]
        if len(set(labels)) < len(labels):
            raise ValueError("two mechanisms have the same label; give each its own")
        return self


class OriginSpec(Table):
    """The audited case that a smallest witness was shrunk from."""

    rounds: Rounds
    agents: Count
    types: tuple[Number, ...]
    bid: Number
    gain: Number


class WitnessSpec(Table):
    """What `replay` is to show."""

    property: PropertyName
    lie: Choice | None = None
    expected: bool
    test: Annotated[Whole, Field(ge=0, le=1_000_000)] | None = None
    shrunk_from: OriginSpec | None = None
    profiles: tuple[tuple[Number, ...], tuple[Number, ...]] | None = None


class Spec(Table):
    market: Annotated[Literal["ads", "crowd", "grid"], AnyCase]
    rounds: Rounds
    realizations: Annotated[Count, Field(le=MAX_REALIZATIONS)] | None = None
    auctions: Rounds | None = None
    bidding: Annotated[Literal["once", "each_round"], AnyCase] = "once"
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    bid_range: Annotated[tuple[Amount, Amount], AfterValidator(_rising)] = (0.0, 1.0)
    reward_value: Annotated[Amount, Field(gt=0)] | None = None
    mechanism: MechanismSpec
    agents: Annotated[tuple[AgentSpec, ...], Field(min_length=1, max_length=MAX_AGENTS)]
    rewards: RewardsSpec = RewardsSpec()
    audit: AuditSpec = AuditSpec()
    compare: CompareSpec | None = None
    game: GameSpec | None = None
    regret: RegretSpec | None = None
    screen: ScreenSpec | None = None
    witness: WitnessSpec | None = None
