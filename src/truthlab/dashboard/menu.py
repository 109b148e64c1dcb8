"""What a viewer may choose, and the pair of markets that a choice stands for."""

import contextlib
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from truthlab.analysis import properties
from truthlab.analysis.plays import Lie
from truthlab.analysis.replay import replay
from truthlab.analysis.violations import GAIN
from truthlab.dashboard.twins import Twins, check_plugins, runner_for
from truthlab.engines.cost import cost
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError, naming
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.mechanisms.parts import NamedPart
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.scenarios.loading import bundled, load_either
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.scenarios.schema import MARKET_KEYS, MAX_REALIZATIONS, MechanismSpec

FIRST_LIE = 0.8  # a factor for `Bidder.scaled`
MAX_HINDSIGHT = 10**9  # of `cost`: what a viewer can be asked to wait for
SOLVED_AS_POLICIES = ("dynamic_ic", "feedback_ic")  # an exact witness of these holds only the market


class Choice(NamedTuple):
    """The controls' values, as picked or typed. Names are only ever looked up in an `Offer`."""

    allocation: str
    payment: str
    agent: str
    bid: str
    realization: str = "1"


class Offer:
    """One scenario, with the rules and payments that can be played in its market. Viewers share it."""

    def __init__(self, written: Scenario) -> None:
        strategies = enumerate(written.strategies)
        self.made_truthful = [index for index, each in strategies if each.learns or each.privileges]
        self.scenario = _one_auction(written, self.made_truthful)
        self.deviation = self.scenario.witnessed_deviation()
        self._payments: dict[str, dict[str, NamedPart]] = {}
        self._runners: dict[tuple[str, str], Runner] = {}

    @cached_property
    def opening(self) -> Choice:
        """The scenario as it is written, with a lie to start from: its audit's, if it lists one."""
        scenario, liar = self.scenario, self.scenario.deviators[0]
        me, listed = scenario.bidder(liar, scenario.strategies[liar], 0), scenario.spec.audit.bids
        truth = None if self.deviation else me.private_type
        lies = [bid for bid in listed if bid != truth] if isinstance(listed, tuple) else []
        bid = lies[0] if lies else float(f"{me.scaled(FIRST_LIE):.3g}")
        rule, payment = _label(scenario.mechanism.rule.name), _label(scenario.mechanism.payment.name)
        return Choice(rule, payment, scenario.names[liar], str(min(max(bid, me.lo), me.hi)))

    @cached_property
    def rules(self) -> dict[str, NamedPart]:
        """The scenario's own, and those that can take over its slots with no further options."""
        written = self.scenario.spec.mechanism.allocation
        slots = (written.model_extra or {}).get("slots", [1])
        others = (NamedPart(name=name, **{} if slots == [1] else {"slots": slots}) for name in ALLOCATIONS)
        fitting = {rule.name: rule for rule in others if any(self._payments_fitting(rule))}
        return fitting | {self.opening.allocation: written}

    def payments(self, allocation: str) -> dict[str, NamedPart]:
        """Those that fit a rule, its own first."""
        if allocation not in self._payments:
            fitting = self._payments_fitting(self.rules[allocation])
            self._payments[allocation] = {_label(payment.name): payment for payment in fitting}
        return self._payments[allocation]

    @property
    def witnesses_a_lie(self) -> bool:
        """Whether it is a witness of what one lie gains over the truth."""
        witness, bids = self.scenario.spec.witness, self.scenario.spec.audit.bids
        if not witness or witness.profiles or properties.named(witness.property).violation is not GAIN:
            return False
        return isinstance(bids, tuple) and len(bids) == len(self.scenario.deviators) == 1

    @cached_property
    def witnessed_gain(self) -> float | None:
        """As `replay` reports it, for a witness whose gain no single play shows."""
        scenario = self.scenario
        if not self.witnesses_a_lie or scenario.is_certain() or not scenario.can_be_replayed():
            return None
        gain = replay(runner_for(scenario, 2 * scenario.realizations))["gain"]
        return float(gain["mean"]) if gain["averaged"] else None

    def check(self) -> None:
        """Refuse a scenario that cannot be played as it is written."""
        spec = self.scenario.spec
        if spec.witness and spec.witness.property in SOLVED_AS_POLICIES and spec.audit.method == "exact":
            problem = "its lie is an exact policy, with a move for every history, which the page cannot play"
            raise ScenarioError("witness", f"{problem}; use `truthlab replay` on this file")
        _check_fit(self.scenario)
        self.twins(self.opening)
        _ = self.witnessed_gain  # now, since it can take seconds, or meet a fault

    def twins(self, choice: Choice) -> Twins:
        """Raises `ScenarioError` for a mistyped number, and for a plug-in's fault."""
        market, liar = self.scenario.market, self.scenario.names.index(choice.agent)
        if not market.lo <= (bid := number(choice.bid)) <= market.hi:
            raise _mistyped("bid", choice.bid, f"a number from {market.lo:g} to {market.hi:g}")
        if not ((nth := number(choice.realization)).is_integer() and 1 <= nth <= MAX_REALIZATIONS):
            raise _mistyped("realization", choice.realization, f"a whole number from 1 to {MAX_REALIZATIONS}")
        runner = self._checked_runner(choice.allocation, choice.payment)
        deviation = self.deviation if liar in self.scenario.deviators else None  # it is its own agent's
        return Twins(runner, liar, Lie(bid, deviation), int(nth) - 1)

    def declare(self, found: UndeclaredError) -> None:
        """Take it from now on that the class or program tosses coins, or settles."""
        mechanism = self.scenario.spec.mechanism.model_copy(update={found.key.rpartition(".")[2]: True})
        self.scenario, self._runners = self.scenario.vary(mechanism=mechanism), {}

    def _checked_runner(self, allocation: str, payment: str) -> Runner:
        while (allocation, payment) not in self._runners:
            runner = runner_for(self._under(self.rules[allocation], self.payments(allocation)[payment]))
            try:
                check_plugins(runner)
                self._runners[allocation, payment] = runner
            except UndeclaredError as found:
                self.declare(found)
        return self._runners[allocation, payment]

    def _payments_fitting(self, rule: NamedPart) -> Iterator[NamedPart]:
        written = self.scenario.spec.mechanism.payment
        assert written is not None  # loading spells it out
        for payment in (None, *(NamedPart(name=name) for name in PAYMENTS if name != written.name), written):
            with contextlib.suppress(ScenarioError):
                yield self._under(rule, payment).spec.mechanism.payment or written

    def _under(self, rule: NamedPart, payment: NamedPart | None) -> Scenario:
        written = self.scenario.spec.mechanism
        kept = written.model_dump(include=None if rule == written.allocation else MARKET_KEYS)
        mechanism = MechanismSpec.model_validate(kept | {"allocation": rule, "payment": payment})
        _check_fit(scenario := self.scenario.vary(mechanism=mechanism))
        return scenario


