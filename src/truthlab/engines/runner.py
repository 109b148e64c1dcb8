"""Plays a scenario in bulk, on whichever engine serves it. The analysis talks to this alone."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from truthlab.engines import pieces, repeating
from truthlab.engines.choice import pick
from truthlab.engines.coins import over_coins
from truthlab.engines.dispatch import Arrays, Chunk, Dispatcher
from truthlab.engines.reference import bids_of
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose, child, children, stream
from truthlab.mechanisms.protocol import MAX_MONEY
from truthlab.model.plays import (
    ALLOCATIONS,
    COLUMNS,
    EXPECTED,
    GROSS,
    NOBODY,
    REWARD,
    TOSSED,
    Draws,
    Outcomes,
    Request,
    enter_sum,
)
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

BATCH_NUMBERS = 2_000_000  # how much a caller should ask for at once, which bounds memory
MOST_LIARS = 100  # whose runners are kept
_REWARDS, _COINS = range(2)

Realization = int | Floats | None  # a stream key, a table, or a fresh one for each draw


class Runner:
    def __init__(
        self,
        scenario: Scenario,
        engine: str = "auto",
        workers: int | None = None,
        dispatcher: Dispatcher | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise ScenarioError("workers", f"is {workers}; make it at least 1")
        self.scenario = scenario
        self.asked = engine
        self.workers = workers or cores()
        self.dispatcher = dispatcher or Dispatcher()
        self.engine = pick(scenario, engine, self.workers)
        self._bulk: Runner | None = None  # who serves hindsight, if not this runner
        self._liars: dict[tuple[int, Deviation], Runner] = {}

    def in_mesa(self) -> "Runner":
        """A runner for replays. Only the many plays that hindsight needs stay on this engine."""
        runner = Runner(self.scenario, "mesa")
        runner._bulk = self
        return runner

    def of(self, scenario: Scenario) -> "Runner":
        """A runner of a varied scenario."""
        if scenario is self.scenario:
            return self
        if self._bulk:
            return self._bulk.of(scenario).in_mesa()
        return Runner(scenario, self.asked, self.workers, self.dispatcher)

    def deviated(self, agent: int, deviation: Deviation | None) -> "Runner":
        """The runner of the agent's lies: this one, unless they go beyond a bid."""
        if deviation and (agent, deviation) not in self._liars:
            if len(self._liars) > MOST_LIARS:
                self._liars.clear()
            self._liars[agent, deviation] = self.of(self.scenario.deviated(agent, deviation))
        return self._liars[agent, deviation] if deviation else self

    def draws(self, purpose: Purpose, start: int, stop: int, realization: Realization = None) -> Draws:
        """Replications `start` to `stop` of a stream, all on one realization if one is fixed."""
        key = stream(self.scenario.spec.seed, purpose)
        coins = children(child(key, _COINS), start, stop)
        fixed = self.scenario.table if realization is None else realization
        if isinstance(fixed, np.ndarray):
            return Draws(np.zeros_like(coins), coins, fixed[None])
        drawn = children(child(key, _REWARDS), start, stop)
        return Draws(drawn if fixed is None else np.full_like(coins, fixed), coins, np.empty((0, 0, 0)))

    def own_bids(self, plays: int) -> Floats:
        """Rows of bids in which every agent is left to its strategy."""
        return np.full((plays, self.scenario.terms.agents), np.nan)

    def stated(self, draws: Draws, bids: Floats, agent: int) -> Floats:
        """What `agent` bids in each play, by its strategy if `bids` leaves that open. NaN if it adapts."""
        if not np.isnan(bids[:, agent]).any() or self.scenario.strategies[agent].acts_by_round:
            return bids[:, agent]
        own = bids_of(self.scenario, agent, self.scenario.strategies[agent], draws.coins)
        return np.where(np.isnan(bids[:, agent]), own, bids[:, agent])

    def profile(self, agent: int, own: float | None = None, draw: Draws | None = None) -> Floats:
        """Everyone's bid in one draw, by default the first. The agent's is its `own`, or else its type."""
        draw, bids = draw or self.draws(Purpose.PLAY, 0, 1), self.own_bids(1)
        bids[0, agent] = self.scenario.types[agent] if own is None else own
        return np.array([self.stated(draw, bids, each)[0] for each in range(bids.size)])

    def request(
        self,
        agent: int = NOBODY,
        side: int = TOSSED,
        only: Sequence[int] = (),
        deviation: Deviation | None = None,
    ) -> Request:
        stops = np.array([(deviation and deviation.only_round) or self.scenario.terms.rounds])
        return Request(stops, int(agent), side, only=np.array(only, dtype=np.int64))

    def play(self, draws: Draws, bids: Floats, request: Request) -> Outcomes:
        """Play each row of `bids` on its draw, leaving out any payment that needs hindsight."""
        return Outcomes._make(self._in_parts(_outcomes, draws, bids, request))

    def play_here(self, draws: Draws, bids: Floats, request: Request) -> Outcomes:
        """`play`, in this process and never from a checkpoint."""
        return _outcomes(self, draws, bids, request)

    def final(self, draws: Draws, bids: Floats, request: Request) -> Floats:
        """Of `play`, the last ledgers of `request.only`, as (play, agent, column)."""
        return self._in_parts(_final_ledgers, draws, bids, request)[0]

    def each(
        self, task: Callable[..., Arrays], arguments: Sequence[tuple[Any, ...]], label: str, divisible: bool
    ) -> Iterable[Arrays]:
        """`task(self, *each)` for each of `arguments`, in order, wherever the dispatcher has it done."""
        parts = [Chunk(self, task, each) for each in arguments]
        return track(self.dispatcher.results(parts, divisible), label, len(parts))

    def settled(self, draws: Draws, bids: Floats, request: Request) -> Outcomes:
        """`play`, with everyone's payments in full."""
        out = self.play(draws, bids, request)
        if not self.scenario.mechanism.payment.needs_hindsight:
            return out
        for agent in range(self.scenario.terms.agents):
            own = self.stated(draws, bids, agent)[:, None]
            self._settle_in_hindsight(draws, bids, agent, own, out.ledgers[:, -1, agent])
        return out

    def on_average(self, draws: Draws, bids: Floats, stops: Ints | None = None) -> Floats:
        """The settled ledgers, as (draw, mark, agent, column), weighted over declared coins."""

        def ledgers(rows: Ints, agent: int, side: int) -> Floats:
            request = self.request(agent, side) if stops is None else Request(stops, agent, side)
            return self.settled(draws.take(rows), bids[rows], request).ledgers

        return over_coins(self.scenario, draws.coins, ledgers)

    def deviate(
        self,
        draws: Draws,
        agent: int,
        own: Floats,
        side: int = TOSSED,
        bids: Floats | None = None,
        deviation: Deviation | None = None,
    ) -> Floats:
        """The agent's final ledger, as (draw, bid, column), for each of its bids on each draw.

        `own` has a row of bids for each draw, or one for all. `bids` are everyone else's.
        """
        if own.ndim == 1 and len(distinct := np.unique(own)) < len(own):
            return self.deviate(draws, agent, distinct, side, bids, deviation).take(
                np.searchsorted(distinct, own), 1
            )
        own = np.broadcast_to(own, (draws.size, np.shape(own)[-1]))
        bids = self.own_bids(draws.size) if bids is None else bids
        ledgers, liar = np.empty((own.size, COLUMNS)), self.deviated(agent, deviation)
        members = [agent, *map(self.scenario.names.index, deviation.partners if deviation else ())]
        request = self.request(agent, side, members, deviation)
        for plays in self.batches(own.size):
            rows, columns = np.divmod(np.arange(plays.start, plays.stop), own.shape[1])
            profiles = bids[rows]
            profiles[:, agent] = own[rows, columns]
            ledgers[plays] = _pooled(
                liar.final(draws.take(rows), profiles, request), self.scenario.types[members]
            )
        if self.scenario.mechanism.payment.needs_hindsight:
            liar._settle_in_hindsight(draws, bids, agent, own, ledgers)
        return ledgers.reshape(*own.shape, COLUMNS)

    def batches(self, plays: int, records: int = 1) -> Iterator[slice]:
        """Slices of `plays` that fit in memory, at so many ledgers a play."""
        size = max(2, BATCH_NUMBERS // (4 * self.scenario.terms.agents * records))
        return (slice(start, min(start + size, plays)) for start in range(0, plays, size))

    def check_repeatable(self) -> None:
        repeating.check(self)

    def check_plays(self, draws: Draws, bids: Floats) -> None:
        """Of a class or a program, on the plays that a finding rests on."""
        repeating.check_plays(self, draws, bids, self.request())

    def probe(self) -> bytes:
        return repeating.probe(self)

    def _in_parts(self, task: Callable[..., Arrays], draws: Draws, bids: Floats, request: Request) -> Arrays:
        cuts = self.dispatcher.cut(self, draws.size)
        if not cuts:
            return task(self, draws, bids, request)
        arguments = [(draws.take(rows), bids[rows], request) for rows in cuts]
        done = self.each(task, arguments, "Playing in parts", divisible=False)
        return tuple(map(np.concatenate, zip(*done, strict=True)))

    def _settle_in_hindsight(
        self, draws: Draws, bids: Floats, agent: int, own: Floats, ledgers: Floats
    ) -> None:
        scenario, request = self.scenario, self.request(agent)
        areas = pieces.areas(scenario, (self._bulk or self).play, draws, bids, request, own)
        amounts = scenario.mechanism.payment.settle_in_hindsight(scenario.market, areas)
        enter_sum(ledgers.T, *amounts.reshape(-1, 2).T)


def _pooled(ledgers: Floats, types: Floats) -> Floats:
    """Those of (play, member, column) as the first member's. A partner's units count by their worth."""
    if len(types) > 1:
        ledgers[..., [ALLOCATIONS, REWARD, EXPECTED]] *= (types / types[0])[:, None]
    return np.asarray(ledgers.sum(axis=1))


def _outcomes(runner: Runner, draws: Draws, bids: Floats, request: Request) -> Outcomes:
    terms = runner.scenario.terms
    out = Outcomes.blank(draws.size, terms.agents, len(terms.slots), request, runner.scenario.rebids)
    if draws.size:
        runner.engine.play(draws, bids, request, out)
    if not (out.ledgers[..., GROSS] <= MAX_MONEY).all():
        raise ScenarioError("mechanism.payment", "its payments pass 1e100, and would overflow; rescale them")
    return out


def _final_ledgers(runner: Runner, draws: Draws, bids: Floats, request: Request) -> Arrays:
    """No more than this has to be sent back or saved."""
    return (_outcomes(runner, draws, bids, request).ledgers[:, -1, request.only],)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
