"""What it would take to decide a verdict that stayed open."""

import math
from typing import Any

from truthlab.analysis import effort
from truthlab.analysis.audit.evidence import Evidence
from truthlab.analysis.deviations import sides
from truthlab.analysis.racing import Race
from truthlab.analysis.statistics import SUGGESTIVE, samples_to_decide
from truthlab.scenarios.scenario import Scenario

SUGGESTED = "5%"


def to_decide(
    scenario: Scenario, races: list[Race], best: Evidence | None, within: bool | None
) -> dict[str, Any] | None:
    """The settings, and about how many seconds of one core. `max_samples` is None if no sample would do."""
    tolerance = scenario.spec.audit.tolerance
    if not races or best is None or within is not None or (best.convicts and tolerance is None):
        return None
    if tolerance is None and best.moments and best.gain > SUGGESTIVE * (best.stderr or 0.0):
        needed = 1.5 * float(samples_to_decide(best.moments, *best.case.range(), races[0].alpha, 0.0))
        plays = 4 * needed  # the truth and the lie, to pick it and again to confirm it
    else:
        tolerance = SUGGESTED if tolerance is None else tolerance
        open_lies = [race.deciding(scenario, asked=tolerance) for race in races]
        needed, plays = (
            2 * max(each for _, each in open_lies),
            sum(len(lies) * each for lies, each in open_lies),
        )
    if not math.isfinite(needed):
        return {"tolerance": tolerance, "max_samples": None, "seconds": None}
    seconds = (
        plays * len(sides(scenario)) * effort.cost_of_sample(best.case.scenario) * effort.SECONDS_A_SCORE
    )
    return {
        "tolerance": tolerance,
        "max_samples": int(float(f"{needed:.2g}")),
        "seconds": float(f"{seconds:.1g}"),
    }
