"""What an agent gets at each of several bids, on the same rewards and the same coins."""

import sys
from typing import Any, NamedTuple

import numpy as np

from truthlab.markets.market import CROWD
from truthlab.markets.portable import Floats
from truthlab.model.player import Player
from truthlab.model.plays import ALLOCATIONS, HEADS, PAYMENT, REWARD, TAILS, TOSSED, Draws
from truthlab.scenarios.scenario import Scenario


class Deviations(NamedTuple):
    """Each as (draw, bid). The first two are exact averages over the agent's declared coin."""

    utility: Floats
    amount: Floats  # units or allocations, whichever monotonicity is judged in
    lowest: Floats  # the utility on the worse side of that coin


def deviate(
    player: Player, draws: Draws, agent: int, own: Floats, profiles: Floats | None = None
) -> Deviations:
    """Play the agent's bids `own`, of which all but the first are lies.

    A row of `profiles` holds the agent's type and its rivals' bids.
    """
    scenario, liar = player.scenario, player.lying(agent)
    parts = [(player, own)] if liar is player else [(player, own[..., :1]), (liar, own[..., 1:])]
    private_type = scenario.types[agent] if profiles is None else profiles[:, [agent]]
    utility, amount, lowest = 0.0, 0.0, np.inf
    for side, weight in sides(scenario):
        ledgers = np.hstack([each.deviate(draws, agent, bids, side, profiles) for each, bids in parts])
        side_utility, side_amount = read_ledgers(scenario, ledgers, private_type)
        utility, amount = utility + weight * side_utility, amount + weight * side_amount
        lowest = np.minimum(lowest, side_utility)
    return Deviations(*map(np.asarray, (utility, amount, lowest)))


def sides(scenario: Scenario) -> list[tuple[int, float]]:
    """The sides of the declared coin, with their chances."""
    chance = scenario.mechanism.payment.coin_chance
    return [(TAILS, 1 - chance), (HEADS, chance)] if chance else [(TOSSED, 1.0)]


def read_ledgers(scenario: Scenario, ledgers: Floats, private_type: Any) -> tuple[Any, Any]:
    """The utility, and the amount that monotonicity is judged in."""
    market, allocations = scenario.market, ledgers[..., ALLOCATIONS]
    units = market.units(allocations, ledgers[..., REWARD])
    utility = market.utility(private_type, units, ledgers[..., PAYMENT])
    return utility, units if scenario.spec.audit.monotone_in == "units" else allocations


def most_units(scenario: Scenario, agent: int, table: Floats | None) -> float:
    """The most that the agent could win, or NaN if its units have no bounds."""
    terms = scenario.terms
    if scenario.market.kind == CROWD:
        return terms.rounds
    if table is None:
        return terms.rounds if terms.distribution == "bernoulli" else np.nan
    row = table[agent] if terms.ranked_slots == 1 else np.sign(table[agent])
    return float(row.sum()) if row.min() >= 0 else np.nan


def gain_range(scenario: Scenario, agent: int, bids: Any, table: Floats | None) -> tuple[Any, Any]:
    """Bounds on what each of `bids` can gain over the truth, by the mechanism's own declaration."""
    market, truth = scenario.market, scenario.types[agent]

    def utility_range(bid: Any) -> tuple[Any, Any]:
        margin = market.sign * (truth - bid)
        least, most = scenario.mechanism.payment.surplus_range(market, bid)
        return np.minimum(margin, 0) + np.minimum(least, 0), np.maximum(margin, 0) + np.maximum(most, 0)

    (lie_low, lie_high), (truth_low, truth_high) = utility_range(bids), utility_range(truth)
    units = most_units(scenario, agent, table)
    return units * (lie_low - truth_high), units * (lie_high - truth_low)


def amount_range(scenario: Scenario, agent: int, table: Floats | None) -> float:
    if scenario.spec.audit.monotone_in == "allocations":
        return scenario.terms.rounds
    return most_units(scenario, agent, table)


def rounding_error(scenario: Scenario, in_money: bool = True) -> float:
    """The difference between two totals that is too small to count as a gain."""
    terms, market, largest = scenario.terms, scenario.market, 1.0
    if terms.distribution != "bernoulli":
        rewards = scenario.rewards.rates if scenario.table is None else scenario.table
        largest = float(np.max(np.abs(np.asarray(rewards)))) + terms.sd or 1.0
    total = terms.rounds * market.units(1.0, largest)
    total *= max(market.hi, market.reward_value) if in_money else 1.0
    return float(total * max(1e-11, 4 * terms.rounds * sys.float_info.epsilon))


def cost_of_play(scenario: Scenario) -> int:
    """Roughly how many scores it takes to find one agent's utility. Budgets are set in these."""
    terms = scenario.terms
    pieces = terms.rounds**1.5 if scenario.mechanism.payment.needs_hindsight else 1
    return int(terms.agents * terms.rounds * pieces)
