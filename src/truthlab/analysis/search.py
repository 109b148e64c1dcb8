"""The one search: hill climbing, from several starts side by side."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
REFUSED = -math.inf  # the score of what no climb may move to


def search(
    starts: Iterable[T],
    neighbours: Callable[[T], Iterable[T]],
    score: Callable[[list[T]], Sequence[float]],
    budget: float = math.inf,
) -> Iterator[T]:
    """Yields each point that a climb moves to, so that a search which is stopped has lost nothing.

    A climb tries its point's neighbours in turn, and moves to the first that scores no less. All climbs'
    tries are scored in one batch. It ends when no neighbour is left, or after `budget` tries.
    """
    untried = {climb: iter([start]) for climb, start in enumerate(starts)}
    heights = dict.fromkeys(untried, REFUSED)
    while budget >= len(untried):
        tries = {climb: each for climb, left in untried.items() if (each := next(left, None)) is not None}
        if not tries:
            return
        budget -= len(tries)
        for (climb, point), height in zip(tries.items(), score(list(tries.values())), strict=True):
            if height >= heights[climb] and height > REFUSED:
                yield point
                heights[climb], untried[climb] = height, iter(neighbours(point))


def scores_on_a_climb(
    starts: list[T],
    neighbours: Callable[[T], Iterable[T]],
    score: Callable[[list[T]], Sequence[float]],
    budget: int,
) -> dict[T, float]:
    """Of the `starts`, and of all that a climb from the best of them tries. It tries nothing twice."""
    scores = dict(zip(starts, score(starts), strict=True))

    def remembered(points: list[T]) -> list[float]:
        scores.update({point: score([point])[0] for point in points if point not in scores})
        return [scores[point] for point in points]

    def untried(point: T) -> Iterator[T]:
        return (each for each in neighbours(point) if each not in scores)

    list(search([max(scores, key=scores.__getitem__)], untried, remembered, budget))
    return scores
