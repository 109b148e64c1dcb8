"""Runs the kernels on threads. Each play has its own streams, so the split changes nothing."""

import importlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from truthlab.engines.compiled import conduct, history, shortcuts
from truthlab.engines.compiled.kernel import play_all
from truthlab.engines.compiled.lanes import layout
from truthlab.engines.reference import ModelEngine, opening_bids
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.faults import mechanism_plugins
from truthlab.model.plays import Draws, Outcomes, Request
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

if TYPE_CHECKING:
    from truthlab.engines.compiled.lanes.compiled import Lanes

# Agents x rounds in one call of the kernel: long enough to pay for a thread, short enough for Ctrl-C.
CHUNK_WORK = 2_000_000


class CompiledEngine(ModelEngine):
    """It leaves to the model the plays of strategies that act by round and have no script.

    If `patient`, it runs a kernel as plain Python for as long as that is quicker than compiling it.
    """

    name = "compiled"

    def __init__(self, scenario: Scenario, workers: int, patient: bool = False) -> None:
        super().__init__(scenario)
        self.workers, self._patient = workers, patient
        self._shortcut, self._scripts = shortcuts.choose(scenario), conduct.scripts_of(scenario)
        self._kernels: dict[Any, Callable[..., None]] = {}
        self._scalar = history.history_of(scenario, play_all, self._shortcut, bool(self._scripts))
        guarded = bool(scenario.terms.departures)
        self._abreast = {
            rough: history.history_of(scenario, layout, rough, guarded) for rough in (False, True)
        }
        self._fits_lanes = self._shortcut is shortcuts.Shortcut and layout.fits(scenario)
        self._lanes: dict[bool, Lanes] = {}  # by whether they are rough
        self._in_a_round = (scenario.terms.agents + 2) * (5 if scenario.mechanism.rule.is_dear() else 1)
        self.compiles_plays = self._scripts is not None

    def prepare(self) -> None:
        """Compile now. Raises one of `compiler.REFUSALS` if a plug-in does not compile."""
        if play_all not in self._kernels:
            self._kernels[play_all] = _compiler().compile_kernel(play_all, *self._example())
            self._scalar.is_compiled = True

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        if not self.compiles_plays:
            return super().play(draws, bids, request, out)
        terms, bids = self.scenario.terms, opening_bids(self.scenario, draws, bids, request)
        size, work = (
            max(1, CHUNK_WORK // (terms.agents * terms.rounds)),
            terms.agents * terms.rounds * draws.size,
        )
        fits = self._fits_lanes and not (request.watch or request.log)
        roughly = fits and request.alone and layout.fits_roughly(self.scenario)
        abreast = self._abreast[roughly]
        if not (fits and abreast.is_compiled) and self._interprets(draws.size, fits, roughly):
            with np.errstate(all="ignore"):  # as compiled code does
                return play_all(*self._arguments(draws, bids, request, out, np.zeros(1, dtype=np.int64)))
        play_rows: Callable[[Draws, Floats, Request, Outcomes], None] = self._play
        if fits and (
            abreast.earns_rough_lanes(self._scalar, work)
            if roughly
            else abreast.earns_lanes(self._scalar, work, draws.size >= layout.VECTOR)
        ):
            self._lanes_of(roughly).prepare(self._no_plays)
            abreast.is_compiled = True
            # Full rows of lanes play fastest, but not by enough to leave a core idle.
            share = max(math.ceil(draws.size / self.workers), size / 2)
            size = min(_whole(8 * size, layout.LANES), _whole(share, layout.VECTOR))
            play_rows = partial(self._play_abreast, self._lanes_of(roughly))
        else:
            self.prepare()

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

    def run(self, kernel: Callable[..., None], t: int, *arguments: Any, plays: int) -> None:
        """A kernel must always be given arguments of the same types."""
        past = history.history_of(self.scenario, kernel)
        work = 2 * plays * self._in_a_round

        def mirrors() -> tuple[Any, ...]:
            return *self._mirrors, t, *_mirrored(arguments)

        if self._patient and past.interprets(work, lambda: _compiler().is_on_disk(kernel, *mirrors())):
            return super().run(kernel, t, *arguments, plays=plays)
        mirrored, past.is_compiled = mirrors(), True
        if kernel not in self._kernels:
            self._kernels[kernel] = _compiler().compile_kernel(kernel, *mirrored)
        try:
            return self._kernels[kernel](*mirrored)
        except Exception as error:
            super().run(kernel, t, *arguments, plays=plays)
            raise self._only_compiled(error) from error

    def _interprets(self, plays: int, fits_lanes: bool, roughly: bool) -> bool:
        def is_on_disk() -> bool:
            in_lanes = fits_lanes and self._lanes_of(roughly).is_on_disk(self._no_plays)
            return in_lanes or bool(_compiler().is_on_disk(play_all, *self._example()))

        work = plays * (self.scenario.terms.rounds + 2) * self._in_a_round
        return self._patient and self._scalar.interprets(work, is_on_disk)

    def _play_abreast(
        self, lanes: "Lanes", draws: Draws, bids: Floats, request: Request, out: Outcomes
    ) -> None:
        try:
            lanes.play(self._common(draws, bids, request, out))
        except Exception:
            if not mechanism_plugins(self.scenario):
                raise
            out.ledgers[:] = 0.0  # a plug-in failed in some lane; playing one by one finds which
            self._play(draws, bids, request, out)

    def _play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        self.prepare()
        at_play = np.zeros(1, dtype=np.int64)
        arguments = *self._mirrors, *_mirrored(self._arguments(draws, bids, request, out, at_play)[2:])
        try:
            self._kernels[play_all](*arguments)
        except Exception as error:
            # Compiled code has no traceback: the same play in Mesa finds the line and the round.
            one = slice(at_play[0], at_play[0] + 1)
            super().play(draws.take(one), bids[one], request, out.take(one))
            raise self._only_compiled(error) from error

    def _only_compiled(self, error: Exception) -> Exception:
        for key in mechanism_plugins(self.scenario).values():
            return ScenarioError(key, f"only the compiled plug-in fails ({error}); use --engine mesa")
        return RuntimeError("the compiled engine fails where the model does not")

    def _lanes_of(self, roughly: bool) -> "Lanes":
        from truthlab.engines.compiled.lanes.compiled import ExactLanes, RoughLanes

        if roughly not in self._lanes:
            self._lanes[roughly] = (RoughLanes if roughly else ExactLanes)(self.scenario)
        return self._lanes[roughly]

    @cached_property
    def _no_plays(self) -> tuple[Any, ...]:
        return self._common(*self._nothing())

    @cached_property
    def _mirrors(self) -> tuple[Any, ...]:
        return _mirrored((self.scenario.mechanism, self.scenario.rewards))

    def _arguments(
        self, draws: Draws, bids: Floats, request: Request, out: Outcomes, at_play: Ints
    ) -> tuple[Any, ...]:
        scenario, terms = self.scenario, self.scenario.terms
        agents = conduct.Scripted(scenario, self._scripts) if self._scripts else conduct.Conduct()
        own = (
            self._shortcut(scenario, request),
            agents,
            np.zeros(len(terms.slots)),
            np.zeros(terms.dimensions),
        )
        return scenario.mechanism, scenario.rewards, *self._job(draws, bids, request, out), *own, at_play

    def _common(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> tuple[Any, ...]:
        return self._mirrors[1], *_mirrored(self._job(draws, bids, request, out))

    def _job(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> tuple[Any, ...]:
        auction = self.scenario.mechanism.new_auction(self.scenario.terms)
        # A kernel is called without Numba's checks, so the layout has to be the compiled one.
        return auction, Draws._make(map(np.ascontiguousarray, draws)), bids, request, out

    def _example(self) -> tuple[Any, ...]:
        return _mirrored(self._arguments(*self._nothing(), np.zeros(1, dtype=np.int64)))

    @staticmethod
    def _nothing() -> tuple[Draws, Floats, Request, Outcomes]:
        """No plays, in the types that any plays have."""
        none, request = np.empty(0, dtype=np.int64), Request(np.ones(1, dtype=np.int64))
        return (
            Draws(none, none, np.empty((0, 0, 0))),
            np.empty((0, 1)),
            request,
            Outcomes.blank(0, 1, 1, request),
        )


@cache
def _compiler() -> ModuleType:
    return importlib.import_module(
        "truthlab.engines.compiled.compiler"
    )  # Numba takes half a second to import


def _mirrored(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(_compiler().mirror, values))


def _whole(plays: float, multiple: int) -> int:
    return multiple * math.ceil(plays / multiple)
