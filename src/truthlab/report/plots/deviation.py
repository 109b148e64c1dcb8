"""Deviation gain, and units won, against an agent's bid."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from truthlab.report import sentences
from truthlab.report.plots import by_round, heat_maps, names, rankings
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, TRUTH, VERMILION, ZERO, column, heading
from truthlab.report.sentences import Data
from truthlab.report.views.audit import best_lies, named_lie, ranked

MANY_AGENTS = 6  # beyond these, one plot ranks them all
FARTHEST = 5  # times the largest type
Curve = Callable[[Axes, list[Data], Data], None]


def pictures(result: Data) -> Iterator[Picture]:
    scenario, rows = result["scenario"], result["gains"]
    if not rows:
        yield by_round.policies(result)
        return
    best, labels, word = best_lies(result), names.of_agents(scenario), sentences.type_word(scenario)
    truths = {agent["name"]: agent["type"] for agent in ranked(result, best)}

    def panel(curve: Curve, rows: list[Data], axes: Axes) -> None:
        # The end of a wide range would squeeze all other bids into a corner.
        reach = FARTHEST * max(each[word] for each in scenario["agents"])
        is_chosen = isinstance(scenario["audit"].get("bids"), list | int) or not reach
        near = [row for row in rows if is_chosen or row["bid"] <= reach] or rows
        curve(axes, sorted(near, key=lambda row: row["bid"]), scenario)
        heading(axes, labels[agent := rows[0]["agent"]])
        if curve is not against_target:
            axes.axvline(truths[agent], label=f"true {word}", **TRUTH)
            axes.set_xlabel(
                f"{word} told to its strategy" if sentences.tells_strategy(scenario, agent) else "bid"
            )

    def picture(name: str, title: str, curve: Curve, rows: list[Data]) -> Picture:
        groups = {name: list(own) for name, own in itertools.groupby(rows, key=lambda row: row["agent"])}
        draws = {agent: partial(panel, curve, groups[agent]) for agent in truths if agent in groups}
        return Picture(name, title, draws)

    true = {row["agent"]: row.get("capacity") for row in reversed(rows)}  # which comes first
    at_capacity = [row for row in rows if row.get("capacity") == true[row["agent"]]]
    marked = partial(gain, average=named_lie(result), ex_post=named_lie(result, "ex_post_ic"))
    yield picture("gains", "Gain from lying", marked, at_capacity)
    maps = {each["agent"]: each for each in result["types"] if each["agent"] in truths}
    draws = {name: partial(heat_maps.types, maps[name], truths[name], labels[name], word) for name in maps}
    yield Picture("types", f"Gain from lying, at each true {word}", draws)
    yield by_round.policies(result)
    if len(best) > MANY_AGENTS:
        utility = {x["name"]: {"mean": x["truthful_utility"], "stderr": 0} for x in result["agents"]}
        ranking = [(labels[name], {"gain": best[name], "utility": utility[name]}) for name in truths]
        axes = {"gain": f"mean gain at the best bid tried, {rankings.ERRORS}", "utility": "truthful utility"}
        yield rankings.picture("agents", "Who has most to gain", ranking, **axes)
    if "capacity" in rows[0]:
        yield picture("capacities", "Gain from lying about cost and capacity", heat_maps.capacities, rows)
    won = sentences.amount_word(scenario).capitalize()
    yield picture("units", f"{won} won", units, at_capacity)
    targeted = [row for row in rows if sentences.has_target(scenario, row["agent"])]
    yield picture("targets", "Clicks, and their cost against the target", against_target, targeted)
    if any("frozen_draws" in verdict["scope"] for verdict in result["verdicts"].values()):
        title = f"{won} won at every bid, on the rewards and coins where it falls most"
        yield picture("steps", title, units, result["steps"])
    else:
        title = "Gain at every bid, on the realization with the best lie"
        yield picture("steps", title, gain, result["steps"])


def gain(axes: Axes, rows: list[Data], scenario: Data, average: Any = None, ex_post: Any = None) -> None:
    bids, mean, most, p05, p95 = (column(rows, key) for key in ("bid", "mean", "max", "p05", "p95"))
    sampled = any(row["lower"] != row["upper"] for row in rows)
    varied = bool(np.isfinite(most).all() and (most != mean).any())
    line = partial(axes.plot, bids, marker=_marker(rows), markersize=2.5)
    band = partial(axes.fill_between, bids, linewidth=0)
    axes.axhline(0, **ZERO)
    if varied and np.isfinite(p05).all():
        band(p05, p95, color=GREY, alpha=0.2, label="5% to 95% of realizations")
    if sampled:
        # The table's intervals allow for rare losses that no sample showed, and would swamp the curve.
        confidence = scenario["audit"]["confidence"]
        margin = ndtri(1 - (1 - confidence) / (2 * len(rows))) * np.nan_to_num(column(rows, "stderr"))
        label = f"approximate {100 * confidence:g}% band"
        seen = axes.dataLim.frozen()
        band(mean - margin, mean + margin, color=BLUE, alpha=0.35, label=label)
        if margin.max() > 2 * np.ptp(mean) > 0:  # as after a few equal samples. It then runs off the panel.
            axes.dataLim.set(seen)
    if varied:
        line(most, "--", color=VERMILION, linewidth=1.1, label="maximum over realizations")
    line(mean, color=BLUE, linewidth=1.4, label="mean gain" if sampled or varied else "gain")
    if average and average["agent"] == rows[0]["agent"] and average["samples"] and not average["capacity"]:
        point = average["bid"], average["gain"], 2 * (average["stderr"] or 0)
        axes.errorbar(*point, fmt="kD", markersize=3.5, label=f"the verdict's lie, {rankings.ERRORS}")
    if ex_post and ex_post["agent"] == rows[0]["agent"] and ex_post["table"] in ("drawn", "made up"):
        label = f"the ex-post lie, on a {ex_post['table'].replace(' ', '-')} table"
        axes.plot(ex_post["bid"], ex_post["gain"], "*", color=VERMILION, markersize=9, label=label)
    axes.set_ylabel("gain over the truth")


def units(axes: Axes, rows: list[Data], scenario: Data) -> None:
    bids, won = column(rows, "bid"), column(rows, "won")
    axes.plot(bids, won, color=BLUE, linewidth=1.4, marker=_marker(rows), markersize=3)
    axes.set_ylabel(f"{sentences.amount_word(scenario)} won")


def against_target(axes: Axes, rows: list[Data], scenario: Data) -> None:
    """Each point is a bid, and those that keep the target lie on or below its line."""
    clicks, paid, bids = (column(rows, key) for key in ("won", "payment", "bid"))
    target, cost = (
        sentences.agent_of(scenario, rows[0]["agent"])["value"],
        paid / np.where(clicks > 0, clicks, np.nan),
    )
    axes.axhline(target, color=VERMILION, linestyle="--", linewidth=1.1, label="target")
    axes.plot(clicks, cost, color=BLUE, linewidth=1.2, marker=_marker(rows), markersize=3, label="bids tried")
    axes.plot(clicks[bids == target], cost[bids == target], "kD", markersize=5, label="the truth")
    axes.set(xlabel=f"mean {sentences.amount_word(scenario)} won", ylabel="cost for each")


def _marker(rows: list[Data]) -> str:
    """Dots show where a coarse curve was really measured."""
    gaps = np.diff(column(rows, "bid"))
    return "o" if len(rows) <= 60 and (gaps > 1e-8 * gaps.sum()).all() else ""
