"""A job is a fixed sequence of steps, each a batch of plays. The clock decides only where that ends.

A step that is under way when time runs out is dropped whole, so the result is that of the steps before it.
"""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from truthlab import progress
from truthlab.engines.cost import SECOND
from truthlab.scenarios.scenario import Scenario

SECONDS = 60.0
OVERHEAD = SECOND // 1_000  # of any step
FIRST_NEWS, NEWS_EVERY = 2.0, 10.0  # in seconds

log = logging.getLogger("truthlab")


class Stopped(KeyboardInterrupt):
    """No further step may be taken. Like Ctrl-C, it is never blamed on a user's code."""


class Steps:
    """Counts the steps and their work. Within `limited`, it also ends them."""

    def __init__(self, scenario: Scenario | None = None) -> None:
        self.taken, self.work = 0, 0
        self.was_cut_short = self.was_interrupted = False
        self.cuts: dict[str, Any] = {}  # the keys of `[audit]` that would end the job where the clock did
        self.news: Callable[[], str] = str  # what there is to say so far
        self._most = self._seconds = math.inf
        if scenario and scenario.spec.audit.steps:
            self._most = scenario.spec.audit.steps
        elif scenario:
            self._seconds = time_limit(scenario) or math.inf
        self._began, self._next_news = time.monotonic(), FIRST_NEWS
        self._is_limited = self._is_stepping = False
        self._doing = ""

    @contextmanager
    def counted(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            with progress.shown_by(self._watch):
                yield
        finally:
            _current.reset(token)

    @contextmanager
    def limited(self) -> Iterator[None]:
        """The block may be left at the start of any step."""
        self._is_limited = True
        try:
            yield
        except Stopped:
            self.was_cut_short, self.cuts["steps"] = True, self.taken
        finally:
            self._is_limited = False

    def has_used(self, share: float) -> bool:
        """Of the time limit."""
        return time.monotonic() - self._began > share * self._seconds

    def interrupt(self) -> bool:
        """Ask for an end after what is done. False if that was asked before, or there is nothing to show."""
        is_heeded = self._is_limited and not self.was_interrupted
        self.was_interrupted |= is_heeded
        return is_heeded

    @contextmanager
    def step(self, work: int) -> Iterator[None]:
        """The block must change nothing that outlasts it. Steps within it are part of it."""
        if self._is_stepping or not self._is_limited:
            self.work += work
            yield
            return
        if self.taken >= self._most:
            raise Stopped
        self._look_at_the_clock(may_stop=self.taken > 0)
        before, self._is_stepping = (self.taken, self.work), True
        self.taken, self.work = self.taken + 1, self.work + work + OVERHEAD
        try:
            yield
        except Stopped:
            self.taken, self.work = before
            raise
        finally:
            self._is_stepping = False

    def _watch(self, items: Iterable[Any], label: str, total: int) -> Iterator[Any]:
        is_outermost = not self._doing
        try:
            for done, item in enumerate(items):
                self._doing = f"{label}: {done:,} of {total:,}." if is_outermost else self._doing
                if self._is_stepping or not self._is_limited:
                    self._look_at_the_clock(may_stop=self.taken > 1)
                yield item
        finally:
            self._doing = "" if is_outermost else self._doing

    def _look_at_the_clock(self, may_stop: bool) -> None:
        """The first step is always finished."""
        elapsed = time.monotonic() - self._began
        if may_stop and self._is_limited and (self.was_interrupted or elapsed > self._seconds):
            raise Stopped
        if elapsed > self._next_news and log.isEnabledFor(logging.INFO):
            self._next_news = elapsed + NEWS_EVERY
            limit = f" of {self._seconds:g}" * math.isfinite(self._seconds)
            log.info(f"{elapsed:.0f}{limit} seconds. {self.news() or self._doing}".rstrip())


_current: ContextVar[Steps | None] = ContextVar("steps", default=None)


def current() -> Steps:
    """Those of the job that is running, or else ones that nobody limits."""
    return _current.get() or Steps()


def time_limit(scenario: Scenario) -> float | None:
    """A scenario that says how much to play has none by default."""
    spec, audit = scenario.spec, scenario.spec.audit
    is_sized = spec.realizations or audit.max_samples or audit.method == "exact"
    return audit.seconds or (None if is_sized else SECONDS)
