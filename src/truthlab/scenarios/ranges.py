"""The markets that a mechanism is audited in when it comes without agents."""

import contextlib
from typing import Any

from truthlab.mechanisms.parts import spelled_plainly
from truthlab.mechanisms.registry import ALLOCATIONS

NAMES = ["a", "b", "c", "d"]
SIZES = ((2, 6), (2, 20), (3, 60), (4, 300))  # agents and rounds
RATES = (0.1, 0.9)
REWARD_VALUE = 1.5  # times the top of the bid range


def fill_in(data: dict[str, Any]) -> None:
    """Give ranges to all that the settings left open. What is malformed is left for validation."""
    with contextlib.suppress(TypeError, ValueError, AttributeError, KeyError):
        rule, agents, swept = data["mechanism"]["allocation"], data["agents"], data.get("sweep", {})
        built_in = ALLOCATIONS.get(spelled_plainly(rule.get("name") if isinstance(rule, dict) else rule))
        market = spelled_plainly(data.setdefault("market", built_in.markets[0] if built_in else "ads"))
        if [agent["name"] for agent in agents if "count" not in agent] == NAMES and "rounds" not in swept:
            sizes = ((count, data.get("rounds", rounds)) for count, rounds in SIZES)
            data["audit"].setdefault("sizes", [*map(list, dict.fromkeys(sizes))])
        data.setdefault("rounds", SIZES[-1][1])
        lo, hi = data.get("bid_range", (0.0, 1.0))
        if market != "ads":
            data.setdefault("reward_value", REWARD_VALUE * hi)
        for agent in agents:
            agent.setdefault("value" if market == "ads" else "cost", {"uniform": [lo + 0.1 * (hi - lo), hi]})
            if "weights" not in agent:
                agent.setdefault("rate", {"uniform": list(RATES)})
