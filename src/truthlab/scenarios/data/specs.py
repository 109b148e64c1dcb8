"""The keys that describe a data file."""

import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from truthlab.mechanisms.parts import AnyCase
from truthlab.scenarios.fields import Name, OrList, OrTable, Section


def _as_cell(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | datetime.date | datetime.time) else value


Names = OrList[Name, tuple[Name, ...]]
Cell = Annotated[str, BeforeValidator(_as_cell, json_schema_input_type=str | float | bool)]
Cells = OrList[Cell, Annotated[tuple[Cell, ...], Field(min_length=1)]]


class FrameSpec(Section):
    """A data frame, as a scenario stores it."""

    csv: str
    """The data frame as text."""


class FileSpec(Section):
    """A data file, the rows to take from it, and what it takes to read one that is unusual or ambiguous."""

    file: OrTable[str, FrameSpec] | None = None
    """A data file, relative to the scenario."""
    sheet: Name | None = None
    """The workbook's sheet, if it has several."""
    where: dict[Name, Cells] | None = None
    """Keep the rows that have this value, or one of these, in each named column."""
    order_by: Names | None = None
    """Sort the rows by this column of numbers or times, or by several."""
    separator: Annotated[str, Field(pattern='^[^\r\n"]$')] | None = None
    """The character between the file's columns, where it cannot be guessed."""
    quoted: bool | None = None
    """Whether quotes enclose cells, or are plain text."""
    decimal: Literal[".", ","] | None = None
    """The file's decimal mark, where it cannot be guessed."""
    time_format: str | None = None
    """How the times of `order_by` are written, such as "%d/%m/%Y", where it is ambiguous."""
    encoding: str | None = None
    """The file's text encoding, if it is not UTF-8, UTF-16 with its mark, or Windows-1252."""


class ColumnSpec(FileSpec):
    file: OrTable[str, FrameSpec]
    """A data file, relative to the scenario."""
    column: Name
    """The column to read."""


class TruthSpec(FileSpec):
    column: Name
    """The column of right answers."""
    round: Name | None = None
    """The column of tasks, if it has another name than among the answers."""


class RecordedSpec(FileSpec):
    """The keys of `[rewards]` that are about its file. `layouts` checks that they fit together."""

    layout: Annotated[Literal["long", "wide"], AnyCase] | None = None
    """A row for each observation, or a column for each agent and a row for each round."""
    agent: Names | None = None
    """The file's column of agents' names, or a list of columns that together name them."""
    reward: Name | None = None
    """The file's column of rewards."""
    answer: Name | None = None
    """The file's column of answers, in place of `reward`. A right one is worth 1."""
    truth: OrTable[Name, TruthSpec] | None = None
    """The right answers: a column of the same file, or a table with a file and its column."""
    trials: Name | None = None
    """A report's column of trials, such as impressions."""
    successes: Name | None = None
    """A report's column of successes, such as clicks."""
    round: Name | None = None
    """The file's column of rounds. Without it, rewards are by pull."""
    type: Name | None = None
    """The file's column of values or costs, for agents that have none of their own."""
    resample: bool | None = None
    """Draw realizations from the file's rewards, in place of playing them as recorded."""
    leave_out: Names | None = None
    """Names in the file that are no agents."""
    ignore_others: bool | None = None
    """Pass over the file's agents that the scenario does not name."""
    ignore_unmarked: bool | None = None
    """Pass over the tasks that have no right answer."""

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
