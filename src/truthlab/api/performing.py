"""Takes a job from a loaded scenario or sweep to its result."""

import contextlib
import importlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from truthlab.analysis.steps import Steps
from truthlab.api.results import Result
from truthlab.engines.dispatch import Arrays, Chunk, Dispatcher
from truthlab.engines.runner import Runner, cores
from truthlab.errors import naming
from truthlab.jobs import cluster, fingerprints
from truthlab.jobs.checkpoints import Checkpoint
from truthlab.jobs.dispatch import SharingDispatcher
from truthlab.jobs.processes import Processes
from truthlab.mechanisms.foreign.play import UndeclaredError
from truthlab.progress import track
from truthlab.scenarios import loading
from truthlab.scenarios.remade import Remade, kept_if_small
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.sweep import Sweep, at_point, points_of

SWEPT = ("run", "audit", "compare")
LIMITED = ("audit", "compare", "game", "regret")  # by `audit.seconds`
# The module of `truthlab.analysis` that has a function of each verb's name. They are slow to import.
ANALYSES = {
    "run": "payoffs",
    "audit": "auditing",
    "compare": "comparison",
    "game": "empirical_game",
    "regret": "growth",
    "replay": "replay",
}


def load_for(verb: str, source: loading.Source, settings: Sequence[str] = ()) -> Scenario | Sweep:
    """Even what is loaded already is read again, so that an edited plug-in is seen."""
    return (loading.load_sweepable if verb in SWEPT else loading.load)(source, settings)


def perform(
    verb: str, loaded: Scenario | Sweep, workers: int | None, engine: str, scheduler: Any, out: Path | None
) -> Result:
    """Finished parts are kept under `out`, for the caller to remove once the result is safe."""
    declared: list[str] = []
    while True:
        try:
            return _perform(verb, loaded, workers, engine, scheduler, out)
        except UndeclaredError as error:
            if error.key in declared:
                raise
            declared.append(error.key)
            loaded = load_for(verb, loaded, [f"{error.key}=true"])


def _perform(
    verb: str, loaded: Scenario | Sweep, workers: int | None, engine: str, scheduler: Any, out: Path | None
) -> Result:
    with naming(loaded.source), contextlib.closing(loaded.catalogue), contextlib.ExitStack() as stack:
        job = fingerprints.of_job(verb, loaded) if out else ""  # before any plug-in has run
        processes = stack.enter_context(contextlib.closing(Processes(loaded.catalogue, workers or cores())))
        shared = None
        if scheduler is not None:
            shared = stack.enter_context(cluster.connected(scheduler, loaded.catalogue))
        dispatcher = SharingDispatcher(shared, processes)
        runners = _checked_runners(verb, loaded, engine, workers, dispatcher)
        if out:
            probes = [each.probe() for each in runners]
            dispatcher.checkpoint = Checkpoint(out, fingerprints.digest(job, probes))
        if isinstance(loaded, Sweep):
            with Steps().counted():  # only for progress, since each point has a time limit of its own
                return Result(verb, loaded, _sweep(verb, loaded, runners, dispatcher), engine)
        return Result(verb, loaded, _analyse(runners[0], verb), engine)


def _checked_runners(
    verb: str,
    loaded: Scenario | Sweep,
    engine: str,
    workers: int | None,
    dispatcher: Dispatcher | None = None,
) -> Sequence[Runner]:
    """A runner for each point, so that a bad one is refused before any work is done."""
    points = points_of(loaded)
    checked: set[int] = set()

    def runner_at(index: int) -> Runner:
        number, values, scenario = points[index]
        if index in checked:
            return Runner(scenario, engine, workers, dispatcher)
        with at_point(number, values):
            if verb in LIMITED:
                _analysis(verb).check(scenario)
            runner = Runner(scenario, engine, workers, dispatcher)
            runner.check_repeatable()
        checked.add(index)
        return runner

    indexes = track(range(len(points)), "Checking points", len(points))
    return kept_if_small(runner_at, indexes, lambda runner: runner.scenario)


def _sweep(verb: str, sweep: Sweep, runners: Sequence[Runner], dispatcher: Dispatcher) -> dict[str, Any]:
    bodies = dispatcher.results(Remade(lambda each: Chunk(each, _packed, (verb,)), runners), divisible=True)
    points = []
    for number, values, scenario in track(sweep.points, "Sweeping", len(runners)):
        with at_point(number, values):
            body = json.loads(zlib.decompress(next(bodies)[0].tobytes()))
        points.append({"values": values, "result": Result(verb, scenario, body).to_dict()})
    return {"sweep": {"keys": sweep.keys, "points": points}}


def _packed(runner: Runner, verb: str) -> Arrays:
    """A point's whole analysis, as a part."""
    return (np.frombuffer(zlib.compress(json.dumps(_analyse(runner, verb)).encode()), np.uint8),)


def _analyse(runner: Runner, verb: str) -> dict[str, Any]:
    """A job that was cut short says where, so that its scenario gives the same result again."""
    steps = Steps(runner.scenario if verb in LIMITED else None)
    with steps.counted():
        body: dict[str, Any] = getattr(_analysis(verb), verb)(runner)
    if steps.was_cut_short:
        scenario = runner.scenario.to_dict()
        body["scenario"] = scenario | {"audit": scenario["audit"] | {"steps": steps.taken}}
    return body


def _analysis(verb: str) -> ModuleType:
    return importlib.import_module(f"truthlab.analysis.{ANALYSES[verb]}")
