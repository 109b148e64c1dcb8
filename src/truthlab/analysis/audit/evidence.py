"""The records that pass between the stages of an audit."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truthlab.analysis import properties
from truthlab.analysis.deviations import Deviations, deviate
from truthlab.analysis.racing import Race
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import Moments, number
from truthlab.engines.runner import Realization, Runner
from truthlab.markets.arrays import Floats
from truthlab.model.plays import Draws
from truthlab.scenarios.population import type_key
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES

EX_POST_IC, STOCHASTIC_IC, EX_POST_IR, EX_POST_MONOTONE, STOCHASTIC_MONOTONE = PROPERTIES
EX_POST = (EX_POST_IC, EX_POST_IR, EX_POST_MONOTONE)
INCENTIVES = {EX_POST_IC, STOCHASTIC_IC}
MONOTONE = (EX_POST_MONOTONE, STOCHASTIC_MONOTONE)
ON_AVERAGE = {EX_POST_IC: STOCHASTIC_IC, EX_POST_MONOTONE: STOCHASTIC_MONOTONE}


@dataclass(frozen=True)
class Case:
    """Two bids of one agent that might break a property. The second also does the scenario's `lie`.

    For incentive compatibility `base` is the truth and `other` the lie. For monotonicity `base`
    is the better bid. For individual rationality both are the truth.
    """

    name: str
    scenario: Scenario
    agent: int
    base: float
    other: float
    realization: Realization = None  # None on average
    draw: int = 0  # of the coins, for a loss that needs a particular one

    @property
    def table(self) -> Floats | None:
        """None on average, and for a drawn realization that is too large to hold."""
        rewards, realization = self.scenario.rewards, self.realization
        if realization is None or (isinstance(realization, int) and not rewards.can_be_written_out):
            return None
        return rewards.written_out(realization)

    def written_out(self) -> "Case":
        return self if (table := self.table) is None else replace(self, realization=table)

    def on(self, draws: Draws) -> "Case":
        """The case on listed tables, whose rewards count as they fall."""
        return replace(self, realization=draws.tables[0])

    def gains(self, runner: Runner, draws: Draws) -> Floats:
        """By how much the property is broken in each draw. What is within rounding error is 0."""
        return snapped(*self.measure(runner, draws))

    def measure(self, runner: Runner, draws: Draws) -> tuple[Floats, Floats]:
        """The breach in each draw, and its rounding error."""
        return self.read(deviate(runner, draws, self.agent, np.array([self.base, self.other])))

    def read(self, played: Deviations) -> tuple[Floats, Floats]:
        played = played.for_means(self.scenario) if self.realization is None else played
        return properties.named(self.name).breach(self.scenario, played)

    def range(self) -> tuple[float, float]:
        return properties.named(self.name).range(
            self.scenario, self.agent, self.other, self.written_out().realization
        )


@dataclass(frozen=True)
class Evidence:
    """A case with what was measured of it. Without a `stderr` the gain is exact, and not rounding error."""

    case: Case
    gain: float
    stderr: float | None = None
    cherry_picked: bool = False  # picked out of many, so `gain` serves only to choose what to test
    # Once fresh samples have been drawn:
    samples: int = 0
    lower: float | None = None
    upper: float | None = None
    approximate: bool = False
    moments: Moments | None = None

    def facts(self) -> dict[str, Any]:
        """As a verdict's `finding`."""
        case, lie = self.case, self.case.scenario.lie
        return {
            "agent": case.scenario.names[case.agent],
            "type": number(case.scenario.types[case.agent]),
            "bid": number(case.other),
            "capacity": lie.misstates().get("capacity") if lie else None,
            "against": number(case.base),
            "lie": lie.describe(type_key(case.scenario.market.name)) if lie else None,
            "policy": None,
            "on_average": case.realization is None,
            "samples": self.samples or None,
            "lower": number(self.lower),
            "upper": number(self.upper),
        }

    @property
    def convicts(self) -> bool:
        proven = self.gain if self.stderr is None else self.lower
        return proven is not None and proven > 0


@dataclass
class Findings:
    """What one agent's bids showed on one profile."""

    curve: dict[str, Floats]  # the columns of its rows in `gains`; NaN is undefined
    truthful_utility: float
    leads: list[Evidence]
    bounds: dict[str, float] = field(default_factory=dict)
    approximate: bool = False
    steps: dict[str, Floats] | None = None  # the exact curve of one realization and draw
    frozen_draws: int = 0  # draws of the coins on which every bid or realization was tried
    monotone_draws: int = 0  # of those
    races: list[Race] = field(default_factory=list)
    within: dict[str, bool | None] = field(default_factory=dict)  # the tolerance, by property
    assumed_state: bool = False  # states were merged as if a plug-in kept none of its own

    def means(self) -> Floats:
        return self.curve["mean"]


def strongest(leads: list[Evidence], name: str) -> Evidence | None:
    """The lead with the largest gain on a property; the first, among equals."""
    return max((lead for lead in leads if lead.case.name == name), key=lambda x: x.gain, default=None)
