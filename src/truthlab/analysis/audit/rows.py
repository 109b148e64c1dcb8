"""An audit's tables: the gain at each bid, and over true types and bids together."""

from typing import Any

import numpy as np

from truthlab.analysis.audit.curve import GAINS, PAID, TYPES, WON, Curve
from truthlab.analysis.audit.findings import Solution
from truthlab.analysis.properties.bids import is_open
from truthlab.analysis.statistics import number
from truthlab.analysis.verdict import Verdict
from truthlab.analysis.violations import GAIN
from truthlab.markets.arrays import Floats
from truthlab.scenarios.scenario import Scenario

Row = dict[str, Any]


def of_agent(
    scenario: Scenario, agent: int, sources: list[Curve | Solution], verdict: Verdict | None
) -> list[Row]:
    """The lie that the `verdict` names has its figures here too."""
    name, capacity, found = scenario.names[agent], scenario.terms.capacities[agent], dict[Any, Row]()
    for source in sources:
        for row in listed(name, _of_curve(source) if isinstance(source, Curve) else source.rows or {}):
            found.setdefault((-row.get("capacity", capacity), row["bid"]), row)
    lie = verdict and (verdict.finding or verdict.best_lie)
    if verdict and lie and lie["samples"] and lie["own_profile"] and lie["agent"] == name:
        figures = {"mean": verdict.gain, "stderr": number(verdict.stderr)}
        row = found.get((-(lie["capacity"] or capacity), lie["bid"]), {})
        row |= figures | {key: lie[key] for key in ("lower", "upper", "samples")}
    return [found[key] for key in (sorted(found) if is_open(scenario) else found)]


def _of_curve(curve: Curve) -> dict[str, Floats]:
    """Means are over all draws. What concerns single realizations is from the first ones, as they fell."""
    scenario, arms = curve.scenario, np.array([curve.lies.index(lie) for lie in curve.asked])
    arms = arms[curve.counts[arms] > 0]  # the first comparisons are each arm's with the truth
    moments, found = curve.moments[arms], curve.intervals(arms)
    spread = np.where(arms == 0, 0.0, np.full((4, len(arms)), np.nan))
    if scenario.table is not None:
        spread[0] = moments.mean
    # With coins, a single draw says nothing about a realization.
    for column, arm in enumerate(() if scenario.tosses_coins(curve.agent) else arms.tolist()):
        gains = GAIN.size(scenario, *curve.first_draws(arm))
        spread[:, column] = gains.max(), (gains > 0).mean(), *np.quantile(gains, (0.05, 0.95))
    rows = {"bid": curve.bids[arms], "mean": moments.mean, "stderr": curve.errors()[arms]}
    rows |= {
        "lower": found.lower,
        "upper": found.upper,
        **dict(zip(("max", "share_profitable", "p05", "p95"), spread, strict=True)),
    }
    rows |= {"won": curve.moments.mean[curve.kind == WON][arms], "samples": moments.count.astype(float)}
    rows["payment"] = curve.moments.mean[curve.kind == PAID][arms]
    if scenario.mechanism.rule.takes_capacities:
        stated = (curve.lies[arm].deviation for arm in arms)
        own_capacity = scenario.terms.capacities[curve.agent]
        rows["capacity"] = np.array(
            [each.misstates()["capacity"] if each else own_capacity for each in stated]
        )
    return rows


def listed(agent: str, columns: dict[str, Floats]) -> list[Row]:
    values = np.column_stack(list(columns.values())) + 0.0
    cells = np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
    rows = [{"agent": agent, **dict(zip(columns, row, strict=True))} for row in cells]
    wholes = columns.keys() & {"capacity", "samples"}
    return [row | {key: row[key] and int(row[key]) for key in wholes} for row in rows]


def by_type(scenario: Scenario, found: Curve | Solution) -> Row | None:
    """The mean gain of each type, down the rows, from each bid. Both are the same rising list of numbers."""
    if isinstance(found, Solution):
        if found.means is None:
            return None
        bids, columns = np.unique(found.means.bids[0], return_index=True)
        if len(bids) > TYPES or is_open(
            scenario
        ):  # pieces crowd where awards change, so they are not the guide
            wanted = np.append(
                np.linspace(bids[0], min(bids[-1], 2 * scenario.types.max()), TYPES), scenario.types
            )
            columns = columns[np.unique(abs(bids - wanted[:, None]).argmin(axis=1))]
        means = found.means.at(0, columns)
        bids, gains = means.bids, GAIN.size(scenario, means.at(slice(None), None), means)
    else:
        arms = np.unique(found.base[found.kind == GAINS])
        own = (found.kind == GAINS) & np.isin(found.other, arms) & (found.counts > 0)
        bids, gains = found.bids[arms], np.where(np.eye(len(arms)), 0.0, np.nan)
        gains[np.searchsorted(arms, found.base[own]), np.searchsorted(arms, found.other[own])] = (
            found.moments.mean[own]
        )
    order = np.argsort(bids)
    cells = [[number(gain) for gain in row] for row in gains[order][:, order].tolist()]
    return {"bids": bids[order].tolist(), "gains": cells} if len(bids) > 1 else None
