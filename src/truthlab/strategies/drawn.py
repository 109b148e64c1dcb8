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

    lognormal: tuple[Annotated[Number, Field(ge=-100, le=100)], Annotated[Positive, Field(le=10)]] | None = (
        None
    )
    """[mu, sigma], of the logarithm"""
    within: tuple[Number, Number] | None = None
    """[low, high], at which a lognormal is cut off. For a type, loading fills in the bid range."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.uniform, self.beta, self.choice, self.lognormal).count(None) != 3:
            others = "{ beta = [a, b] }, { lognormal = [mu, sigma] } or { choice = [x, y] }"
            raise ValueError(f"write {{ uniform = [low, high] }}, {others}")
        if self.within and not (self.lognormal and self.within[0] < self.within[1]):
            raise ValueError("`within` cuts off a lognormal; write [low, high] beside one, or remove it")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("put the lower end of `uniform` first")
        return self

    @property
    def ends(self) -> tuple[float, ...]:
        """The least and the most that it can draw, where it has such ends. Others are checked once drawn."""
        return (min(self.choice), max(self.choice)) if self.choice else self.uniform or self.within or ()

    @property
    def span(self) -> tuple[float, float]:
        """The range that a search covers."""
        low, high = self.at(np.array([0.005, 0.995])) if self.beta or self.lognormal else self.ends
        return float(low), float(high)

    def at(self, quantile: Any) -> Any:
        if self.choice:
            return np.take(self.choice, np.asarray(quantile * len(self.choice), dtype=int))
        if self.uniform:
            return self.uniform[0] + (self.uniform[1] - self.uniform[0]) * quantile
        from scipy.special import betaincinv, ndtr, ndtri  # slow to import, and rarely needed

        if self.lognormal:
            (mu, sigma), ends = self.lognormal, self.within or (0.0, np.inf)
            low, high = ndtr((np.log(np.maximum(ends, 1e-300)) - mu) / sigma)
            return np.clip(np.exp(mu + sigma * ndtri(low + (high - low) * quantile)), *ends)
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
