"""The markets that a mechanism is audited in when it comes without a scenario."""

from typing import Any

from truthlab.mechanisms.parts import spelled_plainly
from truthlab.mechanisms.registry import ALLOCATIONS

SIZES = ((2, 6), (2, 20), (3, 60), (4, 300))  # agents and rounds
RATES = (0.1, 0.9)
REWARD_VALUE = 1.5  # times the top of the bid range


def skeleton(allocation: Any) -> dict[str, Any]:
    """What settings are applied to."""
    agents = [{"name": name} for name in "abcd"]
    return {"mechanism": {"allocation": allocation}, "agents": agents, "audit": {"market": "worst"}}


def fill_in(data: dict[str, Any], allocation: Any) -> None:
    """Give ranges to all that the settings left open. What is malformed is left for validation."""
    built_in = ALLOCATIONS.get(spelled_plainly(allocation)) if isinstance(allocation, str) else None
    market = spelled_plainly(data.setdefault("market", built_in.markets[0] if built_in else "ads"))
    agents, audit, is_timed = data["agents"], data["audit"], "rounds" in data.keys() | data.get("sweep", {})
    data.setdefault("rounds", SIZES[-1][1])
    try:
        lo, hi = data.get("bid_range", (0.0, 1.0))
        types = [lo + 0.1 * (hi - lo), hi]
        for agent in agents:
            agent.setdefault("value" if market == "ads" else "cost", {"uniform": types})
            agent.setdefault("rate", {"uniform": list(RATES)})
        if market != "ads":
            data.setdefault("reward_value", REWARD_VALUE * hi)
        is_own = [agent.get("name") for agent in agents] != list("abcd") or any(
            "count" in each for each in agents
        )
        if not (is_own or "rounds" in data.get("sweep", {})):
            sizes = ((count, data["rounds"] if is_timed else rounds) for count, rounds in SIZES)
            audit.setdefault("sizes", [*map(list, dict.fromkeys(sizes))])
    except (TypeError, ValueError, AttributeError):
        return
