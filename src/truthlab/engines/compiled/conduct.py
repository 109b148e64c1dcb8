"""What the agents do from round to round, in compiled code."""

import math
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.streams import child, uniform
from truthlab.model.plays import ALLOCATIONS, EXPECTED, PAYMENT, REWARD, enter, enter_sum
from truthlab.scenarios.scenario import OWN_COINS, Scenario
from truthlab.strategies.scripts import PHASES, Script, boosted, paced, paced_bid, phase, tilted

_SCRIPT = np.dtype(
    [(name, float, PHASES) for name in ("ends", "factors", "on_failure", "on_success")]
    + [
        (name, float)
        for name in ("tilt", "pivot", "budget", "boost", "type", "told", "multiplier", "spent", "reported")
    ]
    + [(name, np.int64) for name in ("rebids", "misreports", "keeps", "active", "coins", "only_round")]
)


class Conduct(Compilable):
    """Of the agents that follow a `Script`, in so many `plays` at once. Each thread needs its own."""

    def __init__(self, scenario: Scenario, scripts: dict[int, Script], plays: int = 1) -> None:
        self.market, self.rounds = scenario.market, scenario.terms.rounds
        self.agents = np.array(list(scripts), dtype=np.int64)
        own = np.zeros(scenario.terms.agents, _SCRIPT)
        own["ends"], own["type"] = math.inf, scenario.types
        for agent, script in scripts.items():
            for name, value in script._asdict().items():
                own[name][(agent, slice(len(value))) if isinstance(value, tuple) else agent] = value
            own["keeps"][agent] = scenario.keeps(agent)
            own["rebids"][agent] = scenario.strategies[agent].each_round
            own["misreports"][agent] = scenario.strategies[agent].misreports
        self.scripts = np.tile(own, (plays, 1))

    def open(self, play: int, stated: Floats, coins: int, liar: int) -> None:
        """Turn a row of entries, as `Scenario.seat` reads them, into first bids."""
        for agent in self.agents:
            own, entry = self.scripts[play, agent], stated[agent]
            own["active"] = math.isnan(entry) or (bool(own["keeps"]) and agent == liar)
            own["told"] = own["type"] if math.isnan(entry) else entry
            own["multiplier"], own["spent"], own["coins"] = 0.0, 0.0, child(child(coins, OWN_COINS), agent)
            own["reported"] = 0.0
            stated[agent] = self.bid(own, 1, 0.0, 0.0) if own["active"] and own["rebids"] else own["told"]

    def rebid(self, play: int, stated: Floats, bids: Floats, t: int, ledger: Floats) -> None:
        for agent in self.agents:
            own = self.scripts[play, agent]
            if t > 1 and own["active"] and own["rebids"]:
                if own["budget"]:
                    cost = ledger[agent, PAYMENT] - own["spent"]
                    own["multiplier"] = paced(own["multiplier"], cost, own["budget"], self.rounds)
                own["spent"] = ledger[agent, PAYMENT]
                stated[agent] = bids[agent] = self.bid(
                    own, t, ledger[agent, ALLOCATIONS], ledger[agent, REWARD]
                )

    def bid(self, own: Any, t: int, allocations: float, reward: float) -> float:
        market = self.market
        if own["only_round"] and t != own["only_round"]:
            return float(own["type"])
        if own["budget"] or own["boost"]:
            bid = boosted(own["told"], own["boost"], reward, own["spent"], market.lo, market.hi)
            return (
                paced_bid(bid, own["multiplier"], own["budget"] - own["spent"], market.lo)
                if own["budget"]
                else bid
            )
        factor = tilted(own["factors"][phase(own["ends"], t)], own["tilt"], own["pivot"], allocations, reward)
        worst = market.lo if market.sign > 0 else market.hi
        return float(min(max(own["told"] + (factor - 1) * (own["told"] - worst), market.lo), market.hi))

    def receive(
        self, play: int, agent: int, t: int, ledger: Floats, reward: float, mean: float, price: float
    ) -> float:
        """Book an award, as `Participant.receive` does, and return the reward that the agent reports."""
        if not self.misreports(play, agent):
            enter(ledger[agent], self.market, 1.0, reward, mean, price)
            return reward
        own = self.scripts[play, agent]
        now = phase(own["ends"], t)
        chance = own["on_success"][now] if reward > 0 else own["on_failure"][now]
        report = 1.0 if uniform(own["coins"], t) < chance else 0.0
        own["reported"] += report
        charge = price * self.market.units(1.0, report)
        enter(ledger[agent], self.market, 1.0, reward, mean, 0.0)
        enter_sum(ledger[agent], charge, charge)
        return report

    def misreports(self, play: int, agent: int) -> bool:
        return len(self.agents) > 0 and bool(
            self.scripts[play, agent]["active"] & self.scripts[play, agent]["misreports"]
        )

    def reported(self, play: int, agent: int, ledger: Floats) -> tuple[float, float]:
        """The rewards that the mechanism was told of, as they fell and as they were expected."""
        if self.misreports(play, agent):
            return self.scripts[play, agent]["reported"], self.scripts[play, agent]["reported"]
        return ledger[agent, REWARD], ledger[agent, EXPECTED]


def scripts_of(scenario: Scenario) -> dict[int, Script] | None:
    """Those of the agents that act by round, or None if one of them has none."""
    found = {}
    for agent, strategy in enumerate(scenario.strategies):
        if strategy.acts_by_round:
            if (script := strategy.script(scenario.bidder(agent, strategy, 0))) is None:
                return None
            found[agent] = script
    return found
