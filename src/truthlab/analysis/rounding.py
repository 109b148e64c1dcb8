"""What is too small to count. It goes by the money that moved in the plays compared, and by nothing else."""

import sys
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.model.plays import ALLOCATIONS, EXPECTED, GROSS, PAYMENT, REWARD
from truthlab.scenarios.scenario import Scenario

EPSILON = sys.float_info.epsilon
SOLVER_ERROR = 1e-6  # of the money moved, for prices that a user's code may have found numerically


def snapped(values: Any, noise: Any) -> Floats:
    return np.where(abs(values) <= noise, 0.0, values)


def utility_noise(scenario: Scenario, ledgers: Floats, private_type: Any) -> Floats:
    """The rounding error in the utility of each ledger."""
    size = _unit_size(scenario)
    # A seller's critical bid is a difference of scores, which hold the reward's value.
    per_award = relative(scenario) * private_type + 16 * EPSILON * scenario.market.reward_value
    summing = (32 + 4 * scenario.terms.rounds) * EPSILON
    noise = size * (per_award * ledgers[..., ALLOCATIONS] + summing * ledgers[..., GROSS])
    if scenario.mechanism.is_external:
        rewards = np.maximum(abs(ledgers[..., REWARD]), abs(ledgers[..., EXPECTED]))
        worth = scenario.types.mean() * scenario.market.units(ledgers[..., ALLOCATIONS], rewards)
        noise += SOLVER_ERROR * np.maximum(abs(ledgers[..., PAYMENT]), worth)
    return np.asarray(noise)


def amount_noise(scenario: Scenario) -> float:
    """The rounding error in a number of units won."""
    return relative(scenario) * scenario.terms.rounds * _unit_size(scenario)


def relative(scenario: Scenario) -> float:
    """The rounding error in a sum over the rounds, as a share of it."""
    return max(1e-11, 4 * scenario.terms.rounds * EPSILON)


def _unit_size(scenario: Scenario) -> float:
    """About the most units that one award brings."""
    terms, rewards = scenario.terms, scenario.rewards
    if terms.distribution == "bernoulli":
        return 1.0
    known = scenario.table if scenario.table is not None else np.append(rewards.rates, rewards.pool)
    return float(scenario.market.units(1.0, np.max(np.abs(known)) + terms.sd or 1.0))
