"""Traces a fault to the plug-in's file, line and round."""

import contextlib
import shlex
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.mechanisms.external.batch import INDEPENDENCE
from truthlab.mechanisms.external.program import ProgramRule
from truthlab.mechanisms.external.rule import BatchRule
from truthlab.mechanisms.user_code import UserCode, ignoring_faults
from truthlab.scenarios.scenario import Scenario

T = TypeVar("T")


def mechanism_plugins(scenario: Scenario) -> dict[Any, str]:
    """The user's functions that run during a play, each with the key that names it."""
    rule, payment = scenario.mechanism.rule, scenario.mechanism.payment
    return {
        **dict.fromkeys(rule.plugin_functions, "mechanism.allocation"),
        **dict.fromkeys(payment.plugin_functions, "mechanism.payment"),
        **dict.fromkeys(scenario.rewards.plugin_functions, "rewards.context.basis"),
    }


def all_plugins(scenario: Scenario) -> dict[Any, str]:
    def of(strategies: Iterable[Any], key: str) -> dict[Any, str]:
        return {function: key for each in strategies for function in each.plugin_functions}

    strategies = of(scenario.tried_strategies, "strategies")
    return mechanism_plugins(scenario) | strategies | of(scenario.strategies, "agents.strategy")


def users_code(scenario: Scenario) -> UserCode:
    made_by = getattr(scenario.mechanism.rule, "made_by", None)
    return UserCode(*all_plugins(scenario), *filter(None, [made_by]))


def seeds_itself(scenario: Scenario, generator: str) -> ScenarioError:
    function, key = next(iter(all_plugins(scenario).items()))
    cure = "draw from the rng that it is given, or seed from that, as in seed=int(rng.integers(2**31))"
    if scenario.mechanism.rule.compiles:
        cure = "take randomness from auction.coin or me.coin"
    problem = f"every play draws the same random numbers, from {generator}"
    return ScenarioError(key, f"{function.__code__.co_filename}: {problem}; {cure}")


def played_two_ways(scenario: Scenario, t: int | None = None) -> ScenarioError:
    """No lie can be paired with the truth if plug-ins have coins of their own, or state between plays."""
    plugins, rule = all_plugins(scenario), scenario.mechanism.rule
    places = {each.__code__.co_filename for each in plugins}
    where = ", ".join(sorted(places)) + (f", round {t}" if t else "")
    cure = "take randomness from auction.coin or me.coin, and keep state in auction.memory"
    if not rule.compiles:
        code = rule.plugin_functions[0].__code__
        where = _where(scenario, code.co_filename, code.co_firstlineno, t or scenario.terms.rounds)
        cure = "keep no state between plays, and take randomness from the rng or seed that it is given"
    problem = "the same play went two ways"
    if isinstance(rule, BatchRule):
        problem, cure = "a play depends on the rest of its batch, or on an earlier one", INDEPENDENCE
    return ScenarioError(next(iter(plugins.values())), f"{where}: {problem}; {cure}")


def hides_state(scenario: Scenario) -> ScenarioError:
    function, key = next(iter(mechanism_plugins(scenario).items()))
    return ScenarioError(
        key,
        f"{function.__code__.co_filename} keeps state outside auction.memory, and an exact audit of this "
        'size has to merge states; keep it there, use fewer rounds, or use method = "sample"',
    )


def guarded(scenario: Scenario, attempt: Callable[[], T], current_round: Callable[[], int]) -> T:
    """Run `attempt`, which must do the same if run again, and blame a fault on the plug-in."""
    with blamed(scenario, current_round, attempt):
        return attempt()


@contextlib.contextmanager
def blamed(
    scenario: Scenario, current_round: Callable[[], int], again: Callable[[], Any] | None = None
) -> Iterator[None]:
    # Compiled plug-ins raise on a division by zero, where NumPy's scalars would only warn.
    strict: Any = "raise" if scenario.mechanism.rule.compiles else None
    try:
        with np.errstate(divide=strict, invalid=strict):
            yield
    except (ScenarioError, KeyboardInterrupt):
        raise
    except BaseException as error:
        plugins = {function.__code__: key for function, key in all_plugins(scenario).items()}
        if not plugins:
            raise
        t, is_program = current_round(), isinstance(scenario.mechanism.rule, ProgramRule)
        key, file, line = _last_to_return(None if is_program else again, plugins)
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno or line for f in reversed(frames) if f.filename == file), line)
        kind = "" if is_program else f"{type(error).__name__}: "
        fields = getattr(error.obj, "_fields", None) if isinstance(error, AttributeError) else None
        cure = f"; it has {', '.join(fields)}" if fields else ""
        raise ScenarioError(key, f"{_where(scenario, file, line, t)}: {kind}{error}{cure}") from error


def _where(scenario: Scenario, file: str, line: int, t: int) -> str:
    rule = scenario.mechanism.rule
    place = shlex.join(rule.options["command"]) if isinstance(rule, ProgramRule) else f"{file}, line {line}"
    return f"{place}, {f'round {t}' if t else 'before round 1'}"


def _last_to_return(attempt: Callable[[], Any] | None, plugins: dict[Any, str]) -> tuple[str, str, int]:
    """Where a plug-in last stopped. No traceback shows the line that returned a bad value."""
    code = next(iter(plugins))
    stop = plugins[code], code.co_filename, code.co_firstlineno

    def watch(frame: FrameType, event: str, _: Any) -> None:
        nonlocal stop
        frame = (
            frame.f_back if event == "call" and frame.f_back else frame
        )  # `play` stops at a call of `award`
        if event in ("call", "return") and frame.f_code in plugins:
            stop = plugins[frame.f_code], frame.f_code.co_filename, frame.f_lineno

    if sys.getprofile():  # the user's own profiler could not be put back
        return stop
    sys.setprofile(watch)
    try:
        with ignoring_faults():  # the fault that is being traced
            attempt and attempt()
    finally:
        sys.setprofile(None)
    return stop
