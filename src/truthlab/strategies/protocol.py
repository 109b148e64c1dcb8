"""What a strategy knows, and what it must provide."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from truthlab.markets.streams import uniform
from truthlab.mechanisms.parts import Part


@dataclass(frozen=True)
class Bidder:
    """All that a strategy is told: the agent's own type, and the public terms."""

    private_type: float  # an advertiser's value, or a worker's or consumer's cost
    market: str
    lo: float
    hi: float
    rounds: int
    _coins: int | None = field(repr=False)

    def coin(self, index: int) -> float:
        """A uniform number in (0, 1) from the agent's own stream, fresh in each play."""
        if self._coins is None:
            raise ValueError("a strategy that tosses coins must be declared with coins=True")
        return uniform(self._coins, index)


class Strategy(Part):
    """Gives the one bid that an agent makes before the first round."""

    tosses_coins: ClassVar[bool] = False

    def __init__(self, options: Any) -> None:
        self.options = options

    def bid(self, me: Bidder) -> float:
        raise NotImplementedError
