"""Deviation gain, and units won, against an agent's bid."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from truthlab.report import sentences
from truthlab.report.plots.capacity import heat_map
from truthlab.report.plots.style import BLUE, GREY, VERMILION, column, legend_below, panels, short
from truthlab.report.sentences import Data

PANELS_A_PAGE = 12
MOST_PAGES = 10
Draw = Callable[[Axes, list[Data], Data], None]


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    scenario = result["scenario"]
    rows = result["gains"]
    if "capacity" in rows[0]:
        yield from _pages("capacities", "Gain from lying about cost and capacity", heat_map, rows, result)
        true = {row["agent"]: row["capacity"] for row in reversed(rows)}  # which comes first
        rows = [row for row in rows if row["capacity"] == true[row["agent"]]]
    yield from _pages("gains", "Gain from lying", gain, rows, result)
    won = sentences.amount_word(scenario).capitalize()
    yield from _pages("units", f"{won} won", units, rows, result)
    if "frozen_draws" in result["verdicts"]["ex_post_monotone"]["scope"]:
        title = f"{won} won at every bid, on the least monotone realization and draw of the coins"
        yield from _pages("steps", title, units, result["steps"], result)
    else:
        title = "Gain at every bid, on the realization with the best lie"
        yield from _pages("steps", title, gain, result["steps"], result)


def gain(axes: Axes, rows: list[Data], scenario: Data) -> None:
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
    axes.set_ylabel("gain over the truth")


def units(axes: Axes, rows: list[Data], scenario: Data) -> None:
    bids, won = column(rows, "bid"), column(rows, "won")
    axes.plot(bids, won, color=BLUE, linewidth=1.4, marker=_marker(rows), markersize=3)
    axes.set_ylabel(f"{sentences.amount_word(scenario)} won")


def _pages(name: str, title: str, draw: Draw, rows: list[Data], result: Data) -> Iterator[tuple[str, Figure]]:
    scenario = result["scenario"]
    by_agent = {
        agent: sorted(group, key=lambda row: row["bid"])
        for agent, group in itertools.groupby(rows, key=lambda row: row["agent"])
    }
    agents = [agent for agent in result["agents"] if agent["name"] in by_agent]
    if len(agents) > PANELS_A_PAGE:  # the first page should hold those with most to gain
        agents.sort(key=lambda agent: -column(by_agent[agent["name"]], "mean").max())
    for page, first in enumerate(range(0, len(agents), PANELS_A_PAGE)[:MOST_PAGES], 1):
        shown = agents[first : first + PANELS_A_PAGE]
        figure, grid = panels(
            len(shown), f"{title}. {sentences.setting(scenario)}", 2 if len(shown) == 4 else 3
        )
        for axes, agent in zip(grid, shown, strict=True):
            draw(axes, by_agent[agent["name"]], scenario)
            label = f"true {sentences.type_word(scenario)}"
            axes.axvline(agent["type"], color="black", linestyle=":", linewidth=1.2, label=label)
            axes.set_title(short(agent["name"]), fontsize=10, parse_math=False)
            axes.set_xlabel("bid")
        legend_below(figure)
        yield name if page == 1 else f"{name}-{page}", figure


def _marker(rows: list[Data]) -> str:
    """Dots show where a coarse curve was really measured."""
    gaps = np.diff(column(rows, "bid"))
    return "o" if len(rows) <= 60 and (gaps > 1e-8 * gaps.sum()).all() else ""
