"""Surveys one agent on one profile, by whichever method the scenario calls for."""

from dataclasses import replace

import numpy as np

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import exact, steps
from truthlab.analysis.audit.leads import EX_POST_IR, EX_POST_MONOTONE, INCENTIVES, ON_AVERAGE, Lead, Survey
from truthlab.analysis.audit.scan import Scan, Scanner
from truthlab.markets.portable import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.player import Player
from truthlab.scenarios.scenario import Scenario

FROZEN_DRAWS = 4  # of the coins, under which an exact audit enumerates the realizations
HINTS = 3  # realizations of each kind that are looked at again with more coins


def is_exhaustive(scenario: Scenario, agent: int) -> bool:
    """Whether every realization is played, with no coins left to sample."""
    enumerated = scenario.table is not None or scenario.spec.audit.method == "exact"
    return enumerated and not scenario.tosses_coins(agent)


def survey(player: Player, agent: int) -> Survey:
    """The agent's bids, each with its true capacity and, where it has one, with lower ones."""
    scenario, found = player.scenario, _of_bids(player, agent)
    if not scenario.mechanism.rule.takes_capacities:
        return found
    curves = {int(scenario.terms.capacities[agent]): found.curve}
    for capacity in bid_choice.lower_capacities(scenario, agent):
        lower = _of_bids(player.of(scenario.understating(capacity)), agent)
        curves[capacity] = lower.curve
        found.leads += [lead for lead in lower.leads if lead.case.name in INCENTIVES]
        found.approximate |= lower.approximate
        for name in INCENTIVES & lower.bounds.keys():
            found.bounds[name] = max(found.bounds[name], lower.bounds[name])
    found.curve = {key: np.concatenate([curve[key] for curve in curves.values()]) for key in found.curve}
    found.curve["capacity"] = np.repeat(list(curves), [len(curve["bid"]) for curve in curves.values()])
    return found


def _of_bids(player: Player, agent: int) -> Survey:
    scenario = player.scenario
    if not is_exhaustive(scenario, agent):
        return _sampled(player, agent)
    if scenario.table is None:
        return exact.survey(player, agent)
    draw = player.draws(Purpose.PLAY, 0, 1)
    if scenario.spec.audit.bids == "all":
        steps.check_reach(player, agent, draw)
        return steps.corners(next(steps.scans(player, agent, draw)).exactly())
    scanner = Scanner(player, agent, draw)
    return bid_choice.refined(scenario, agent, lambda bids: scanner.scan(bids).exactly())


def weigh(player: Player, hints: list[Lead]) -> list[Lead]:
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
        own = player.of(case.scenario)
        bids = np.union1d(bid_choice.first_bids(case.scenario, case.agent), [case.base, case.other])
        identity = (id(case.scenario), case.agent, np.asarray(case.realization).tobytes(), bids.tobytes())
        if hint.convicts and identity not in seen:
            seen.add(identity)
            count = min(max(case.scenario.spec.realizations // 16, 8), 256)
            draws = own.draws(Purpose.SCREEN, 0, count, case.realization)
            scan = Scan.of(own, case.agent, draws, bids)
            scans = (scan, _as_if_myerson(scan)) if case.scenario.mechanism.payment.coin_chance else (scan,)
            leads += [replace(x, hunch=True) for each in scans for x in each.suspects(case.realization)]
    return leads


def _sampled(player: Player, agent: int) -> Survey:
    scenario, audit = player.scenario, player.scenario.spec.audit
    hints, frozen = [], []
    if audit.method == "exact" and scenario.table is None:
        frozen = [exact.survey(player, agent, draw) for draw in range(FROZEN_DRAWS)]
        hints = [x for each in frozen for x in each.leads if x.case.name in ON_AVERAGE]

    draws = player.draws(Purpose.PLAY, 0, scenario.spec.realizations)
    scanner = Scanner(player, agent, draws)
    # Two limits each for the gain and the amount of every bid that any survey could try.
    tried = len(scenario.deviators) * (audit.profiles + 1) * bid_choice.possible_bids(scenario, agent)
    alpha = (1 - audit.confidence) / (2 * (tried + 1))
    every_bid = audit.bids == "all" and not frozen
    if every_bid:
        steps.check_reach(player, agent, draws)
    found = bid_choice.refined(scenario, agent, lambda bids: scanner.scan(bids).as_sample(alpha))
    scan = scanner.scan(found.curve["bid"])

    if not scenario.tosses_coins(agent):
        hints += scan.worst_draws()
    elif scenario.table is None:
        hints += scan.worst_draws(HINTS) + _as_if_myerson(scan).worst_draws(HINTS)
    else:
        hints += [lead for lead in scan.worst_draws() if lead.case.name == EX_POST_IR]
    if every_bid:
        hints += steps.add_every_bid(found, player, agent, draws)
    for each in frozen:
        found.frozen_draws += 1
        found.monotone_draws += not any(x.convicts for x in each.leads if x.case.name == EX_POST_MONOTONE)
    found.leads += weigh(player, hints)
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
