"""Surveys every bid on given realizations, piece by piece."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from truthlab.analysis.audit.bids import ends_of_pieces
from truthlab.analysis.audit.evidence import EX_POST, EX_POST_MONOTONE, Evidence, Findings, strongest
from truthlab.analysis.audit.scan import Scan
from truthlab.analysis.deviations import Deviations
from truthlab.engines import pieces
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.model.plays import TAILS, Draws
from truthlab.progress import track

BATCH = 32
MAX_COMMON_BIDS = 2_000


def check_reach(runner: Runner, agent: int, draws: Draws) -> None:
    bids, request = runner.own_bids(draws.size), runner.request(agent, TAILS)
    pieces.check_reach(runner.scenario, runner.play, draws, bids, request, "audit.bids")


def scans(runner: Runner, agent: int, draws: Draws) -> Iterator[Scan]:
    """For each draw, a scan of both ends of every piece."""
    scenario, request = runner.scenario, runner.request(agent, TAILS)
    firsts = range(0, draws.size, BATCH)
    for first in track(firsts, "Covering every bid", len(firsts)):
        batch = draws.take(slice(first, first + BATCH))
        cut = pieces.cut(scenario, runner.lying(agent).play, batch, runner.own_bids(batch.size), request)
        for row, (starts, _) in enumerate(cut.by_draw()):
            one = batch.take(slice(row, row + 1))
            bids = ends_of_pieces(scenario, agent, starts, rival_bids(runner, one, agent))
            yield Scan.of(runner, agent, one, bids)


def add_every_bid(survey: Findings, runner: Runner, agent: int, draws: Draws) -> list[Evidence]:
    """Add to a sampled survey what every bid shows on each draw. Returns the worst draws."""
    scenario = runner.scenario
    coins = scenario.tosses_coins(agent)
    worst: list[Evidence] = []
    common, rows, shown = np.empty(0), [], -np.inf
    for index, scan in enumerate(scans(runner, agent, draws)):
        leads = [replace(x, case=replace(x.case, draw=index)) for x in scan.worst_draws()]
        worst = [lead for name in EX_POST if (lead := strongest(worst + leads, name))]
        drop = next(lead for lead in leads if lead.case.name == EX_POST_MONOTONE)
        survey.frozen_draws += coins
        survey.monotone_draws += coins and not drop.convicts
        # With frozen coins a gain may mean nothing, so the picture is of the largest drop.
        if (size := drop.gain if coins else scan.gains.max()) > shown:
            shown, survey.steps = size, corners(scan.exactly()).curve
        # A narrow lie that pays on average is among the pieces of nearly every draw.
        if index == 0:
            common = scan.bids[1 :: len(scan.bids) // MAX_COMMON_BIDS + 1]
        if index < MAX_COMMON_BIDS:
            at = np.append(scan.bids[0], common)
            rows.append([np.interp(at, scan.bids[1:], each[0, 1:]) for each in scan.played])
    played = Deviations(*np.array(rows).transpose(1, 0, 2))
    on_average = Scan(scenario, agent, draws.take(slice(len(rows))), at, played)
    survey.leads += [
        replace(lead, cherry_picked=True) for lead in on_average.for_means().suspects(scenario.table)
    ]
    return worst


def corners(survey: Findings) -> Findings:
    """The survey without those rows of its curve that lie inside a flat stretch."""
    values = np.array([survey.curve[column] for column in ("mean", "max", "won")])
    changes = (np.diff(values, axis=1) != 0).any(axis=0)
    keep = np.append(True, changes) | np.append(changes, True)
    return replace(survey, curve={name: column[keep] for name, column in survey.curve.items()})


def rival_bids(runner: Runner, draw: Draws, agent: int) -> Floats:
    rivals = (rival for rival in range(runner.scenario.terms.agents) if rival != agent)
    return np.array([runner.stated(draw, runner.own_bids(1), rival)[0] for rival in rivals])
