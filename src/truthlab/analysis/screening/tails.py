"""The far arms of an endless sequence. In a batch only finitely many pay, and just those are drawn."""

import numpy as np
from numpy.random import Generator

from truthlab.analysis.screening.batches import median
from truthlab.markets.arrays import Floats, Ints
from truthlab.mechanisms.ppr import Batch
from truthlab.scenarios.sequences import Endless


def rewards(sequence: Endless, head: int, batch: Batch, rng: Generator) -> tuple[Floats, Ints]:
    """The position and the block of each reward that the arms after `head` pay.

    A pull that takes a Poisson number of hits, with mean -ln(1 - p), is hit with chance p, and then
    pays. Hits are scattered under a multiple of the sequence's curve, and thinned to that mean.
    """
    top = sequence.rate(head)
    multiple = -np.log1p(-top) / top
    hits = rng.poisson(batch.pulls * multiple * sequence.area_after(head))
    points = sequence.leaving(1 - rng.random(hits), head)
    positions = np.floor(points) + 1
    kept = rng.random(hits) * multiple * sequence.rate(points) < -np.log1p(-sequence.rate(positions))
    # Complex numbers sort as pairs, so this counts two hits on one pull once.
    paid = np.unique(positions[kept] + 1j * rng.integers(batch.pulls, size=kept.sum()))
    return paid.real, paid.imag.astype(np.int64) // batch.size


def medians(sequence: Endless, head: int, batch: Batch, rng: Generator) -> tuple[Floats, Ints]:
    """The positions and median block sums of the arms after `head` that could have one above 0."""
    positions, blocks = rewards(sequence, head, batch, rng)
    payers, counts = np.unique(positions, return_counts=True)
    frequent = payers[2 * counts > batch.blocks]
    theirs = np.isin(positions, frequent)
    sums = np.zeros((len(frequent), batch.blocks), dtype=np.int64)
    np.add.at(sums, (np.searchsorted(frequent, positions[theirs]), blocks[theirs]), 1)
    return frequent, median(sums)


def total(sequence: Endless, head: int, but: Floats, batch: Batch, rng: Generator) -> Ints:
    """Each block's sum over all arms after `head`, but for some positions."""
    positions, blocks = rewards(sequence, head, batch, rng)
    return np.bincount(blocks[~np.isin(positions, but)], minlength=batch.blocks)
