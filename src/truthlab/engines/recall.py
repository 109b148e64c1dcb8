"""Plays that need not be played again. A class gives the same answers to the same bids, coins and rewards.

An audit meets many: the truth beside each agent's lies, and tables that a search has changed only where no
winner looked. The checks that a class really repeats itself do not ask here.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from truthlab.markets.arrays import Floats, Ints

MOST_NUMBERS = 1_000_000


class _Played(NamedTuple):
    cells: Ints  # where in its table it looked
    found: Floats
    ledgers: Floats


class Recall:
    """A `key` stands for all but the contents of a play's table, which is None if the key draws it."""

    def __init__(self) -> None:
        self._played: dict[Hashable, _Played] = {}
        self._numbers = 0

    def ledgers(self, key: Hashable, table: Floats | None) -> Floats | None:
        known = self._played.get(key)
        if known is None or (table is not None and not np.array_equal(table.take(known.cells), known.found)):
            return None
        return known.ledgers

    def note(self, key: Hashable, table: Floats | None, cells: list[int], ledgers: Floats) -> None:
        seen = np.array(cells, dtype=np.int64)
        self._numbers += 2 * len(seen) + 2 * ledgers.size + 100  # the key and Python's objects too
        if self._numbers > MOST_NUMBERS:
            self._played, self._numbers = {}, 0
        self._played[key] = _Played(seen, np.empty(0) if table is None else table.take(seen), ledgers.copy())
