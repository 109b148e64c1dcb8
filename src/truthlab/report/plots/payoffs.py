"""The payoffs of one agent's strategies."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, SKY, column, panels, short
from truthlab.report.sentences import Data


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    rows, scenario = result["strategies"], result["scenario"]
    title = f"Strategies of {short(result['agent'])}. {sentences.setting(scenario)}"
    figure, (left, right) = panels(2, title, sharey=True)
    figure.set_size_inches(8.5, 1.6 + 0.4 * len(rows))
    places = np.arange(len(rows))
    stderr = np.nan_to_num(column(rows, "utility", "stderr"))
    left.barh(places, column(rows, "utility", "mean"), xerr=stderr, color=SKY, height=0.6)
    left.set_yticks(places, [short(row["label"]) for row in rows], parse_math=False)
    left.invert_yaxis()
    left.set_xlabel("mean utility, with its standard error")

    mean, lower, upper = (column(rows, "gain", key) for key in ("mean", "lower", "upper"))
    right.axvline(0, color="black", linewidth=0.7)
    right.errorbar(mean, places, xerr=(mean - lower, upper - mean), fmt="o", color=BLUE, capsize=3)
    kind = "approximate " if result["approximate"] else ""
    right.set_xlabel(f"gain over the truth, {kind}{100 * scenario['audit']['confidence']:g}% limits")
    yield "payoffs", figure
