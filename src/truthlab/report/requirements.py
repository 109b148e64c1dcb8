"""The properties that `--require` and `assert_truthful` insist on."""

from collections.abc import Iterable, Iterator
from typing import Any

from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.report import sentences
from truthlab.scenarios.loading import load_sweepable
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES, STRUCTURE
from truthlab.scenarios.sweep import Sweep


def parse(required: str | Iterable[str]) -> list[str]:
    texts = [required] if isinstance(required, str) else list(required)
    names = [spelled_plainly(name) for text in texts for name in text.split(",") if name.strip()]
    if not names:
        raise ScenarioError("require", "is empty; name a property, such as ex_post_ic")
    for name in set(names) - {*PROPERTIES, *STRUCTURE}:
        raise ScenarioError("require", f"{name!r} is unknown; {suggest(name, PROPERTIES + STRUCTURE)}")
    return names


def including(loaded: Scenario | Sweep, names: list[str]) -> Scenario | Sweep:
    """The scenario, or every point, asking for any structural property among `names`."""
    if isinstance(loaded, Scenario):
        return loaded.vary_audit(structure=_structure([loaded], names))
    if set(names).isdisjoint(STRUCTURE):
        return loaded
    structure = _structure([point.scenario for point in loaded.points], names)
    return load_sweepable(loaded, [f"audit.structure={list(structure)}"])


def unmet(result: dict[str, Any], names: list[str]) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each required property that fails, with its verdict and, in a sweep, the first point where it does."""
    points = result["sweep"]["points"] if "sweep" in result else [{"result": result}]
    for name in names:
        verdicts = enumerate((point["result"]["verdicts"][name] for point in points), 1)
        failing = [(n, each) for n, each in verdicts if each["status"] in ("violated", "not_applicable")]
        for number, verdict in failing[:1]:
            where = ""
            if values := points[number - 1].get("values"):
                more = f" and fails at {len(failing) - 1:,} more" * (len(failing) > 1)
                where = f" at point {number} ({sentences.point(values)}){more}"
            yield name, verdict, where


def _structure(scenarios: list[Scenario], names: list[str]) -> tuple[str, ...]:
    asked = {*names, *(name for each in scenarios for name in each.spec.audit.structure)}
    return tuple(name for name in STRUCTURE if name in asked)
