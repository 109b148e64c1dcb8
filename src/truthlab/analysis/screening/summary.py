"""Runs an algorithm on each realization, and sums up."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from truthlab.analysis.screening.arms import Arms
from truthlab.analysis.screening.baselines import median_elimination, uniform
from truthlab.analysis.screening.mab_ppr import mab_ppr
from truthlab.analysis.statistics import Moments, number, reported
from truthlab.markets.streams import Purpose, generator
from truthlab.progress import track
from truthlab.scenarios.screening import Screening

ALGORITHMS = {"mab_ppr": mab_ppr, "uniform": uniform, "median_elimination": median_elimination}
COLUMNS = ("pulls", "arms_left", "weight_left", "weight_removed", "cost")
SLACK = 1e-12  # so that an arm exactly epsilon below the best counts as a success


def screen(screening: Screening) -> dict[str, Any]:
    """The body of the result. docs/screening.md lists the keys."""
    spec, sequence = screening.spec, screening.sequence
    everyone = Arms(np.arange(float(len(screening.rates))), screening.rates, sequence)
    best = float(everyone.rates.max(initial=sequence.first if sequence else 0.0))
    algorithm, rng = ALGORITHMS[spec.screen.algorithm], generator(spec.seed, Purpose.SCREEN)

    returned: Counter[int] = Counter()
    outcomes = np.zeros((spec.realizations, 2))
    # For each step, how many realizations reached it, and their sums of COLUMNS.
    tallies: dict[tuple[str, int], Any] = defaultdict(lambda: np.zeros(1 + len(COLUMNS)))
    for realization in track(range(spec.realizations), "Screening", spec.realizations):
        left, weight, cost = everyone, everyone.weight, 0.0
        for iteration, (stage, pulls, left) in enumerate(algorithm(everyone, spec.screen, rng), 1):
            before, weight = weight, left.weight
            cost += pulls * before
            step = stage, iteration if stage == "elimination" else 0
            tallies[step] += (1, pulls, left.count, weight, max(before - weight, 0.0), pulls * before)
        returned[int(left.numbers[0])] += 1
        outcomes[realization] = left.rates[0] >= best - spec.screen.epsilon - SLACK, cost

    chosen, times = returned.most_common(1)[0]
    moments = Moments.of(outcomes)
    return {
        "chosen": screening.name(chosen),
        "chosen_share": times / spec.realizations,
        "success": reported(moments.mean[0], moments.stderr[0]),
        "cost": reported(moments.mean[1], moments.stderr[1]),
        "guaranteed": spec.screen.scale >= 1,
        "arms": None if sequence else len(everyone.rates),
        "total_weight": everyone.weight,
        "best_rate": best,
        "iterations": [
            {"iteration": row, "stage": stage, "reached": float(reached) / spec.realizations}
            | {column: number(total / reached) for column, total in zip(COLUMNS, totals, strict=True)}
            for row, ((stage, _), (reached, *totals)) in enumerate(sorted(tallies.items()), 1)
        ],
    }
