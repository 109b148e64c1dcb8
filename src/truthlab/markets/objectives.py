"""What an advertiser is after: profit, or as much value as it can get within a target cost for a click."""

from typing import Any

import numpy as np

ROUNDING = 1e-11  # of a payment


def by_objective(has_target: Any, profit: Any, payment: Any, noise: Any = 0.0) -> Any:
    """A value maximiser keeps its target just where it makes no loss, and then has its clicks' worth."""
    if not np.any(has_target):
        return profit
    is_kept = profit >= -(noise + ROUNDING * abs(payment))
    return np.where(has_target, np.where(is_kept, profit + payment, 0.0), profit)
