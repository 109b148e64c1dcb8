"""All that a plug-in can read. Its file is not enough: it may have none, or have read others."""

import inspect
import os
import pickle
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def reach(function: Any) -> list[Any]:
    """The code and the values that `function` names, and so on, up to the libraries that it calls."""
    home, seen = _package(function.__module__), set()

    def walk(value: Any, names: tuple[str, ...]) -> Iterator[Any]:
        inner: list[Any]
        if inspect.iscode(value):
            yield value.co_code, value.co_names
            inner = [*value.co_consts]
        elif inspect.isfunction(value) and is_users(value.__module__):
            names = _names(value.__code__)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            inner = [value.__code__, value.__defaults__, value.__kwdefaults__, *cells]
            inner += _among(value.__globals__, names)
        elif inspect.ismodule(value):
            yield value.__name__
            inner = _among(vars(value), names) if is_users(value.__name__) else []
        elif inspect.isclass(value) and is_users(value.__module__):
            inner = [each for name, each in vars(value).items() if name[0] != "_" or inspect.isfunction(each)]
        elif isinstance(value, dict | list | tuple):
            yield type(value).__name__, len(value)
            inner = [*value, *value.values()] if isinstance(value, dict) else [*value]
        elif hasattr(value, "__wrapped__") and is_users(getattr(value, "__module__", None)):
            inner = [value.__wrapped__]  # by a cache, or by Numba
        else:
            yield _state(value)
            inner = [type(value)] if is_users(type(value).__module__) else []
        if inner and (id(value), names) not in seen:
            seen.add((id(value), names))
            for each in inner:
                yield from walk(each, names)

    def is_users(module: str | None) -> bool:
        return _package(module) == home or not _is_library(_package(module))

    return list(walk(function, ()))


def _state(value: Any) -> Any:
    try:
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else pickle.dumps(value)
    except Exception:
        return os.urandom(16)  # what cannot be compared counts as changed


def _among(scope: Any, names: tuple[str, ...]) -> list[Any]:
    return [scope[name] for name in names if name in scope]


def _names(code: types.CodeType) -> tuple[str, ...]:
    nested = (name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))
    return (*code.co_names, *nested)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_library(package: str) -> bool:
    if package in sys.stdlib_module_names or package == "truthlab":
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
