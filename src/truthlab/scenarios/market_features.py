"""Market features that the survey lacks, such as budgets: which are in use, and whether they fit."""

import math
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.attendance import Attendance
from truthlab.markets.rates import Rates, Stretch
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.schema import MARKET_KEYS, AgentSpec, Drift, Spec


def in_use(spec: Spec) -> dict[str, str]:
    """Each key of `MARKET_FEATURES` that the scenario uses, with the first place where it does."""
    given = spec.mechanism.model_dump(include=MARKET_KEYS, exclude_none=True)
    found = {key: f"mechanism.{key}" for key, value in given.items() if (key, value) != ("ties", "first")}
    for agent in spec.agents:
        own = {
            "budget": agent.budget is not None,
            "active": agent.active is not None,
            "presence": agent.presence not in (None, 1),
            "rate": isinstance(agent.rate, Drift),
        }
        found = {key: agent_key(agent.name, key) for key, used in own.items() if used} | found
    return found


def check_market(spec: Spec, used: dict[str, str]) -> None:
    (lo, hi), reserve = spec.bid_range, spec.mechanism.reserve
    if reserve is not None and not lo <= reserve <= hi:
        raise ScenarioError(
            "mechanism.reserve", f"is {reserve:g}, outside [{lo:g}, {hi:g}]; change it, or widen bid_range"
        )
    if "budget" in used and spec.market != "ads":
        raise ScenarioError(used["budget"], "is an advertiser's; remove it, or see the rule `budgeted`")
    if "rate" in used and spec.rewards.indexing == "pull":
        raise ScenarioError(used["rate"], 'changes by round; set rewards.indexing = "round"')


def check_mechanism(mechanism: Auctioneer, used: dict[str, str]) -> None:
    rule, payment = mechanism.rule, mechanism.payment
    name = rule.name.rpartition(":")[2]
    for key, place in used.items():
        if key not in rule.market_features:
            cure = "remove it, or choose an index rule such as ucb1"
            if rule.plugin_functions:
                cure = (
                    "have it read auction.present, or write it as a class" if key != "ties" else "remove it"
                )
            if not rule.compiles:
                cure = "remove it, and break ties with the rng that the mechanism is given"
            raise ScenarioError(place, f"{name} does not take this key; {cure}")
    if "budget" in used and payment.settles:
        problem = f"is checked round by round, and {payment.name.rpartition(':')[2]} settles at the end"
        raise ScenarioError(used["budget"], f"{problem}; remove it, or choose a payment such as second_price")


def scaled(agent: AgentSpec, share: float) -> AgentSpec:
    """The agent in a market with that share of the rounds. A budget still pays for a click or two."""
    changes: dict[str, Any] = {}
    if share < 1 and agent.active:
        changes["active"] = tuple(math.ceil(share * each) for each in agent.active)
    if share < 1 and agent.budget and isinstance(agent.budget, float) and isinstance(agent.value, float):
        changes["budget"] = min(agent.budget, float(f"{max(share * agent.budget, 1.5 * agent.value):.2g}"))
    return agent.but(**changes)


def attendance(spec: Spec) -> Attendance:
    spans = np.array([agent.active or (1, spec.rounds) for agent in spec.agents], dtype=np.int64)
    return Attendance(spans, np.array([1.0 if a.presence is None else a.presence for a in spec.agents]))


def rates(spec: Spec, recorded: list[float] | None) -> Rates:
    """`recorded` are the means of a data file, for the agents that state no rate."""
    stretches = []
    for index, agent in enumerate(spec.agents):
        level = agent.rate if isinstance(agent.rate, float) else recorded[index] if recorded else np.nan
        stretches.append(
            agent.rate.stretches(spec.rounds) if isinstance(agent.rate, Drift) else [Stretch(1, level)]
        )
    return Rates(stretches, spec.rounds)
