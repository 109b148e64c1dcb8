"""What a viewer may choose, and the pair of markets that a choice stands for."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from truthlab.analysis.deviations import cost_of_play
from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.model.player import Player
from truthlab.scenarios.loading import bundled, load_either
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.scenarios.schema import MAX_REALIZATIONS, MechanismSpec, NamedPart

OWN = "the rule's own"
FIRST_LIE = 0.8  # a factor for `Bidder.scaled`
MAX_HINDSIGHT = 10**9  # of `cost_of_play`: what a viewer can be asked to wait for


class Choice(NamedTuple):
    """The controls' values. They come from a browser, so they are only ever looked up in a `Menu`."""

    scenario: str
    allocation: str
    payment: str
    agent: str
    bid: float
    realization: int = 1


class Menu:
    """The scenario that the server was given, and then the bundled auctions."""

    def __init__(self, given: Scenario) -> None:
        others = {name: load_either(path) for name, path in bundled().items()}
        self.first = Path(given.source).name
        offered = {self.first: given} | others | {self.first: given}
        self.scenarios = {
            name: _one_auction(each) for name, each in offered.items() if isinstance(each, Scenario)
        }

    def allocations(self, name: str) -> dict[str, NamedPart]:
        scenario = self.scenarios[name]
        fitting = [name for name, rule in ALLOCATIONS.items() if scenario.market.name in rule.markets]
        return _parts(fitting, scenario.spec.mechanism.allocation)

    def payments(self, name: str) -> dict[str, NamedPart | None]:
        return {OWN: None, **_parts(PAYMENTS, self.scenarios[name].spec.mechanism.payment)}

    def opening(self, name: str, agent: str | None = None) -> Choice:
        """The scenario as it is written, with a lie to start from: its audit's, if it lists one."""
        scenario = self.scenarios[name]
        liar = scenario.deviators[0] if agent is None else scenario.names.index(agent)
        me, listed = scenario.bidder(liar, scenario.strategies[liar], 0), scenario.spec.audit.bids
        lies = [bid for bid in listed if bid != me.private_type] if isinstance(listed, tuple) else []
        bid = lies[0] if lies else float(f"{me.scaled(FIRST_LIE):.3g}")
        mechanism = scenario.mechanism
        rule, payment = _label(mechanism.rule.name), _label(mechanism.payment.name)
        return Choice(name, rule, payment, scenario.names[liar], min(max(bid, me.lo), me.hi))

    def arguments(self, choice: Choice) -> tuple[Player, int, float, int]:
        """What `Twins` takes. Raises `ScenarioError` for a choice that cannot be played."""
        scenario = self.scenarios[_among(self.scenarios, choice.scenario, "scenario")]
        rules, payments = self.allocations(choice.scenario), self.payments(choice.scenario)
        mechanism = MechanismSpec(
            allocation=rules[_among(rules, choice.allocation, "allocation rule")],
            payment=payments[_among(payments, choice.payment, "payment")],
        )
        scenario = scenario.vary(mechanism=mechanism)
        liar, market = scenario.names.index(_among(scenario.names, choice.agent, "agent")), scenario.market
        if not market.lo <= choice.bid <= market.hi:
            raise ScenarioError("bid", f"is {choice.bid:g}; keep it from {market.lo:g} to {market.hi:g}")
        if not 1 <= choice.realization <= MAX_REALIZATIONS:
            raise ScenarioError("realization", f"give a number from 1 to {MAX_REALIZATIONS:,}")
        hindsight = scenario.mechanism.payment.needs_hindsight
        if hindsight and cost_of_play(scenario) > MAX_HINDSIGHT:
            problem = f"{choice.payment} is too slow for {scenario.terms.rounds:,} rounds"
            raise ScenarioError("payment", f"{problem}; choose another, or serve with --set rounds=500")
        # Only hindsight takes enough plays to be worth compiling for.
        player = Player(scenario, "auto" if hindsight else "mesa")
        return player, liar, choice.bid, choice.realization - 1


def _one_auction(scenario: Scenario) -> Scenario:
    """A gain is measured against rivals who bid once, so those who adapt bid the truth here."""
    adaptive = (index for index, strategy in enumerate(scenario.strategies) if not strategy.is_plain)
    return scenario.with_strategies(dict.fromkeys(adaptive, TRUTHFUL)).as_one_auction().vary(bidding="once")


def _parts(names: Collection[str], written: NamedPart | None) -> dict[str, NamedPart]:
    """Built-in parts with their default options, but the scenario's own as it is written."""
    own = {_label(written.name): written} if written else {}
    return {name: NamedPart(name=name) for name in names} | own


def _label(name: str) -> str:
    return Path(name).name  # a plug-in's folder is of no use to a viewer


def _among(known: Collection[str], name: str, key: str) -> str:
    if name not in known:
        raise ScenarioError(key, f"{name!r} is not on offer; {suggest(name, known)}")
    return name
