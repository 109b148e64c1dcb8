"""Undoes what plays leave in a class and its module. A class in memory cannot be loaded afresh."""

import contextlib
import inspect
import operator
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import numpy as np

from truthlab.mechanisms.user_code import FILE_MODULE, UserCode, filled_cells

_UNSET = object()


@contextlib.contextmanager
def put_back(made: type | None) -> Iterator[None]:
    """Afterwards, the containers and variables that the code of `made` can reach are as they were."""
    if made is None or made.__module__.startswith(FILE_MODULE):
        yield
        return
    code, imported = UserCode(made), set(sys.modules)
    steps = [undo for value, names in code.reached for undo in _undoing(value, names)]
    try:
        yield
    finally:
        # A module that was imported meanwhile would not run again, to put back what it had set up.
        if not any(map(code.is_users, set(sys.modules) - imported)):
            for undo in steps:
                undo()


def _undoing(value: Any, names: tuple[str, ...]) -> Iterator[Callable[[], Any]]:
    if isinstance(value, np.ndarray):
        if value.flags.writeable:
            yield partial(np.copyto, value, np.array(value))
    elif isinstance(value, dict | list | set | deque):
        yield partial(_refill, value, dict(value) if isinstance(value, dict) else list(value))
    elif inspect.isfunction(value):
        yield partial(
            _rebind, value.__globals__, {name: value.__globals__.get(name, _UNSET) for name in names}
        )
        for cell in filled_cells(value):
            yield partial(setattr, cell, "cell_contents", cell.cell_contents)
    elif inspect.isclass(value):
        yield partial(_reset_class, value, dict(vars(value)))
    elif hasattr(value, "cache_info") and not value.cache_info().currsize:
        yield value.cache_clear
    elif isinstance(held := getattr(value, "__dict__", None), dict):
        yield partial(_refill, held, dict(held))


def _refill(container: Any, items: Collection[Any]) -> None:
    def flat(each: Any) -> list[Any]:
        return [*each, *each.values()] if isinstance(each, dict) else [*each]

    if len(container) == len(items) and all(map(operator.is_, flat(container), flat(items))):
        return
    container.clear()
    (container.extend if isinstance(container, list | deque) else container.update)(items)


def _rebind(scope: dict[str, Any], before: dict[str, Any]) -> None:
    for name, value in before.items():
        if value is _UNSET:
            scope.pop(name, None)
        else:
            scope[name] = value


def _reset_class(kind: type, before: dict[str, Any]) -> None:
    for name in vars(kind).keys() - before.keys():
        delattr(kind, name)
    for name, value in before.items():
        if vars(kind).get(name, _UNSET) is not value:
            setattr(kind, name, value)
