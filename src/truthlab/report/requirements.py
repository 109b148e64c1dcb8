"""The properties that `--require` and `assert_truthful` insist on."""

from collections.abc import Iterable
from typing import Any

from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES, STRUCTURE


def parse(required: str | Iterable[str]) -> list[str]:
    texts = [required] if isinstance(required, str) else list(required)
    names = [spelled_plainly(name) for text in texts for name in text.split(",") if name.strip()]
    if not names:
        raise ScenarioError("require", "is empty; name a property, such as ex_post_ic")
    for name in set(names) - {*PROPERTIES, *STRUCTURE}:
        raise ScenarioError("require", f"{name!r} is unknown; {suggest(name, PROPERTIES + STRUCTURE)}")
    return names


def including(scenario: Scenario, names: list[str]) -> Scenario:
    """The scenario, asking for any structural property among `names`."""
    asked = {*scenario.spec.audit.structure, *names}
    return scenario.vary_audit(structure=tuple(name for name in STRUCTURE if name in asked))


def unmet(verdicts: dict[str, Any], names: list[str]) -> list[str]:
    return [name for name in names if verdicts[name]["status"] in ("violated", "not_applicable")]
