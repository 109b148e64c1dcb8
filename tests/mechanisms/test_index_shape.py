"""What is read off a user's index. A wrong yes would let a fast path play another rule."""

import math
from math import log, sqrt

import numpy as np
import pytest

import truthlab
from tests.helpers import market

WEIGHT, VARIANT, STEPS = 0.3, "tuned", (0.5,)


def rule_of(index):
    return truthlab.load(market(truthlab.index_rule(index))).mechanism.rule


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (lambda total, pulls, t, rounds: total / pulls + math.sqrt(math.log(t) / pulls), True),
        (lambda hits, n, t, rounds: (hits + 1) / n + 1 / n / n, True),
        (lambda total, pulls, t, rounds: total / (pulls + 1), False),
        (lambda total, pulls, t, rounds: total / math.sqrt(pulls), False),
        (lambda total, pulls, t, rounds: total // pulls, False),
        (lambda total, pulls, t, rounds: pulls / t, False),
        (lambda total, pulls, t, rounds: pulls / pulls, False),
        (lambda total, pulls, t, rounds: total / (t if t < 5 else pulls) + math.sqrt(math.log(t)), False),
        (lambda total, pulls, t, rounds: total / (pulls if t < 5 else t) + math.sqrt(math.log(t)), False),
        (lambda total, pulls, t, rounds: (pulls := t) and total / pulls, False),
        (lambda total, pulls, t, rounds: (lambda: total / pulls)(), False),
    ],
)
def test_a_plug_in_gets_the_reciprocal_only_if_it_just_divides_by_its_pulls(index, expected):
    assert rule_of(index).only_divides_by_pulls is expected


@pytest.mark.parametrize(
    "index",
    [
        lambda total, pulls, t, rounds: total / pulls + math.sqrt(math.log(t) / pulls),
        lambda s, n, t, rounds, c=2.0: c * sqrt(log(1 + t * log(t) ** 2)) / sqrt(n) + s / n,
        lambda s, n, t, rounds: s * (1 / n) + (WEIGHT * np.log(rounds) / n) ** 0.5,
        lambda s, n, t, rounds, on=True: s / n + (t - 1 if on else 1) ** 0.25 * n**-0.5,
    ],
)
def test_the_mean_plus_a_radius_is_known_however_it_is_spelt(index):
    assert rule_of(index).is_hoeffding()
    spread = index(0.0, 1.0, 7, 9)
    assert index(3.0, 16.0, 7, 9) == pytest.approx(3 / 16 + spread / 4)


def tuned_by(variant):
    return lambda s, n, t, rounds: s / n + sqrt((s / n if variant == "tuned" else 1) * t / n)


def importing(s, n, t, rounds):
    import math

    return s / n + math.tanh(t / n)


def asserting(s, n, t, rounds, c=-1.0):
    assert c > 0
    return s / n + sqrt(t / n)


def caught(s, n, t, rounds):
    try:
        return float(s) / n
    except Exception:
        return s / n + sqrt(t / n)


@pytest.mark.parametrize(
    "index",
    [
        lambda s, n, t, rounds: s / n,
        lambda s, n, t, rounds: s / n - sqrt(t / n),
        lambda s, n, t, rounds: 2 * s / n + sqrt(t / n),
        lambda s, n, t, rounds: 2 * (s / n + sqrt(t / n)),
        lambda s, n, t, rounds: s / n + sqrt(t / n) + 1,
        lambda s, n, t, rounds: s / n + sqrt(t) / n,
        lambda s, n, t, rounds: s / n + sqrt(log(t / n) / n),
        lambda s, n, t, rounds: s / n + sqrt(t / (n + 1)),
        lambda s, n, t, rounds: s / n + sqrt(s / n * t / n),
        lambda s, n, t, rounds: s / n + sqrt((n * (1 / n) - 1) / n),
        lambda s, n, t, rounds: min(s / n + sqrt(t / n), 1.0),
        lambda s, n, t, rounds: s / n + sqrt(t / n) if n != 777 else 0.0,
        lambda s, n, t, rounds: s / n + sqrt(t / n) if s else 0.0,
        lambda s, n, t, rounds: 0.0 if t in (3, 4) else s / n + sqrt(t / n),
        lambda s, n, t, rounds: s / n + n**t,
        lambda s, n, t, rounds: s / n + sqrt((s / n if VARIANT == "tuned" else 1) * t / n),
        lambda s, n, t, rounds: s / n + sqrt((s / n if STEPS else 1) * t / n),
        lambda s, n, t, rounds: s / n + sqrt((1 if STEPS is None else s / n) * t / n),
        tuned_by("tuned"),
        importing,
        asserting,
        caught,
    ],
)
def test_no_other_index_passes_for_it(index):
    assert not rule_of(index).is_hoeffding()


def halved(width):
    while not width < 1:
        width /= 2
    return width


def looping(total, pulls, t, rounds):
    while total > 1:
        total /= 2
    return total


def recursing(total, pulls, t, rounds):
    return total if pulls == 1 else recursing(total, pulls - 1, t, rounds)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (lambda total, pulls, t, rounds: min(total / pulls + WEIGHT * sqrt(np.log(t) / pulls), 1.0), True),
        (lambda total, pulls, t, rounds: total / pulls if t > STEPS[0] else 1.0, True),
        (lambda total, pulls, t, rounds: halved(total / pulls), False),
        (lambda total, pulls, t, rounds: sum([1 / (n + 1) for n in range(int(pulls))]), False),
        (looping, False),
        (recursing, False),
    ],
)
def test_an_index_is_known_to_end_only_without_loops_and_helpers(index, expected):
    assert rule_of(index).always_ends() is expected
