"""Plays a user's class or program in a plain loop, so that nearly all of the time is its own."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from truthlab.engines.recall import Recall
from truthlab.engines.reference import ModelEngine, opening_bids
from truthlab.engines.turnout import Turnout
from truthlab.markets.arrays import Floats
from truthlab.markets.market import CROWD
from truthlab.mechanisms.foreign import generators
from truthlab.mechanisms.foreign.play import Play
from truthlab.mechanisms.foreign.rule import ForeignRule
from truthlab.mechanisms.payments import PlainPayment
from truthlab.model.faults import guarded
from truthlab.model.plays import COLUMNS, TOSSED, Draws, Outcomes, Request, enter_sum, signed
from truthlab.model.realization import Realization
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

WRITTEN_AGENTS = 200  # beyond which drawing a winner's reward is quicker than writing out everyone's
NO_TABLES = np.empty((0, 0, 0))


def serves(scenario: Scenario) -> bool:
    mechanism = scenario.mechanism
    return isinstance(mechanism.rule, ForeignRule) and not (
        scenario.adapts or mechanism.payment.plugin_functions
    )


class LoopEngine(ModelEngine):
    name = "loop"

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._recall = Recall()

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        bids = opening_bids(self.scenario, draws, bids, request)
        loop = Loop(self.scenario, draws, request, out)
        # Agents without a declared coin are all audited on the same plays.
        coin = (request.agent, request.side) if request.side != TOSSED else ()
        with generators.borrowed():
            for row in track(range(draws.size), "Playing", draws.size):
                realization = int(draws.realizations[row])
                table = draws.tables[realization] if len(draws.tables) else None
                key = table is None, realization, int(draws.coins[row]), coin, bids[row].tobytes()
                if request.wants_only_ledgers and (known := self._recall.ledgers(key, table)) is not None:
                    out.ledgers[row, -1] = known
                    continue
                guarded(self.scenario, partial(loop.play, row, bids[row]), lambda: loop.t)
                if loop.is_whole:
                    self._recall.note(key, table, loop.cells, out.ledgers[row, -1])


class Loop:
    """The plays of one request."""

    def __init__(self, scenario: Scenario, draws: Draws, request: Request, out: Outcomes) -> None:
        self.scenario, self.draws, self.request, self.out = scenario, draws, request, out
        self.auction = scenario.mechanism.new_auction(scenario.terms)
        self.t, self.is_whole = 0, request.stops[-1] == scenario.terms.rounds
        self.cells: list[int] = []  # of the table, at which the last play looked
        self._key: int | None = None
        self._table: Any = None

    def play(self, row: int, bids: Floats) -> None:
        scenario, auction, request = self.scenario, self.auction, self.request
        mechanism: Any = scenario.mechanism
        self.t, coins, market = 0, int(self.draws.coins[row]), scenario.market
        auction.stated_bids[:] = stated = bids.tolist()
        mechanism.move_bids(auction, coins, request.agent, request.side)
        turnout = Turnout(
            scenario, auction, Realization(scenario.rewards, self.draws.take(slice(row, row + 1)))
        )
        replaced = None  # prices, by a payment that charges the stated bid
        if isinstance(mechanism.payment, PlainPayment):
            replaced = [mechanism.payment.unit_price(market, bid, np.nan, False) for bid in stated]
        self._write_out(int(self.draws.realizations[row]))
        auction.guest = play = mechanism.rule.start(coins)
        ledgers: Any = self._rounds(row, play, turnout, replaced)
        if not self.is_whole:
            play.leave()
            return
        play.settle()
        for agent, own in enumerate(ledgers):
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

    def _rounds(
        self, row: int, play: Play, turnout: Turnout, replaced: list[float] | None
    ) -> list[list[float]]:
        """Every agent's ledger. All that a round needs is in locals, which Python reads quickest."""
        request, out, key, table = self.request, self.out, self._key or 0, self._table
        rewards, terms, names = self.scenario.rewards, self.scenario.terms, self.scenario.names
        allocate, observe, rounds, auction = play.allocate, play.observe, turnout.rounds(), self.auction
        rates, slots, recorded = rewards.rates.tolist(), terms.slots.tolist(), not len(request.only)
        by_pull, by_task, masked = terms.by_pull, terms.market.kind == CROWD, terms.ranked_slots > 1
        rates_vary = "rate" in terms.departures or terms.dimensions or terms.cascade
        has_budget = np.isfinite(terms.budgets).tolist()
        ledgers: Any = [[0.0] * COLUMNS for _ in names]
        signature, first, (_, rows, width) = 0, 1, self.draws.tables.shape
        self.cells = list(range(len(names) * width, rows * width))  # contexts and absences
        look = self.cells.append if len(self.draws.tables) else None
        for stop, last in enumerate(request.stops.tolist()):
            for round in islice(rounds, last + 1 - first):
                self.t = t = round[0]
                for slot, (agent, price, fee) in enumerate(allocate(round)) if round[1] else ():
                    if replaced:
                        price, fee = replaced[agent], 0.0
                    own, rate = ledgers[agent], rates[agent]
                    at = int(own[0]) if by_pull else t - 1
                    if rates_vary:
                        auction.winners[slot] = agent
                        reward, rate = turnout.realization.reward(
                            agent, t, int(own[0]), slot, auction.prominence(slot), auction.features
                        )
                    else:
                        reward = table[agent][at] if table else rewards.cell(NO_TABLES, key, agent, at, rate)
                        if masked:
                            reward, rate = float(int(reward) >> slot & 1), slots[slot] * rate
                    if look:
                        look(agent * width + at)
                    # `plays.enter`, which would take as long to call as all the rest.
                    own[0] += 1.0
                    own[1] += reward
                    own[2] += rate
                    own[3] += price if by_task else price * reward
                    own[4] += price if by_task else price * rate
                    own[5] += abs(price)
                    if fee:
                        enter_sum(own, fee, fee)
                    if has_budget[agent]:
                        turnout.charge(agent, price * reward, fee)
                    observe(t, names[agent], reward)
                    if recorded:
                        signature = signed(signature, t, agent, False)
                        if request.log:
                            out.winners[row, t - 1, slot] = agent
                            out.awards[row, t - 1, slot] = reward, price, 0, fee
            out.ledgers[row, stop], first = ledgers, last + 1
        out.signatures[row] = signature
        return ledgers  # type: ignore[no-any-return]
