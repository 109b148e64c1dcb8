"""The two markets so far, as small plots. They hold no names, which a browser sets better."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from truthlab.dashboard.twins import Twins
from truthlab.dashboard.words import MARKETS, name, without_noise
from truthlab.markets.arrays import Floats
from truthlab.model.plays import ALLOCATIONS, PAYMENT, REWARD
from truthlab.report.plots.style import SERIES, TRUTH

INK = "#000000"  # Matplotlib's, which gives way to the colour of the page's text
LINES = [
    {"color": each["color"], "linestyle": each["linestyle"], "linewidth": 1.2 if place else 2.2}
    for place, each in enumerate(SERIES)
]


def draw(twins: Twins) -> tuple[list[int], dict[str, str]]:
    """The agents whom `LINES` stand for, and each plot as SVG under its title."""
    moments = twins.moments()
    rounds, ledgers, estimates, _ = map(np.array, zip(*moments, strict=True))
    agents, liar = _shown(twins, ledgers[-1]), name(twins.scenario.names[twins.liar])
    gains = without_noise(twins, [moment.gain for moment in moments])
    paid = f"Paid {'by' if twins.scenario.market.sign > 0 else 'to'} {liar}, dotted for the truth"
    pictures = {
        f"Gain of {liar} from the lie": _picture(rounds, np.c_[0 * gains, gains], [TRUTH, LINES[0]]),
        paid: _picture(rounds, ledgers[:, :, twins.liar, PAYMENT], [TRUTH, LINES[0]]),
    }
    for title, values in (("allocations", ledgers[..., ALLOCATIONS]), _estimates(estimates, ledgers)):
        both = values[..., agents]
        for market, label in enumerate(MARKETS):
            pictures[f"{label}: {title}"] = _picture(rounds, both[:, market], LINES, to_fit=both)
    return agents, pictures


def _picture(rounds: Floats, lines: Floats, styles: list[Any], to_fit: Floats | None = None) -> str:
    figure = Figure(figsize=(3.6, 2.2))
    axes = figure.add_axes((0.17, 0.2, 0.76, 0.72))  # a layout engine would double the time of a frame
    for line, style in zip(lines.T, styles, strict=False):
        gaps = np.pad(np.isnan(line), 1, constant_values=True)  # a point between two needs a mark of its own
        axes.plot(rounds, line, marker=".", markevery=gaps[:-2] & gaps[2:], **style)
    if to_fit is not None and len(finite := to_fit[np.isfinite(to_fit)]):
        axes.update_datalim([(0, finite.min()), (0, finite.max())])
    axes.set(xlabel="round", xlim=(0, rounds[-1]))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(svg := io.StringIO(), format="svg", transparent=True)
    return svg.getvalue().replace(INK, "currentColor")


def _shown(twins: Twins, ledgers: Floats) -> list[int]:
    """The liar, and as many of its busiest rivals as there are line styles for."""
    busiest = np.argsort(-ledgers[..., ALLOCATIONS].sum(axis=0), kind="stable").tolist()
    return [twins.liar, *sorted([agent for agent in busiest if agent != twins.liar][: len(LINES) - 1])]


def _estimates(estimates: Floats, ledgers: Floats) -> tuple[str, Floats]:
    """The rule's own estimates, once it has made any."""
    if np.isfinite(estimates).any():
        return "the rule's estimates", estimates
    allocations = ledgers[..., ALLOCATIONS]
    return "mean reward so far", ledgers[..., REWARD] / np.where(allocations > 0, allocations, np.nan)
