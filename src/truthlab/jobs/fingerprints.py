"""Digests that tell whether work done earlier, or elsewhere, is the same work."""

import functools
import hashlib
import inspect
import json
import os
import pickle
import sysconfig
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from truthlab.engines.dispatch import Chunk
from truthlab.mechanisms.user_code import UserCode
from truthlab.model.faults import all_plugins
from truthlab.scenarios.data import paths
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.sweep import Sweep, points_of

LIMITS = {"seconds", "steps"}  # which say where a job stops, and change nothing before that
LIBRARIES = ("numpy", "scipy", "numba", "mesa")


@functools.cache
def software() -> dict[str, str]:
    """The versions that numbers depend on. Ours includes our sources, which a checkout may have edited."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    sources = digest(*(file.read_text(encoding="utf-8") for file in files))[:8]
    ours = {"truthlab": f"{version('truthlab')}+{sources}", "Python": sysconfig.get_python_version()}
    return ours | {name: version(name) for name in LIBRARIES}


def of_job(verb: str, loaded: Scenario | Sweep) -> str:
    """Changes with the scenario, its files, anything that its plug-ins can read, and the software."""
    files = [(str(path), paths.digest(path)) for path in sorted(loaded.catalogue.files) if path.is_file()]
    plugins = {function: None for point in points_of(loaded) for function in all_plugins(point.scenario)}
    code = UserCode(*plugins, *loaded.catalogue.given.values())
    reached = [code.facts, [_state(each, code.names) for each in code.opaque]]
    # A finished point of a sweep is saved whole, so there its limits matter.
    written = of_scenario(loaded) if isinstance(loaded, Scenario) else json.dumps(loaded.to_dict())
    return digest(verb, json.dumps(software()), written, files, reached)


def of_part(part: Chunk) -> str:
    scenario, task = part.runner.scenario, f"{part.task.__module__}.{part.task.__qualname__}"
    return digest(task, part.runner.engine.name, of_scenario(scenario), part.arguments)


@functools.lru_cache(maxsize=4)
def of_scenario(scenario: Scenario) -> str:
    deviations = [(agent, each.name, each.options) for agent, each in scenario.deviations.items()]
    return digest(scenario.spec.model_dump_json(exclude={"audit": LIMITS}), deviations)


def digest(*items: Any) -> str:
    """Of numbers, text, bytes, arrays, and tuples and lists of them."""
    hashed = hashlib.sha256()
    for item in items:
        if isinstance(item, np.ndarray):
            item = digest(item.dtype.str, item.shape, item.tobytes())
        elif isinstance(item, tuple | list):
            item = digest(*item)
        hashed.update(hashlib.sha256(item if isinstance(item, bytes) else repr(item).encode()).digest())
    return hashed.hexdigest()[:32]


def _state(opaque: Any, names: set[str]) -> bytes:
    if opaque is os.environ:  # much of which changes from one shell to the next
        return repr([(name, opaque.get(name)) for name in sorted(names)]).encode()
    if inspect.isclass(opaque) or hasattr(opaque, "__wrapped__"):
        return b""  # its code is among the facts
    try:
        return pickle.dumps(opaque)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        return os.urandom(16)  # what cannot be compared counts as changed
