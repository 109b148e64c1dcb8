"""The lies that go beyond one bid. A witness names one by its key in `DEVIATIONS`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, model_validator

from truthlab.mechanisms.parts import Count, NamedPart, Number, Positive, Table
from truthlab.strategies.learning import Share
from truthlab.strategies.protocol import Bidder, Deviation
from truthlab.strategies.scripts import PHASES, Script, phase, tilted

T = TypeVar("T")
NEVER = 2**31  # a round that no auction reaches


class Understating(Deviation):
    """A lie about how much a worker can supply."""

    name = "understating"

    class Options(Table):
        capacity: Count

    def describe(self, word: str) -> str:
        return f"states a capacity of {self.options.capacity}"

    def misstates(self) -> dict[str, Any]:
        return {"capacity": self.options.capacity}


def understating(capacity: int) -> Understating:
    return Understating(Understating.Options(capacity=capacity))


class LowerBudget(Deviation):
    """Tells the agent's strategy and the platform a lower budget."""

    name = "lower_budget"

    class Options(Table):
        budget: Positive

    def describe(self, word: str) -> str:
        return f"states a budget of {self.options.budget:g}"

    def misstates(self) -> dict[str, Any]:
        return {"budget": self.options.budget}


class JointBids(Deviation):
    """An owner sets the bids of its other agents too, and may withdraw any of them or the liar."""

    name = "joint_bids"

    class Options(Table):
        partners: tuple[str, ...]
        bids: dict[str, Number] = Field({})  # of the partners that do not bid the truth
        withdrawn: tuple[str, ...] = ()

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.partners = options.partners

    def __hash__(self) -> int:
        return hash((*sorted(self.options.bids.items()), self.options.withdrawn))

    def honest(self) -> Self:
        return self.but(bids={}, withdrawn=())

    def changes(self, liar: str) -> dict[str, dict[str, Any]]:
        fixed = {name: NamedPart(name="fixed", **{"bid": bid}) for name, bid in self.options.bids.items()}
        changes: dict[str, dict[str, Any]] = {
            name: {"strategy": fixed.get(name, NamedPart(name="truthful"))} for name in self.partners
        }
        return changes | {name: {"active": (NEVER, NEVER)} for name in self.options.withdrawn}

    def describe(self, word: str) -> str:
        doings = [f"bids {bid:g} for {name}" for name, bid in self.options.bids.items()]
        doings += [f"withdraws {', '.join(self.options.withdrawn)}"] * bool(self.options.withdrawn)
        return " and ".join(doings) or "bids the truth for its other agents"


class Phased(Table):
    """Options of a policy that changes at a few rounds. Every other list has an entry for each phase."""

    switches: Annotated[tuple[Count, ...], Field(max_length=PHASES - 1)] = ()  # each phase's last round

    @model_validator(mode="after")
    def _fit(self) -> Self:
        lengths = {len(value) for key, value in self if isinstance(value, tuple) and key != "switches"}
        if lengths != {len(self.switches) + 1} or any(b <= a for a, b in itertools.pairwise(self.switches)):
            raise ValueError("give rising `switches`, and in each other list one entry more than those")
        return self

    def moved(self, step: float, rounds: int) -> Iterator[dict[str, Any]]:
        """Changes that move one switch, by a share of the shorter phase beside it or of the longer."""
        ends = (0, *self.switches, rounds)
        for i, (before, at, after) in enumerate(zip(ends, ends[1:], ends[2:], strict=False)):
            lengths = {max(1, round(2 * step * length)) for length in (at - before, after - at)}
            for new in (at + way * length for length in sorted(lengths) for way in (-1, 1)):
                if before < new < after:
                    yield {"switches": replaced(self.switches, i, new)}

    def joined(self) -> Iterator[dict[str, Any]]:
        """Changes that give two neighbouring phases the entries of one."""
        lists = {key: value for key, value in self if isinstance(value, tuple)}
        for i, gone in itertools.product(range(len(self.switches)), (0, 1)):
            yield {key: replaced(value, i + gone * (key != "switches")) for key, value in lists.items()}

    def told(self, doings: Sequence[str]) -> str:
        """As in "bids 1.4 times its value for 80 rounds, then 0.6 times"."""
        ends = [f" for {self.switches[0]:,} round{'s' * (self.switches[0] > 1)}"] if self.switches else []
        ends += [*(f" up to round {switch:,}" for switch in self.switches[1:]), ""]
        return ", then ".join(doing + end for doing, end in zip(doings, ends, strict=True))


def replaced(entries: tuple[T, ...], place: int, *new: T) -> tuple[T, ...]:
    return (*entries[:place], *new, *entries[place + 1 :])


