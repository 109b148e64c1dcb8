"""Plays of a mechanism on arrays, with every answer checked. The Mesa model plays a batch of one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import child, gamma, gamma_proposal, normal, uniform
from truthlab.mechanisms.classes import Award, BatchMechanism, PublicTerms, Round
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.play import Adapter
from truthlab.mechanisms.protocol import MAX_MONEY

UNIFORM, NORMAL, BETA = range(3)
INDEPENDENCE = "keep a row of state for each play, and take randomness from the rng that it is given"


def draw_rows(kind: int, coins: Ints, t: int, call: int, first: Floats, second: Floats, out: Floats) -> None:
    """Each row's stream is keyed by its play's coins, the round, and which call of the round this is."""
    for row in range(out.shape[0]):
        key = child(child(coins[row], t), call)
        for column in range(out.shape[1]):
            if kind == UNIFORM:
                out[row, column] = uniform(key, column)
            elif kind == NORMAL:
                out[row, column] = first[row, column] + second[row, column] * normal(key, column)
            else:
                hits = _gamma(child(key, 2 * column), first[row, column])
                misses = _gamma(child(key, 2 * column + 1), second[row, column])
                # Under tiny shapes both may underflow, and the draw is then all but 0 or 1.
                out[row, column] = (
                    hits / (hits + misses) if hits + misses else round(uniform(key, -1 - column))
                )


def _gamma(key: int, shape: float) -> float:
    if not 0.0 < shape < math.inf:
        raise ValueError("rng.beta needs a and b that are finite and above 0")
    return gamma(key, gamma_proposal(key, 0), shape)


class RowGenerator:
    """A batch's `rng`. An engine gives it `draw_rows` compiled."""

    def __init__(self, coins: Ints, draw: Callable[..., None] = draw_rows) -> None:
        self._coins, self._draw = np.array(coins), draw
        self.t, self.calls, self.was_used = 0, 0, False

    def random(self, n: int | tuple[int, ...] = ()) -> Floats:
        """Uniform numbers, as (plays, n)."""
        return self._drawn(UNIFORM, np.empty((len(self._coins), *(n if isinstance(n, tuple) else [n]))), 0.0)

    def normal(self, mean: Any = 0.0, sd: Any = 1.0) -> Floats:
        return self._drawn(NORMAL, mean, sd)

    def beta(self, a: Any, b: Any) -> Floats:
        return self._drawn(BETA, a, b)

    def _drawn(self, kind: int, first: Any, second: Any) -> Floats:
        plays = len(self._coins)
        shape = np.broadcast(first, second).shape or (plays,)
        if shape[0] != plays:
            raise ValueError(f"rng was given the shape {shape}; give it a row for each of the {plays} plays")
        arrays = np.empty((3, *shape))
        arrays[0], arrays[1] = first, second
        self._draw(kind, self._coins, self.t, self.calls, *arrays.reshape(3, plays, -1))
        self.calls, self.was_used = self.calls + 1, True
        return np.asarray(arrays[2])


