"""Gives a scenario the fastest engine that serves it."""

import logging
import re
import warnings
from pathlib import Path

from truthlab.engines import batched, loop
from truthlab.engines.compiled.engine import CompiledEngine
from truthlab.engines.compiled.lazy import jit_is_disabled
from truthlab.engines.reference import ModelEngine
from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.external.rule import BatchRule
from truthlab.model.faults import mechanism_plugins
from truthlab.scenarios.scenario import Scenario

ENGINES = ("auto", "mesa", "compiled")
LONG_MEMORY = 50  # rows


class SlowPluginWarning(UserWarning):
    """A plug-in runs in the Mesa model because Numba cannot compile it."""


def pick(scenario: Scenario, asked: str, workers: int) -> ModelEngine:
    if asked not in ENGINES:
        raise ScenarioError("engine", f"{asked!r} is unknown; {suggest(asked, ENGINES)}")
    if asked == "mesa":
        return ModelEngine(scenario)
    if not scenario.mechanism.rule.compiles:
        if asked == "compiled":
            raise ScenarioError("engine", "a class or a program is not compiled; use auto or mesa")
        if isinstance(scenario.mechanism.rule, BatchRule) and batched.serves(scenario):
            return batched.BatchEngine(scenario)
        return loop.LoopEngine(scenario) if loop.serves(scenario) else ModelEngine(scenario)
    if jit_is_disabled():
        notice = "NUMBA_DISABLE_JIT is set, so rules run in the Mesa model, which is far slower."
        scenario.catalogue.once("no jit", lambda: logging.getLogger("truthlab").info(notice))
        return ModelEngine(scenario)
    if not (plugins := mechanism_plugins(scenario)):
        return CompiledEngine(scenario, workers, lazy=asked == "auto" and _may_be_interpreted(scenario))
    problem = scenario.catalogue.once(("compiles", *plugins), lambda: _why_not_compiled(scenario, asked))
    return ModelEngine(scenario) if problem else CompiledEngine(scenario, workers)


def _may_be_interpreted(scenario: Scenario) -> bool:
    """A long memory is slow to copy."""
    rule = scenario.mechanism.rule
    return rule.rounds_alike and rule.memory_rows <= LONG_MEMORY


def _why_not_compiled(scenario: Scenario, asked: str) -> str:
    from truthlab.engines.compiled.compiler import REFUSALS

    plugins = mechanism_plugins(scenario)
    try:
        CompiledEngine(scenario, 1).plain.prepare()
    except REFUSALS as error:
        files = ", ".join(sorted({Path(each.__code__.co_filename).name for each in plugins}))
        problem = f"Numba cannot compile {files} ({_reason(error)})"
        if asked == "compiled":
            raise ScenarioError(
                next(iter(plugins.values())), f"{problem}; use --engine auto or mesa"
            ) from error
        warnings.warn(
            f"{problem}, so it runs in the Mesa model, which is far slower", SlowPluginWarning, stacklevel=2
        )
        return problem
    return ""


def _reason(error: Exception) -> str:
    """The telling line of one of Numba's long messages."""
    lines = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()
    telling = (line.strip() for line in lines if line.strip() and not line.startswith("Failed in"))
    return next(telling, type(error).__name__)[:120].rstrip(".:")
