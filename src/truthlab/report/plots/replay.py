"""Two plays of one witness: who won each round, and the agent's utility so far."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, GREY, VERMILION, column, legend_below, panels, short
from truthlab.report.sentences import Data

MOST_NAMES = 15


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    plays, agent = result["plays"], result["agent"]
    title = f"{sentences.setting(result['scenario'])}. {sentences.replayed(result)}"
    figure, (*strips, totals) = panels(len(plays) + 1, title, columns=1, sharex=True)
    figure.set_size_inches(7.0, 3.0 + 1.6 * len(plays))
    for axes, play, colour, dashes in zip(strips, plays, (BLUE, VERMILION), ("-", "--"), strict=False):
        label = f"{play['label']}: {short(agent)} bids {sentences.bid(play['bids'][agent])}"
        _winners(axes, play, colour)
        axes.set_title(label, fontsize=10, loc="left", parse_math=False)
        utility = np.append(0.0, column(play["rounds"], "utility"))
        rounds = np.arange(len(utility))
        totals.plot(rounds, utility, color=colour, linestyle=dashes, label=play["label"])
        if play["settlement"]:
            totals.plot(rounds[-1], play["utility"], "D", color=colour, label=f"{play['label']}, settled")
    if result["first_difference"]:
        for axes in figure.axes:
            axes.axvline(result["first_difference"], color="black", linestyle=":", label="the plays part")
    for face, label in ((GREY, "won, with a reward"), ("white", "won, without")):
        totals.plot([], [], "o", color=GREY, markerfacecolor=face, label=label)
    totals.set_xlabel("round")
    totals.set_ylabel(f"utility of {short(agent, 14)}", parse_math=False)
    totals.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(figure)
    yield "replay", figure


def _winners(axes: Axes, play: Data, colour: str) -> None:
    seats = {name: seat for seat, name in enumerate(play["bids"])}
    awards = [
        (row["round"], seats[winner], reward != 0)
        for row in play["rounds"]
        for winner, reward in zip(row["winners"], row["rewards"], strict=True)
    ]
    rounds, winners, rewarded = np.array(awards).reshape(-1, 3).T
    size = 50 if len(play["rounds"]) <= 40 else 5
    faces = np.where(rewarded, colour, "none").tolist()
    axes.scatter(
        rounds, winners, s=size, facecolors=faces, edgecolors=colour, linewidths=size**0.5 / 6, zorder=3
    )
    if len(seats) <= MOST_NAMES:
        axes.set_yticks(range(len(seats)), [short(name, 14) for name in seats], parse_math=False)
    axes.set_ylim(len(seats) - 0.5, -0.5)
    axes.set_ylabel("winner")
