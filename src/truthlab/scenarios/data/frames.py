"""A data frame in place of a file. The scenario holds it as text, and so a result is enough to run again."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from truthlab.errors import ScenarioError

MAX_CHARACTERS = 200_000_000  # so that a result which holds them can be opened again


def with_frames_as_text(data: Any, whole: Any = None) -> Any:
    """A copy of a scenario with `{"csv": text}` for each data frame."""
    whole = data if whole is None else whole
    if isinstance(data, list):
        return [with_frames_as_text(item, whole) for item in data]
    if not isinstance(data, Mapping):
        return {"csv": _as_text(data, set(_words(whole)))} if _is_frame(data) else data
    return {key: with_frames_as_text(item, whole) for key, item in data.items()}


def as_whole(cells: Any) -> Any:
    """pandas makes floats of whole numbers with gaps, and so would call agent 7 "7.0"."""
    is_whole = cells.dtype.kind == "f" and ((cells.abs() < 2**53) & (cells % 1 == 0))[cells.notna()].all()
    return cells.astype("Int64") if is_whole else cells


def _is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _words(data: Any) -> Iterator[str]:
    if isinstance(data, Mapping):
        yield from _words([*data, *data.values()])
    elif isinstance(data, list):
        for item in data:
            yield from _words(item)
    elif isinstance(data, str | int):
        yield str(data)


def _as_text(frame: Any, words: set[str]) -> str:
    """Columns that the scenario never names keep only their headings, so that results hold no other data."""
    from truthlab.scenarios.data.cells import as_heading

    if frame.columns.nlevels > 1:
        raise ScenarioError("rewards.file", "the data frame has several levels of columns; keep one")
    named = set(map(as_heading, words))
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    levels = [name for name in levels if as_heading(str(name)) in named]
    frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
    for place, name in enumerate(frame.columns):
        is_used = "wide" in named or as_heading(str(name)) in named
        frame.isetitem(place, as_whole(frame.iloc[:, place]) if is_used else "")
    text: str = frame.to_csv(
        index=False, lineterminator="\n", decimal="," if {"decimal", ","} <= words else "."
    )
    if len(text) > MAX_CHARACTERS:
        raise ScenarioError(
            "rewards.file", "the data frame is too large for a result to hold; save it as Parquet"
        )
    return text
