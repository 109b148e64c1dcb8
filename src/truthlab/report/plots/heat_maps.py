"""Gains and payoffs over two choices at once."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, SymLogNorm

from truthlab.report import sentences
from truthlab.report.plots import names
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import SLANTED, TRUTH, column, heading
from truthlab.report.sentences import Data

MOST_NUMBERED = 8  # strategies; with more, the cells are too small to write in
# Red and blue print as the same grey, so the sign gets a mark of its own.
PAYS: Data = {"marker": "+", "linestyle": "", "color": "black", "label": "a mean gain above 0"}


def capacities(axes: Axes, rows: list[Data], scenario: Data) -> None:
    rows, (lo, hi) = sorted(rows, key=lambda row: (row["capacity"], row["bid"])), scenario["bid_range"]
    strips = {stated: list(own) for stated, own in itertools.groupby(rows, lambda row: row["capacity"])}
    scale = CenteredNorm(halfrange=max(float(abs(column(rows, "mean")).max()), 1e-9))
    for place, strip in enumerate(strips.values()):
        bids, gains = column(strip, "bid"), column(strip, "mean")
        edges = np.hstack([lo, (bids[1:] + bids[:-1]) / 2, hi])
        mesh = axes.pcolormesh(edges, [place - 0.5, place + 0.5], [gains], cmap="RdBu_r", norm=scale)
        if len(paying := bids[gains > 0]):
            axes.plot(paying, np.full(len(paying), place), **PAYS)
    axes.set_yticks(range(len(strips)), map(str, strips))
    axes.set_ylabel("stated capacity (the top is true)")
    axes.figure.colorbar(mesh, ax=axes, label="mean gain")


def types(found: Data, stated: float, title: str, word: str, axes: Axes) -> None:
    """Each bid gets a column of the same width, since they crowd around the truth."""
    bids, gains = np.array(found["bids"]), np.array(found["gains"], dtype=float)
    # Losses can be far larger than gains, which are what matters.
    most = max(float(np.nanmax(abs(gains))), 1e-9)
    linear = max(float(np.nanmax(gains)), most / 100)
    colours = SymLogNorm(linthresh=linear, linscale=2, vmin=-most, vmax=most)
    mesh = axes.pcolormesh(*[np.arange(len(bids))] * 2, gains, cmap="RdBu_r", norm=colours)
    if (gains > 0).any():
        axes.plot(*np.nonzero(gains.T > 0), markersize=3.5, **PAYS)
    axes.axhline(abs(bids - stated).argmin(), label=f"stated {word}", **TRUTH)
    places = range(0, len(bids), 1 + len(bids) // 9)
    ticks = [f"{bids[place]:.3g}" for place in places]
    axes.set_xticks(places, ticks, rotation=90)
    axes.set_yticks(places, ticks)
    axes.set(xlabel="bid", ylabel=f"true {word}")
    heading(axes, title)
    ends = sorted({-most, -linear, 0.0, linear} if most > 2 * linear else {-most, 0.0, most})
    bar = axes.figure.colorbar(mesh, ax=axes, label="mean gain")
    bar.set_ticks(ends, labels=[sentences.figure(float(f"{end:.2g}")) for end in ends], minor=False)


def of_game(result: Data) -> Iterator[Picture]:
    agents, count = names.of_agents(result["scenario"], names.NARROW), len(result["strategies"])
    players = [agents[name] for name in result["agents"]]
    labels = list(map(names.labels(result["strategies"], names.NARROW).__getitem__, result["strategies"]))
    rows = result["profiles"][:: count ** (len(players) - 2)]

    def panel(title: str, cells: list[Data], axes: Axes) -> None:
        means = column(cells, "mean").reshape(count, count)
        image = axes.imshow(means, cmap="Blues", aspect="auto")
        if count > MOST_NUMBERED:
            axes.figure.colorbar(image, ax=axes)
        else:
            for (i, j), mean in np.ndenumerate(means):
                colour = "white" if mean > 0.4 * means.min() + 0.6 * means.max() else "black"
                axes.text(j, i, sentences.figure(mean), ha="center", va="center", fontsize=8, color=colour)
        heading(axes, title)
        axes.set_xticks(range(count), labels, parse_math=False, **SLANTED)
        axes.set_yticks(range(count), labels, parse_math=False)
        axes.set_ylabel(f"strategy of {players[0]}", parse_math=False)
        axes.set_xlabel(f"strategy of {players[1]}", parse_math=False)

    draws = {"regret": partial(panel, "regret (0 at an equilibrium)", [row["regret"] for row in rows])}
    for seat, key in enumerate(("first", "second")):
        draws[key] = partial(panel, f"payoff of {players[seat]}", [row["payoffs"][seat] for row in rows])
    others = " with the other players truthful" * (len(players) > 2)
    side = min(0.6 * count, 3.6 + 0.13 * count)
    yield Picture("game", f"Mean payoffs{others}", draws, size=(5 + 3 * side, 2.6 + side), share="y")
