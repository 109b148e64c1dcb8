"""A fixed realization as people write it, and as `markets.rewards` holds it."""

import math
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.data.specs import FILE_KEYS
from truthlab.scenarios.schema import Spec

_SEPARATORS = str.maketrans("", "", " _")
_DIGITS = bytes.maketrans(b"01", bytes([0, 1]))


def read_table(spec: Spec, masked_slots: int) -> Floats | None:
    """The table of cells. `masked_slots` counts the slots if cells are masks, and is 1 otherwise."""
    rewards = spec.rewards
    context = rewards.context
    if context and (context.rows is None) != (rewards.rows is None):
        raise ScenarioError("rewards.context.rows", "goes with rewards.rows; give both or neither")
    if rewards.rows is None:
        return None
    if len(rewards.rows) != len(spec.agents):
        problem = f"has {len(rewards.rows)} rows for {len(spec.agents)} agents; give one per agent"
        raise ScenarioError("rewards.rows", problem)
    rows = []
    for agent, row in zip(spec.agents, rewards.rows, strict=True):
        try:
            rows.append(_read_row(row, spec, masked_slots))
        except ValueError as error:
            raise ScenarioError(f"rewards.rows[{agent.name!r}]", str(error)) from None
    if context and context.rows is not None:
        if [len(row) for row in context.rows] != [spec.rounds] * context.dimensions:
            problem = "give a row for each dimension, with a number for each round"
            raise ScenarioError("rewards.context.rows", problem)
        rows += context.rows
    return np.array(rows, dtype=float)


def read_absences(spec: Spec, expected: bool) -> Floats | None:
    """The rows that say in which rounds an agent is absent by chance."""
    if (rows := spec.rewards.absent) is None:
        return None
    if not expected:
        raise ScenarioError("rewards.absent", "goes with fixed rewards and an agent's `presence`; remove it")
    rows = [row.translate(_SEPARATORS) for row in rows]
    if [len(row) for row in rows] != [spec.rounds] * len(spec.agents) or set("".join(rows)) - {"0", "1"}:
        raise ScenarioError(
            "rewards.absent", 'give a row per agent with a 0 or 1 for each round, as in "0010"'
        )
    return np.array([list(row.encode().translate(_DIGITS)) for row in rows], dtype=float)


def with_table(spec: Spec, table: Floats, masked_slots: int, rates: Floats) -> dict[str, Any]:
    """The changes that fix a scenario's rewards to a table, and free it of any data file."""
    agents, rewards = spec.agents, spec.rewards
    end = len(table) - len(agents) * any(agent.presence not in (None, 1) for agent in agents)
    signals = table[len(agents) : end].tolist()
    changes: dict[str, Any] = {"rows": [_write_row(row, masked_slots) for row in table[: len(agents)]]}
    changes["absent"] = [_write_row(row, 1) for row in table[end:]] or None
    if rewards.context:
        changes["context"] = rewards.context.but(rows=signals)
    elif signals:
        changes["shortage"] = tuple(signals[0])
    if rewards.file:
        changes |= dict.fromkeys((*FILE_KEYS, "bootstrap"))
        agents = tuple(a.but(rate=rate) for a, rate in zip(agents, rates.tolist(), strict=True))
    return {"rounds": table.shape[1], "agents": agents, "rewards": rewards.but(**changes)}


def _read_row(row: Any, spec: Spec, masked_slots: int) -> list[float]:
    if is_text := isinstance(row, str):
        digits = row.translate(_SEPARATORS)
        if set(digits) - {"0", "1"}:
            raise ValueError("as text, a row holds only 0 and 1; write other rewards as a list")
        row = list(digits.encode().translate(_DIGITS))
    if not isinstance(row, list | tuple):
        raise ValueError('write the row as text, such as "0101", or as a list of numbers')
    if len(row) != spec.rounds:
        raise ValueError(f"has {len(row)} rewards for {spec.rounds} rounds; give one per round")
    if masked_slots > 1:
        cells = [repr(cell) if type(cell) in (list, dict) else cell for cell in row]
        masks = {cell: _read_mask(cell, masked_slots, spec.rewards.clicks) for cell in dict.fromkeys(cells)}
        return [masks[cell] for cell in cells]
    name = spec.rewards.distribution.name
    low, high = reward_range(name)
    for position, cell in enumerate(() if is_text else row, 1):  # any distribution allows 0 and 1
        if not isinstance(cell, int | float) or not math.isfinite(cell):
            raise ValueError(f"reward {position} is {cell!r}; write a finite number")
        if not low <= cell <= high:
            cure = "correct it, or set rewards.distribution"
            raise ValueError(f"reward {position} is {cell}, which {name} rewards never are; {cure}")
    return list(row)


def _read_mask(cell: Any, slots: int, clicks: str) -> float:
    digits = str(int(cell)) * slots if cell in (0, 1) else cell
    if not isinstance(digits, str) or len(digits) != slots or set(digits) - {"0", "1"}:
        example = "1".ljust(slots, "0")
        raise ValueError(f'{cell!r} is no cell; write a 0 or 1 for each slot, as in "{example}"')
    if clicks == "precedence" and "01" in digits:
        cure = 'correct it, or set rewards.clicks = "independent"'
        raise ValueError(f"{cell!r} has a click below a slot without one; {cure}")
    return int(digits[::-1], 2)


def _write_row(row: Floats, masked_slots: int) -> str | list[Any]:
    if ((row == 0) | (row == 2**masked_slots - 1)).all():
        return np.where(row, b"1", b"0").tobytes().decode()
    if masked_slots > 1:
        return [f"{int(cell):0{masked_slots}b}"[::-1] for cell in row]
    return list(row.tolist())


def reward_range(distribution: str) -> tuple[float, float]:
    return (-math.inf if distribution == "normal" else 0, 1 if distribution == "bernoulli" else math.inf)
