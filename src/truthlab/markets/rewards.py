"""Reward realizations.

A realization is a table with a row per agent and a column per round, or per pull. Rows for the
context, if there is one, follow those of the agents. A *cell* is one number:

- with one slot, the reward;
- with several, a bit mask of the slots in which the ad would be clicked;
- in a cascade, the ad's reach r: it is clicked wherever its prominence exceeds 1 - r.

Drawn cells are computed on demand from a key, so a table is only written out for a witness.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from truthlab.markets.portable import Floats, Portable
from truthlab.markets.streams import child, normal, poisson, uniform, uniforms
from truthlab.markets.terms import Terms

DISTRIBUTIONS = ("bernoulli", "normal", "poisson", "exponential")
BERNOULLI, NORMAL, POISSON, EXPONENTIAL = range(4)
ONE_SLOT, PRECEDENCE, INDEPENDENT, CASCADE = range(4)


class Rewards(Portable):
    """How cells are drawn, and what reward a cell gives. No mechanism sees this."""

    def __init__(self, terms: Terms, rates: Floats, weights: Floats) -> None:
        self.rates = rates
        self.weights = weights  # (agent, feature); a rate is its weights times the features
        self.dimensions = terms.dimensions
        self.rounds = terms.rounds
        self.by_pull = terms.by_pull
        self.distribution = DISTRIBUTIONS.index(terms.distribution)
        self.sd = terms.sd
        self.slots = terms.slots
        self.continuation = terms.continuation
        if len(terms.slots) == 1:
            self.clicks = ONE_SLOT
        elif terms.cascade:
            self.clicks = CASCADE
        else:
            self.clicks = INDEPENDENT if terms.independent_clicks else PRECEDENCE

    def reveal_context(self, tables: Floats, key: int, t: int, context: Floats, features: Floats) -> None:
        """Write round t's context, and its features, into the last two arrays."""
        if self.dimensions == 0:
            return
        for j in range(self.dimensions):
            row = len(self.rates) + j
            context[j] = tables[key, row, t - 1] if len(tables) else uniform(child(key, -1 - j), t)
        self.expand(context, features)

    def expand(self, context: Floats, features: Floats) -> None:
        """The basis functions: the identity, unless the scenario names others."""
        for j in range(len(features)):
            features[j] = context[j]

    def rate(self, agent: int, features: Floats) -> float:
        if self.dimensions == 0:
            return float(self.rates[agent])
        total = 0.0
        for j in range(len(features)):
            total += self.weights[agent, j] * features[j]
        return min(max(total, 0.0), 1.0)

    def cell(self, tables: Floats, key: int, agent: int, position: int, rate: float) -> float:
        """A cell of one realization: `key` indexes `tables` or, if there are none, keys a draw."""
        if len(tables):
            return float(tables[key, agent, position])
        row = child(key, agent)
        if self.distribution == NORMAL:
            return rate + self.sd * normal(row, position)
        if self.distribution == POISSON:
            return poisson(row, position, rate)
        u = uniform(row, position)
        if self.distribution == EXPONENTIAL:
            return -rate * math.log(u)
        if self.clicks == ONE_SLOT:
            return 1.0 if u < rate else 0.0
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

    def written_out(self, key: int | Floats) -> Floats:
        """The table that a stream key draws. A table is returned as it is."""
        if isinstance(key, np.ndarray):
            return key
        agents, drawn = len(self.rates), np.empty((0, 0, 0))
        table = np.empty((agents + self.dimensions, self.rounds))
        features = np.empty(self.weights.shape[1])
        for position in range(self.rounds):
            self.reveal_context(drawn, key, position + 1, table[agents:, position], features)
            for agent in range(agents):
                rate = self.rate(agent, features)
                table[agent, position] = self.cell(drawn, key, agent, position, rate)
        return table

    def contexts(self, tables: Floats, key: int) -> Floats:
        """All contexts of one realization, as (round, dimension)."""
        if len(tables):
            return tables[key, len(self.rates) :].T
        rows = [uniforms(child(key, -1 - j), 1, self.rounds + 1) for j in range(self.dimensions)]
        return np.column_stack(rows)

    def outcomes(self, most: int) -> tuple[Floats, Floats] | None:
        """The cells that can be told apart, emptiest first, and each agent's chances of them.

        None where they are more than `most`, or endless.
        """
        if self.distribution != BERNOULLI:
            return None
        if self.clicks == INDEPENDENT:
            if 2 ** len(self.slots) > most:
                return None
            masks = np.arange(2 ** len(self.slots))
            clicked = (masks[:, None] >> np.arange(len(self.slots))) & 1
            chance = self.rates[:, None, None] * self.slots
            return masks.astype(float), np.where(clicked, chance, 1 - chance).prod(axis=2)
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
        chances = np.column_stack([1 - self.rates, self.rates[:, None] * (levels - below)])
        return np.append(0.0, cells), chances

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
        def expand(self, context: Floats, features: Floats) -> None:
            values = basis(context)
            if len(values) != len(features):
                raise ValueError("the basis must return one number for each of an agent's weights")
            for j in range(len(features)):
                if not math.isfinite(values[j]):
                    raise ValueError("the basis returned NaN or infinity")
                features[j] = values[j]

    return RewardsWithBasis
