"""What a strategy knows, and what it must provide."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.market import MARKETS
from truthlab.markets.streams import uniform
from truthlab.mechanisms.parts import Part
from truthlab.strategies.scripts import Script

PRIVILEGES = ("counterfactual", "foresight")
Oracle = Callable[[Floats], Floats]  # from the agent's own bids to its utility at each


class Experience(NamedTuple):
    """An agent's own side of one auction, or of the rounds of it so far."""

    private_type: float
    bid: float  # the latest
    allocations: float
    reward: float
    payment: float
    utility: float


@dataclass(frozen=True)
class Bidder:
    """All that a strategy is told: the public terms, and the agent's own type and history."""

    private_type: float  # an advertiser's value, or a worker's or consumer's cost
    market: str
    lo: float
    hi: float
    rounds: int
    _coins: int | None = field(repr=False)
    auction: int = 1
    round: int = 1
    last: Experience | None = None  # the auction before this one
    so_far: Experience | None = None  # this auction, if the agent bids each round
    _oracles: dict[str, Oracle] = field(default_factory=dict, repr=False)  # only those declared
    budget: float = math.inf

    def coin(self, index: int) -> float:
        """A uniform number in (0, 1) from the agent's own stream, fresh in each auction."""
        if self._coins is None:
            raise ValueError("a strategy that tosses coins must be declared with coins=True")
        return uniform(self._coins, index)

    def scaled(self, factor: Any, private_type: float | None = None) -> Any:
        """The bid at `factor` times the type's distance from the floor, or a seller's cap. 1 is the truth."""
        origin = self.lo if self.market == "ads" else self.hi
        truth = self.private_type if private_type is None else private_type
        return np.clip(truth + (factor - 1) * (truth - origin), self.lo, self.hi)

    def counterfactual(self, bids: Sequence[float] | Floats) -> Floats:
        """What each of these bids would have earned in the last auction. It is a privilege."""
        return self._ask("counterfactual", bids)

    def foresight(self, bids: Sequence[float] | Floats) -> Floats:
        """What each of these bids will earn on the coming realization. It is a privilege."""
        return self._ask("foresight", bids)

    def _ask(self, privilege: str, bids: Sequence[float] | Floats) -> Floats:
        if privilege not in self._oracles:
            raise ValueError(
                f"{privilege} has to be declared among the privileges, and needs an auction to be of"
            )
        return self._oracles[privilege](np.clip(np.asarray(bids, dtype=float), self.lo, self.hi))


class Strategy(Part):
    """Gives an agent's bid. One that adapts keeps its notes on itself, and is made anew for each run."""

    markets: ClassVar[tuple[str, ...]] = MARKETS
    tosses_coins: ClassVar[bool] = False
    learns: ClassVar[bool] = False  # from one auction to the next
    each_round: ClassVar[bool] = False  # `bid` is called before every round
    is_kept: ClassVar[bool] = False  # by default, an audited agent tells its lie to it
    withholds: ClassVar[bool] = False
    misreports: ClassVar[bool] = False
    privileges: ClassVar[tuple[str, ...]] = ()

    def __init__(self, options: Any) -> None:
        self.options = options

    @property
    def is_plain(self) -> bool:
        """Whether it is one bid from the type alone, with honest effort."""
        return not (self.learns or self.acts_by_round or self.privileges)

    @property
    def acts_by_round(self) -> bool:
        return self.each_round or self.withholds or self.misreports

    def fresh(self) -> Self:
        """The same strategy without its notes."""
        return type(self)(self.options)

    def script(self, me: Bidder) -> Script | None:
        """The same conduct in a form that compiled code can play, if there is one."""
        return None

    def bid(self, me: Bidder) -> float:
        raise NotImplementedError

    def works(self, me: Bidder) -> bool:
        """For a strategy that withholds: whether the agent makes the effort in this round."""
        return True

    def report(self, me: Bidder, reward: float) -> float:
        """For a strategy that misreports: what the mechanism is told of this round's reward."""
        return reward


class Deviation(Strategy):
    """What an audited agent plays in place of the truth, beyond the bid that it starts from.

    That bid is the type that it is told. A witness holds its name and options.
    """

    only_round: int | None = None  # the one that counts, with which its plays end
    partners: tuple[str, ...] = ()  # whose utilities count as the liar's own

    def honest(self) -> "Deviation | None":
        """What the truth is played with, where something else counts than the whole of one agent's play."""
        return None

    def describe(self, word: str) -> str:
        """As in "bids 1.4 times its value", where `word` is "value" or "cost"."""
        raise NotImplementedError

    def misstates(self) -> dict[str, Any]:
        """The keys of its agent for which it shows the mechanism other values."""
        return {}

    def changes(self, liar: str) -> dict[str, dict[str, Any]]:
        """Those of every agent that it speaks for, by name."""
        return {liar: keys} if (keys := self.misstates()) else {}

    def nearby(self, step: float, rounds: int) -> Iterator[Self]:
        """Those that a search tries next. `step` falls from about a third towards 0."""
        return iter(())

    def simpler(self) -> Iterator[Self]:
        """Deviations that are easier to read, the simplest first."""
        return iter(())

    def but(self, **changes: Any) -> Self:
        return type(self)(self.options.model_copy(update=changes))

    def bid(self, me: Bidder) -> float:
        return me.private_type

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.options == other.options

    def __hash__(self) -> int:
        return hash(self.options)
