"""Plays a mechanism on arrays. Between its rounds, one kernel does the market's part for every row."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from truthlab.engines.compiled import history
from truthlab.engines.compiled.conduct import Conduct, scripts_of
from truthlab.engines.compiled.kernel import settle_play
from truthlab.engines.compiled.lazy import compiler, jit_is_disabled, mirrored
from truthlab.engines.reference import ModelEngine, opening_bids
from truthlab.markets.arrays import Floats, Ints, copy_into
from truthlab.markets.market import ADS
from truthlab.markets.rewards import CASCADE, Rewards
from truthlab.mechanisms.classes import Round
from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.batch import Batch, RowGenerator, check_award, draw_rows, frozen
from truthlab.mechanisms.external.play import check_declared
from truthlab.model.faults import guarded
from truthlab.model.plays import ALLOCATIONS, NOBODY, Draws, Outcomes, Request, enter_sum, signed
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

MOST_BIDS = 100_000  # plays x agents in one batch. Beyond that its arrays would leave the processor's cache.
_usage = history.Usage()  # the kernel is the same for every mechanism


class Rows(NamedTuple):
    """The market's state, with a row for each play."""

    stated: Floats
    bids: Floats  # as any payment has moved them
    shown: Floats  # with NaN for the absent
    spent: Floats
    features: Floats
    winners: Ints
    prices: Floats
    fees: Floats
    rewards: Floats
    budgets: Floats  # (agent,)
    context: Floats  # room for one row's
    charges_bids: bool  # in place of the mechanism's own prices
    bids_change: bool  # those that are shown


def serves(scenario: Scenario) -> bool:
    return scripts_of(scenario) is not None and not scenario.mechanism.payment.plugin_functions


