"""`[sweep]`: a scenario for every combination of the listed values."""

import copy
import itertools
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from truthlab.errors import ScenarioError
from truthlab.mechanisms.parts import Table, names_function, spelled_plainly
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.fields import Name
from truthlab.scenarios.messages import validated
from truthlab.scenarios.overrides import address, assign, check_position, parse
from truthlab.scenarios.remade import kept_if_small
from truthlab.scenarios.scenario import Scenario

MAX_POINTS = 10_000
MAX_SWEPT_AGENTS = 500_000  # over all points, since the result spells each one out
LABEL = "label"  # among the lists, the one that is not swept: it names the points in order

CHOOSE = "choose"  # no list, but what the best point is best at
Lists = dict[str, Any]


class _Label(Table):
    label: Name


class Point(NamedTuple):
    number: int
    values: dict[str, Any]
    scenario: Scenario


class Sweep:
    """What `truthlab.load` returns for a scenario with a `[sweep]`. Only `to_dict` is public."""

    def __init__(
        self, data: dict[str, Any], catalogue: Catalogue, source: str, build: Callable[[Any], Scenario]
    ) -> None:
        """Check every point, with `build`. `data` has been through `apply_settings`."""
        self.catalogue, self.source = catalogue, source
        self._data: dict[str, Any] = _with_files(data, lambda file: str(catalogue.path(file)))
        base = dict(self._data)
        self.choose: str | None = base["sweep"].get(CHOOSE)
        lists: Lists = {
            key: values for key, values in base.pop("sweep").items() if key not in (LABEL, CHOOSE)
        }
        self.keys = list(lists)
        for key in lists:
            check_position(base, key, _named(key), catalogue)
        count = math.prod(map(len, lists.values()))
        if count > MAX_POINTS:
            raise ScenarioError("sweep", f"has {count:,} points; keep to {MAX_POINTS:,}, or split it up")
        _check_labels({key: each for key, each in self._data["sweep"].items() if key != CHOOSE}, count)
        agents = 0

        def make(entry: tuple[int, dict[str, Any], dict[str, Any]]) -> Point:
            number, in_full, values = entry
            own = _with_values(base, in_full)
            with at_point(number, values):
                return Point(number, values, build(own))

        def counted(point: Point) -> Scenario:
            nonlocal agents
            agents += len(point.scenario.names)
            if agents * (count if point.number == 1 else 1) > MAX_SWEPT_AGENTS:
                raise ScenarioError("sweep", f"points x agents is past {MAX_SWEPT_AGENTS:,}; lower either")
            return point.scenario

        entries = zip(itertools.count(1), _combinations(lists), _combinations(_shortened(lists)))
        self.points = kept_if_small(make, entries, counted)
        try:
            json.dumps(self._data, allow_nan=False)
        except (TypeError, ValueError):  # only a value that every point replaces has escaped the checks
            raise ScenarioError(
                "sweep", "a swept key has a bad value outside the sweep; remove it there"
            ) from None

    def to_dict(self) -> dict[str, Any]:
        """The scenario as written, with files named in full. `load` takes it back."""
        return copy.deepcopy(self._data)

    def __repr__(self) -> str:
        return f"<Sweep: {len(self.points)} points over {', '.join(self.keys)}>"


def points_of(loaded: Scenario | Sweep) -> Sequence[Point]:
    """A single scenario counts as one point, with no values."""
    return loaded.points if isinstance(loaded, Sweep) else [Point(1, {}, loaded)]


@contextmanager
def at_point(number: int, values: dict[str, Any]) -> Iterator[None]:
    """Name the point in errors raised by code that knows only its scenario."""
    try:
        yield
    except ScenarioError as error:
        if values:
            where = ", ".join(f"{key} = {value!r:.60}" for key, value in values.items())
            error.problem += f" (at point {number} of the sweep: {where})"
        raise


