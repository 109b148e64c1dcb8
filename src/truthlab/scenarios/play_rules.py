"""Checks that strategies fit the way that a scenario is played."""

from collections.abc import Sequence

from truthlab.errors import ScenarioError
from truthlab.mechanisms.protocol import Mechanism
from truthlab.scenarios.schema import Spec
from truthlab.strategies.protocol import Strategy


def check_strategy(strategy: Strategy, spec: Spec, mechanism: Mechanism, key: str) -> None:
    name = strategy.name.rpartition(":")[2]
    if spec.market not in strategy.markets:
        raise ScenarioError(key, f"{name} is for {' and '.join(strategy.markets)} markets; choose another")
    if strategy.learns and not spec.auctions:
        raise ScenarioError(key, f"{name} learns between auctions; add a key such as auctions = 1000")
    if strategy.each_round and spec.bidding != "each_round":
        raise ScenarioError(key, f'{name} bids round by round; add bidding = "each_round"')
    if strategy.withholds and mechanism.payment.needs_hindsight:
        raise ScenarioError(key, f"{name} does not fit {mechanism.payment.name}, which replays honest effort")


def check_profile(strategies: Sequence[Strategy], spec: Spec, mechanism: Mechanism) -> None:
    rule, payment = mechanism.rule, mechanism.payment
    if spec.bidding == "each_round" and (
        not rule.takes_new_bids or payment.settles or not payment.keeps_bids
    ):
        name = payment.name if rule.takes_new_bids else rule.name
        raise ScenarioError(
            "bidding", f"{name} takes one bid for all rounds; remove this key, or choose another"
        )
    if any(s.privileges for s in strategies) and any(s.each_round or s.withholds for s in strategies):
        problem = "privileged strategies replay single bids, so they cannot meet one that acts round by round"
        raise ScenarioError("agents", f"{problem}; change one of them")
    for agent in spec.agents:
        if agent.redraw and not spec.auctions:
            raise ScenarioError(
                f"agents[{agent.name!r}].redraw", "needs several auctions; add auctions = 1000"
            )
