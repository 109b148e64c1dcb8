"""Values or costs from a column."""

import numpy as np

from truthlab.scenarios.data.cells import GAPS
from truthlab.scenarios.data.data_file import DataFile
from truthlab.scenarios.data.numbers import numbers


def types_in(file: DataFile, names: list[str], bid_range: tuple[float, float]) -> dict[str, float]:
    if not names:
        return {}
    file = file.take(file["agent"].among(set(names)))
    rows, (low, high) = file["agent"].groups(), bid_range
    for name in names:
        if name not in rows:
            raise file.refusal(
                None, f"it has no row to give agent {name!r} its type; give it one in the scenario"
            )
    cure = "fill it in, list the agent with its own, or name it in rewards.leave_out"
    file.check(~file["type"].among(GAPS), "type", f"leaves a gap in column {file['type'].name!r}; {cure}")
    types = numbers(file, "type")
    problem = f"in column {file['type'].name!r} is outside [{low:g}, {high:g}]"
    cure = f"correct it, or widen bid_range to hold {types.min():g} to {types.max():g}"
    file.check((low <= types) & (types <= high), "type", f"{problem}; {cure}")
    first = np.empty_like(types)
    for own in rows.values():
        first[own] = types[own[0]]
    cure = "keep the rows of one with rewards.where, or list the agent with its own"
    file.check(types == first, "type", f"is not the type that this agent has in an earlier row; {cure}")
    return {name: float(types[rows[name][0]]) for name in names}
