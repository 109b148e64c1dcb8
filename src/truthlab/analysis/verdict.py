"""What an audit concludes of one property."""

from dataclasses import dataclass, fields
from typing import Any

from truthlab.analysis.statistics import number
from truthlab.scenarios.scenario import Scenario

VIOLATED, UNDECIDED, NOT_FOUND, VERIFIED = "violated", "undecided", "not_found", "verified"
NOT_APPLICABLE = "not_applicable"


@dataclass(frozen=True)
class Verdict:
    """docs/verdicts.md explains the fields."""

    status: str
    scope: dict[str, Any]
    gain: float | None = None
    stderr: float | None = None
    bound: float | None = None
    within_tolerance: bool | None = None
    witness: Scenario | None = None
    smallest: Scenario | None = None
    finding: dict[str, Any] | None = None  # the violation
    best_lie: dict[str, Any] | None = None  # in the same form, the one that `gain` is of if there is none
    to_decide: dict[str, Any] | None = None
    claim: bool | None = None
    cause: str | None = None
    one_round: dict[str, Any] | None = None  # the violation of `round_ic` that is the cause

    def to_dict(self) -> dict[str, Any]:
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}


def _plain(value: Any) -> Any:
    return (
        value.to_dict()
        if isinstance(value, Scenario)
        else number(value)
        if isinstance(value, float)
        else value
    )
