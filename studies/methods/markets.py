"""Scenarios for the studies."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

Data = dict[str, Any]


def ads(values: Sequence[float], rates: Sequence[float], rounds: int, mechanism: Data, **more: Any) -> Data:
    """A market of truthful advertisers named a, b, c and so on."""
    agents = [
        {"name": ascii_lowercase[i], "value": value, "rate": rate}
        for i, (value, rate) in enumerate(zip(values, rates, strict=True))
    ]
    return {"market": "ads", "rounds": rounds, "mechanism": mechanism, "agents": agents, **more}
