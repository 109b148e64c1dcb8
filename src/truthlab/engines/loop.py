"""Plays a user's class or program in a plain loop, so that nearly all of the time is its own."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from truthlab.engines.reference import ModelEngine, opening_bids
from truthlab.engines.turnout import Turnout
from truthlab.markets.arrays import Floats
from truthlab.markets.market import CROWD
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.play import Play, check_declared
from truthlab.model.faults import guarded
from truthlab.model.plays import Draws, Outcomes, Request, enter_sum, signed
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

WRITTEN_AGENTS = 200  # beyond which drawing a winner's reward is quicker than writing out everyone's
NO_TABLES = np.empty((0, 0, 0))


def serves(scenario: Scenario) -> bool:
    cheats = any(each.withholds or each.misreports for each in scenario.strategies)
    return not (cheats or scenario.mechanism.payment.plugin_functions)


class LoopEngine(ModelEngine):
    name = "loop"

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        bids = opening_bids(self.scenario, draws, bids, request)
        with generators.borrowed():
            loop = Loop(self.scenario, draws, request, out)
            for row in track(range(draws.size), "Playing", draws.size):
                guarded(self.scenario, partial(loop.play, row, bids[row]), lambda: loop.t)
            if loop.idle and request.stops[-1] == self.scenario.terms.rounds:
                check_declared(tossed=loop.idle.were_used(), settled=False)


class Loop:
    """The plays of one request."""

    def __init__(self, scenario: Scenario, draws: Draws, request: Request, out: Outcomes) -> None:
        self.scenario, self.draws, self.request, self.out = scenario, draws, request, out
        self.auction, self.t = scenario.mechanism.new_auction(scenario.terms), 0
        # Seeding takes as long as a short play, so a class that tosses no coins gets one seed for all.
        self.idle = None if scenario.mechanism.rule.tosses_coins else generators.Seeded(int(draws.coins[0]))
        self._key: int | None = None
        self._table: Any = None

    def play(self, row: int, bids: Floats) -> None:
        scenario, auction = self.scenario, self.auction
        mechanism: Any = scenario.mechanism
        self.t, turnout = 0, Turnout(scenario, auction, self.draws.one(row), bids, self.request)
        self._write_out(int(self.draws.realizations[row]))
        auction.external = play = mechanism.rule.start(
            int(self.draws.coins[row]), auction.stated_bids, auction.bids, self.idle
        )
        self._rounds(row, play, turnout)
        if self.request.stops[-1] < scenario.terms.rounds:
            play.leave()
            return
        play.settle()
        ledgers: Any = turnout.ledgers
        for agent, own in enumerate(ledgers if mechanism.payment.settles else ()):
            enter_sum(own, *mechanism.settle(auction, agent, *own[:3]))
        self.out.ledgers[row, -1] = ledgers

    def _write_out(self, key: int) -> None:
        """Neighbouring plays often share a realization."""
        if key == self._key:
            return
        rewards, self._key = self.scenario.rewards, key
        if len(self.draws.tables):
            self._table = self.draws.tables[key].tolist()
        elif rewards.are_thresholds and rewards.can_be_written_out and len(rewards.rates) <= WRITTEN_AGENTS:
            self._table = rewards.written_out(key).tolist()

    def _rounds(self, row: int, play: Play, turnout: Turnout) -> None:
        """All that a round needs is in locals, which Python reads quickest."""
        request, out, key, table = self.request, self.out, self._key or 0, self._table
        rewards, terms, names = self.scenario.rewards, self.scenario.terms, self.scenario.names
        allocate, observe, rounds, auction = play.allocate, play.observe, turnout.rounds(), self.auction
        rates, slots, recorded = rewards.rates.tolist(), terms.slots.tolist(), not len(request.only)
        by_pull, by_task, masked = terms.by_pull, terms.market.kind == CROWD, terms.ranked_slots > 1
        rates_vary = "rate" in terms.market_features or terms.dimensions or terms.cascade
        has_budget, logs_bids = np.isfinite(terms.budgets).tolist(), out.bids.size > 0
        # Any other payment that fits a class charges the stated bid.
        stated = None if self.scenario.mechanism.payment.charges_own_prices else turnout.stated
        books_all, wanted = recorded or by_pull or self.scenario.rebids, set(request.only.tolist())
        booked: Any = [own if books_all or i in wanted else None for i, own in enumerate(turnout.ledgers)]
        signature, first = 0, 1
        for stop, last in enumerate(request.stops.tolist()):
            for round in islice(rounds, last + 1 - first):
                self.t = t = round[0]
                for slot, (agent, price, fee) in enumerate(allocate(round)):
                    if stated:
                        price, fee = stated[agent], 0.0
                    own, rate = booked[agent], rates[agent]
                    at = int(own[0]) if by_pull else t - 1
                    if rates_vary:
                        auction.winners[slot] = agent
                        reward, rate = turnout.realization.reward(
                            agent, t, at, slot, auction.prominence(slot), auction.features
                        )
                    else:
                        reward = table[agent][at] if table else rewards.cell(NO_TABLES, key, agent, at, rate)
                        if masked:
                            reward, rate = float(int(reward) >> slot & 1), slots[slot] * rate
                    if own:  # `plays.enter`, which would take as long to call as all the rest
                        own[0] += 1.0
                        own[1] += reward
                        own[2] += rate
                        own[3] += price if by_task else price * reward
                        own[4] += price if by_task else price * rate
                        own[5] += abs(price)
                        if fee:
                            enter_sum(own, fee, fee)
                    if has_budget[agent] and (reward or fee):
                        turnout.charge(agent, price * reward, fee)
                    observe(t, names[agent], reward)
                    if recorded:
                        signature = signed(signature, t, agent, False)
                        if request.log:
                            out.winners[row, t - 1, slot] = agent
                            out.awards[row, t - 1, slot] = reward, price, 0, fee
                if logs_bids:
                    out.bids[row, t - 1] = turnout.stated
            out.ledgers[row, stop], first = turnout.ledgers, last + 1
        out.signatures[row] = signature
