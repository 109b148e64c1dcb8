"""How often `dynamic_ic`, `feedback_ic` and `bayesian_ic` convict a mechanism that has them.

`python benchmarks/calibration_of_lies.py [seeds]` prints the table of docs/studies/finding-lies.md.
"""

import sys
from pathlib import Path

from calibration import HORIZON, NEAR, market, resampling

import truthlab

SEEDS = 200
EFFORT = {"search": 10, "max_samples": 1_000}
LOTTERY = f"{Path(__file__).with_name('fair_lottery.py')}:price"
ETC = {"name": "explore_then_commit", "pulls": 1}
PRIOR = {"rival": {"uniform": [0.5, 1]}, "realizations": 20, "bids": NEAR}


def lottery(mean, allocation="known_rates", **more):
    return market(allocation, {"name": LOTTERY, "mean": mean}, 10, **PRIOR | more)


# Under a lottery at the agent's value, no bid changes its mean utility. At 0, no report does.
TRUTHFUL = [
    ("dynamic_ic", "A lottery around the liar's value", lottery(0.8, rival=0.9, rates=(0.5, 0.5))),
    ("dynamic_ic", "`explore_then_commit`, a close rival", market(ETC, None, 10, 20, (0.5, 0.5), 0.79, NEAR)),
    ("feedback_ic", "A lottery around 0", lottery(0.0, rival=0.61)),
    ("bayesian_ic", "A lottery around the liar's value", lottery(0.8, rates=(0.5, 0.5), bids=5)),
    ("bayesian_ic", "`ucb1`, `resampling`, lies within 1%", market(HORIZON, resampling(0.01), 10, **PRIOR)),
]


def verdict(name, scenario, seed):
    audit = scenario["audit"] | EFFORT | {"properties": [name]}
    return truthlab.audit(scenario | {"seed": seed, "audit": audit}, workers=1).to_dict()["verdicts"][name]


def false_convictions(seeds):
    print(f"| Property | Mechanism | Convicted, of {seeds} | Seemed to gain |\n|---|---|---|---|")
    for name, label, scenario in TRUTHFUL:
        found = [verdict(name, scenario, seed) for seed in range(seeds)]
        counts = sum(each["status"] == "violated" for each in found), sum(each["gain"] > 0 for each in found)
        print(f"| `{name}` | {label} | {counts[0]} | {counts[1]} |", flush=True)


if __name__ == "__main__":
    false_convictions(int(sys.argv[1]) if sys.argv[1:] else SEEDS)
