"""Two plays of one witness: the agent's utility so far, and who won each round."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from truthlab.report import sentences
from truthlab.report.plots import names
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, VERMILION, column, heading
from truthlab.report.sentences import Data
from truthlab.report.views.replay import headline

MOST_NAMES = 15
LINES = ((BLUE, "-", "D"), (VERMILION, "--", "s"))


def pictures(result: Data) -> Iterator[Picture]:
    if shown := [each for each in result["outcomes"] if each["plays"]]:
        result = result | max(shown, key=lambda each: each["adds"])
    plays = result["plays"]
    draws = {"utility": partial(_utility, result)}
    for play, (colour, *_) in zip(plays, LINES, strict=False):
        draws[play["label"].replace(" ", "_")] = partial(_winners, result, play, colour)
    label = names.of_agents(result["scenario"])[result["agent"]]
    title = headline(result | {"agent": label}) + " One draw is shown." * bool(result["outcomes"])
    height = 1.4 + (1 + len(plays)) * (1.7 if len(plays[0]["bids"]) <= 8 else 2.8)
    yield Picture("replay", title.removesuffix("."), draws, columns=1, size=(7.4, height), share="x")


def _utility(result: Data, axes: Axes) -> None:
    for play, (colour, dashes, marker) in zip(result["plays"], LINES, strict=False):
        utility = np.append(0.0, column(play["rounds"], "utility"))
        axes.plot(utility, color=colour, linestyle=dashes, label=play["label"])
        if play["settlement"]:
            label = f"{play['label']}, settled"
            axes.plot(len(utility) - 1, play["utility"], marker, color=colour, label=label)
    axes.set_ylabel("utility so far")
    _rounds(result, axes)


def _winners(result: Data, play: Data, colour: str, axes: Axes) -> None:
    agent, labels = result["agent"], names.of_agents(result["scenario"], names.NARROW)
    # Among many, the agent and the main winners of both plays get a row each, and the others share the last.
    wins = Counter(name for each in result["plays"] for row in each["rounds"] for name in row["winners"])
    main = set(sorted(play["bids"], key=lambda name: (name != agent, -wins[name]))[:MOST_NAMES])
    seats = {name: seat for seat, name in enumerate(name for name in play["bids"] if name in main)}
    ticks = [labels[name] for name in seats] + ["all others"] * (len(seats) < len(play["bids"]))
    awards = []
    for row in play["rounds"]:
        for winner, told in zip(row["winners"], row["rewards"], strict=True):
            real = row["real_reward"] if winner == agent and row["real_reward"] is not None else told
            awards.append((row["round"], seats.get(winner, len(seats)), real != 0, real != told))
    rounds, winners, rewarded, misreported = np.array(awards).reshape(-1, 4).T
    size = 50 if len(play["rounds"]) <= 40 and len(seats) < MOST_NAMES else 8
    faces = np.where(rewarded, colour, "none").tolist()
    axes.axhspan(seats[agent] - 0.5, seats[agent] + 0.5, color="0.92", linewidth=0)
    axes.scatter(rounds, winners, s=size, facecolors=faces, edgecolors=colour, linewidths=size**0.5 / 6)
    for face, label in ((GREY, "won, with a real reward"), ("white", "won, without")):
        axes.plot([], [], "o", color=GREY, markerfacecolor=face, label=label)
    other = result["plays"][0 if play is result["plays"][-1] else -1]
    doing = f"bids {sentences.brief(play['bids'][agent], other['bids'][agent])}"
    doing = doing if len({row["bid"] for row in play["rounds"]}) == 1 else "changes its bid"
    if len(false := rounds[misreported > 0]):
        axes.plot(false, np.full(len(false), seats[agent] - 0.3), "kx", markersize=4, label="false report")
        doing += f" and misreports {sentences.counted(len(false), 'reward')}"
    for name, end in play.get("ran_out", {}).items():
        axes.plot(end + 0.5, seats.get(name, np.nan), "k|", markersize=14, label="its budget runs out")
    axes.set_yticks(range(len(ticks)), ticks, parse_math=False)
    axes.set(ylabel="winner", ylim=(len(ticks) - 0.5, -0.5))
    heading(axes, f"{play['label']}: {labels[agent]} {doing}")
    _rounds(result, axes)


def _rounds(result: Data, axes: Axes) -> None:
    if result["first_difference"]:
        axes.axvline(
            result["first_difference"], color="black", linestyle=":", label="the winners first differ"
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("round")
