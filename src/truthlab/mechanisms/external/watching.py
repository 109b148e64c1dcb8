"""Sees which streams of random numbers a user's code draws from, wherever it keeps their generators."""

import gc
import operator
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import numpy as np

from truthlab.mechanisms.external import generators
from truthlab.mechanisms.external.play import Play
from truthlab.mechanisms.user_code import package

TWISTER_WORDS = 624  # a freshly seeded Mersenne Twister stands at their end
MOST_AT_A_LINE = 8  # generators, since finding each of NumPy's takes a search of the heap
# NumPy's generators are compiled, but it wraps the expansion of their seeds in `errstate`.
_WRAPPER = np.errstate()(print).__code__


class Watch:
    """Of one play. `drawn` maps each stream that it drew from to a description of the generator."""

    def __init__(self, held: Iterable[Any]) -> None:
        """`held` are the objects that outlast a play, among which may be generators."""
        self.drawn: dict[bytes, str] = {}
        self.has_idle = False  # whether it made a generator, and has not drawn from it yet
        self._held = {bits for each in held if (bits := _source(each))}
        self._made: dict[Any, str] = {}  # each with its file and line
        self._before: dict[Any, bytes] = {}  # the states of those that are held
        self._ended = False

    def over(self, play: Callable[[], Any], seed: int) -> "Watch":
        with generators.borrowed():
            held = self._held - set(_globals())
            own, tracer = {each: _state(each) for each in held}, sys.gettrace()
            generators.seed_globals(seed)
            for each in held:  # or one that each play seeds anew would end just where it began
                (each.random if isinstance(each, random.Random) else each.random_raw)()
            self._before = {each: pickle.dumps(_state(each)) for each in held}
            sys.settrace(self._on_call)
            try:
                play()
                self._end()
            finally:
                sys.settrace(tracer)
                for each, state in own.items():
                    if isinstance(each, random.Random):
                        each.setstate(state)
                    else:
                        each.state = state
        return self

    def _on_call(self, frame: FrameType, *_: Any) -> None:
        code = frame.f_code
        if code is Play.leave.__code__:  # after which the global generators are the job's again
            self._end()
        elif code is random.Random.seed.__code__:
            self._note(frame, lambda: frame.f_locals["self"])
        elif code is _WRAPPER and isinstance(
            seeds := next(iter(frame.f_locals["args"]), None), np.random.SeedSequence
        ):
            self._note(frame, lambda: _seeded_by(seeds))

    def _note(self, frame: FrameType, find: Callable[[], Any]) -> None:
        while frame.f_back and _home(frame) in ("random", "numpy", "copy"):
            frame = frame.f_back
        place = f"{frame.f_code.co_filename}, line {frame.f_lineno}"
        has_room = operator.countOf(self._made.values(), place) < MOST_AT_A_LINE
        if has_room and _home(frame) not in ("truthlab", "mesa") and (made := find()):
            self._made[made] = place

    def _end(self) -> None:
        if self._ended:
            return
        self._ended = True
        named = dict.fromkeys(_globals(), "a global generator that it seeds itself")
        touched = (each for each, before in self._before.items() if pickle.dumps(_state(each)) != before)
        named |= dict.fromkeys(touched, "a generator that outlasts the play")
        named |= {each: f"the generator seeded at {place}" for each, place in self._made.items()}
        self.drawn = {stream: name for each, name in named.items() if (stream := _stream(each))}
        for each in generators.of_torch():
            state = generators.torch_state()
            each.manual_seed(each.initial_seed())
            if state != generators.torch_state():
                self.drawn[generators.torch_state()] = "PyTorch's generator, which it seeds itself"
        self.has_idle = not all(map(_stream, self._made))


def _home(frame: FrameType) -> str:
    return package(frame.f_globals.get("__name__"))


def _globals() -> list[Any]:
    return [_source(each) for each in generators.GLOBAL.values()]


def _source(value: Any) -> Any:
    """What holds the state of a generator, or of one of its methods. None for anything else."""
    value = getattr(value, "__self__", value)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return value._bit_generator  # type: ignore[union-attr]
    has_state = isinstance(value, random.Random | np.random.BitGenerator)
    return value if has_state and not isinstance(value, random.SystemRandom) else None


def _seeded_by(seeds: np.random.SeedSequence) -> Any:
    return next((each for each in gc.get_referrers(seeds) if isinstance(each, np.random.BitGenerator)), None)


def _state(source: Any) -> Any:
    return source.getstate() if isinstance(source, random.Random) else source.state


def _stream(source: Any) -> bytes | None:
    """What is equal for generators that were seeded alike. None if nothing has been drawn."""
    if isinstance(source, random.Random):
        *words, position = source.getstate()[1]
    elif source.seed_seq is None:  # seeded through RandomState
        words, position = source.state["state"]["key"].tolist(), source.state["state"]["pos"]
    else:
        start = pickle.dumps(type(source)(source.seed_seq).state)
        return None if start == pickle.dumps(source.state) else start
    return None if position == TWISTER_WORDS else pickle.dumps(words)
