"""What an agent gets at each of several bids, on the same rewards and the same coins."""

from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.rounding import utility_noise
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.model.plays import ALLOCATIONS, HEADS, PAYMENT, REWARD, TAILS, TOSSED, Draws
from truthlab.scenarios.scenario import Scenario


class Deviations(NamedTuple):
    """Each as (draw, bid). Utilities and amounts are exact averages over the agent's declared coin."""

    utility: Floats
    amount: Floats  # units or allocations, whichever monotonicity is judged in
    lowest: Floats  # the utility on the worse side of that coin
    noise: Floats  # the rounding error in the utility, on either side
    expected_utility: Floats
    expected_amount: Floats

    def for_means(self, scenario: Scenario) -> "Deviations":
        """In the books of an average over realizations."""
        if not books.expects(scenario):
            return self
        return self._replace(utility=self.expected_utility, amount=self.expected_amount)


def deviate(
    runner: Runner, draws: Draws, agent: int, own: Floats, profiles: Floats | None = None
) -> Deviations:
    """Play the agent's bids `own`, of which all but the first are lies.

    A row of `profiles` holds the agent's type and its rivals' bids.
    """
    scenario, liar = runner.scenario, runner.lying(agent)
    parts = [(runner, own)] if liar is runner else [(runner, own[..., :1]), (liar, own[..., 1:])]
    private_type = scenario.types[agent] if profiles is None else profiles[:, [agent]]
    sums, lowest, noise = np.zeros(1), np.full(1, np.inf), np.zeros(1)
    for side, weight in sides(scenario):
        ledgers = np.hstack([each.deviate(draws, agent, bids, side, profiles) for each, bids in parts])
        read = np.array(
            [read_ledgers(scenario, each, private_type) for each in (ledgers, books.expected(ledgers))]
        )
        sums, lowest = sums + weight * read, np.minimum(lowest, read[0, 0])
        noise = np.maximum(noise, utility_noise(scenario, ledgers, private_type))
    return Deviations(sums[0, 0], sums[0, 1], lowest, noise, sums[1, 0], sums[1, 1])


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
