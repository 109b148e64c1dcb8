"""Counter-based random streams: a number depends on its key and its position alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). NumPy's counter-based generators
cannot be indexed from inside a compiled loop, which drawing on demand needs.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats, Ints

_GAMMA = 0x9E3779B97F4A7C15
_BITS_64 = 2**64 - 1
_BITS_63 = 2**63 - 1
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(11)))

Proposal = tuple[float, float]  # a standard normal number, and the uniform one that judges it


class Purpose(IntEnum):
    """Each has streams of its own. Stored witnesses rely on these numbers."""

    TYPES = 0
    PLAY = 1
    CONFIRM = 2
    SCREEN = 3
    PROFILES = 4
    SEARCH = 5
    PROBE = 6
    MARKETS = 7
    EFFECTS = 8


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


def child_of_each(keys: Ints, position: int) -> Ints:
    step = np.uint64((position + 1) * _GAMMA & _BITS_64)
    return np.asarray(_mix(keys.astype(np.uint64) + step) & _BITS_63, dtype=np.int64)


def uniform_of_each(keys: Ints, position: int) -> Floats:
    return ((child_of_each(keys, position) >> 11) + 0.5) / 2.0**52


def stream(seed: int, purpose: Purpose) -> int:
    return child(child(seed, 0), purpose)


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    """For searches, which need to be repeatable but are never paired."""
    return np.random.default_rng(stream(seed, purpose))


def uniform(key: int, position: int) -> float:
    """Uniform strictly between 0 and 1."""
    return ((child(key, position) >> 11) + 0.5) / 2.0**52


def threshold(chance: float) -> int:
    return math.ceil(min(chance, 1.0) * 2.0**52 - 0.5) if chance > 0.0 else 0


def falls_below(key: int, position: int, limit: int) -> bool:
    """`uniform(key, position) < chance`, given the chance's `threshold`. This form vectorises better."""
    return child(key, position) >> 11 < limit


def uniforms(key: int, start: int, stop: int) -> Floats:
    """`uniform` at a range of positions."""
    return ((children(key, start, stop) >> 11) + 0.5) / 2.0**52


def normal(key: int, position: int) -> float:
    """Standard normal, by Box and Muller."""
    pair = child(key, position)
    return math.sqrt(-2.0 * math.log(uniform(pair, 0))) * _cosine_of_turns(uniform(pair, 1))


def _cosine_of_turns(turns: float) -> float:
    """For 0 to 1 turn, to within 1e-15. Unlike `math.cos` it vectorises, which triples `normal`'s speed."""
    angle, total = 2.0 * math.pi * (abs(turns - 0.5) - 0.25), 0.0
    for coefficient in _SINE_SERIES:
        total = total * (angle * angle) + coefficient
    return total * angle


def poisson(key: int, position: int, mean: float) -> float:
    """Poisson by inversion, which holds while exp(-mean) does not underflow."""
    left = uniform(key, position)
    count, mass = 0.0, math.exp(-mean)
    while left > mass > 0.0:
        left -= mass
        count += 1.0
        mass *= mean / count
    return count


def gamma(key: int, first: Proposal, shape: float) -> float:
    """Gamma with scale 1, by Marsaglia and Tsang. It uses up the stream, whose `first` proposal is given."""
    boost = 1.0
    if shape < 1.0:
        boost = uniform(key, 0) ** (1.0 / shape)
        shape += 1.0
    d, attempt = shape - 1.0 / 3.0, 0
    x, u = first
    while True:
        v, clear = _squeeze(x, u, d)
        if clear or (v > 0.0 and math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v))):
            return boost * d * v
        attempt += 1
        x, u = gamma_proposal(key, attempt)


def gamma_proposal(key: int, attempt: int) -> Proposal:
    return normal(key, 2 * attempt + 1), uniform(key, 2 * attempt + 2)


def gamma_if_clear(first: Proposal, shape: float) -> float:
    """`gamma` without a loop or a logarithm, or NaN if its first proposal leaves that open."""
    d = shape - 1.0 / 3.0
    v, clear = _squeeze(first[0], first[1], d)
    return d * v if clear & (shape >= 1.0) else math.nan


def _squeeze(x: float, u: float, d: float) -> tuple[float, bool]:
    """The proposal's v, and whether it surely passes. All but about 1 in 36 d do.

    With r = 1 + x / sqrt(9 d), the limit on ln u is -3 d times the integral of s^3 / (1 + s) from 0
    to r - 1. That is at least -x^4 / (108 d min(r, 1)), and ln u is at most u - 1.
    """
    root = 1.0 + x / math.sqrt(9.0 * d)
    return root * root * root, 108.0 * d * min(root, 1.0) * (1.0 - u) > x * x * x * x
