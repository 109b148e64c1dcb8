"""Cuts a job's plays into parts, and finds each in the checkpoint or has it done."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from truthlab.jobs import fingerprints
from truthlab.jobs.checkpoints import Checkpoint
from truthlab.jobs.cluster import Cluster
from truthlab.jobs.worker import timed
from truthlab.model.dispatch import Arrays, Dispatcher, Part
from truthlab.model.drivers import LANES_WORK
from truthlab.model.lanes.layout import LANES
from truthlab.model.player import Player

SLIGHT = 1 / 12  # of a part: less is not worth a message or a file
# Agents x rounds in a part, by driver. Even a slight one has to be enough for the vectorised kernel.
PART_WORK = {"compiled": LANES_WORK / SLIGHT, "mesa": 1_000_000}
THREADS = 4  # that one part keeps busy
AHEAD = 16  # parts that are sent before their turn, for each of the cluster's threads


class SharingDispatcher(Dispatcher):
    def __init__(self, checkpoint: Checkpoint | None, cluster: Cluster | None) -> None:
        self.checkpoint, self.cluster = checkpoint, cluster

    def cut(self, player: Player, plays: int) -> list[slice]:
        terms, driver = player.scenario.terms, player.driver.name
        fitting = PART_WORK[driver] / (terms.agents * terms.rounds)
        lanes = LANES if driver == "compiled" else 1
        if plays < SLIGHT * fitting:
            return []
        wanted = fitting
        if self.cluster:
            wanted = min(fitting, max(plays / (2 * self.cluster.threads), SLIGHT * fitting))
        elif driver == "compiled":
            wanted = max(fitting, THREADS * lanes) * math.ceil(player.workers / THREADS)
        size = lanes * math.ceil(wanted / lanes)
        return [slice(start, start + size) for start in range(0, plays, size)]

    def results(self, parts: Sequence[Part], divisible: bool) -> Iterator[Arrays]:
        # Too few parts to go round stay here, and send out their own plays instead.
        shared = self.cluster and len(parts) >= max(2, self.cluster.threads * divisible)
        cluster = self.cluster if shared else None
        waiting: deque[Callable[[], Arrays]] = deque()
        for part in parts:
            waiting.append(self._start(part, cluster))
            if len(waiting) > (AHEAD * cluster.threads if cluster else 0):
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def _start(self, part: Part, cluster: Cluster | None) -> Callable[[], Arrays]:
        """What to call for the part's result."""
        checkpoint = self.checkpoint
        name = fingerprints.of_part(part) if checkpoint else ""
        if checkpoint and (saved := checkpoint.read(name)) is not None:
            return lambda: saved
        do = cluster.submit(part) if cluster else partial(timed, part)

        def finish() -> Arrays:
            since = len(checkpoint.used) if checkpoint else 0
            arrays, seconds = do()
            if checkpoint:
                checkpoint.write(name, arrays, seconds, since)
            return arrays

        return finish
