"""A scenario, checked as a whole and ready to play."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.market import Market
from truthlab.markets.portable import Floats
from truthlab.markets.rewards import Rewards, with_basis
from truthlab.markets.streams import child
from truthlab.markets.terms import Terms
from truthlab.mechanisms.parts import Part, Table
from truthlab.mechanisms.protocol import AllocationRule, Mechanism, PaymentRule
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.population import type_key
from truthlab.scenarios.rows import read_table, reward_range, with_table
from truthlab.scenarios.schema import MechanismSpec, NamedPart, Spec
from truthlab.strategies.builtin import Fixed
from truthlab.strategies.protocol import Bidder, Strategy

MAX_CELLS = 200_000_000  # agents x rounds
OWN_COINS = -100  # where the agents' streams branch off a draw of the coins


class Scenario:
    """What `truthlab.load` returns. Only `to_dict` is public."""

    def __init__(self, spec: Spec, catalogue: Catalogue, source: str) -> None:
        """`spec` has its populations expanded already."""
        self.catalogue = catalogue
        self.source = source
        self.market = _market(spec)
        self.names = [agent.name for agent in spec.agents]
        self.types = np.array([getattr(agent, type_key(spec.market)) for agent in spec.agents])
        if len(self.names) * spec.rounds > MAX_CELLS:
            raise ScenarioError("rounds", f"agents x rounds is past {MAX_CELLS:,}; lower either")

        rule_class, rule_options = catalogue.choose(
            AllocationRule, spec.mechanism.allocation, "mechanism.allocation"
        )
        self.terms = _terms(spec, self.market, np.array(rule_options.slots))  # type: ignore[attr-defined]
        self.masked_slots = 1 if self.terms.cascade else len(self.terms.slots)
        self.table = read_table(spec, self.masked_slots)
        rates = np.array([agent.rate for agent in spec.agents], dtype=float)
        self.rates = None if np.isnan(rates).any() else rates
        spec = self._add_rewards(spec, rates)

        rule = rule_class(rule_options, self.terms, self.rates if rule_class.sees_rates else None)
        payment = spec.mechanism.payment or NamedPart(name=rule_class.own_payment(rule_options))
        payment_class, payment_options = catalogue.choose(PaymentRule, payment, "mechanism.payment")
        self.mechanism = Mechanism(rule, payment_class(payment_options, self.terms, rule))

        self.strategies = [
            self._strategy(agent.strategy, agent_key(agent.name, "strategy")) for agent in spec.agents
        ]
        compared = spec.compare.strategies if spec.compare else ()
        self.compared = [self._strategy(choice, "compare.strategies") for choice in compared]
        mechanism = MechanismSpec(
            allocation=_spelled_out(rule_class, rule_options),
            payment=_spelled_out(payment_class, payment_options),
        )
        self.spec = self._with_strategies(spec).model_copy(update={"mechanism": mechanism})
        self._check_audit()
        if spec.regret and spec.regret.mechanisms:
            full = tuple(
                self.vary(mechanism=each, regret=None).spec.mechanism for each in spec.regret.mechanisms
            )
            self.spec = self.spec.model_copy(
                update={"regret": spec.regret.model_copy(update={"mechanisms": full})}
            )

    def to_dict(self) -> dict[str, Any]:
        """The scenario with every default and drawn type filled in. `load` takes it back."""
        return self.spec.model_dump(mode="json", exclude_none=True)

    def __repr__(self) -> str:
        size = f"{len(self.names)} agents, {self.terms.rounds} rounds"
        return f"<Scenario: {self.market.name}, {self.mechanism.rule.name}, {size}>"

    @property
    def deviators(self) -> list[int]:
        position = {name: index for index, name in enumerate(self.names)}
        return [position[name] for name in self.spec.audit.agents or ()]

    def tosses_coins(self, deviator: int | None = None) -> bool:
        """Whether a play is random on a fixed realization. A deviator's strategy is set aside."""
        random_bids = (s.tosses_coins for i, s in enumerate(self.strategies) if i != deviator)
        return self.mechanism.tosses_coins or any(random_bids)

    def bidder(self, agent: int, strategy: Strategy, coins: int) -> Bidder:
        """What `agent` knows when it bids, in the play with this draw of the coins."""
        own_coins = child(child(coins, OWN_COINS), agent) if strategy.tosses_coins else None
        market, private_type = self.market, float(self.types[agent])
        return Bidder(private_type, market.name, market.lo, market.hi, self.terms.rounds, own_coins)

    def vary(self, **changes: Any) -> "Scenario":
        """A copy with other values for top-level keys. Plug-ins are not read again."""
        return Scenario(self.spec.model_copy(update=changes), self.catalogue, self.source)

    def for_audit_alone(self, **changes: Any) -> "Scenario":
        """A varied copy without the tables that serve other commands."""
        return self.vary(**{"compare": None, "regret": None, "witness": None, **changes})

    def vary_audit(self, **changes: Any) -> "Scenario":
        return self.vary(audit=self.spec.audit.model_copy(update=changes))

    def with_types(self, types: Sequence[float] | Floats) -> "Scenario":
        """A copy whose agents have these types, and bid them."""
        key, truthful = type_key(self.market.name), NamedPart(name="truthful")
        agents = [
            agent.model_copy(update={key: float(private_type), "strategy": truthful})
            for agent, private_type in zip(self.spec.agents, types, strict=True)
        ]
        return self.vary(agents=tuple(agents))

    def with_table(self, table: Floats) -> "Scenario":
        return self.vary(rewards=with_table(self.spec.rewards, table, self.masked_slots))

    def _add_rewards(self, spec: Spec, rates: Floats) -> Spec:
        """Set `rewards` and `basis`, and return `spec` with the basis named in full."""
        context, kind, self.basis = spec.rewards.context, Rewards, None
        if context and context.basis:
            name, self.basis = self.catalogue.function(context.basis, "rewards.context.basis")
            kind = self.catalogue.derived(with_basis, self.basis)
            context = context.model_copy(update={"basis": name})
        weights = np.array([agent.weights or () for agent in spec.agents], dtype=float)
        self.rewards = kind(self.terms, rates, weights)
        rewards = spec.rewards.model_copy(update={"context": context})
        return spec.model_copy(update={"rewards": rewards})

    def _strategy(self, choice: NamedPart, key: str) -> Strategy:
        kind, options = self.catalogue.choose(Strategy, choice, key)
        strategy = kind(options)
        if isinstance(strategy, Fixed):
            self._check_bids([strategy.options.bid], key)
        return strategy

    def _with_strategies(self, spec: Spec) -> Spec:
        agents = tuple(
            agent.model_copy(update={"strategy": _spelled_out(type(strategy), strategy.options)})
            for agent, strategy in zip(spec.agents, self.strategies, strict=True)
        )
        compared = tuple(_spelled_out(type(each), each.options) for each in self.compared)
        compare = spec.compare and spec.compare.model_copy(update={"strategies": compared})
        return spec.model_copy(update={"agents": agents, "compare": compare})

    def _check_audit(self) -> None:
        if isinstance(self.spec.audit.bids, tuple):
            self._check_bids(self.spec.audit.bids, "audit.bids")
        for profile in (self.spec.witness and self.spec.witness.profiles) or ():
            if len(profile) != len(self.names):
                raise ScenarioError("witness.profiles", "give one bid per agent in each profile")
            self._check_bids(profile, "witness.profiles")

    def _check_bids(self, bids: Sequence[float], key: str) -> None:
        for bid in bids:
            if not self.market.lo <= bid <= self.market.hi:
                raise ScenarioError(key, f"{bid:g} is outside bid_range; change one of them")


