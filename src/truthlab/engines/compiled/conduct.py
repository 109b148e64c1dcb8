"""What the agents do from round to round, in compiled code."""

import math

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.streams import child, uniform
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import ALLOCATIONS, EXPECTED, PAYMENT, REWARD
from truthlab.scenarios.scenario import OWN_COINS, Scenario
from truthlab.strategies.scripts import PHASES, Script, paced, paced_bid, phase, tilted

_SCRIPT = np.dtype(
    [(name, float, PHASES) for name in ("ends", "factors", "on_failure", "on_success")]
    + [
        (name, float)
        for name in ("tilt", "pivot", "budget", "type", "told", "multiplier", "spent", "reported")
    ]
    + [(name, np.int64) for name in ("rebids", "misreports", "active", "coins")]
)


class Conduct(Compilable):
    """Everyone bids once, and reports the truth."""

    def __init__(self) -> None:
        self.tells = False

    def open(self, auction: Auction, coins: int, liar: int) -> None:
        """Turn the entries of `auction.stated_bids` into first bids."""

    def rebid(self, auction: Auction, t: int, ledger: Floats) -> None:
        pass

    def misreports(self, agent: int) -> bool:
        return False

    def report(self, agent: int, t: int, reward: float) -> float:
        return reward

    def reported(self, agent: int, ledger: Floats) -> tuple[float, float]:
        """The rewards that the mechanism was told of, as they fell and as they were expected."""
        return ledger[agent, REWARD], ledger[agent, EXPECTED]


class Scripted(Conduct):
    """Some agents follow a `Script`. It has notes, so each thread needs its own."""

    def __init__(self, scenario: Scenario, scripts: dict[int, Script]) -> None:
        self.tells = scenario.tells_strategy
        self.agents = np.array(list(scripts), dtype=np.int64)
        self.scripts = np.zeros(scenario.terms.agents, _SCRIPT)
        self.scripts["ends"] = math.inf
        for agent, script in scripts.items():
            own, strategy = self.scripts[agent], scenario.strategies[agent]
            for name, value in script._asdict().items():
                self.scripts[name][(agent, slice(len(value))) if isinstance(value, tuple) else agent] = value
            own["type"], own["rebids"], own["misreports"] = (
                scenario.types[agent],
                strategy.each_round,
                strategy.misreports,
            )

    def open(self, auction: Auction, coins: int, liar: int) -> None:
        for agent in self.agents:
            own, entry = self.scripts[agent], auction.stated_bids[agent]
            own["active"] = math.isnan(entry) or (self.tells and agent == liar)
            own["told"] = own["type"] if math.isnan(entry) else entry
            own["multiplier"], own["spent"], own["coins"] = 0.0, 0.0, child(child(coins, OWN_COINS), agent)
            own["reported"] = 0.0
            rebids = own["active"] and own["rebids"]
            auction.stated_bids[agent] = self.bid(auction, agent, 1, 0.0, 0.0) if rebids else own["told"]

    def rebid(self, auction: Auction, t: int, ledger: Floats) -> None:
        for agent in self.agents:
            own = self.scripts[agent]
            if t > 1 and own["active"] and own["rebids"]:
                if own["budget"]:
                    cost = ledger[agent, PAYMENT] - own["spent"]
                    own["multiplier"] = paced(own["multiplier"], cost, own["budget"], auction.rounds)
                    own["spent"] = ledger[agent, PAYMENT]
                bid = self.bid(auction, agent, t, ledger[agent, ALLOCATIONS], ledger[agent, REWARD])
                auction.stated_bids[agent] = auction.bids[agent] = bid

    def bid(self, auction: Auction, agent: int, t: int, allocations: float, reward: float) -> float:
        own, market = self.scripts[agent], auction.market
        if own["budget"]:
            return paced_bid(own["told"], own["multiplier"], own["budget"] - own["spent"], market.lo)
        factor = tilted(own["factors"][phase(own["ends"], t)], own["tilt"], own["pivot"], allocations, reward)
        worst = market.lo if market.sign > 0 else market.hi
        return float(min(max(own["told"] + (factor - 1) * (own["told"] - worst), market.lo), market.hi))

    def misreports(self, agent: int) -> bool:
        return bool(self.scripts[agent]["active"] and self.scripts[agent]["misreports"])

    def report(self, agent: int, t: int, reward: float) -> float:
        own = self.scripts[agent]
        now = phase(own["ends"], t)
        chance = own["on_success"][now] if reward > 0 else own["on_failure"][now]
        report = 1.0 if uniform(own["coins"], t) < chance else 0.0
        own["reported"] += report
        return report

    def reported(self, agent: int, ledger: Floats) -> tuple[float, float]:
        if self.misreports(agent):
            return self.scripts[agent]["reported"], self.scripts[agent]["reported"]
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
