"""The extreme equilibria of a game of two players, of which there is always at least one.

They are the pairs of vertices of the two best-response polytopes at which every strategy is unplayed
or a best response (Avis, Rosenberg, Savani and von Stengel, 2010). The arithmetic is in whole numbers,
so neither rounding nor a degenerate game loses any.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthlab.markets.arrays import Floats

TIE = 1e-12  # payoffs tie if they differ by less than this share of the largest that they compete with
DIGITS = 12  # of a chance

Wholes = NDArray[Any]  # Python's integers, which do not overflow


def extreme_equilibria(payoffs: Floats) -> list[Floats]:
    """Each as (player, chance), from `payoffs` as (player, first's strategy, second's strategy)."""
    firsts, seconds = _mixtures(payoffs[1].T), _mixtures(payoffs[0])
    found = {
        (first, second)
        for (first, played, answers), (second, replied, best) in itertools.product(firsts, seconds)
        if played <= best and replied <= answers
    }
    return [np.array(pair) for pair in sorted(found, reverse=True)]


def _mixtures(replies: Floats) -> set[tuple[tuple[float, ...], frozenset[int], frozenset[int]]]:
    """At each vertex: a player's chances, what it plays, and its rival's best responses.

    `replies` holds the rival's payoffs, with a row for each of the rival's strategies.
    """
    count = replies.shape[1]
    return {
        (
            tuple(round(weight / total, DIGITS) for weight in vertex[:count]),
            frozenset(k for k, weight in enumerate(vertex[:count]) if weight),
            frozenset(k for k, slack in enumerate(vertex[count:]) if not slack),
        )
        for vertex in _vertices(_as_wholes(replies))
        if (total := sum(vertex[:count]))
    }


def _as_wholes(replies: Floats) -> Wholes:
    """Positive whole payoffs with the same best responses, once near ties are made exact."""
    columns = []
    for column in replies.T:
        tied, tolerance = column.copy(), TIE * abs(column).max()
        for lower, higher in itertools.pairwise(np.argsort(column)):
            if column[higher] - column[lower] <= tolerance:
                tied[higher] = tied[lower]
        columns.append([Fraction(payoff) - Fraction(tied.min()) for payoff in tied])
    scale = max(payoff.denominator for column in columns for payoff in column)  # all are powers of 2
    return np.array([[int(payoff * scale) + 1 for payoff in column] for column in columns], dtype=object).T


def _vertices(matrix: Wholes) -> Iterator[list[int]]:
    """A multiple of (x, slacks) at each vertex of {x >= 0: matrix x <= 1}, by pivoting from x = 0."""
    rows, columns = matrix.shape
    basis = tuple(range(columns, columns + rows))
    tableau = np.hstack([matrix, np.eye(rows, dtype=object), np.ones((rows, 1), dtype=object)])
    waiting, seen = [(basis, tableau, 1)], {frozenset(basis)}
    while waiting:
        basis, tableau, divisor = waiting.pop()
        values = dict(zip(basis, tableau[:, -1], strict=True))
        yield [values.get(variable, 0) for variable in range(columns + rows)]
        for entering in set(range(columns + rows)) - set(basis):
            row = _first_to_bind(tableau[:, entering].tolist(), tableau, columns)
            after = (*basis[:row], entering, *basis[row + 1 :])
            if frozenset(after) not in seen:
                seen.add(frozenset(after))
                pivot = tableau[row, entering]
                pivoted = (tableau * pivot - np.outer(tableau[:, entering], tableau[row])) // divisor
                pivoted[row] = tableau[row]
                waiting.append((after, pivoted, pivot))


def _first_to_bind(rates: list[int], tableau: Wholes, first_slack: int) -> int:
    """The row of least ratio. Ties are broken lexicographically, which still reaches every vertex."""
    rows = [row for row, rate in enumerate(rates) if rate > 0]
    for column in (-1, *range(first_slack, first_slack + len(rates))):
        if len(rows) == 1:
            break
        ratios = {row: Fraction(tableau[row, column], rates[row]) for row in rows}
        least = min(ratios.values())
        rows = [row for row in rows if ratios[row] == least]
    return rows[0]
