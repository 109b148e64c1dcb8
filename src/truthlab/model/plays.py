"""What the model or an engine is asked to play, and what it hands back."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market

# The columns of a ledger, as `agents.participants.Ledger` explains them.
ALLOCATIONS, REWARD, EXPECTED, PAYMENT, EXPECTED_PAYMENT, GROSS = range(COLUMNS := 6)
NOBODY = -1
TOSSED, TAILS, HEADS = -1, 0, 1


class Draws(NamedTuple):
    """Realizations, each with one draw of all coins."""

    realizations: Ints  # indexes into `tables` or, if there are none, stream keys
    coins: Ints
    tables: Floats  # (table, row, position)

    @property
    def size(self) -> int:
        return len(self.coins)

    def take(self, rows: slice | Ints) -> Self:
        return self._replace(realizations=self.realizations[rows], coins=self.coins[rows])

    def one(self, row: int) -> Self:
        return self.take(slice(row, row + 1))

    def realization(self, row: int) -> int | Floats:
        key = int(self.realizations[row])
        return self.tables[key].copy() if len(self.tables) else key


class Request(NamedTuple):
    """How to play, and what to record beyond the final ledgers."""

    stops: Ints  # the rounds after which ledgers are recorded; a play ends with the last
    agent: int = NOBODY  # whom `side` and `watch` are about
    side: int = TOSSED  # of the agent's declared coin
    watch: bool = False  # find the bid at which the play would change
    log: bool = False  # record every round's winners
    only: Ints = np.empty(0, dtype=np.int64)  # if any: all but these agents' final ledgers may be left out

    @property
    def wants_only_ledgers(self) -> bool:
        """The final ones of `only`, and nothing else."""
        return len(self.only) > 0 and len(self.stops) == 1 and not (self.watch or self.log)


class Outcomes(NamedTuple):
    ledgers: Floats  # (play, mark, agent, column)
    signatures: Ints  # equal for plays with the same winners in every round
    next_changes: Floats  # the watched agent's bid up to which the play stays the same
    winners: NDArray[np.int32]  # (play, round, slot), if logged
    awards: Floats  # (play, round, slot, 4), if logged: the reported reward, price, 1 if exploring, and fee
    bids: Floats  # (play, round, agent), if logged where someone bids each round

    @classmethod
    def blank(cls, plays: int, agents: int, slots: int, request: Request, rebidding: bool = False) -> Self:
        logged = request.stops[-1] if request.log else 0
        return cls(
            np.zeros((plays, len(request.stops), agents, COLUMNS)),
            np.zeros(plays, dtype=np.int64),
            np.full(plays, np.inf),
            np.full((plays, logged, slots), NOBODY, dtype=np.int32),
            np.zeros((plays, logged, slots, 4)),
            np.zeros((plays, logged * rebidding, agents)),
        )

    def take(self, rows: slice) -> "Outcomes":
        return Outcomes._make(field[rows] for field in self)


def enter(ledger: Floats, market: Market, awards: Any, reward: Any, mean: Any, price: Any) -> None:
    """Book some awards at one price, given the sums of their rewards and of those rewards' means."""
    ledger[ALLOCATIONS] += awards
    ledger[REWARD] += reward
    ledger[EXPECTED] += mean
    ledger[PAYMENT] += price * market.units(awards, reward)
    ledger[EXPECTED_PAYMENT] += price * market.units(awards, mean)
    ledger[GROSS] += abs(price) * awards


def enter_sum(ledger: Floats, amount: Any, expected: Any) -> None:
    """Book a payment that is not for one unit."""
    ledger[PAYMENT] += amount
    ledger[EXPECTED_PAYMENT] += expected
    ledger[GROSS] += abs(amount)


def signed(signature: int, t: int, winner: int, exploring: bool) -> int:
    """The signature of a play after one more winner."""
    return ((int(signature) * 1_000_003) ^ (t * 32_771 + 2 * int(winner) + int(exploring))) & (2**62 - 1)
