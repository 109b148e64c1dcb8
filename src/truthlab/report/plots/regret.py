"""Regret over time, and against the horizon."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from truthlab.markets.portable import Floats
from truthlab.report import sentences
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, SERIES, column
from truthlab.report.sentences import Data

KINDS = {"regret": "welfare regret", "revenue_regret": "revenue regret"}
LAI_ROBBINS = "Lai-Robbins lower bound (asymptotic)"


def over_time(result: Data) -> Iterator[Picture]:
    if result["regret"]["mean"] is None or result["bids"]:  # adaptive play is measured at its end only
        return
    draws = {key: partial(_so_far, result["over_time"], key) for key in KINDS}
    yield Picture("regret", f"Regret over time. {sentences.setting(result['scenario'])}", draws)


def against_horizon(result: Data) -> Iterator[Picture]:
    scenario, series = result["scenario"], result["series"]
    title = f"Regret against the horizon, ± 2 standard errors: {scenario['market']}, "
    draws = {key: partial(_growth, series, key) for key in ("regret", "per_log", "revenue_regret")}
    size = 11.1, 4.0 + 0.2 * len(series)
    yield Picture("growth", title + sentences.counted(len(scenario["agents"]), "agent"), draws, size=size)


def _so_far(rows: list[Data], key: str, axes: Axes) -> None:
    rounds = column(rows, "round")
    _with_band(axes, rounds, rows, key, color=BLUE, label="mean ± 2 standard errors")
    axes.set(xlabel="round", ylabel=KINDS[key])
    if key == "regret":
        _bound(axes, rounds, rows, "lai_robbins", color="black", label=LAI_ROBBINS)
        _bound(axes, rounds, rows, "upper_bound", color=GREY, label="the rule's upper bound")
        if rows[-1]["upper_bound"] and rows[-1][key]["mean"] > 0:
            axes.set_yscale("log")  # the upper bounds are loose


def _growth(series: list[Data], panel: str, axes: Axes) -> None:
    key = panel if panel in KINDS else "regret"
    for each, style in zip(series, itertools.cycle(SERIES)):
        rows, exponent, name = each["horizons"], each["exponent"]["regret"]["mean"], sentences.mechanism(each)
        rounds = column(rows, "rounds")
        per = np.log(np.maximum(rounds, 2)) if panel == "per_log" else 1.0
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        label = f" {name}" + ("" if exponent is None else f": welfare regret ~ T^{exponent:.2f}")
        _with_band(axes, rounds, rows, key, per, label=label, **style)
        if panel == "regret":
            rule = sentences.part(each["mechanism"]["allocation"])
            marked = {
                "color": style["color"],
                "marker": style["marker"],
                "markersize": 4,
                "fillstyle": "none",
            }
            _bound(axes, rounds, rows, "upper_bound", label=f"upper bound of {rule}", **marked)
    if panel == "regret":
        _bound(axes, rounds, rows, "lai_robbins", color="black", label=LAI_ROBBINS)
    label = KINDS.get(panel, "welfare regret / ln T (flat if logarithmic)")
    axes.set(xlabel="rounds T", ylabel=label, xscale="log")
    if key == "revenue_regret":
        axes.set_yscale("symlog", linthresh=10)
    elif any((each["horizons"][-1]["regret"]["mean"] or 0) > 0 for each in series):
        axes.set_yscale("log")


def _with_band(axes: Axes, x: Floats, rows: list[Data], key: str, per: Any = 1.0, **style: Any) -> None:
    mean, error = column(rows, key, "mean") / per, 2 * np.nan_to_num(column(rows, key, "stderr")) / per
    axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.25, linewidth=0)
    axes.plot(x, mean, **{"marker": "o" if len(x) == 1 else "", "markersize": 4, **style})


def _bound(axes: Axes, x: Floats, rows: list[Data], key: str, **style: Any) -> None:
    if rows[-1][key]:
        dashes = ":" if key == "lai_robbins" else (0, (6, 3))
        axes.plot(x, column(rows, key), linestyle=dashes, linewidth=1, **style)
