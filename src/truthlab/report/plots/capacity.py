"""Mean gain over lies about cost and capacity together, as a heat map."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from truthlab.report.plots.style import column
from truthlab.report.sentences import Data


def heat_map(axes: Axes, rows: list[Data], scenario: Data) -> None:
    rows = sorted(rows, key=lambda row: (row["capacity"], row["bid"]))
    strips = {
        capacity: list(group) for capacity, group in itertools.groupby(rows, lambda row: row["capacity"])
    }
    scale = CenteredNorm(halfrange=max(float(abs(column(rows, "mean")).max()), 1e-9))
    for place, strip in enumerate(strips.values()):
        bids = column(strip, "bid")
        edges = np.concatenate(
            [scenario["bid_range"][:1], (bids[1:] + bids[:-1]) / 2, scenario["bid_range"][1:]]
        )
        mesh = axes.pcolormesh(
            edges, [place - 0.5, place + 0.5], [column(strip, "mean")], cmap="RdBu_r", norm=scale
        )
        # Red and blue print as the same grey, so the sign gets a mark of its own.
        paying = bids[column(strip, "mean") > 0]
        if len(paying):
            axes.plot(paying, np.full(len(paying), place), "+", color="black", label="a mean gain above 0")
    axes.set_yticks(range(len(strips)), [str(capacity) for capacity in strips])
    axes.set_ylabel("stated capacity (the top is true)")
    axes.figure.colorbar(mesh, ax=axes, label="mean gain")
