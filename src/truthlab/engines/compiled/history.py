"""What this process has played so far, which tells when a kernel is worth compiling.

A kernel plays the same bits interpreted, compiled and in lanes, so no result depends on this. Each slower way
is kept up until it has cost about as much as compiling the next would, which about doubles the wait at worst.
"""

import weakref
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

from truthlab.scenarios.scenario import Scenario

# In agents x rounds. One takes some 5 microseconds interpreted, 10 nanoseconds compiled, and 1 in lanes.
LOADING, COMPILING = 50_000, 800_000
LANES_IN_ONE_CALL, LANES_IN_ALL = 20_000_000, 200_000_000


@dataclass
class Usage:
    """Of one kernel, with one kind of rule and payment."""

    work: int = 0
    is_compiled: bool = False

    def interprets(self, work: int, is_on_disk: Callable[[], bool]) -> bool:
        before, after = self.work, self.work + work
        if self.is_compiled or after > COMPILING or (before <= LOADING < after and is_on_disk()):
            return False
        self.work = after
        return True

    def earns_lanes(self, plain: "Usage", work: int, fills_vector: bool) -> bool:
        """Lanes compile as quickly as the `plain` kernel, which a small job may need for its other calls."""
        if not fills_vector:
            plain.work += work
            return self.is_compiled and not plain.is_compiled and plain.work < LANES_IN_ALL
        self.work += work
        least = LANES_IN_ONE_CALL // (1 if plain.is_compiled else 10)
        return self.is_compiled or work >= least or self.work >= LANES_IN_ALL


_histories: MutableMapping[type, dict[Any, Usage]] = weakref.WeakKeyDictionary()


def history_of(scenario: Scenario, *kernel: Any) -> Usage:
    rule, payment = scenario.mechanism.rule, scenario.mechanism.payment
    return _histories.setdefault(type(rule), {}).setdefault((payment.name, *kernel), Usage())
