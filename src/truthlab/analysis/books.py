"""Expected rewards in the books of an average.

A price is set before its reward is drawn, so each reward can be booked at its mean while the mechanism
learns from the real one. The average is the same, the noise of the last click is gone, and the range
shrinks from the rounds to the rounds times the rate.
"""

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.model.plays import EXPECTED, EXPECTED_PAYMENT, PAYMENT, REWARD
from truthlab.scenarios.scenario import Scenario


def expects(scenario: Scenario) -> bool:
    """Whether that is valid here."""
    witness = scenario.spec.witness
    if scenario.table is not None or (witness and not witness.expected):  # a witness keeps its own books
        return False
    # A settlement need not be linear in rewards, a false report hangs on the real one, and foresight sees it.
    foresight = any("foresight" in strategy.privileges for strategy in scenario.strategies)
    misreports = bool(scenario.lie and scenario.lie.misreports)
    return scenario.mechanism.payment.settles_linearly and not (foresight or misreports)


def expected(ledgers: Floats) -> Floats:
    booked = ledgers.copy()
    booked[..., [REWARD, PAYMENT]] = ledgers[..., [EXPECTED, EXPECTED_PAYMENT]]
    return booked


def for_means(scenario: Scenario, ledgers: Floats) -> Floats:
    """The ledgers to average. A single play is no average, and is shown as it fell."""
    is_average = scenario.spec.realizations * (scenario.spec.auctions or 1) > 1
    return expected(ledgers) if is_average and expects(scenario) else ledgers


def kept_like(scenario: Scenario, other: Scenario) -> Scenario:
    """`scenario` in the books of `other`, so that a play of one can be set against the same of the other."""
    return scenario.vary(realizations=1) if expects(scenario) and not expects(other) else scenario


def most_expected(scenario: Scenario, agent: int) -> float:
    """The agent's expected reward if it had the top slot in every round."""
    rewards = scenario.rewards
    if not rewards.weights.shape[1]:
        means = rewards.schedule.by_round(agent) if rewards.schedule.drift else rewards.rates[[agent]]
        return float(rewards.rounds * abs(means).mean())
    # Features lie in [0, 1], unless a basis of the user's makes them.
    return rewards.rounds * (
        1.0 if rewards.plugin_functions else float(np.minimum(rewards.weights[agent].clip(0).sum(), 1))
    )
