"""What all graphs offer, however they were built."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import COLUMNS
from truthlab.scenarios.scenario import Scenario


class TooManyStatesError(Exception):
    """A graph outgrew its limit. Its argument is a number of rounds that would fit."""


class Layer(NamedTuple):
    """One round. An *outcome* packs the winners' cells as digits, the top slot's lowest."""

    winners: Ints  # (state, slot)
    ledgers: Floats  # (state, outcome, column): what the round adds for the agent
    following: Ints  # (state, outcome): the next round's state


class Graph:
    """The plays of one agent's bid. `cells` are the kinds of cell that a realization can hold."""

    def __init__(self, scenario: Scenario, agent: int, cells: Floats) -> None:
        self.scenario, self.agent, self.cells = scenario, agent, cells
        self.places = scenario.terms.most_winners
        self.layers: list[Layer] = []
        self._next_change = np.inf

    def layer(self, t: int) -> Layer:
        while len(self.layers) < t:
            self._grow()
        return self.layers[t - 1]

    def whole(self) -> list[Layer]:
        self.layer(self.scenario.terms.rounds)
        return self.layers

    def next_change(self) -> float:
        """The agent's bid up to which every realization is played the same way."""
        self.whole()
        return self._next_change

    def signature(self) -> int:
        """Equal for bids at which every realization has the same winners, however states were merged."""
        hashes = np.zeros(self.whole()[-1].following.max() + 1, dtype=np.uint64)
        for layer in reversed(self.layers):
            columns = [*layer.winners.astype(np.uint64).T, *hashes[layer.following].T]
            hashes = np.ones(len(layer.winners), dtype=np.uint64)
            for column in columns:
                hashes = (hashes ^ (hashes >> 29) ^ column) * np.uint64(0x9E3779B97F4A7C15)
        return int(hashes[0] >> 8)

    def follow(self, kinds: Ints) -> Floats:
        """The agent's ledger on tables whose cells are given by their kinds."""
        rows, by_pull = np.arange(len(kinds)), self.scenario.terms.by_pull
        states, pulls = np.zeros_like(rows), np.zeros(kinds.shape[:2], dtype=np.int64)
        ledgers = np.zeros((len(kinds), COLUMNS))
        for position, layer in enumerate(self.whole()):
            outcomes = np.zeros_like(rows)
            for slot, winners in enumerate(layer.winners[states].T):
                seen = kinds[
                    rows, winners, np.minimum(pulls[rows, winners], position) if by_pull else position
                ]
                outcomes += np.where(winners >= 0, seen, np.int64(0)) * len(self.cells) ** slot
                pulls[rows, winners] += winners >= 0
            ledgers += layer.ledgers[states, outcomes]
            states = layer.following[states, outcomes]
        return ledgers

    def minimise(self) -> None:
        """Merge the states from which every future is the same. That assumes nothing of the mechanism."""
        merged = np.zeros(self.whole()[-1].following.max() + 1, dtype=np.int64)
        for t, layer in reversed(list(enumerate(self.layers))):
            layer = layer._replace(following=merged[layer.following])
            kept, merged = distinct(np.hstack([field.reshape(len(field), -1) for field in layer]))
            self.layers[t] = Layer._make(field[kept] for field in layer)

    def _grow(self) -> None:
        raise NotImplementedError


def distinct(rows: NDArray[Any]) -> tuple[Ints, Ints]:
    """One row of each kind, and the kind of each row."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    _, first, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, kinds
