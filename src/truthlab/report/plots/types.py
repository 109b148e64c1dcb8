"""Mean gain over true types and bids together, as a heat map."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm

from truthlab.report import sentences
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import heading
from truthlab.report.sentences import Data


def picture(result: Data, labels: dict[str, str]) -> Picture:
    stated = {agent["name"]: agent["type"] for agent in result["agents"]}
    word = sentences.type_word(result["scenario"])
    draws = {
        each["agent"]: partial(_panel, each, stated[each["agent"]], labels[each["agent"]], word)
        for each in result["types"]
    }
    return Picture(
        "types", f"Gain from lying, at each true {word}. {sentences.setting(result['scenario'])}", draws
    )


def _panel(found: Data, stated: float, title: str, word: str, axes: Axes) -> None:
    """Each bid gets a column of the same width, since they crowd around the truth."""
    bids, gains = np.array(found["bids"]), np.array(found["gains"], dtype=float)
    # Losses can be far larger than gains, which are what matters.
    most = max(float(np.nanmax(abs(gains))), 1e-9)
    linear = max(float(np.nanmax(gains)), most / 100)
    colours = SymLogNorm(linthresh=linear, linscale=2, vmin=-most, vmax=most)
    mesh = axes.pcolormesh(*[np.arange(len(bids))] * 2, gains, cmap="RdBu_r", norm=colours)
    # Red and blue print as the same grey, so the sign gets a mark of its own.
    rows, columns = np.nonzero(gains > 0)
    if len(rows):
        axes.plot(columns, rows, "+", color="black", markersize=3.5, label="a mean gain above 0")
    axes.axhline(
        abs(bids - stated).argmin(), color="black", linestyle=":", linewidth=1.2, label=f"stated {word}"
    )
    places = range(0, len(bids), 1 + len(bids) // 9)
    ticks = [f"{bids[place]:.3g}" for place in places]
    axes.set_xticks(places, ticks, rotation=90)
    axes.set_yticks(places, ticks)
    axes.set(xlabel="bid", ylabel=f"true {word}")
    axes.grid(visible=False)
    heading(axes, title)
    ends = sorted({-most, -linear, 0.0, linear} if most > 2 * linear else {-most, 0.0, most})
    bar = axes.figure.colorbar(mesh, ax=axes, label="mean gain")
    bar.set_ticks(ends, labels=[sentences.figure(float(f"{end:.2g}")) for end in ends], minor=False)
