"""Deviation gain, and units won, against an agent's bid."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from truthlab.report import sentences
from truthlab.report.plots import names, policy, ranking
from truthlab.report.plots.capacity import heat_map
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, VERMILION, column, heading
from truthlab.report.sentences import Data
from truthlab.report.views.audit import best_lies

MANY_AGENTS = 6  # beyond these, one plot ranks them all
Curve = Callable[[Axes, list[Data], Data], None]


def pictures(result: Data) -> Iterator[Picture]:
    scenario, rows = result["scenario"], result["gains"]
    if not rows:
        yield from policy.pictures(result)
        return
    best = best_lies(result)
    agents = sorted(result["agents"], key=lambda agent: -best[agent["name"]]["mean"])
    labels = names.of_agents(scenario)

    def picture(name: str, title: str, curve: Curve, rows: list[Data]) -> Picture:
        groups = {name: list(own) for name, own in itertools.groupby(rows, key=lambda row: row["agent"])}
        shown = [agent for agent in agents if agent["name"] in groups]
        draws = {
            each["name"]: partial(_panel, curve, groups[each["name"]], each, labels[each["name"]], scenario)
            for each in shown
        }
        return Picture(name, f"{title}. {sentences.setting(scenario)}", draws)

    true = {row["agent"]: row.get("capacity") for row in reversed(rows)}  # which comes first
    at_capacity = [row for row in rows if row.get("capacity") == true[row["agent"]]]
    average = result["verdicts"].get("stochastic_ic")
    yield picture("gains", "Gain from lying", partial(gain, afresh=_afresh(average)), at_capacity)
    yield from policy.pictures(result)
    if len(agents) > MANY_AGENTS:
        yield _ranked(agents, best, scenario)
    if "capacity" in rows[0]:
        yield picture("capacities", "Gain from lying about cost and capacity", heat_map, rows)
    won = sentences.amount_word(scenario).capitalize()
    yield picture("units", f"{won} won", units, at_capacity)
    if any("frozen_draws" in verdict["scope"] for verdict in result["verdicts"].values()):
        title = f"{won} won at every bid, on the rewards and coins where it falls most"
        yield picture("steps", title, units, result["steps"])
    else:
        yield picture(
            "steps", "Gain at every bid, on the realization with the best lie", gain, result["steps"]
        )


def _afresh(verdict: Data | None) -> Data | None:
    """The verdict's lie with its gain, if it is a plain bid at the scenario's own types."""
    lie = verdict and (verdict["finding"] or verdict["best_lie"])
    if not (verdict and lie and lie["samples"]) or lie["capacity"] or verdict["scope"]["profiles"] > 1:
        return None
    return {**lie, "gain": verdict["gain"], "stderr": verdict["stderr"]}


def gain(axes: Axes, rows: list[Data], scenario: Data, afresh: Data | None = None) -> None:
    bids, mean, most, p05, p95 = (column(rows, key) for key in ("bid", "mean", "max", "p05", "p95"))
    sampled = any(row["lower"] != row["upper"] for row in rows)
    varied = bool(np.isfinite(most).all() and (most != mean).any())
    line: Data = {"marker": _marker(rows), "markersize": 2.5}
    axes.axhline(0, color="black", linewidth=0.7)
    if varied and np.isfinite(p05).all():
        axes.fill_between(
            bids, p05, p95, color=GREY, alpha=0.2, linewidth=0, label="5% to 95% of realizations"
        )
    if sampled:
        # The table's limits allow for rare losses that no sample showed, and would swamp the curve.
        confidence = scenario["audit"]["confidence"]
        margin = ndtri(1 - (1 - confidence) / (2 * len(rows))) * np.nan_to_num(column(rows, "stderr"))
        label = f"approximate {100 * confidence:g}% band"
        axes.fill_between(
            bids, mean - margin, mean + margin, color=BLUE, alpha=0.35, linewidth=0, label=label
        )
    if varied:
        axes.plot(bids, most, "--", color=VERMILION, linewidth=1.1, label="maximum over realizations", **line)
    axes.plot(
        bids, mean, color=BLUE, linewidth=1.4, label="mean gain" if sampled or varied else "gain", **line
    )
    if afresh and afresh["agent"] == rows[0]["agent"]:
        label, error = (
            "the verdict's gain, on fresh samples, ± 2 standard errors",
            2 * (afresh["stderr"] or 0),
        )
        axes.errorbar(
            afresh["bid"], afresh["gain"], error, fmt="D", color="black", markersize=3.5, label=label
        )
    axes.set_ylabel("gain over the truth")


def units(axes: Axes, rows: list[Data], scenario: Data) -> None:
    bids, won = column(rows, "bid"), column(rows, "won")
    axes.plot(bids, won, color=BLUE, linewidth=1.4, marker=_marker(rows), markersize=3)
    axes.set_ylabel(f"{sentences.amount_word(scenario)} won")


def _panel(curve: Curve, rows: list[Data], agent: Data, title: str, scenario: Data, axes: Axes) -> None:
    curve(axes, sorted(rows, key=lambda row: row["bid"]), scenario)
    label = f"true {sentences.type_word(scenario)}"
    axes.axvline(agent["type"], color="black", linestyle=":", linewidth=1.2, label=label)
    heading(axes, title)
    axes.set_xlabel("bid")


def _ranked(agents: list[Data], best: dict[str, Data], scenario: Data) -> Picture:
    columns = {
        "gain": ("mean gain at the best bid tried, ± 2 standard errors", [best[a["name"]] for a in agents]),
        "utility": ("truthful utility", [{"mean": a["truthful_utility"], "stderr": 0} for a in agents]),
    }
    title = f"Who has most to gain. {sentences.setting(scenario)}"
    return ranking.of_agents(title, agents, columns, scenario)


def _marker(rows: list[Data]) -> str:
    """Dots show where a coarse curve was really measured."""
    gaps = np.diff(column(rows, "bid"))
    return "o" if len(rows) <= 60 and (gaps > 1e-8 * gaps.sum()).all() else ""
