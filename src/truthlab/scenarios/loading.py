"""From a path, a bundled name or a dict to a scenario."""

import inspect
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError, naming, suggest
from truthlab.mechanisms.parts import names_function, spelled_plainly
from truthlab.mechanisms.registry import ALLOCATIONS
from truthlab.scenarios import ranges
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.account import digests_in
from truthlab.scenarios.data.frames import with_frames_as_text
from truthlab.scenarios.fields import has_key
from truthlab.scenarios.messages import validated
from truthlab.scenarios.population import expand
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import Spec
from truthlab.scenarios.screening import Screening
from truthlab.scenarios.sweep import Sweep, apply_settings

BUNDLED = Path(__file__).with_name("bundled")
MAX_FILE_BYTES = 500_000_000

Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario | Screening | Sweep | Callable[..., Any]


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}


def load(source: Source, settings: Sequence[str] = (), given: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check an auction.

    Each of `settings` is a `key=value` that overrides it. `given` holds plug-ins that are in
    memory, by the names that the scenario has for them.
    """
    data, catalogue, label = _open(source, settings, given)
    _refuse_sweep(data, label)
    return _auction(data, catalogue, label)


def load_sweepable(source: Source, settings: Sequence[str] = ()) -> Scenario | Sweep:
    """An auction or, if it has a `[sweep]`, all of its points."""
    data, catalogue, label = _open(source, settings)
    if not has_key(data, "sweep"):
        return _auction(data, catalogue, label)
    with naming(label):
        return Sweep(data, catalogue, label, lambda point: _auction(point, catalogue, label))


def load_screening(source: Source, settings: Sequence[str] = ()) -> Screening:
    """The arms of any scenario, with its `[screen]` table."""
    data, _, label = _open(source, settings)
    _refuse_sweep(data, label)
    return Screening(data, label)


def load_either(source: Source) -> Scenario | Screening | Sweep:
    return load_screening(source) if _only_screens(_open(source)[0]) else load_sweepable(source)


def _auction(data: Any, catalogue: Catalogue, label: str) -> Scenario:
    with naming(label):
        if _only_screens(data):
            raise ScenarioError("mechanism", "is missing; add a market and a mechanism, or use `screen`")
        return Scenario(expand(validated(Spec, data), catalogue), catalogue, label)


def _refuse_sweep(data: Any, label: str) -> None:
    if has_key(data, "sweep"):
        problem = "is only for `run`, `audit` and `compare`; remove it, or add --set sweep={}"
        raise ScenarioError("sweep", problem, label)


def _open(
    source: Source, settings: Sequence[str] = (), given: Mapping[str, Any] | None = None
) -> tuple[Any, Catalogue, str]:
    """The plain data, what finds its plug-ins and files, and what errors call it."""
    catalogue, label = Catalogue(Path.cwd(), given), "scenario"
    data: Any = source
    if _is_mechanism(source):
        label = source if isinstance(source, str) else getattr(source, "__name__", label)
        data = {"mechanism": {"allocation": source}, "audit": {"market": "worst"}}
    elif isinstance(source, Scenario | Screening | Sweep):
        data, label = source.to_dict(), source.source
    elif isinstance(source, str | os.PathLike):
        label = os.fspath(source)
    elif not isinstance(source, Mapping):
        cure = "give a path, a bundled name, a dict, or a class that derives from truthlab.Mechanism"
        raise ScenarioError("", f"{source!r:.60} is no scenario or mechanism; {cure}")
    if isinstance(source, Scenario | Sweep):
        catalogue.given, catalogue.digests = source.catalogue.given, source.catalogue.digests
    with naming(label):
        if not isinstance(data, Mapping):
            path = _locate(label)
            data, catalogue.folder = _read(path, catalogue), path.parent
        data = _migrated(with_frames_as_text(_plain(data, catalogue)))
        if is_bare := _table(data, "audit").get("market") == "worst" and not has_key(data, "agents"):
            data["agents"] = [{"name": name} for name in ranges.NAMES]
        apply_settings(data, list(settings), catalogue)
        if is_bare:
            ranges.fill_in(data)
        _place_programs(data, catalogue)
    return data, catalogue, label


def _is_mechanism(source: Source) -> bool:
    """A file or a bundled scenario comes before a built-in rule of its name."""
    if not isinstance(source, str):
        return callable(source) or hasattr(source, "allocate")
    if source.lower().endswith(".py"):
        raise ScenarioError(
            "", f"is a file of Python; name the mechanism in it, as in {source}:MyClass", source
        )
    is_rule = (
        spelled_plainly(source) in ALLOCATIONS and spelled_plainly(source).replace("_", "-") not in bundled()
    )
    return (names_function(source) or is_rule) and not Path(source).is_file()


def _place_programs(data: Any, catalogue: Catalogue, key: str = "") -> None:
    """Give each program the folder that it starts in, in full, so that a result can be run from anywhere."""
    if isinstance(data, dict) and key.endswith("allocation"):
        if has_key(data, "command") and data.get("name", "program") == "program":
            data["folder"] = str(catalogue.path(str(data.get("folder", "."))))
    elif isinstance(data, dict) and key != "rewards":
        for name, item in data.items():
            _place_programs(item, catalogue, str(spelled_plainly(name)))
    elif isinstance(data, list) and key != "agents":
        for item in data:
            _place_programs(item, catalogue, key)


def _only_screens(data: Any) -> bool:
    return has_key(data, "screen") and not has_key(data, "mechanism")


def _locate(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    known = bundled()
    if path := known.get(spelled_plainly(name).replace("_", "-")):
        return path
    raise ScenarioError("", f"no such file or bundled scenario; {suggest(name, known)}")


def _read(path: Path, catalogue: Catalogue) -> Any:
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
        raise ScenarioError("", f"not valid {kind}: {error}; {_cure(text, str(error))}") from None
    if is_json and isinstance(data, dict) and "format" in data:  # a result stands for the scenario inside it
        catalogue.digests = digests_in(data)
        return data["scenario"]
    return data


def _cure(text: str, error: str) -> str:
    """A no-break space or a curly quote, as word processors leave them, is hard to see."""
    if place := re.search(r"line (\d+),? column (\d+)", error):
        line, column = map(int, place.groups())
        char = text.split("\n")[line - 1][column - 1 : column]
        if not char.isascii():
            return f"replace the {unicodedata.name(char, 'character').lower()} there with a plain one"
    return "correct it there"


def _plain(data: Any, catalogue: Catalogue) -> Any:
    """A copy in dicts and lists, with names in place of any functions."""
    if isinstance(data, Mapping):
        return {key: _plain(item, catalogue) for key, item in data.items()}
    if isinstance(data, list | tuple | range):
        return [_plain(item, catalogue) for item in data]
    if isinstance(data, os.PathLike):
        return os.fspath(data)
    if isinstance(data, np.ndarray | np.generic):
        return data.tolist()
    return (
        catalogue.adopt(data)
        if inspect.isfunction(data) or inspect.isclass(data) or hasattr(data, "allocate")
        else data
    )


def _migrated(data: Any) -> Any:
    """Brings what an earlier release stored into today's form, so that no other code meets the old ones.

    Changes `data`, a scenario's plain copy, in place. What is malformed is left for validation.
    """
    regret = _table(data, "regret").get("mechanisms")
    for mechanism in [_table(data, "mechanism"), *(regret if isinstance(regret, list) else ())]:
        if isinstance(mechanism, dict):
            mechanism.pop("lines", None)  # a measure of cost, which sized the samples
    if witness := _table(data, "witness"):
        witness.setdefault("expected", False)
        if capacity := witness.pop("capacity", None):
            witness["lie"] = {"name": "understating", "capacity": capacity}
    return data


def _table(data: Any, key: str) -> dict[str, Any]:
    found = data.get(key) if isinstance(data, dict) else None
    return found if isinstance(found, dict) else {}
