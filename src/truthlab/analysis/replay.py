"""`replay`: a witness in the Mesa model, one play beside the other."""

from typing import Any

import numpy as np

from truthlab.analysis.audit import exact, witness
from truthlab.analysis.audit.confirm import STATISTICAL_VERDICTS, Trial
from truthlab.analysis.audit.leads import EX_POST_IR, MONOTONE, Case, Lead
from truthlab.analysis.deviations import read_ledgers, sides
from truthlab.analysis.statistics import number
from truthlab.errors import ScenarioError
from truthlab.markets.portable import Floats
from truthlab.markets.rewards import MAX_WRITTEN_CELLS
from truthlab.markets.streams import Purpose
from truthlab.model.drivers import MesaDriver
from truthlab.model.player import Player
from truthlab.model.plays import TOSSED, Draws, Outcomes

EXAMPLES = 200  # draws among which a typical one is picked to show


def replay(player: Player) -> dict[str, Any]:
    player = player.of(player.scenario.as_one_auction())
    scenario = player.scenario
    if not scenario.can_be_replayed():
        problem = f"agents x rounds is past {MAX_WRITTEN_CELLS:,}, too many to replay"
        raise ScenarioError("rounds", f"{problem}; audit this file, or replay the smallest witness")
    if scenario.spec.witness and scenario.spec.witness.profiles:
        profiles = np.array(scenario.spec.witness.profiles)
        agent = int(np.argmax(profiles[0] != profiles[1]))
        last = scenario.spec.realizations
        draw, side = player.draws(Purpose.PLAY, last - 1, last), TOSSED
        name, labels, gain = scenario.spec.witness.property, ("first", "second"), None
    else:
        case = witness.read(scenario)
        player = player.of(case.scenario)
        name, agent, profiles = case.name, case.agent, player.own_bids(2)
        profiles[:, agent] = case.base, case.other
        labels = ("better bid", "worse bid") if name in MONOTONE else ("truth", "lie")
        gain, draw, side = _measure(player, case)
        if name == EX_POST_IR:
            labels, profiles = labels[:1], profiles[:1]  # type: ignore[assignment]

    plays: list[dict[str, Any]] = [
        {"label": label} | _trace(each, draw, agent, bids, side)
        for label, bids, each in zip(labels, profiles, (player, player.lying(agent)), strict=False)
    ]
    winners = [[row["winners"] for row in play["rounds"]] for play in plays]
    parting = (t for t, pair in enumerate(zip(*winners, strict=True), 1) if pair[0] != pair[-1])
    return {
        "property": name,
        "agent": scenario.names[agent],
        "gain": gain,
        "first_difference": next(parting, None),
        "plays": plays,
    }


def _measure(player: Player, case: Case) -> tuple[dict[str, Any], Draws, int]:
    """The size of the breach, with the draw and the side of the declared coin to show."""
    scenario, count = player.scenario, player.scenario.spec.realizations
    side = sides(scenario)[0][0]
    random = case.realization is None or scenario.tosses_coins(case.agent)
    if case.name == EX_POST_IR or not random:
        draws = player.draws(Purpose.PLAY, 0, count if random else 1)
        row = int(case.gains(player, draws).argmax())
        draw = draws.take(slice(row, row + 1))
        if case.name == EX_POST_IR:
            side = min((each for each, _ in sides(scenario)), key=lambda s: _utility(player, case, draw, s))
        return _gain(Lead(case, float(case.gains(player.in_mesa(), draw)[0])), False), draw, side

    if scenario.spec.audit.method == "exact" and not scenario.tosses_coins(case.agent):
        curve = exact.survey(player, case.agent).curve
        won = dict(zip(curve["bid"], curve["won"], strict=True))
        lead = Lead(case, won[case.other] - won[case.base] if case.name in MONOTONE else curve["mean"][0])
    else:
        alpha = (1 - scenario.spec.audit.confidence) / STATISTICAL_VERDICTS
        lead = Trial(player, case, alpha).extend(count)
    draws = player.draws(Purpose.CONFIRM, 0, EXAMPLES)
    row = int(abs(case.gains(player, draws) - lead.gain).argmin())
    return _gain(lead, True), draws.take(slice(row, row + 1)), side


def _utility(player: Player, case: Case, draw: Draws, side: int) -> float:
    ledger = player.deviate(draw, case.agent, np.array([case.base]), side)[0, 0]
    return float(read_ledgers(case.scenario, ledger, case.base)[0])


def _gain(lead: Lead, averaged: bool) -> dict[str, Any]:
    exactly = lead.stderr is None
    return {
        "mean": number(lead.gain),
        "lower": number(lead.gain if exactly else lead.lower),
        "upper": number(lead.gain if exactly else lead.upper),
        "samples": lead.samples or None,
        "averaged": averaged,
    }


def _trace(player: Player, draw: Draws, agent: int, bids: Floats, side: int) -> dict[str, Any]:
    scenario, request = player.scenario, player.request(agent, side)
    out = Outcomes.blank(1, scenario.terms.agents, len(scenario.terms.slots), request)
    model = MesaDriver(scenario).play_one(draw, bids, request, out, collect=True)
    record, stated = model.datacollector.model_vars, model.auction.stated_bids
    rounds = [
        {
            "round": t,
            "winners": [scenario.names[award.agent] for award in awards],
            "rewards": [number(award.reward) for award in awards],
            "prices": [number(award.price) for award in awards],
            "utility": number(utilities[agent]),
        }
        for t, (awards, utilities) in enumerate(zip(record["awards"], record["utilities"], strict=True), 1)
    ]
    ledger = player.deviate(draw, agent, stated[[agent]], side, stated[None])[0, 0]
    utility, won = read_ledgers(scenario, ledger, scenario.types[agent])
    return {
        "bids": dict(zip(scenario.names, stated.tolist(), strict=True)),
        "capacity": scenario.spec.agents[agent].capacity,
        "rounds": rounds,
        "settlement": number(utility - record["utilities"][-1][agent]),
        "utility": number(utility),
        "won": number(won),
    }
