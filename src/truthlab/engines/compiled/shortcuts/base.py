"""Where a shortcut can step in."""

from typing import Any

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.model.plays import Request
from truthlab.scenarios.scenario import Scenario


class Shortcut(Compilable):
    """The base skips nothing. A shortcut has state, so each thread needs its own."""

    def __init__(self, scenario: Scenario, request: Request) -> None:
        self.frozen_after = scenario.mechanism.frozen_after

    def allocate(self, mechanism: Auctioneer, auction: Auction, t: int, prices: Floats, watched: int) -> int:
        """As `Auctioneer.allocate`."""
        return mechanism.allocate(auction, t, prices)

    def leap(
        self,
        auction: Auction,
        rewards: Rewards,
        tables: Floats,
        key: int,
        span: Any,
        prices: Floats,
        ledger: Floats,
    ) -> int:
        """Enter the rounds after `span[0]`, up to at most `span[1]`, in `ledger`. Returns the last."""
        return int(span[0])