def menu_of(served: Scenario) -> dict[str, Offer]:
    """The scenario that the server was given, once it is checked, and then the bundled auctions."""
    first, offer = Path(served.source).name, Offer(served)
    with naming(served.source):
        offer.check()
    others = {name: load_either(path) for name, path in bundled().items() if name != first}
    return {first: offer} | {name: Offer(each) for name, each in others.items() if isinstance(each, Scenario)}


def number(typed: str) -> float:
    """NaN for what is none."""
    try:
        return float(typed)
    except ValueError:
        return math.nan


def _one_auction(scenario: Scenario, made_truthful: list[int]) -> Scenario:
    """A gain is measured in one auction, with nobody who learns between auctions or looks ahead."""
    plain = scenario.with_strategies(dict.fromkeys(made_truthful, TRUTHFUL))
    return plain.vary(
        agents=tuple(agent.but(redraw=None) for agent in plain.spec.agents),
        auctions=None,
        bidding=plain.spec.bidding if plain.rebids else "once",
        witness=scenario.spec.witness,
    )


def _check_fit(scenario: Scenario) -> None:
    """What the page asks of a mechanism, beyond what loading does."""
    if (deviation := scenario.witnessed_deviation()) and scenario.spec.witness:
        scenario.deviated(scenario.deviators[0], deviation)  # which raises if the lie cannot be told
        if reason := properties.named(scenario.spec.witness.property).family.why_not(
            scenario, scenario.deviators[0]
        ):
            raise ScenarioError("witness.lie", f"cannot be played, since {reason}; choose another mechanism")
    payment, rounds = scenario.mechanism.payment, scenario.terms.rounds
    if payment.needs_hindsight and cost(scenario) > MAX_HINDSIGHT:
        problem = f"{payment.name} is too slow to watch for {rounds:,} rounds"
        raise ScenarioError("mechanism.payment", f"{problem}; choose another, or lower `rounds`")


def _mistyped(control: str, typed: str, wanted: str) -> ScenarioError:
    return ScenarioError(control, f"The {control} must be {wanted}, and {typed!r:.40} is not.")


def _label(name: str) -> str:
    return Path(name).name  # a plug-in's folder is of no use to a viewer
