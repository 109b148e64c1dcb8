"""A screening scenario: the arms' rates, and the `[screen]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from truthlab.errors import ScenarioError, naming, suggest
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose, children, stream, uniforms
from truthlab.mechanisms.parts import Count, Number, Positive, Table, Whole, spelled_plainly
from truthlab.scenarios.fields import Name, Section
from truthlab.scenarios.messages import agent_key, validated
from truthlab.scenarios.population import DRAWABLE
from truthlab.scenarios.schema import MAX_AGENTS, AgentSpec, NumberOrDrawn, RewardsSpec, ScreenSpec, Spec
from truthlab.scenarios.sequences import Endless, Geometric, PowerLaw
from truthlab.strategies.drawn import Drawn

MAX_ARMS = 2_000_000
MAX_REALIZATIONS = 1_000_000
MAX_WORK = 2_000_000_000  # arms x realizations
LEAST_FIRST_RATE = 1e-12


class Excerpt(Section):
    """Takes its own keys from a table of an auction, and passes over the auction's others."""

    whole: ClassVar[type[Table]]

    @model_validator(mode="before")
    @classmethod
    def _own_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known = cls.model_fields | cls.whole.model_fields
        for key in data:
            if spelled_plainly(key) not in known:
                context = {"key": str(key), "cure": suggest(str(key), known)}
                raise PydanticCustomError("bad_key", "unknown key; {cure}", context)
        return {key: value for key, value in data.items() if spelled_plainly(key) in cls.model_fields}


class EndlessSpec(Section):
    ratio: Annotated[Number, Field(ge=1e-6, lt=1)] | None = None
    """Each rate is this times the one before."""
    power: Annotated[Number, Field(ge=1.1, le=20)] | None = None
    """The n-th rate is the first, over n to this power."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.ratio is None) == (self.power is None):
            raise ValueError("write either { ratio = 0.9 } or { power = 2 }")
        return self

    def starting_at(self, first: float) -> Endless:
        return PowerLaw(first, self.power) if self.power else Geometric(first, self.ratio or 0.0)


class ArmSpec(Excerpt):
    whole = AgentSpec
    name: Name
    count: Annotated[Count, Field(le=MAX_ARMS)] | None = None
    rate: NumberOrDrawn | None = None
    total_weight: Positive | None = None
    """Screening: the sum of the population's rates."""
    endless: EndlessSpec | None = None
    """Screening: an endless sequence of arms whose rates fall from `rate`."""

    def refusal(self, key: str, problem: str) -> ScenarioError:
        return ScenarioError(agent_key(self.name, key), problem)

    def name_of(self, member: int) -> str:
        return f"{self.name}-{member}" if self.count or self.endless else self.name


class ScreeningSpec(Excerpt):
    whole = Spec
    realizations: Annotated[Count, Field(le=MAX_REALIZATIONS)] = 1000
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    screen: ScreenSpec = ScreenSpec()
    agents: Annotated[tuple[ArmSpec, ...], Field(min_length=1, max_length=MAX_AGENTS)]
    rewards: RewardsSpec = Field(RewardsSpec(), exclude=True)  # read only to refuse other distributions


