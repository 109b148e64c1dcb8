"""Compiles a vectorised kernel for a scenario, and gives each call memory of its own."""

import weakref
from collections.abc import Callable, MutableSet
from typing import Any

from truthlab.engines.compiled.compiler import REFUSALS, compile_kernel, is_on_disk, mirror
from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.lanes import doors, indexes, layout, rough
from truthlab.engines.compiled.lanes.kernel import play_abreast
from truthlab.scenarios.scenario import Scenario

# Rules that turned out to divide an array or the like by their pulls. A failed compilation is slow.
_need_division: MutableSet[type] = weakref.WeakSet()


class Lanes:
    """`common` holds the arguments that all kernels take, from the rewards to the outcomes."""

    def __init__(self, scenario: Scenario, kernel: Callable[..., None]) -> None:
        self._mechanism, self._agents = mirror(scenario.mechanism, vectorised=True), scenario.terms.agents
        self._kernel = kernel
        self._compiled: Any = None

    def is_on_disk(self, common: tuple[Any, ...]) -> bool:
        return is_on_disk(self._kernel, self._mechanism, *common, *self._own())

    def prepare(self, common: tuple[Any, ...]) -> None:
        self._compiled = self._compiled or compile_kernel(
            self._kernel, self._mechanism, *common, *self._own()
        )

    def play(self, common: tuple[Any, ...]) -> None:
        self._compiled(self._mechanism, *common, *self._own())

    def _own(self) -> tuple[Any, ...]:
        """The kernel's further arguments."""
        raise NotImplementedError


class ExactLanes(Lanes):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario, play_abreast)
        self._rule = rule = scenario.mechanism.rule
        self._door = mirror(doors.Guarded() if scenario.terms.departures else doors.Open())
        self._indexes = indexes.Indexes if type(rule) in _need_division else indexes.choose(rule)

    def prepare(self, common: tuple[Any, ...]) -> None:
        try:
            super().prepare(common)
        except REFUSALS:
            if not self._rule.plugin_functions:
                raise
            _need_division.add(type(self._rule))
            self._indexes = indexes.Indexes
            super().prepare(common)

    def _own(self) -> tuple[Any, ...]:
        memory = layout.blank(layout.SEAT, self._agents), layout.blank(layout.ROUND, 1)
        return mirror(self._indexes()), self._door, mirror(Conduct()), *memory


class RoughLanes(Lanes):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario, rough.play_roughly)

    def _own(self) -> tuple[Any, ...]:
        return mirror(Conduct()), layout.blank(rough.SEAT, self._agents), layout.blank(rough.ROUND, 1)
