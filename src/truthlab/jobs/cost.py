"""How many rounds a job will play, and roughly how long that takes."""

import contextlib
import logging
import math
import time
from collections.abc import Sequence

import numpy as np

from truthlab.analysis import growth
from truthlab.analysis.audit import bids
from truthlab.analysis.audit.scan import MAX_SCAN
from truthlab.analysis.audit.surveys import is_exhaustive
from truthlab.analysis.deviations import sides
from truthlab.analysis.profiles import replications
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.model.player import Player
from truthlab.scenarios.scenario import Scenario

LONG_SECONDS = 10  # from which a job says what it will cost
SLOWEST = {"compiled": 1e-7, "mesa": 1e-5}  # seconds for an agent and a round: what settles that it is short
TRIAL_WORK = {"compiled": 200_000, "mesa": 10_000}  # agents x rounds in one timed play
TRIAL_SECONDS = 0.02
AUCTION_SECONDS = 3e-4  # that Mesa's agents spend between repeated auctions
POINT_SECONDS = {"audit": 0.3}  # spent on a scenario beyond its plays

log = logging.getLogger("truthlab")


def announce(verb: str, players: Sequence[Player], threads: int | None) -> None:
    """Say what a long job will cost, if anyone listens. `threads` are a cluster's."""
    if not log.isEnabledFor(logging.INFO):
        return
    counts = [rounds(verb, player) for player in players]
    besides = len(players) * POINT_SECONDS.get(verb, 0.01)
    work = (
        count * each.scenario.terms.agents * SLOWEST["compiled" if _is_compiled(each) else "mesa"]
        for each, count in zip(players, counts, strict=True)
    )
    if besides + sum(work) < LONG_SECONDS and all(each.scenario.is_plain() for each in players):
        return
    paces: dict[tuple[object, ...], float] = {}
    seconds = besides / (threads or 1)
    for player, count in zip(players, counts, strict=True):
        scenario, mechanism = player.scenario, player.scenario.mechanism
        kind = mechanism.rule.name, mechanism.payment.name, scenario.terms.agents, _is_compiled(player)
        if kind not in paces:
            paces[kind] = _pace(player, bids.GRID if verb == "audit" else 1)
        pace = paces[kind] + (not scenario.is_plain()) * AUCTION_SECONDS / scenario.terms.rounds
        spread = player.workers if _is_compiled(player) and scenario.is_plain() else 1
        seconds += count * pace / (threads or spread)
    if seconds >= LONG_SECONDS:
        points = f" over {len(players):,} points" * (len(players) > 1)
        further = " Following up leads adds to that." * (verb == "audit")
        log.info(f"About {_count(sum(counts))} rounds to play{points}: roughly {_time(seconds)}.{further}")


def rounds(verb: str, player: Player) -> int:
    """Those that are certain to be played. An audit adds to them as it follows leads."""
    scenario, spec = player.scenario, player.scenario.spec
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
    return int(profiles * replications(player) * length)


def check_audit(scenario: Scenario) -> None:
    """Refuse now what the survey of an agent would refuse when its turn came."""
    agent = scenario.deviators[0]
    plays = scenario.spec.realizations * len(bids.first_bids(scenario, agent))
    if plays > MAX_SCAN and not is_exhaustive(scenario, agent):
        raise ScenarioError("realizations", f"realizations x bids is past {MAX_SCAN:,}; lower either")


def _surveyed(scenario: Scenario, agent: int) -> int:
    """The plays of one agent's bids."""
    finer = bids.is_open(scenario) * bids.REFINEMENTS * (2 * bids.FINER - 1)
    lies = (1 + len(bids.first_bids(scenario, agent)) + finer) * len(sides(scenario))
    draws = 1 if is_exhaustive(scenario, agent) else scenario.spec.realizations
    return (
        lies * draws * (1 + len(bids.lower_capacities(scenario, agent))) * (1 + scenario.spec.audit.profiles)
    )


def _is_compiled(player: Player) -> bool:
    by_round = any(each.each_round or each.withholds for each in player.scenario.strategies)
    return player.driver.name == "compiled" and not by_round


def _pace(player: Player, plays_per_draw: int) -> float:
    """Seconds a round on one core, from a few short plays."""
    driver = "compiled" if _is_compiled(player) else "mesa"
    scenario = player.scenario.with_types(player.scenario.types)
    agents, work = scenario.terms.agents, TRIAL_WORK[driver]
    with contextlib.suppress(ScenarioError):  # fixed rewards, and some rules, need all of their rounds
        scenario = scenario.alone(rounds=min(scenario.terms.rounds, max(work // agents, 2 * agents)))
    if agents * scenario.terms.rounds > 100 * work:
        return SLOWEST[driver] * agents / 10
    trial, plays = Player(scenario, driver, workers=1), 1
    market = scenario.market
    while True:
        draws = trial.draws(Purpose.PROBE, 0, plays).take(np.arange(plays) // plays_per_draw)
        profiles = np.tile(scenario.types, (plays, 1))
        profiles[:, 0] = np.resize(np.linspace(market.hi, market.lo, plays_per_draw), plays)
        began = time.process_time()
        with contextlib.suppress(ScenarioError):  # the job itself will report a plug-in's fault
            trial.play(draws, profiles, trial.request())
        spent = time.process_time() - began
        # The first play also loads code.
        if plays > 1 and (spent > TRIAL_SECONDS or plays * agents > 100_000):
            return spent / (plays * scenario.terms.rounds)
        plays *= 4


def _count(number: int) -> str:
    for size, word in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if number >= size:
            return f"{_two_digits(number / size)} {word}"
    return _two_digits(number)


def _time(seconds: float) -> str:
    for size, unit in ((86_400, "days"), (3_600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{_two_digits(round(seconds / size))} {unit}"
    return f"{_two_digits(seconds)} seconds"


def _two_digits(number: float) -> str:
    return f"{round(number, 1 - math.floor(math.log10(number))):,.10g}"
