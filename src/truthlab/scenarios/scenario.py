"""A scenario, checked as a whole and ready to play."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.portable import Floats
from truthlab.markets.streams import child
from truthlab.mechanisms.parts import Part, Table
from truthlab.mechanisms.protocol import AllocationRule, Mechanism, PaymentRule
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.play_rules import check_profile, check_strategy
from truthlab.scenarios.population import type_key
from truthlab.scenarios.rows import with_table
from truthlab.scenarios.schema import Drawn, MechanismSpec, NamedPart, Spec
from truthlab.scenarios.setting import build_rewards, build_terms
from truthlab.strategies.plain import Fixed
from truthlab.strategies.protocol import Bidder, Strategy

TRUTHFUL = NamedPart(name="truthful")
MAX_CELLS = 200_000_000  # agents x rounds
OWN_COINS = -100  # where the agents' streams branch off a draw of the coins


class Scenario:
    """What `truthlab.load` returns. Only `to_dict` is public."""

    def __init__(self, spec: Spec, catalogue: Catalogue, source: str) -> None:
        """`spec` has been through `population.expand` already."""
        self.catalogue = catalogue
        self.source = source
        self.lie_capacity: int | None = None  # what an audited agent states as its capacity when it lies
        self.names = [agent.name for agent in spec.agents]
        self.types = np.array([getattr(agent, type_key(spec.market)) for agent in spec.agents])
        if len(self.names) * spec.rounds > MAX_CELLS:
            raise ScenarioError("rounds", f"agents x rounds is past {MAX_CELLS:,}; lower either")

        rule_class, rule_options = catalogue.choose(
            AllocationRule, spec.mechanism.allocation, "mechanism.allocation"
        )
        self.terms = build_terms(spec, rule_class.places(rule_options, len(self.names)))
        self.market = self.terms.market
        self.rewards, self.table = build_rewards(spec, self.terms, catalogue)
        self.rates = None if np.isnan(self.rewards.rates).any() else self.rewards.rates
        for agent in () if rule_class.takes_capacities else spec.agents:
            if agent.capacity or spec.audit.capacities:
                key = agent_key(agent.name, "capacity") if agent.capacity else "audit.capacities"
                raise ScenarioError(key, f"{rule_class.name} takes no capacities; remove it")

        rule = rule_class(rule_options, self.terms, self.rates if rule_class.sees_rates else None)
        payment = spec.mechanism.payment or NamedPart(name=rule_class.own_payment(rule_options))
        payment_class, payment_options = catalogue.choose(PaymentRule, payment, "mechanism.payment")
        self.mechanism = Mechanism(rule, payment_class(payment_options, self.terms, rule))

        self.strategies = [
            self._strategy(spec, agent.strategy, agent_key(agent.name, "strategy")) for agent in spec.agents
        ]
        self.redrawn = {
            i: agent.redraw for i, agent in enumerate(spec.agents) if isinstance(agent.redraw, Drawn)
        }
        check_profile(self.strategies, spec, self.mechanism)
        self.tried_strategies: list[Strategy] = []  # those of [compare] and [game]
        mechanism = MechanismSpec(
            allocation=_spelled_out(rule_class, rule_options),
            payment=_spelled_out(payment_class, payment_options),
        )
        self.spec = self._with_full_strategies(spec).model_copy(update={"mechanism": mechanism})
        self._check_audit()
        if spec.regret and spec.regret.mechanisms:
            others = (self.vary(mechanism=each, regret=None) for each in spec.regret.mechanisms)
            regret = spec.regret.model_copy(
                update={"mechanisms": tuple(each.spec.mechanism for each in others)}
            )
            self.spec = self.spec.model_copy(update={"regret": regret})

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

    def is_certain(self) -> bool:
        """Whether every play is the same."""
        return self.table is not None and not (self.tosses_coins() or self.redrawn)

    def can_be_replayed(self) -> bool:
        return self.table is not None or self.rewards.can_be_written_out

    def is_plain(self) -> bool:
        """Whether there is one auction, in which everyone makes one bid and an honest effort."""
        return not self.spec.auctions and all(strategy.is_plain for strategy in self.strategies)

    def outside_assumptions(self) -> list[str]:
        """How the play departs from what the survey's guarantees assume."""
        notes = {
            "bids are revised between auctions": any(strategy.learns for strategy in self.strategies),
            "bids change from round to round": any(strategy.each_round for strategy in self.strategies),
            "effort is withheld": any(strategy.withholds for strategy in self.strategies),
        }
        return [note for note, applies in notes.items() if applies]

    def bidder(self, agent: int, strategy: Strategy, coins: int) -> Bidder:
        """What `agent` knows when it bids, in the play with this draw of the coins."""
        own_coins = child(child(coins, OWN_COINS), agent) if strategy.tosses_coins else None
        market, private_type = self.market, float(self.types[agent])
        return Bidder(private_type, market.name, market.lo, market.hi, self.terms.rounds, own_coins)

    def vary(self, **changes: Any) -> "Scenario":
        """A copy with other values for top-level keys. Plug-ins are not read again."""
        varied = Scenario(self.spec.model_copy(update=changes), self.catalogue, self.source)
        return varied.understating(self.lie_capacity)

    def understating(self, capacity: int | None) -> "Scenario":
        """A copy in which every lie also states this capacity."""
        if capacity == self.lie_capacity:
            return self
        varied = copy.copy(self)
        varied.lie_capacity = capacity
        return varied

    def as_stated_by(self, liar: int) -> "Scenario":
        """The scenario that the mechanism is shown when `liar` lies."""
        if self.lie_capacity is None:
            return self
        agents = list(self.spec.agents)
        agents[liar] = agents[liar].model_copy(update={"capacity": self.lie_capacity})
        return self.understating(None).vary(agents=tuple(agents))

    def alone(self, **changes: Any) -> "Scenario":
        """A varied copy without the tables that serve other commands."""
        return self.vary(
            **{"compare": None, "game": None, "regret": None, "screen": None, "witness": None, **changes}
        )

    def vary_audit(self, **changes: Any) -> "Scenario":
        return self.vary(audit=self.spec.audit.model_copy(update=changes))

    def with_types(self, types: Sequence[float] | Floats) -> "Scenario":
        """A copy whose agents have these types, and bid them."""
        key = type_key(self.market.name)
        agents = [
            agent.model_copy(update={key: float(private_type), "strategy": TRUTHFUL})
            for agent, private_type in zip(self.spec.agents, types, strict=True)
        ]
        return self.vary(agents=tuple(agents))

    def with_strategies(self, choices: dict[int, NamedPart]) -> "Scenario":
        agents = (
            agent.model_copy(update={"strategy": choices.get(index, agent.strategy)})
            for index, agent in enumerate(self.spec.agents)
        )
        return self.alone(agents=tuple(agents))

    def with_aliases(self, agent: int, count: int) -> "Scenario":
        """A copy in which the agent also enters under further names, listed last."""
        own = self.spec.agents[agent]
        if count and (own.redraw or own.capacity or self.spec.rewards.resample):
            raise ScenarioError(
                "compare.aliases", "cannot share a redrawn type, a capacity or resampled rewards"
            )
        fixed = self.with_table(self.table) if self.table is not None and count else self
        aliases = (
            fixed.spec.agents[agent].model_copy(update={"name": f"{own.name} #{n + 2}"}) for n in range(count)
        )
        rows = fixed.spec.rewards.rows
        rewards = fixed.spec.rewards.model_copy(update={"rows": rows and [*rows, *[rows[agent]] * count]})
        return fixed.alone(agents=(*fixed.spec.agents, *aliases), rewards=rewards)

    def as_one_auction(self) -> "Scenario":
        """What an audit is about: one auction, against rivals who bid once."""
        adaptive = [index for index, strategy in enumerate(self.strategies) if not strategy.is_plain]
        if len(adaptive) > 1 or (adaptive and adaptive != self.deviators):
            key = agent_key(self.names[adaptive[-1]], "strategy")
            raise ScenarioError(
                key, "an audit needs rivals who bid once; audit this agent alone, or use `compare`"
            )
        if self.is_plain():
            return self
        agents = (
            agent.model_copy(update={"redraw": None})
            for agent in self.with_strategies(dict.fromkeys(adaptive, TRUTHFUL)).spec.agents
        )
        return self.alone(agents=tuple(agents), auctions=None)

    def with_table(self, table: Floats) -> "Scenario":
        return self.vary(**with_table(self.spec, table, self.terms.masked_slots, self.rewards.rates))

    def part_of(self, table: Floats, agents: list[int]) -> "Scenario":
        """A copy with only these agents, fixed to a table that has only their rows and any signal's."""
        spec = self.spec.model_copy(update={"agents": tuple(self.spec.agents[agent] for agent in agents)})
        return self.vary(**with_table(spec, table, self.terms.masked_slots, self.rewards.rates[agents]))

    def _strategy(self, spec: Spec, choice: NamedPart, key: str) -> Strategy:
        kind, options = self.catalogue.choose(Strategy, choice, key)
        strategy = kind(options)
        check_strategy(strategy, spec, self.mechanism, key)
        if isinstance(strategy, Fixed):
            self._check_bids([strategy.options.bid], key)
        return strategy

    def _with_full_strategies(self, spec: Spec) -> Spec:
        agents = tuple(
            agent.model_copy(update={"strategy": _spelled_out(type(strategy), strategy.options)})
            for agent, strategy in zip(spec.agents, self.strategies, strict=True)
        )
        compare, game = spec.compare, spec.game
        if compare:
            seats, key = 1 + len(compare.partners) + compare.aliases, "compare.strategies"
            if any(isinstance(entry, tuple) and len(entry) != seats for entry in compare.strategies):
                raise ScenarioError(
                    key, f"a list needs {seats} strategies: the agent's, its partners' and its aliases'"
                )
            compare = compare.model_copy(update={"strategies": self._tried(spec, compare.strategies, key)})
        if game:
            # The truth is always one of the strategies, and comes first.
            others = [
                each for each in self._tried(spec, game.strategies, "game.strategies") if each != TRUTHFUL
            ]
            game = game.model_copy(update={"strategies": (TRUTHFUL, *others)})
        return spec.model_copy(update={"agents": agents, "compare": compare, "game": game})

    def _tried(self, spec: Spec, choices: Any, key: str) -> Any:
        """Check a strategy, or lists of them, and spell each out."""
        if isinstance(choices, tuple):
            return tuple(self._tried(spec, choice, key) for choice in choices)
        self.tried_strategies.append(strategy := self._strategy(spec, choices, key))
        return _spelled_out(type(strategy), strategy.options)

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


def _spelled_out(part: type[Part], options: Table) -> NamedPart:
    return NamedPart(name=part.name, **options.model_dump(mode="json", exclude_none=True))
