"""MAB-PPR, after Sabato: each iteration removes a share of the weight, however many arms hold it."""

import itertools

import numpy as np
from numpy.random import Generator

from truthlab.analysis.screening import tails
from truthlab.analysis.screening.arms import Arms, Step, Steps
from truthlab.analysis.screening.batches import Prefixes, median, medians
from truthlab.markets.arrays import Ints
from truthlab.mechanisms.ppr import KEPT_SHARE, MANY_ARMS, Batch, Schedule


def mab_ppr(arms: Arms, schedule: Schedule, rng: Generator) -> Steps:
    for iteration in itertools.count(1):
        if arms.count < MANY_ARMS:
            break
        ordering, weighing = schedule.ordering(iteration), schedule.weighing(iteration)
        pulls = ordering.pulls + weighing.pulls
        ordered, unlisted = _order(arms, ordering, weighing, rng)
        prefixes = Prefixes(ordered.rates, weighing, rng)
        total = int(median(prefixes.whole + unlisted))
        if total / weighing.size < schedule.negligible_weight:
            yield Step("elimination", pulls, ordered.only(slice(1)))
            return
        # The unlisted arms come last and go as one. If the cut falls among them, every arm stays.
        if kept := prefixes.shortest(KEPT_SHARE * total):
            arms = ordered.only(slice(kept))
        yield Step("elimination", pulls, arms)
    batch = schedule.selection(len(arms.rates))
    yield Step("selection", batch.pulls, arms.best_first(medians(arms.rates, batch, rng), rng).only(slice(1)))


def _order(arms: Arms, ordering: Batch, weighing: Batch, rng: Generator) -> tuple[Arms, Ints | int]:
    """The arms, best first; and what those of a sequence that go unlisted pay in the weighing."""
    sequence = arms.sequence
    if not sequence:
        return arms.best_first(medians(arms.rates, ordering, rng), rng), 0
    head = sequence.head(ordering.size)
    far, far_estimates = tails.medians(sequence, head, ordering, rng)
    positions = np.append(np.arange(1.0, head + 1), far)
    listed = Arms(
        np.append(arms.numbers, len(arms.numbers) - 1 + positions),
        np.append(arms.rates, sequence.rate(positions)),
    )
    estimates = np.append(medians(listed.rates[: len(arms.rates) + head], ordering, rng), far_estimates)
    return listed.best_first(estimates, rng), tails.total(sequence, head, far, weighing, rng)
