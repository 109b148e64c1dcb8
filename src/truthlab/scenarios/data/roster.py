"""A file's agents: their names, never two under one or one under two, and their types."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from truthlab.errors import suggest
from truthlab.scenarios.data.cells import GAPS, MENTION, Column, as_key, as_name, is_total, listing
from truthlab.scenarios.data.data_file import DataFile
from truthlab.scenarios.data.numbers import numbers
from truthlab.scenarios.data.specs import RecordedSpec, several

UNLISTED = "add it, add agents with from_file = true, or set rewards.ignore_others = true"
ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")


def names_in(columns: list[Column]) -> Column:
    """Several columns give names such as "May / shoes". A total, or a row that lacks a part, has none."""
    names = columns[0].renamed(as_name)
    for column in columns[1:]:
        inner = column.renamed(as_name)
        codes, pairs = pd.factorize(names.codes.astype(int) * len(inner.texts) + inner.codes)
        parts = [
            (names.texts[pair // len(inner.texts)], inner.texts[pair % len(inner.texts)]) for pair in pairs
        ]
        texts = [" / ".join(own) if GAPS.isdisjoint(own) and not is_total(own[1]) else "" for own in parts]
        names = Column.of(f"{names.name} / {inner.name}", texts).take(codes)
    return names


def only_listed(file: DataFile, spec: RecordedSpec, listed: Collection[str]) -> DataFile:
    known = file["agent"].among(listed)
    if not spec.ignore_others:
        file.check_filled("agent")
        file.check(known, "agent", f"is no agent of the scenario; {UNLISTED}")
    if not known.any():
        check_present(file, listed, file["agent"].distinct())
    keys = set(map(_key, listed))
    if alike := [name for name in file["agent"].take(~known).distinct() if _key(name) in keys]:
        file = file.noting(f"Ignored, though spelled almost like a listed agent: {listing(alike)}.")
    return file.without(~known, "other agents")


def check_present(file: DataFile, listed: Iterable[str], present: Collection[str]) -> None:
    for name in listed:
        if name not in present:
            raise file.refusal(None, f"it has no rewards for agent {name!r}; {suggest(name, present)}")


def check_spellings(file: DataFile, names: Iterable[str], listed: Collection[str]) -> None:
    """No list vouches for these names, so one that may be another's is refused."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(_key(name), name)
        if ROUNDED.fullmatch(name.rpartition(" / ")[2]) and name not in listed:
            problem = (
                "is an id that has been rounded, as a spreadsheet does; export it again with ids as text"
            )
        elif other != name and not (name in listed and other in listed):
            how = "letter case" if other.casefold() == name.casefold() else 'its zeros, or the word "total"'
            problem = f"differs from agent {other!r} only in {how}; spell the two alike, or list both by name"
        else:
            continue
        at = int(file["agent"].among({name}).argmax()) if "agent" in file.columns else None
        raise file.refusal(at, f"{name!r} {problem}")


def left_out(file: DataFile, spec: RecordedSpec, names: Collection[str]) -> set[str]:
    unwanted = set(map(as_name, several(spec.leave_out)))
    for name in sorted(unwanted.difference(names)):
        raise file.source.refusal(None, f"it has no {name!r}; {suggest(name, names)}", "leave_out")
    return unwanted


def _key(name: str) -> str:
    return as_key(MENTION.sub("", name)).casefold()


def types_in(file: DataFile, names: list[str], bid_range: tuple[float, float]) -> dict[str, float]:
    """Values or costs, from a column."""
    if not names:
        return {}
    file = file.take(file["agent"].among(set(names)))
    rows, (low, high) = file["agent"].groups(), bid_range
    for name in names:
        if name not in rows:
            raise file.refusal(
                None, f"it has no row to give agent {name!r} its type; give it one in the scenario"
            )
    cure = "fill it in, list the agent with its own, or name it in rewards.leave_out"
    file.check(~file["type"].among(GAPS), "type", f"leaves a gap in column {file['type'].name!r}; {cure}")
    types = numbers(file, "type")
    problem = f"in column {file['type'].name!r} is outside [{low:g}, {high:g}]"
    cure = f"correct it, or widen bid_range to hold {types.min():g} to {types.max():g}"
    file.check((low <= types) & (types <= high), "type", f"{problem}; {cure}")
    first = np.empty_like(types)
    for own in rows.values():
        first[own] = types[own[0]]
    cure = "keep the rows of one with rewards.where, or list the agent with its own"
    file.check(types == first, "type", f"is not the type that this agent has in an earlier row; {cure}")
    return {name: float(types[rows[name][0]]) for name in names}
