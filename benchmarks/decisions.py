"""From no scenario to a decision: the manual's commands, the search for the worst market, and sweeps.

It prints all of those, or the ones whose functions are named. Run it on an idle machine.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import production
from scipy.optimize import differential_evolution
from timing import peak_megabytes, row, table

import truthlab

ROOT = Path(__file__).parents[1]
ON_AVERAGE = {"properties": ["stochastic_ic"], "types": "stated"}
VALUES, RATES = (0.1, 1.0), (0.1, 0.9)
GENERATIONS = 12  # of 60 exact audits each. Its own rule for stopping takes far longer.
PULLS = [1, 2, 4, 8, 16, 32, 64]


def class_of(page):
    return re.search(r'title="mine.py"\n(.*?)```', (ROOT / page).read_text(), re.DOTALL)[1]


def commands():
    table("`truthlab audit`, with no scenario", "Seconds, the median of 5")
    observe = "    def observe(self, t, agent, reward):\n"
    mended = class_of("docs/tutorial.md").replace(
        observe, f"{observe}        if t > len(self.turns): return\n"
    )
    for name, code in {"Greedy": class_of("README.md"), "TryThenRank": mended}.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "mine.py").write_text(code)
            command, times = [sys.executable, "-m", "truthlab", "audit", f"mine.py:{name}"], []
            for _ in range(5):
                began = time.perf_counter()
                subprocess.run(command, cwd=folder, capture_output=True, check=True)
                times.append(time.perf_counter() - began)
        row(name, f"{statistics.median(times):.1f}")


def two_ads(rule, numbers, **audit):
    agents = [{"name": name, "value": numbers[i], "rate": numbers[2 + i]} for i, name in enumerate("ab")]
    mechanism = {"allocation": rule}
    return {
        "market": "ads",
        "rounds": 6,
        "mechanism": mechanism,
        "agents": agents,
        "audit": ON_AVERAGE | audit,
    }


def exact_gain(scenario):
    scenario["audit"] |= {"method": "exact", "shrink": False}
    return truthlab.audit(scenario, workers=1).to_dict()["verdicts"]["stochastic_ic"]["gain"]


def loss(numbers, rule):
    return -exact_gain(two_ads(rule, numbers.tolist()))


def evolution():
    """Both search the same ranges, and the gain of each one's market is that of an exact audit."""
    table("Rule", "Our gain", "Seconds", "Differential evolution's", "Seconds")
    bounds = [VALUES, VALUES, RATES, RATES]
    for rule in ("greedy", "ucb1"):
        ranges = two_ads(rule, [{"uniform": list(each)} for each in bounds], market="worst")
        for _ in range(2):  # the first may compile
            began = time.process_time()
            worst = truthlab.audit(ranges, workers=1).to_dict()["worst"]["scenario"]
            ours = time.process_time() - began
        gain, began = exact_gain(worst), time.process_time()
        found = differential_evolution(loss, bounds, (rule,), maxiter=GENERATIONS, polish=False, rng=0)
        row(
            f"`{rule}`",
            f"{gain:.4f}",
            f"{ours:.1f}",
            f"{-found.fun:.4f}",
            f"{time.process_time() - began:.0f}",
        )


def ingredients():
    keys = {"mechanism.allocation.pricing": ["gsp", "vcg"], "mechanism.allocation.learn": [True, False]}
    began = time.perf_counter()
    print(truthlab.audit(production.small() | {"sweep": keys}))
    print(f"{time.perf_counter() - began:.0f} seconds")


def choice(seeds=20):
    ads = zip("abc", (0.9, 0.8, 0.7), (0.3, 0.5, 0.4), strict=True)
    scenario = {
        "market": "ads",
        "rounds": 500,
        "mechanism": {"allocation": {"name": "explore_then_commit"}},
        "agents": [{"name": name, "value": value, "rate": rate} for name, value, rate in ads],
        "sweep": {"mechanism.allocation.pulls": PULLS},
    }
    points = truthlab.run(scenario | {"realizations": 100_000}, workers=1).to_dict()["sweep"]["points"]
    table("Chosen by", "At each of `pulls`", f"Within 2% of the best, of {seeds} seeds", "Seconds a sweep")
    for figure in ("welfare", "revenue"):
        means, began = [point[figure]["mean"] for point in points], time.process_time()
        asked = scenario | {"sweep": scenario["sweep"] | {"choose": figure}, "audit": ON_AVERAGE}
        sweeps = (truthlab.audit(asked | {"seed": 1 + n}, workers=1).to_dict()["sweep"] for n in range(seeds))
        near = sum(
            each["chosen"] is not None and means[each["chosen"]] >= 0.98 * max(means) for each in sweeps
        )
        row(figure, [round(mean, 1) for mean in means], near, f"{(time.process_time() - began) / seeds:.1f}")


def platform():
    began = time.perf_counter()
    print(truthlab.audit(production.full()))
    print(f"{time.perf_counter() - began:.0f} seconds, and {peak_megabytes():.0f} MB in the first process")


if __name__ == "__main__":
    for section in (commands, evolution, ingredients, choice, platform):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
