"""The Mesa model as an engine. It serves every scenario, and the others are held to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import child_of_each
from truthlab.model.faults import guarded
from truthlab.model.plays import Draws, Outcomes, Request, signed
from truthlab.progress import track
from truthlab.scenarios.scenario import OWN_COINS, Scenario
from truthlab.strategies.drawn import DrawnBid
from truthlab.strategies.plain import Truthful
from truthlab.strategies.protocol import Strategy

if TYPE_CHECKING:
    from truthlab.model.market import AuctionModel


class ModelEngine:
    name = "mesa"
    compiles_plays = False

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        """Play each row of `bids` on its draw, into `out`."""
        for row in track(range(draws.size), "Playing in Mesa", draws.size):
            one = slice(row, row + 1)
            self.play_one(draws.take(one), bids[row], request, out.take(one))

    def run(self, kernel: Callable[..., None], t: int, *arguments: Any, plays: int) -> None:
        """Call `kernel(mechanism, rewards, t, *arguments)`, which plays round t so many times."""
        parts = self.scenario.mechanism, self.scenario.rewards
        guarded(self.scenario, lambda: kernel(*parts, t, *arguments), lambda: t)

    def play_one(
        self,
        draws: Draws,
        bids: Floats,
        request: Request,
        out: Outcomes,
        watcher: Callable[["AuctionModel"], None] | None = None,
    ) -> "AuctionModel":
        """`watcher` is shown the model after each round, and before any settlement."""
        from truthlab.model.market import AuctionModel  # Mesa takes a second to import

        model: Any = None

        def attempt() -> AuctionModel:
            nonlocal model
            model = AuctionModel(self.scenario, draws, bids, request)
            with model.auction.external:
                self._record(model, request, out, watcher)
                if model.running and not self.scenario.mechanism.rule.compiles:
                    model.auction.external.play.leave()
            return model  # type: ignore[no-any-return]

        return guarded(self.scenario, attempt, lambda: model.round if model else 0)

    def _record(self, model: "AuctionModel", request: Request, out: Outcomes, watcher: Any) -> None:
        signature, stop, model.after_round = 0, 0, watcher
        stops, logs_bids = request.stops.tolist(), out.bids.size > 0
        last_signed = 0 if len(request.only) else self.scenario.mechanism.frozen_after
        while model.round < stops[-1]:
            model.step()
            t = model.round
            for slot, award in enumerate(model.awards):
                if t <= last_signed:
                    signature = signed(signature, t, award.agent, award.exploring)
                if request.log:
                    out.winners[0, t - 1, slot], out.awards[0, t - 1, slot] = award.agent, award[1:]
            if logs_bids:
                out.bids[0, t - 1] = model.auction.stated_bids
            if t == stops[stop]:
                out.ledgers[0, stop] = model.ledgers()
                stop += 1
        out.signatures[0], out.next_changes[0] = signature, model.next_change


def bids_of(scenario: Scenario, agent: int, strategy: Strategy, coins: Ints) -> Floats:
    """What a strategy bids in each draw of the coins."""

    def attempt() -> Floats:
        if isinstance(strategy, DrawnBid):
            return strategy.bids(child_of_each(child_of_each(coins, OWN_COINS), agent), scenario.market)
        if type(strategy) is Truthful:
            return np.full(len(coins), scenario.types[agent])
        distinct = coins if strategy.tosses_coins else coins[:1]
        bids = [strategy.bid(scenario.bidder(agent, strategy, int(key))) for key in distinct]
        return np.broadcast_to(bids, coins.shape)

    return guarded(scenario, attempt, lambda: 0)


def opening_bids(scenario: Scenario, draws: Draws, bids: Floats, request: Request) -> Floats:
    """`bids` as the mechanism gets them. Those of strategies that act by round are left as they are."""
    bids, liar = np.array(bids, order="C"), request.agent
    if liar >= 0 and scenario.keeps(liar) and not scenario.strategies[liar].acts_by_round:

        def attempt() -> list[float]:
            told = zip(bids[:, liar].tolist(), draws.coins.tolist(), strict=True)
            return [strategy.bid(me) for strategy, me in (scenario.seat(liar, *each, True) for each in told)]

        bids[:, liar] = guarded(scenario, attempt, lambda: 0)
    is_truthful = [type(each) is Truthful for each in scenario.strategies]
    np.copyto(bids, scenario.types, where=np.isnan(bids) & is_truthful)
    for agent in np.flatnonzero(np.isnan(bids).any(axis=0)).tolist():
        if not scenario.strategies[agent].acts_by_round:
            left = np.isnan(bids[:, agent])
            bids[left, agent] = bids_of(scenario, agent, scenario.strategies[agent], draws.coins[left])
    return bids
