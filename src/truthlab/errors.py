"""The error that bad input raises."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ScenarioError(ValueError):
    """Bad input. The message names the file, the key and the cure."""

    def __init__(self, key: str, problem: str, source: str = "") -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem
        self.source = source

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.key, self.problem) if part)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Name the scenario's file in errors raised by code that does not know it."""
    try:
        yield
    except ScenarioError as error:
        error.source = error.source or source
        raise


def suggest(word: str, known: Iterable[str]) -> str:
    """The cure for a misspelt word: the nearest known one, or else the choices."""
    choices = list(known)
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {nearest[0]!r}?"
    if not choices:
        return "remove it"
    return "choose from " + ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