class Screening:
    """The arms to screen. They are numbered from 0: those in `rates`, and then any `sequence`."""

    def __init__(self, data: Mapping[str, Any], source: str) -> None:
        self.source = source
        with naming(source):
            self.spec = spec = validated(ScreeningSpec, data)
            if spec.rewards.distribution.name != "bernoulli":
                raise ScenarioError("rewards.distribution", "screening draws bernoulli rewards; remove it")
            _check_names(spec.agents)
            finite = [entry for entry in spec.agents if not entry.endless]
            endless = [entry for entry in spec.agents if entry.endless]
            self.sequence = _sequence(endless, spec.screen) if endless else None
            self._entries = finite + endless
            self._starts = np.cumsum([0, *(entry.count or 1 for entry in finite)])
            self._check_size()
            rates = (_rates(entry, int(self._starts[i]), spec.seed) for i, entry in enumerate(finite))
            self.rates: Floats = np.concatenate([np.zeros(0), *rates])

    def to_dict(self) -> dict[str, Any]:
        """The scenario with every default filled in. A population stays one entry."""
        return self.spec.model_dump(mode="json", exclude_none=True)

    def name(self, arm: int) -> str:
        entry = int(np.searchsorted(self._starts, float(arm), side="right")) - 1
        return self._entries[entry].name_of(arm - int(self._starts[entry]) + 1)

    def _check_size(self) -> None:
        arms = int(self._starts[-1])
        if arms > MAX_ARMS:
            raise ScenarioError("agents", f"there are more than {MAX_ARMS:,}; lower a `count`")
        if self.sequence:
            arms += self.sequence.effort(self.spec.screen.ordering(1).size)
            if arms > MAX_ARMS:
                cure = "make it fall faster, raise screen.epsilon or lower screen.scale"
                problem = f"takes as long to draw as {arms:,} arms, which is past {MAX_ARMS:,}; {cure}"
                raise self._entries[-1].refusal("endless", problem)
        if arms * self.spec.realizations > MAX_WORK:
            cure = f"make it at most {MAX_WORK // arms:,}"
            raise ScenarioError("realizations", f"arms x realizations is past {MAX_WORK:,}; {cure}")


def _check_names(entries: tuple[ArmSpec, ...]) -> None:
    members = {entry.name: np.inf if entry.endless else entry.count or 0 for entry in entries}
    seen = set()
    for entry in entries:
        stem, _, number = entry.name.rpartition("-")
        numbered = number.isascii() and number.isdecimal() and not number.startswith("0")
        if entry.name in seen or (numbered and float(number) <= members.get(stem, 0)):
            raise entry.refusal("name", "two agents have it; rename one")
        seen.add(entry.name)


def _sequence(entries: list[ArmSpec], screen: ScreenSpec) -> Endless:
    entry, decay = entries[-1], entries[-1].endless
    assert decay
    if len(entries) > 1:
        raise entry.refusal("endless", "a scenario can hold one endless sequence; give the others a `count`")
    if screen.algorithm != "mab_ppr":
        problem = f'{screen.algorithm} needs a finite number of arms; use "mab_ppr", or remove `endless`'
        raise ScenarioError("screen.algorithm", problem)
    for key in ("count", "total_weight"):
        if getattr(entry, key):
            raise entry.refusal(key, "does not go with `endless`; remove one of them")
    if not (isinstance(entry.rate, float) and LEAST_FIRST_RATE <= entry.rate <= 1):
        raise entry.refusal("rate", f"write the first arm's mean, a number from {LEAST_FIRST_RATE:g} to 1")
    return decay.starting_at(entry.rate)


def _rates(entry: ArmSpec, start: int, seed: int) -> Floats:
    count, rate = entry.count or 1, entry.rate
    if rate is None and entry.total_weight is None:
        raise entry.refusal("rate", "is missing; add it, or give a population its `total_weight`")
    for end in rate.ends if isinstance(rate, Drawn) else (rate or 0.0,):
        if not 0 <= end <= 1:
            cure = "write it as a chance, such as 0.3 for 30%"
            raise entry.refusal("rate", f"is {end:g}, outside [0, 1]; {cure}")
    if isinstance(rate, Drawn):
        rates = _drawn(rate, start, count, seed)
    else:
        rates = np.full(count, 1.0 if rate is None else rate)
    if entry.total_weight is None:
        return rates
    if not rates.any():
        raise entry.refusal("rate", "is 0, which cannot be scaled to `total_weight`; remove it")
    rates /= rates.max()
    if entry.total_weight > (most := float(rates.sum())):
        raise entry.refusal("total_weight", f"would put a rate above 1; make it at most {most:g}")
    return rates * (entry.total_weight / most)


def _drawn(rate: Drawn, start: int, count: int, seed: int) -> Floats:
    """What `population.expand` draws for these agents, all at once."""
    keys: Any = children(stream(seed, Purpose.TYPES), start, start + count).astype(np.uint64)
    position = DRAWABLE.index("rate")
    return np.asarray(rate.at(uniforms(keys, position, position + 1)))
