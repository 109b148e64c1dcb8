"""Which scenarios can be played in lanes, and the memory that they are played in."""

import functools
from typing import Any

import numpy as np

from truthlab.markets.market import ADS
from truthlab.mechanisms.allocation.learning import LearningRule
from truthlab.mechanisms.payments import PlainPayment
from truthlab.scenarios.scenario import Scenario

LANES, ALL_LANES = 64, -1  # a set of lanes is a number, with one bit for each
FIELD = 8 * LANES  # bytes, of 64-bit numbers
VECTOR = 8  # the lanes in the widest vector
TAGGED = 64  # agents, beyond which their tags would take too many bits of a rough score
COUNTED = 2**24  # rounds, beyond which single precision would skip whole numbers
GUARDED = ("reserve", "budget", "active", "presence", "rate")  # the departures that `guarded.py` plays


def fields(kind: type, names: str) -> list[tuple[str, type, int]]:
    return [(name, kind, LANES) for name in names.split()]


@functools.cache
def seat_record(counts: type) -> np.dtype[Any]:
    """One agent's lanes. In a record, fixed offsets show LLVM that the fields cannot overlap."""
    own = (
        fields(float, "stated bid reciprocal squares estimate score barred away")
        + fields(np.int64, "row")  # the key of its tosses, or where its row starts among the tables
        + fields(counts, "pulls total reward")
        + fields(np.float32, "weight mean radius")  # the bid as a share of the highest, and its two products
        + [("tag", np.int64), ("threshold", np.int64), ("rate", float)]
    )
    # An odd number of fields long, lest the same field of all seats compete for one set of the cache.
    return np.dtype([*own, ("padding", np.uint8, (FIELD - np.dtype(own).itemsize) % (2 * FIELD))], align=True)


@functools.cache
def round_record(counts: type) -> np.dtype[Any]:
    """A field that a seat has too is the winner's."""
    return np.dtype(
        fields(np.int64, "realization row threshold")
        + fields(float, "runner_up price reciprocal")  # the second score, and the winner's price
        + fields(counts, "pulls total reward")
        + fields(np.uint32, "winner rival")
        + fields(np.uint32, "source firsts")  # where a seat holds this lane's reward; each run's first lane
        + fields(np.float32, "weight mean radius root")
        + fields(np.float32, "spread")  # by round, not by lane
        + fields(np.float32, "contending")  # the least rough score that might be among the best two
        + [("width", np.int64), ("runs", np.int64), ("tag_bits", np.int64)],  # `width` counts lanes in use
        align=True,
    )


# One agent's proposals. Neighbouring lanes with the same coins make a run.
SAMPLING = np.dtype(
    fields(float, "run_x0 run_u0 run_x1 run_u1 x0 u0 x1 u1")
    + fields(np.int64, "run_coins")
    + fields(np.uint8, "run")
    + [("runs", np.int64)],
    align=True,
)


def lanes_below(width: int) -> int:
    return ALL_LANES if width == LANES else ~(ALL_LANES << width)


def blank(kind: np.dtype[Any], count: int) -> Any:
    """Records that start at a multiple of a field's size.

    A vector that straddles two cache lines loads at half the speed. And unless all fields are in step,
    a load waits for the store of an earlier lane whose address ends in the same 12 bits.
    """
    spare = np.zeros(count * kind.itemsize + FIELD, dtype=np.uint8)
    return np.frombuffer(spare, kind, count, offset=-spare.ctypes.data % FIELD)


def fits(scenario: Scenario) -> bool:
    rule, terms = scenario.mechanism.rule, scenario.terms
    if not (isinstance(rule, LearningRule) and isinstance(scenario.mechanism.payment, PlainPayment)):
        return False
    # Guarded lanes work out the index of an agent that is absent or exploring too.
    known = not terms.departures or (set(terms.departures) <= set(GUARDED) and rule.always_ends())
    return known and not scenario.adapts and len(terms.slots) == 1 and terms.dimensions == 0


def fits_roughly(scenario: Scenario) -> bool:
    """Whether `rough.py` serves a scenario that fits."""
    rule, terms = scenario.mechanism.rule, scenario.terms
    plain = terms.market.kind == ADS and not terms.departures
    tossed = scenario.rewards.are_tosses and terms.agents <= TAGGED and terms.rounds <= COUNTED
    # Single precision would round a fraction. Any other table is made of tosses, or of this one's cells.
    whole = scenario.table is None or bool(((scenario.table == 0) | (scenario.table == 1)).all())
    return plain and tossed and whole and isinstance(rule, LearningRule) and rule.is_hoeffding()
