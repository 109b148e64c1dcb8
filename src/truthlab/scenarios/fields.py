"""What the tables of a scenario are made of: names, and keys that take values of several shapes."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Discriminator, Tag

from truthlab.mechanisms.parts import Table, spelled_plainly

Plain = TypeVar("Plain")
Other = TypeVar("Other")


class Section(Table):
    """A table in which the docstring under each key is what an editor says about that key."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    def but(self, **changes: Any) -> Self:
        """A copy with other values, which are not validated."""
        return self.model_copy(update=changes)


def as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _printable(name: str) -> str:
    if not name.strip() or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise ValueError("write a name that is not blank and has no control characters")
    return name


def has_key(value: Any, *keys: str) -> bool:
    return isinstance(value, Mapping) and any(spelled_plainly(key) in keys for key in value)


def shape_of(value: Any) -> str:
    """Picks one side of a union, so that a mistake gets one message. Tags stay out of key paths."""
    if isinstance(value, Mapping | Table):
        return "<table>"
    return "<list>" if isinstance(value, list | tuple) else "<plain>"


def _plain_or(shape: str) -> Discriminator:
    return Discriminator(lambda value: shape if shape_of(value) == shape else "<plain>")


Name = Annotated[str, BeforeValidator(as_text), AfterValidator(_printable)]
OrTable = Annotated[Annotated[Plain, Tag("<plain>")] | Annotated[Other, Tag("<table>")], _plain_or("<table>")]
OrList = Annotated[Annotated[Plain, Tag("<plain>")] | Annotated[Other, Tag("<list>")], _plain_or("<list>")]
