"""Chooses a kernel, and runs it on threads. Each play has its own streams, so the split changes nothing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from truthlab.engines.compiled import history, shortcuts
from truthlab.engines.compiled.lanes import VECTOR, fits
from truthlab.engines.compiled.lazy import compiler, mirrored
from truthlab.engines.compiled.players import Lanes, Plain, Player
from truthlab.engines.reference import ModelEngine, opening_bids
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.model.faults import mechanism_plugins
from truthlab.model.plays import Draws, Outcomes, Request
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario


class CompiledEngine(ModelEngine):
    """It leaves to the model the plays of strategies that act by round and have no script.

    If `lazy`, it runs a kernel as plain Python for as long as that is quicker than compiling it.
    """

    name = "compiled"

    def __init__(self, scenario: Scenario, workers: int, lazy: bool = False) -> None:
        super().__init__(scenario)
        self.workers, self._lazy = workers, lazy
        self.plain = Plain(scenario)
        self._lanes = (
            Lanes(scenario) if self.plain.shortcut is shortcuts.Shortcut and fits(scenario) else None
        )
        self._kernels: dict[Any, Callable[..., None]] = {}  # of `run`
        self._in_a_round = (scenario.terms.agents + 2) * (5 if scenario.mechanism.rule.is_expensive() else 1)
        self.compiles_plays = self.plain.scripts is not None

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        if not self.compiles_plays:
            return super().play(draws, bids, request, out)
        bids = opening_bids(self.scenario, draws, bids, request)
        lanes = None if request.watch or request.log else self._lanes
        if self._interprets(draws.size, request, lanes):
            return self.plain.interpret(draws, bids, request, out)
        work = self.scenario.terms.agents * self.scenario.terms.rounds * draws.size
        player = (
            lanes
            if lanes and lanes.usage.earns_lanes(self.plain.usage, work, draws.size >= VECTOR)
            else self.plain
        )
        player.prepare()
        size = player.chunk(draws.size, self.workers)
        if size >= draws.size:
            return self._play(player, draws, bids, request, out)

        def play_chunk(rows: slice) -> None:
            self._play(player, draws.take(rows), bids[rows], request, out.take(rows))

        chunks = [slice(start, start + size) for start in range(0, draws.size, size)]
        pool = ThreadPoolExecutor(self.workers)
        try:
            for _ in track(pool.map(play_chunk, chunks), "Playing", len(chunks)):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
        return None

    def run(self, kernel: Callable[..., None], t: int, *arguments: Any, plays: int) -> None:
        """A kernel must always be given arguments of the same types."""
        past = history.history_of(self.scenario, kernel)
        work = 2 * plays * self._in_a_round

        def mirrors() -> tuple[Any, ...]:
            return *self._mirrors, t, *mirrored(*arguments)

        if self._lazy and past.interprets(work, lambda: compiler().is_on_disk(kernel, *mirrors())):
            return super().run(kernel, t, *arguments, plays=plays)
        given, past.is_compiled = mirrors(), True
        if kernel not in self._kernels:
            self._kernels[kernel] = compiler().compile_kernel(kernel, *given)
        try:
            return self._kernels[kernel](*given)
        except Exception as error:
            super().run(kernel, t, *arguments, plays=plays)
            raise self._only_compiled(error) from error

    def _interprets(self, plays: int, request: Request, lanes: Lanes | None) -> bool:
        if not self._lazy or (lanes and lanes.usage.is_compiled):
            return False
        work = plays * (int(request.stops[-1]) + 2) * self._in_a_round
        players = [lanes, self.plain] if lanes else [self.plain]
        return self.plain.usage.interprets(work, lambda: any(each.is_on_disk() for each in players))

    def _play(self, player: Player, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        try:
            player.play(draws, bids, request, out)
        except Exception as error:
            if player is not self.plain and not mechanism_plugins(self.scenario):
                raise
            self._play_singly(draws, bids, request, out)
            # Lanes give up on a number that is not finite, even where the plug-in would have coped.
            if player is self.plain:
                raise self._only_compiled(error) from error

    def _play_singly(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        """Compiled code has no traceback. This finds the play that fails, and Mesa its line and round."""
        self.plain.prepare()
        out.ledgers[:] = 0.0
        for row in range(draws.size):
            one = slice(row, row + 1)
            play = draws.take(one), bids[one], request, out.take(one)
            try:
                self.plain.play(*play)
            except Exception as error:
                super().play(*play)
                raise self._only_compiled(error) from error

    def _only_compiled(self, error: Exception) -> Exception:
        for key in mechanism_plugins(self.scenario).values():
            return ScenarioError(key, f"only the compiled plug-in fails ({error}); use --engine mesa")
        return RuntimeError("the compiled engine fails where the model does not")

    @cached_property
    def _mirrors(self) -> tuple[Any, ...]:
        return mirrored(self.scenario.mechanism, self.scenario.rewards)
