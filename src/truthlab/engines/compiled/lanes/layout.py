"""Which scenarios can be played in lanes, and the memory that they are played in."""

from typing import Any

import numpy as np

from truthlab.markets.market import ADS
from truthlab.mechanisms.allocation.learning import LearningRule
from truthlab.mechanisms.payments import PlainPayment
from truthlab.scenarios.scenario import Scenario

LANES = 64
VECTOR = 8  # the lanes in the widest vector
TAGGED = 64  # agents, beyond which their tags would take too many bits of a rough score
GUARDED = ("reserve", "budget", "active", "presence", "rate")  # the departures that `doors.Guarded` plays


def fields(kind: type, names: str) -> list[tuple[str, type, int]]:
    return [(name, kind, LANES) for name in names.split()]


# Records, not separate arrays: fixed offsets show LLVM that the fields cannot overlap.
SEAT = np.dtype(
    fields(np.int64, "row")
    + fields(
        float, "stated bid estimate pulls reciprocal total squares expected payment booked gross override"
    )
    + [("agent", np.int64), ("threshold", np.int64), ("rate", float), ("is_booked", np.int64)]
    + [("padding", np.int64, LANES - 4)],
    align=True,
)
ROUND = np.dtype(
    fields(np.int64, "realization signature winner")  # the winner is NOBODY once it has been credited
    + fields(float, "score runner_up estimate stated pulls")  # the two best scores, and the winner's facts
    + fields(np.int64, "row threshold")  # for the winner's toss
    + fields(float, "reward price reciprocal")  # what the winner is owed
    + fields(float, "checksum"),  # of all estimates so far, which is finite only if they all were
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


def blank(kind: np.dtype[Any], count: int) -> Any:
    """Records that start at a multiple of a field's size.

    A vector that straddles two cache lines loads at half the speed. And unless all fields are in step,
    a load waits for the store of an earlier lane whose address ends in the same 12 bits.
    """
    field = LANES * np.dtype(float).itemsize
    spare = np.zeros(count * kind.itemsize + field, dtype=np.uint8)
    return np.frombuffer(spare, kind, count, offset=-spare.ctypes.data % field)


def fits(scenario: Scenario) -> bool:
    mechanism, terms = scenario.mechanism, scenario.terms
    parts_fit = isinstance(mechanism.rule, LearningRule) and isinstance(mechanism.payment, PlainPayment)
    # Lanes work out the index of an absent agent too, and a user's might fail on one with no pulls.
    known = () if mechanism.rule.plugin_functions else GUARDED
    steady = set(terms.departures) <= set(known) and not scenario.adapts
    return parts_fit and steady and len(terms.slots) == 1 and terms.dimensions == 0


def fits_roughly(scenario: Scenario) -> bool:
    """Whether `rough/` serves a scenario that fits."""
    rule, terms = scenario.mechanism.rule, scenario.terms
    plain = terms.market.kind == ADS and terms.market.lo >= 0 and not terms.departures
    tossed = scenario.rewards.are_tosses and terms.agents <= TAGGED
    return plain and tossed and isinstance(rule, LearningRule) and rule.is_hoeffding()
