"""Opens text, workbooks and Parquet as a header, and blocks of rows in which every cell is text."""

import csv
import io
import itertools
import lzma
import math
import re
import statistics
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import charset_normalizer
import numpy as np
import pandas as pd
from pandas.io.common import get_handle
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from truthlab.errors import ScenarioError, suggest
from truthlab.scenarios.data.cells import as_heading, listing
from truthlab.scenarios.data.frames import as_whole
from truthlab.scenarios.data.paths import PARQUET, files_of, is_content
from truthlab.scenarios.data.specs import FileSpec, FrameSpec

MAX_BYTES = 1_000_000_000
TITLE_LINES = 50  # how far down the header is looked for
BLOCK_CELLS, BLOCK_ROWS = 1_000_000, 40_000  # longer blocks are slower, as they outgrow the cache
SEPARATORS = "\t;,|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (OSError, EOFError, ValueError, LookupError, RuntimeError, OverflowError, ImportError, csv.Error)
_DURATION = re.compile(rb'(?<=numFmtId=")46(?=")|(?<=formatCode=")[^"]*\[[hms]+\][^"]*', re.I)


class Sheet(NamedTuple):
    header: list[str]
    first_row: int  # as a spreadsheet numbers it
    blocks: Iterator[Any]  # arrays, as wide as the header
    separator: str = ","


