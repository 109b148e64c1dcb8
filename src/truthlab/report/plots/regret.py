"""Regret over time, and against the horizon."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from truthlab.markets.arrays import Floats
from truthlab.report import sentences
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, HOLLOW, SERIES, ZERO, column, estimates, log_if_wide
from truthlab.report.sentences import Data

KINDS = {"regret": "welfare regret", "revenue_regret": "revenue regret"}
DECADE = 10
LAI_ROBBINS = "Lai-Robbins lower bound (asymptotic)"


def over_time(result: Data) -> Iterator[Picture]:
    if result["regret"]["mean"] is None or result["bids"]:  # adaptive play is measured at its end only
        return
    draws = {key: partial(_so_far, result["over_time"], key) for key in KINDS}
    yield Picture("regret", "Regret over time", draws)


def against_horizon(result: Data) -> Iterator[Picture]:
    series = result["series"]
    draws = {key: partial(_growth, series, key) for key in ("regret", "per_log", "revenue_regret")}
    yield Picture("growth", "Means, ± 2 standard errors", draws, size=(11.1, 4.0 + 0.25 * len(series)))
    if "gain" in series[0]["exponent"]:
        title = f"The best lie's mean gain, ± 2 standard errors. {HOLLOW}"
        draws = {"gain": partial(_gains, series, False), "against_regret": partial(_gains, series, True)}
        yield Picture("manipulability", title, draws, size=(9.0, 4.0 + 0.25 * len(series)))


def _gains(series: list[Data], against_regret: bool, axes: Axes) -> None:
    for each, style in zip(series, itertools.cycle(SERIES)):
        rows = each["horizons"]
        x = column(rows, "regret", "mean") if against_regret else column(rows, "rounds")
        mean, error = estimates(rows, "gain")
        faces = [style["color"] if row["status"] == "violated" else "white" for row in rows]
        axes.plot(x, mean, label=_label(each, "gain"), markersize=4, **style)
        axes.vlines(x, mean - error, mean + error, color=style["color"], linewidth=0.9)
        axes.scatter(x, mean, 30, faces, edgecolors=style["color"], marker=style["marker"], zorder=3)
    rows = [row for each in series for row in each["horizons"]]
    # An unproven gain is about 0, of either sign, and has no say in the scale.
    proven = [row["gain"]["mean"] if row["status"] == "violated" else 0.0 for row in rows]
    log_if_wide(axes, "y", np.array(proven), DECADE)
    log_if_wide(axes, "x", np.hstack([line.get_xdata() for line in axes.lines]), DECADE)
    if axes.get_yscale() != "log":
        axes.axhline(0, **ZERO)
    axes.set(xlabel="welfare regret" if against_regret else "rounds T", ylabel="mean gain")


def _label(series: Data, key: str) -> str:
    """Matplotlib leaves a label that starts with an underscore out of the legend."""
    exponent = series["exponent"][key]["mean"]
    return f" {sentences.mechanism(series)}" + ("" if exponent is None else f": {key} ~ T^{exponent:.2f}")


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
        rows = each["horizons"]
        rounds = column(rows, "rounds")
        per = np.log(np.maximum(rounds, 2)) if panel == "per_log" else 1.0
        _with_band(axes, rounds, rows, key, per, label=_label(each, "regret"), **style)
        if panel == "regret":
            rule = each["mechanism"].get("label") or sentences.part(each["mechanism"]["allocation"])
            marked = style | {"markersize": 4, "fillstyle": "none"}
            _bound(axes, rounds, rows, "upper_bound", label=f"upper bound of {rule}", **marked)
    if panel == "regret":
        _bound(axes, rounds, rows, "lai_robbins", color="black", label=LAI_ROBBINS)
    label = KINDS.get(panel, "welfare regret / ln T\n(flat if logarithmic)")
    axes.set(xlabel="rounds T", ylabel=label)
    log_if_wide(axes, "x", rounds, DECADE)
    log_if_wide(axes, "y", np.hstack([line.get_ydata() for line in axes.lines]), DECADE)


def _with_band(axes: Axes, x: Floats, rows: list[Data], key: str, per: Any = 1.0, **style: Any) -> None:
    mean, error = np.array(estimates(rows, key)) / per
    low, high, is_wide = mean - error, mean + error, error > abs(mean)
    # A band that reaches past 0 would cover all other curves, so there it is a thin bar.
    axes.fill_between(x, low, high, ~is_wide, color=style["color"], alpha=0.25, linewidth=0)
    axes.vlines(x[is_wide], low[is_wide], high[is_wide], color=style["color"], alpha=0.4, linewidth=0.8)
    axes.plot(x, mean, **{"marker": "o" if len(x) == 1 else "", "markersize": 4, **style})


def _bound(axes: Axes, x: Floats, rows: list[Data], key: str, **style: Any) -> None:
    if rows[-1][key]:
        style |= {"linestyle": ":" if key == "lai_robbins" else (0, (6, 3)), "linewidth": 1}
        axes.plot(x, column(rows, key), **style)
