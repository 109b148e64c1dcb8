"""Turns Pydantic's complaints into one message that names the key and the cure."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from truthlab.errors import ScenarioError, suggest

Model = TypeVar("Model", bound=BaseModel)

_CURES = {
    "missing": "is missing; add it",
    "too_short": "has too few entries; give at least {min_length}",
    "too_long": "has too many entries; give at most {max_length}",
    "greater_than": "is {given}; make it more than {gt}",
    "greater_than_equal": "is {given}; make it at least {ge}",
    "less_than": "is {given}; make it less than {lt}",
    "less_than_equal": "is {given}; make it at most {le}",
    "finite_number": "is {given}; write a finite number",
    "float_type": "is {given}; write a number",
    "float_parsing": "is {given}; write a number, with a point for decimals, as in 0.5",
    "int_type": "is {given}; write a whole number",
    "int_parsing": "is {given}; write a whole number",
    "int_from_float": "is {given}; write a whole number",
    "string_type": "is {given}; write text in quotes",
    "model_type": "is {given}; write a table of keys and values",
    "tuple_type": "is {given}; write a list in square brackets",
    "list_type": "is {given}; write a list in square brackets",
}


def validated(model: type[Model], data: Any, prefix: str = "") -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        error = failure.errors()[0]
        path = [*error["loc"], *([error["ctx"]["key"]] if error["type"] == "bad_key" else [])]
        problem = _problem(error)
        if error["type"] == "bad_key" and error["loc"] == ("mechanism",) and "choose from" in problem:
            problem += f'. An option goes beside the name: allocation = {{ name = "...", {path[-1]} = ... }}'
        if error["type"] == "bad_key" and not (error["loc"] or prefix) and "choose from" in problem:
            problem += f". An option of the mechanism is set as mechanism.allocation.{path[-1]}"
        raise ScenarioError(_key(prefix, path, data), problem) from None


def agent_key(name: object, key: str) -> str:
    return f"agents[{name!r}].{key}"


def _key(prefix: str, path: Sequence[str | int], data: Any) -> str:
    key = prefix
    for step in path:
        if isinstance(step, int):
            key += f"[{_agent_name(data, step) if key == 'agents' else step}]"
        elif not step.startswith("<"):
            key += f".{step}"
        key = key.removeprefix(".")
    return key


def _agent_name(data: Mapping[str, Any], index: int) -> str:
    try:
        return repr(data["agents"][index]["name"])
    except (LookupError, TypeError):
        return str(index)


def _problem(error: ErrorDetails) -> str:
    context, given = error.get("ctx", {}), f"{error['input']!r:.60}"
    if error["type"] == "literal_error":
        choices = re.findall("'(.*?)'", context["expected"])
        return f"{given} is unknown; {suggest(str(error['input']), choices)}"
    if error["type"] in _CURES:
        return _CURES[error["type"]].format(given=given, **context)
    return error["msg"].removeprefix("Value error, ")
