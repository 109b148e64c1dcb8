"""Gives a play the global generators of `random`, NumPy and PyTorch, and tells whether it drew from any."""

import contextlib
import random
import sys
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


def of_torch() -> list[Any]:
    """PyTorch's generator, if the user has imported it."""
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    return [] if generator is None else [generator]


def torch_state() -> bytes:
    return b"".join(each.get_state().numpy().tobytes() for each in of_torch())


def saved() -> tuple[Any, ...]:
    torch = [each.get_state() for each in of_torch()]
    return random.getstate(), _legacy.get_bit_generator(), _legacy.get_state(legacy=False), *torch


def restore(states: tuple[Any, ...]) -> None:
    random.setstate(states[0])
    _legacy.set_bit_generator(states[1])
    _legacy.set_state(states[2])
    for generator, state in zip(of_torch(), states[3:], strict=False):
        generator.set_state(state)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    _legacy.set_bit_generator(_bits)
    _legacy.seed([seed % 2**32, seed >> 32, 1])  # unlike the seed of `random`, whose algorithm is the same
    for generator in of_torch():
        generator.manual_seed(seed)


def globals_were_used(seed: int) -> bool:
    """Since they were given that seed. It disturbs them, so it is for the end of a play."""
    following = random.random(), _legacy.random(), torch_state()
    seed_globals(seed)
    return following != (random.random(), _legacy.random(), torch_state())


class Seeded:
    """The play's own generator, with the global ones seeded too."""

    def __init__(self, seed: int) -> None:
        seed_globals(seed)
        self.rng, self._seed = np.random.default_rng(seed), seed
        self._unused = self._state()

    def were_used(self) -> bool:
        return globals_were_used(self._seed) or self._state() != self._unused

    def _state(self) -> tuple[Any, int]:
        bits: Any = self.rng.bit_generator
        return bits.state, bits.seed_seq.n_children_spawned
