"""What all plots share. Lines differ in dash as well as colour, so that they survive greyscale."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from truthlab.markets.portable import Floats
from truthlab.report.sentences import Data

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
GREY = "#555555"
SERIES: list[Data] = [
    {"color": colour, "marker": marker, "linestyle": dashes}
    for colour, marker, dashes in zip(
        (VERMILION, BLUE, GREEN, PURPLE, ORANGE, SKY), "os^Dv*", ("-", "--", "-.") * 2, strict=True
    )
]


def panels(
    count: int, title: str, columns: int = 3, size: tuple[float, float] | None = None, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width, height = size or (max(6.4, 3.7 * columns), 2.7 * rows + 1.3)
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(textwrap.fill(title, int(11.5 * width)), fontsize=11, parse_math=False)
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, grid[:count]


def legend_below(figure: Figure, width: float | None = None) -> None:
    """One legend for the panels that have none, in columns of about `width` inches."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        if not axes.get_legend():
            handles, labels = axes.get_legend_handles_labels()
            entries.update(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, int(figure.get_figwidth() / (width or 0.6 + 0.062 * max(map(len, entries)))))
        columns = math.ceil(len(entries) / math.ceil(len(entries) / columns))  # rows of even length
        as_typed(
            figure.legend(
                entries.values(),
                entries,
                loc="outside lower center",
                ncols=columns,
                frameon=False,
                fontsize=9,
            )
        )


def as_typed(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set_parse_math(False)


def heading(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10, parse_math=False)


def short(name: str, width: int = 36) -> str:
    return name if len(name) <= width else name[: width - 1] + "…"


def column(rows: Iterable[Data], *keys: str) -> Floats:
    """One value from each row, by a path of keys. What is undefined becomes NaN."""
    values: list[Any] = list(rows)
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values, dtype=float)
