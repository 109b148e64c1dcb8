"""Follows two plays through every realization at once, by dynamic programming over pairs of states.

A round branches only on the cells that one play or the other looks at. By pull, a pair also holds
the cells that one play has seen and the other has yet to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from truthlab.engines.graphs.graph import Graph, Layer
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import COLUMNS


class Pairs(NamedTuple):
    """Rows of pairs of states, or of the branches that leave them in one round."""

    states: Ints  # (play, row)
    ahead: Ints  # (agent, row): how many more cells the first play has seen than the second
    waiting: Ints  # (agent, row): those cells, as digits with the oldest lowest
    chance: Floats


@dataclass(frozen=True)
class Walk:
    means: Floats  # each play's mean ledger
    most: Floats  # a bound on each play's ledger
    worst: Floats  # by objective
    table: Callable[[int], Floats]  # a realization that reaches an objective's worst


def walk(
    graphs: tuple[Graph, Graph], chances: Floats, weights: Floats, on_round: Callable[[int], None]
) -> Walk:
    """The largest value of each objective: a sum of both ledgers by `weights`, as (objective, play, column).

    `on_round` is told each round's work in advance.
    """
    terms = graphs[0].scenario.terms
    nothing = np.zeros((terms.agents, 1), dtype=np.int64)
    pairs = Pairs(np.zeros((2, 1), dtype=np.int64), nothing, nothing, np.ones(1))
    best, means, trail = np.zeros((len(weights), 1)), np.zeros((2, COLUMNS)), []
    for t in range(1, terms.rounds + 1):
        layers = [graph.layer(t) for graph in graphs]
        on_round(len(pairs.chance) * layers[0].following.shape[1] ** 2)
        branch = _branch_by_pull if terms.by_pull else _branch_by_round
        parents, outcomes, branches = branch(pairs, layers, chances[t - 1])

        edges = [branches.states[k] * layers[k].following.shape[1] + outcomes[k] for k in (0, 1)]
        ledgers = [layer.ledgers.reshape(-1, COLUMNS) for layer in layers]
        means += [np.bincount(edges[k], branches.chance, len(ledgers[k])) @ ledgers[k] for k in (0, 1)]
        following = np.array([layers[k].following.take(edges[k]) for k in (0, 1)])
        pairs, groups = _merge(branches._replace(states=following), terms.rounds - t, chances[t - 1])

        added = (sum((ledgers[k] @ own[k]).take(edges[k]) for k in (0, 1)) for own in weights)
        found = [
            _maxima(so_far.take(parents) + more, groups, len(pairs.chance))
            for so_far, more in zip(best, added, strict=True)
        ]
        best = np.array([values for values, _ in found])
        taken = np.array([parents, *edges], np.int32)
        trail.append([taken.take(at, axis=1) for _, at in found])

    def table(objective: int) -> Floats:
        row, path = best[objective].argmax(), []
        for step in reversed(trail):
            row, *taken = step[objective][:, row]
            path.append(taken)
        return _table(graphs, path[::-1])

    most = np.array([sum(layer.ledgers.max(axis=(0, 1)) for layer in graph.layers) for graph in graphs])
    return Walk(means, most, best.max(axis=1), table)


def _branch_by_round(pairs: Pairs, layers: list[Layer], chances: Floats) -> tuple[Ints, Any, Pairs]:
    """Each winner's cell branches, unless the first play has shown the same agent this round."""
    kinds = chances.shape[1]
    parents, chance = np.arange(len(pairs.chance)), pairs.chance
    winners = [layer.winners.take(states, axis=0) for layer, states in zip(layers, pairs.states, strict=True)]
    outcomes = [np.zeros_like(parents), np.zeros_like(parents)]
    for play, slot in np.ndindex(2, winners[0].shape[1]):
        winner = winners[play][:, slot]
        same = (winners[0] == winner[:, None]) & (winner[:, None] >= 0) & (play == 1)
        fresh = ((winner >= 0) & ~same.any(axis=1)).take(parents)
        rows, cell = _spread(fresh, kinds)
        row = np.where(fresh, winner.take(parents) * kinds, chances.size).take(rows)
        parents, outcomes = parents.take(rows), [each.take(rows) for each in outcomes]
        chance = chance.take(rows) * np.append(chances, 1.0).take(row + cell)
        for other in range(same.shape[1] if play else 0):
            cells = np.arange(kinds ** same.shape[1]) // kinds**other % kinds  # far quicker to look up
            cell += same[:, other].take(parents) * cells.take(outcomes[0])
        outcomes[play] += cell * kinds**slot
    nothing = np.empty((0, len(parents)), dtype=np.int64)
    return parents, outcomes, Pairs(pairs.states.take(parents, axis=1), nothing, nothing, chance)


