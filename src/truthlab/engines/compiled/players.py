"""The kernels that play whole auctions, each bound to a scenario: compiling it, and calling it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from truthlab.engines.compiled import conduct, history, lanes, shortcuts
from truthlab.engines.compiled.kernel import play_all
from truthlab.engines.compiled.lazy import compiler, mirrored
from truthlab.markets.arrays import Floats
from truthlab.mechanisms.allocation.bayesian import Thompson
from truthlab.model.plays import Draws, Outcomes, Request
from truthlab.scenarios.scenario import Scenario

# Agents x rounds in one call of a kernel: long enough to pay for a thread, short enough for Ctrl-C.
CHUNK_WORK = 2_000_000


class Player:
    """A kernel takes the mechanism, the rewards, an auction, the job, and then arguments of its own."""

    vectorised = True

    def __init__(self, scenario: Scenario, *variant: Any) -> None:
        self.scenario = scenario
        self.usage = history.history_of(scenario, type(self), *variant)
        self._compiled: Any = None
        self._idle: list[Any] = []  # auctions, which take longer to make than a short play

    def is_on_disk(self) -> bool:
        return bool(compiler().is_on_disk(self._kernel(), *self._example()))

    def prepare(self) -> None:
        """Compile now. Raises one of `compiler.REFUSALS` if a plug-in does not compile."""
        self._compiled = self._compiled or compiler().compile_kernel(self._kernel(), *self._example())
        self.usage.is_compiled = True

    def chunk(self, plays: int, workers: int) -> int:
        """How many of so many plays to give one call."""
        return max(1, CHUNK_WORK // (self.scenario.terms.agents * self.scenario.terms.rounds))

    def play(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        """Threads may call this at once, after `prepare`."""
        try:
            auction = self._idle.pop()
        except IndexError:
            auction = self._new_auction()
        self._compiled(*self._arguments(auction, draws, bids, request, out))
        auction.words.fill(0)
        self._idle.append(auction)

    def _kernel(self) -> Callable[..., None]:
        raise NotImplementedError

    def _own(self, request: Request) -> tuple[Any, ...]:
        raise NotImplementedError

    @cached_property
    def _parts(self) -> tuple[Any, ...]:
        return compiler().mirror(self.scenario.mechanism, self.vectorised), *mirrored(self.scenario.rewards)

    def _new_auction(self) -> Any:
        return compiler().mirror(self.scenario.mechanism.new_auction(self.scenario.terms))

    def _arguments(
        self, auction: Any, draws: Draws, bids: Floats, request: Request, out: Outcomes
    ) -> tuple[Any, ...]:
        # A kernel is called without Numba's checks, so the layout has to be the compiled one.
        draws = Draws._make(map(np.ascontiguousarray, draws))
        return *self._parts, auction, draws, bids, request, out, *mirrored(*self._own(request))

    def _example(self) -> tuple[Any, ...]:
        """No plays, in the types that any plays have."""
        none, request = np.empty(0, dtype=np.int64), Request(np.ones(1, dtype=np.int64))
        draws, out = Draws(none, none, np.empty((0, 0, 0))), Outcomes.blank(0, 1, 1, request)
        self._idle.append(auction := self._new_auction())  # the first play can use it
        return self._arguments(auction, draws, np.empty((0, 1)), request, out)


class Plain(Player):
    """One play after another. It serves every scenario whose strategies have `scripts`."""

    vectorised = False

    def __init__(self, scenario: Scenario) -> None:
        self.shortcut, self.scripts = shortcuts.choose(scenario), conduct.scripts_of(scenario)
        super().__init__(scenario, self.shortcut)

    def interpret(self, draws: Draws, bids: Floats, request: Request, out: Outcomes) -> None:
        scenario = self.scenario
        parts = scenario.mechanism, scenario.rewards, scenario.mechanism.new_auction(scenario.terms)
        with np.errstate(all="ignore"):  # as compiled code does
            play_all(*parts, draws, bids, request, out, *self._own(request))

    def _kernel(self) -> Callable[..., None]:
        return play_all

    def _own(self, request: Request) -> tuple[Any, ...]:
        scenario, terms = self.scenario, self.scenario.terms
        agents = conduct.Conduct(scenario, self.scripts or {})
        prices, context = np.zeros(len(terms.slots)), np.zeros(terms.dimensions)
        return self.shortcut(scenario, request), agents, prices, context


class Lanes(Player):
    """Plays side by side."""

    def chunk(self, plays: int, workers: int) -> int:
        # Full rows of lanes play fastest, but not by enough to leave a core idle.
        size = super().chunk(plays, workers)
        share = max(math.ceil(plays / workers), size / 2)
        return min(_whole(8 * size, lanes.LANES), _whole(share, lanes.VECTOR))

    def _kernel(self) -> Callable[..., None]:
        return lanes.play_in_lanes

    def _own(self, request: Request) -> tuple[Any, ...]:
        mechanism, agents = self.scenario.mechanism, self.scenario.terms.agents
        indexes = lanes.Samples() if isinstance(mechanism.rule, Thompson) else lanes.Indexes()
        settling = conduct.Conduct(self.scenario, {}) if mechanism.payment.settles else None
        return indexes, settling, lanes.blank(lanes.SEAT, agents), lanes.blank(lanes.ROUND, 1)


def _whole(plays: float, multiple: int) -> int:
    return multiple * math.ceil(plays / multiple)
