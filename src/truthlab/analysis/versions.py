"""A sweep's points side by side: welfare and revenue under the truth, on common random numbers."""

from typing import Any

import numpy as np

from truthlab.analysis.profiles import earn, replications
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import Moments, reported
from truthlab.engines.cost import SECOND, cost
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import TRUTHFUL

FIGURES = ("welfare", "revenue")
WORK = 4 * SECOND  # at one point, unless the scenario says how many realizations it wants
FEWEST, MOST = 10, 10_000


def sample(runner: Runner, purpose: Purpose = Purpose.PLAY) -> Floats:
    """`FIGURES` in each draw. An audited agent that keeps its strategy tells it the truth."""
    scenario = runner.scenario
    liars = [
        i
        for i, each in enumerate(scenario.strategies)
        if each.name != TRUTHFUL.name and not scenario.keeps(i)
    ]
    honest = runner.of(scenario.with_strategies(dict.fromkeys(liars, TRUTHFUL)) if liars else scenario)
    affordable = max(FEWEST, WORK // cost(honest.scenario) // (scenario.spec.auctions or 1))
    count = min(replications(honest), MOST, scenario.spec.realizations or affordable)
    return earn(honest, [], count, purpose).totals[:, : len(FIGURES)]


def beside(own: Floats, first: Floats) -> dict[str, Any]:
    """A point's figures, and their `change` from the first point's."""
    shared = min(len(own), len(first)) if min(len(own), len(first)) > 1 else None
    changes = snapped(own[:shared] - first[:shared], 1e-11 * abs(own).max())
    return _estimates(own) | {"change": _estimates(changes)}


def _estimates(samples: Floats) -> dict[str, Any]:
    moments = Moments.of(samples)
    return dict(zip(FIGURES, map(reported, moments.mean, np.nan_to_num(moments.stderr)), strict=True))


def best_lie(audit: dict[str, Any]) -> dict[str, Any] | None:
    """On average, whether it was shown to pay or not."""
    verdict = audit["verdicts"].get("stochastic_ic", {})
    if lie := verdict.get("finding") or verdict.get("best_lie"):
        return {
            "agent": lie["agent"],
            "bid": lie["bid"],
            "gain": {"mean": verdict["gain"], "stderr": verdict["stderr"]},
        }
    truths = {agent["name"]: agent["type"] for agent in audit["agents"]}
    lies = (row for row in audit["gains"] if row["bid"] != truths[row["agent"]])
    row = max(lies, key=lambda row: row["mean"], default=None)
    return row and {
        "agent": row["agent"],
        "bid": row["bid"],
        "gain": {key: row[key] for key in ("mean", "stderr")},
    }
