"""Reads a file's columns, in the rows that `where` keeps and the order that `order_by` gives."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from truthlab.errors import suggest
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.cells import as_label
from truthlab.scenarios.data.data_file import DataFile
from truthlab.scenarios.data.numbers import is_number, numbers
from truthlab.scenarios.data.paths import fetched
from truthlab.scenarios.data.sources import Source
from truthlab.scenarios.data.specs import FileSpec, several

_NUMBERED = re.compile(r"(\D+)(\d+)")
_DAY_END = re.compile(r"(?<![\d:])24:00")  # which grid operators write for the next day's midnight


def selected(
    spec: FileSpec, key: str, names: Mapping[str, str], catalogue: Catalogue, and_the_rest: bool = False
) -> DataFile:
    where = {f"where.{name}": name for name in spec.where or ()}
    source = Source(spec, key, fetched(spec, catalogue))
    file = DataFile.read(source, {**names, **where, **keyed("order_by", spec.order_by)}, and_the_rest)
    for role, name in where.items():
        wanted = several((spec.where or {})[name])
        labels = file[role].renamed(as_label)
        for value in wanted:
            if as_label(value) not in labels.texts:
                cure = suggest(value, file[role].texts[:1000])
                raise source.refusal(None, f"no row has {value!r} in column {name!r}; {cure}", role)
        file = file.without(~labels.among({*map(as_label, wanted)}), "not kept by `where`")
    return file


def ordered(file: DataFile) -> DataFile:
    """Rows that tie stay in the order of the file."""
    ranks = [_ranks(file, role) for role in keyed("order_by", file.spec.order_by)]
    return file.take(np.lexsort(ranks[::-1])) if ranks else file


def keyed(key: str, given: str | tuple[str, ...] | None) -> dict[str, str]:
    """Each column that a key names, by the key with its place if there are several."""
    names = several(given)
    return {key + f"[{at}]" * (len(names) > 1): name for at, name in enumerate(names)}


def _ranks(file: DataFile, role: str) -> Any:
    file.check_filled(role)
    column = file[role]
    codes, used = pd.factorize(column.codes)
    texts = [column.texts[code] for code in used]
    if texts[0].isdecimal() and all(map(str.isdecimal, texts)) and not file.spec.time_format:
        return _rank([int(text) for text in texts])[codes]  # floats would lose nanoseconds
    if (times := _times(file, role, texts, codes)) is not None:
        return times[codes]
    if (first := _NUMBERED.fullmatch(texts[0])) and not is_number(texts[0]):
        numbered = [_NUMBERED.fullmatch(text) for text in texts]
        alike = np.array([bool(match and match[1] == first[1]) for match in numbered])
        file.check(alike[codes], role, f"cannot be put in order with {texts[0]!r}; correct it")
        return _rank([int(match[2]) for match in numbered if match])[codes]
    if not is_number(texts[0]):
        cure = f'if it is a time, set {file.key}.time_format, such as "%d/%m/%y %H:%M"'
        raise file.refusal(0, f"{texts[0]!r:.40} cannot be put in order; {cure}")
    return numbers(file, role)


def _times(file: DataFile, role: str, texts: list[str], codes: Any) -> Any:
    """The ranks of the texts as times, or None if they are no times."""
    late = np.array(["24:00" in text and bool(_DAY_END.search(text)) for text in texts])
    texts = [_DAY_END.sub("00:00", text) for text in texts] if late.any() else texts
    if file.spec.time_format:
        forms = [file.spec.time_format]
    elif re.match(r"\d{4}[-/]\d", texts[0]):
        forms = ["ISO8601"]
    elif re.fullmatch(r"\d\d?(:\d\d){1,2}", texts[0]):
        forms = ["%H:%M" + ":%S" * (texts[0].count(":") - 1)]
    elif is_number(texts[0]):
        return None
    else:
        with warnings.catch_warnings(action="ignore"):  # pandas warns if the day must come first, or cannot
            guesses = [pd.tseries.api.guess_datetime_format(texts[0], dayfirst=day) for day in (False, True)]
        if not (forms := list(filter(None, guesses))):
            return None
        forms = [form.replace("%B", "%b") for form in forms if "%B" in form] + forms  # May is both
    try:
        readings = [pd.to_datetime(texts, format=form, utc=True, errors="coerce") for form in forms]
    except (ValueError, re.error) as error:
        raise file.source.refusal(None, f"{error}; correct the format", "time_format") from None
    cure = f"set {file.key}.time_format"
    best = max(readings, key=lambda times: times.notna().sum())
    file.check(best.notna()[codes], role, f"is not a time like the others; correct it, or {cure}")
    ranks = [_rank((times + late.astype("m8[D]")).asi8) for times in readings if not times.hasnans]
    cure += f', such as "{forms[-1]}"'
    file.check((ranks[0] == ranks[-1])[codes], role, f"could have the day or the month first; {cure}")
    return ranks[0]


def _rank(values: Any) -> Any:
    return np.unique(values, return_inverse=True)[1]
