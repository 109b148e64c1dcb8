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
from truthlab.report.plots.style import BLUE, GREY, SERIES, heading, log_if_wide
from truthlab.report.sentences import Data

MOST_KEYS = 6
MOST_TICKS = 8
MOST_NAMES = 24


class Mark(NamedTuple):
    """One figure at one point."""

    values: Data
    mean: float | None
    lower: float | None = None
    upper: float | None = None
    hollow: bool = False


class Measure(NamedTuple):
    title: str
    label: str
    marks: list[Mark]


def pictures(result: Data) -> Iterator[Picture]:
    keys, points = result["sweep"]["keys"], result["sweep"]["points"]
    title, measure = {"run": _RUN, "audit": _AUDIT, "compare": _COMPARE}[result["verb"]]
    varied = [key for key in keys if len({sentences.swept(p["values"][key]) for p in points}) > 1] or keys[:1]
    plotted = varied[:MOST_KEYS]
    if labels := sentences.point_labels(result):
        points = [p | {"values": p["values"] | {"label": labels[n]}} for n, p in enumerate(points)]
        replaces = len(varied) == 1 and not _are_numbers([p["values"][varied[0]] for p in points])
        plotted = ["label"] if replaces else [*plotted, "label"]
    measures = dict(list(measure(points).items())[:PANELS_A_PAGE])
    for number, key in enumerate(plotted, 1):
        others = [other for other in varied if key not in (other, "label")]
        draws = {name: partial(_panel, each, key, others) for name, each in measures.items()}
        own = f"{title.format(key=key)} {sentences.swept_mechanisms(result)}"
        yield Picture("sweep" if number == 1 else f"sweep-{number}", own, draws)


def _payoffs(points: list[Data]) -> dict[str, Measure]:
    measures: dict[str, Measure] = {}
    for point in points:
        run, labels = point["result"], names.of_agents(point["result"]["scenario"])
        figures = {key: (key, "mean", run[key]) for key in ("welfare", "revenue", "regret")}
        for agent in run["agents"][:PANELS_A_PAGE]:
            figures[f"utility:{agent['name']}"] = labels[agent["name"]], "mean utility", agent["utility"]
        for key, (title, label, est) in figures.items():
            if (mean := est["mean"]) is not None:
                error = 2 * (est["stderr"] or 0)
                mark = Mark(point["values"], mean, mean - error, mean + error)
                measures.setdefault(key, Measure(title, label, [])).marks.append(mark)
    return measures


def _breaches(points: list[Data]) -> dict[str, Measure]:
    measures = {}
    for name in dict.fromkeys(name for point in points for name in point["result"]["verdicts"]):
        marks = []
        for point in points:
            if verdict := point["result"]["verdicts"].get(name):
                gain, error = verdict["gain"], 2 * (verdict["stderr"] or 0)
                low, high = (None, None) if gain is None else (gain - error, gain + error)
                marks.append(Mark(point["values"], gain, low, high, verdict["status"] != "violated"))
        if any(mark.mean is not None for mark in marks):
            measures[name] = Measure(name, f"largest {sentences.breach_word(name)}", marks)
    return measures


def _gains(points: list[Data]) -> dict[str, Measure]:
    """By place in the list, since a sweep over a strategy's option changes its label."""
    places = defaultdict(list)
    for point in points:
        for place, row in enumerate(point["result"]["strategies"], 1):
            places[place].append((point["values"], row))
    measures = {}
    for place, rows in places.items():
        labels = {row["label"] for _, row in rows}
        title = labels.pop() if len(labels) == 1 else f"strategy {place}"
        marks = [Mark(values, *(row["gain"][k] for k in ("mean", "lower", "upper"))) for values, row in rows]
        if title != "truthful" or len(places) == 1:  # whose gain is 0 by definition
            measures[str(place)] = Measure(names.short(title), "gain over the truth", marks)
    return measures


_RUN = "Payoffs against {key}. Bars are ± 2 standard errors.", _payoffs
_AUDIT = (
    "The largest violation found, against {key}, ± 2 standard errors. Hollow marks prove none.",
    _breaches,
)
_COMPARE = "Gain over the truth against {key}. Bars are each point's confidence limits.", _gains


def _panel(measure: Measure, key: str, others: list[str], axes: Axes) -> None:
    x, numeric = _lay_out(axes, [mark.values[key] for mark in measure.marks])
    y, lower, upper, hollow = np.array([mark[1:] for mark in measure.marks], dtype=float).T
    lines = defaultdict(list)
    for index in np.argsort(x, kind="stable"):
        lines[sentences.point({other: measure.marks[index].values[other] for other in others})].append(index)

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
    heading(axes, measure.title)
    axes.set_xlabel(names.short(key), parse_math=False)
    axes.set_ylabel(measure.label)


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
    slant: Data = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if len("".join(named)) > 30 else {}
    )
    labels = names.labels(places, 30)
    axes.set_xticks([places[text] for text in named], [labels[t] for t in named], parse_math=False, **slant)
    axes.set_xlim(-0.5, len(places) - 0.5)
    return np.array([places[text] for text in texts], dtype=float), False
