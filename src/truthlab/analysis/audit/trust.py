"""What `verified` would have to assume of a user's code, and so when it is withheld."""

from typing import Any

from truthlab.analysis.verdict import NOT_FOUND, VERIFIED
from truthlab.engines.graphs.choice import may_hide_state
from truthlab.engines.runner import Runner
from truthlab.model.faults import users_code
from truthlab.scenarios.scenario import Scenario

MERGED = "the plug-in may keep state of its own, and there were too many branches to play each from round 1"
ASSUMED = "that the plug-in always plays one case one way, as it did when tried"


def setting(scenario: Scenario) -> dict[str, Any]:
    """What every scope says of strategies, where they are more than one bid."""
    rivals = [
        i for i, each in enumerate(scenario.strategies) if each.acts_by_round and [i] != scenario.deviators
    ]
    said = {"rivals_react": bool(rivals), "keeps_strategy": scenario.tells_strategy}
    return {key: True for key, applies in said.items() if applies}


def doubt(scenario: Scenario) -> str | None:
    """Why playing every case would prove nothing."""
    if users_code(scenario).names_randomness:
        return "a plug-in can reach random numbers that truth and lie do not share"
    return None


def conclusion(runner: Runner, complete: bool, unchecked: str | None = None) -> tuple[str, dict[str, Any]]:
    """The status of a property that was not violated, and what that adds to its scope."""
    if not complete:
        return NOT_FOUND, {}
    if unchecked := unchecked or doubt(runner.scenario):
        return NOT_FOUND, {"unverified": unchecked}
    in_python = may_hide_state(runner) or any(each.plugin_functions for each in runner.scenario.strategies)
    return VERIFIED, {"assumes": ASSUMED} if in_python else {}
