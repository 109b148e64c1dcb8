"""Deviation gain, and units won, against an agent's bid."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from truthlab.report import sentences
from truthlab.report.plots import names, policy, ranking, types
from truthlab.report.plots.capacity import heat_map
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, VERMILION, column, heading
from truthlab.report.sentences import Data
from truthlab.report.views.audit import best_lies, named_lie, ranked

MANY_AGENTS = 6  # beyond these, one plot ranks them all
FARTHEST = 5  # times the largest type
Curve = Callable[[Axes, list[Data], Data], None]


def pictures(result: Data) -> Iterator[Picture]:
    scenario, rows = result["scenario"], result["gains"]
    if not rows:
        yield from policy.pictures(result)
        return
    best = best_lies(result)
    agents = ranked(result, best)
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
    marked = partial(gain, average=named_lie(result), ex_post=named_lie(result, "ex_post_ic"))
    yield picture("gains", "Gain from lying", marked, at_capacity)
    yield types.picture(result, labels)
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


def gain(
    axes: Axes, rows: list[Data], scenario: Data, average: Data | None = None, ex_post: Data | None = None
) -> None:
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
        seen = axes.dataLim.frozen()
        axes.fill_between(
            bids, mean - margin, mean + margin, color=BLUE, alpha=0.35, linewidth=0, label=label
        )
        if margin.max() > 2 * np.ptp(mean) > 0:  # as after a few equal samples. It then runs off the panel.
            axes.dataLim.set(seen)
    if varied:
        axes.plot(bids, most, "--", color=VERMILION, linewidth=1.1, label="maximum over realizations", **line)
    axes.plot(
        bids, mean, color=BLUE, linewidth=1.4, label="mean gain" if sampled or varied else "gain", **line
    )
    if average and average["agent"] == rows[0]["agent"] and average["samples"] and not average["capacity"]:
        label, error = "the verdict's lie, ± 2 standard errors", 2 * (average["stderr"] or 0)
        axes.errorbar(
            average["bid"], average["gain"], error, fmt="D", color="black", markersize=3.5, label=label
        )
    if ex_post and ex_post["agent"] == rows[0]["agent"] and ex_post["table"] in ("drawn", "made up"):
        label = f"the ex-post lie, on a {ex_post['table'].replace(' ', '-')} table"
        axes.plot(ex_post["bid"], ex_post["gain"], "*", color=VERMILION, markersize=9, label=label)
    axes.set_ylabel("gain over the truth")


def units(axes: Axes, rows: list[Data], scenario: Data) -> None:
    bids, won = column(rows, "bid"), column(rows, "won")
    axes.plot(bids, won, color=BLUE, linewidth=1.4, marker=_marker(rows), markersize=3)
    axes.set_ylabel(f"{sentences.amount_word(scenario)} won")


def _panel(curve: Curve, rows: list[Data], agent: Data, title: str, scenario: Data, axes: Axes) -> None:
    # The end of a wide range would squeeze all other bids into a corner.
    reach = FARTHEST * max(each[sentences.type_word(scenario)] for each in scenario["agents"])
    is_chosen = isinstance(scenario["audit"].get("bids"), list | int) or not reach
    near = [row for row in rows if is_chosen or row["bid"] <= reach] or rows
    curve(axes, sorted(near, key=lambda row: row["bid"]), scenario)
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