def _market(spec: Spec) -> Market:
    lo, hi = spec.bid_range
    if spec.market == "ads":
        if spec.reward_value is not None:
            raise ScenarioError("reward_value", "is for crowd and grid markets; remove it")
    elif spec.reward_value is None:
        raise ScenarioError("reward_value", "is missing; say what one success is worth")
    elif spec.market == "grid" and spec.reward_value < hi:
        raise ScenarioError("reward_value", f"is below the top of bid_range; raise it to {hi:g}")
    return Market(spec.market, lo, hi, spec.reward_value or 0.0)


def _terms(spec: Spec, market: Market, slots: Floats) -> Terms:
    rewards, context = spec.rewards, spec.rewards.context
    distribution = rewards.distribution
    dimensions = context.dimensions if context else 0
    features = len(spec.agents[0].weights or ()) if context and context.basis else dimensions
    terms = Terms(
        market=market,
        agents=len(spec.agents),
        rounds=spec.rounds,
        slots=slots,
        continuation=np.array([agent.continuation or 1.0 for agent in spec.agents]),
        independent_clicks=rewards.clicks == "independent",
        dimensions=dimensions,
        features=features,
        by_pull=rewards.indexing == "pull",
        distribution=distribution.name,
        sd=distribution.sd or 0.0,
        reward_range=reward_range(distribution.name),
    )
    about_clicks = market.name == "ads" and distribution.name == "bernoulli"
    if len(slots) > 1 and not about_clicks:
        problem = 'need market = "ads" with bernoulli rewards; remove them'
        raise ScenarioError("mechanism.allocation.slots", problem)
    if terms.cascade and terms.independent_clicks:
        raise ScenarioError("rewards.clicks", "a cascade has click precedence; remove this key")
    if context and (terms.by_pull or not about_clicks):
        problem = 'needs market = "ads" with bernoulli rewards by round; remove it'
        raise ScenarioError("rewards.context", problem)
    for agent in spec.agents:
        if len(agent.weights or ()) != features:
            problem = f"give {features}, one for each feature of the context"
            raise ScenarioError(agent_key(agent.name, "weights"), problem)
    return terms


def _spelled_out(part: type[Part], options: Table) -> NamedPart:
    return NamedPart(name=part.name, **options.model_dump(mode="json", exclude_none=True))
