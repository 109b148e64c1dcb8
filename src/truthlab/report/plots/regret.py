"""Regret over time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truthlab.markets.portable import Floats
from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, column, legend_below, panels
from truthlab.report.sentences import Data

KINDS = {"regret": "welfare regret", "revenue_regret": "revenue regret"}


def over_time(result: Data) -> Iterator[tuple[str, Figure]]:
    rows = result["over_time"]
    if result["regret"]["mean"] is None:
        return
    figure, grid = panels(2, f"Regret over time. {sentences.setting(result['scenario'])}")
    for axes, (key, label) in zip(grid, KINDS.items(), strict=True):
        _with_band(
            axes, column(rows, "round"), rows, key, color=BLUE, label="mean ± 2 standard errors"
        )
        axes.set(xlabel="round", ylabel=label)
    legend_below(figure)
    yield "regret", figure


def _with_band(axes: Axes, x: Floats, rows: list[Data], key: str, **style: Any) -> None:
    mean, error = column(rows, key, "mean"), 2 * np.nan_to_num(column(rows, key, "stderr"))
    axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.25, linewidth=0)
    axes.plot(x, mean, **{"marker": "o" if len(x) == 1 else "", **style})