class BatchEngine(ModelEngine):
    name = "batch"

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        bids = opening_bids(self.scenario, draws, bids, request)
        size = max(1, MOST_BIDS // self.scenario.terms.agents)
        with generators.borrowed():
            for rows in (slice(start, start + size) for start in range(0, draws.size, size)):
                some = Draws._make(map(np.ascontiguousarray, draws.take(rows)))
                attempt = partial(self._play, some, bids[rows], request, out.take(rows))
                guarded(self.scenario, attempt, lambda: self._t)

    def _play(self, draws: Draws, entries: Floats, request: Request, out: Outcomes) -> None:
        scenario, terms = self.scenario, self.scenario.terms
        rule: Any = scenario.mechanism.rule
        self._t, self._is_compiled, out.ledgers[:], out.signatures[:] = 0, False, 0.0, 0
        conduct, stated = Conduct(scenario, scripts_of(scenario) or {}, draws.size), entries.copy()
        batch = Batch(rule.make, rule.terms, RowGenerator(draws.coins, self._draw), draws.coins)
        for row in range(draws.size if scenario.adapts else 0):
            conduct.open(row, stated[row], draws.coins[row], request.agent)
        moved = np.array([each.bids.copy() for each in self._opened(draws, stated, request)] or stated)
        rows = Rows(
            stated,
            moved,
            np.empty_like(stated),
            np.zeros_like(stated),
            np.zeros((draws.size, terms.features)),
            batch.winners,
            batch.prices,
            batch.fees,
            batch.rewards,
            terms.budgets,
            np.zeros(terms.dimensions),
            charges_bids=not scenario.mechanism.payment.charges_own_prices,
            bids_change=scenario.rebids
            or not {"budget", "active", "presence"}.isdisjoint(terms.market_features),
        )
        advance = self._kernel(scenario.rewards, conduct, draws, request, out, rows)
        advance(0)
        for t in track(range(1, (last := int(request.stops[-1])) + 1), "Playing rounds", last):
            if t == 1 or rows.bids_change or terms.dimensions:
                told = frozen(rows.shown), frozen(rows.features), frozen(terms.budgets - rows.spent)
            self._t = t
            batch.allocate(Round(t, *told))
            advance(t)
            batch.observe(t)
        if last < terms.rounds:
            return
        amounts = batch.settle()
        check_declared(batch.rng.was_used and not rule.tosses_coins, bool(amounts.any()) and not rule.settles)
        if not rows.charges_bids:
            enter_sum(out.ledgers[:, -1].T, amounts.T, amounts.T)
        for row, auction in enumerate(self._opened(draws, stated, request)):
            settle_play(scenario.mechanism, auction, conduct, row, out.ledgers[row, -1])

    def _opened(self, draws: Draws, stated: Floats, request: Request) -> Any:
        """Each row's auction in turn, if the payment has a coin with which it moves bids and settles."""
        mechanism = self.scenario.mechanism
        auction = mechanism.new_auction(self.scenario.terms)
        for row in range(draws.size if mechanism.payment.coin_chance else 0):
            auction.stated_bids[:] = stated[row]
            mechanism.move_bids(auction, int(draws.coins[row]), request.agent, request.side)
            yield auction

    def _kernel(self, *arguments: Any) -> Callable[[int], None]:
        """`advance`, compiled once the work so far has earned that. A user's basis need not compile."""
        terms, (*_, request, _, rows) = self.scenario.terms, arguments
        work = len(rows.stated) * int(request.stops[-1]) * (3 * len(terms.slots) + terms.agents)
        if (
            self.scenario.rewards.plugin_functions
            or jit_is_disabled()
            or _usage.interprets(work, lambda: compiler().is_on_disk(advance, *mirrored(*arguments), 0))
        ):
            return partial(advance, *arguments)
        self._is_compiled = _usage.is_compiled = True
        return partial(compiler().compile_kernel(advance, *(given := mirrored(*arguments)), 0), *given)

    def _draw(self, *arguments: Any) -> None:
        (compiler().compile_kernel(draw_rows, *arguments) if self._is_compiled else draw_rows)(*arguments)


def advance(
    rewards: Rewards, conduct: Conduct, draws: Draws, request: Request, out: Outcomes, rows: Rows, t: int
) -> None:
    """Serve the winners of round t, and call the next round. `AuctionModel.step` is its twin."""
    for row in range(len(rows.stated)):
        key, ledger = draws.realizations[row], out.ledgers[row, -1]
        if t > 0:
            _serve(rewards, conduct, draws, request, out, rows, row, t)
        if t == request.stops[-1]:
            continue
        conduct.rebid(row, rows.stated[row], rows.bids[row], t + 1, ledger)
        rewards.reveal_context(draws.tables, key, t + 1, rows.context, rows.features[row])
        for agent in range(len(rows.budgets) if t == 0 or rows.bids_change else 0):
            may_bid = conduct.market.may_bid(
                rows.stated[row, agent], rows.budgets[agent] - rows.spent[row, agent]
            )
            is_present = may_bid and rewards.attendance.attends(draws.tables, key, agent, t + 1)
            rows.shown[row, agent] = rows.bids[row, agent] if is_present else math.nan
    for stop in range(len(request.stops) - 1):
        for row in range(len(rows.stated) if t == request.stops[stop] else 0):
            copy_into(out.ledgers[row, stop], out.ledgers[row, -1])


def _serve(
    rewards: Rewards,
    conduct: Conduct,
    draws: Draws,
    request: Request,
    out: Outcomes,
    rows: Rows,
    row: int,
    t: int,
) -> None:
    key, ledger, winners, slot = draws.realizations[row], out.ledgers[row, -1], rows.winners[row], 0
    for column in range(len(winners)):
        agent, rows.rewards[row, column] = winners[column], 0.0
        if agent == NOBODY:
            continue
        check_award(
            winners, rows.prices[row], rows.fees[row], rows.shown[row], column, conduct.market.kind == ADS
        )
        price, fee = rows.prices[row, column], rows.fees[row, column]
        if rows.charges_bids:
            price, fee = rows.stated[row, agent], 0.0
        prominence, rate = rewards.slots[slot], rewards.rate(agent, t, rows.features[row])
        for above in range(slot if rewards.clicks == CASCADE else 0):
            prominence *= rewards.continuation[winners[above]]
        position = int(ledger[agent, ALLOCATIONS]) if rewards.by_pull else t - 1
        reward = rewards.reward(rewards.cell(draws.tables, key, agent, position, rate), slot, prominence)
        rows.rewards[row, column] = reward = conduct.receive(
            row, agent, t, ledger, reward, prominence * rate, price
        )
        if fee:
            enter_sum(ledger[agent], fee, fee)
        if rows.budgets[agent] < math.inf:
            rows.spent[row, agent] = rows.spent[row, agent] + price * reward + fee
        out.signatures[row] = signed(out.signatures[row], t, agent, False)
        if request.log:
            out.winners[row, t - 1, slot], award = agent, out.awards[row, t - 1, slot]
            award[0], award[1], award[3] = reward, price, fee
        slot += 1
    for agent in range(len(rows.budgets) if out.bids.shape[1] else 0):
        out.bids[row, t - 1, agent] = rows.stated[row, agent]
