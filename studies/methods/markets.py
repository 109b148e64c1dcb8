"""Scenarios for the studies."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

Data = dict[str, Any]

# The market in which mechanisms are compared: a is worth 0.72 a round, b 0.28 and c 0.15.
VALUES, RATES = (0.9, 0.7, 0.5), (0.8, 0.4, 0.3)


def ads(values: Sequence[float], rates: Sequence[float], rounds: int, mechanism: Data, **more: Any) -> Data:
    """A market of truthful advertisers named a, b, c and so on."""
    agents = [
        {"name": ascii_lowercase[i], "value": value, "rate": rate}
        for i, (value, rate) in enumerate(zip(values, rates, strict=True))
    ]
    return {"market": "ads", "rounds": rounds, "mechanism": mechanism, "agents": agents, **more}
