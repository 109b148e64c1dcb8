"""The survey's five properties, whose lies are one bid. They share one `BidAudit`."""

from typing import Any

import numpy as np

from truthlab.analysis import ranges
from truthlab.analysis.audit import judging
from truthlab.analysis.deviations import Deviations
from truthlab.analysis.properties.base import Property
from truthlab.analysis.rounding import amount_noise
from truthlab.analysis.verdict import Verdict
from truthlab.engines.runner import Realization
from truthlab.markets.arrays import Floats
from truthlab.scenarios.scenario import Scenario


class OfBids(Property):
    def __init__(self, name: str, meaning: str, on_average: bool) -> None:
        self.name, self.meaning, self.on_average = name, meaning, on_average

    def judge(self, audit: Any) -> Verdict:
        return judging.judge(audit.bids, self.name)


class Rational(OfBids):
    noun = "loss"
    plays = ("truth",)

    def breach(self, scenario: Scenario, played: Deviations) -> tuple[Floats, Floats]:
        return -played.lowest[:, 0], played.noise[:, 0]

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        return f"{found['agent']} loses {size} by bidding the truth, {found['against']:.15g},"


class Monotonicity(OfBids):
    noun = "drop"
    plays = ("better bid", "worse bid")

    def breach(self, scenario: Scenario, played: Deviations) -> tuple[Floats, Floats]:
        return np.diff(played.amount)[:, 0], np.full(len(played.amount), amount_noise(scenario))

    def range(self, scenario: Scenario, agent: int, bid: float, fixed: Realization) -> tuple[float, float]:
        least, most = ranges.amount_range(scenario, agent, fixed)
        return least - most, most - least

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        bids = f"at {found['bid']:.15g} than at the better bid {found['against']:.15g}"
        return f"{found['agent']} wins {size} more {scope['monotone_in']} {bids}"


PROPERTIES = {
    each.name: each
    for each in (
        OfBids("ex_post_ic", "no lie ever gains", on_average=False),
        OfBids("stochastic_ic", "no lie gains on average", on_average=True),
        Rational("ex_post_ir", "the truth never loses", on_average=False),
        Monotonicity("ex_post_monotone", "a better bid never wins less", on_average=False),
        Monotonicity("stochastic_monotone", "a better bid wins no less on average", on_average=True),
    )
}