class Rebidding(Deviation):
    """Bids anew in each round: a factor in each phase, tilted by the agent's mean reward so far.

    It multiplies a value, or a cost's distance from the top of the range, so more is always a better bid.
    """

    name = "rebidding"
    each_round = True

    class Options(Phased):
        factors: tuple[Annotated[Number, Field(ge=0)], ...]
        tilt: Number = 0.0
        pivot: Number = 0.0  # the mean reward at which the tilt adds nothing

    def bid(self, me: Bidder) -> float:
        own, so_far = self.script(me), (me.so_far.allocations, me.so_far.reward) if me.so_far else (0.0, 0.0)
        return float(me.scaled(tilted(own.factors[phase(own.ends, me.round)], own.tilt, own.pivot, *so_far)))

    def script(self, me: Bidder) -> Script:
        own, value = self.options, me.private_type
        # A script's factors are on the distance from the bottom of the range, which need not be 0.
        stretch = value / (value - me.lo) if me.market == "ads" and value > me.lo else 1.0
        factors = tuple(1 + (factor - 1) * stretch for factor in own.factors)
        return Script(own.switches, factors, own.tilt * stretch, own.pivot)

    def within(self, least: float, most: float) -> Self:
        return self.but(factors=tuple(min(max(factor, least), most) for factor in self.options.factors))

    def describe(self, word: str) -> str:
        own = self.options
        doings = [f"{factor:g} times" for factor in own.factors]
        doings[0] = (
            f"bids {doings[0]} its value"
            if word == "value"
            else f"bids {doings[0]} as far below the top as its cost"
        )
        tilt = f", adding {own.tilt:g} x (its mean reward so far - {own.pivot:g}) to the factor"
        return str(own.told(doings)) + tilt * bool(own.tilt)

    def nearby(self, step: float, rounds: int) -> Iterator[Self]:
        own, ends = self.options, (0, *self.options.switches, rounds)
        for i, factor in enumerate(own.factors):
            for new in (round(max(0.0, factor + way * step), 3) for way in (-1, 1)):
                yield self.but(factors=replaced(own.factors, i, new))
        yield from (self.but(**change) for change in own.moved(step, rounds))
        for way in (-1, 1) if own.pivot > 0 else ():
            yield self.but(tilt=round(own.tilt + way * step / own.pivot, 2))
        # Split off the start or the end of a phase, where policies most often do something else.
        for i, factor in enumerate(own.factors if len(own.factors) < PHASES else ()):
            fifth = max(1, (ends[i + 1] - ends[i]) // 5)
            for new in (round(max(0.0, factor + way * 2 * step), 3) for way in (-1, 1)):
                for cut, pair in ((ends[i] + fifth, (new, factor)), (ends[i + 1] - fifth, (factor, new))):
                    if ends[i] < cut < ends[i + 1]:
                        switches = tuple(sorted((*own.switches, cut)))
                        yield self.but(switches=switches, factors=replaced(own.factors, i, *pair))

    def simpler(self) -> Iterator[Self]:
        if self.options.tilt:
            yield self.but(tilt=0.0)
        yield from (self.but(**change) for change in self.options.joined())


class Misreporting(Deviation):
    """A lie about rewards, as when an advertiser reports its own conversions.

    Each phase has the chances of reporting a success after a failure, and after a success.
    """

    name = "misreporting"
    misreports = True
    tosses_coins = True

    class Options(Phased):
        on_failure: tuple[Share, ...]
        on_success: tuple[Share, ...]

    def report(self, me: Bidder, reward: float) -> float:
        chances = self.options.on_success if reward > 0 else self.options.on_failure
        return float(me.coin(me.round) < chances[phase(self.options.switches, me.round)])

    def script(self, me: Bidder) -> Script:
        return Script(
            self.options.switches, on_failure=self.options.on_failure, on_success=self.options.on_success
        )

    def describe(self, word: str) -> str:
        plain = {(0, 1): "the truth", (0, 0): "no successes", (1, 1): "only successes"}
        doings = [
            plain.get(pair)
            or f"a success for {100 * pair[1]:g}% of its successes and {100 * pair[0]:g}% of its failures"
            for pair in zip(self.options.on_failure, self.options.on_success, strict=True)
        ]
        return f"reports {self.options.told(doings)}"

    def nearby(self, step: float, rounds: int) -> Iterator[Self]:
        for key in ("on_failure", "on_success"):
            for i, chance in enumerate(chances := getattr(self.options, key)):
                for new in sorted(
                    {round(min(max(chance + way * step, 0.0), 1.0), 3) for way in (-1, 1)} - {chance}
                ):
                    yield self.but(**{key: replaced(chances, i, new)})
        yield from (self.but(**change) for change in self.options.moved(step, rounds))

    def simpler(self) -> Iterator[Self]:
        yield from (self.but(**change) for change in self.options.joined())


class OneRound(Deviation):
    """Bids the truth in every round but one. Only that round counts."""

    name = "one_round"
    each_round = True

    class Options(Table):
        round: Count
        truth: Number

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.only_round = options.round

    def honest(self) -> Self:
        return self

    def bid(self, me: Bidder) -> float:
        return me.private_type if me.round == self.only_round else float(self.options.truth)

    def script(self, me: Bidder) -> Script:
        return Script(factors=(1.0,), only_round=self.options.round)

    def describe(self, word: str) -> str:
        return f"in round {self.only_round:,} alone"


DEVIATIONS: dict[str, type[Deviation]] = {
    kind.name: kind for kind in (Understating, Rebidding, Misreporting, OneRound, LowerBudget, JointBids)
}
