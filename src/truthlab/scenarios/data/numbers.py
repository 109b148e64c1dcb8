"""Numbers as people write them. A mark that could be read in two ways is refused."""

import math
import re
from collections.abc import Sequence

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.scenarios.data.cells import YES_OR_NO, Column
from truthlab.scenarios.data.data_file import DataFile, Role

WORDS = YES_OR_NO | {"t": "1", "f": "0", "y": "1", "n": "0"}
_CURRENCY = re.compile(r"[$\u00a2-\u00a5\u20a0-\u20bf]")
_DRESSING = re.compile(rf"\s*{_CURRENCY.pattern}\s*|\s*%$")
_SPACED = re.compile(r"-?[1-9]\d{0,2}(?:[\s'\u2019]\d{3})+(?:[.,]\d*)?")
_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MARKED = re.compile(r"[-+]?(?=.*\d)\d*[.,][\d.,]*(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = {
    ".": re.compile(r"-?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?"),
    ",": re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_OTHER = {".": ",", ",": "."}


def numbers(file: DataFile, role: Role, decimal: str | None = None) -> Floats:
    decimal, column = decimal or decimal_mark(file, [role]), file[role]
    found: Floats = _parsed(column, decimal)[column.codes]
    if (bad := np.isnan(found)).any():
        file.check_filled(role)
        if math.isnan(number(column.text(int(bad.argmax())), _OTHER[decimal])):
            file.check(~bad, role, f"is not a number, in column {column.name!r}; write one, or TRUE or FALSE")
        file.check(~bad, role, f"has the wrong decimal mark; write a number, or set {file.key}.decimal")
    if len(signs := set(_CURRENCY.findall("".join(column.distinct())))) > 1:
        raise file.refusal(None, f"column {column.name!r} mixes {' and '.join(sorted(signs))}; keep to one")
    return found


def amounts(file: DataFile, roles: Sequence[Role]) -> Floats:
    """A line for each column, with 0 for what is no number. That is refused later, if its row is used."""
    decimal = decimal_mark(file, roles, refuse=False)
    return np.array([np.nan_to_num(_parsed(file[role], decimal))[file[role].codes] for role in roles])


def _parsed(column: Column, decimal: str) -> Floats:
    if decimal not in column.parsed:
        column.parsed[decimal] = np.array([number(text, decimal) for text in column.texts])
    return column.parsed[decimal]


def number(text: str, decimal: str) -> float:
    """NaN if it is none."""
    if decimal == "," or not _PLAIN.fullmatch(text):
        digits = _digits(text)
        if _GROUPED[decimal].fullmatch(digits):
            digits = digits.replace(_OTHER[decimal], "")
        text = "" if _OTHER[decimal] in digits else digits.replace(",", ".") + "e-2" * text.endswith("%")
        if not _PLAIN.fullmatch(text):
            return math.nan
    return value if math.isfinite(value := float(text)) else math.nan


def is_number(text: str) -> bool:
    return not all(math.isnan(number(text, mark)) for mark in ".,")


def decimal_mark(file: DataFile, roles: Sequence[Role], refuse: bool = True) -> str:
    """The mark of the first number that shows it. Trials are known to be whole."""
    if file.spec.decimal:
        return file.spec.decimal
    # In 1,234 the mark could group thousands. So could a point, where commas do not separate cells.
    doubtful = {","} if file.separator == "," and "trials" not in roles else {".", ","}
    unclear = set()
    for role in roles:
        for text in file[role].texts:
            if text.isdecimal() or not _MARKED.fullmatch(digits := _digits(text)):
                continue
            if _grouping(digits) not in doubtful:
                last = max(".,", key=digits.rfind)
                return _OTHER[last] if digits.count(last) > 1 else last
            unclear.add(text)
    for text in filter(unclear.__contains__, file["trials"].texts) if "trials" in roles else ():
        return _OTHER[_grouping(_digits(text))]
    for role in roles if refuse and unclear else ():
        file.check(~file[role].among(unclear), role, f'is ambiguous; set {file.key}.decimal to "." or ","')
    return "."


def _grouping(digits: str) -> str:
    match = _THOUSANDS.fullmatch(digits)
    return match[1] if match else ""


def _digits(text: str) -> str:
    """Without a currency, a per cent sign, or spaces between thousands."""
    text = _DRESSING.sub("", WORDS.get(text.lower(), text)).replace("\u2212", "-")
    return re.sub(r"[\s'\u2019]", "", text) if _SPACED.fullmatch(text) else text
