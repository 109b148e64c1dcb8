"""Some columns of a table, with an account of the rows that were left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthlab.errors import ScenarioError, suggest
from truthlab.scenarios.data.cells import (
    GAPS,
    MENTION,
    STEMS,
    Column,
    Flags,
    as_heading,
    is_summary,
    is_total,
    listing,
)
from truthlab.scenarios.data.paths import digest
from truthlab.scenarios.data.sources import Sheet, Source
from truthlab.scenarios.data.specs import FileSpec

MAX_ROWS = 10_000_000
MAX_CELLS = 100_000_000  # of the columns that are read

Role = str | int  # the key that names a column or, if none does, its place
REMARK = "remark"  # the cell, of any column, by which a row may be a total or a footnote
BLANK, PROSE = 1, 2  # kinds of row
ENDS = 10  # how many rows from either end a remark such as "Average" is looked for


@dataclass(frozen=True)
class DataFile:
    source: Source
    separator: str
    sha256: str | None
    rows: NDArray[np.int32]  # the numbers that a spreadsheet shows
    columns: Mapping[Role, Column]
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by reason
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, source: Source, names: Mapping[str, str], and_the_rest: bool = False) -> "DataFile":
        """`names` holds each column's name in the file, by the key that gives it."""
        with source.opened(names.values()) as sheet:
            places: dict[Role, int] = {role: _find(source, sheet, role, name) for role, name in names.items()}
            if and_the_rest:
                places |= {at: at for at in range(len(sheet.header)) if at not in places.values()}
            columns, kinds = _gathered(source, sheet, places)
        blank = kinds == BLANK
        rows = np.arange(sheet.first_row, sheet.first_row + len(blank), dtype=np.int32)
        sha256 = digest(source.path) if source.path else None
        titles = {"above the header": sheet.first_row - 2} if sheet.first_row > 2 else {}
        file = cls(source, sheet.separator, sha256, rows, columns, titles)
        if len(sheet.header) == 1 and not blank.all():  # a blank line is then an empty cell
            inside = np.maximum.accumulate(~blank[::-1])[::-1]
            file.take(inside).check_filled(next(iter(places)))
        footnotes = (kinds == PROSE) & np.minimum.accumulate(kinds[::-1] > 0)[::-1] & (not kinds.all())
        if footnotes.any():
            file = file.noting(f"Left out as a footnote: {listing(file[REMARK].take(footnotes).distinct())}.")
        file = file.without(blank, "blank").without(footnotes[~blank], "footnotes")
        if len(places) > 1 and not all(map(str.isdecimal, names.values())):
            repeats = [file[role].among({file[role].name}) for role in places]
            file = file.without(np.all(repeats, axis=0), "the header again")
        return file

    def __getitem__(self, role: Role) -> Column:
        return self.columns[role]

    @property
    def spec(self) -> FileSpec:
        return self.source.spec

    @property
    def key(self) -> str:
        return self.source.key

    def refusal(self, at: int | None, problem: str) -> ScenarioError:
        return self.source.refusal(None if at is None else int(self.rows[at]), problem)

    def check(self, fine: Flags, role: Role, problem: str) -> None:
        """Refuse the first row that is not `fine`, showing its cell."""
        if not fine.all():
            at = int(fine.argmin())
            raise self.refusal(at, f"{self[role].text(at)!r:.40} {problem}")

    def check_filled(self, role: Role, cure: str = "fill it in, or remove the row") -> None:
        self.check(self[role].each(bool), role, f"is empty in column {self[role].name!r}; {cure}")

    def places(self, rows: Flags) -> str:
        return f"row{'s' * int(rows.sum() > 1)} {listing(self.rows[rows].tolist())}"

    def take(self, rows: Any) -> "DataFile":
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        return replace(self, rows=self.rows[rows], columns=columns)

    def without(self, rows: Flags, reason: str) -> "DataFile":
        if rows.all():
            but = f" but those left out ({reason})" if len(rows) and reason != "blank" else ""
            raise self.refusal(None, f"it has no rows below its header{but}; add some")
        if not rows.any():
            return self
        count = self.left_out.get(reason, 0) + int(rows.sum())
        return replace(self.take(~rows), left_out={**self.left_out, reason: count})

    def only(self, role: Role) -> "DataFile":
        return replace(self, columns={role: self[role]})

    def with_column(self, role: Role, column: Column) -> "DataFile":
        return replace(self, columns={**self.columns, role: column})

    def noting(self, note: str) -> "DataFile":
        return replace(self, notes=(*self.notes, note))


def _find(source: Source, sheet: Sheet, role: str, name: str) -> int:
    places = [at for at, cell in enumerate(sheet.header) if as_heading(cell) == as_heading(name)]
    if len(places) == 1:
        return places[0]
    cure = "rename one" if places else suggest(name, [cell.strip() for cell in sheet.header if cell.strip()])
    problem = f"{source.name} has {len(places) or 'no'} columns {name!r}; {cure}"
    raise ScenarioError(f"{source.key}.{role}", problem)


def _gathered(source: Source, sheet: Sheet, places: dict[Role, int]) -> tuple[dict[Role, Column], Any]:
    """The columns, and the kind of each row. Other columns are held for one block only."""
    parts: dict[Role, list[Column]] = {role: [] for role in (*places, REMARK)}
    kinds, count = [], 0
    for block in sheet.blocks:
        if (count := count + len(block)) > min(MAX_ROWS, MAX_CELLS // len(places)):
            limit = f"{MAX_ROWS:,} rows" if count > MAX_ROWS else f"{MAX_CELLS:,} cells"
            raise source.refusal(None, f"it has more than {limit}; use a part of it")
        read = {at: Column.of(sheet.header[at].strip(), block[:, at]) for at in places.values()}
        remarks, kind = _remarks(block, read)
        kinds.append(kind)
        for role, column in parts.items():
            column.append(remarks if role == REMARK else read[places[role]])
    if not count:
        raise source.refusal(None, "it has no rows below its header; add some")
    return {role: Column.joined(parts.pop(role)) for role in list(parts)}, np.concatenate(kinds)


def _remarks(block: Any, read: dict[int, Column]) -> tuple[Column, Any]:
    remarks, kinds = {}, np.zeros(len(block), np.int8)
    has_gap = np.any([column.each(lambda text: text.strip() in GAPS) for column in read.values()], axis=0)
    for row in {*np.flatnonzero(has_gap).tolist(), *range(len(block))[:ENDS], *range(len(block))[-ENDS:]}:
        cells = list(filter(None, map(str.strip, block[row])))
        first = next((cell for cell in cells if cell not in GAPS), "")
        if is_total(first) or is_summary(first):
            remarks[row] = first
        elif not cells or (has_gap[row] and (first.endswith(":") or (len(cells) == 1 and " " in first))):
            remarks[row], kinds[row] = first, PROSE if cells else BLANK
    for at, texts in enumerate(block.T):
        joined = "".join(read[at].texts if at in read else texts.tolist()).lower()
        if any(stem in joined for stem in STEMS):  # far quicker than a pattern, which few columns then need
            column = Column.of("", texts).renamed(str.strip)
            rows = np.flatnonzero(column.each(is_total if at else MENTION.search))
            remarks |= {row: column.text(row) for row in rows.tolist()}
    codes = np.zeros(len(block), np.int32)
    codes[list(remarks)] = range(1, len(remarks) + 1)
    return Column("", ["", *remarks.values()], codes, {}), kinds
