"""What a property must provide. The defaults are those of "no lie gains on average"."""

from typing import Any

import numpy as np

from truthlab.analysis import ranges
from truthlab.analysis.deviations import Deviations
from truthlab.analysis.verdict import Verdict
from truthlab.engines.runner import Realization
from truthlab.markets.arrays import Floats
from truthlab.scenarios.scenario import Scenario


class Property:
    name: str
    meaning: str  # what it says, as in "no lie gains on average"
    noun = "gain"  # what a breach is called
    on_average = True  # over realizations; otherwise it must hold on each
    plays: tuple[str, ...] = ("truth", "lie")  # what a replay sets side by side

    def judge(self, audit: Any) -> Verdict:
        """`audit` is an `auditing.Audit`."""
        raise NotImplementedError

    def breach(self, scenario: Scenario, played: Deviations) -> tuple[Floats, Floats]:
        """By how much it is broken in each draw, and the rounding error. The second bid is the lie."""
        return np.diff(played.utility)[:, 0], played.noise.sum(axis=1)

    def range(self, scenario: Scenario, agent: int, bid: float, fixed: Realization) -> tuple[float, float]:
        """Bounds on `breach`."""
        return ranges.gain_range(scenario, agent, bid, fixed)

    def sentence(self, found: dict[str, Any], size: str, scope: dict[str, Any]) -> str:
        """A verdict's `finding` in words, given its gain as text."""
        if found["policy"]:
            return f"{found['agent']} gains {size} if it {found['lie']},"
        lie = f"{found['bid']:.15g}" + f" with a capacity of {found['capacity']}" * bool(found["capacity"])
        return f"{found['agent']} gains {size} by bidding {lie} in place of {found['against']:.15g}"
