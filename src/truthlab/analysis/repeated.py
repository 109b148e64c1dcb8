"""Repeated play among Mesa agents: a step is one whole auction, on a fresh realization."""

import copy
from functools import partial
from typing import NamedTuple

import mesa
import numpy as np

from truthlab.agents.participants import PARTICIPANTS, Ledger, Participant
from truthlab.engines.coins import over_coins
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.objectives import by_objective
from truthlab.markets.streams import Purpose, child, uniform
from truthlab.model.market import AuctionModel, release
from truthlab.model.plays import ALLOCATIONS, PAYMENT, REWARD, TOSSED, Draws, Request
from truthlab.scenarios.scenario import Seat
from truthlab.strategies.protocol import Oracle

TYPE_DRAWS = -101  # where redrawn types branch off an auction's coins
UNSEEN_COINS = 8  # draws that foresight averages over, in place of the coins that it may not know


class Played(NamedTuple):
    draw: Draws
    types: Floats
    bids: Floats  # (round, agent), or one row if nobody bids each round
    ledgers: Floats  # (agent, column)
    shirked: Floats  # tasks that each agent was given and did not bear the cost of
    weighted: Floats  # the last two side by side, weighted over declared coins; agents never see this


class RepeatedMarket(mesa.Model):
    def __init__(self, runner: Runner, replication: int) -> None:
        super().__init__(rng=replication)
        self.runner, self.setting = runner, runner.scenario
        self.auctions = self.setting.spec.auctions or 1
        self.first_draw, self.auction = replication * self.auctions, 0
        self.inner: AuctionModel | None = None  # the auction under way, if it is played round by round
        self.played: Played | None = None
        setting, self.market = self.setting, self.setting.market
        self.has_target = setting.has_target
        self.participants: list[Participant] = [
            PARTICIPANTS[self.market.name](
                self, index, setting.names[index], 0.0, *setting.seat(index, np.nan, 0, False)
            )
            for index in range(setting.terms.agents)
        ]
        # Strategies with a script keep no notes between auctions, so an engine can play them.
        self._by_round = setting.adapts and (bool(setting.redrawn) or not runner.engine.compiles_plays)
        release(self)

    def step(self) -> None:
        at = self.first_draw + self.auction
        self.auction += 1
        draw = self.runner.draws(Purpose.PLAY, at, at + 1)
        types = self._types(int(draw.coins[0]))
        for index, agent in enumerate(self.participants):
            self._brief(index, agent, draw, float(types[index]))
        # Those with foresight bid last, each taking any others like it to be truthful.
        bids = np.array([np.nan if _bids_late(agent) else agent.bid() for agent in self.participants])
        known = np.where(np.isnan(bids), types, bids)
        for index, agent in enumerate(self.participants):
            if "foresight" in agent.strategy.privileges:
                agent.me._oracles["foresight"] = partial(self._foresee, draw, known, index, types[index])
                bids[index] = agent.bid()

        # Only the play with the tossed coins is the one that happens, and that strategies learn from.
        seats = [Seat(agent.strategy, agent.me) for agent in self.participants]
        copied = copy.deepcopy if self._by_round and self.setting.mechanism.payment.coin_chance else list
        before, plays = copied(seats), []

        def books(_: Ints, agent: int, side: int) -> Floats:
            playing = seats if side == TOSSED else copied(before)
            plays.append(self._play(draw, bids, self.runner.request(agent, side), playing))
            return np.column_stack(plays[-1][1:])[None]

        weighted = over_coins(self.setting, draw.coins, books)[0]
        self.played = Played(draw, types, *plays[0], weighted)
        for index, agent in enumerate(self.participants):
            agent.ledger, agent.shirked = (
                Ledger(*self.played.ledgers[index].tolist()),
                self.played.shirked[index],
            )
            agent.latest_bid = float(self.played.bids[-1, index])
        self.running = self.auction < self.auctions

    def _types(self, coins: int) -> Floats:
        types = self.setting.types.copy()
        for index, law in self.setting.redrawn.items():
            types[index] = law.at(uniform(child(coins, TYPE_DRAWS), index))
        return types

    def _brief(self, index: int, agent: Participant, draw: Draws, private_type: float) -> None:
        """Tell the agent its type and its own side of the last auction."""
        oracles: dict[str, Oracle] = {}
        if self.played and "counterfactual" in agent.strategy.privileges:
            last = self.played
            oracles["counterfactual"] = partial(
                self._utilities, last.draw, last.bids[0], index, last.types[index]
            )
        agent.private_type = private_type
        own = agent.experience() if self.played and agent.strategy.learns else None
        known = {"private_type": private_type, "auction": self.auction, "last": own, "_oracles": oracles}
        agent.me = self.setting.bidder(index, agent.strategy, int(draw.coins[0]), **known)

    def _play(
        self, draw: Draws, bids: Floats, request: Request, seats: list[Seat]
    ) -> tuple[Floats, Floats, Floats]:
        """The bids, ledgers and shirked tasks of one auction."""
        if not self._by_round:
            out = self.runner.settled(draw, bids[None], request._replace(log=self.setting.rebids))
            return out.bids[0] if self.setting.rebids else bids[None], out.ledgers[0, -1], np.zeros(len(bids))
        self.inner = model = AuctionModel(self.setting, draw, bids, request, seats=seats)
        stated = np.empty((self.setting.terms.rounds, len(bids)))
        while model.running:
            model.step()
            stated[model.round - 1] = model.auction.stated_bids
        self.inner = None
        return stated, model.ledgers(), np.array(model.agents.get("shirked"))

    def _foresee(self, draw: Draws, bids: Floats, agent: int, private_type: float, own: Floats) -> Floats:
        if self.setting.mechanism.tosses_coins:
            first = (self.first_draw + self.auction) * UNSEEN_COINS
            draw = self.runner.draws(Purpose.SCREEN, first, first + UNSEEN_COINS, draw.realization(0))
        return self._utilities(draw, bids, agent, private_type, own)

    def _utilities(self, draws: Draws, bids: Floats, agent: int, private_type: float, own: Floats) -> Floats:
        market = self.setting.market
        ledgers = self.runner.deviate(draws, agent, own, bids=np.tile(bids, (draws.size, 1))).mean(axis=0)
        units = market.units(ledgers[:, ALLOCATIONS], ledgers[:, REWARD])
        profit = market.utility(private_type, units, ledgers[:, PAYMENT])
        return np.asarray(by_objective(self.setting.has_target[agent], profit, ledgers[:, PAYMENT]))


def _bids_late(agent: Participant) -> bool:
    return agent.strategy.each_round or "foresight" in agent.strategy.privileges
