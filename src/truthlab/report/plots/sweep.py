"""A sweep's headline figures against each swept key."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from truthlab.markets.arrays import Floats
from truthlab.report import sentences
from truthlab.report.plots import names
from truthlab.report.plots.picture import PANELS_A_PAGE, Picture
from truthlab.report.plots.style import BLUE, GREY, HOLLOW, SERIES, SLANTED, estimates, heading, log_if_wide
from truthlab.report.sentences import Data, subject
from truthlab.report.views.sweep import totals

MOST_KEYS = 6
MOST_TICKS = 8
MOST_NAMES = 24


class Mark(NamedTuple):
    """One figure at one point, with the title and the axis label of its panel."""

    title: str
    label: str
    mean: float | None
    lower: float | None
    upper: float | None
    hollow: bool = False


def pictures(result: Data) -> Iterator[Picture]:
    keys, points = result["sweep"]["keys"], result["sweep"]["points"]
    title, marks_of = {
        "run": ("Payoffs against {}. Bars are ± 2 standard errors", _payoffs),
        "audit": ("The largest violation found, against {}, ± 2 standard errors. " + HOLLOW, _violations),
        "compare": ("Gain over the truth against {}. Bars are each point's confidence interval", _gains),
    }[result["verb"]]
    varied = [key for key in keys if len({sentences.swept(p["values"][key]) for p in points}) > 1] or keys[:1]
    plotted = varied[:MOST_KEYS]
    if labels := sentences.point_labels(result):
        points = [p | {"values": p["values"] | {"label": labels[n]}} for n, p in enumerate(points)]
        replaces = len(varied) == 1 and not _are_numbers([p["values"][varied[0]] for p in points])
        plotted = ["label"] if replaces else [*plotted, "label"]
    panels = defaultdict(list)
    for point in points:
        for name, mark in marks_of(point["result"]):
            panels[name].append((point["values"], mark))
    shown = [name for name in panels if any(mark.mean is not None for _, mark in panels[name])]
    for number, key in enumerate(plotted, 1):
        others = [other for other in varied if key not in (other, "label")]
        draws = {name: partial(_panel, name, panels[name], key, others) for name in shown[:PANELS_A_PAGE]}
        yield Picture("sweep" if number == 1 else f"sweep-{number}", title.format(key), draws)


def frontier(result: Data) -> Iterator[Picture]:
    """What each point of an audit's sweep leaves to liars, against what it gives up."""
    points = result["sweep"]["points"]
    if len(points) < 2 or not all(point.get("best_lie") for point in points):
        return
    gains, gain_errors = estimates(points, "best_lie", "gain")
    is_shown = [
        point["result"]["verdicts"].get("stochastic_ic", {}).get("status") == "violated" for point in points
    ]
    gains, labels = gains.clip(min=0), sentences.point_labels(result)
    labels = labels or [", ".join(map(sentences.swept, point["values"].values())) for point in points]

    def panel(key: str, axes: Axes) -> None:
        changes, errors = estimates(points, "change", key)
        lost = changes.max() - changes
        order = np.lexsort((gains, lost))
        joined = order[gains[order] < np.append(np.inf, np.minimum.accumulate(gains[order])[:-1])]
        axes.plot(lost[joined], gains[joined], color=BLUE, linewidth=1.2, label="frontier")
        axes.errorbar(lost, gains, gain_errors, errors, "none", ecolor=GREY, elinewidth=0.8)
        axes.scatter(
            lost, gains, facecolors=np.where(is_shown, BLUE, "white").tolist(), edgecolors=BLUE, zorder=3
        )
        for place, n in enumerate(order if len(points) <= MOST_TICKS else joined[:MOST_TICKS]):
            beside: Data = {"xytext": (5, 5 + 9 * (place % 2)), "textcoords": "offset points", "fontsize": 8}
            axes.annotate(str(n + 1), (lost[n], gains[n]), **beside)
        # The bar of a lie that changed nothing allows for any rare outcome, and would flatten the rest.
        top = 1.2 * np.nanmax((gains + np.nan_to_num(gain_errors))[gains > 0], initial=0.0) or 1.0
        axes.set_ylim(-0.08 * top, top)
        for n in range(len(points)) if len(points) <= MOST_TICKS else ():
            axes.plot([], [], " ", label=f"{n + 1}: {names.short(labels[n])}")
        axes.set(
            xlabel=f"{key} given up, against the point with the most", ylabel="mean gain of the best lie"
        )

    title = f"The gain from lying against its price, ± 2 standard errors. {HOLLOW}"
    yield Picture(
        "frontier", title, {key: partial(panel, key) for key in ("welfare", "revenue")}, size=(9, 4.4)
    )


def _mark(title: str, label: str, mean: float | None, stderr: float | None, hollow: bool = False) -> Mark:
    lower, upper = (None if mean is None else mean + errors * (stderr or 0) for errors in (-2, 2))
    return Mark(title, label, mean, lower, upper, hollow)


