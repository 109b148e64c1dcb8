"""Cuts a job's plays into parts, and finds each in the checkpoint or has it done."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from truthlab.engines.compiled.history import LANES_IN_ONE_CALL
from truthlab.engines.compiled.lanes import LANES
from truthlab.engines.cost import SECOND, cost, width
from truthlab.engines.dispatch import Arrays, Chunk, Dispatcher
from truthlab.engines.runner import Runner
from truthlab.jobs import fingerprints
from truthlab.jobs.checkpoints import Checkpoint
from truthlab.jobs.cluster import Cluster
from truthlab.jobs.processes import Processes
from truthlab.jobs.worker import timed

SLIGHT = 1 / 12  # of a part: less is not worth a message or a file
# Agents x rounds in a part, by engine. Even a slight one has to be enough for the vectorised kernel.
PART_WORK = {"compiled": LANES_IN_ONE_CALL / SLIGHT, "mesa": 1_000_000, "class": SECOND / 4}
THREADS = 4  # that one part keeps busy
AHEAD = 16  # parts that are sent before their turn, for each of the workers' threads
SHARES = 16  # parts for each local core, so that the two that are timed first are a small share


class SharingDispatcher(Dispatcher):
    def __init__(self, cluster: Cluster | None, processes: Processes) -> None:
        self.cluster, self.processes = cluster, processes
        self.checkpoint: Checkpoint | None = None  # its name depends on the job's runners, which come later

    def cut(self, runner: Runner, plays: int) -> list[slice]:
        scenario, compiled = runner.scenario, runner.engine.compiles_plays
        work = scenario.terms.agents * scenario.terms.rounds
        if scenario.mechanism.rule.compiles:
            fitting = PART_WORK["compiled" if compiled else "mesa"] / work
        else:
            fitting = PART_WORK["class"] / cost(scenario)
        if plays < SLIGHT * fitting or (compiled and not (self.cluster or self.checkpoint)):
            return []
        if wide := width(scenario):  # the same parts for any workers, since arrays may round by their size
            # Each part pays for its rounds again, so they are few: a power of 2, which cores share evenly.
            parts = max(1 + (plays >= max(2 * fitting, wide)), int(plays // max(fitting, 2 * wide)))
            wanted = plays / 2 ** (parts.bit_length() - 1)
        elif compiled and not self.cluster:
            wanted = max(fitting, THREADS * LANES) * math.ceil(runner.workers / THREADS)
        else:
            shares = 2 * self.cluster.threads if self.cluster else SHARES * runner.workers
            wanted = min(fitting, max(plays / shares, SLIGHT * fitting))
        size = LANES * math.ceil(wanted / LANES) if compiled else math.ceil(wanted)
        return [slice(start, start + size) for start in range(0, plays, size)]

    def results(self, parts: Sequence[Chunk], divisible: bool) -> Iterator[Arrays]:
        if not self.cluster:
            of_a_class = parts and not divisible and not parts[0].runner.scenario.mechanism.rule.compiles
            return self._plays_of_a_class(parts) if of_a_class else self._on_this_machine(parts)
        # Too few parts to go round stay here, and send out their own plays instead.
        if len(parts) < max(2, self.cluster.threads * divisible):
            return (self._start(part, None)() for part in parts)
        return self._shared(parts, self.cluster)

    def _plays_of_a_class(self, parts: Sequence[Chunk]) -> Iterator[Arrays]:
        """Do parts here until the processes, which start meanwhile, are ready for the rest."""
        for done, part in enumerate(parts):
            if self.processes.are_warm and done + 1 < len(parts):
                yield from self._shared(parts[done:], self.processes)
                return
            began = time.perf_counter()  # a program's time is not this process's
            arrays = self._start(part, None)()
            self.processes.warm_up(part, time.perf_counter() - began)
            yield arrays

    def _on_this_machine(self, parts: Sequence[Chunk]) -> Iterator[Arrays]:
        """Do parts here until two in a row show that processes would pay. One may have been compiling."""
        sizes, done, paying = np.array([_size(part) for part in parts]), 0, 0
        while done < len(parts):
            elapsed, cpu = time.perf_counter(), time.process_time()
            arrays = self._start(parts[done], None)()
            elapsed, cpu = time.perf_counter() - elapsed, time.process_time() - cpu
            yield arrays
            # A far larger point of a sweep stays here, where it has threads and saves parts of its own.
            alike = int(np.append(sizes[done + 1 :] <= 10 * sizes[done], False).argmin())
            done += 1
            paying = paying + 1 if self.processes.would_save(alike, elapsed, cpu) else 0
            if paying > 1:
                yield from self._shared(parts[done : done + alike], self.processes)
                done += alike

    def _shared(self, parts: Sequence[Chunk], workers: Cluster | Processes) -> Iterator[Arrays]:
        waiting: deque[Callable[[], Arrays]] = deque()
        for part in parts:
            waiting.append(self._start(part, workers))
            if len(waiting) > AHEAD * workers.threads:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def _start(self, part: Chunk, workers: Cluster | Processes | None) -> Callable[[], Arrays]:
        """What to call for the part's result."""
        checkpoint = self.checkpoint
        name = fingerprints.of_part(part) if checkpoint else ""
        if checkpoint and (saved := checkpoint.read(name)) is not None:
            return lambda: saved
        do = workers.submit(part) if workers else partial(timed, part)

        def finish() -> Arrays:
            since = len(checkpoint.used) if checkpoint else 0
            arrays, seconds = do()
            if checkpoint:
                checkpoint.write(name, arrays, seconds, since)
            return arrays

        return finish


def _size(part: Chunk) -> float:
    """Of its scenario. An exact audit has none, since it may take gigabytes on each core."""
    spec = part.runner.scenario.spec
    plays = part.runner.scenario.realizations * (spec.auctions or 1)
    return math.nan if spec.audit.method == "exact" else float(len(spec.agents) * spec.rounds * plays)
