"""Sends parts to a Dask cluster, which plays again whatever a lost worker had."""

import contextlib
import functools
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from importlib.util import find_spec
from typing import Any

from truthlab.engines.dispatch import Arrays, Chunk
from truthlab.errors import ScenarioError
from truthlab.jobs import fingerprints, worker
from truthlab.scenarios.catalogue import Catalogue

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
SMALL_PARCEL = 200_000  # bytes that may go with every part


class Cluster:
    def __init__(self, client: Any, catalogue: Catalogue) -> None:
        self._client = client
        self._pending: set[Any] = set()
        self._setting = functools.lru_cache(maxsize=4)(worker.setting_of)
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ScenarioError("scheduler", "it has no workers; start some with `dask worker`") from None
        for theirs in client.run(fingerprints.software, on_error="return").values():
            if isinstance(theirs, ImportError):
                raise ScenarioError("scheduler", f"on a worker: {theirs}; install this truthlab there")
            if isinstance(theirs, dict):
                worker.check_software(fingerprints.software(), theirs)
        self.threads: int = max(1, sum(client.nthreads().values()))
        self._parcel = worker.pack(catalogue)
        if len(self._parcel) > SMALL_PARCEL:
            # As a task, it outlives the workers that hold it, which scattered data would not.
            self._parcel = self._submit(bytes, self._parcel)

    def submit(self, part: Chunk) -> Callable[[], tuple[Arrays, float]]:
        """Send a part, and return what waits for its result and the seconds that it took."""
        order = part._replace(runner=self._setting(part.runner))
        future = self._submit(worker.fulfil, self._parcel, pickle.dumps(order))

        def wait() -> tuple[Arrays, float]:
            with _mishaps_explained():
                done: tuple[Arrays, float] = future.result()
            self._pending.remove(future)
            return done

        return wait

    def withdraw(self) -> None:
        """Leave nothing of this job running on a cluster that others may use."""
        while self._pending:
            self._pending.pop().release()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with _mishaps_explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(function, *arguments, pure=False)
        self._pending.add(future)
        return future


@contextlib.contextmanager
def connected(scheduler: Any, catalogue: Catalogue) -> Iterator[Cluster]:
    """`scheduler` is an address, or a caller's own `Client`, which stays open."""
    if find_spec("distributed") is None:
        raise ScenarioError("scheduler", "needs Dask; run: pip install 'truthlab[cluster]'")
    from distributed import Client

    with contextlib.ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str) and scheduler.strip():
            try:
                client = Client(scheduler.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                cure = "give the address that `dask scheduler` prints, such as tcp://10.0.0.1:8786"
                raise ScenarioError("scheduler", f"cannot reach {scheduler!r} ({error}); {cure}") from None
            stack.callback(_close, client)
        if not isinstance(client, Client) or client.status != "running":
            raise ScenarioError("scheduler", f"is {scheduler!r:.60}; give an address, or an open Dask Client")
        cluster = Cluster(client, catalogue)
        stack.callback(cluster.withdraw)
        yield cluster


@contextlib.contextmanager
def _mishaps_explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        problem = "one part was lost with several workers in turn; give them more memory, and run this again"
        raise ScenarioError("scheduler", problem) from None
    except (CancelledError, ClosedClientError, CommClosedError):
        raise ScenarioError("scheduler", "the connection was lost; run this again once it is back") from None


def _close(client: Any) -> None:
    """Dask logs tracebacks as it gives up on a lost scheduler, which the job reports in one line."""
    log = logging.getLogger("distributed.client")
    disabled, log.disabled = log.disabled, True
    try:
        client.close()
    finally:
        log.disabled = disabled
