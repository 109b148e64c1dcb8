"""How long a decided verdict takes on one core, in markets like real ones.

`python benchmarks/deciding.py` prints the table of docs/performance.md. To play only some markets, name their
functions. The click log is the Open Bandit Dataset's men.csv.gz, whose path is taken from CLICK_LOG.
"""

import os
import statistics
import sys
import time
import tomllib
from pathlib import Path

import production
from timing import row, table

import truthlab

ROOT = Path(__file__).parents[1]
LOW_RATES = zip((0.9, 0.8, 0.7, 0.6, 0.5), (0.012, 0.010, 0.008, 0.011, 0.009), strict=True)
RARE_CLICKS = {
    "market": "ads",
    "rounds": 10_000,
    "mechanism": {"allocation": "ucb1"},
    "agents": [{"name": f"a{i}", "value": value, "rate": rate} for i, (value, rate) in enumerate(LOW_RATES)],
}
ON_AVERAGE = {"audit": {"properties": ["stochastic_ic"]}}
UCB1 = {"mechanism": {"allocation": f"{ROOT}/examples/ucb1.py:Ucb1"}}


def timed(scenario):
    began = time.process_time()
    result = truthlab.audit(scenario, workers=1).to_dict()
    return result["verdicts"]["stochastic_ic"], time.process_time() - began


def audited(label, scenario):
    verdict, seconds = timed(scenario)
    status = "within tolerance" if verdict["within_tolerance"] else verdict["status"]
    row(label, status, f"{verdict['gain']:.3g}", f"{seconds:.1f}")


def bundled():
    audited("`ucb-second-price`", "ucb-second-price")


def rare_clicks():
    audited("5 ads at rates of 1%, 10,000 rounds, `ucb1`", RARE_CLICKS)
    audited("The same, `stochastic_ic` alone", RARE_CLICKS | ON_AVERAGE)


def tolerance():
    truthful = {"mechanism": {"allocation": "explore_then_commit"}}
    truthlab.audit(RARE_CLICKS | truthful | {"realizations": 100}, workers=1, engine="compiled")  # to compile
    audited("The same, `explore_then_commit`", RARE_CLICKS | truthful)
    audited('That, to a tolerance of "5%"', RARE_CLICKS | truthful | {"audit": {"tolerance": "5%"}})


def forty():
    agents = [{"name": "ad", "count": 40, "value": {"uniform": [0.2, 1]}, "rate": {"beta": [2, 8]}}]
    audited("40 ads, 1,000 rounds, `ucb1`", RARE_CLICKS | {"rounds": 1_000, "agents": agents})


def click_log():
    if path := os.environ.get("CLICK_LOG"):
        example = tomllib.loads((ROOT / "docs/examples/open-bandit.toml").read_text())
        example["rewards"]["file"] = path
        audited("The Open Bandit example", example)


def classes():
    example = tomllib.loads((ROOT / "examples/ucb1.toml").read_text()) | UCB1
    audited("UCB1 as a class, 3 ads, 1,000 rounds", example)
    audited("The same, `stochastic_ic` alone", example | ON_AVERAGE)
    audited("That class at rates of 1%, `stochastic_ic` alone", RARE_CLICKS | UCB1 | ON_AVERAGE)


def three_slots(seeds=20):
    verdicts, seconds = zip(*(timed(production.small() | {"seed": n}) for n in range(seeds)), strict=True)
    status = f"violated for {sum(each['status'] == 'violated' for each in verdicts)} of {seeds} seeds"
    gain = statistics.median(each["gain"] for each in verdicts)
    row("A class of three slots, medians", status, f"{gain:.3g}", f"{statistics.median(seconds):.1f}")
    audited("Its truthful version", production.small(pricing="vcg", learn=False))


if __name__ == "__main__":
    table("Audit", "On average", "Best lie's mean gain", "CPU seconds")
    truthlab.audit("ucb-second-price", workers=1)  # which compiles the commonest kernel
    for market in (bundled, rare_clicks, tolerance, forty, click_log, classes, three_slots):
        if market.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            market()
