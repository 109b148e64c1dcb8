"""What a view is made of. Every string is plain text; the terminal and HTML each give it a look."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

LONG_WORD = 16  # a longer one may be broken anywhere


class Heading(NamedTuple):
    text: str


class Sentence(NamedTuple):
    text: str
    tone: str = ""  # "answer", "warning", "caption" or "aside"


class Code(NamedTuple):
    text: str


class Cell(NamedTuple):
    text: str
    note: str = ""  # smaller, on a line of its own
    tone: str = ""  # a verdict's status, "marked" or "total"


class Tabular(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    prose: bool = False  # the last column holds sentences

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str | Cell]], missing: str = "") -> "Tabular":
        """From cells by header, in the order in which the headers first appear."""
        headers = list(dict.fromkeys(header for row in rows for header in row))
        return cls(headers, [[row.get(header, missing) for header in headers] for row in rows])

    def cells(self, most: int) -> list[list[Cell]]:
        """At most `most` rows, and then one that counts the rest."""
        rows = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows[:most]]
        if (rest := len(self.rows) - most) > 0:
            rows.append([Cell(f"... {rest:,} more")])
        return [row + [Cell("")] * (len(self.headers) - len(row)) for row in rows]

    def widths(self, most: int, unbroken: str = rf"\S{{1,{LONG_WORD}}}") -> tuple[list[int], list[int]]:
        """Of each column in characters: the least at which it reads well, and the most that it can use.

        The pattern `unbroken` matches what has to stay on one line.
        """
        columns = zip(map(Cell, self.headers), *self.cells(most), strict=True)
        texts = ["\n".join(f"{cell.text}\n{cell.note}" for cell in column) for column in columns]
        full = [max(map(cell_len, text.split("\n"))) for text in texts]
        words = [max(map(len, re.findall(unbroken, text)), default=0) for text in texts]
        return [max(word, min(line // 2, 24)) for word, line in zip(words, full, strict=True)], full


Block = Heading | Sentence | Code | Tabular
