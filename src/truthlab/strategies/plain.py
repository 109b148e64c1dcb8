"""Strategies that make one bid, from the type alone."""

from typing import Annotated

from pydantic import Field

from truthlab.mechanisms.parts import Number, Table
from truthlab.strategies.protocol import Bidder, Strategy


class Truthful(Strategy):
    """Bids the private type."""

    name = "truthful"

    def bid(self, me: Bidder) -> float:
        return me.private_type


class Shade(Strategy):
    """Bids the private type times a factor, above or below 1, clipped to the range."""

    name = "shade"

    class Options(Table):
        factor: Annotated[Number, Field(ge=0)]

    def bid(self, me: Bidder) -> float:
        return min(max(float(self.options.factor) * me.private_type, me.lo), me.hi)


class Fixed(Strategy):
    """Bids one number, whatever the private type."""

    name = "fixed"

    class Options(Table):
        bid: Number

    def bid(self, me: Bidder) -> float:
        return float(self.options.bid)
