"""What does truthfulness cost? Run `python -m studies.truthfulness`."""

from typing import NamedTuple

from matplotlib.figure import Figure

import truthlab
from studies.methods.estimates import Estimate
from studies.methods.markets import RATES, VALUES, Data, ads
from studies.methods.page import BLUE, GREEN, VERMILION, Row, publish

ROUNDS = 500
LEARNERS = ("greedy", "ucb1", "psi_ucb", "ucb_normal", "kl_ucb", "bayes_ucb", "thompson")
SEPARATED = ("known_rates", "explore_then_commit", "delta_ucb")
MECHANISMS = (
    *((rule, "second_price") for rule in (*SEPARATED, *LEARNERS)),
    ("cascade_vcg", "vcg"),
    *((rule, "resampling") for rule in (*LEARNERS, "new_cb")),
    ("known_rates", "first_price"),
)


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
