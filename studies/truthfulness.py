"""What does truthfulness cost? Run `python -m studies.truthfulness`."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import truthlab
from studies.methods.estimates import Estimate
from studies.methods.markets import RATES, VALUES, Data, ads
from studies.methods.page import Row, publish
from truthlab.report.plots.style import BLUE, GREY, VERMILION

ROUNDS = 500
GRID = [n / 20 for n in range(1, 21)]
LEARNERS = ("greedy", "ucb1", "ucb_normal", "kl_ucb", "bayes_ucb", "thompson")
SEPARATED = ("known_rates", "explore_then_commit", "delta_ucb")
MECHANISMS = (
    *((rule, "second_price") for rule in (*SEPARATED, *LEARNERS)),
    *((rule, "resampling") for rule in (*LEARNERS, "new_cb")),
    ("known_rates", "first_price"),
)
TICKS = (0, 1, 3, 10, 30, 100)
STYLES = {
    "second_price": (VERMILION, "o"),
    "resampling": (BLUE, "s"),
    "first_price": (GREY, "^"),
}


class Point(NamedTuple):
    rule: str
    payment: str
    regret: Estimate
    agent: str
    bid: float
    gain: Estimate
    verdict: str


def measure(rule: str, payment: str) -> Point:
    """Choose the best lie on one sample and measure it on another, as a maximum of noise is biased."""
    # Resampling is truthful if the rule is monotone, which on the round clock it may not be.
    clock = {"clock": "horizon"} if payment == "resampling" and rule in LEARNERS else {}
    market = ads(VALUES, RATES, ROUNDS, {"allocation": {"name": rule, **clock}, "payment": payment})
    truths = {(agent["name"], agent["value"]) for agent in market["agents"]}
    tried = audit(market, seed=1, realizations=30, bids=GRID, max_samples=1)["gains"]
    lie = max((each for each in tried if (each["agent"], each["bid"]) not in truths), key=lambda e: e["mean"])
    fresh = audit(
        market, seed=2, realizations=1000, agents=[lie["agent"]], bids=[lie["bid"]], max_samples=50_000
    )
    (gain,) = fresh["gains"]
    runs = 3000 if payment == "resampling" else 1000
    regret = truthlab.run(market | {"realizations": runs}, workers=1).to_dict()["regret"]
    status = fresh["verdicts"]["stochastic_ic"]["status"]
    gained = Estimate(gain["mean"], gain["stderr"])
    return Point(rule, payment, Estimate(**regret), lie["agent"], lie["bid"], gained, status)


def audit(market: Data, seed: int, realizations: int, **options: object) -> Data:
    settings = {
        "seed": seed,
        "realizations": realizations,
        "audit": {"types": "stated", "search": 0, **options},
    }
    return truthlab.audit(market | settings, workers=1).to_dict()


def row(point: Point) -> Row:
    return {
        "Rule": f"`{point.rule}`",
        "Payment": f"`{point.payment}`",
        "Regret": point.regret,
        "Best lie": f"{point.agent} bids {point.bid:g}",
        "Its mean gain": point.gain,
        "`stochastic_ic`": point.verdict,
    }


def place(point: Point) -> tuple[float, float]:
    return point.regret.mean, point.gain.mean


def figure(points: list[Point]) -> Figure:
    drawing = Figure(figsize=(9.5, 6), layout="constrained")
    axes = drawing.subplots()
    axes.axhline(0, color="black", linewidth=0.8)
    for payment, (colour, marker) in STYLES.items():
        own = [point for point in points if point.payment == payment]
        (x, dx), (y, dy) = (np.array([getattr(point, key) for point in own]).T for key in ("regret", "gain"))
        axes.errorbar(x, y, 2 * dy, 2 * dx, marker, color=colour, markeredgecolor="black", label=payment)
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks(TICKS, map(str, TICKS))
    highest = max(point.gain.mean for point in points)
    axes.set(xlim=(-0.1, 300), ylim=(-0.35 * highest, 1.08 * highest))
    for point in points:
        if point.verdict == "violated":
            axes.annotate(point.rule, place(point), (6, 5), textcoords="offset points", fontsize=9)
    # Points on the zero line crowd each other, so their names stand in a row below it.
    clean = sorted((point for point in points if point.verdict != "violated"), key=place)
    for point, x in zip(clean, np.linspace(0.1, 0.95, len(clean)), strict=True):
        line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.6, "relpos": (1, 1)}
        style = {"rotation": 35, "ha": "right", "va": "top", "fontsize": 9}
        axes.annotate(
            point.rule, place(point), (x, 0.16), textcoords="axes fraction", arrowprops=line, **style
        )
    axes.set(
        xlabel="Mean welfare regret, when all bid the truth (logarithmic beyond 1)",
        ylabel="Mean gain of the best lie",
    )
    axes.legend(title="Payment")
    return drawing


if __name__ == "__main__":
    measured = [measure(*mechanism) for mechanism in MECHANISMS]
    publish("truthfulness", figure(measured), points=map(row, measured))
