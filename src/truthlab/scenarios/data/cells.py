"""A column of cells, and what the text of a cell stands for."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

GAPS = frozenset({"", "-", "--", "\u2013", "\u2014"})
YES_OR_NO = {"true": "1", "false": "0", "yes": "1", "no": "0"}
STEMS = ("total", "totaal", "gesamt")  # of the words that label a total in any cell
SUMMARIES = frozenset({"all", "sum", "summe", "average", "avg", "mean", "median", "maximum", "minimum"})
EXTREMES = {"Max", "Min", "Peak", "MAX", "MIN", "max", "min"}  # no round's name, though Max is a worker's
_WORD = r"(?:sub-?)?(?:total[se]?|totaal|gesamt\w*)"
_SCOPE = r"\s*(?::| [-\u2013] |\(| for | g[e\u00e9]n[e\u00e9]ral).*"
_TOTAL = re.compile(rf"(?:(?:grand|sub|account|report) ?)?(?:{_WORD}|overall)(?:{_SCOPE})?", re.I)
MENTION = re.compile(rf"\s*\b{_WORD}\b\s*", re.I)
_UNSEEN = re.compile("[\ufeff\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060]")
_WHOLE = re.compile(r"(-?\d+)[.,](?:0{1,2}|0{4,})|(\d{4}-\d\d-\d\d)[ Tt]00:00:00")  # 1.000 may be a thousand
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][-+]\d\d")
_FRACTION = re.compile(r"-?\d+\.\d+")


class Column(NamedTuple):
    """Each distinct text is stored, and so worked on, once. `texts` may outlast the rows that held them."""

    name: str
    texts: list[str]
    codes: NDArray[np.int32]
    # The texts as numbers, by decimal mark, once they have been asked for.
    parsed: dict[str, NDArray[np.float64]]

    @classmethod
    def of(cls, name: str, cells: Any) -> "Column":
        codes, texts = pd.factorize(np.asarray(cells, dtype=object))
        return cls(name, texts.tolist(), codes.astype(np.int32), {})

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        starts = np.cumsum([0, *(len(part.texts) for part in parts)]).tolist()
        codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
        return cls.of(parts[0].name, [text.strip() for part in parts for text in part.texts]).take(codes)

    def take(self, rows: Any) -> "Column":
        return self._replace(codes=self.codes[rows])

    def renamed(self, rename: Callable[[str], str]) -> "Column":
        return Column.of(self.name, list(map(rename, self.texts))).take(self.codes)

    def each(self, function: Callable[[str], Any], dtype: type = bool) -> NDArray[Any]:
        """What `function` gives for every row."""
        found: NDArray[Any] = np.fromiter(map(function, self.texts), dtype, len(self.texts))
        return found[self.codes] if found.any() else np.zeros(len(self.codes), dtype)

    def among(self, texts: Collection[str]) -> Flags:
        return self.each(texts.__contains__)

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def distinct(self) -> list[str]:
        """In order of first appearance."""
        return [self.texts[code] for code in pd.unique(self.codes)]

    def groups(self) -> dict[str, NDArray[np.intp]]:
        """The rows that hold each text."""
        rows = pd.Series(self.codes).groupby(self.codes).indices
        return {self.texts[code]: found for code, found in rows.items()}


def as_heading(name: str) -> str:
    return re.sub(r"[\s_-]+", "", as_name(name)).casefold()


def as_name(name: str) -> str:
    """One spelling for names that look alike, however their accents and spaces are stored."""
    return " ".join(unicodedata.normalize("NFC", _UNSEEN.sub("", name)).split())


def as_key(text: str) -> str:
    """The same for 7, 7.0 and 7E+00, and for a day and its midnight, as programs save them."""
    text = _plainly(text) if _EXPONENT.fullmatch(text) else as_name(text)
    return match[1] or match[2] if (match := _WHOLE.fullmatch(text)) else text


def as_label(text: str) -> str:
    """One spelling for cells that say the same, such as TRUE, yes, 1 and 1.0."""
    label = as_key(text.casefold())
    return _plainly(label) if _FRACTION.fullmatch(label) else YES_OR_NO.get(label, label)


def _plainly(number: str) -> str:
    return f"{Decimal(number).normalize():f}"


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))


def is_summary(text: str) -> bool:
    """Whether it is a word that may label a total, but is an ordinary name too."""
    return text.casefold().rstrip(":.") in SUMMARIES


def listing(texts: Sequence[str | int], most: int = 5) -> str:
    rest = len(texts) - most
    return ", ".join(f"{text!r:.60}" for text in texts[:most]) + (f" and {rest:,} more" if rest > 0 else "")
