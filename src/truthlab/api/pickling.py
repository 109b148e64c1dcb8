"""Pickles a model that holds a user's code, whose classes were made when its scenario was loaded."""

import inspect
import io
import pickle
from typing import Any

from truthlab.engines.runner import Runner
from truthlab.mechanisms.foreign import generators


def dumps(state: dict[str, Any], model: Any, runner: Runner) -> bytes:
    keys, file = {id(value): key for key, value in _rebuilt(model, runner).items()}, io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return keys.get(id(value))

    Pickler(file).dump(state)
    return file.getvalue()


def loads(pickled: bytes, model: Any, runner: Runner) -> Any:
    """`runner` is of the same scenario, loaded again."""
    rebuilt = _rebuilt(model, runner)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: str) -> Any:
            if key not in rebuilt:
                raise pickle.UnpicklingError(f"{key} no longer exists")
            return rebuilt[key]

    return Unpickler(io.BytesIO(pickled)).load()


def _rebuilt(model: Any, runner: Runner) -> dict[str, Any]:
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
