"""One play of a user's mechanism, with every answer checked."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsFloat

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.mechanisms.classes import Award, Mechanism, PublicTerms, Round
from truthlab.mechanisms.protocol import MAX_MONEY

NO_AWARD: Any = None, None, None


class UndeclaredError(ScenarioError):
    """The mechanism did what no trial showed. A job starts again with `key` set to true."""

    def __init__(self, key: str, problem: str = "") -> None:
        super().__init__(key, problem or "the mechanism turned out to need it; set it to true")


def check_declared(tossed: bool, settled: bool) -> None:
    """Each says whether it did so unexpectedly."""
    if tossed or settled:
        raise UndeclaredError("mechanism.coins" if tossed else "mechanism.settles")


class Adapter(Mechanism):
    """Another form of class, as one with `allocate` and `observe`. It is asked even if nobody is present."""

    def leave(self) -> None:
        """The play is over, or was cut short."""


class Play:
    """The one protocol of classes and programs. The global generators must be its own while it runs."""

    def __init__(
        self, mechanism: Mechanism, terms: PublicTerms, settles: bool, tossed: Callable[[], bool]
    ) -> None:
        """`tossed` tells whether it has drawn from generators that it was taken to leave idle."""
        self.mechanism, self.observe, self.tossed = mechanism, mechanism.observe, tossed
        self.settlement: dict[int, float] = {}  # by agent's number
        self._settles, self._is_adapted = settles, isinstance(mechanism, Adapter)
        self._index, self._slots = {name: i for i, name in enumerate(terms.agents)}, len(terms.slots)

    def allocate(self, round: Round) -> list[tuple[int, float, float]]:
        """Each award's agent by number, with its price and fee."""
        bids = round[1]
        answer: Any = self.mechanism.allocate(round) if bids or self._is_adapted else None
        if type(answer) is not list and (
            isinstance(answer, Award | str | Mapping) or not isinstance(answer, Iterable)
        ):
            answer = [] if answer is None else [answer]
        checked = []
        for award in answer:
            name, price, fee = award if type(award) is Award else NO_AWARD
            is_plain = type(name) is str and isinstance(price, float) and type(fee) is float and not fee
            if is_plain and abs(price) <= MAX_MONEY and name in bids:  # nearly always
                checked.append((self._index[name], float(price), 0.0))
            else:
                checked.append(self._checked(award, round))
        if len(checked) == 1:
            return checked
        if len(checked) > self._slots:
            raise ValueError(f"it made {len(checked)} awards, and `slots` allows {self._slots}")
        if len({agent for agent, _, _ in checked}) < len(checked):
            raise ValueError("the round went to one agent twice")
        return checked

    def settle(self) -> None:
        """End the play, and fill in its `settlement`."""
        answer: Any = self.mechanism.settle()
        if not hasattr(answer, "items"):
            answer = answer or {}
        if not hasattr(answer, "items"):
            raise TypeError(f"settle gave {answer!r:.60}; give last payments by name")
        amounts = {self._number(name): _money(amount, "a last payment") for name, amount in answer.items()}
        self.leave()
        check_declared(self.tossed(), any(amounts.values()) and not self._settles)
        self.settlement = amounts

    def leave(self) -> None:
        """Mark the end, even of a play that is cut short, for a `Watch` to see."""
        if isinstance(self.mechanism, Adapter):
            self.mechanism.leave()

    def _checked(self, award: Any, round: Round) -> tuple[int, float, float]:
        if not isinstance(award, Award):
            raise TypeError(f"it gave {award!r:.60}; give a list of truthlab.Award(agent, price)")
        agent = self._number(award.agent)
        if award.agent not in round.bids:
            raise ValueError(
                f"the round went to {award.agent!r}, who is absent; choose among the round's bids"
            )
        return agent, _money(award.price, "a price"), _money(award.fee, "a fee")

    def _number(self, name: Any) -> int:
        if not isinstance(name, str) or name not in self._index:
            raise ValueError(f"the agent {name!r:.60} does not exist; use the names in terms.agents")
        return self._index[name]


def _money(amount: Any, what: str) -> float:
    is_single = isinstance(amount, np.ndarray | np.generic) and amount.size == 1
    number = amount.item() if is_single else amount
    is_real = isinstance(number, SupportsFloat) and not isinstance(number, bool | np.ndarray)
    if not (is_real and abs(float(number)) <= MAX_MONEY):
        raise ValueError(f"{what} is {amount!r:.60}; give a finite number")
    return float(number)
