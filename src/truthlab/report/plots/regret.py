"""Regret over time, and against the horizon."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truthlab.markets.portable import Floats
from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, GREY, SERIES, column, legend_below, panels
from truthlab.report.sentences import Data

KINDS = {"regret": "welfare regret", "revenue_regret": "revenue regret"}
LAI_ROBBINS = "Lai-Robbins lower bound (asymptotic)"


def over_time(result: Data) -> Iterator[tuple[str, Figure]]:
    rows = result["over_time"]
    if result["regret"]["mean"] is None or result["bids"]:  # adaptive play is measured at its end only
        return
    figure, grid = panels(2, f"Regret over time. {sentences.setting(result['scenario'])}")
    rounds = column(rows, "round")
    for axes, (key, label) in zip(grid, KINDS.items(), strict=True):
        _with_band(axes, rounds, rows, key, color=BLUE, label="mean ± 2 standard errors")
        axes.set(xlabel="round", ylabel=label)
    _bound(grid[0], rounds, rows, "lai_robbins", color="black", label=LAI_ROBBINS)
    _bound(grid[0], rounds, rows, "upper_bound", color=GREY, label="the rule's upper bound")
    if rows[-1]["upper_bound"] and result["regret"]["mean"] > 0:
        grid[0].set_yscale("log")  # the upper bounds are loose
    legend_below(figure)
    yield "regret", figure


def against_horizon(result: Data) -> Iterator[tuple[str, Figure]]:
    scenario = result["scenario"]
    title = f"Regret against the horizon, ± 2 standard errors: {scenario['market']}, "
    figure, (power, logarithm, revenue) = panels(
        3, title + sentences.counted(len(scenario["agents"]), "agent")
    )
    figure.set_figheight(4.4)
    for series, style in zip(result["series"], itertools.cycle(SERIES)):
        rows, exponent = series["horizons"], series["exponent"]["regret"]["mean"]
        rounds = column(rows, "rounds")
        label = sentences.mechanism(series) + ("" if exponent is None else f": T^{exponent:.2f}")
        _with_band(power, rounds, rows, "regret", label=label, **style)
        _bound(
            power,
            rounds,
            rows,
            "upper_bound",
            color=style["color"],
            label=f"upper bound of {label.split()[0]}",
        )
        _with_band(logarithm, rounds, rows, "regret", np.log(np.maximum(rounds, 2)), **style)
        _with_band(revenue, rounds, rows, "revenue_regret", **style)
    _bound(power, rounds, rows, "lai_robbins", color="black", label=LAI_ROBBINS)
    labels = "welfare regret", "welfare regret / ln T (flat if logarithmic)", "revenue regret"
    for axes, label in zip(figure.axes, labels, strict=True):
        axes.set(xlabel="rounds T", ylabel=label, xscale="log")
    if any((series["horizons"][-1]["regret"]["mean"] or 0) > 0 for series in result["series"]):
        power.set_yscale("log")
        logarithm.set_yscale("log")
    revenue.set_yscale("symlog", linthresh=10)
    legend_below(figure, width=3.6)
    yield "growth", figure


def _with_band(axes: Axes, x: Floats, rows: list[Data], key: str, per: Any = 1.0, **style: Any) -> None:
    mean, error = column(rows, key, "mean") / per, 2 * np.nan_to_num(column(rows, key, "stderr")) / per
    axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.25, linewidth=0)
    axes.plot(x, mean, **{"marker": "o" if len(x) == 1 else "", "markersize": 4, **style})


def _bound(axes: Axes, x: Floats, rows: list[Data], key: str, **style: Any) -> None:
    if rows[-1][key]:
        dashes = ":" if key == "lai_robbins" else (0, (6, 3))
        axes.plot(x, column(rows, key), linestyle=dashes, linewidth=1, **style)
