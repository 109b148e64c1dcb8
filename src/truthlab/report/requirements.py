"""The properties that `--require` and `assert_truthful` insist on."""

from collections.abc import Iterable, Iterator
from typing import Any

from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.report import sentences
from truthlab.scenarios.loading import load_sweepable
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import FURTHER_PROPERTIES, PROPERTIES, STRUCTURE
from truthlab.scenarios.sweep import Sweep, points_of


def parse(required: str | Iterable[str]) -> list[str]:
    texts = [required] if isinstance(required, str) else list(required)
    names = [spelled_plainly(name) for text in texts for name in text.split(",") if name.strip()]
    if not names:
        raise ScenarioError("require", "is empty; name a property, such as ex_post_ic")
    for name in set(names).difference(known := PROPERTIES + FURTHER_PROPERTIES + STRUCTURE):
        raise ScenarioError("require", f"{name!r} is unknown; {suggest(name, known)}")
    return names


def including(loaded: Scenario | Sweep, names: list[str], stops: bool = False) -> Scenario | Sweep:
    """The scenario, or every point, asking for all of `names`. If it `stops`, it does so once one fails."""
    scenarios = [point.scenario for point in points_of(loaded)]
    is_tolerant = any(each.spec.audit.tolerance is not None for each in scenarios)
    changes = {"stop_at": tuple(names)} if stops and names else {}
    for key, known, asked in (
        ("structure", STRUCTURE, [each.spec.audit.structure for each in scenarios]),
        ("properties", PROPERTIES + FURTHER_PROPERTIES, [each.properties for each in scenarios]),
    ):
        needed = set(names).intersection(known)
        # A tolerance is met for monotonicity only if that is asked for by name.
        if (is_tolerant and "stochastic_monotone" in needed) or not all(map(needed.issubset, asked)):
            changes[key] = tuple(name for name in known if name in needed.union(*asked))
    if isinstance(loaded, Scenario):
        return loaded.vary_audit(**changes)
    settings = [f"audit.{key}={list(each)}" for key, each in changes.items()]
    return load_sweepable(loaded, settings) if settings else loaded


def usual(loaded: Scenario | Sweep) -> list[str]:
    """What being truthful takes: no fixed bid pays, nor any further lie that the market has room for."""
    further = (name for point in points_of(loaded) for name in point.scenario.further_lies)
    return ["ex_post_ic", "stochastic_ic", *dict.fromkeys(further)]


def unmet(result: dict[str, Any], names: list[str]) -> list[tuple[str, dict[str, Any], str]]:
    """Each required property that fails, with its verdict, and how and where in a sweep it does.

    Beside a violation, what is merely undecided is not worth a word.
    """
    failures = list(_failures(result, names))
    return [each for each in failures if each[1]["status"] == "violated"] or failures


def passing(points: list[dict[str, Any]]) -> list[int]:
    """The positions of a sweep's points that would pass `--require stochastic_ic`."""
    return [n for n, point in enumerate(points) if not _failure("stochastic_ic", point["result"])]


def _failures(result: dict[str, Any], names: list[str]) -> Iterator[tuple[str, dict[str, Any], str]]:
    points = result["sweep"]["points"] if "sweep" in result else [{"result": result}]
    for name in names:
        failing = [(n, how) for n, point in enumerate(points, 1) if (how := _failure(name, point["result"]))]
        for number, how in sorted(failing, key=lambda each: not each[1].startswith("violated"))[:1]:
            if values := points[number - 1].get("values"):
                more = f" and fails at {len(failing) - 1:,} more" * (len(failing) > 1)
                how += f" at point {number} ({sentences.point(values)}){more}"
            yield name, points[number - 1]["result"]["verdicts"][name], how


def _failure(name: str, result: dict[str, Any]) -> str | None:
    verdict = result["verdicts"][name]
    status, tolerant = verdict["status"], "tolerance" in result["scenario"]["audit"]
    if tolerant and sentences.subject(name).on_average and status != "not_applicable":
        failures = {False: f"{status} beyond the tolerance", None: "not shown to be within the tolerance"}
        return failures.get(verdict["within_tolerance"])
    return status if status in ("violated", "undecided", "not_applicable") else None
