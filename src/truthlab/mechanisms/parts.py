"""What allocation rules, payments and strategies share: a name, a source and checked options."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from truthlab.errors import suggest

EXTREME = 1e100  # so that the square of an option, or of its reciprocal, is far from overflowing


def spelled_plainly(value: Any) -> Any:
    """A keyword in lower case with underscores, however it was typed."""
    if isinstance(value, str):
        return value.strip().lower().replace("-", "_").replace(" ", "_")
    return value


def names_function(value: Any) -> bool:
    return isinstance(value, str) and ".py:" in value.lower()


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("write a number, not true or false")
    return value


def _moderate(number: float) -> float:
    if number > EXTREME:
        raise ValueError(f"is too large to compute with; keep it far below {EXTREME:g}")
    if 0 < number < 1 / EXTREME:
        raise ValueError(f"is too small to compute with; keep it far above {1 / EXTREME:g}")
    return number


Moderate = AfterValidator(_moderate)
AnyCase = BeforeValidator(spelled_plainly)
Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Positive = Annotated[Number, Field(gt=0), Moderate]
Count = Annotated[Whole, Field(ge=1), Moderate]


class Table(BaseModel):
    """A table of a scenario file. Keys may come in any letter case; unknown ones are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or data.keys() <= cls.model_fields.keys():
            return data
        known = {spelled_plainly(name): name for name in cls.model_fields}
        matched: dict[str, Any] = {}
        for key, value in data.items():
            name = key if key in cls.model_fields else known.get(spelled_plainly(key))
            if name is None and cls.model_config["extra"] == "allow":
                name = key
            if name is None:
                cure = suggest(str(key), cls.model_fields)
                context = {"key": str(key), "cure": cure}
                raise PydanticCustomError("bad_key", "unknown key; {cure}", context)
            if name in matched:
                raise PydanticCustomError("bad_key", "is given twice; keep one", {"key": key})
            matched[name] = value
        return matched


class NamedPart(Table):
    """A rule or strategy by name. The part itself checks the other keys."""

    model_config = ConfigDict(extra="allow")
    name: str


class Part:
    """Something that a scenario names. The first line of its docstring is shown by `list`."""

    name: ClassVar[str]
    source: ClassVar[str] = ""
    claimed: ClassVar[str] = ""  # its claims, in words
    # A plug-in's functions, so that a fault can be traced to its file and line.
    plugin_functions: ClassVar[tuple[Any, ...]] = ()

    # An option that may name a user's function, which `with_function` then builds in.
    function_option: ClassVar[str] = ""

    class Options(Table):
        pass

    @classmethod
    def with_function(cls, function: Any) -> type["Part"]:
        raise NotImplementedError
