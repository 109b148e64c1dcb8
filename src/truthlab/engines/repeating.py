"""Checks that a user's code plays one case one way. Otherwise no lie can be paired with the truth."""

import contextlib
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from truthlab.engines.cost import SECOND, cost
from truthlab.engines.reference import bids_of
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose, children
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.mechanisms.external.program import ProgramRule
from truthlab.mechanisms.external.rule import BatchRule
from truthlab.mechanisms.external.shared_state import put_back
from truthlab.mechanisms.external.watching import Watch
from truthlab.mechanisms.user_code import UserCode
from truthlab.model.faults import all_plugins, played_two_ways, seeds_itself, users_code
from truthlab.model.plays import Draws, Outcomes, Request
from truthlab.scenarios.scenario import Scenario

if TYPE_CHECKING:
    from truthlab.engines.runner import Runner

MOST_PLAYS, MOST_ROUNDS = 16, 10_000  # for each look at whether a plug-in repeats itself
SHARE, FEWEST_ROUNDS = 0.01, 64  # of a job's rounds, for each look at a class or a program
SEEDS = 4  # that must all give one stream, since two may do so by chance


def probe(runner: "Runner") -> bytes:
    """What the plug-ins, if there are any, make of a few plays."""
    if not all_plugins(runner.scenario):
        return b""
    draws, bids, request = _sample(runner)
    out = runner.play_here(draws, bids, request)
    return out.ledgers.tobytes() + out.signatures.tobytes() + _stated(runner.scenario, draws)


def check(runner: "Runner") -> None:
    """Before a job, on the truthful bids."""
    scenario, rule = runner.scenario, runner.scenario.mechanism.rule
    if not all_plugins(scenario):
        return
    draws, bids, request = _sample(runner)
    if not rule.compiles:
        if _stated(scenario, draws) != _stated(scenario, draws):
            raise played_two_ways(scenario)
        checked = scenario.catalogue.once("checked afresh", set)  # a sweep has many points of one rule
        (check_plays if type(rule) in checked else _check_afresh)(runner, draws, bids, request)
        checked.add(type(rule))
        if isinstance(rule, BatchRule):  # it may pool its rows only late, as at a daily update
            _check_rows(runner, draws, bids, runner.request())
        return
    if probe(runner) != probe(runner):
        logged = request._replace(log=True)
        first, second = (runner.play_here(draws, bids, logged) for _ in range(2))
        raise played_two_ways(scenario, _parting(first, second))
    if UserCode(*all_plugins(scenario)).names_randomness:
        _check_streams(runner.in_mesa(), draws, bids, request._replace(stops=_first_rounds(scenario)))


def check_plays(runner: "Runner", draws: Draws, bids: Floats, request: Request) -> None:
    """Refuse a class or program whose plays depend on those before, or on unexpected coins."""
    scenario, logged, backwards = runner.scenario, request._replace(log=True), slice(None, None, -1)
    if isinstance(scenario.mechanism.rule, BatchRule):
        _check_rows(runner, draws, bids, request)
        return _check_streams(runner, draws, bids, request._replace(stops=_first_rounds(scenario)))
    is_program = isinstance(scenario.mechanism.rule, ProgramRule)
    first = runner.play_here(draws, bids, logged)
    if not is_program:
        _check_streams(runner, draws, bids, request)
    if t := _parting(first, runner.play_here(draws.take(backwards), bids[backwards], logged).take(backwards)):
        raise played_two_ways(scenario, t)
    if scenario.tosses_coins():
        return None
    reseeded = draws._replace(coins=children(int(draws.coins[0]), 0, draws.size))
    if t := _parting(first, runner.play_here(reseeded, bids, logged)):
        if is_program:
            raise ScenarioError(
                "mechanism.coins", f"is false, but round {t} changes with the seed; remove it"
            )
        raise UndeclaredError("mechanism.coins")
    return None


def _check_rows(runner: "Runner", draws: Draws, bids: Floats, request: Request) -> None:
    """Refuse a batch in which the first of these plays goes otherwise alone than behind some others."""
    scenario, logged = runner.scenario, request._replace(log=True)
    others, among = (
        runner.draws(Purpose.PROBE, MOST_PLAYS, MOST_PLAYS + 4),
        draws.take(np.zeros(5, dtype=int)),
    )
    among.coins[:4] = others.coins
    if not len(draws.tables):
        among.realizations[:4] = others.realizations
    rivals = [scenario.types, *(_other_bids(scenario, share) for share in (0.2, 0.5, 0.9))]
    last = runner.play_here(among, np.vstack([*rivals, bids[0]]), logged).take(slice(4, 5))
    # A product of matrices may round by their size.
    if t := _parting(runner.play_here(draws.one(0), bids[:1], logged), last, rounding=1e-5):
        raise played_two_ways(scenario, t)


