"""Builds a scenario's mechanism, and writes out all that was left to defaults or to a trial."""

import numpy as np
from pydantic_core import PydanticSerializationError

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.mechanisms.external.program import ProgramRule
from truthlab.mechanisms.external.rule import ExternalRule
from truthlab.mechanisms.external.trial import tried
from truthlab.mechanisms.parts import NamedPart, Part, Table
from truthlab.mechanisms.protocol import AllocationRule, PaymentRule
from truthlab.scenarios import market_features
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.schema import Spec

EXTERNAL_KEYS = ("coins", "settles", "prices")


def build_mechanism(
    spec: Spec,
    chosen: tuple[type[AllocationRule], Table],
    terms: Terms,
    rates: Rates | None,
    types: Floats,
    catalogue: Catalogue,
) -> tuple[Auctioneer, Spec]:
    kind, options = chosen
    for agent in () if kind.takes_capacities else spec.agents:
        if agent.capacity or spec.audit.capacities:
            key = agent_key(agent.name, "capacity") if agent.capacity else "audit.capacities"
            raise ScenarioError(key, f"{kind.name} takes no capacities; remove it")
    rule = kind(options, terms, rates if kind.sees_rates else None)
    if isinstance(rule, ExternalRule):
        spec = _after_trial(spec, rule, terms, types, catalogue)
    for key in () if isinstance(rule, ExternalRule) else EXTERNAL_KEYS:
        if getattr(spec.mechanism, key) is not None:
            raise ScenarioError(f"mechanism.{key}", "is for a class or a program; remove it")

    named = spec.mechanism.payment or NamedPart(name=kind.own_payment(options))
    payment, payment_options = catalogue.choose(PaymentRule, named, "mechanism.payment")
    mechanism = Auctioneer(rule, payment.serving(rule)(payment_options, terms, rule), terms)
    market_features.check_mechanism(mechanism, market_features.in_use(spec) if terms.market_features else {})
    parts = {"allocation": spelled_out(kind, options), "payment": spelled_out(payment, payment_options)}
    return mechanism, spec.but(mechanism=spec.mechanism.but(**parts))


def spelled_out(part: type[Part], options: Table) -> NamedPart:
    try:
        return NamedPart(name=part.name, **options.model_dump(mode="json", exclude_none=True))
    except PydanticSerializationError:
        problem = "has an option that a result cannot hold; give numbers, text, lists and tables"
        raise ScenarioError("mechanism.allocation", problem) from None


def _after_trial(spec: Spec, rule: ExternalRule, terms: Terms, types: Floats, catalogue: Catalogue) -> Spec:
    known = spec.mechanism
    if isinstance(rule, ProgramRule):  # nobody sees a program draw
        known = known.but(coins=known.coins is not False)
    else:
        bids = np.clip(types, rule.terms.lo, rule.terms.hi)
        # Many points share these, and a file that is run afresh must not be tried again before it plays.
        key = repr((known.allocation, rule.terms)), terms.features
        trial = catalogue.once(key, lambda: tried(rule, bids, terms.features))
        known = known.but(coins=trial.coins or known.coins, prices=known.prices or trial.prices)
    rule.declare(bool(known.coins), bool(known.settles), known.prices)
    return spec.but(mechanism=known)
