"""Counter-based random streams: a number depends on its key and its position alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). NumPy's counter-based generators
cannot be indexed from inside a compiled loop, which drawing on demand needs.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from truthlab.markets.portable import Floats, Ints

_GAMMA = 0x9E3779B97F4A7C15
_BITS_64 = 2**64 - 1
_BITS_63 = 2**63 - 1


class Purpose(IntEnum):
    """Each has streams of its own. Stored witnesses rely on these numbers."""

    TYPES = 0
    PLAY = 1
    CONFIRM = 2
    SCREEN = 3
    PROFILES = 4
    SEARCH = 5
    PROBE = 6


def _mix(z: Any) -> Any:
    # The masks make Python's integers, Numba's signed ones and uint64 arrays agree bit for bit.
    z = z & _BITS_64
    z = ((z ^ ((z >> 30) & 0x3FFFFFFFF)) * 0xBF58476D1CE4E5B9) & _BITS_64
    z = ((z ^ ((z >> 27) & 0x1FFFFFFFFF)) * 0x94D049BB133111EB) & _BITS_64
    return z ^ ((z >> 31) & 0x1FFFFFFFF)


def child(key: int, position: int) -> int:
    """The 63-bit number at a position of a stream. It can key a further stream."""
    number: int = _mix(int(key) + (int(position) + 1) * _GAMMA) & _BITS_63
    return number


def children(key: int, start: int, stop: int) -> Ints:
    """`child` at a range of positions."""
    steps = np.arange(start + 1, stop + 1, dtype=np.uint64)
    return np.asarray(_mix(key + steps * _GAMMA) & _BITS_63, dtype=np.int64)


def stream(seed: int, purpose: Purpose) -> int:
    return child(child(seed, 0), purpose)


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    """For searches, which need to be repeatable but are never paired."""
    return np.random.default_rng(stream(seed, purpose))


def uniform(key: int, position: int) -> float:
    """Uniform strictly between 0 and 1."""
    return ((child(key, position) >> 11) + 0.5) / 2.0**52


def uniforms(key: int, start: int, stop: int) -> Floats:
    """`uniform` at a range of positions."""
    return ((children(key, start, stop) >> 11) + 0.5) / 2.0**52


def normal(key: int, position: int) -> float:
    """Standard normal, by Box and Muller."""
    pair = child(key, position)
    return math.sqrt(-2.0 * math.log(uniform(pair, 0))) * math.cos(2.0 * math.pi * uniform(pair, 1))


def poisson(key: int, position: int, mean: float) -> float:
    """Poisson by inversion, which holds while exp(-mean) does not underflow."""
    left = uniform(key, position)
    count, mass = 0.0, math.exp(-mean)
    while left > mass > 0.0:
        left -= mass
        count += 1.0
        mass *= mean / count
    return count


def gamma_luck(key: int) -> tuple[int, float, float]:
    """A stream's key with its first proposal for `gamma`, which serves any shape."""
    return key, normal(key, 1), uniform(key, 2)


def gamma(luck: tuple[int, float, float], shape: float) -> float:
    """Gamma with scale 1, by Marsaglia and Tsang. It uses up the whole stream of `luck`."""
    key, x, u = luck
    boost = 1.0
    if shape < 1.0:
        boost = uniform(key, 0) ** (1.0 / shape)
        shape += 1.0
    d = shape - 1.0 / 3.0
    position = 1
    while True:
        root = 1.0 + x / math.sqrt(9.0 * d)
        v = root * root * root
        if v > 0.0 and (
            u < 1.0 - 0.0331 * x * x * x * x or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v))
        ):
            return boost * d * v
        position += 2
        x, u = normal(key, position), uniform(key, position + 1)
