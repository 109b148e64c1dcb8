"""Checks that strategies fit the way that a scenario is played."""

from collections.abc import Sequence

from truthlab.errors import ScenarioError
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.scenarios.schema import Spec
from truthlab.strategies.each_round import Pacing
from truthlab.strategies.protocol import Strategy


def check_strategy(
    strategy: Strategy, spec: Spec, mechanism: Auctioneer, key: str, budget: float | None
) -> None:
    name = strategy.name.rpartition(":")[2]
    if spec.market not in strategy.markets:
        raise ScenarioError(key, f"{name} is for {' and '.join(strategy.markets)} markets; choose another")
    if strategy.learns and not spec.auctions:
        raise ScenarioError(key, f"{name} learns between auctions; add a key such as auctions = 1000")
    if strategy.each_round and spec.bidding != "each_round":
        raise ScenarioError(key, f'{name} bids round by round; add bidding = "each_round"')
    if type(strategy) is Pacing and not (strategy.options.budget or budget):
        raise ScenarioError(f"{key}.budget", "is missing; add it, or give the agent a `budget` above 0")
    if strategy.withholds and mechanism.payment.needs_hindsight:
        raise ScenarioError(key, f"{name} does not fit {mechanism.payment.name}, which replays honest effort")


def fixes_bids(mechanism: Auctioneer) -> str | None:
    """The name of the rule or payment that cannot take a new bid in each round, if either cannot."""
    rule, payment = mechanism.rule, mechanism.payment
    if not rule.takes_new_bids:
        return rule.name
    return (
        payment.name
        if (payment.settles and not payment.charges_own_prices) or not payment.keeps_bids
        else None
    )


def check_profile(strategies: Sequence[Strategy], spec: Spec, mechanism: Auctioneer) -> None:
    if spec.bidding == "each_round" and (name := fixes_bids(mechanism)):
        raise ScenarioError(
            "bidding", f"{name} takes one bid for all rounds; remove this key, or choose another"
        )
    if spec.audit.keep_strategy and (
        mechanism.payment.needs_hindsight or any(s.privileges or s.learns for s in strategies)
    ):
        problem = "needs strategies of one auction with no privileges, and a payment other than myerson"
        raise ScenarioError("audit.keep_strategy", f"{problem}; remove it")
    if any(s.privileges for s in strategies) and any(s.each_round or s.withholds for s in strategies):
        problem = "privileged strategies replay single bids, so they cannot meet one that acts round by round"
        raise ScenarioError("agents", f"{problem}; change one of them")
    for agent in spec.agents:
        if agent.redraw and not spec.auctions:
            raise ScenarioError(
                f"agents[{agent.name!r}].redraw", "needs several auctions; add auctions = 1000"
            )
