"""One play of a crowd, grid or posted-price mechanism, round by round."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from truthlab.report import sentences
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import BLUE, VERMILION, column
from truthlab.report.sentences import Data

# Series that share a panel, under its label. Any other has a panel of its own.
SHARED = {
    "load": ("load_shed", "shortage"),
    "cost so far": ("company_cost_so_far", "loss_so_far"),
    "money so far": ("worth_so_far", "paid_so_far"),
    "price": ("price_accepted", "best_fixed_price"),
    "sales so far": ("sales", "sales_at_best_fixed_price"),
    "hires so far": ("hires", "hires_at_best_fixed_price"),
}
SCATTERED = ("price_accepted", "load_shed")


def pictures(result: Data) -> Iterator[Picture]:
    if rows := result["trace"]:
        panel_of = {key: label for label, keys in SHARED.items() for key in keys}
        labels = (panel_of.get(key, key.replace("_", " ")) for key in rows[0] if key != "round")
        draws = {label.replace(" ", "_"): partial(_panel, rows, label) for label in labels}
        title = f"The first realization. {sentences.setting(result['scenario'])}"
        yield Picture("trace", title, draws, size=(9.5, 4.0))


def _panel(rows: list[Data], label: str, axes: Axes) -> None:
    keys = SHARED.get(label, (label.replace(" ", "_"),))
    for key, colour, dashes in zip(keys, (BLUE, VERMILION), ("-", "--"), strict=False):
        (line,) = axes.plot(column(rows, "round"), column(rows, key), "." if key in SCATTERED else dashes)
        line.set(color=colour, linewidth=1.1, markersize=3)
        if label in SHARED:
            line.set_label(key.removesuffix("_so_far").replace("_", " "))
    axes.set(xlabel="round", ylabel=label)
    if label in SHARED:
        axes.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
