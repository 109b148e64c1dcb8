"""What a worker is sent, and what it does with it.

A cluster's workers share no file system, so they also get a parcel of the job's plug-ins and data files.
"""

import contextlib
import functools
import importlib
import inspect
import io
import pickle
import sys
import tempfile
import threading
import time
import types
from pathlib import Path
from typing import Any, NamedTuple

from truthlab.engines.dispatch import Arrays, Chunk
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.jobs import fingerprints
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.scenarios.catalogue import Catalogue, copy_of
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

_CURE = "name it as file.py:function"
_setting_up = threading.Lock()  # running a plug-in's file changes sys.path


class Setting(NamedTuple):
    """A runner, in a form that can travel."""

    spec: bytes
    deviations: tuple[tuple[int, Deviation], ...]
    engine: str
    probe: bytes


def setting_of(runner: Runner) -> Setting:
    scenario = runner.scenario
    return Setting(pickle.dumps(scenario.spec), (*scenario.deviations.items(),), runner.asked, runner.probe())


def timed(part: Chunk) -> tuple[Arrays, float]:
    began = time.perf_counter()
    return tuple(part.do()), time.perf_counter() - began


def carry_out(order: Chunk, catalogue: Catalogue) -> tuple[Arrays, float]:
    """`order` has a `Setting` in place of its runner."""
    with _setting_up:
        runner = _runner(catalogue, order.runner)
    return timed(order._replace(runner=runner))


def fulfil(parcel: bytes, order: bytes) -> tuple[Arrays, float]:
    """On a cluster. Both come pickled, so that Dask's walk through arguments leaves them alone."""
    with _setting_up:
        catalogue, _folder = _unpacked(parcel)
    try:
        return carry_out(pickle.loads(order), catalogue)
    except UndeclaredError:
        raise
    except ScenarioError as error:
        problem = error.problem.replace(str(catalogue.copies), "")
        raise ScenarioError(error.key, f"on a worker: {problem}") from None
    finally:
        with _setting_up:
            catalogue.close(idle_only=True)  # a worker is not told when the job ends


@functools.lru_cache(maxsize=8)
def _runner(catalogue: Catalogue, setting: Setting) -> Runner:
    scenario = Scenario(pickle.loads(setting.spec), catalogue, "")
    for agent, deviation in setting.deviations:
        scenario = scenario.deviated(agent, deviation)
    runner = Runner(scenario, setting.engine, 1)
    if runner.probe() != setting.probe:
        problem = "the plug-ins play differently; give it the same installed plug-ins and files as here"
        raise ScenarioError("scheduler", problem)
    return runner


def pack(catalogue: Catalogue) -> bytes:
    files = [(str(path), path.read_bytes()) for path in sorted(catalogue.files) if path.is_file()]
    return pickle.dumps((fingerprints.software(), files, by_value(catalogue.given)))


@functools.lru_cache(maxsize=2)
def _unpacked(parcel: bytes) -> tuple[Catalogue, tempfile.TemporaryDirectory[str]]:
    """A catalogue that finds the sender's files in a folder, which is deleted once nothing refers to it."""
    from distributed import get_worker

    software, files, given = pickle.loads(parcel)
    check_software(software, fingerprints.software())
    folder = tempfile.TemporaryDirectory(prefix="truthlab-", dir=get_worker().local_directory)
    copies = Path(folder.name).resolve()
    for name, content in files:
        copy = copy_of(Path(name), copies)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        copy.chmod(0o700)  # it may be a program
    try:
        return Catalogue(copies, pickle.loads(given), copies), folder
    except ImportError as error:
        raise ScenarioError("scheduler", f"a worker cannot load a plug-in ({error}); {_CURE}") from None


def check_software(senders: dict[str, str], workers: dict[str, str]) -> None:
    for name, version in senders.items():
        if workers.get(name) != version:
            problem = f"a worker has {name} {workers.get(name)}, and this machine {version}"
            raise ScenarioError("scheduler", f"{problem}; install the same on both, and restart the worker")


def by_value(given: dict[str, Any]) -> bytes:
    """Plug-ins that are in memory would otherwise travel as names in modules that a worker lacks."""
    import cloudpickle  # type: ignore[import-untyped]

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # Cloudpickle would strip our decorators' closures of the globals that their class bodies use.
            if inspect.isfunction(value) and value.__closure__ and value.__module__.startswith("truthlab."):
                cells = [cell.cell_contents for cell in value.__closure__]
                return _closure, (value.__module__, value.__code__, cells)
            return super().reducer_override(value)

    homes, pickled = {function.__module__ for function in given.values()}, io.BytesIO()
    with contextlib.ExitStack() as stack:
        for name in homes.intersection(sys.modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            Pickler(pickled).dump(given)
        except Exception as error:  # a user's object may refuse in any way
            raise ScenarioError("scheduler", f"a plug-in cannot be sent ({error}); {_CURE}") from error
    return pickled.getvalue()


def _closure(module: str, code: types.CodeType, cells: list[Any]) -> Any:
    scope = vars(importlib.import_module(module))
    return types.FunctionType(code, scope, closure=tuple(map(types.CellType, cells)))
