"""Packs a job's plug-ins and data files for a worker that shares no file system, and unpacks them."""

import contextlib
import importlib
import inspect
import io
import pickle
import sys
import types
from pathlib import Path
from typing import Any

from truthlab.errors import ScenarioError
from truthlab.jobs import fingerprints
from truthlab.scenarios.catalogue import Catalogue, copy_of

_CURE = "name it as file.py:function"


def pack(catalogue: Catalogue) -> bytes:
    files = [(str(path), path.read_bytes()) for path in sorted(catalogue.files) if path.is_file()]
    return pickle.dumps((fingerprints.software(), files, by_value(catalogue.given)))


def unpack(parcel: bytes, copies: Path) -> Catalogue:
    """A catalogue that finds the sender's files, by their names there, under `copies`."""
    software, files, given = pickle.loads(parcel)
    check_software(software, fingerprints.software())
    for name, content in files:
        copy = copy_of(Path(name), copies)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        copy.chmod(0o700)  # it may be a program
    try:
        return Catalogue(copies, pickle.loads(given), copies)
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
