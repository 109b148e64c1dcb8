"""The two drivers behind one call: play each row of bids on its draw."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.portable import Floats, Ints
from truthlab.model import shortcuts
from truthlab.model.faults import guarded, mechanism_plugins
from truthlab.model.kernel import play_all
from truthlab.model.lanes import layout
from truthlab.model.plays import Draws, Outcomes, Request, signed
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Strategy

if TYPE_CHECKING:
    from truthlab.model.lanes.compiled import Lanes
    from truthlab.model.mesa_model import MarketModel

# Agents x rounds in one call of the kernel: long enough to pay for a thread, short enough for Ctrl-C.
CHUNK_WORK = 2_000_000
# The vectorised kernel is some ten times faster, but takes seconds to compile. Less work is not worth it,
# unless it is one of a long job's many calls.
LANES_WORK = 20_000_000
LANES_WORK_IN_LONG_JOB = 100_000


class MesaDriver:
    name = "mesa"

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    def play(
        self, draws: Draws, bids: Floats, request: Request, out: Outcomes, long_job: bool = False
    ) -> None:
        for row in track(range(draws.size), "Playing in Mesa", draws.size):
            one = slice(row, row + 1)
            self.play_one(draws.take(one), bids[row], request, out.take(one))

    def run(self, kernel: Callable[..., None], t: int, *arguments: Any) -> None:
        """Call `kernel(mechanism, rewards, t, *arguments)`, which plays round t, as plain Python."""
        parts = self.scenario.mechanism, self.scenario.rewards
        guarded(self.scenario, lambda: kernel(*parts, t, *arguments), lambda: t)

    def play_one(
        self, draws: Draws, bids: Floats, request: Request, out: Outcomes, collect: bool = False
    ) -> "MarketModel":
        from truthlab.model.mesa_model import MarketModel  # Mesa takes a second to import

        model: Any = None

        def attempt() -> MarketModel:
            nonlocal model
            model = MarketModel(self.scenario, draws, bids, request, collect)
            signature, mark = 0, 0
            while model.running:
                model.step()
                for slot, award in enumerate(model.awards):
                    if model.round <= self.scenario.mechanism.frozen_after:
                        signature = signed(signature, model.round, award.agent, award.exploring)
                    if request.log:
                        out.winners[0, model.round - 1, slot] = award.agent
                        out.awards[0, model.round - 1, slot] = award[1:]
                if model.round == request.marks[mark]:
                    out.ledgers[0, mark] = model.ledgers()
                    mark += 1
            out.signatures[0], out.next_changes[0] = signature, model.next_change
            return model  # type: ignore[no-any-return]

        return guarded(self.scenario, attempt, lambda: model.round if model else 0)


class CompiledDriver:
    """Runs the kernel on threads. Each play has its own streams, so the split changes nothing."""

    name = "compiled"

    def __init__(self, scenario: Scenario, workers: int) -> None:
        """Raises Numba's error if a plug-in does not compile."""
        from truthlab.model.compiler import compile_kernel, mirror  # so does Numba

        self.scenario = scenario
        self.workers = workers
        self._mirror = mirror
        self._mechanism, self._rewards = mirror(scenario.mechanism), mirror(scenario.rewards)
        self._shortcut = shortcuts.choose(scenario)
        self._lanes: Lanes | None = None
        nothing, request = np.empty(0, dtype=np.int64), Request(np.ones(1, dtype=np.int64))
        draws, out = Draws(nothing, nothing, np.empty((0, 0, 0))), Outcomes.blank(0, 1, 1, request)
        example = self._arguments(draws, np.empty((0, 1)), request, out, nothing)
        self._kernels: dict[Any, Callable[..., None]] = {play_all: compile_kernel(play_all, *example)}

    def play(
        self, draws: Draws, bids: Floats, request: Request, out: Outcomes, long_job: bool = False
    ) -> None:
        scenario, terms = self.scenario, self.scenario.terms
        bids = np.array(bids, order="C")
        for agent in np.flatnonzero(np.isnan(bids).any(axis=0)).tolist():
            left = np.isnan(bids[:, agent])
            bids[left, agent] = bids_of(scenario, agent, scenario.strategies[agent], draws.coins[left])

        work = terms.agents * terms.rounds
        play_rows, size = self._play, max(1, CHUNK_WORK // work)
        if self._suits_lanes(draws.size, request, long_job):
            from truthlab.model.lanes.compiled import Lanes

            self._lanes = self._lanes or Lanes(scenario, self._common(draws, bids, request, out))
            # Full rows of lanes play fastest, but not by enough to leave a core idle.
            share = max(math.ceil(draws.size / self.workers), size / 2)
            size = min(_whole(8 * size, layout.LANES), _whole(share, layout.VECTOR))
            play_rows = self._play_abreast

        def play_chunk(rows: slice) -> None:
            play_rows(draws.take(rows), bids[rows], request, out.take(rows))

        chunks = [slice(start, start + size) for start in range(0, draws.size, size)]
        if len(chunks) == 1:
            return play_chunk(chunks[0])
        pool = ThreadPoolExecutor(self.workers)
        try:
            for _ in track(pool.map(play_chunk, chunks), "Playing", len(chunks)):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
        return None

    def run(self, kernel: Callable[..., None], t: int, *arguments: Any) -> None:
        """`MesaDriver.run`, compiled. A kernel must always be given arguments of the same types."""
        from truthlab.model.compiler import compile_kernel

        mirrored = self._mechanism, self._rewards, t, *map(self._mirror, arguments)
        if kernel not in self._kernels:
            self._kernels[kernel] = compile_kernel(kernel, *mirrored)
        try:
            self._kernels[kernel](*mirrored)
        except Exception:
            MesaDriver(self.scenario).run(kernel, t, *arguments)

    def _suits_lanes(self, plays: int, request: Request, long_job: bool) -> bool:
        terms, least = self.scenario.terms, LANES_WORK_IN_LONG_JOB if long_job else LANES_WORK
        if request.watch or request.log or self._shortcut is not shortcuts.Shortcut:
            return False
        worthwhile = self._lanes is not None or plays * terms.agents * terms.rounds >= least
        return worthwhile and plays >= layout.VECTOR and layout.fits(self.scenario)

    def _play_abreast(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        assert self._lanes
        try:
            self._lanes.play(self._common(draws, bids, request, out))
        except Exception:  # a plug-in failed in some lane; playing one by one finds which
            out.ledgers[:] = 0.0
            self._play(draws, bids, request, out)

    def _play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        at_play = np.zeros(1, dtype=np.int64)
        arguments = self._arguments(draws, bids, request, out, at_play)
        try:
            self._kernels[play_all](*arguments)
        except Exception as error:
            # Compiled code has no traceback: the same play in Mesa finds the line and the round.
            one = slice(at_play[0], at_play[0] + 1)
            MesaDriver(self.scenario).play(draws.take(one), bids[one], request, out.take(one))
            for key in mechanism_plugins(self.scenario).values():
                problem = f"only the compiled plug-in fails ({error}); use --engine mesa"
                raise ScenarioError(key, problem) from error
            raise

    def _arguments(
        self, draws: Draws, bids: Floats, request: Request, out: Outcomes, at_play: Ints
    ) -> tuple[Any, ...]:
        terms, shortcut = self.scenario.terms, self._mirror(self._shortcut(self.scenario))
        scratch = np.zeros(len(terms.slots)), np.zeros(terms.dimensions), at_play
        return self._mechanism, *self._common(draws, bids, request, out), shortcut, *scratch

    def _common(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> tuple[Any, ...]:
        auction = self._mirror(self.scenario.mechanism.new_auction(self.scenario.terms))
        # A kernel is called without Numba's checks, so the layout has to be the compiled one.
        return auction, self._rewards, Draws._make(map(np.ascontiguousarray, draws)), bids, request, out


def _whole(plays: float, multiple: int) -> int:
    return multiple * math.ceil(plays / multiple)


def bids_of(scenario: Scenario, agent: int, strategy: Strategy, coins: Ints) -> Floats:
    """What a strategy bids in each draw of the coins."""

    def attempt() -> Floats:
        distinct = coins if strategy.tosses_coins else coins[:1]
        bids = [strategy.bid(scenario.bidder(agent, strategy, int(key))) for key in distinct]
        return np.broadcast_to(bids, coins.shape)

    return guarded(scenario, attempt, lambda: 0)