def _payoffs(run: Data) -> Iterator[tuple[str, Mark]]:
    for key in ("welfare", "revenue", "regret", "revenue_spread"):
        label = "standard deviation" if key == "revenue_spread" else "mean"
        yield key, _mark(key.replace("_", " "), label, **totals(run)[key])
    labels = names.of_agents(run["scenario"])
    for agent in run["agents"][:PANELS_A_PAGE]:
        yield f"utility:{agent['name']}", _mark(labels[agent["name"]], "mean utility", **agent["utility"])


def _violations(audit: Data) -> Iterator[tuple[str, Mark]]:
    for name, verdict in audit["verdicts"].items():
        label = f"largest {'mean ' * subject(name).on_average}{subject(name).violation.noun}"
        yield name, _mark(name, label, verdict["gain"], verdict["stderr"], verdict["status"] != "violated")


def _gains(comparison: Data) -> Iterator[tuple[str, Mark]]:
    """By place in the list, since a sweep over a strategy's option changes its label."""
    for place, row in enumerate(comparison["strategies"], 1):
        if row["label"] != "truthful" or len(comparison["strategies"]) == 1:  # its gain is 0 by definition
            gain = (row["gain"][key] for key in ("mean", "lower", "upper"))
            yield str(place), Mark(names.short(row["label"]), "gain over the truth", *gain)


def _panel(name: str, points: list[tuple[Data, Mark]], key: str, others: list[str], axes: Axes) -> None:
    values, marks = zip(*points, strict=True)
    x, numeric = _lay_out(axes, [each[key] for each in values])
    y, lower, upper, hollow = np.array([mark[2:] for mark in marks], dtype=float).T
    lines = defaultdict(list)
    for index in np.argsort(x, kind="stable"):
        lines[sentences.point({other: values[index][other] for other in others})].append(index)

    def dots(where: Any, rows: Any, colour: str, **style: Any) -> None:
        faces = np.where(hollow[rows], "white", colour).tolist()
        axes.scatter(where, y[rows], facecolors=faces, edgecolors=colour, zorder=3, **style)

    if len(lines) > len(SERIES):  # too many to tell apart
        dots(x, slice(None), GREY, s=8, linewidths=0.5, alpha=0.6, label="one point")
        places = np.unique(x[np.isfinite(y)])
        means = [np.nanmean(y[x == place]) for place in places]
        style = "-" if numeric else "D"
        axes.plot(places, means, style, color=BLUE, linewidth=2, zorder=4, label="mean over the other keys")
    else:
        legend = names.labels(lines, 90)
        for number, ((label, rows), look) in enumerate(zip(lines.items(), SERIES, strict=False)):
            where = x[rows] + (0 if numeric else 0.1 * (number - (len(lines) - 1) / 2))
            look = look if numeric else look | {"linestyle": "none"}
            axes.plot(where, y[rows], markersize=4, linewidth=1.2, label=legend[label], **look)
            axes.vlines(where, lower[rows], upper[rows], color=look["color"], linewidth=0.9)
            dots(where, rows, look["color"], s=24, marker=look["marker"])
    if not (y < 0).any():  # noise about 0 spans any number of decades
        log_if_wide(axes, "y", y)
    heading(axes, marks[0].title if len({mark.title for mark in marks}) == 1 else f"strategy {name}")
    axes.set_xlabel(names.short(key), parse_math=False)
    axes.set_ylabel(marks[0].label)


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _lay_out(axes: Axes, values: list[Any]) -> tuple[Floats, bool]:
    """Where the values go on the x axis, and whether they are numbers."""
    if _are_numbers(values):
        x = np.array(values, dtype=float)
        ticks = np.unique(x)
        # Values that bunch up at the low end were spaced by ratio.
        bunched, least = np.median(ticks) < 0.35 * ticks[-1], min(ticks[ticks > 0], default=np.inf)
        if ticks[0] > 0 and ticks[-1] >= 20 * least and (bunched or len(ticks) == 2):
            axes.set_xscale("log")
        elif ticks[0] == 0 and bunched and ticks[-1] >= 20 * least:
            axes.set_xscale("symlog", linthresh=least)
        if len(ticks) <= MOST_TICKS and axes.get_xscale() != "linear":
            axes.set_xticks(ticks, map(sentences.figure, ticks))
            axes.xaxis.set_minor_locator(NullLocator())
        return x, True
    texts = [sentences.swept(value) for value in values]
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    named = list(places)[:: 1 + (len(places) - 1) // MOST_NAMES]
    slant = SLANTED if len("".join(named)) > 30 else {}
    labels = names.labels(places, 30)
    axes.set_xticks([places[text] for text in named], [labels[t] for t in named], parse_math=False, **slant)
    axes.set_xlim(-0.5, len(places) - 0.5)
    return np.array([places[text] for text in texts], dtype=float), False
