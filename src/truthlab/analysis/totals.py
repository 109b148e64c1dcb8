"""From ledgers to what each agent, and the market as a whole, got out of a play."""

import numpy as np

from truthlab.analysis.optimum import optimum
from truthlab.analysis.rounding import relative, snapped
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import ALLOCATIONS, EXPECTED, PAYMENT, REWARD, Draws
from truthlab.scenarios.scenario import Scenario

AGENT_COLUMNS = ("allocations", "reward", "payment", "utility")
TOTALS = ("welfare", "revenue", "regret", "revenue_regret")


def agent_columns(scenario: Scenario, ledgers: Floats, types: Floats) -> Floats:
    """`AGENT_COLUMNS`, as (draw, agent, column). `types` is one row, or a row for each draw.

    Utility is profit here, since a target applies to the means.
    """
    market, allocations = scenario.market, ledgers[..., ALLOCATIONS]
    utility = market.utility(types, market.units(allocations, ledgers[..., REWARD]), ledgers[..., PAYMENT])
    return np.dstack([ledgers[..., [ALLOCATIONS, REWARD, PAYMENT]], utility])


def welfare_and_revenue(scenario: Scenario, ledgers: Floats, types: Floats) -> Floats:
    """Summed over the agents, and side by side on the last axis."""
    market, reward = scenario.market, ledgers[..., REWARD]
    by_agent = (
        market.welfare(types, ledgers[..., ALLOCATIONS], reward),
        market.revenue(reward, ledgers[..., PAYMENT]),
    )
    return np.stack([each.sum(axis=-1) for each in by_agent], axis=-1)


def market_totals(scenario: Scenario, draws: Draws, stops: Ints, ledgers: Floats, types: Floats) -> Floats:
    """`TOTALS`, as (draw, mark, total)."""
    market, types = scenario.market, np.atleast_2d(types)
    allocations = ledgers[..., ALLOCATIONS]
    welfare, revenue = np.moveaxis(welfare_and_revenue(scenario, ledgers, types[:, None]), -1, 0)
    expected = market.welfare(types[:, None], allocations, ledgers[..., EXPECTED]).sum(axis=-1)
    best_welfare, best_revenue = optimum(scenario, draws, stops, types)
    worth = (types[:, None] + market.reward_value) * np.maximum(allocations, abs(ledgers[..., EXPECTED]))
    regret = snapped(best_welfare - expected, relative(scenario) * worth.sum(axis=-1))
    return np.stack([welfare, revenue, regret, best_revenue - revenue], axis=-1)
