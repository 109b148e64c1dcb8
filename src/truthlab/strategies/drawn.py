"""Distributions that a scenario can name, and the strategy that bids a draw from one."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.markets.streams import uniform_of_each
from truthlab.mechanisms.parts import Number, Positive, Table
from truthlab.strategies.protocol import Bidder, Strategy


class Drawn(Table):
    """A number that is drawn from the seed."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    uniform: tuple[Number, Number] | None = None
    """[low, high]"""
    beta: tuple[Positive, Positive] | None = None
    """[a, b]"""
    choice: Annotated[tuple[Number, ...], Field(min_length=1, max_length=10_000)] | None = None
    """Numbers with equal chances."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.uniform, self.beta, self.choice).count(None) != 2:
            raise ValueError("write { uniform = [low, high] }, { beta = [a, b] } or { choice = [x, y] }")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("put the lower end of `uniform` first")
        return self

    @property
    def ends(self) -> tuple[float, ...]:
        """The least and the most that it can draw, but for `beta`, which is checked once drawn."""
        return (min(self.choice), max(self.choice)) if self.choice else self.uniform or ()

    @property
    def span(self) -> tuple[float, float]:
        """The range that a search covers."""
        low, high = self.ends or self.at(np.array([0.005, 0.995]))
        return float(low), float(high)

    def at(self, quantile: Any) -> Any:
        if self.choice:
            return np.take(self.choice, np.asarray(quantile * len(self.choice), dtype=int))
        if self.uniform:
            return self.uniform[0] + (self.uniform[1] - self.uniform[0]) * quantile
        from scipy.special import betaincinv  # slow to import, and rarely needed

        return betaincinv(*self.beta or (), quantile)


class DrawnBid(Strategy):
    """Bids a fresh draw from a distribution, as a truthful agent does whose type is not known."""

    name = "drawn"
    tosses_coins = True
    Options = Drawn  # type: ignore[assignment]

    def bid(self, me: Bidder) -> float:
        return min(max(float(self.options.at(me.coin(0))), me.lo), me.hi)

    def bids(self, coins: Ints, market: Market) -> Floats:
        """`bid`, for many of the agent's streams at once."""
        return np.asarray(np.clip(self.options.at(uniform_of_each(coins, 0)), market.lo, market.hi))
