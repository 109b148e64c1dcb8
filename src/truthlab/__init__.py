"""Can a participant gain by lying to this learning auction?"""

from truthlab.api.results import Result
from truthlab.api.verbs import audit, compare, game, load, regret, replay, run, screen
from truthlab.errors import ScenarioError
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.plugins import allocation_rule, index_rule, payment_rule
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.plugins import strategy
from truthlab.strategies.protocol import Bidder

__all__ = [
    "Auction",
    "Bidder",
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
