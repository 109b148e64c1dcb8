"""A JSON Schema of scenario files, for editors. Loading also checks what spans several keys."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from truthlab.mechanisms.parts import Part
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.scenarios import schema
from truthlab.scenarios.fields import as_text
from truthlab.scenarios.screening import ArmSpec
from truthlab.strategies.drawn import Drawn
from truthlab.strategies.registry import STRATEGIES

Json = dict[str, Any]

PARTS: dict[str, Mapping[str, type[Part]]] = {
    "Allocation": ALLOCATIONS,
    "Payment": PAYMENTS,
    "Strategy": STRATEGIES,
}
# Pydantic cannot see the shorthands that a validator accepts.
SHORTHANDS: dict[Callable[[Any], Any], Callable[[Json], list[Json]]] = {
    as_text: lambda _: [{"type": "integer"}],
    schema._listed: lambda full: [full["items"]],
    schema._all_or_listed: lambda full: [full["items"], {"const": "all"}, {"type": "boolean"}],
}
# It leaves limits that follow a validator under its own names for them.
LIMITS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
# Loading takes it out before the rest is validated, so no model has it.
SWEEP = {
    "type": "object",
    "additionalProperties": {"type": "array", "minItems": 1},
    "properties": {
        "choose": {"enum": ["welfare", "revenue"], "description": "Pick the best point that passes."}
    },
    "description": 'Values to combine, by dotted key as in "mechanism.payment.mu". `label` names each point.',
}
SCHEDULE = {  # the keys that `[screen]` inherits from `mechanisms.ppr`
    "epsilon": "An arm within this of the best rate is a success.",
    "delta": "The allowed chance of failure.",
    "scale": "Multiplies the numbers of pulls. Below 1 there is no guarantee.",
}


def json_schema() -> Json:
    """One schema for auctions and screenings, with the built-in parts and their options."""
    root = schema.Spec.model_json_schema(schema_generator=_ForToml)
    arm = ArmSpec.model_json_schema(schema_generator=_ForToml)
    tables = root["$defs"] = arm["$defs"] | root["$defs"]
    tables["AgentSpec"]["properties"] = arm["properties"] | tables["AgentSpec"]["properties"]
    del tables["NamedPart"]
    # Pydantic cannot see what validators refuse.
    tables["Drawn"] |= {"oneOf": [{"required": [key]} for key in Drawn.model_fields if key != "within"]}
    for name in ("EndlessSpec", "Drift"):
        tables[name] |= {"minProperties": 1, "maxProperties": 1}
    tables["AuditSpec"]["properties"]["bids"] |= {"minimum": 2, "maximum": schema.MAX_BIDS}
    for table in (root, *tables.values()):
        for key, entry in table["properties"].items():
            kind = key.capitalize() if key in ("allocation", "payment") else "Strategy"
            table["properties"][key] = _tidied(entry, kind)
    root["properties"]["sweep"] = SWEEP
    for key, description in SCHEDULE.items():
        tables["ScreenSpec"]["properties"][key]["description"] = description
    distribution = tables["DistributionSpec"]
    tables["DistributionSpec"] = {"anyOf": [distribution["properties"]["name"], distribution]}
    tables |= {kind: _choice(parts) for kind, parts in PARTS.items()}
    # A screening needs only agents.
    together = {"mechanism": root["required"], "market": ["mechanism"]}
    # Taplo, which editors use, reads only the keyword's older name.
    needs = {"required": ["agents"], "dependentRequired": together, "dependencies": together}
    return {"$schema": _ForToml.schema_dialect, **root, "title": "A truthlab scenario", **needs}


class _ForToml(GenerateJsonSchema):
    def nullable_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def tagged_union_schema(self, schema: Any) -> Json:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> Json:
        full = super().function_before_schema(schema)
        shorthand = SHORTHANDS.get(schema["function"]["function"])
        return {"anyOf": [full, *shorthand(full)]} if shorthand else full

    def tuple_schema(self, schema: Any) -> Json:
        array = super().tuple_schema(schema)
        if kinds := array.pop("prefixItems", None):  # which Taplo skips
            array["items"] = kinds[0] if kinds[0] == kinds[-1] else {"anyOf": kinds}
        return array

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _tidied(entry: Any, kind: str = "") -> Any:
    """With standard names for limits, no null defaults, and any part as one of this `kind`."""
    if isinstance(entry, list):
        return [_tidied(each, kind) for each in entry]
    if isinstance(entry, dict):
        return {LIMITS.get(key, key): _tidied(each, kind) for key, each in entry.items() if each is not None}
    return f"#/$defs/{kind}" if entry == "#/$defs/NamedPart" else entry


def _choice(parts: Mapping[str, type[Part]]) -> Json:
    """A name, or a table with a name and that part's options. Any other name may be a plug-in."""
    names, options = [], []
    for name, part in parts.items():
        names.append({"const": name, "description": (part.__doc__ or "").partition("\n")[0]})
        own = _tidied(part.Options.model_json_schema(schema_generator=_ForToml))
        keys = {"properties": {"name": {}, **own["properties"]}, "required": own.get("required", [])}
        named = {"properties": {"name": {"const": name}}, "required": ["name"]}
        options.append({"if": named, "then": keys | {"additionalProperties": False}})
    any_name = {
        "anyOf": [*names, {"type": "string", "description": "file.py:function, or an installed plug-in"}]
    }
    table = {"type": "object", "properties": {"name": any_name}, "required": ["name"], "allOf": options}
    return {"anyOf": [any_name, table]}
