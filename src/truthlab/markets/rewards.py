"""Reward realizations.

A realization is a table with a row per agent and a column per round, or per pull. Rows for the
context, if there is one, follow those of the agents, and then any of `Attendance`. A *cell* is one number:

- with one slot, the reward;
- with several, a bit mask of the slots in which the ad would be clicked;
- in a cascade, the ad's reach r: it is clicked wherever its prominence exceeds 1 - r.

Drawn cells are computed on demand from a key, so a table is only written out for a witness.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.attendance import Attendance
from truthlab.markets.compilable import Compilable
from truthlab.markets.rates import Rates
from truthlab.markets.streams import child, normal, poisson, uniform, uniforms
from truthlab.markets.terms import Terms

DISTRIBUTIONS = ("bernoulli", "normal", "poisson", "exponential")
BERNOULLI, NORMAL, POISSON, EXPONENTIAL = range(4)
ONE_SLOT, PRECEDENCE, INDEPENDENT, CASCADE = range(4)
MAX_WRITTEN_CELLS = 2_000_000  # a larger realization stays a key, and is too slow for the Mesa model
SLOW_REPLAY = 100_000  # cells, beyond which it takes some seconds


class Signal(NamedTuple):
    """What each round brings: numbers drawn uniformly between two ends, or else one fixed series."""

    low: float = 0.0
    high: float = 1.0
    series: Floats = np.empty(0)


class Rewards(Compilable):
    """How cells are drawn, and what reward a cell gives. No mechanism sees this."""

    plugin_functions: ClassVar[tuple[Any, ...]] = ()

    def __init__(
        self,
        terms: Terms,
        rates: Rates,
        attendance: Attendance,
        weights: Floats,
        is_logistic: bool,
        signal: Signal,
        pool: list[Floats] | None,
        whole_rounds: bool,
    ) -> None:
        """A `pool` holds each agent's real rewards, to be resampled singly or in `whole_rounds`."""
        self.pool = np.concatenate(pool) if pool else np.empty(0)
        self.pool_starts = np.cumsum([0, *map(len, pool or ())])
        self.whole_rounds = whole_rounds and pool is not None
        self.signal_low, self.signal_span = float(signal.low), float(signal.high - signal.low)
        self.series = np.array(signal.series, dtype=float)
        self.schedule = rates
        self.rates = rates.means  # over the rounds
        self.attendance = attendance
        self.weights = weights  # (agent, feature); a rate is the `link` of its weights times the features
        self.is_logistic = is_logistic
        self.dimensions = terms.dimensions
        self.features = terms.features
        self.rounds = terms.rounds
        self.by_pull = terms.by_pull
        self.distribution = DISTRIBUTIONS.index(terms.distribution)
        self.sd = terms.sd
        self.slots = terms.slots
        self.continuation = terms.continuation
        if terms.ranked_slots == 1:
            self.clicks = ONE_SLOT
        elif terms.cascade:
            self.clicks = CASCADE
        else:
            self.clicks = INDEPENDENT if terms.independent_clicks else PRECEDENCE
        self.are_tosses = self.clicks == ONE_SLOT and self.distribution == BERNOULLI and not pool
        # Whether a table is quick to write out: a cell is where one uniform number lies among thresholds.
        self.are_thresholds = (self.are_tosses or self.clicks == PRECEDENCE) and not self.dimensions

    def reveal_context(self, tables: Floats, key: int, t: int, context: Floats, features: Floats) -> None:
        """Write round t's context, and its features, into the last two arrays."""
        if self.dimensions == 0:
            return
        for j in range(self.dimensions):
            if len(tables):
                context[j] = tables[key, len(self.rates) + j, t - 1]
            elif len(self.series):
                context[j] = self.series[t - 1]
            else:
                context[j] = self.signal_low + self.signal_span * uniform(child(key, -1 - j), t)
        self.expand(context, features)

    def expand(self, context: Floats, features: Floats) -> None:
        """The basis functions: the identity, unless the scenario names others."""
        for j in range(len(features)):
            features[j] = context[j]

    def rate(self, agent: int, t: int, features: Floats) -> float:
        if self.weights.shape[1] == 0:
            return self.schedule.at(agent, t)
        total = 0.0
        for j in range(len(features)):
            total += self.weights[agent, j] * features[j]
        return self.link(total)

    def link(self, total: float) -> float:
        return 1.0 / (1.0 + math.exp(min(-total, 700.0))) if self.is_logistic else min(max(total, 0.0), 1.0)

    def cell(self, tables: Floats, key: int, agent: int, position: int, rate: float) -> float:
        """A cell of one realization: `key` indexes `tables` or, if there are none, keys a draw."""
        if len(tables):
            return float(tables[key, agent, position])
        row = child(key, agent)
        if self.are_tosses:
            return 1.0 if uniform(row, position) < rate else 0.0
        if len(self.pool):
            start, stop = self.pool_starts[agent], self.pool_starts[agent + 1]
            pick = uniform(child(key, 0) if self.whole_rounds else row, position)
            return float(self.pool[start + int(pick * (stop - start))])
        if self.distribution == NORMAL:
            return rate + self.sd * normal(row, position)
        if self.distribution == POISSON:
            return poisson(row, position, rate)
        u = uniform(row, position)
        if self.distribution == EXPONENTIAL:
            return -rate * math.log(u)
        if self.clicks == CASCADE:
            return 1.0 - u / rate if u < rate else 0.0
        mask = 0
        for slot in range(len(self.slots)):
            if self.clicks == INDEPENDENT:
                u = uniform(child(row, position), slot)
            if u < self.slots[slot] * rate:
                mask += 1 << slot
        return float(mask)

    def reward(self, cell: float, slot: int, prominence: float) -> float:
        if self.clicks == ONE_SLOT:
            return cell
        if self.clicks == CASCADE:
            return 1.0 if prominence > 1.0 - cell else 0.0
        return float((int(cell) >> slot) & 1)

    @property
    def can_be_written_out(self) -> bool:
        return len(self.rates) * self.rounds <= MAX_WRITTEN_CELLS

    def written_out(self, key: int | Floats) -> Floats:
        """The table that a stream key draws. A table is returned as it is."""
        return key if isinstance(key, np.ndarray) else self.corner(key, range(len(self.rates)), self.rounds)

    def corner(self, key: int, agents: Sequence[int], rounds: int) -> Floats:
        """The first columns of that table, with only these agents' rows and any context's."""
        absences = [self.attendance.absences(key, i, rounds) for i in agents if self._comes_and_goes(agents)]
        if self.are_thresholds:
            rates = (
                self.schedule.by_round(i)[:rounds] if self.schedule.drift else self.rates[i] for i in agents
            )
            prominences = self.slots if self.clicks == PRECEDENCE else np.ones(1)
            bits = 2.0 ** np.arange(len(prominences))
            tosses = [
                bits @ (uniforms(child(key, i), 0, rounds) < prominences[:, None] * rate)
                for i, rate in zip(agents, rates, strict=True)
            ]
            return np.array([*tosses, *absences], dtype=float)
        table, drawn = np.empty((len(agents) + self.dimensions, rounds)), np.empty((0, 0, 0))
        features = np.empty(self.features)
        for t in range(1, rounds + 1):
            self.reveal_context(drawn, key, t, table[len(agents) :, t - 1], features)
            for row, agent in enumerate(agents):
                table[row, t - 1] = self.cell(drawn, key, agent, t - 1, self.rate(agent, t, features))
        return np.vstack([table, *absences])

    def rows_of(self, agents: Sequence[int]) -> list[int]:
        """The rows of a table that a market of only these agents has."""
        signals = range(len(self.rates), len(self.rates) + self.dimensions)
        return [*agents, *signals, *(signals.stop + i for i in agents if self._comes_and_goes(agents))]

    def _comes_and_goes(self, agents: Sequence[int]) -> bool:
        return bool(self.attendance.rows and (self.attendance.chances[list(agents)] < 1).any())

    def contexts(self, tables: Floats, key: int) -> Floats:
        """All contexts of one realization, as (round, dimension)."""
        if len(tables):
            return tables[key, len(self.rates) : len(self.rates) + self.dimensions].T
        if len(self.series):
            return self.series[:, None]
        rows = [uniforms(child(key, -1 - j), 1, self.rounds + 1) for j in range(self.dimensions)]
        return self.signal_low + self.signal_span * np.column_stack(rows)

    def with_series(self, tables: Floats) -> Floats:
        """Tables of the agents' rows, with the row of any fixed series added."""
        rows = np.broadcast_to(
            self.series.reshape(-1, self.rounds), (len(tables), self.dimensions, self.rounds)
        )
        return np.ascontiguousarray(np.concatenate([tables, rows], axis=1))

    def outcomes(self, most: int) -> tuple[Floats, Floats] | None:
        """The cells that can be told apart, emptiest first, and their chances as (round, agent, kind).

        None where they are more than `most`, endless, or not independent.
        """
        if self.distribution != BERNOULLI or self.whole_rounds or not np.isin(self.pool, (0, 1)).all():
            return None
        if (found := self._outcomes_at_rate_one(most)) is None:
            return None
        agents = range(len(self.rates))
        rates = np.array([self.schedule.by_round(i) for i in agents]).T if self.schedule.drift else self.rates
        cells, chances = found[0], found[1](rates[..., None])
        return cells, np.broadcast_to(chances, (self.rounds, len(agents), len(cells)))

    def _outcomes_at_rate_one(self, most: int) -> tuple[Floats, Callable[[Floats], Floats]] | None:
        if self.clicks == ONE_SLOT:
            return np.array([0.0, 1.0]), lambda rate: np.concatenate([1 - rate, rate], axis=-1)
        if self.clicks == INDEPENDENT:
            if 2 ** len(self.slots) > most:
                return None
            masks = np.arange(2 ** len(self.slots))
            clicked = (masks[:, None] >> np.arange(len(self.slots))) & 1
            return masks.astype(float), lambda rate: abs(1 - clicked - rate[..., None] * self.slots).prod(
                axis=-1
            )
        found: set[float] = set()
        for prominence in self._prominences():
            found.add(prominence)
            if len(found) >= most:
                return None
        levels = np.array(sorted(found - {0.0}, reverse=True))
        below = np.append(levels[1:], 0.0)
        if self.clicks == CASCADE:
            cells = np.append(1.0 - (levels + below)[:-1] / 2, 1.0)
        else:
            cells = 2.0 ** np.sum(self.slots >= levels[:, None], axis=1) - 1
        return np.append(0.0, cells), lambda rate: np.concatenate(
            [1 - rate, rate * (levels - below)], axis=-1
        )

    def _prominences(self) -> Iterator[float]:
        for slot, prominence in enumerate(self.slots[: len(self.rates)]):
            if self.clicks != CASCADE:
                yield float(prominence)
                continue
            for above in itertools.combinations(self.continuation, slot):
                yield round(float(prominence * math.prod(above)), 12)


def with_basis(basis: Callable[[Floats], Sequence[float]]) -> type[Rewards]:
    """Rewards whose rates are linear in the user's functions of the context."""

    class RewardsWithBasis(Rewards):
        plugin_functions = (basis,)

        def expand(self, context: Floats, features: Floats) -> None:
            values = basis(context)
            if len(values) != len(features):
                raise ValueError("the basis must return one number for each of an agent's weights")
            for j in range(len(features)):
                if not math.isfinite(values[j]):
                    raise ValueError("the basis returned NaN or infinity")
                features[j] = values[j]

    return RewardsWithBasis
