"""The public interface of a mechanism that is a plain Python class."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np


class Award(NamedTuple):
    """One slot of a round. Money runs in the market's usual direction."""

    agent: str
    price: float  # for each unit: a click, a task or a unit of load
    fee: float = 0.0  # for the award whatever its reward, as for an impression


class ByName(dict[str, float]):
    """A dict that cannot be changed, so that a mechanism which tries is stopped at that line."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("round.bids cannot be changed, nor can budgets; work on a copy, dict(round.bids)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class PublicTerms(NamedTuple):
    """What a mechanism knows before the first round."""

    agents: tuple[str, ...]
    rounds: int
    slots: tuple[float, ...]  # the prominence of each place that a round can fill
    lo: float  # bounds on the bids that it will see; a reserve is one of them
    hi: float
    market: str
    reward_value: float
    budgets: Any  # by name, or an array for a batch. Infinite for those with none.


class Round(NamedTuple):
    """A batch gets arrays with a row for each play, in which the bids of the absent are NaN."""

    t: int  # from 1
    bids: Any  # of those who are present, by name
    features: Any  # of this round's context
    budgets_left: Any


class Mechanism:
    """The base of a mechanism written as a class. Every play makes a fresh object.

    It has either `allocate` and `observe`, or `play`. Further arguments of `__init__` are options, which a
    scenario sets by name.
    """

    prices: tuple[float, float] | None = None
    """Bounds on what a unit can cost, fees and settlement included. By default, the bid range."""

    def __init__(self, terms: PublicTerms, rng: np.random.Generator) -> None:
        """`rng` is in the same state for the truth and for each lie."""

    def allocate(self, round: Round) -> Iterable[Award] | Award | None:
        """This round's awards, top slot first."""
        raise NotImplementedError

    def observe(self, t: int, agent: str, reward: float) -> None:
        """Learn the reward of an award."""

    def play(self, bids: Mapping[str, float], award: Callable[[Iterable[Award]], list[float]]) -> None:
        """Run the whole auction. `award` plays one round, and returns its rewards."""
        raise NotImplementedError

    def settle(self) -> Mapping[str, float] | None:
        """Last payments by name, after the final round."""
        return None

    def benchmark(self, types: Mapping[str, float], rates: Mapping[str, float]) -> float:
        """The best welfare of one round, which defines regret where the winners are a set."""
        raise NotImplementedError


class BatchMechanism:
    """The base of a mechanism on arrays. One object plays many independent auctions, a row for each.

    Agents go by their positions in `terms.agents`. Further arguments of `__init__` are options.
    """

    prices: tuple[float, float] | None = None
    """Bounds on what a unit can cost, fees and settlement included. By default, the bid range."""

    def __init__(self, terms: PublicTerms, rng: Any, plays: int) -> None:
        """`rng` has `random(n)`, `normal(mean, sd)` and `beta(a, b)`, with a stream for each row."""

    def allocate(self, round: Round) -> tuple[Any, ...]:
        """The winners, their prices and any fees, each (plays,) or (plays, slots). Nobody is -1."""
        raise NotImplementedError

    def observe(self, t: int, winners: Any, rewards: Any) -> None:
        """Learn the rewards, which have the shape of the winners."""

    def settle(self) -> Any:
        """Last payments as (plays, agents), after the final round."""
        return None

    def benchmark(self, types: Any, rates: Any) -> Any:
        """The best welfare of one round for each row, which defines regret where the winners are a set."""
        raise NotImplementedError
