"""Surveys one agent on one profile, by whichever method the scenario calls for."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import exact, steps
from truthlab.analysis.audit.evidence import (
    EX_POST_IR,
    EX_POST_MONOTONE,
    INCENTIVES,
    ON_AVERAGE,
    STOCHASTIC_IC,
    STOCHASTIC_MONOTONE,
    Evidence,
    Findings,
)
from truthlab.analysis.audit.scan import Scan, Scanner
from truthlab.analysis.audit.truths import Truths
from truthlab.analysis.racing import all_within, tolerated
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations.capacity import understating

FROZEN_DRAWS = 4  # of the coins, under which an exact audit enumerates the realizations
HINTS = 3  # realizations of each kind that are looked at again with more coins


class Stake(Enum):
    """What hangs on an agent's best lie, and so how many further samples it is worth."""

    VERDICT = auto()
    ROW = auto()  # only its own limits in the table, since another agent's lie is shown to pay
    NONE = auto()  # a further profile has no rows


def is_exhaustive(scenario: Scenario, agent: int) -> bool:
    """Whether every realization is played, with no coins left to sample."""
    enumerated = scenario.table is not None or scenario.spec.audit.method == "exact"
    return enumerated and not scenario.tosses_coins(agent)


def survey(runner: Runner, agent: int, stake: Stake, truths: Truths | None) -> Findings:
    """The agent's bids, each with its true capacity and, where it has one, with lower ones."""
    scenario, found = runner.scenario, _of_bids(runner, agent, stake, truths)
    if not scenario.mechanism.rule.takes_capacities:
        return found
    curves = {int(scenario.terms.capacities[agent]): found.curve}
    for capacity in bid_choice.lower_capacities(scenario, agent):
        lower = _of_bids(runner.of(scenario.lying(understating(capacity))), agent, stake)
        found.races += lower.races
        for name in INCENTIVES & lower.within.keys():
            found.within[name] = all_within([found.within[name], lower.within[name]])
        curves[capacity] = lower.curve
        found.leads += [lead for lead in lower.leads if lead.case.name in INCENTIVES]
        found.approximate |= lower.approximate
        for name in INCENTIVES & lower.bounds.keys():
            found.bounds[name] = max(found.bounds[name], lower.bounds[name])
    found.curve = {key: np.concatenate([curve[key] for curve in curves.values()]) for key in found.curve}
    found.curve["capacity"] = np.repeat(list(curves), [len(curve["bid"]) for curve in curves.values()])
    return found


def _of_bids(runner: Runner, agent: int, stake: Stake, truths: Truths | None = None) -> Findings:
    scenario = runner.scenario
    if not is_exhaustive(scenario, agent):
        return _sampled(runner, agent, stake, truths)
    if scenario.table is None:
        found = exact.survey(runner, agent)
        order = found.curve["bid"].argsort()
        won = np.interp(scenario.types[agent], found.curve["bid"][order], found.curve["won"][order])
        for name, truthful in ((STOCHASTIC_IC, found.truthful_utility), (STOCHASTIC_MONOTONE, won)):
            found.within[name] = all(
                x.gain <= tolerated(scenario, truthful) for x in found.leads if x.case.name == name
            )
        return found
    draw = runner.draws(Purpose.PLAY, 0, 1)
    if scenario.spec.audit.bids == "all":
        steps.check_reach(runner, agent, draw)
        return steps.corners(next(steps.scans(runner, agent, draw)).exactly())
    scanner = Scanner(runner, agent, draw)
    return bid_choice.refined(scenario, agent, lambda bids: scanner.scan(bids).exactly(), Findings.means)


