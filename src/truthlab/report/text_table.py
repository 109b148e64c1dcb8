"""A terminal table whose cells are `Text`, so that a name is never read as markup."""

from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text


def table(headers: Iterable[str], rows: Iterable[Iterable[str | Text]], lines: bool = False) -> Table:
    made = Table(box=box.HORIZONTALS if lines else box.SIMPLE_HEAD, show_lines=lines, pad_edge=False)
    for header in headers:
        made.add_column(Text(header), overflow="fold")
    for row in rows:
        made.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return made
