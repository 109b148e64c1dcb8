"""What screening costs against the number of arms, and what `scale` trades away.

Run it as `python benchmarks/screening.py`. It prints the tables of docs/screening.md and draws its figure.
"""

import time
from pathlib import Path

from truthlab.analysis.screening import screen
from truthlab.report.plots.style import GREY, SERIES, column, legend_below, panels
from truthlab.scenarios.screening import Screening

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "screening.png"
ALGORITHMS = ("mab_ppr", "uniform", "median_elimination")
DELTA = 0.05
SIZES = {100: 200, 1000: 100, 10_000: 20, 100_000: 5, 1_000_000: 3}  # arms: realizations
SCALES = (1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)


def one_among(others, rate, best):
    return [{"name": "other", "count": others, "rate": rate}, {"name": "best", "rate": best}]


# With epsilon = 0.1, only the best arm is a success in any of these.
CLOSE = one_among(199, 0.399, 0.5)
FIELDS = {
    "Easy: 0.9 among 199 of 0.1": one_among(199, 0.1, 0.9),
    "Close: 0.5 among 199 of 0.399": CLOSE,
    "Close, few: 0.5 among 9 of 0.399": one_among(9, 0.399, 0.5),
    "Close, light: 0.102 among 499 of 0.001": one_among(499, 0.001, 0.102),
    "Endless: 0.3 / n^2": [{"name": "arm", "rate": 0.3, "endless": {"power": 2}}],
    "Endless: 0.5 beside 0.399 x 0.99^(n-1)": [
        {"name": "arm", "rate": 0.399, "endless": {"ratio": 0.99}},
        {"name": "best", "rate": 0.5},
    ],
}


def measure(agents, algorithm, realizations=1000, scale=1):
    table = {"algorithm": algorithm, "epsilon": 0.1, "delta": DELTA, "scale": scale}
    start = time.process_time()
    result = screen(Screening({"agents": agents, "screen": table, "realizations": realizations}, "benchmark"))
    return result | {"seconds": (time.process_time() - start) / realizations}


def cell(result):
    return f"{result['cost']['mean']:.2e} ({result['success']['mean']:.3g})"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def by_field():
    header("Arms", *ALGORITHMS)
    for name, agents in FIELDS.items():
        algorithms = ALGORITHMS[:1] if "endless" in agents[0] else ALGORITHMS
        cells = [cell(measure(agents, algorithm)) for algorithm in algorithms]
        row(name, *cells, *["-"] * (len(ALGORITHMS) - len(cells)))


def one_ahead(arms):
    return [{"name": "other", "count": arms - 1, "total_weight": 4.5}, {"name": "best", "rate": 0.5}]


def all_equal(arms):
    return [{"name": "arm", "count": arms, "total_weight": 5}]


def by_size(field):
    header(
        f"Arms, {field.__name__.replace('_', ' ')}",
        "Realizations",
        *ALGORITHMS,
        "Seconds a realization, mab_ppr",
    )
    rows = []
    for arms, realizations in SIZES.items():
        rows.append({algorithm: measure(field(arms), algorithm, realizations) for algorithm in ALGORITHMS})
        seconds = rows[-1]["mab_ppr"]["seconds"]
        row(f"{arms:,}", str(realizations), *map(cell, rows[-1].values()), f"{seconds:.2g}")
    costs = column(rows, "mab_ppr", "cost", "mean")
    print(f"\nThe greatest cost of mab_ppr is {costs.max() / costs.min():.2f} times its least.")
    return rows


def by_scale():
    header("Scale", *ALGORITHMS)
    rows = []
    for scale in SCALES:
        rows.append({algorithm: measure(CLOSE, algorithm, scale=scale) for algorithm in ALGORITHMS})
        row(f"{scale:g}", *map(cell, rows[-1].values()))
    return rows


def draw(sizes, scales):
    figure, (size, scale, trade) = panels(3, "Screening paid per reward, with epsilon = 0.1 and delta = 0.05")
    for algorithm, style in zip(ALGORITHMS, SERIES, strict=False):
        size.loglog(list(SIZES), column(sizes, algorithm, "cost", "mean"), label=algorithm, **style)
        success = column(scales, algorithm, "success", "mean")
        scale.semilogx(SCALES, success, **style)
        trade.semilogx(column(scales, algorithm, "cost", "mean"), success, **style)
    size.set(title="Total weight 5, one arm ahead, scale 1", xlabel="arms", ylabel="cost")
    for axes, across in ((scale, "scale"), (trade, "cost, as scale varies")):
        axes.axhline(1 - DELTA, color=GREY, linewidth=0.8, linestyle=":", label="1 - delta")
        axes.set(title="200 close arms", xlabel=across, ylabel="success rate")
    for axes in figure.axes:
        axes.title.set_fontsize(10)
    legend_below(figure)
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PICTURE, dpi=150)


if __name__ == "__main__":
    print("Each cell is the mean cost, with the success rate in brackets.")
    by_field()
    by_size(all_equal)
    draw(by_size(one_ahead), by_scale())
