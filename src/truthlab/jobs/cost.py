"""How many rounds a job will play, and roughly how long that takes."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from truthlab.analysis import growth
from truthlab.analysis.audit import bids
from truthlab.analysis.audit.methods import is_exhaustive
from truthlab.analysis.audit.scan import MAX_SCAN
from truthlab.analysis.deviations import sides
from truthlab.analysis.profiles import replications
from truthlab.engines.compiled import history
from truthlab.engines.compiled.lanes import layout
from truthlab.engines.runner import BATCH_NUMBERS, Runner
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.report.sentences import duration
from truthlab.scenarios.scenario import Scenario

MAX_PROFILED = 1_000_000  # profiles x agents, each of which an audit keeps in memory
LONG_SECONDS = 10  # from which a job says what it will cost
SLOWEST = {"compiled": 1e-7, "mesa": 1e-5}  # seconds for an agent and a round
TRIAL_WORK = {"compiled": 200_000, "mesa": 10_000}  # agents x rounds in one timed play
AUCTION_SECONDS = 3e-4  # that Mesa's agents spend between repeated auctions
POINT_SECONDS = {"audit": 0.3}  # spent on a scenario beyond its plays

log = logging.getLogger("truthlab")


def announce(verb: str, runners: Sequence[Runner], threads: int | None) -> None:
    """Say what a long job will cost, if anyone listens. `threads` are a cluster's."""
    if not log.isEnabledFor(logging.INFO):
        return
    counts = [rounds(verb, runner) for runner in runners]

    def seconds(pace: Callable[[Runner], float]) -> float:
        paces: dict[tuple[object, ...], float] = {}
        total = 0.0
        for runner, count in zip(runners, counts, strict=True):
            scenario, mechanism = runner.scenario, runner.scenario.mechanism
            kind = mechanism.rule.name, mechanism.payment.name, scenario.terms.agents, _kind(runner)
            if kind not in paces:
                paces[kind] = pace(runner)
            each = paces[kind] + (not scenario.is_plain()) * AUCTION_SECONDS / scenario.terms.rounds
            total += (POINT_SECONDS.get(verb, 0.01) + count * each) / (threads or _cores(runner))
        return total

    # A class gets few realizations, so most of its audit goes to following up leads.
    follows_far = verb == "audit" and not runners[0].scenario.mechanism.rule.compiles
    # Each guess is dearer than the last, and is made only if the job still looks long.
    for pace in (_slowest, partial(_timed, verb == "audit")):
        if (guess := seconds(pace)) < LONG_SECONDS / (3 if follows_far else 1):
            return
    points = f" over {len(runners):,} points" * (len(runners) > 1)
    more = "can take several times" if follows_far else "adds to"
    further = f" Following up leads {more} that." * (verb == "audit")
    wait = duration(float(f"{guess:.2g}"))
    log.info(f"About {_count(sum(counts))} rounds to play{points}: roughly {wait}.{further}")


def rounds(verb: str, runner: Runner) -> int:
    """Those that are certain to be played. An audit adds to them as it follows leads."""
    scenario, spec = runner.scenario, runner.scenario.spec
    profiles, length = 1, spec.rounds * (spec.auctions or 1)
    if verb == "audit":
        scenario = scenario.as_one_auction()
        return sum(_surveyed(scenario, agent) for agent in scenario.deviators) * spec.rounds
    if verb == "compare" and spec.compare:
        profiles = 1 + len(spec.compare.strategies)
    if verb == "game" and spec.game:
        profiles = len(spec.game.strategies) ** len(spec.game.agents)
    if verb == "regret":
        profiles = len((spec.regret and spec.regret.mechanisms) or [spec.mechanism])
        length = sum(growth.horizons_of(scenario)) * (spec.auctions or 1)
        profiles *= 1 + bool(spec.regret and spec.regret.audit) * bids.GRID * len(scenario.deviators)
    return int(profiles * replications(runner) * length)


