"""An index rule: from one agent's own counts to an estimate of its rate."""

import math

from truthlab import index_rule


@index_rule
def optimistic(total: float, pulls: float, t: int, rounds: int, width: float = 1.0) -> float:
    # A scenario sets a parameter like this: allocation = { name = "...:optimistic", width = 2 }
    return total / pulls + math.sqrt(width * math.log(t) / pulls)
