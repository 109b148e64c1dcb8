"""The records that pass between the stages of an audit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.plays import Lie, Plays, play_lies
from truthlab.analysis.properties import Property
from truthlab.analysis.statistics import number
from truthlab.analysis.violations import DROP, scale
from truthlab.engines.runner import Realization, Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws
from truthlab.scenarios.population import type_key
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation


@dataclass(frozen=True, eq=False)
class Case:
    """Two ways for one agent to play that might violate a property. The second also does any `deviation`.

    For incentive compatibility `base` is the true type and `other` the lie. For monotonicity `base` is the
    better bid. For individual rationality both are the true type. That need not be the scenario's.
    """

    subject: Property
    scenario: Scenario
    agent: int
    base: float
    other: float
    deviation: Deviation | None = None
    realization: Realization = None  # None on average
    draw: int = 0  # of the coins, for a loss that needs a particular one

    @property
    def origin(self) -> str | None:
        """Where its realization came from. One that a search or an enumeration made may be very unlikely."""
        if self.realization is None or self.scenario.table is not None:
            return None if self.realization is None else "fixed"
        return "drawn" if isinstance(self.realization, int) else "made up"

    @property
    def lies(self) -> list[Lie]:
        return [(lie := Lie(self.other, self.deviation)).truth(self.base), lie]

    @property
    def is_stated(self) -> bool:
        """Whether it needs no other type than the scenario's."""
        return self.subject.violation is DROP or self.base == self.scenario.types[self.agent]

    @property
    def tosses_coins(self) -> bool:
        return self.scenario.tosses_coins(self.agent) or bool(self.deviation and self.deviation.tosses_coins)

    @property
    def books_expected(self) -> bool:
        return books.expects_on(self.scenario, self.realization, self.deviation)

    @cached_property
    def table(self) -> Floats | None:
        """None on average, and for a drawn realization that is too large to hold."""
        rewards, realization = self.scenario.rewards, self.realization
        if realization is None or (isinstance(realization, int) and not rewards.can_be_written_out):
            return None
        return rewards.written_out(realization)

    def written_out(self) -> "Case":
        return self if (table := self.table) is None else replace(self, realization=table)

    def as_stated(self) -> "Case":
        """In a scenario whose agent has the case's type."""
        return (
            self if self.is_stated else replace(self, scenario=self.scenario.with_type(self.agent, self.base))
        )

    def measure(self, runner: Runner, draws: Draws | None = None) -> tuple[Floats, Floats]:
        """The violation in each draw, by default the case's own, and its numerical error."""
        runner = runner.of(self.scenario)
        draws = draws or runner.draws(Purpose.PLAY, self.draw, self.draw + 1, self.realization)
        return self.read(Plays(*play_lies(runner, draws, self.agent, self.lies)[int(self.books_expected)]))

    def read(self, plays: Plays) -> tuple[Floats, Floats]:
        sizes, noise = self.subject.violation.measure(self.scenario, plays.at(..., 0), plays.at(..., 1))
        return sizes, np.broadcast_to(noise, sizes.shape)


class Doubt(NamedTuple):
    """Why a verdict is undecided, and what would decide it."""

    reason: str
    cure: str
    settings: tuple[tuple[str, Any], ...] = ()  # keys of `[audit]`, where those are the cure


TIE = Doubt(
    "a lie wins a tie at exactly the target cost, and no sample can show that to keep the target",
    'Move the target off the tie, or audit a few rounds with audit.method = "exact".',
)


@dataclass(frozen=True)
class Finding:
    """A case with what was measured of it. Without `samples` the gain is exact, and not numerical error."""

    case: Case
    gain: float
    stderr: float | None = None
    samples: int = 0
    lower: float | None = None
    upper: float | None = None
    test: int | None = None  # its number, if the samples had no part in choosing the case
    truthful_utility: float | None = None  # on average
    doubt: Doubt | None = None  # of an assumption that it rests on

    @property
    def is_violation(self) -> bool:
        return bool(((self.lower or 0.0) if self.samples else self.gain) > 0)

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """Violations that are beyond doubt come first, and among those the ones at stated types."""
        case = self.case
        size = self.gain / (1.0 if case.is_stated else scale(case.scenario, case.base))
        return self.is_violation, not self.doubt, case.is_stated, size

    def facts(self) -> dict[str, Any]:
        """As a verdict's `finding`."""
        case, deviation = self.case, self.case.deviation
        return {
            "agent": case.scenario.names[case.agent],
            "type": number(case.scenario.types[case.agent] if case.is_stated else case.base),
            "stated": bool(case.is_stated),
            "bid": number(case.other),
            "capacity": deviation.misstates().get("capacity") if deviation else None,
            "against": number(case.base),
            "lie": deviation.describe(type_key(case.scenario.market.name)) if deviation else None,
            "budget": deviation.misstates().get("budget") if deviation else None,
            "owner": case.scenario.spec.agents[case.agent].owner
            if deviation and deviation.partners
            else None,
            "round": deviation.only_round if deviation else None,
            "policy": None,
            "on_average": case.realization is None,
            "table": self.case.origin,
            "samples": self.samples or None,
            "lower": number(self.lower),
            "upper": number(self.upper),
            "truthful_utility": number(self.truthful_utility),
        }


@dataclass
class Solution:
    """What playing every realization showed of one agent in one setting."""

    findings: list[Finding]  # the worst of each property, at the stated type and at any other
    truthful_utility: float
    truthful_amount: float = 0.0
    scope: dict[str, Any] = field(default_factory=dict)
    unverified: str | None = None  # why a gain of 0 would prove nothing
    rows: dict[str, Floats] | None = None  # the columns of its rows in `gains`; NaN is undefined
    means: Plays | None = None  # of its plain bids, the truth first
    candidates: list[Case] = field(default_factory=list)  # that gain on one draw of the coins
    spend: float = 0.0  # under the truth
    is_complete: bool = True  # otherwise it is of a sample
    is_vacuous: bool = False  # no lie changed anything

    @property
    def scenario(self) -> Scenario:
        return self.findings[0].case.scenario

    @property
    def agent(self) -> int:
        return self.findings[0].case.agent


def not_replayed(what: str) -> ScenarioError:
    cure = "a plug-in must keep all its state in auction.memory and toss only auction.coin"
    return ScenarioError("mechanism", f"{what} in the Mesa model; {cure}")


def best(findings: Iterable[Finding]) -> Finding | None:
    """The first, among equals."""
    return max(findings, key=lambda each: each.rank, default=None)


def worst_draws(
    subjects: Iterable[Property],
    scenario: Scenario,
    agent: int,
    plays: Plays,
    draws: Draws | None,
    any_type: bool,
) -> Iterator[Finding]:
    """For each property, the largest violation in any draw: at the type in column 0, and perhaps at any.

    Without `draws`, the one draw of `plays` holds their means.
    """
    for subject in subjects:
        violation = subject.violation
        others = violation.worst_at_any_type(scenario, plays) if any_type else None
        for worst in filter(None, (violation.worst(scenario, plays), others)):
            row = int(worst.sizes.argmax())
            base, other = plays.at(row, worst.base[row]), plays.at(row, worst.other[row])
            realization = draws.realization(row) if draws else None
            case = Case(subject, scenario, agent, float(base.bids), float(other.bids), None, realization, row)
            yield Finding(case, float(violation.size(scenario, base, other)))
