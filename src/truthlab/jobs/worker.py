"""What a worker is sent for each part, and what it does with it."""

import functools
import pickle
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from truthlab.engines.dispatch import Arrays, Chunk
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.jobs import parcels
from truthlab.mechanisms.foreign.play import UndeclaredError
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

_setting_up = threading.Lock()  # running a plug-in's file changes sys.path


class Setting(NamedTuple):
    """A runner, in a form that can travel."""

    spec: bytes
    deviations: tuple[tuple[int, Deviation], ...]
    engine: str
    probe: bytes


def setting_of(runner: Runner) -> Setting:
    scenario = runner.scenario
    return Setting(pickle.dumps(scenario.spec), (*scenario.deviations.items(),), runner.asked, runner.probe())


def timed(part: Chunk) -> tuple[Arrays, float]:
    began = time.perf_counter()
    return tuple(part.do()), time.perf_counter() - began


def carry_out(order: Chunk, catalogue: Catalogue) -> tuple[Arrays, float]:
    """`order` has a `Setting` in place of its runner."""
    with _setting_up:
        runner = _runner(catalogue, order.runner)
    return timed(order._replace(runner=runner))


def fulfil(parcel: bytes, order: bytes) -> tuple[Arrays, float]:
    """On a cluster. Both come pickled, so that Dask's walk through arguments leaves them alone."""
    with _setting_up:
        catalogue, _folder = _unpacked(parcel)
    try:
        return carry_out(pickle.loads(order), catalogue)
    except UndeclaredError:
        raise
    except ScenarioError as error:
        problem = error.problem.replace(str(catalogue.copies), "")
        raise ScenarioError(error.key, f"on a worker: {problem}") from None
    finally:
        with _setting_up:
            catalogue.close(idle_only=True)  # a worker is not told when the job ends


@functools.lru_cache(maxsize=2)
def _unpacked(parcel: bytes) -> tuple[Catalogue, tempfile.TemporaryDirectory[str]]:
    """The folder is deleted once nothing refers to it."""
    from distributed import get_worker

    folder = tempfile.TemporaryDirectory(prefix="truthlab-", dir=get_worker().local_directory)
    return parcels.unpack(parcel, Path(folder.name).resolve()), folder


@functools.lru_cache(maxsize=8)
def _runner(catalogue: Catalogue, setting: Setting) -> Runner:
    scenario = Scenario(pickle.loads(setting.spec), catalogue, "")
    for agent, deviation in setting.deviations:
        scenario = scenario.deviated(agent, deviation)
    runner = Runner(scenario, setting.engine, 1)
    if runner.probe() != setting.probe:
        problem = "the plug-ins play differently; give it the same installed plug-ins and files as here"
        raise ScenarioError("scheduler", problem)
    return runner