class Batch:
    """One round's `winners`, `prices`, `fees` and `rewards` are kept as (play, slot)."""

    def __init__(
        self, make: Callable[..., BatchMechanism], terms: PublicTerms, rng: RowGenerator, coins: Ints
    ) -> None:
        self.rng, self._agents, self._seed = rng, len(terms.agents), int(coins[0])
        generators.seed_globals(self._seed)
        self.mechanism = make(terms._replace(budgets=frozen([*terms.budgets.values()])), rng, len(coins))
        generators.seed_globals(self._seed)  # a library may draw first weights, which the user then replaces
        self.winners = np.empty((len(coins), len(terms.slots)), dtype=np.int64)
        self.prices, self.fees, self.rewards = np.zeros((3, *self.winners.shape))

    def allocate(self, round: Round) -> None:
        self.rng.t, self.rng.calls, (plays, slots) = round.t, 0, self.winners.shape
        answer = self.mechanism.allocate(round)
        if not (isinstance(answer, tuple | list) and len(answer) in (2, 3)):
            raise TypeError(
                f"allocate gave one {type(answer).__name__}; give the winners and their prices, as two arrays"
            )
        self._returned, winners = answer[0], np.asarray(answer[0])
        if winners.ndim > 2 or winners.shape[:1] != (plays,) or winners.size > self.winners.size:
            raise ValueError(
                f"the winners have the shape {winners.shape}; give {(plays,)} or {(plays, slots)}"
            )
        if winners.dtype.kind not in "iu":
            raise TypeError(
                f"the winners are of the type {winners.dtype}; give whole numbers, with -1 for nobody"
            )
        self._used = np.s_[:, 0] if winners.ndim == 1 else np.s_[:, : winners.shape[1]]
        if winners.size < self.winners.size:
            self.winners[:] = -1
        self.winners[self._used] = winners
        for kept, given in zip((self.prices, self.fees), (*answer[1:], 0.0), strict=False):
            if (amounts := np.asarray(given)).shape not in ((), winners.shape):
                raise ValueError(
                    f"prices or fees have the shape {amounts.shape}, and the winners {winners.shape}"
                )
            kept[self._used] = amounts

    def observe(self, t: int) -> None:
        self.mechanism.observe(t, self._returned, self.rewards[self._used].copy())

    def settle(self) -> Floats:
        """Last payments, as (play, agent)."""
        answer, shape = self.mechanism.settle(), (len(self.winners), self._agents)
        amounts = np.zeros(shape) if answer is None else np.asarray(answer, dtype=float)
        if amounts.shape != shape or not (abs(amounts) <= MAX_MONEY).all():
            raise ValueError(
                f"settle gave the shape {amounts.shape}; give finite payments in the shape {shape}"
            )
        if generators.globals_were_used(self._seed):
            raise ValueError(
                f"it draws from a global generator, so a play depends on its batch; {INDEPENDENCE}"
            )
        return amounts


def check_award(
    winners: Ints, prices: Floats, fees: Floats, bids: Floats, slot: int, is_ranked: bool
) -> None:
    """Of one row, whose winner in `slot` is somebody. Compiled code calls this too."""
    agent = winners[slot]
    if not 0 <= agent < len(bids):
        raise ValueError("a winner does not exist; give its position in terms.agents, or -1 for nobody")
    if math.isnan(bids[agent]):
        raise ValueError("a winner is absent; choose among the bids that are not NaN, or give -1 for nobody")
    if not (abs(prices[slot]) <= MAX_MONEY and abs(fees[slot]) <= MAX_MONEY):
        raise ValueError("a winner's price or fee is NaN or infinite; give a finite number")
    for above in range(slot):
        if winners[above] == agent:
            raise ValueError("the round went to one agent twice")
        if is_ranked and winners[above] == -1:
            raise ValueError("a slot is filled below an empty one; put the winners first")


class OneRow(Adapter):
    def __init__(self, batch: Batch, terms: PublicTerms) -> None:
        self.prices, self._batch, self._terms = batch.mechanism.prices, batch, terms
        self._awaited: list[int] = []  # the slots whose rewards are yet to come

    def allocate(self, round: Round) -> list[Award]:
        batch, names = self._batch, self._terms.agents
        bids = frozen([[round.bids.get(name, math.nan) for name in names]])
        batch.allocate(
            Round(round.t, bids, frozen([round.features]), frozen([[*round.budgets_left.values()]]))
        )
        row = winners, prices, fees = batch.winners[0], batch.prices[0], batch.fees[0]
        batch.rewards[:], self._awaited = 0.0, np.flatnonzero(winners != -1).tolist()
        for slot in self._awaited:
            check_award(*row, bids[0], slot, self._terms.market == "ads")
        if not self._awaited:
            batch.observe(round.t)
        return [Award(names[winners[i]], prices[i], float(fees[i])) for i in self._awaited]

    def observe(self, t: int, agent: str, reward: float) -> None:
        self._batch.rewards[0, self._awaited.pop(0)] = reward
        if not self._awaited:
            self._batch.observe(t)

    def settle(self) -> dict[str, float]:
        return dict(zip(self._terms.agents, self._batch.settle()[0].tolist(), strict=True))


def frozen(values: Any) -> Floats:
    """A copy that cannot be written to."""
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array
