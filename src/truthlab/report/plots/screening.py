"""Where a screening's weight and cost go, iteration by iteration."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from truthlab.report.plots.style import BLUE, GREY, SKY, column, legend_below, panels
from truthlab.report.screening import label, setting
from truthlab.report.sentences import Data

MOST_TICKS = 12


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    rows = result["iterations"]
    if not rows:
        return
    title = setting(result) + ("" if result["guaranteed"] else ". No guarantee, as scale is below 1")
    figure, (weights, costs) = panels(2, title)
    places, left = np.arange(len(rows)), column(rows, "weight_left")
    weights.bar(places, left, color=BLUE, label="weight left")
    removed = column(rows, "weight_removed")
    weights.bar(places, removed, bottom=left, color=SKY, label="weight removed")
    weights.set_ylabel("mean weight")
    costs.bar(places, column(rows, "cost"), color=GREY)
    costs.set_ylabel("mean cost")
    ticks = places[:: -(1 + len(rows) // MOST_TICKS)]  # from the end, so that the last is labelled
    for axes in (weights, costs):
        axes.set_xticks(ticks, [label(rows[tick]) for tick in ticks])
        axes.set_xlim(-1, len(rows))
        axes.set_ylim(bottom=0)
        axes.set_xlabel("iteration, where it was reached")
    legend_below(figure)
    yield "screening", figure
