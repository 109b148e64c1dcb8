"""Bounds on what one sample can show, by the mechanism's own declaration. Confidence sequences rest on them.

`fixed` is the one realization that an average over coins is taken on, or None for one over realizations.
"""

from typing import Any

import numpy as np

from truthlab.analysis import books
from truthlab.engines.runner import Realization
from truthlab.markets.market import CROWD
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation


def units_range(
    scenario: Scenario, agent: int, fixed: Realization, deviation: Deviation | None = None
) -> tuple[float, float]:
    """The least and the most units that the agent could win, or NaN if they have no bounds."""
    terms, rewards = scenario.terms, scenario.rewards
    if deviation and deviation.only_round:
        rate = 1.0 if terms.dimensions else rewards.schedule.at(agent, deviation.only_round)
        most = scenario.market.units(1.0, rate)
        return min(0.0, most), max(0.0, most)
    if scenario.market.kind == CROWD:
        return 0.0, terms.rounds
    if isinstance(fixed, np.ndarray):
        row = fixed[agent] if terms.ranked_slots == 1 else np.sign(fixed[agent])
        return float(row.clip(max=0).sum()), float(row.clip(min=0).sum())
    if fixed is None and books.expects(scenario, deviation):
        most = books.most_expected(scenario, agent)
        return -most if terms.reward_range[0] < 0 else 0.0, most
    if len(rewards.pool):
        pool = rewards.pool[slice(*rewards.pool_starts[agent : agent + 2])]
        return terms.rounds * pool.min(initial=0.0), terms.rounds * pool.max(initial=0.0)
    return (0.0, terms.rounds) if terms.distribution == "bernoulli" else (np.nan, np.nan)


def amount_range(scenario: Scenario, agent: int, fixed: Realization) -> tuple[float, float]:
    if scenario.spec.audit.monotone_in == "allocations":
        return 0.0, scenario.terms.rounds
    return units_range(scenario, agent, fixed)


def utility_range(
    scenario: Scenario, private_type: Any, bids: Any, units: tuple[float, float], any_bid: bool = False
) -> tuple[Any, Any]:
    """At each of `bids` or, if the agent's strategy could turn them into `any_bid`, at the worst of all."""
    market, (owed, won) = scenario.market, units
    low, high = _per_unit(scenario, private_type, bids)
    if any_bid or scenario.tells_strategy:
        for end in (market.lo, market.kind_end, private_type, market.hi):  # where the extremes lie
            least, most = _per_unit(scenario, private_type, end)
            low, high = np.minimum(low, least), np.maximum(high, most)
    return low * won + high * owed, high * won + low * owed


def lie_range(
    scenario: Scenario, private_type: Any, bids: Any, units: tuple[float, float], deviation: Deviation | None
) -> tuple[Any, Any]:
    """`utility_range`, for bids with a further `deviation`."""
    low, high = utility_range(scenario, private_type, bids, units, bool(deviation and deviation.each_round))
    # Each false report parts a unit that is paid for from one that is had.
    misreports = deviation and deviation.misreports and scenario.market.kind != CROWD
    false = private_type * scenario.terms.rounds if misreports else 0.0
    return low - false, high + false


def payment_range(scenario: Scenario, bids: Any, units: tuple[float, float]) -> tuple[Any, Any]:
    """A payment is the utility of one to whom units are worth nothing, but for its sign."""
    ends = -scenario.market.sign * np.array(utility_range(scenario, 0.0, bids, units))
    return ends.min(axis=0), ends.max(axis=0)


def gain_range(
    scenario: Scenario,
    agent: int,
    private_type: Any,
    bids: Any,
    fixed: Realization,
    deviation: Deviation | None = None,
) -> tuple[Any, Any]:
    """Of each of `bids`, with any further `deviation`, over the truth."""
    units = units_range(scenario, agent, fixed, deviation)
    lie_low, lie_high = lie_range(scenario, private_type, bids, units, deviation)
    truth_low, truth_high = utility_range(scenario, private_type, private_type, units)
    low, high = lie_low - truth_high, lie_high - truth_low
    for partner in map(scenario.names.index, deviation.partners if deviation else ()):
        own = scenario.types[partner]
        least, most = utility_range(scenario, own, own, units_range(scenario, partner, fixed), any_bid=True)
        # Only the liar's own declared coin is averaged over, so a partner's rare side counts in full.
        chance = scenario.mechanism.payment.coin_chance
        span = (most - least) / (min(chance, 1 - chance) or 1.0)
        low, high = low - span, high + span
    return low, high


def _per_unit(scenario: Scenario, private_type: Any, bids: Any) -> tuple[Any, Any]:
    market, payment = scenario.market, scenario.mechanism.payment
    margin, (least, most) = market.sign * (private_type - bids), payment.surplus_range(market, bids)
    if payment.settles:  # a rebate is on units that other bids would have won
        return np.minimum(margin, 0) + np.minimum(least, 0), np.maximum(margin, 0) + np.maximum(most, 0)
    return np.minimum(margin + least, 0), np.maximum(margin + most, 0)
