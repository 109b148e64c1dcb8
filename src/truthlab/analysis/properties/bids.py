"""The family of lies that are one bid. Other families derive from it, and change what they need to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from truthlab.analysis.plays import Lie
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose, generator
from truthlab.scenarios.play_rules import fixes_bids
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import understating

if TYPE_CHECKING:
    from truthlab.analysis.audit.findings import Solution

# Multiples of an advertiser's value, the likeliest first. A seller's cost is divided by them.
FACTORS = (0.5, 0.75, 0.9, 1.15, 1.5, 0.25, 0.62, 0.82, 0.97, 2.5)
RIVALS = 3  # whose types, the nearest to the agent's, are tried as bids
CAPACITIES = 7
KEPT = "under audit.keep_strategy, as for an autobidder, the only lie is what an agent tells its strategy"
CLIMB = (0.06, 0.03, 0.015, 0.007, 0.003, 0.001)  # as shares of a bid


class Bids:
    turns_on_bids = True  # it can show nothing where no bid changes anything
    searches = 0  # lies to try in a climb that a verdict waits for. With none, it climbs only to sharpen.

    searches_past_a_violation = True
    counts_whole_plays = True  # its utilities are one agent's, over all rounds

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        """Why the mechanism or the scenario leaves the agent no room for these lies."""
        return None

    def liars(self, scenario: Scenario) -> list[int]:
        return [agent for agent in scenario.deviators if not self.why_not(scenario, agent)]

    def is_solved(self, scenario: Scenario) -> bool:
        """Whether `solve` is tried before any sampling."""
        return not scenario.samples_tables

    def settings(self, scenario: Scenario, agent: int) -> list[Scenario]:
        """The scenarios in which the agent is audited: its own, and any further profiles."""
        market, rng = scenario.market, generator(scenario.spec.seed, Purpose.PROFILES)
        drawn = rng.uniform(market.lo, market.hi, (scenario.spec.audit.profiles, len(scenario.types)))
        return [
            scenario,
            *scenario.catalogue.once((scenario, "profiles"), lambda: [*map(scenario.with_types, drawn)]),
        ]

    def scope(self, settings: int, agents: int) -> dict[str, Any]:
        """What a verdict says of the settings, of which so many agents have so many together."""
        return {"profiles": settings // agents}

    def lies(self, scenario: Scenario, agent: int) -> list[Lie]:
        """Those that are fixed before anything is played, the likeliest first."""
        bids = grid(scenario, agent).tolist()
        deviations = [None, *map(understating, lower_capacities(scenario, agent))]
        return [Lie(bid, each) for each in deviations for bid in bids]

    def neighbours(self, scenario: Scenario, agent: int, lie: Lie) -> Iterator[Lie]:
        """Where a climb may go next, the farthest first."""
        for share in CLIMB if is_open(scenario) else ():
            near = rounded(scenario, lie.bid * (1 + share * np.array([-1, 1])))
            yield from (lie._replace(bid=bid) for bid in near.tolist())

    def solve(self, runner: Runner, agent: int) -> "Solution | None":
        """By playing every realization, or None where that leaves coins to sample."""
        from truthlab.analysis.audit import exact  # which needs the properties

        return None if runner.scenario.tosses_coins(agent) else exact.solve(runner, agent)


def why_not_rebid(scenario: Scenario, agent: int) -> str | None:
    if name := fixes_bids(scenario.mechanism):
        return f"{name.rpartition(':')[2]} takes one bid for all rounds"
    return KEPT if scenario.keeps(agent) else None


def is_open(scenario: Scenario) -> bool:
    """Whether the audit may try bids of its own choosing."""
    return scenario.spec.audit.bids in (None, "all")


def grid(scenario: Scenario, agent: int) -> Floats:
    """The bids that the scenario asks for, or else ones that go by the types, however wide the range is."""
    market, asked, types = scenario.market, scenario.spec.audit.bids, scenario.types
    if isinstance(asked, tuple):
        return np.array(asked)
    if isinstance(asked, int):
        return rounded(scenario, np.linspace(market.lo, market.hi, asked), digits=13)
    own, rivals = types[agent], np.delete(types, agent)
    multiples = (own or types.mean() or market.hi / 2) * np.array(FACTORS) ** market.sign
    nearest = rivals[np.argsort(abs(rivals - own), kind="stable")[:RIVALS]]
    bids = [*rounded(scenario, np.append(multiples, nearest)), market.kind_end, market.lo, market.hi, own]
    return np.array([*dict.fromkeys(bids)])


def lower_capacities(scenario: Scenario, agent: int) -> list[int]:
    """The capacities that the agent tries stating in place of its own. It can only understate it."""
    own, asked = int(scenario.terms.capacities[agent]), scenario.spec.audit.capacities
    if not scenario.mechanism.rule.takes_capacities:
        return []
    tried = np.linspace(1, own - 1, CAPACITIES).round().astype(int).tolist() if asked is None else asked
    return sorted({capacity for capacity in tried if 0 < capacity < own})


def rounded(scenario: Scenario, bids: Floats, digits: int = 3) -> Floats:
    return np.clip([float(f"{bid:.{digits}g}") for bid in bids], scenario.market.lo, scenario.market.hi)
