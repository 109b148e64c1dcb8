"""Turns plain functions, with the helpers that they call, into Numba functions."""

import dis
import functools
import hashlib
import inspect
import types
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

from truthlab.mechanisms.user_code import LIBRARIES, package

_CALLED_FROM_NUMBA = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
# Our own code never allocates, and without reference counts it runs several times faster.
_OWN_CODE = {"_nrt": False, "error_model": "numpy", **_CALLED_FROM_NUMBA}
# A plug-in has to fail as it would in Python, and never read past an array.
_USER_CODE = {"_nrt": True, "boundscheck": True, "error_model": "python", **_CALLED_FROM_NUMBA}
# A branch that can raise keeps a loop from being vectorised, so there a division by zero gives infinity.
_VECTORISED_USER_CODE = {**_USER_CODE, "error_model": "numpy"}
_LEFT_TO_NUMBA = LIBRARIES - {"truthlab"}


class Translation:
    """Copies functions with globals of their own, in which helpers are Numba functions too."""

    def __init__(self, vectorised: bool = False) -> None:
        self._user_code = _VECTORISED_USER_CODE if vectorised else _USER_CODE
        self._copies: dict[Any, Any] = {}
        self._modules: dict[types.ModuleType, types.ModuleType] = {}

    def compile(self, function: Any) -> Any:
        """A Numba function, which compiles when compiled code first calls it."""
        return numba.njit(**(_OWN_CODE if _is_own(function) else self._user_code))(self.copy(function))

    def copy(self, function: Any) -> Any:
        if function in self._copies:
            return self._copies[function]
        code, scope = function.__code__, {"__name__": __name__}
        cells = tuple(types.CellType() for _ in code.co_freevars)
        copy = types.FunctionType(code, scope, None, function.__defaults__, cells or None)
        self._copies[function] = copy
        names, home = _names(code), function.__globals__
        scope.update({name: self._translate(home[name], names) for name in _globals(code) if name in home})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._translate(original.cell_contents, names)
        return copy

    def seal(self, *more: str) -> str:
        """A digest. It goes into each copy's name, lest two versions share a linker symbol."""
        sealed = digest(repr(self._user_code), *(each.__qualname__ for each in self._copies), *more)
        for copy in self._copies.values():
            copy.__qualname__ += "_" + sealed
        return sealed

    def _translate(self, value: Any, names: list[str]) -> Any:
        if is_jitted(value):
            value = value.py_func
        if inspect.isfunction(value) and package(value.__module__) not in _LEFT_TO_NUMBA:
            return _own_helper(value) if _is_own(value) else self.compile(value)
        if inspect.ismodule(value) and package(value.__name__) not in _LEFT_TO_NUMBA:
            stand_in = self._modules.setdefault(value, types.ModuleType(value.__name__))
            unseen = [name for name in names if name in vars(value) and name not in vars(stand_in)]
            vars(stand_in).update(dict.fromkeys(unseen))  # modules may refer to each other
            vars(stand_in).update({name: self._translate(vars(value)[name], names) for name in unseen})
            return stand_in
        return value


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


@functools.cache
def own_sources() -> str:
    """A digest of all our code that can be compiled."""
    places = (
        "markets/*.py",
        "mechanisms/**/*.py",
        "engines/**/*.py",
        "model/plays.py",
        "strategies/scripts.py",
    )
    files = sorted(file for place in places for file in Path(__file__).parents[2].glob(place))
    return digest(*(file.read_text(encoding="utf-8") for file in files))


@functools.cache
def _own_helper(function: Any) -> Any:
    return Translation().compile(function)


def _is_own(function: Any) -> bool:
    return package(function.__module__) == "truthlab"


def _names(code: types.CodeType) -> list[str]:
    nested = (name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))
    return sorted({*code.co_names, *nested})


def _globals(code: types.CodeType) -> list[str]:
    """Unlike `_names`, no attributes, which may share a name with a global that is never read."""
    nested = (name for inner in code.co_consts if inspect.iscode(inner) for name in _globals(inner))
    own = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return sorted({*own, *nested})
