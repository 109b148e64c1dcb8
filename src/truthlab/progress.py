"""Lets long loops report progress, and be stopped, without knowing who is watching."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Watcher = Callable[[Iterable[Any], str, int], Iterable[Any]]

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


def track(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    for watcher in _watchers.get() if total > 1 else ():
        items = watcher(items, label, total)
    return items


@contextmanager
def shown_by(watcher: Watcher) -> Iterator[None]:
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)
