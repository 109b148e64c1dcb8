"""Further processes on this machine, for long work that runs in Python and so cannot use threads."""

import contextlib
import functools
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

from truthlab.engines.dispatch import Arrays, Chunk
from truthlab.errors import ScenarioError
from truthlab.jobs import fingerprints, worker
from truthlab.mechanisms.external.rule import is_mechanism
from truthlab.mechanisms.user_code import UserCode
from truthlab.scenarios.catalogue import Catalogue

START_SECONDS = 4.0  # to import truthlab and load its kernels
WAKE_SECONDS = 0.2  # for processes that have done so
PATIENCE_SECONDS = 2.0  # of short parts done here, after which a job is likely to repay the start
OVERHEAD = 1.25  # of a part that is sent, against one that stays
# Why the job's own process takes over: a process died or could not start, lacked memory, could not be sent or
# load the user's code, or met a fault in it, which is reported from here.
SETBACKS = (
    BrokenExecutor,
    NotImplementedError,
    OSError,
    MemoryError,
    pickle.PickleError,
    ImportError,
    ScenarioError,
)


class Processes:
    """They start with the first part that they are sent, and end with the job.

    They only ever save time: after any of `SETBACKS`, the job's own process does the rest.
    """

    def __init__(self, catalogue: Catalogue, workers: int) -> None:
        self.threads = workers
        self._catalogue, self._stamps = catalogue, _stamps(catalogue)
        self._setting = functools.lru_cache(maxsize=4)(worker.setting_of)
        self._executor: Any = None
        self._running = contextlib.ExitStack()
        self._given: tuple[bytes, str] = b"", ""
        self._awaited = 0  # parts that were sent, and have not come back
        self._spent, self._first_orders = 0.0, list[Any]()
        # Of what is in memory, only a class is slow enough to be worth sending.
        sendable = all(map(is_mechanism, catalogue.given.values()))
        self._usable = sendable and not multiprocessing.current_process().daemon

    def warm_up(self, part: Chunk, seconds: float) -> None:
        """Note a part that was done here. An audit has many short ones, and none can wait for a start."""
        self._spent += seconds
        if self._spent > PATIENCE_SECONDS and self.threads > 1 and not self._first_orders:
            self._first_orders = [self._send(Chunk(part.runner, _nothing, ())) for _ in range(self.threads)]

    @property
    def are_warm(self) -> bool:
        return self._usable and any(future and future.done() for future in self._first_orders)

    def would_save(self, parts: int, elapsed: float, cpu: float) -> bool:
        """On so many parts, each of which takes these seconds here."""
        shared = OVERHEAD * math.ceil(parts / self.threads) * cpu
        delay = WAKE_SECONDS if self._executor else START_SECONDS
        return self._usable and delay + shared < parts * min(elapsed, cpu)

    def submit(self, part: Chunk) -> Callable[[], tuple[Arrays, float]]:
        """Send a part, and return what waits for its result and the seconds that it took."""
        future = self._send(part)
        self._awaited += 1

        def wait() -> tuple[Arrays, float]:
            with contextlib.suppress(*SETBACKS):
                if future and self._usable:
                    done: tuple[Arrays, float] = future.result()
                    self._awaited -= 1
                    if _stamps(self._catalogue) == self._stamps:
                        return done
            self.close()
            return worker.timed(part)

        return wait

    def close(self) -> None:
        self._usable = False
        self._running.close()

    def _send(self, part: Chunk) -> Any:
        with contextlib.suppress(*SETBACKS):
            if self._usable:
                self._executor = self._executor or self._start()
                order = part._replace(runner=self._setting(part.runner))
                return self._executor.submit(_fulfil, self._catalogue.folder, *self._given, order)
        return None

    def _start(self) -> Any:
        import loky

        if given := self._catalogue.given:
            self._given = worker.by_value(given), _code_of(given)
        self.threads = min(self.threads, loky.cpu_count())
        lifeline, _ = map(self._running.enter_context, multiprocessing.Pipe(duplex=False))
        # Unlike the standard library's, loky's processes do not run the user's script again.
        executor = loky.ProcessPoolExecutor(self.threads, initializer=_prepare, initargs=(lifeline,))
        self._running.callback(self._stop, executor)
        return executor

    def _stop(self, executor: Any) -> None:
        """Idle ones that run a program exit by themselves, so that it sees the end of its input."""
        executor.shutdown(kill_workers=bool(self._awaited) or not self._catalogue.programs)


def _stamps(catalogue: Catalogue) -> dict[Path, int]:
    """The processes read the job's files for themselves, so those must not have been edited."""
    return {path: path.stat().st_mtime_ns for path in catalogue.files if path.is_file()}


def _prepare(lifeline: Any) -> None:
    """Leave Ctrl-C and standard output to the job, and end if it is killed."""

    def end_with_the_job() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    threading.Thread(target=end_with_the_job, daemon=True).start()


def _code_of(given: dict[str, Any]) -> str:
    return fingerprints.digest(sorted(set(map(repr, UserCode(*given.values()).facts))))


@functools.cache
def _catalogue(folder: Path, pickled: bytes, code: str) -> Catalogue:
    try:
        given = pickle.loads(pickled) if pickled else {}
    except Exception as error:  # which runs the user's code
        raise ImportError("a class cannot be rebuilt in another process") from error
    if given and _code_of(given) != code:
        raise ImportError("a module that a class uses has been edited since the job imported it")
    return Catalogue(folder, given)


def _fulfil(folder: Path, given: bytes, code: str, order: Chunk) -> tuple[Arrays, float]:
    return worker.carry_out(order, _catalogue(folder, given, code))


def _nothing(_: Any) -> Arrays:
    return ()
