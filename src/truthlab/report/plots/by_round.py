"""What a mechanism, a screening, a strategy or a lying policy does over time."""

import itertools
from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from truthlab.report import sentences
from truthlab.report.plots import names
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, GREY, TRUTH, VERMILION, column, heading
from truthlab.report.sentences import Data
from truthlab.report.views.screening import iteration

# Series of a trace that share a panel, under its label. Any other has a panel of its own.
SHARED = {
    "load": ("load_shed", "shortage"),
    "cost so far": ("company_cost_so_far", "loss_so_far"),
    "money so far": ("worth_so_far", "paid_so_far"),
    "price": ("price_accepted", "best_fixed_price"),
    "sales so far": ("sales", "sales_at_best_fixed_price"),
    "hires so far": ("hires", "hires_at_best_fixed_price"),
}
SCATTERED = ("price_accepted", "load_shed")
MOST_TICKS = 12


def trace(result: Data) -> Iterator[Picture]:
    """One play of a crowd, grid or posted-price mechanism."""

    def panel(label: str, axes: Axes) -> None:
        keys = SHARED.get(label, (label.replace(" ", "_"),))
        for key, colour, dashes in zip(keys, (BLUE, VERMILION), ("-", "--"), strict=False):
            (line,) = axes.plot(column(rows, "round"), column(rows, key), "." if key in SCATTERED else dashes)
            line.set(color=colour, linewidth=1.1, markersize=3)
            if label in SHARED:
                line.set_label(key.removesuffix("_so_far").replace("_", " "))
                axes.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes.set(xlabel="round", ylabel=label)

    if rows := result["trace"]:
        panel_of = {key: label for label, keys in SHARED.items() for key in keys}
        labels = (panel_of.get(key, key.replace("_", " ")) for key in rows[0] if key != "round")
        draws = {label.replace(" ", "_"): partial(panel, label) for label in labels}
        yield Picture("trace", "The first realization", draws, size=(9.5, 4.0))


def bids(result: Data) -> Iterator[Picture]:
    scenario, unit = result["scenario"], "auction" if "auctions" in result["scenario"] else "round"

    def panel(agent: Data, axes: Axes) -> None:
        rows, truth = own[agent["name"]], f"true {sentences.type_word(scenario)}"
        times, marker = column(rows, unit), "o" if len(rows) == 1 else ""
        axes.plot(times, column(rows, "bid"), color=BLUE, marker=marker, label="mean bid")
        axes.plot(times, column(rows, "type"), marker=marker, label=truth, **TRUTH)
        heading(axes, f"{labels[agent['name']]}: {agent['strategy']['name'].rpartition(':')[2]}")
        axes.set(xlabel=unit, ylabel="bid")

    if own := {name: list(rows) for name, rows in itertools.groupby(result["bids"], lambda x: x["agent"])}:
        labels = names.of_agents(scenario, names.NARROW)
        strategic = [agent for agent in scenario["agents"] if agent["strategy"]["name"] != "truthful"]
        draws = {agent["name"]: partial(panel, agent) for agent in strategic or scenario["agents"]}
        yield Picture("bids", "Bids over time", draws, share="y")


def policies(result: Data) -> Picture:
    scenario, draws = result["scenario"], {}

    def panel(name: str, found: Data, key: str, axes: Axes) -> None:
        # Nothing is reported of a round that is never won.
        rows = [row for row in found["policy"]["rounds"] if row[key] is not None]
        look: Data = {"drawstyle": "steps-mid", "marker": "o" if len(rows) <= 30 else "", "markersize": 3}
        (line,) = axes.plot(column(rows, "round"), column(rows, key), color=VERMILION, **look)
        heading(axes, f"{names.of_agents(scenario, names.NARROW)[found['agent']]}: {name}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if key == "lies":
            axes.set(xlabel="round", ylabel="chance of a lie", ylim=(-0.03, 1.03))
            return
        line.set(color=BLUE, label="the policy")
        of_bids = found["policy"]["of"] == "bid"
        rate = next(agent.get("rate") for agent in scenario["agents"] if agent["name"] == found["agent"])
        if isinstance(truth := found["type"] if of_bids else rate, float):
            axes.axhline(truth, label="the truth", **TRUTH)
        axes.set(xlabel="round", ylabel="mean bid" if of_bids else "share of wins reported a success")

    for name, verdict in result["verdicts"].items():
        if (found := verdict["finding"]) and found.get("policy"):
            draws[name] = partial(panel, name, found, "mean")
            if found["policy"]["rounds"][0]["lies"] is not None:
                draws[f"{name}_lies"] = partial(panel, name, found, "lies")
    return Picture("policy", "The lying policy, round by round", draws)


def screening(result: Data) -> Iterator[Picture]:
    """Where a screening's weight and cost go, iteration by iteration."""

    def panel(key: str, axes: Axes) -> None:
        places, left = range(len(rows)), column(rows, "weight_left")
        if key == "cost":
            axes.bar(places, column(rows, "cost"), color=GREY)
        else:
            hatched: Data = {"color": "white", "edgecolor": BLUE, "hatch": "////", "linewidth": 0.6}
            axes.bar(places, left, color=BLUE, label="weight left")
            axes.bar(places, column(rows, "weight_removed"), bottom=left, label="weight removed", **hatched)
        ticks = places[:: -(1 + len(rows) // MOST_TICKS)]  # from the end, so that the last is labelled
        axes.set_xticks(ticks, [iteration(rows[tick]) for tick in ticks])
        axes.set(xlabel="iteration, where it was reached", ylabel=f"mean {key}", xlim=(-1, len(rows)))
        axes.set_ylim(bottom=0)

    if rows := result["iterations"]:
        title = "Weight and cost" + ", with no guarantee as scale is below 1" * (not result["guaranteed"])
        yield Picture("screening", title, {key: partial(panel, key) for key in ("weight", "cost")})
