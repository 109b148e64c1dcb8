"""Brings what an earlier release stored into today's form, so that no other code meets the old ones."""

from typing import Any


def migrated(data: Any) -> Any:
    """Changes `data`, a scenario's plain copy, in place. What is malformed is left for validation."""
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
