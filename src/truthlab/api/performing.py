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

from truthlab.analysis.error_rates import shared_confidence
from truthlab.analysis.steps import Steps
from truthlab.api.results import Result
from truthlab.engines.dispatch import Arrays, Chunk, Dispatcher
from truthlab.engines.runner import Runner, cores
from truthlab.errors import ScenarioError, naming
from truthlab.jobs import cluster, fingerprints
from truthlab.jobs.checkpoints import Checkpoint
from truthlab.jobs.dispatch import SharingDispatcher
from truthlab.jobs.processes import Processes
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.progress import track
from truthlab.report import requirements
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
        if out and not any(_makes_markets(verb, each.scenario) for each in runners):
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
        if verb != "run" and len(points) > 1:  # so that the confidence holds for all points together
            scenario = scenario.vary_audit(confidence=shared_confidence(scenario, len(points)))
        if index in checked:
            return Runner(scenario, engine, workers, dispatcher)
        with at_point(number, values):
            if verb in LIMITED:
                _analysis(verb).check(scenario)
            runner = Runner(scenario, engine, workers, dispatcher)
            if (
                isinstance(loaded, Sweep)
                and loaded.choose
                and (verb != "audit" or "stochastic_ic" not in scenario.properties)
            ):
                cure = "use `truthlab audit` with stochastic_ic among its properties, or remove the key"
                raise ScenarioError("sweep.choose", f"picks among the points that pass an audit; {cure}")
            if not _makes_markets(verb, scenario):
                runner.check_repeatable()
        checked.add(index)
        return runner

    indexes = track(range(len(points)), "Checking points", len(points))
    return kept_if_small(runner_at, indexes, lambda runner: runner.scenario)


def _makes_markets(verb: str, scenario: Scenario) -> bool:
    """The job then tries the user's code on those, and no failure on the scenario's own may end it."""
    return verb == "audit" and scenario.spec.audit.market == "worst"


def _sweep(verb: str, sweep: Sweep, runners: Sequence[Runner], dispatcher: Dispatcher) -> dict[str, Any]:
    from truthlab.analysis import versions

    parts = dispatcher.results(Remade(lambda each: Chunk(each, _packed, (verb,)), runners), divisible=True)
    points: list[dict[str, Any]] = []
    for (number, values, _), runner in zip(
        track(sweep.points, "Sweeping", len(runners)), runners, strict=True
    ):
        with at_point(number, values):
            packed, samples = next(parts)
        result = Result(verb, runner.scenario, json.loads(zlib.decompress(packed.tobytes()))).to_dict()
        if not points:
            first = samples
        figures = versions.beside(samples, first) if len(samples) else {}
        if verb == "run" and result["lost"] is None:  # all its realizations were truthful
            figures |= {key: result[key] for key in versions.FIGURES}
        if verb == "audit":
            figures["best_lie"] = versions.best_lie(result)
        points.append({"values": values, **figures, "result": result})
    body: dict[str, Any] = {"keys": sweep.keys, "points": points}
    if key := sweep.choose:
        chosen = max(requirements.passing(points), key=lambda i: points[i][key]["mean"], default=None)
        fresh = (versions.sample(runners[i], Purpose.EFFECTS) for i in (chosen or 0, 0))
        body |= {"chosen": chosen, "confirmed": None if chosen is None else versions.beside(*fresh)}
    return {"sweep": body}


def _packed(runner: Runner, verb: str) -> Arrays:
    """A point's whole analysis, and its samples of welfare and revenue, as a part."""
    from truthlab.analysis import versions

    packed = np.frombuffer(zlib.compress(json.dumps(_analyse(runner, verb)).encode()), np.uint8)
    return packed, np.empty(0) if verb == "compare" else versions.sample(runner)


def _analyse(runner: Runner, verb: str) -> dict[str, Any]:
    """A job that was cut short says where, so that its scenario gives the same result again."""
    steps = Steps(runner.scenario if verb in LIMITED else None)
    with steps.counted():
        body: dict[str, Any] = getattr(_analysis(verb), verb)(runner)
    if steps.cuts:
        scenario = runner.scenario.to_dict()
        body["scenario"] = scenario | {"audit": scenario["audit"] | steps.cuts}
    return body


def _analysis(verb: str) -> ModuleType:
    return importlib.import_module(f"truthlab.analysis.{ANALYSES[verb]}")