def check_audit(scenario: Scenario) -> None:
    """Refuse now what the survey of an agent would refuse when its turn came."""
    if (scenario.spec.audit.profiles + 1) * scenario.terms.agents > MAX_PROFILED:
        fits = MAX_PROFILED // scenario.terms.agents - 1
        raise ScenarioError(
            "audit.profiles", f"profiles x agents is past {MAX_PROFILED:,}; make it at most {fits}"
        )
    agent = scenario.deviators[0]
    plays = scenario.spec.realizations * len(bids.first_bids(scenario, agent))
    if plays > MAX_SCAN and not is_exhaustive(scenario, agent):
        raise ScenarioError("realizations", f"realizations x bids is past {MAX_SCAN:,}; lower either")


def _surveyed(scenario: Scenario, agent: int) -> int:
    """The plays of one agent's bids."""
    finer = bids.is_open(scenario) * bids.REFINEMENTS * (2 * bids.FINER - 1)
    first = {scenario.types[agent], *bids.first_bids(scenario, agent)}
    lies = (len(first) + finer) * len(sides(scenario))
    draws = 1 if is_exhaustive(scenario, agent) else scenario.spec.realizations
    return (
        lies * draws * (1 + len(bids.lower_capacities(scenario, agent))) * (1 + scenario.spec.audit.profiles)
    )


def _kind(runner: Runner) -> str:
    return "compiled" if runner.engine.compiles_plays else "mesa"


def _cores(runner: Runner) -> int:
    """How many of this machine's a long job keeps busy."""
    scenario = runner.scenario
    if _kind(runner) == "compiled" and scenario.is_plain():
        return runner.workers
    return 1 if scenario.catalogue.given else min(runner.workers, scenario.spec.realizations)


def _slowest(runner: Runner) -> float:
    scenario = runner.scenario
    return max(SLOWEST[_kind(runner)], 1e-8 * scenario.mechanism.rule.effort) * scenario.terms.agents


def _timed(of_lies: bool, runner: Runner) -> float:
    """Seconds a round on one core, from enough short plays to get the kernel that the job will."""
    engine, scenario = _kind(runner), runner.scenario.with_types(runner.scenario.types)
    market, agents, work = scenario.market, scenario.terms.agents, TRIAL_WORK[engine]
    with contextlib.suppress(ScenarioError):  # fixed rewards, and some rules, need all of their rounds
        scenario = scenario.alone(rounds=min(scenario.terms.rounds, max(work // agents, 2 * agents)))
    cells = agents * scenario.terms.rounds
    if cells > 100 * work:
        return _slowest(runner) / 10
    work = max(cells, work // scenario.mechanism.rule.effort) if scenario.mechanism.rule.effort > 1 else work
    trial = Runner(scenario, runner.asked, workers=1)

    def pace(plays: int) -> float:
        each = bids.GRID if of_lies else 1
        draws = trial.draws(Purpose.PROBE, 0, plays).take(np.arange(plays) // each)
        profiles = np.tile(scenario.types, (plays, 1))
        profiles[:, 0] = np.resize(np.linspace(market.hi, market.lo, each), plays)
        began = time.process_time()
        with contextlib.suppress(ScenarioError):  # the job itself will report a plug-in's fault
            trial.play(draws, profiles, trial.request(0, only=[0] if of_lies else []))
        return (time.process_time() - began) / (plays * scenario.terms.rounds)

    if engine == "compiled":
        in_lanes = runner.scenario.is_plain() and layout.fits(scenario)
        work = (history.LANES_IN_ONE_CALL if in_lanes else history.COMPILING) // 2
    plays = math.ceil(min(2 * work / cells, BATCH_NUMBERS / 4 / agents))
    return min(pace(plays), pace(plays))  # the first may load or compile code


def _count(number: int) -> str:
    for size, word in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if number >= size:
            return f"{_two_digits(number / size)} {word}"
    return _two_digits(number)


def _two_digits(number: float) -> str:
    return f"{round(number, 1 - math.floor(math.log10(number))):,.10g}"
