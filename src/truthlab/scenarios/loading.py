"""From a path, a bundled name or a dict to a scenario."""

import inspect
import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError, naming, suggest
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.messages import validated
from truthlab.scenarios.population import expand
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import Spec
from truthlab.scenarios.screening import Screening

BUNDLED = Path(__file__).with_name("bundled")
MAX_FILE_BYTES = 500_000_000

Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario | Screening


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}


def load(source: Source, settings: Sequence[str] = (), given: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check an auction.

    Each of `settings` is a `key=value` that overrides it. `given` holds plug-ins that are in
    memory, by the names that the scenario has for them.
    """
    data, catalogue, label = _open(source, settings, given)
    with naming(label):
        if _only_screens(data):
            raise ScenarioError("mechanism", "is missing; add a market and a mechanism, or use `screen`")
        return Scenario(expand(validated(Spec, data), catalogue), catalogue, label)


def load_screening(source: Source, settings: Sequence[str] = ()) -> Screening:
    """The arms of any scenario, with its `[screen]` table."""
    data, _, label = _open(source, settings)
    return Screening(data, label)


def load_either(source: Source) -> Scenario | Screening:
    return load_screening(source) if _only_screens(_open(source)[0]) else load(source)


def _open(
    source: Source, settings: Sequence[str] = (), given: Mapping[str, Any] | None = None
) -> tuple[Any, Catalogue, str]:
    """The plain data, what finds its plug-ins and files, and what errors call it."""
    catalogue, label = Catalogue(Path.cwd(), given), "scenario"
    data: Any = source
    if isinstance(source, Scenario | Screening):
        data, label = source.to_dict(), source.source
    elif not isinstance(source, Mapping):
        label = os.fspath(source)
    if isinstance(source, Scenario):
        catalogue.given = source.catalogue.given
    with naming(label):
        if not isinstance(data, Mapping):
            path = _locate(label)
            data, catalogue.folder = _read(path), path.parent
        data = _plain(data, catalogue)
        for setting in settings:
            _apply(setting, data)
    return data, catalogue, label


def _only_screens(data: Any) -> bool:
    keys = set(map(spelled_plainly, data)) if isinstance(data, dict) else set()
    return "screen" in keys and "mechanism" not in keys


def _locate(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    known = bundled()
    if path := known.get(spelled_plainly(name).replace("_", "-")):
        return path
    raise ScenarioError("", f"no such file or bundled scenario; {suggest(name, known)}")


def _read(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ScenarioError("", f"the file is past {MAX_FILE_BYTES:,} bytes; use a smaller one")
    is_json = path.suffix.lower() == ".json"
    try:
        text = path.read_text(encoding="utf-8-sig")
        data = json.loads(text) if is_json else tomllib.loads(text)
    except OSError as error:
        raise ScenarioError("", f"cannot be read ({error.strerror}); check it") from None
    except UnicodeDecodeError:
        raise ScenarioError("", "the file is not UTF-8; save it in that encoding") from None
    except (ValueError, RecursionError) as error:
        kind = "JSON" if is_json else "TOML"
        raise ScenarioError("", f"not valid {kind}: {error}; correct it there") from None
    # A stored result stands for the scenario inside it.
    return data["scenario"] if is_json and isinstance(data, dict) and "format" in data else data


def _plain(data: Any, catalogue: Catalogue) -> Any:
    """A copy in dicts and lists, with names in place of any functions."""
    if isinstance(data, Mapping):
        return {key: _plain(item, catalogue) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item, catalogue) for item in data]
    if isinstance(data, os.PathLike):
        return os.fspath(data)
    if isinstance(data, np.ndarray | np.generic):
        return data.tolist()
    return catalogue.adopt(data) if inspect.isfunction(data) else data


def _apply(setting: str, data: Any) -> None:
    dotted, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not dotted:
        raise ScenarioError(f"--set {setting}", "write it as key=value, such as rounds=500")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # shells eat the quotes around a word
    *parents, last = dotted.split(".")
    for step in parents:
        place = _place(data, step, dotted)
        if isinstance(data, dict) and not isinstance(data.setdefault(place, {}), dict | list):
            data[place] = {"name": data[place]}
        data = data[place]
    data[_place(data, last, dotted)] = value


def _place(data: Any, step: str, dotted: str) -> Any:
    """Where `step` leads: a table's key, or a list's entry by name or by position from 0."""
    if isinstance(data, dict):
        return next((key for key in data if spelled_plainly(key) == spelled_plainly(step)), step)
    entries = data if isinstance(data, list) else []
    names = [str(entry.get("name")) if isinstance(entry, dict) else "" for entry in entries]
    if step in names:
        return names.index(step)
    if step.isdecimal() and int(step) < len(entries):
        return int(step)
    raise ScenarioError(f"--set {dotted}", f"there is no entry {step!r}; give a name or position")