def _check_afresh(runner: "Runner", draws: Draws, bids: Floats, request: Request) -> None:
    """`check_plays`, and refuse one that remembers its first play for good, which repeats cannot show."""
    scenario, others = runner.scenario, _other_bids(runner.scenario, 0.9)[None]
    made = getattr(scenario.mechanism.rule, "made_by", None)
    play, second = (draws.one(0), others, request._replace(log=True)), None
    with put_back(made):
        check_plays(runner, draws, bids, request)
        # The job may never make the other bids, so a fault at them is no reason to stop it.
        with contextlib.suppress(ScenarioError):
            second = runner.play_here(*play)
    if second is None:
        return
    with put_back(made), contextlib.closing(scenario.catalogue.afresh()) as catalogue:
        try:
            first = runner.of(Scenario(scenario.spec, catalogue, scenario.source)).play_here(*play)
        except ScenarioError:
            return
    if t := _parting(first, second):
        raise played_two_ways(scenario, t)


def _other_bids(scenario: Scenario, share: float) -> Floats:
    """The types in the opposite order. Nobody crosses a reserve."""
    market, types = scenario.market, scenario.types
    admitted = (market.lowest <= types) & (types <= market.highest)
    return np.where(admitted, market.lowest + share * (market.highest - types), types)


def _check_streams(runner: "Runner", draws: Draws, bids: Floats, request: Request) -> None:
    """Refuse a stream of random numbers that every seed shares. An audit would take its coins as fixed."""
    scenario, seeds = runner.scenario, children(int(draws.coins[0]), 0, SEEDS)
    held = scenario.catalogue.once(("held", *all_plugins(scenario)), lambda: users_code(scenario).opaque)

    def watched(number: int) -> Watch:
        draw = draws.one(0)._replace(coins=seeds[number : number + 1])
        return Watch(held).over(partial(runner.play_here, draw, bids[:1], request), int(seeds[number]))

    first = watched(0)
    if first.has_idle and request.stops[-1] < scenario.terms.rounds:  # it may be for later rounds
        request = runner.request()
        first = watched(0)
    fixed = first.drawn
    for number in range(1, SEEDS):
        if fixed:
            fixed = {stream: name for stream, name in watched(number).drawn.items() if stream in fixed}
    for name in fixed.values():
        raise seeds_itself(scenario, name)
    if first.drawn and not (scenario.mechanism.rule.compiles or scenario.tosses_coins()):
        raise UndeclaredError("mechanism.coins")


def _sample(runner: "Runner") -> tuple[Draws, Floats, Request]:
    """A few truthful plays. A class's may stop early, but a program is always told a whole play."""
    scenario, request = runner.scenario, runner.request()
    terms, rule = scenario.terms, scenario.mechanism.rule
    plays = min(MOST_PLAYS, MOST_ROUNDS // terms.rounds, SECOND // 50 // cost(scenario))
    if not rule.compiles:
        plays = min(plays, int(SHARE * scenario.realizations))
    if not (rule.compiles or isinstance(rule, ProgramRule)):
        request = request._replace(stops=_first_rounds(scenario))
    draws = runner.draws(Purpose.PROBE, 0, max(1, plays))
    return draws, np.tile(scenario.types, (draws.size, 1)), request


def _first_rounds(scenario: Scenario) -> Ints:
    """A batch takes about as long over one play as over all of a job's, so it gets the fewest."""
    rounds = scenario.terms.rounds
    share = 0 if isinstance(scenario.mechanism.rule, BatchRule) else SHARE * scenario.realizations
    return np.array([min(rounds, max(FEWEST_ROUNDS, int(share * rounds)))])


def _stated(scenario: Scenario, draws: Draws) -> bytes:
    seats = [*enumerate(scenario.strategies), *((0, each) for each in scenario.tried_strategies)]
    return b"".join(bids_of(scenario, agent, s, draws.coins).tobytes() for agent, s in seats if s.is_plain)


def _parting(first: Outcomes, second: Outcomes, rounding: float = 0.0) -> int | None:
    """The first round in which some logged plays differ."""
    agree: Any = partial(np.isclose, rtol=rounding, atol=0.0, equal_nan=True)
    differs = ((first.winners != second.winners) | ~agree(first.awards, second.awards).all(axis=3)).any(
        axis=(0, 2)
    )
    differs[-1] |= not agree(first.ledgers, second.ledgers).all()
    return int(differs.argmax()) + 1 if differs.any() else None
