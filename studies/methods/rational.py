"""Expected clicks under `ucb1` or `kl_ucb` on the round clock, as a fraction.

A slow second opinion on `counts`: chances are exact, and scores have 40 digits.
"""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache

DIGITS = 40
MARGIN = Decimal("1e-20")  # scores closer than this are not trusted to be in order


def expected_clicks(name: str, bids: Sequence[float], rates: Sequence[float], rounds: int) -> Fraction:
    """Those of agent 0. Bids and rates are read as the decimals that they print as."""

    @cache
    def still_to_come(t: int, counts: tuple[tuple[int, int], ...]) -> Fraction:
        if t > rounds:
            return Fraction(0)
        winner = t - 1 if t <= len(bids) else _winner(name, bids, t, counts)
        (pulls, clicks), rate = counts[winner], Fraction(str(rates[winner]))
        miss, hit = (
            still_to_come(t + 1, (*counts[:winner], (pulls + 1, clicks + click), *counts[winner + 1 :]))
            for click in (0, 1)
        )
        return (1 - rate) * miss + rate * (hit + (winner == 0))

    with localcontext(prec=DIGITS):
        return still_to_come(1, ((0, 0),) * len(bids))


def _winner(name: str, bids: Sequence[float], t: int, counts: Sequence[tuple[int, int]]) -> int:
    scores = [Decimal(str(bid)) * _estimate(name, t, *own) for bid, own in zip(bids, counts, strict=True)]
    *_, second, best = sorted(scores)
    if best - second < MARGIN:
        raise ArithmeticError(f"round {t} is too close to call")
    return scores.index(best)


@cache
def _estimate(name: str, t: int, pulls: int, clicks: int) -> Decimal:
    mean, misses = Decimal(clicks) / pulls, pulls - clicks
    if name == "ucb1":
        return mean + (2 * Decimal(t).ln() / pulls).sqrt()

    def likelihood(q: Decimal) -> Decimal:
        return (q**clicks if clicks else 1) * ((1 - q) ** misses if misses else Decimal(1))

    # n KL(m, q) <= ln t says that q is at least 1 / t as likely as m.
    low, high = mean, Decimal(1)
    for _ in range(100):
        q = (low + high) / 2
        low, high = (q, high) if t * likelihood(q) >= likelihood(mean) else (low, q)
    return low