def apply_settings(data: Any, settings: list[str], catalogue: Catalogue | None = None) -> None:
    """Apply each `key=value`, and leave any sweep under "sweep", as lists by dotted key.

    A setting outranks the sweep: it pins a swept key, and holds within a swept table.
    `catalogue` finds the data file, whose agents' names a position must not be mistaken for.
    """
    if not isinstance(data, dict):
        return
    lists: Lists = {}
    for name in [key for key in data if spelled_plainly(key) == "sweep"]:
        lists |= _flattened(data.pop(name), "")
    for dotted, value in map(parse, settings):
        first, _, swept = (part.replace('"', "").replace("'", "") for part in dotted.partition("."))
        if spelled_plainly(first) == "sweep":
            lists = (_without(lists, swept, data) if swept else {}) | _flattened(value, swept)
            continue
        lists, place = _without(lists, dotted, data), address(data, dotted)
        if any(address(data, key) == place[: key.count(".") + 1] for key in lists):
            lists[dotted] = [value]
        else:
            assign(data, dotted, value, f"--set {dotted}")
    choose = [spelled_plainly(lists.pop(key)) for key in [*lists] if spelled_plainly(key) == CHOOSE]
    if choose and choose[-1] not in ("welfare", "revenue"):
        raise ScenarioError("sweep.choose", f'is {choose[-1]!r:.60}; write "welfare" or "revenue"')
    if choose and not lists:
        raise ScenarioError(
            "sweep.choose", "picks a point, and nothing is swept; list a key's values, or remove it"
        )
    _check(lists, data)
    if catalogue:
        for dotted, _ in map(parse, settings):
            check_position(data, dotted, f"--set {dotted}", catalogue)
    if lists:
        data["sweep"] = {LABEL if spelled_plainly(key) == LABEL else key: each for key, each in lists.items()}
        data["sweep"] |= {CHOOSE: choose[-1]} if choose else {}


def _flattened(table: Any, prefix: str) -> Lists:
    """TOML reads a dotted key without quotes as tables within tables."""
    if isinstance(table, dict) and (table or not prefix):
        inner = (_flattened(value, f"{prefix}.{key}".removeprefix(".")) for key, value in table.items())
        return {key: values for each in inner for key, values in each.items()}
    if not prefix:
        raise ScenarioError("sweep", 'write a table of lists, such as "mechanism.payment.mu" = [0.01, 0.1]')
    return {prefix: table}


def _without(lists: Lists, dotted: str, data: Any) -> Lists:
    return {key: values for key, values in lists.items() if address(data, key) != address(data, dotted)}


def _check(lists: Lists, data: Any) -> None:
    seen: dict[tuple[Any, ...], str] = {}
    for key, values in lists.items():
        if not isinstance(values, list) or not values or None in values:
            raise ScenarioError(_named(key), f"is {values!r:.60}; write a list of the values to try")
        if (first := seen.setdefault(address(data, key), key)) != key:
            raise ScenarioError(_named(key), f"is the same key as {first!r}; keep one")


def _check_labels(lists: Lists, points: int) -> None:
    for key, values in lists.items():
        labels = values if key == LABEL else [v[LABEL] for v in values if isinstance(v, dict) and LABEL in v]
        labels = [validated(_Label, {LABEL: each}, "sweep").label for each in labels]
        if len(set(labels)) < len(labels):
            raise ScenarioError(_named(key), "has the same label twice; give each its own")
    if list(lists) == [LABEL]:
        raise ScenarioError("sweep.label", "names points, and nothing is swept; add --set sweep={}")
    if LABEL in lists and len(lists[LABEL]) != points:
        problem = f"has {len(lists[LABEL]):,} labels, and there are {points:,} points"
        raise ScenarioError("sweep.label", f"{problem}; give one for each, with the last key varying fastest")


def _named(key: str) -> str:
    return f'sweep."{key}"'


def _combinations(lists: Lists) -> Iterator[dict[str, Any]]:
    return (dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values()))


def _with_values(base: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    data = copy.deepcopy(base)
    for key in sorted(values, key=lambda key: key.count(".")):  # a table before the keys within it
        assign(data, key, copy.deepcopy(values[key]), _named(key))
    return data


def _shortened(lists: Lists) -> Lists:
    """With files named from the folder that they share, which fits tables and plots."""
    files: list[str] = []

    def note(file: str) -> str:
        files.append(file)
        return file

    _with_files(lists, note)
    if len({Path(file).anchor for file in files}) != 1:
        return lists
    shared = os.path.commonpath([Path(file).parent for file in files])
    short: Lists = _with_files(lists, lambda file: Path(file).relative_to(shared).as_posix())
    return short


def _with_files(data: Any, rename: Callable[[str], str], key: str = "") -> Any:
    """A copy with other names for the files of plug-ins and data."""
    if {"csv", "where", LABEL} & set(map(spelled_plainly, key.split("."))):  # text, whatever it says
        return data
    if isinstance(data, dict):
        return {k: _with_files(item, rename, str(k)) for k, item in data.items() if item is not None}
    if isinstance(data, list):
        return [_with_files(item, rename, key) for item in data]
    if isinstance(data, str) and spelled_plainly(key.rpartition(".")[2]) == "file":
        return rename(data)
    if names_function(data):
        file, _, function = data.strip().rpartition(":")
        return f"{rename(file)}:{function}"
    return data
