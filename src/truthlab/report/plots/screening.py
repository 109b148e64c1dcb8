"""Where a screening's weight and cost go, iteration by iteration."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, column
from truthlab.report.sentences import Data
from truthlab.report.views.screening import label

MOST_TICKS = 12


def pictures(result: Data) -> Iterator[Picture]:
    if rows := result["iterations"]:
        title = "Weight and cost" + ", with no guarantee as scale is below 1" * (not result["guaranteed"])
        yield Picture("screening", title, {key: partial(_bars, rows, key) for key in ("weight", "cost")})


def _bars(rows: list[Data], key: str, axes: Axes) -> None:
    places, left = np.arange(len(rows)), column(rows, "weight_left")
    if key == "cost":
        axes.bar(places, column(rows, "cost"), color=GREY)
    else:
        hatched: Data = {"color": "white", "edgecolor": BLUE, "hatch": "////", "linewidth": 0.6}
        axes.bar(places, left, color=BLUE, label="weight left")
        axes.bar(places, column(rows, "weight_removed"), bottom=left, label="weight removed", **hatched)
    ticks = places[:: -(1 + len(rows) // MOST_TICKS)]  # from the end, so that the last is labelled
    axes.set_xticks(ticks, [label(rows[tick]) for tick in ticks])
    axes.set(xlabel="iteration, where it was reached", ylabel=f"mean {key}", xlim=(-1, len(rows)))
    axes.set_ylim(bottom=0)
