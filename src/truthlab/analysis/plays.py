"""What an agent gets at each of several bids, on common random numbers: the same rewards and coins.

A mechanism sees bids and never types. So the units and the payment at a bid give every type's utility there.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from truthlab.analysis import books, steps
from truthlab.analysis.rounding import utility_noise
from truthlab.engines.cost import cost, width
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.objectives import by_objective
from truthlab.model.plays import ALLOCATIONS, HEADS, PAYMENT, REWARD, TAILS, TOSSED, Draws
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

SPARE = 1e-4  # the share of its payment by which a lie has to keep a made-up target


class Lie(NamedTuple):
    """A bid, and anything further that the agent does. The truth is the lie that is just its type."""

    bid: float
    deviation: Deviation | None = None

    def truth(self, private_type: float) -> "Lie":
        """What it is measured against."""
        return Lie(private_type, self.deviation and self.deviation.honest())


class Plays(NamedTuple):
    """Each as (draw, bid). Units, payments and amounts are exact averages over the agent's declared coin."""

    bids: Floats
    units: Floats
    payment: Floats
    amount: Floats  # units or allocations, whichever monotonicity is judged in
    lowest: Floats  # on the worse side of that coin, the utility of the type for which this bid is the truth
    noise: Floats  # the numerical error in a utility
    target: Floats  # a value maximiser's stated one, and otherwise NaN

    @classmethod
    def read(cls, scenario: Scenario, ledgers: Floats, bids: Any, agent: int | slice) -> Self:
        allocations, payment = ledgers[..., ALLOCATIONS], ledgers[..., PAYMENT]
        units = scenario.market.units(allocations, ledgers[..., REWARD])
        amount = units if scenario.spec.audit.monotone_in == "units" else allocations
        noise = utility_noise(scenario, ledgers, scenario.types[agent])
        has_target = scenario.has_target[agent]
        target = np.where(has_target, scenario.types[agent], np.nan)
        bids, target = (np.broadcast_to(each, units.shape) for each in (bids, target))
        utility = by_objective(has_target, scenario.market.utility(bids, units, payment), payment, noise)
        return cls(bids, units, payment, amount, utility, noise, target)

    def at(self, *index: Any) -> "Plays":
        return Plays._make(field[index] for field in self)

    def mean(self, weights: Floats) -> "Plays":
        """As one draw."""
        return Plays._make(
            (self.bids[:1], *((weights @ field)[None] for field in self[1:-1]), self.target[:1])
        )

    def profit(self, scenario: Scenario, private_type: Any) -> Floats:
        return np.asarray(scenario.market.utility(private_type, self.units, self.payment))

    def utility(self, scenario: Scenario, private_type: Any) -> Floats:
        profit = self.profit(scenario, private_type)
        return np.asarray(by_objective(~np.isnan(self.target), profit, self.payment, self.noise))

    def as_lie(self, truth: "Plays") -> "Plays":
        """More clicks at exactly a made-up target are a tie that no nearby target wins, so they cost more."""
        if np.isnan(self.target).all():
            return self
        needs_room = (abs(self.target - truth.bids) > 0) & (self.units > truth.units)
        return self._replace(payment=self.payment * (1 + SPARE * needs_room))


class Played(NamedTuple):
    realised: Plays
    expected: Plays  # see `books`


def play(
    runner: Runner,
    draws: Draws,
    agent: int,
    bids: Floats,
    deviation: Deviation | None = None,
    profiles: Floats | None = None,
) -> Played:
    """Play the agent's `bids`, a row for each draw or one for all. A row of `profiles` holds rivals' bids."""
    scenario, coin = runner.deviated(agent, deviation).scenario, sides(runner.scenario)
    plays = draws.size * bids.shape[-1] + width(scenario)
    with steps.current().step(plays * cost_of_lie(runner, agent, deviation)):
        by_side = np.array(
            [runner.deviate(draws, agent, bids, side, profiles, deviation) for side, _ in coin]
        )

    def weighted(ledgers: Floats) -> Plays:
        each = Plays.read(scenario, ledgers, bids, agent)
        means = (sum(chance * field[i] for i, (_, chance) in enumerate(coin)) for field in each[1:4])
        return Plays._make(
            (each.bids[0], *means, each.lowest.min(axis=0), each.noise.max(axis=0), each.target[0])
        )

    return Played(weighted(by_side), weighted(books.expected(by_side)))


def play_lies(runner: Runner, draws: Draws, agent: int, lies: list[Lie]) -> Floats:
    """In one step, as (book, field, draw, lie): `Played`'s books, and the fields of `Plays`."""
    played = np.empty((len(Played._fields), len(Plays._fields), draws.size, len(lies)))
    columns: dict[Deviation | None, list[int]] = {}
    for column, lie in enumerate(lies):
        columns.setdefault(lie.deviation, []).append(column)
    with steps.current().step(0):
        for deviation, own in columns.items():
            played[..., own] = play(runner, draws, agent, np.array([lies[i].bid for i in own]), deviation)
    return played


def cost_of_lie(runner: Runner, agent: int, deviation: Deviation | None = None) -> int:
    scenario = runner.deviated(agent, deviation).scenario
    return cost(scenario, deviation.only_round if deviation else None) * len(sides(scenario))


def sides(scenario: Scenario) -> list[tuple[int, float]]:
    """The sides of the declared coin, with their chances."""
    chance = scenario.mechanism.payment.coin_chance
    return [(TAILS, 1 - chance), (HEADS, chance)] if chance else [(TOSSED, 1.0)]
