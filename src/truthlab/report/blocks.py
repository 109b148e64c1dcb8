"""What a view is made of. Every string is plain text; the terminal and HTML each give it a look."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str


class Sentence(NamedTuple):
    text: str
    tone: str = ""  # "answer", "warning" or "aside"


class Code(NamedTuple):
    text: str
    folded_as: str = ""  # a label to hide long text behind


class Cell(NamedTuple):
    text: str
    note: str = ""  # smaller, on a line of its own
    tone: str = ""  # a verdict's status, or "marked"


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    prose: bool = False  # the last column holds sentences

    def cells(self, most: int) -> list[list[Cell]]:
        """At most `most` rows, and then one that counts the rest."""
        rows = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows[:most]]
        if (rest := len(self.rows) - most) > 0:
            rows.append([Cell(f"... {rest:,} more")])
        return [row + [Cell("")] * (len(self.headers) - len(row)) for row in rows]


Block = Heading | Sentence | Code | Table
