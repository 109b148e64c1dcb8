"""The three ways in which a pair of plays can violate a property, and how to find the worst pair."""

from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis import ranges
from truthlab.analysis.plays import Lie, Plays
from truthlab.analysis.rounding import amount_noise, relative, snapped
from truthlab.engines.runner import Realization
from truthlab.markets.arrays import Floats, Ints
from truthlab.scenarios.scenario import Scenario

PAIRS = 20_000_000  # that a look at other types may compare, over all draws


class Worst(NamedTuple):
    """The largest violation in each draw, with the columns of its two bids."""

    sizes: Floats
    base: Ints
    other: Ints


class Gain:
    """Of the other play over the base, for the type that is the base's bid."""

    noun = "gain"
    plays: tuple[str, ...] = ("truth", "lie")  # what a replay sets side by side

    def size(self, scenario: Scenario, base: Plays, other: Plays) -> Floats:
        """What is within numerical error is 0."""
        return snapped(*self.measure(scenario, base, other))

    def measure(self, scenario: Scenario, base: Plays, other: Plays) -> tuple[Floats, Any]:
        """The size, and its numerical error."""
        worth = base.bids * (abs(base.units) + abs(other.units))
        noise = base.noise + other.noise + relative(scenario) * worth
        return other.as_lie(base).utility(scenario, base.bids) - base.utility(scenario, base.bids), noise

    def range(self, scenario: Scenario, agent: int, base: Any, other: Lie, fixed: Realization) -> Any:
        return ranges.gain_range(scenario, agent, base, other.bid, fixed, other.deviation)

    def worst(self, scenario: Scenario, plays: Plays) -> Worst:
        """At the type in column 0."""
        sizes = self.size(scenario, plays.at(..., [0]), plays)
        return Worst(sizes.max(axis=1), np.zeros(len(sizes), int), sizes.argmax(axis=1))

    def worst_at_any_type(self, scenario: Scenario, plays: Plays) -> Worst | None:
        """For bids that are the same in every draw. Sizes are in proportion to `scale`.

        Some type gains by some bid only if one gains by a neighbour's, so the type that gains most by that
        is tried with every bid. So are as many others as are quick.
        """
        order = np.argsort(plays.bids[0], kind="stable")
        if len(order) < 2:
            return None
        bases, others = np.append(order[:-1], order[1:]), np.append(order[1:], order[:-1])
        nearby = self.size(scenario, plays.at(..., bases), plays.at(..., others)).max(axis=0)
        spread = np.linspace(0, len(order) - 1, np.clip(PAIRS // plays.units.size, 2, 256)).astype(int)
        found = Worst(np.full(len(plays.units), -np.inf), *np.zeros((2, len(plays.units)), int))
        for base in np.union1d(order[spread], bases[nearby.argmax()]).tolist():
            sizes = self.size(scenario, plays.at(..., [base]), plays) / scale(scenario, plays.bids[0, base])
            new = sizes.max(axis=1), base, sizes.argmax(axis=1)
            found = Worst._make(
                np.where(new[0] > found.sizes, *each) for each in zip(new, found, strict=True)
            )
        return found

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        """A verdict's `finding` in words, given its size as text."""
        if found["policy"]:
            return f"{found['agent']} gains {size} if it {found['lie']},"
        if found.get("owner") or found.get("budget"):
            return f"{found['owner'] or found['agent']} gains {size} if it {further(found)},"
        lie = f"{found['bid']:.15g}" + f" with a capacity of {found['capacity']}" * bool(found["capacity"])
        truth = beside(found["against"], found["bid"])
        when = f" {found['lie']}," if found.get("round") else ""
        return f"{found['agent']} gains {size} by bidding {lie} in place of {truth}{when}"


class Loss(Gain):
    """Of the truth, which is both plays."""

    noun = "loss"
    plays = ("truth",)

    def measure(self, scenario: Scenario, base: Plays, other: Plays) -> tuple[Floats, Any]:
        return -base.lowest, base.noise + relative(scenario) * base.bids * abs(base.units)

    def worst(self, scenario: Scenario, plays: Plays) -> Worst:
        truth = np.zeros(len(plays.units), int)
        return Worst(self.size(scenario, plays, plays)[:, 0], truth, truth)

    def worst_at_any_type(self, scenario: Scenario, plays: Plays) -> Worst | None:
        sizes = self.size(scenario, plays, plays) / scale(scenario, plays.bids)
        return Worst(sizes.max(axis=1), sizes.argmax(axis=1), sizes.argmax(axis=1))

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        return f"{found['agent']} loses {size} by bidding the truth, {found['against']:.15g},"


class Drop(Gain):
    """How much more the other bid wins than the base, which is the better one. No type plays a part."""

    noun = "drop"
    plays = ("better bid", "worse bid")

    def measure(self, scenario: Scenario, base: Plays, other: Plays) -> tuple[Floats, Any]:
        return other.amount - base.amount, amount_noise(scenario)

    def range(self, scenario: Scenario, agent: int, base: Any, other: Lie, fixed: Realization) -> Any:
        least, most = ranges.amount_range(scenario, agent, fixed)
        return least - most, most - least

    def worst(self, scenario: Scenario, plays: Plays) -> Worst:
        order = np.argsort(scenario.market.sign * plays.bids, axis=1, kind="stable")
        amounts, rows = np.take_along_axis(plays.amount, order, axis=1), np.arange(len(order))
        drops = snapped(np.maximum.accumulate(amounts, axis=1) - amounts, amount_noise(scenario))
        better = drops.argmax(axis=1)
        worse = np.where(np.arange(order.shape[1]) <= better[:, None], amounts, -np.inf).argmax(axis=1)
        return Worst(drops[rows, better], order[rows, better], order[rows, worse])

    def worst_at_any_type(self, scenario: Scenario, plays: Plays) -> Worst | None:
        return None

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        bids = f"at {found['bid']:.15g} than at the better bid {found['against']:.15g}"
        units = scope["monotone_in"].removesuffix("s" * (size.split()[-1] == "1"))
        return f"{found['agent']} wins {size} more {units} {bids}"


GAIN, LOSS, DROP = Gain(), Loss(), Drop()


def scale(scenario: Scenario, types: Any) -> Any:
    """Each of `types` over the largest stated type, and at least 1. Its gains are divided by that."""
    return np.maximum(1.0, types / (scenario.types.max() or scenario.market.hi))


def further(found: dict[str, Any]) -> str:
    """An owner's lie or one about a budget, with any false bid that goes with it."""
    if found["bid"] == found["type"]:
        return str(found["lie"])
    if not found["owner"]:
        return f"{found['lie']} and a value of {found['bid']:g}"
    own = f"bids {found['bid']:g} for {found['agent']}"
    return own if found["lie"].startswith("bids the truth") else f"{own} and {found['lie']}"


def beside(truth: float, lie: float) -> str:
    """A drawn type has many digits, which matter only beside a lie that is very near it."""
    return f"{truth:.15g}" if abs(truth - lie) < 1e-3 * abs(truth) else f"{truth:.6g}"
