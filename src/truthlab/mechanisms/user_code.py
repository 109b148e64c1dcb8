"""All that a user's function can read. Its file is not enough: it may have none, or have read others.

Only code and plain data count as understood. Anything else is *opaque*, and nothing may be assumed of it.
"""

import contextlib
import inspect
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

# Their versions are recorded, so their functions are known by name.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "scipy", "truthlab"}
FILE_MODULE = "plugin_"  # how the module of a file that a scenario names begins
_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), type(...))
_RANDOM = {"random", "secrets", "urandom", "uuid", "rvs"}


class UserCode:
    """The code and the values that some functions name, and so on, up to the libraries that they call."""

    def __init__(self, *functions: Any) -> None:
        self.facts: list[Any] = []  # whose `repr` is the same in any process
        self.names: set[str] = set()  # of globals, attributes and modules
        self.opaque: list[Any] = []
        self.reached: list[tuple[Any, tuple[str, ...]]] = []  # what a play could change, and by which names
        self._homes = {package(function.__module__) for function in functions} - {"truthlab"}
        self._seen: set[tuple[int, tuple[str, ...]]] = set()
        for function in functions:
            self._walk(function, ())

    @property
    def names_randomness(self) -> bool:
        return not _RANDOM.isdisjoint(self.names)

    def _walk(self, value: Any, names: tuple[str, ...], is_ours: bool = True) -> None:
        """What is found in a library's module is not `ours`."""
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        inner: list[Any] = []
        if type(value) in _PLAIN or isinstance(value, np.generic):
            self.facts.append(value)
            return
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self.facts.append((value.dtype.descr, value.shape, value.tobytes()))
        elif inspect.iscode(value):
            self.facts.append((value.co_code, value.co_names))
            inner = [*value.co_consts]
        elif isinstance(value, dict | list | tuple | set | frozenset):
            self.facts.append((type(value).__name__, getattr(value, "_fields", ()), len(value)))
            inner = sorted(value, key=repr) if isinstance(value, set | frozenset) else [*value]
            inner += value.values() if isinstance(value, dict) else ()
        elif inspect.ismodule(value):
            self._note_name(value, home)
            inner, is_ours = _among(vars(value), names), self.is_users(home)
        elif not self.is_users(home) and _goes_by_name(value):
            self._note_name(value, home)
            return
        elif inspect.isfunction(value):
            self.names.update(names := _names(value.__code__))
            inner = [value.__code__, value.__defaults__, value.__kwdefaults__]
            inner += [cell.cell_contents for cell in filled_cells(value)]
            inner += _among(value.__globals__, names)
        elif hasattr(value, "py_func"):  # compiled by the user
            inner = [value.py_func]
        else:
            self.opaque.append(value)
            self.names.update(type(getattr(value, "__self__", value)).__module__.split("."))
            inner = self._parts(value)
        if (id(value), names) not in self._seen:
            self._seen.add((id(value), names))
            self.reached += [(value, names)] * is_ours
            for each in inner:
                self._walk(each, names, is_ours)

    def _note_name(self, value: Any, home: str | None) -> None:
        self.facts.append((home, value.__name__))
        self.names.update((home or "").split("."))
        if home and package(home) not in LIBRARIES and not self.is_users(home):
            self.opaque.append(home)

    def _parts(self, value: Any) -> list[Any]:
        """What can be seen of an opaque object of the user's own."""
        if not self.is_users(getattr(value, "__module__", None)):
            return []
        held = getattr(value, "__dict__", {}).items()
        shown = [each for name, each in held if name[:2] != "__" or inspect.isfunction(each)]
        shown = [getattr(each, "__func__", getattr(each, "fget", each)) for each in shown]
        return [*shown, *(value.__bases__ if inspect.isclass(value) else [type(value)])]

    def is_users(self, module: str | None) -> bool:
        name = package(module)
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        installed = name in LIBRARIES or not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
        return name in self._homes or (bool(name) and not installed)


@contextlib.contextmanager
def ignoring_faults() -> Iterator[None]:
    """Those of a user's code, which need not be `Exception`s."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException:
        return


def filled_cells(function: Any) -> list[types.CellType]:
    return [cell for cell in function.__closure__ or () if _is_filled(cell)]


def _is_filled(cell: types.CellType) -> bool:
    try:
        _ = cell.cell_contents
    except ValueError:
        return False
    return True


def package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _goes_by_name(value: Any) -> bool:
    """Whether it is a function or class that its module offers under its own name."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return isinstance(value, np.ufunc) or getattr(module, getattr(value, "__name__", ""), None) is value


def _among(scope: Any, names: tuple[str, ...]) -> list[Any]:
    return [scope[name] for name in names if name in scope]


def _names(code: types.CodeType) -> tuple[str, ...]:
    """Text counts too, since `getattr` takes it."""
    texts = (each for each in code.co_consts if isinstance(each, str) and each.isidentifier())
    nested = (name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))
    return (*(part for name in code.co_names for part in name.split(".")), *texts, *nested)
