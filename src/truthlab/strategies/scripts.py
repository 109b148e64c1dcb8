"""Conduct by round that is plain arithmetic. Strategies and the compiled engine both play it from here."""

from typing import NamedTuple

from truthlab.markets.arrays import Floats

PHASES = 4


class Script(NamedTuple):
    """Each phase has a factor on the type, and chances of reporting a success."""

    ends: tuple[float, ...] = ()  # the last round of each phase but the last
    factors: tuple[float, ...] = ()
    tilt: float = 0.0  # added to the factor, times the agent's mean reward so far less `pivot`
    pivot: float = 0.0
    budget: float = 0.0  # if there is one, it paces that in place of the factors
    boost: float = 0.0  # the share of what it has saved on its target, that it adds to its bid
    only_round: int = 0  # if there is one, it bids its true type in all others
    on_failure: tuple[float, ...] = ()
    on_success: tuple[float, ...] = ()


def phase(ends: tuple[float, ...] | Floats, t: int) -> int:
    count = 0
    for end in ends:
        count += int(t > end)
    return count


def tilted(factor: float, tilt: float, pivot: float, allocations: float, reward: float) -> float:
    return max(0.0, factor + tilt * (reward / allocations - pivot)) if allocations else factor


def paced(multiplier: float, cost: float, budget: float, rounds: int) -> float:
    """The multiplier after a round that cost so much."""
    return float(max(0.0, multiplier + (cost / (budget / rounds) - 1) / rounds**0.5))


def paced_bid(value: float, multiplier: float, left: float, lo: float) -> float:
    return max(lo, min(value / (1 + multiplier), left))


def boosted(target: float, boost: float, clicks: float, spent: float, lo: float, hi: float) -> float:
    return min(max(target + boost * (target * clicks - spent), lo), hi)
