"""The user's index rule that performance.py times."""

import math

import truthlab


@truthlab.index_rule
def estimate(total, pulls, t, rounds):
    return total / pulls + math.sqrt(math.log(t) / pulls)
