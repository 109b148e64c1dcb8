"""The keys that describe a data file."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from truthlab.mechanisms.parts import AnyCase, Table
from truthlab.scenarios.names import Name


def _table_or_plain(value: Any) -> str:
    return "<table>" if isinstance(value, Mapping | Table) else "<plain>"


def _list_or_plain(value: Any) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<plain>"


def _as_cell(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | datetime.date | datetime.time) else value


Names = Annotated[
    Annotated[Name, Tag("<plain>")] | Annotated[tuple[Name, ...], Tag("<list>")],
    Discriminator(_list_or_plain),
]
Cell = Annotated[str, BeforeValidator(_as_cell, json_schema_input_type=str | float | bool)]
Cells = Annotated[
    Annotated[Cell, Tag("<plain>")] | Annotated[tuple[Cell, ...], Field(min_length=1), Tag("<list>")],
    Discriminator(_list_or_plain),
]


class FrameSpec(Table):
    """A data frame, as a scenario stores it."""

    csv: str


File = Annotated[
    Annotated[str, Tag("<plain>")] | Annotated[FrameSpec, Tag("<table>")], Discriminator(_table_or_plain)
]


class FileSpec(Table):
    """A data file, the rows to take from it, and what it takes to read one that is unusual or ambiguous."""

    file: File | None = None
    sheet: Name | None = None
    where: dict[Name, Cells] | None = None
    order_by: Names | None = None
    separator: Annotated[str, Field(pattern='^[^\r\n"]$')] | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None
    time_format: str | None = None
    encoding: str | None = None


class ColumnSpec(FileSpec):
    file: File
    column: Name


class TruthSpec(FileSpec):
    column: Name
    round: Name | None = None


Truth = Annotated[
    Annotated[Name, Tag("<plain>")] | Annotated[TruthSpec, Tag("<table>")], Discriminator(_table_or_plain)
]


class RecordedSpec(FileSpec):
    """The keys of `[rewards]` that are about its file. `layouts` checks that they fit together."""

    layout: Annotated[Literal["long", "wide"], AnyCase] | None = None
    agent: Names | None = None
    reward: Name | None = None
    answer: Name | None = None
    truth: Truth | None = None
    trials: Name | None = None
    successes: Name | None = None
    round: Name | None = None
    type: Name | None = None
    resample: bool | None = None
    leave_out: Names | None = None
    ignore_others: bool | None = None
    ignore_unmarked: bool | None = None

    @property
    def is_report(self) -> bool:
        return bool(self.trials or self.successes)

    @property
    def has_single_rewards(self) -> bool:
        return bool(self.file) and not self.is_report

    @property
    def is_by_pull(self) -> bool:
        """Whether the file has rewards, and nothing to say which are of one round."""
        return self.has_single_rewards and not self.round and self.layout != "wide"

    @property
    def truth_column(self) -> str | None:
        """The column of right answers, if it is beside the answers."""
        if isinstance(self.truth, TruthSpec):
            return None if self.truth.file or self.truth.sheet else self.truth.column
        return self.truth


FILE_KEYS = tuple(RecordedSpec.model_fields)


def several(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else given or ()
