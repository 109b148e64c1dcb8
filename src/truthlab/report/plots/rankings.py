"""Estimates with their intervals, a named row each. Rows stay legible where bars or lines would not."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from truthlab.report import sentences
from truthlab.report.plots import names
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, ZERO, column, estimates
from truthlab.report.sentences import Data
from truthlab.report.views.strategic import ranked

MOST_ROWS = 60
ERRORS = "± 2 standard errors"


def of_run(result: Data) -> Iterator[Picture]:
    labels = names.of_agents(result["scenario"])
    agents = sorted(result["agents"], key=lambda agent: -(agent["utility"]["mean"] or 0))
    rows = {labels[agent["name"]]: agent for agent in agents}
    columns = {key: f"mean {key}, {ERRORS}" for key in ("utility", "allocations")}
    yield picture("agents", "Who gets what", [*rows.items()], **columns)
    if lost := [(total, {"loss": loss}) for total, loss in (result["lost"] or {}).items()]:
        title = "Lost to strategic play, against all telling the truth"
        yield picture("lost", title, lost, loss=f"loss per auction, {ERRORS}")


def of_strategies(result: Data) -> Iterator[Picture]:
    agents, labels = names.of_agents(result["scenario"]), names.labels(x["label"] for x in ranked(result))
    rows = [(labels[row["label"]], row) for row in ranked(result)]
    members = sentences.listed([agents.get(each["name"], "an alias") for each in rows[0][1]["members"]], 3)
    interval = f"{sentences.confidence(result['scenario'])} confidence interval"
    gain = f"gain over the truth,\n{'approximate ' * result['approximate']}{interval}"
    yield picture("payoffs", f"Strategies of {members}", rows, gain=gain, utility=f"mean utility, {ERRORS}")
    effects = {key: f"change in {key},\napproximate {interval}" for key in ("welfare", "revenue")}
    yield picture("effects", f"How the strategies of {members} affect the market", rows, **effects)


def picture(name: str, title: str, rows: list[tuple[str, Data]], **columns: str) -> Picture:
    """Each row has a label, and an estimate under each key of `columns`, which gives that axis its label."""
    labels, shown = zip(*rows[:MOST_ROWS], strict=True)
    if len(shown) < len(rows):
        title += f" (the first {len(shown)} of {len(rows):,})"

    def panel(key: str, axes: Axes) -> None:
        mean, errors = estimates([*shown], key)
        if columns[key].endswith("interval"):
            errors = abs(np.array([column(shown, key, end) for end in ("lower", "upper")]) - mean)
        axes.axvline(0, **ZERO)
        axes.errorbar(mean, range(len(shown)), xerr=np.nan_to_num(errors), fmt="o", color=BLUE, markersize=4)
        axes.set_yticks(range(len(shown)), labels, parse_math=False)
        axes.set(xlabel=columns[key], ylim=(len(shown) - 0.5, -0.5), axisbelow=True)
        axes.grid(axis="y", color="0.9", linewidth=0.6)

    height = 1.7 + min(0.35 * len(shown), 2 + 0.14 * len(shown))
    return Picture(name, title, {key: partial(panel, key) for key in columns}, size=(10, height), share="y")
