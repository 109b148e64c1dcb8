"""What the page can show of a witness."""

from truthlab.analysis import properties
from truthlab.analysis.replay import replay
from truthlab.analysis.violations import GAIN
from truthlab.dashboard.twins import runner_for
from truthlab.errors import ScenarioError
from truthlab.scenarios.scenario import Scenario

SOLVED_AS_POLICIES = ("dynamic_ic", "feedback_ic")  # an exact witness of these holds only the market


def is_of_a_lie(scenario: Scenario) -> bool:
    """Whether it is a witness of what one lie gains over the truth."""
    witness, bids = scenario.spec.witness, scenario.spec.audit.bids
    names_one = isinstance(bids, tuple) and len(bids) == len(scenario.deviators) == 1
    return bool(
        witness
        and names_one
        and properties.named(witness.property).violation is GAIN
        and not witness.profiles
    )


def average_gain(scenario: Scenario) -> float | None:
    """As `replay` reports it, for a witness whose gain no single play shows."""
    if not is_of_a_lie(scenario) or scenario.is_certain() or not scenario.can_be_replayed():
        return None
    gain = replay(runner_for(scenario, 2 * scenario.realizations))["gain"]
    return float(gain["mean"]) if gain["averaged"] else None


def check_playable(scenario: Scenario) -> None:
    witness = scenario.spec.witness
    if witness and witness.property in SOLVED_AS_POLICIES and scenario.spec.audit.method == "exact":
        problem = "its lie is an exact policy, with a move for every history, which the page cannot play"
        raise ScenarioError("witness", f"{problem}; use `truthlab replay` on this file")


def check_lie_fits(scenario: Scenario) -> None:
    """Refuse a mechanism under which the witness's further lie cannot be told."""
    if (deviation := scenario.witnessed_deviation()) and scenario.spec.witness:
        scenario.deviated(scenario.deviators[0], deviation)
        if reason := properties.named(scenario.spec.witness.property).family.why_not(scenario):
            raise ScenarioError("witness.lie", f"cannot be played, since {reason}; choose another mechanism")
