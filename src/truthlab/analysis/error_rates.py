"""The one place where the error rate, 1 - `audit.confidence`, is divided.

Each function gives the chances that the lower and the upper end of one confidence sequence ever fail. Over
all that a job makes, these add up to no more than the error rate.
"""

from truthlab.scenarios.scenario import Scenario

Ends = tuple[float, float]

# An audit's shares, which add up to 1. A violation rests on the lower end of a test.
TESTS, GRIDS, FOLLOW_UPS = (0.64, 0.04), (0.12, 0.12), (0.04, 0.04)
UNUSED = (1.0, 1.0)  # for a sample that only guides a search


def of_test(scenario: Scenario, number: int) -> Ends:
    """For the test of a candidate on fresh draws. Tests are numbered from 0, as they are begun."""
    return _part(scenario, TESTS, _nth(number))


def of_grid(scenario: Scenario, grids: int, comparisons: int) -> Ends:
    """For a comparison within one of the grids of lies that are fixed before anything is played."""
    return _part(scenario, GRIDS, 1 / (grids * comparisons))


def of_follow_up(scenario: Scenario, number: int, comparisons: int) -> Ends:
    """For a comparison among lies that a search found. Each such set has draws of its own."""
    return _part(scenario, FOLLOW_UPS, _nth(number) / comparisons)


def evenly(scenario: Scenario, intervals: int) -> Ends:
    """For `compare` and `game`, whose intervals are all known beforehand."""
    return _part(scenario, (0.5, 0.5), 1 / intervals)


def shared_confidence(scenario: Scenario, points: int) -> float:
    """That of each point of a sweep."""
    return round(1 - (1 - scenario.spec.audit.confidence) / points, 15)


def _part(scenario: Scenario, shares: Ends, part: float) -> Ends:
    whole = (1 - scenario.spec.audit.confidence) * part
    return whole * shares[0], whole * shares[1]


def _nth(number: int) -> float:
    """1/2, 1/6, 1/12 and so on, which add up to 1."""
    return 1 / ((number + 1) * (number + 2))
