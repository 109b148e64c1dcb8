"""The Mesa model as users get it."""

import inspect
import io
import numbers
import pickle
from typing import Any

from truthlab.agents.participants import Ledger
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError, naming
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.rule import ExternalRule
from truthlab.model.faults import all_plugins, blamed
from truthlab.model.market import AuctionModel, release
from truthlab.model.plays import Draws
from truthlab.scenarios.loading import Source, load
from truthlab.scenarios.scenario import Scenario


class MarketModel(AuctionModel):
    """One auction as a Mesa model, to step, collect from or subclass.

    `scenario` is what the verbs take. Rewards and coins are those of `run`'s realization of that number,
    from 0. `agents` are the advertisers, workers or consumers, each with a `name` and a `utility`; one that
    is removed is absent from then on. `round` counts the steps, and `running` is false after the last.
    `rng`, which `mesa.batch_run` passes, is a whole number to use in place of the scenario's `seed`.
    """

    _runner: Runner
    _draw: Draws
    _registered: int

    def __init__(self, scenario: Source, realization: int = 0, *, rng: int | None = None) -> None:
        for key, number in ("realization", realization), ("rng", 0 if rng is None else rng):
            if not isinstance(number, numbers.Integral) or number < 0:
                raise ScenarioError(key, f"is {number!r}; give a whole number from 0")
        self._runner = runner = _runner_of(load(scenario, [] if rng is None else [f"seed={rng}"]))
        self._draw = runner.draws(Purpose.PLAY, int(realization), int(realization) + 1)
        self._registered = 0
        if runner.scenario.spec.auctions or any(each.privileges for each in runner.scenario.strategies):
            problem = "MarketModel plays one auction, without foresight; use `run`"
            raise ScenarioError("auctions", problem, runner.scenario.source)
        with naming(runner.scenario.source), blamed(runner.scenario, lambda: 0):
            super().__init__(runner.scenario, self._draw, runner.own_bids(1)[0], runner.request())

    def __getstate__(self) -> Any:
        """A user's code is stored by name, as `pickle` stores any class, and is loaded again."""
        scenario = self._runner.scenario
        if scenario.catalogue.programs:
            raise TypeError(
                "a model that plays a program cannot be pickled, since the program holds its state"
            )
        if not all_plugins(scenario):
            return self.__dict__
        return scenario.to_dict(), scenario.catalogue.given, _dumps(self, self._runner)

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            scenario, given, pickled = state
            state = _loads(pickled, self, _runner_of(load(scenario, given=given)))
        self.__dict__.update(state)

    def register_agent(self, agent: Any) -> None:
        """Mesa's own count is dropped, so that the model can be freed. A subclass may add agents later."""
        agent.unique_id = self._registered = self._registered + 1
        release(self)
        super().register_agent(agent)

    def step(self) -> None:
        """Play one round. After the last, it changes nothing."""
        with naming(self._runner.scenario.source), blamed(self._runner.scenario, lambda: self.round):
            super().step()

    def settle(self) -> None:
        super().settle()
        if self.mechanism.payment.needs_hindsight:
            if not all(agent in self.agents for agent in self.participants):
                raise ScenarioError(
                    "mechanism.payment", "myerson replays the auction, so no agent can be removed"
                )
            runner = Runner(self._runner.scenario)
            in_full = runner.settled(self._draw, runner.own_bids(1), runner.request()).ledgers[0, -1]
            for agent, ledger in zip(self.participants, in_full.tolist(), strict=True):
                agent.ledger = Ledger(*ledger)
        self._runner.scenario.catalogue.close()


def _runner_of(scenario: Scenario) -> Runner:
    if isinstance(rule := scenario.mechanism.rule, ExternalRule):
        # A job would start again on seeing either. A model cannot, so only a budget rules one out.
        rule.tosses_coins = True
        rule.settles = not (
            "budget" in scenario.terms.market_features and scenario.mechanism.payment.charges_own_prices
        )
    return Runner(scenario, "mesa")


def _dumps(model: MarketModel, runner: Runner) -> bytes:
    """Pickles a model that holds a user's code, whose classes were made when its scenario was loaded."""
    keys, file = {id(value): key for key, value in _rebuilt(model, runner).items()}, io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return keys.get(id(value))

    Pickler(file).dump(model.__dict__)
    return file.getvalue()


def _loads(pickled: bytes, model: MarketModel, runner: Runner) -> Any:
    """`runner` is of the same scenario, loaded again."""
    rebuilt = _rebuilt(model, runner)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: str) -> Any:
            if key not in rebuilt:
                raise pickle.UnpicklingError(f"{key} no longer exists")
            return rebuilt[key]

    return Unpickler(io.BytesIO(pickled)).load()


def _rebuilt(model: MarketModel, runner: Runner) -> dict[str, Any]:
    """By name, all that loading the scenario makes again, and that is therefore not stored."""
    scenario, mechanism = runner.scenario, runner.scenario.mechanism
    found = {"model": model, "runner": runner, "mechanism": mechanism, "rewards": scenario.rewards}
    found |= {"rule": mechanism.rule, "payment": mechanism.payment, **scenario.catalogue.given}
    found |= generators.GLOBAL  # a class may hold their methods, and each play keeps their states itself
    for number, strategy in enumerate(scenario.strategies):
        if strategy.plugin_functions:
            found |= {f"strategy {number}": type(strategy), f"options {number}": strategy.options}
    for module in scenario.catalogue.modules:
        for name, value in vars(module).items():
            if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ == module.__name__:
                found[f"{module.__file__}:{name}"] = value
    return found
