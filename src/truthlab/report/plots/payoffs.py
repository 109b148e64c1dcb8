"""The payoffs of one agent's or one coalition's strategies, and their effects on the market."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, SKY, column, panels, short
from truthlab.report.sentences import Data


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    rows, confidence = result["strategies"], f"{100 * result['scenario']['audit']['confidence']:g}% limits"
    figure, (left, right) = _by_strategy(result, "Strategies")
    stderr = np.nan_to_num(column(rows, "utility", "stderr"))
    left.barh(range(len(rows)), column(rows, "utility", "mean"), xerr=stderr, color=SKY, height=0.6)
    left.set_xlabel("mean utility, with its standard error")
    _limits(right, rows, "gain", f"gain over the truth, {'approximate ' * result['approximate']}{confidence}")
    yield "payoffs", figure

    figure, grid = _by_strategy(result, "What the market loses or gains by the strategies")
    for axes, key in zip(grid, ("welfare", "revenue"), strict=True):
        _limits(axes, rows, key, f"change in {key}, approximate {confidence}")
    yield "effects", figure


def _by_strategy(result: Data, title: str) -> tuple[Figure, list[Axes]]:
    rows = result["strategies"]
    members = short(" + ".join(member["name"] for member in rows[0]["members"]))
    figure, grid = panels(2, f"{title} of {members}. {sentences.setting(result['scenario'])}", sharey=True)
    figure.set_size_inches(10, 1.7 + 0.4 * len(rows))
    grid[0].set_yticks(range(len(rows)), [short(row["label"], 44) for row in rows], parse_math=False)
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure, grid


def _limits(axes: Axes, rows: list[Data], key: str, label: str) -> None:
    mean, lower, upper = (column(rows, key, field) for field in ("mean", "lower", "upper"))
    axes.axvline(0, color="black", linewidth=0.7)
    axes.errorbar(
        mean,
        range(len(rows)),
        xerr=np.nan_to_num([mean - lower, upper - mean]),
        fmt="o",
        color=BLUE,
        capsize=3,
    )
    axes.set_xlabel(label)
