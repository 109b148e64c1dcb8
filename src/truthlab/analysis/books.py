"""Rao-Blackwellisation: an average books each reward at its conditional expectation.

A price is set before its reward is drawn, so the reward can be booked at its mean while the mechanism
learns from the real one. The average is the same, the noise of the last click is gone, and the range
shrinks from the rounds to the rounds times the rate.
"""

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.model.plays import EXPECTED, EXPECTED_PAYMENT, PAYMENT, REWARD
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation


def expects(scenario: Scenario, deviation: Deviation | None = None) -> bool:
    """Whether that is valid here: nothing that is seen before a reward may tell of it."""
    witness, rewards = scenario.spec.witness, scenario.rewards
    if scenario.table is not None or (witness and not witness.expected):  # a witness keeps its own books
        return False
    if rewards.whole_rounds and rewards.by_pull:  # a rival's k-th reward is from the same round as one's own
        return False
    # A settlement need not be linear in rewards, a false report hangs on the real one, and foresight sees it.
    strategies = [*scenario.strategies, *filter(None, [deviation])]
    sees_rewards = any(each.misreports or "foresight" in each.privileges for each in strategies)
    return scenario.mechanism.payment.settles_linearly and not sees_rewards


def expects_on(scenario: Scenario, realization: object, deviation: Deviation | None) -> bool:
    """On one realization, or on average if that is None. A single round always counts as it is expected."""
    return bool(deviation and deviation.only_round) or (realization is None and expects(scenario, deviation))


def is_constant(scenario: Scenario) -> bool:
    """Whether every draw is sure to be booked alike, since nothing is learnt or tossed."""
    is_fixed = scenario.mechanism.frozen_after == 1 and scenario.is_plain() and not scenario.tosses_coins()
    return scenario.is_certain() or (is_fixed and is_average(scenario) and expects(scenario))


def reach(scenario: Scenario) -> Floats:
    """About how far from the others a rare draw could lie: in allocations, in rewards, and in money."""
    rounds, market = scenario.terms.rounds, scenario.market
    if is_constant(scenario):
        return np.zeros(3)
    rewards = rounds if scenario.rates is None else rounds * abs(scenario.rates).max()
    return np.array(
        [
            rounds,
            rewards,
            scenario.types.max() * market.units(rounds, rewards) + market.reward_value * rewards,
        ]
    )


def is_average(scenario: Scenario) -> bool:
    """A single play is none, and is shown as it fell."""
    return scenario.realizations * (scenario.spec.auctions or 1) > 1


def expected(ledgers: Floats) -> Floats:
    booked = ledgers.copy()
    booked[..., [REWARD, PAYMENT]] = ledgers[..., [EXPECTED, EXPECTED_PAYMENT]]
    return booked


def for_means(scenario: Scenario, ledgers: Floats) -> Floats:
    """The ledgers to average."""
    return expected(ledgers) if is_average(scenario) and expects(scenario) else ledgers


def kept_like(scenario: Scenario, other: Scenario) -> Scenario:
    """`scenario` in the books of `other`, so that a play of one can be set against the same of the other."""
    return scenario.vary(realizations=1) if expects(scenario) and not expects(other) else scenario


def most_expected(scenario: Scenario, agent: int) -> float:
    """The agent's expected reward if it had the top slot in every round in which it is active."""
    rewards = scenario.rewards
    first, last = rewards.attendance.spans[agent].tolist()
    active = range(rewards.rounds)[first - 1 : last]
    if rewards.weights.shape[1]:  # features lie in [0, 1], unless a basis of the user's makes them
        weights = float(rewards.weights[agent].clip(0).sum())
        return len(active) * (1.0 if rewards.plugin_functions else rewards.link(weights))
    if rewards.schedule.drift:
        return float(abs(rewards.schedule.by_round(agent))[first - 1 : last].sum())
    return len(active) * float(abs(rewards.rates[agent]))
