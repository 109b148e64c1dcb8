"""Gives a play the global generators of `random` and NumPy, and tells whether it drew from any."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

_lock = threading.RLock()  # they are global, and a cluster's worker may play on several threads
_legacy: Any = np.random  # libraries still draw from it
GLOBAL = {"random": random.seed.__self__, "numpy": _legacy.random.__self__}  # type: ignore[attr-defined]
_bits = np.random.MT19937(0)  # stands in for NumPy's global one, which the user may have replaced


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """Put the user's own states back afterwards."""
    with _lock:
        states = saved()
        try:
            yield
        finally:
            restore(states)


def saved() -> tuple[Any, ...]:
    return random.getstate(), _legacy.get_bit_generator(), _legacy.get_state(legacy=False)


def restore(states: tuple[Any, ...]) -> None:
    random.setstate(states[0])
    _legacy.set_bit_generator(states[1])
    _legacy.set_state(states[2])


def seed_globals(seed: int) -> None:
    random.seed(seed)
    _legacy.set_bit_generator(_bits)
    _legacy.seed([seed % 2**32, seed >> 32, 1])  # unlike the seed of `random`, whose algorithm is the same


class Seeded:
    """The play's own generator, with both global ones seeded too."""

    def __init__(self, seed: int) -> None:
        seed_globals(seed)
        self.rng, self._seed = np.random.default_rng(seed), seed
        self._unused = self._state()

    def were_used(self) -> bool:
        """At the end of the play, since it disturbs the global ones."""
        following = _next_numbers()
        seed_globals(self._seed)
        return following != _next_numbers() or self._state() != self._unused

    def _state(self) -> tuple[Any, int]:
        bits: Any = self.rng.bit_generator
        return bits.state, bits.seed_seq.n_children_spawned


def _next_numbers() -> tuple[float, float]:
    return random.random(), _legacy.random()
