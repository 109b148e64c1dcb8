"""Bids over time, what strategic play costs, and the payoffs of an empirical game."""

import itertools
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, SKY, column, legend_below, panels, short
from truthlab.report.sentences import Data

MOST_PANELS = 12


def of_run(result: Data) -> Iterator[tuple[str, Figure]]:
    setting = sentences.setting(result["scenario"])
    if result["bids"]:
        yield "bids", _bids(result, setting)
    if lost := result["lost"]:
        figure, (axes,) = panels(1, f"Lost to strategic play, against all telling the truth. {setting}")
        figure.set_figheight(2.6)
        errors = 2 * np.nan_to_num(column(lost.values(), "stderr"))
        axes.barh(list(lost), column(lost.values(), "mean"), xerr=errors, color=SKY, height=0.6)
        axes.axvline(0, color="black", linewidth=0.7)
        axes.invert_yaxis()
        axes.set_xlabel("loss per auction, ± 2 standard errors")
        yield "lost", figure


def _bids(result: Data, setting: str) -> Figure:
    scenario = result["scenario"]
    unit = "auction" if "auctions" in scenario else "round"
    by_agent = {
        name: list(rows) for name, rows in itertools.groupby(result["bids"], lambda row: row["agent"])
    }
    shown = [agent for agent in scenario["agents"] if agent["strategy"]["name"] != "truthful"] or scenario[
        "agents"
    ]
    figure, grid = panels(min(len(shown), MOST_PANELS), f"Bids over time. {setting}", sharey=True)
    for axes, agent in zip(grid, shown, strict=False):
        rows = by_agent[agent["name"]]
        times, marker = column(rows, unit), "o" if len(rows) == 1 else ""
        axes.plot(times, column(rows, "bid"), color=BLUE, marker=marker, label="mean bid")
        axes.plot(
            times,
            column(rows, "type"),
            ":",
            color="black",
            marker=marker,
            label=f"true {sentences.type_word(scenario)}",
        )
        title = f"{short(agent['name'], 16)}: {agent['strategy']['name'].rpartition(':')[2]}"
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set(xlabel=unit, ylabel="bid")
    legend_below(figure)
    return figure


def of_game(result: Data) -> Iterator[tuple[str, Figure]]:
    agents, labels = result["agents"], [short(label, 24) for label in result["strategies"]]
    count, others = len(labels), " with the other players truthful" * (len(agents) > 2)
    rows = result["profiles"][:: count ** (len(agents) - 2)]
    figure, grid = panels(3, f"Mean payoffs{others}. {sentences.setting(result['scenario'])}", sharey=True)
    figure.set_size_inches(5 + 1.8 * count, 2.6 + 0.5 * count)
    tables = [(f"payoff of {short(agents[i], 16)}", [row["payoffs"][i] for row in rows]) for i in (0, 1)]
    for axes, (title, cells) in zip(
        grid, [*tables, ("regret (0 at an equilibrium)", [row["regret"] for row in rows])], strict=True
    ):
        means = column(cells, "mean").reshape(count, count)
        axes.imshow(means, cmap="Blues", aspect="auto")
        for (i, j), mean in np.ndenumerate(means):
            colour = "white" if mean > 0.4 * means.min() + 0.6 * means.max() else "black"
            axes.text(j, i, f"{mean:.3g}", ha="center", va="center", fontsize=8, color=colour)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_xticks(range(count), labels, rotation=35, ha="right", parse_math=False)
        axes.set_xlabel(f"strategy of {short(agents[1], 16)}", parse_math=False)
    grid[0].set_yticks(range(count), labels, parse_math=False)
    grid[0].set_ylabel(f"strategy of {short(agents[0], 16)}", parse_math=False)
    yield "game", figure
