"""The index rules of a user that the benchmarks time."""

import math

import truthlab


@truthlab.index_rule
def estimate(total, pulls, t, rounds):
    return total / pulls + math.sqrt(math.log(t) / pulls)


@truthlab.index_rule
def capped(total, pulls, t, rounds):
    """It has not the shape that the fastest kernel needs."""
    return min(total / pulls + math.sqrt(math.log(t) / pulls), 1.0)