class Source:
    """Where a table comes from, and how messages name it."""

    def __init__(self, spec: FileSpec, key: str, path: Path | None) -> None:
        """`path` is None for a data frame."""
        self.spec, self.key, self.path = spec, key, path
        self.name = str(path or "the data frame")

    def refusal(self, row: int | None, problem: str, key: str = "file") -> ScenarioError:
        return ScenarioError(f"{self.key}.{key}", f"{self.name}{f', row {row}' if row else ''}: {problem}")

    @contextmanager
    def opened(self, names: Collection[str]) -> Iterator[Sheet]:
        """The header is the row that has most of these `names`."""
        if self.path and not self.path.exists():
            problem = f"there is no file {self.path}; paths are relative to the scenario"
            raise ScenarioError(f"{self.key}.file", problem)
        if self.path and sum(file.stat().st_size for file in files_of(self.path)) > MAX_BYTES:
            raise self.refusal(None, f"it is past {MAX_BYTES:,} bytes; use a part of it")
        suffix = self.path.suffix.lower() if self.path else ""
        if self.spec.sheet and suffix not in WORKBOOKS:
            raise self.refusal(None, "it is no workbook; remove this key", "sheet")
        try:
            if self.path and suffix in WORKBOOKS:
                yield self._workbook(self.path, names)
            elif self.path and (suffix in PARQUET or self.path.is_dir()):
                yield self._parquet(self.path)
            else:
                yield self._text(self._decoded().replace("\ufeff", "").encode(), names)
        except UnicodeError:
            known = self.spec.encoding or "UTF-8, UTF-16 with its mark, or Windows-1252"
            cure = f'save it as CSV in UTF-8, or set {self.key}.encoding, as to "shift_jis"'
            raise self.refusal(None, f"it is not {known}; {cure}") from None
        except pd.errors.ParserError as error:
            reason = str(error).strip().rpartition("error: ")[2]
            cure = f"put quotes around a cell that holds the separator, or set {self.key}.quoted = false"
            raise self.refusal(None, f"{reason}; {cure} if quotes are plain text") from None
        except ScenarioError:
            raise
        except (
            *_DAMAGE,
            CalamineError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
            tarfile.TarError,
        ) as error:
            raise self.refusal(None, f"it cannot be read ({error}); save it as CSV") from None

    def _parquet(self, path: Path) -> Sheet:
        if not files_of(path):
            raise self.refusal(None, "it is a folder with no Parquet files; name a file")
        try:
            rows = pd.concat(_part(file, path) for file in files_of(path))
        except ImportError:
            raise self.refusal(None, "Parquet needs PyArrow; install it with: pip install pyarrow") from None
        rows = rows.reset_index(drop=not any(rows.index.names)).apply(as_whole)
        for name in rows.select_dtypes("floating") if self.spec.decimal == "," else ():
            rows[name] = rows[name].astype("string").str.replace(".", ",")
        for name in rows.columns[rows.dtypes.eq(object)]:
            rows[name] = rows[name].map(self._cell, na_action="ignore")
        size = min(BLOCK_ROWS, max(1, BLOCK_CELLS // max(1, rows.shape[1])))
        blocks = (rows.iloc[start : start + size].astype("string") for start in range(0, len(rows), size))
        return Sheet(list(map(str, rows)), 1, (block.fillna("").to_numpy(object) for block in blocks))

    def _workbook(self, path: Path, names: Collection[str]) -> Sheet:
        with CalamineWorkbook.from_object(_with_plain_cells(path)) as book:
            cells = book.get_sheet_by_name(self._sheet_in(book, names)).to_python(skip_empty_area=False)
        if not cells:
            raise self.refusal(None, "it is empty; add a header and rows")
        rows = [list(map(self._cell, row)) for row in cells]
        place = _header_in(rows, names)
        return Sheet(rows[place], place + 2, iter([np.array(rows, object)[place + 1 :]]))

    def _cell(self, cell: Any) -> str:
        if not isinstance(cell, float):
            return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
        # A spreadsheet keeps 15 digits, and the exponent shows that a longer id has lost some.
        text = np.format_float_scientific(cell, trim="0") if abs(cell) >= 1e15 else str(cell)
        return text.removesuffix(".0").replace(".", self.spec.decimal or ".")

    def _sheet_in(self, book: CalamineWorkbook, names: Collection[str]) -> str:
        sheets = book.sheet_names
        if wanted := self.spec.sheet:
            alike = [name for name in sheets if as_heading(name) == as_heading(wanted)]
            if not alike:
                raise self.refusal(None, f"it has no sheet {wanted!r}; {suggest(wanted, sheets)}", "sheet")
            return wanted if wanted in alike else alike[0]
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if len(shown) > 1:  # a sheet of notes has one column, which is too few unless just one is wanted
            shown = [
                name for name in shown if book.get_sheet_by_name(name).width > (len(names) != 1)
            ] or shown
        if len(shown) > 1:
            raise self.refusal(None, f"it has several sheets; name one of {listing(shown, 30)}", "sheet")
        return (shown or sheets)[0]

    def _decoded(self) -> str:
        if isinstance(self.spec.file, FrameSpec):
            return self.spec.file.csv
        if len(content := _unpacked(Path(str(self.path)), MAX_BYTES + 1)) > MAX_BYTES:
            raise self.refusal(None, f"unpacked, it is past {MAX_BYTES:,} bytes; use a part of it")
        if self.spec.encoding:
            return str(content, self.spec.encoding)
        # A table is no prose, so how its text looks is not judged: the first encoding that fits is taken.
        fits = charset_normalizer.from_bytes(content, 1, 1, math.inf, ENCODINGS, preemptive_behaviour=False)
        if not fits:
            raise UnicodeError
        return str(fits.best())

    def _text(self, content: bytes, names: Collection[str]) -> Sheet:
        if b"\0" in content:
            cure = f'remove them or, if it is UTF-16 without its mark, set {self.key}.encoding = "utf-16-le"'
            raise self.refusal(None, f"it has null characters; {cure}")
        stream = io.TextIOWrapper(io.BytesIO(content), "utf-8")
        lines = list(itertools.islice(stream, 2 * TITLE_LINES))
        if not "".join(lines).strip():
            raise self.refusal(None, "it is empty; add a header and rows")
        quoting: Any = csv.QUOTE_NONE if self.spec.quoted is False else csv.QUOTE_MINIMAL

        def split(mark: str) -> list[list[str]]:
            rows: list[list[str]] = []
            with suppress(csv.Error):  # at a huge cell, the rows above it must do
                rows.extend(csv.reader(lines, delimiter=mark, skipinitialspace=True, quoting=quoting))
            return rows or [[]]

        def fit(mark: str) -> tuple[int, int]:
            """How many names the header has, and the longest run of rows that are split as it is."""
            header = (rows := split(mark))[_header_in(rows, names)]
            runs = itertools.groupby(1 < len(header) <= len(row) for row in rows if row)
            return _named(header, names), max((sum(run) for _, run in runs), default=0)

        separator = (self.spec.separator or max(SEPARATORS, key=fit)) if self.path else ","
        rows = split(separator)
        place = _header_in(rows, names) if self.path else 0
        if len(header := rows[place]) == 1 and self.path and not self.spec.separator:
            separator = ";"  # with one column there are no separators, and a comma can only be a decimal mark
        stream.seek(0)
        blocks = pd.read_csv(
            stream,
            sep=separator,
            names=range(max(map(len, [header, *split(separator)[place:]])) + 1),
            index_col=False,
            skiprows=place,
            chunksize=min(BLOCK_ROWS, max(2, BLOCK_CELLS // (len(header) + 1))),
            quoting=quoting,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
        check_quotes = bool(self.path) and self.spec.quoted is None and b'"' in content
        arrays = map(pd.DataFrame.to_numpy, blocks)
        checked = self._checked(arrays, place + 1, len(header), separator, check_quotes)
        first = next(checked)
        return Sheet(list(first[0]), place + 2, itertools.chain([first[1:]], checked), separator)

    def _checked(self, blocks: Iterable[Any], row: int, width: int, mark: str, quotes: bool) -> Iterator[Any]:
        for block in blocks:
            for at, cell in _holding(block[:, width:], ""):
                if cell.strip():
                    cure = "put quotes around a cell that holds the separator"
                    raise self.refusal(row + at, f"it has more cells than the header's {width}; {cure}")
            # A quote that was meant as text swallows the rows up to the next one, with their separators.
            for at, cell in _holding(block, "\n") if quotes else ():
                if mark in cell and (mark in "\t|" or cell.count(mark) == cell.count("\n") * (width - 1)):
                    cure = f"set {self.key}.quoted = false if they are, and true if not"
                    raise self.refusal(row + at, f"a quote opens a cell whose lines look like rows; {cure}")
            yield block[:, :width]
            row += len(block)


def _holding(block: Any, part: str) -> Iterator[tuple[int, str]]:
    """The cells with this in them, and their rows."""
    for cells in block.T.tolist():
        if (joined := "".join(cells)) and part in joined:
            yield from ((at, cell) for at, cell in enumerate(cells) if part in cell)


def _unpacked(path: Path, most: int) -> bytes:
    if path.suffix.lower() != ".zip":
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            return bytes(opened.handle.read(most))
    with zipfile.ZipFile(path) as archive:  # pandas would count the hidden files that macOS adds
        names = [name for name in archive.namelist() if not name.endswith("/") and is_content(Path(name))]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, and not one")
        return archive.open(names[0]).read(most)


def _part(file: Path, folder: Path) -> Any:
    """With the columns that its path holds, as text. Left to PyArrow, `ad=007` would become 7."""
    steps = [step.partition("=") for step in file.relative_to(folder).parent.parts if "=" in step]
    keys = {key: unquote(text).replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, text in steps}
    return pd.read_parquet(file, dtype_backend="numpy_nullable", partitioning=None).assign(**keys)


def _with_plain_cells(path: Path) -> Any:
    """With errors as text, which Calamine would blank, and durations as numbers, which may overflow it."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return path
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(copy := io.BytesIO(), "w") as plain:
        for name in book.namelist():
            part = book.read(name).replace(b' t="e"', b' t="str"')
            plain.writestr(name, _DURATION.sub(b"0", part) if name.endswith("styles.xml") else part)
    return io.BytesIO(copy.getvalue())


def _named(row: list[str], names: Collection[str]) -> int:
    return len({*map(as_heading, names)} & {*map(as_heading, set(row))}) if names else 0


def _header_in(rows: list[list[str]], names: Collection[str]) -> int:
    """The first row with most of the names, of those that reach as far right as the table does."""
    rows = rows[:TITLE_LINES]
    reaches = [max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    wide = [reach for reach in reaches if reach > 1] or [1]
    # The lines above a short table may outnumber its rows, so every tail of three or more has a say.
    usual = max(statistics.median_high(wide[start:]) for start in range(max(1, len(wide) - 2)))
    return max(range(len(rows)), key=lambda at: (_named(rows[at], names), reaches[at] >= usual))
