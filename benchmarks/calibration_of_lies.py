"""How often a further property, or a value maximiser's audit, reports a violation where there is none.

`python benchmarks/calibration_of_lies.py [seeds]` prints that table of docs/calibration.md.
"""

import sys
from pathlib import Path

from calibration import HORIZON, NEAR, market, resampling, row, table

import truthlab

SEEDS = 200
EFFORT = {"search": 10, "max_samples": 1_000}
LOTTERY = f"{Path(__file__).with_name('fair_lottery.py')}:price"
ETC = {"name": "explore_then_commit", "pulls": 1}
PRIOR = {"rival": {"uniform": [0.5, 1]}, "realizations": 20, "bids": NEAR}


def lottery(mean, allocation="known_rates", **more):
    return market(allocation, {"name": LOTTERY, "mean": mean}, 10, **PRIOR | more)


def each_with(scenario, **keys):
    return scenario | {"agents": [agent | keys for agent in scenario["agents"]]}


def maximising(scenario):
    return each_with(scenario, objective="value")


EVEN = {"rates": (0.5, 0.5)}
OWNED = each_with(lottery(0.8, rival=0.8, bids=None, **EVEN), owner="one")
OWNED["agents"].append({"name": "c", "value": 0.7, "rate": 0.5})
BUDGETED = each_with(lottery(0.8, rival=0.61, bids=None, **EVEN), budget=3)
BUDGETED["audit"]["keep_strategy"] = True

# Under a lottery at the agent's value, no bid changes its mean utility. At 0, no report does.
TRUTHFUL = [
    ("dynamic_ic", "A lottery around the liar's value", lottery(0.8, rival=0.9, rates=(0.5, 0.5))),
    ("dynamic_ic", "`explore_then_commit`, a close rival", market(ETC, None, 10, 20, (0.5, 0.5), 0.79, NEAR)),
    ("feedback_ic", "A lottery around 0", lottery(0.0, rival=0.61)),
    ("bayesian_ic", "A lottery around the liar's value", lottery(0.8, rates=(0.5, 0.5), bids=5)),
    ("bayesian_ic", "`ucb1`, `resampling`, lies within 1%", market(HORIZON, resampling(0.01), 10, **PRIOR)),
    ("owner_ic", "A lottery around both ads' value", OWNED),
    ("budget_ic", "A lottery around the liar's value", BUDGETED),
    # An overbid wins every click, and only just misses the target. Underbids under `ucb1` lose clicks.
    (
        "stochastic_ic",
        "Value: a lottery just over the target",
        maximising(lottery(0.8002, rival=0.9, bids=[1], **EVEN)),
    ),
    (
        "stochastic_ic",
        "Value: `ucb1`, underbids within 1%",
        maximising(market("ucb1", None, 30, bids=NEAR[:2])),
    ),
]


def verdict(name, scenario, seed):
    audit = scenario["audit"] | EFFORT | {"properties": [name]}
    return truthlab.audit(scenario | {"seed": seed, "audit": audit}, workers=1).to_dict()["verdicts"][name]


def false_violations(seeds):
    table("Property", "Mechanism", f"Violated, of {seeds}", "Seemed to gain")
    for name, label, scenario in TRUTHFUL:
        found = [verdict(name, scenario, seed) for seed in range(seeds)]
        counts = sum(each["status"] == "violated" for each in found), sum(each["gain"] > 0 for each in found)
        row(f"`{name}`", label, *counts)


if __name__ == "__main__":
    false_violations(int(sys.argv[1]) if sys.argv[1:] else SEEDS)
