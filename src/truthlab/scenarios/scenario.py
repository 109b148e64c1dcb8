"""A scenario, checked as a whole and ready to play."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truthlab.errors import ScenarioError, suggest
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import child
from truthlab.markets.terms import MARKET_FEATURES
from truthlab.mechanisms.external.rule import BatchRule
from truthlab.mechanisms.parts import NamedPart
from truthlab.mechanisms.protocol import AllocationRule
from truthlab.scenarios import market_features
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.mechanism import build_mechanism, spelled_out
from truthlab.scenarios.messages import agent_key, validated
from truthlab.scenarios.play_rules import check_profile, check_strategy
from truthlab.scenarios.population import type_key
from truthlab.scenarios.rows import with_table
from truthlab.scenarios.schema import MARKET_KEYS, PROPERTIES, Spec
from truthlab.scenarios.setting import build_rewards, build_terms
from truthlab.strategies.deviations import DEVIATIONS
from truthlab.strategies.drawn import Drawn
from truthlab.strategies.plain import Fixed, Truthful
from truthlab.strategies.protocol import Bidder, Deviation, Strategy

TRUTHFUL = NamedPart(name="truthful")
MAX_CELLS = 200_000_000  # agents x rounds
REALIZATIONS, FEW_REALIZATIONS = 1_000, 10
EXTERNAL_ROUNDS = 1_000_000  # over all realizations of a class or a program
OWN_COINS = -100  # where the agents' streams branch off a draw of the coins


class Seat(NamedTuple):
    strategy: Strategy
    me: Bidder


class Scenario:
    """What `truthlab.load` returns. Only `to_dict` is public."""

    def __init__(self, spec: Spec, catalogue: Catalogue, source: str) -> None:
        """`spec` has been through `population.expand` already."""
        self.catalogue = catalogue
        self.source = source
        self.deviations: dict[int, Deviation] = {}  # by agent, in a copy that `deviated` has made
        self.names = [agent.name for agent in spec.agents]
        self.types = np.array([getattr(agent, type_key(spec.market)) for agent in spec.agents])
        if len(self.names) * spec.rounds > MAX_CELLS:
            raise ScenarioError("rounds", f"agents x rounds is past {MAX_CELLS:,}; lower either")

        kind, options = chosen = catalogue.choose(
            AllocationRule, spec.mechanism.allocation, "mechanism.allocation"
        )
        self.terms = build_terms(spec, kind.places(options, len(self.names), spec.market))
        self.market = self.terms.market
        self.rewards, self.table = build_rewards(spec, self.terms, catalogue)
        self.rates = None if np.isnan(self.rewards.rates).any() else self.rewards.rates
        known = None if self.rates is None else self.rewards.schedule
        self.mechanism, spec = build_mechanism(spec, chosen, self.terms, known, self.types, catalogue)

        self.strategies = [
            self._strategy(spec, agent.strategy, agent_key(agent.name, "strategy"), agent.budget)
            for agent in spec.agents
        ]
        self.has_target = np.array([agent.objective == "value" for agent in spec.agents])
        self._kept = _kept_strategies(spec, self.strategies)
        self.redrawn = {
            i: agent.redraw for i, agent in enumerate(spec.agents) if isinstance(agent.redraw, Drawn)
        }
        check_profile(self.strategies, spec, self.mechanism)
        self.tried_strategies: list[Strategy] = []  # those of [compare] and [game]
        self.spec = self._with_full_strategies(spec)
        self._check_audit()
        if spec.regret and spec.regret.mechanisms:
            shared = spec.mechanism.model_dump(include=MARKET_KEYS, exclude_none=True)
            own = (
                each.but(**shared | each.model_dump(include=set(shared), exclude_none=True))
                for each in spec.regret.mechanisms
            )
            mechanisms = tuple(self.vary(mechanism=each, regret=None).spec.mechanism for each in own)
            self.spec = self.spec.but(regret=spec.regret.but(mechanisms=mechanisms))

    def to_dict(self) -> dict[str, Any]:
        """With its drawn types, and the defaults that do not bind, filled in. `load` takes it back."""
        return self.spec.model_dump(mode="json", exclude_none=True)

    def __repr__(self) -> str:
        size = f"{len(self.names)} agents, {self.terms.rounds} rounds"
        return f"<Scenario: {self.market.name}, {self.mechanism.rule.name}, {size}>"

    @property
    def deviators(self) -> list[int]:
        position = {name: index for index, name in enumerate(self.names)}
        return [position[name] for name in self.spec.audit.agents or ()]

    @property
    def realizations(self) -> int:
        """How many a job aims for. The default is not written into the scenario, where it would bind."""
        if self.spec.realizations or self.spec.auctions:
            return self.spec.realizations or FEW_REALIZATIONS
        rule = self.mechanism.rule
        rounds = EXTERNAL_ROUNDS * (10 if isinstance(rule, BatchRule) else 1)
        affordable = REALIZATIONS if rule.compiles else rounds // self.terms.rounds
        return min(REALIZATIONS, max(FEW_REALIZATIONS, affordable))

    @property
    def properties(self) -> tuple[str, ...]:
        """Those that an audit judges, apart from structural ones."""
        usual = (*PROPERTIES, *self.further_lies)
        return tuple(dict.fromkeys(self.spec.audit.properties or usual))

    @property
    def further_lies(self) -> list[str]:
        """The properties that are asked for by default because the market has room for their lies."""
        agents, audited = self.spec.agents, self.deviators if self.table is None else []
        plain = [i for i in audited if not self.keeps(i)]
        needs = {
            "dynamic_ic": self.spec.bidding == "each_round" and plain,
            "owner_ic": any(len(self.co_owned(i)) > 1 and not self.has_target[i] for i in plain),
            "budget_ic": any(agents[i].budget and self.keeps(i) for i in audited),
        }
        return [name for name, is_met in needs.items() if is_met]

    def co_owned(self, agent: int) -> list[int]:
        """All the agents of its owner."""
        owner = self.spec.agents[agent].owner
        return [i for i, each in enumerate(self.spec.agents) if each.owner == owner] if owner else [agent]

    @property
    def audits_any_type(self) -> bool:
        audit = self.spec.audit
        return audit.types == "any" if audit.types else not isinstance(audit.bids, tuple)

    @property
    def samples_tables(self) -> bool:
        """Whether an audit draws its realizations, which it otherwise enumerates or is given."""
        return self.table is None and self.spec.audit.method == "sample"

    def tosses_coins(self, deviator: int | None = None) -> bool:
        """Whether a play is random on a fixed realization. A deviator's strategy is set aside."""
        random_bids = (
            s.tosses_coins for i, s in enumerate(self.strategies) if i != deviator or self.keeps(i)
        )
        return self.mechanism.tosses_coins or any(random_bids)

    @property
    def adapts(self) -> bool:
        """Whether some strategy acts round by round."""
        return any(strategy.acts_by_round for strategy in self.strategies)

    @property
    def rebids(self) -> bool:
        return any(strategy.each_round for strategy in self.strategies)

    @property
    def tells_strategy(self) -> bool:
        """Whether any audited agent `keeps` its strategy."""
        return bool(self._kept)

    def keeps(self, agent: int) -> bool:
        """Whether an audited agent's lie is the type that it tells its strategy, and not a bid."""
        return agent in self._kept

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
        return [
            *map(MARKET_FEATURES.__getitem__, self.terms.market_features),
            *(note for note, applies in notes.items() if applies),
        ]

    def bidder(self, agent: int, strategy: Strategy, coins: int, **known: Any) -> Bidder:
        """What `agent` knows when it bids, in the play with this draw of the coins. `known` adds to that."""
        own_coins = child(child(coins, OWN_COINS), agent) if strategy.tosses_coins else None
        market, private_type = self.market, known.pop("private_type", float(self.types[agent]))
        public = market.name, market.lo, market.hi, self.terms.rounds
        return Bidder(private_type, *public, own_coins, budget=float(self.terms.budgets[agent]), **known)

    def seat(self, agent: int, bid: float, coins: int, is_audited: bool) -> Seat:
        """How `agent` plays, given its entry in a row of bids. NaN leaves it to its strategy."""
        follows = math.isnan(bid) or (is_audited and self.keeps(agent))
        strategy = self.strategies[agent].fresh() if follows else Truthful(None)
        told = float(self.types[agent] if math.isnan(bid) else bid)
        return Seat(strategy, self.bidder(agent, strategy, coins, private_type=told))

    def vary(self, **changes: Any) -> "Scenario":
        """A copy with other values for top-level keys. Plug-ins are not read again."""
        return Scenario(self.spec.but(**changes), self.catalogue, self.source)

    def deviated(self, agent: int, deviation: Deviation) -> "Scenario":
        """What is played when `agent` goes beyond a bid: it states other keys, or has another strategy."""
        if changes := deviation.changes(self.names[agent]):
            played = self.vary(
                agents=tuple(each.but(**changes.get(each.name, {})) for each in self.spec.agents)
            )
        else:
            played = copy.copy(self)
        if deviation.acts_by_round:
            played.strategies = [*self.strategies[:agent], deviation, *self.strategies[agent + 1 :]]
            played.deviations, played._kept = {agent: deviation}, self._kept | {agent}
        return played

    def witnessed_deviation(self) -> Deviation | None:
        """What the lie of its `[witness]` does beyond a bid."""
        if not (lie := self.spec.witness and self.spec.witness.lie):
            return None
        if (kind := DEVIATIONS.get(lie.name)) is None:
            raise ScenarioError("witness.lie", f"is unknown; {suggest(lie.name, DEVIATIONS)}")
        return kind(validated(kind.Options, lie.model_extra or {}, "witness.lie"))

    def with_agent(self, agent: int, **changes: Any) -> "Scenario":
        agents = self.spec.agents
        return self.vary(agents=(*agents[:agent], agents[agent].but(**changes), *agents[agent + 1 :]))

    def with_type(self, agent: int, private_type: float) -> "Scenario":
        return self.with_agent(agent, prior=None, **{type_key(self.market.name): float(private_type)})

    def alone(self, **changes: Any) -> "Scenario":
        """A varied copy without the tables that serve other commands."""
        return self.vary(
            **{"compare": None, "game": None, "regret": None, "screen": None, "witness": None, **changes}
        )

    def vary_audit(self, **changes: Any) -> "Scenario":
        return self.vary(audit=self.spec.audit.but(**changes))

    def with_types(self, types: Sequence[float] | Floats) -> "Scenario":
        """A copy whose agents have these types, and bid them, unless the audit keeps their strategies."""
        key, kept = type_key(self.market.name), self._kept
        agents = [
            agent.but(**{key: float(own), "prior": None} | ({} if i in kept else {"strategy": TRUTHFUL}))
            for i, (agent, own) in enumerate(zip(self.spec.agents, types, strict=True))
        ]
        return self.vary(agents=tuple(agents))

    def with_strategies(self, choices: dict[int, NamedPart]) -> "Scenario":
        agents = (
            agent.but(strategy=choices.get(index, agent.strategy))
            for index, agent in enumerate(self.spec.agents)
        )
        return self.alone(agents=tuple(agents))

    def with_aliases(self, agent: int, count: int) -> "Scenario":
        """A copy in which the agent also enters under further names, listed last."""
        own = self.spec.agents[agent]
        if count and (own.redraw or own.capacity or own.budget is not None or self.spec.rewards.resample):
            raise ScenarioError(
                "compare.aliases", "cannot share a redrawn type, a capacity, a budget or resampled rewards"
            )
        fixed = self.with_table(self.table) if self.table is not None and count else self
        aliases = (fixed.spec.agents[agent].but(name=f"{own.name} #{n + 2}") for n in range(count))
        held = {"rows": fixed.spec.rewards.rows, "absent": fixed.spec.rewards.absent}
        rewards = fixed.spec.rewards.but(
            **{k: rows and [*rows, *[rows[agent]] * count] for k, rows in held.items()}
        )
        return fixed.alone(agents=(*fixed.spec.agents, *aliases), rewards=rewards)

    def as_one_auction(self) -> "Scenario":
        """What an audit is about: one auction. An agent that is audited alone sets its strategy aside."""
        kept = _kept_strategies(self.spec.but(auctions=None), self.strategies)
        alone = self.deviators if len(self.deviators) == 1 and not kept else []
        for index, strategy in enumerate(self.strategies):
            if (strategy.learns or strategy.privileges) and index not in alone:
                problem = "an audit is of one auction, and this rival learns between them or has foresight"
                raise ScenarioError(
                    agent_key(self.names[index], "strategy"),
                    f"{problem}; audit this agent alone, or use `compare`",
                )
            audit = self.spec.audit
            if strategy.withholds and index not in alone and (audit.keep_strategy or audit.method == "exact"):
                key = "audit.keep_strategy" if audit.keep_strategy else "audit.method"
                raise ScenarioError(key, "cannot follow an agent that withholds effort; remove it")
        aside = dict.fromkeys((agent for agent in alone if not self.strategies[agent].is_plain), TRUTHFUL)
        if not (aside or self.spec.auctions):
            return self
        agents = (agent.but(redraw=None) for agent in self.with_strategies(aside).spec.agents)
        return self.alone(agents=tuple(agents), auctions=None, witness=self.spec.witness)

    def with_table(self, table: Floats) -> "Scenario":
        return self.vary(**with_table(self.spec, table, self.terms.masked_slots, self.rewards.rates))

    def part_of(self, table: Floats, agents: list[int], share: float = 1.0) -> "Scenario":
        """A copy with only these agents, fixed to a table that has only their rows and any signal's.

        Budgets and active rounds are cut to that `share` of their size.
        """
        kept = tuple(market_features.scaled(self.spec.agents[agent], share) for agent in agents)
        spec = self.spec.but(agents=kept)
        return self.vary(**with_table(spec, table, self.terms.masked_slots, self.rewards.rates[agents]))

    def _strategy(self, spec: Spec, choice: NamedPart, key: str, budget: Any) -> Strategy:
        kind, options = self.catalogue.choose(Strategy, choice, key)
        strategy = kind(options)
        check_strategy(strategy, spec, self.mechanism, key, budget)
        if isinstance(strategy, Fixed):
            self._check_bids([strategy.options.bid], key)
        return strategy

    def _with_full_strategies(self, spec: Spec) -> Spec:
        agents = tuple(
            agent.but(strategy=spelled_out(type(strategy), strategy.options))
            for agent, strategy in zip(spec.agents, self.strategies, strict=True)
        )
        compare, game = spec.compare, spec.game
        if compare:
            seats, key = 1 + len(compare.partners) + compare.aliases, "compare.strategies"
            if any(isinstance(entry, tuple) and len(entry) != seats for entry in compare.strategies):
                raise ScenarioError(
                    key, f"a list needs {seats} strategies: the agent's, its partners' and its aliases'"
                )
            compare = compare.but(strategies=self._tried(spec, compare.strategies, key))
        if game:
            # The truth is always one of the strategies, and comes first.
            others = [
                each for each in self._tried(spec, game.strategies, "game.strategies") if each != TRUTHFUL
            ]
            game = game.but(strategies=(TRUTHFUL, *others))
        return spec.but(agents=agents, compare=compare, game=game)

    def _tried(self, spec: Spec, choices: Any, key: str) -> Any:
        """Check a strategy, or lists of them, and spell each out."""
        if isinstance(choices, tuple):
            return tuple(self._tried(spec, choice, key) for choice in choices)
        strategy = self._strategy(spec, choices, key, math.inf)  # its budget is checked once it is seated
        self.tried_strategies.append(strategy)
        return spelled_out(type(strategy), strategy.options)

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


def _kept_strategies(spec: Spec, strategies: list[Strategy]) -> frozenset[int]:
    """The audited agents that lie to their own strategies, as they have to in order to lie about a budget."""
    audited, asked = set(spec.audit.agents or ()), spec.audit.keep_strategy
    of_budgets = "budget_ic" in (spec.audit.properties or ())
    return frozenset(
        i
        for i, (agent, strategy) in enumerate(zip(spec.agents, strategies, strict=True))
        if agent.name in audited
        and not spec.auctions
        and (strategy.is_kept or (of_budgets and agent.budget) if asked is None else asked)
    )
