"""Can a participant gain by lying to this learning auction?"""

from typing import TYPE_CHECKING, Any

from truthlab.api.results import Result
from truthlab.api.verbs import audit, compare, game, load, regret, replay, run, screen
from truthlab.errors import ScenarioError
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.classes import Award, BatchMechanism, Mechanism
from truthlab.mechanisms.plugins import allocation_rule, index_rule, payment_rule
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.plugins import strategy
from truthlab.strategies.protocol import Bidder

if TYPE_CHECKING:
    from truthlab.api.model import MarketModel

__all__ = [
    "Auction",
    "Award",
    "BatchMechanism",
    "Bidder",
    "MarketModel",
    "Mechanism",
    "Result",
    "Scenario",
    "ScenarioError",
    "allocation_rule",
    "audit",
    "compare",
    "game",
    "index_rule",
    "load",
    "payment_rule",
    "regret",
    "replay",
    "run",
    "screen",
    "strategy",
]


def __getattr__(name: str) -> Any:
    if name != "MarketModel":
        raise AttributeError(f"module 'truthlab' has no attribute {name!r}")
    from truthlab.api.model import MarketModel  # Mesa takes a second to import

    return MarketModel
