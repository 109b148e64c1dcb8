"""A terminal table whose cells are `Text`, so that a name is never read as markup."""

from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text

MOST_ROWS = 40


def table(headers: Iterable[str], rows: Iterable[Iterable[str | Text]], lines: bool = False) -> Table:
    made = Table(box=box.HORIZONTALS if lines else box.SIMPLE_HEAD, show_lines=lines, pad_edge=False)
    for header in headers:
        made.add_column(Text(header), overflow="fold")
    for row in rows:
        made.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return made


def shortened(rows: list[list[str]]) -> list[list[str]]:
    left_out = len(rows) - MOST_ROWS
    return rows if left_out <= 0 else [*rows[:MOST_ROWS], [f"... {left_out:,} more"]]
