"""One play of a crowd, grid or posted-price mechanism, round by round."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from truthlab.report import sentences
from truthlab.report.plots.style import BLUE, VERMILION, column, panels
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


def figures(result: Data) -> Iterator[tuple[str, Figure]]:
    rows = result["trace"]
    if not rows:
        return
    panel_of = {key: label for label, keys in SHARED.items() for key in keys}
    labels = dict.fromkeys(panel_of.get(key, key) for key in rows[0] if key != "round")
    figure, grid = panels(len(labels), f"The first realization. {sentences.setting(result['scenario'])}")
    figure.set_figwidth(9.5)
    for axes, label in zip(grid, labels, strict=True):
        for key, colour, dashes in zip(
            SHARED.get(label, (label,)), (BLUE, VERMILION), ("-", "--"), strict=False
        ):
            style, name = "." if key in SCATTERED else dashes, key.removesuffix("_so_far").replace("_", " ")
            axes.plot(
                column(rows, "round"),
                column(rows, key),
                style,
                color=colour,
                linewidth=1.1,
                markersize=3,
                label=name,
            )
        axes.set(xlabel="round", ylabel=label.replace("_", " "))
        if label in SHARED:
            axes.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    yield "trace", figure