def weigh(runner: Runner, hints: list[Evidence]) -> list[Evidence]:
    """Turn what single draws showed into leads.

    Without coins, and for a loss, one draw is proof. Otherwise it only points to a realization,
    on which every bid is then averaged over other coins.
    """
    leads, seen = [], set()
    for hint in hints:
        case = hint.case
        if case.name == EX_POST_IR or not case.scenario.tosses_coins(case.agent):
            leads.append(hint)
            continue
        own = runner.of(case.scenario)
        bids = np.union1d(bid_choice.first_bids(case.scenario, case.agent), [case.base, case.other])
        identity = (id(case.scenario), case.agent, np.asarray(case.realization).tobytes(), bids.tobytes())
        if hint.convicts and identity not in seen:
            seen.add(identity)
            count = min(max(case.scenario.spec.realizations // 16, 8), 256)
            draws = own.draws(Purpose.SCREEN, 0, count, case.realization)
            scan = Scan.of(own, case.agent, draws, bids)
            scans = (scan, _as_if_myerson(scan)) if case.scenario.mechanism.payment.coin_chance else (scan,)
            leads += [
                replace(x, cherry_picked=True) for each in scans for x in each.suspects(case.realization)
            ]
    return leads


def _sampled(runner: Runner, agent: int, stake: Stake, truths: Truths | None) -> Findings:
    scenario, audit = runner.scenario, runner.scenario.spec.audit
    hints, frozen = [], []
    if audit.method == "exact" and scenario.table is None:
        frozen = [exact.survey(runner, agent, draw) for draw in range(FROZEN_DRAWS)]
        hints = [x for each in frozen for x in each.leads if x.case.name in ON_AVERAGE]

    draws = runner.draws(Purpose.PLAY, 0, scenario.spec.realizations)
    scanner = Scanner(runner, agent, draws)
    risk = (1 - audit.confidence) / (len(scenario.deviators) * (audit.profiles + 1))
    every_bid = audit.bids == "all" and not frozen
    if every_bid:
        steps.check_reach(runner, agent, draws)
    scan = bid_choice.refined(scenario, agent, scanner.scan, lambda each: each.for_means().gains.mean(axis=0))
    race = scan.race(runner, risk, bid_choice.possible_bids(scenario, agent), truths)
    if scenario.table is None and STOCHASTIC_IC in (audit.properties or [STOCHASTIC_IC]):
        if stake is not Stake.NONE:
            race.find_best(scenario, is_decided=stake is Stake.ROW)
        if audit.tolerance is not None:
            race.meet_tolerance(scenario)
    found = scan.as_sample(race)
    if (
        scenario.table is None
        and audit.tolerance is not None
        and STOCHASTIC_MONOTONE in (audit.properties or ())
    ):
        most = effort.on_a_lead(scenario)
        while found.within[STOCHASTIC_MONOTONE] is None and race.counts.min() < most:
            race.extend(np.arange(len(scan.bids)), min(most, 2 * int(race.counts.min())))
            found = scan.as_sample(race)

    if not scenario.tosses_coins(agent):
        hints += scan.worst_draws()
    elif scenario.table is None:
        hints += scan.worst_draws(HINTS) + _as_if_myerson(scan).worst_draws(HINTS)
    else:
        hints += [lead for lead in scan.worst_draws() if lead.case.name == EX_POST_IR]
    if every_bid:
        hints += steps.add_every_bid(found, runner, agent, draws)
    for each in frozen:
        found.frozen_draws += 1
        found.monotone_draws += not any(x.convicts for x in each.leads if x.case.name == EX_POST_MONOTONE)
    found.leads += weigh(runner, hints)
    return found


def _as_if_myerson(scan: Scan) -> Scan:
    """The scan with the utilities that Myerson's payments would give.

    Amounts vary far less from coin to coin than rebates do, so they point better to a lie.
    """
    market, order = scan.scenario.market, np.argsort(scan.bids, kind="stable")
    bids, amounts = scan.bids[order], scan.played.amount[:, order]
    strips = (amounts[:, 1:] + amounts[:, :-1]) / 2 * np.diff(bids)
    areas: Floats = np.column_stack([np.zeros(len(amounts)), strips.cumsum(axis=1)])
    utility = market.sign * ((scan.bids[0] - bids) * amounts + areas)
    played = scan.played._replace(utility=utility[:, np.argsort(order)])
    return replace(scan, played=played)
