"""What does truthfulness cost? Run `python -m studies.truthfulness`."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import truthlab
from studies.methods.estimates import Estimate
from studies.methods.markets import RATES, VALUES, Data, ads
from studies.methods.page import BLUE, GREEN, GREY, VERMILION, Row, publish

ROUNDS = 500
LEARNERS = ("greedy", "ucb1", "psi_ucb", "ucb_normal", "kl_ucb", "bayes_ucb", "thompson")
SEPARATED = ("known_rates", "explore_then_commit", "delta_ucb")
MECHANISMS = (
    *((rule, "second_price") for rule in (*SEPARATED, *LEARNERS)),
    ("cascade_vcg", "vcg"),
    *((rule, "resampling") for rule in (*LEARNERS, "new_cb")),
    ("known_rates", "first_price"),
)
STYLES = {
    "second_price": (VERMILION, "o"),
    "resampling": (BLUE, "s"),
    "vcg": (GREEN, "D"),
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
    tried = audit(market, seed=1, realizations=30, bids=[n / 20 for n in range(1, 21)])["gains"]
    lie = max((each for each in tried if (each["agent"], each["bid"]) not in truths), key=lambda e: e["mean"])
    fresh = audit(market, seed=2, realizations=300, agents=[lie["agent"]], bids=[lie["bid"]])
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
        "audit": {"search": 0, "max_samples": 1, **options},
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


def figure(points: list[Point]) -> Figure:
    drawing = Figure(figsize=(9.5, 6), layout="constrained")
    axes = drawing.subplots()
    axes.axhline(0, color="black", linewidth=0.8)
    for payment, (colour, marker) in STYLES.items():
        own = [point for point in points if point.payment == payment]
        (x, dx), (y, dy) = (np.array([getattr(point, key) for point in own]).T for key in ("regret", "gain"))
        axes.errorbar(x, y, 2 * dy, 2 * dx, marker, color=colour, markeredgecolor="black", label=payment)
    for point in points:
        # Points on the zero line crowd each other, so their names hang below it.
        above = point.gain.mean > 1
        place = (
            {"xytext": (6, 4)} if above else {"xytext": (0, -9), "rotation": 90, "ha": "center", "va": "top"}
        )
        where = point.regret.mean, point.gain.mean
        axes.annotate(point.rule, where, textcoords="offset points", fontsize=9, **place)
    highest = max(point.gain.mean for point in points)
    axes.set_ylim(-0.4 * highest, 1.1 * highest)
    axes.set(xlabel="Mean welfare regret, when all bid the truth", ylabel="Mean gain of the best lie")
    axes.legend(title="Payment")
    return drawing


if __name__ == "__main__":
    measured = [measure(*mechanism) for mechanism in MECHANISMS]
    publish("truthfulness", figure(measured), points=map(row, measured))