def _branch_by_pull(pairs: Pairs, layers: list[Layer], chances: Floats) -> tuple[Ints, Any, Pairs]:
    """Each winner's cell branches, unless the other play has seen it already."""
    kinds = chances.shape[1]
    parents = np.arange(len(pairs.chance))
    outcomes = np.zeros((2, len(parents)), dtype=np.int64)
    for play, slot in np.ndindex(2, layers[0].winners.shape[1]):
        direction = 1 - 2 * play
        winner = layers[play].winners[pairs.states[play], slot]
        seen = (winner >= 0) & (pairs.ahead[winner, np.arange(len(winner))] * direction < 0)
        rows, cell = _spread((winner >= 0) & ~seen, kinds)
        pairs = Pairs._make(field[..., rows] for field in pairs)
        parents, outcomes, winner, seen = parents[rows], outcomes[:, rows], winner[rows], seen[rows]
        at, fresh = (winner, np.arange(len(rows))), (winner >= 0) & ~seen
        waiting, ahead = pairs.waiting[at], pairs.ahead[at]
        pairs.waiting[at] = np.where(seen, waiting // kinds, waiting + cell * kinds ** abs(ahead))
        pairs.ahead[at] = ahead + direction * (winner >= 0)
        pairs.chance[:] *= np.where(fresh, chances[winner, cell], 1.0)
        outcomes[play] += np.where(seen, waiting % kinds, cell) * kinds**slot
    return parents, outcomes, pairs


def _spread(fresh: Any, kinds: int) -> tuple[Ints, Ints]:
    """Repeat the fresh rows once for each kind of cell. Returns the rows, and each one's cell."""
    counts = 1 + (kinds - 1) * fresh
    rows = np.repeat(np.arange(len(fresh)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts).take(rows)


def _merge(branches: Pairs, rounds_left: int, chances: Floats) -> tuple[Pairs, Ints]:
    # Cells that the play behind has no time to reach are forgotten.
    ahead = np.clip(branches.ahead, -rounds_left, rounds_left)
    waiting = branches.waiting % chances.shape[1] ** abs(ahead)
    groups = branches.states[0]
    for column in (branches.states[1], *(waiting * (2 * rounds_left + 1) + ahead + rounds_left)):
        groups = _numbered(groups * (column.max() + 1) + column)
    chance = np.asarray(np.bincount(groups, branches.chance), dtype=float)
    rows = np.empty(len(chance), dtype=np.int64)
    rows[groups] = np.arange(len(groups))
    states, ahead, waiting = (each.take(rows, axis=1) for each in (branches.states, ahead, waiting))
    return Pairs(states, ahead, waiting, chance), groups


def _numbered(keys: Ints) -> Ints:
    """Equal keys get equal numbers, from 0 up. Where they are dense, a table is far quicker than hashing."""
    if keys.max() < 4 * len(keys):
        return (np.cumsum(np.bincount(keys) > 0) - 1).take(keys)
    import pandas as pd  # which is slow to import

    return np.asarray(pd.factorize(keys)[0])


def _maxima(values: Floats, groups: Ints, count: int) -> tuple[Floats, Ints]:
    """Each group's largest value, and a row that has it."""
    largest, rows = np.full(count, -np.inf), np.empty(count, dtype=np.int64)
    np.maximum.at(largest, groups, values)
    reached = np.flatnonzero(values == largest.take(groups))
    rows[groups[reached]] = reached
    return largest, rows


def _table(graphs: tuple[Graph, Graph], path: list[list[int]]) -> Floats:
    """The realization along a path of edges. Cells that neither play looks at are empty."""
    terms, cells = graphs[0].scenario.terms, graphs[0].cells
    table = np.zeros((terms.agents, terms.rounds))
    for play, graph in enumerate(graphs):
        pulls = [0] * terms.agents
        for position, (layer, edges) in enumerate(zip(graph.layers, path, strict=True)):
            state, outcome = divmod(edges[play], layer.following.shape[1])
            for winner in layer.winners[state][layer.winners[state] >= 0]:
                outcome, cell = divmod(outcome, len(cells))
                table[winner, pulls[winner] if terms.by_pull else position] = cells[cell]
                pulls[winner] += 1
    return graphs[0].scenario.rewards.with_series(table[None])[0]  # type: ignore[no-any-return]
