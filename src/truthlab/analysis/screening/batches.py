"""Estimates from a batch of pulls. A block's sum is drawn whole, and arms go a chunk at a time."""

import numpy as np
from numpy.random import Generator

from truthlab.markets.arrays import Floats, Ints
from truthlab.mechanisms.ppr import Batch

CHUNK = 4096


def block_sums(rates: Floats, batch: Batch, rng: Generator) -> Ints:
    """Shape (arms, blocks)."""
    return rng.binomial(batch.size, rates[:, None], (len(rates), batch.blocks))


def median(sums: Ints) -> Ints:
    """Over the last axis, whose length is odd."""
    return np.sort(sums)[..., sums.shape[-1] // 2].copy()  # a view would keep every block alive


def medians(rates: Floats, batch: Batch, rng: Generator) -> Ints:
    """Each arm's median of means, times the size of a block."""
    return np.concatenate([median(block_sums(chunk, batch, rng)) for chunk in _chunks(rates)])


class Prefixes:
    """The block sums of every prefix of some arms.

    Only those at the ends of chunks are kept, with the last chunk. Any other is drawn again from its seed.
    """

    def __init__(self, rates: Floats, batch: Batch, rng: Generator) -> None:
        self._chunks, self._batch = _chunks(rates), batch
        self._seeds = rng.integers(2**63, size=len(self._chunks))
        totals = []
        for chunk in range(len(self._chunks)):
            self._last = self._draw(chunk)
            totals.append(self._last.sum(axis=0))
        self._ends = np.cumsum(totals, axis=0)
        self.whole: Ints = self._ends[-1]

    def shortest(self, target: float) -> int | None:
        """The length of the shortest prefix whose median block sum reaches `target`, if any does."""
        chunk = int(np.searchsorted(median(self._ends), target))
        if chunk == len(self._chunks):
            return None
        sums = self._last if chunk == len(self._chunks) - 1 else self._draw(chunk)
        within = sums.cumsum(axis=0) + (self._ends[chunk - 1] if chunk else 0)
        return chunk * CHUNK + int(np.searchsorted(median(within), target)) + 1

    def _draw(self, chunk: int) -> Ints:
        return block_sums(self._chunks[chunk], self._batch, np.random.default_rng(self._seeds[chunk]))


def _chunks(rates: Floats) -> list[Floats]:
    return [rates[start : start + CHUNK] for start in range(0, len(rates), CHUNK)]
