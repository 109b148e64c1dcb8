"""What all plots share. Lines differ in dash as well as colour, so that they survive greyscale."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogLocator, NullFormatter
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from truthlab.markets.arrays import Floats
from truthlab.report.sentences import Data

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
VERMILION, BLUE, GREEN = COLOURS[:3]
GREY = "#555555"
SERIES: list[Data] = [
    {"color": colour, "marker": marker, "linestyle": dashes}
    for colour, marker, dashes in zip(COLOURS, "os^Dv*", ("-", "--", "-.") * 2, strict=True)
]
TRUTH: Data = {"color": "black", "linestyle": ":", "linewidth": 1.2}
ZERO: Data = {"color": "black", "linewidth": 0.7}
SLANTED: Data = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
HOLLOW = "A hollow mark means that no violation was confirmed there"


def panels(
    count: int, title: str, columns: int = 3, size: tuple[float, float] | None = None, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width, height = size or (max(6.4, 3.7 * columns), 2.7 * rows + 1.3)
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(_wrapped(title, 10.5 * width), fontsize=11, parse_math=False)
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
        longest = 0.8 + 0.07 * max(map(cell_len, entries))
        columns = max(1, int(figure.get_figwidth() / (width or longest)))
        columns = math.ceil(len(entries) / math.ceil(len(entries) / columns))  # rows of even length
        labels = [_wrapped(label, 12 * figure.get_figwidth()) for label in entries]
        look: Data = {"loc": "outside lower center", "ncols": columns, "frameon": False, "fontsize": 9}
        as_typed(figure.legend(entries.values(), labels, **look))


def _wrapped(text: str, width: float) -> str:
    """Unlike `textwrap`, Rich knows that the characters of some scripts are twice as wide."""
    return "\n".join(line.plain.rstrip() for line in Text(text).wrap(Console(), int(width)))


def as_typed(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set_parse_math(False)


def heading(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10, parse_math=False)


def log_if_wide(axes: Axes, name: str, values: Floats, ratio: float = 100) -> None:
    """Give axis "x" or "y" a log scale if `values` span that ratio. It is linear about 0 if they reach it."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or not ratio * sizes.min() <= sizes.max() < 1e9 * sizes.min():
        return
    axis, set_scale = (axes.xaxis, axes.set_xscale) if name == "x" else (axes.yaxis, axes.set_yscale)
    if np.nanmin(values) <= 0:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(max(sizes.min(), 1e-4 * sizes.max()))))
    else:
        set_scale("log")
        if sizes.max() < 100 * sizes.min():  # too few powers of ten to read it by
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:,.12g}")
            axis.set_minor_formatter(NullFormatter())
    axes.autoscale_view()  # margins that were made for a linear scale would clip the ends


def estimates(rows: list[Data], *keys: str) -> tuple[Floats, Floats]:
    """The means at a path of keys, and twice their standard errors."""
    return column(rows, *keys, "mean"), 2 * np.nan_to_num(column(rows, *keys, "stderr"))


def column(rows: Iterable[Data], *keys: str) -> Floats:
    """One value from each row, by a path of keys. What is undefined becomes NaN."""
    values: list[Any] = list(rows)
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values, dtype=float)
