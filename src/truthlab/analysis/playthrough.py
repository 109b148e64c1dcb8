"""One play in the Mesa model, written down so that a reader can check it by hand."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truthlab.analysis.plays import Plays
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import number
from truthlab.engines.reference import ModelEngine
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.mechanisms.allocation.index import IndexRule
from truthlab.mechanisms.allocation.procurement import Procurement
from truthlab.model.plays import Draws, Outcomes
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

FEW_AGENTS = 4  # whose scores are all listed
MOST_SCORED = 10_000  # rounds, up to and just past the first in which two plays differ


def playthrough(
    runner: Runner, draw: Draws, agent: int, bids: Floats, side: int, deviation: Deviation | None = None
) -> dict[str, Any]:
    """The rounds' utility leaves the settlement out, so that the two add up to the play's."""
    runner = runner.deviated(agent, deviation)
    scenario, request = runner.scenario, runner.request(agent, side, deviation=deviation)
    out = Outcomes.blank(1, scenario.terms.agents, len(scenario.terms.slots), request)
    notes = _Notes(scenario, agent)
    auction = ModelEngine(scenario).play_one(draw, bids, request, out, notes.take).auction
    ledger, opening = out.ledgers[0, -1, agent], notes.opening_bids
    if scenario.mechanism.payment.needs_hindsight:
        ledger = runner.deviate(draw, agent, opening[[agent]], side, opening[None])[0, 0]
    whole = Plays.read(scenario, ledger, scenario.types[agent], agent)
    return {
        "bids": dict(zip(scenario.names, opening.tolist(), strict=True)),
        "moved_bids": {scenario.names[i]: number(auction.bids[i]) for i in np.flatnonzero(auction.heads)},
        "capacity": scenario.spec.agents[agent].capacity,
        "rounds": notes.rounds,
        "ran_out": notes.ran_out,
        "settlement": number(snapped(whole.profit(scenario, whole.bids) - notes.utility, whole.noise)),
        "utility": number(whole.utility(scenario, whole.bids)),
        "won": number(whole.amount),
    }


def note_empty_budgets(model: Any, ran_out: dict[str, int], names: Sequence[str]) -> None:
    """Note the round by whose end an agent first had less left than it bids, or 0 if it never had enough."""
    auction = model.auction
    for agent in np.flatnonzero(auction.budgets - auction.spent < auction.stated_bids).tolist():
        ran_out.setdefault(names[agent], model.round if auction.spent[agent] else 0)


def first_difference(plays: list[dict[str, Any]]) -> int | None:
    """The first round whose winners differ."""
    pairs = zip(plays[0]["rounds"], plays[-1]["rounds"], strict=True)
    return next((one["round"] for one, other in pairs if one["winners"] != other["winners"]), None)


def thinned(plays: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the scores that would swell a long replay."""
    last = max(MOST_SCORED, (first_difference(plays) or 0) + MOST_SCORED // 2)
    for play in plays:
        for row in play["rounds"][: last - MOST_SCORED] + play["rounds"][last:]:
            row["standings"] = None
    return plays


class _Notes:
    def __init__(self, scenario: Scenario, agent: int) -> None:
        self.scenario, self.agent = scenario, agent
        self.rounds: list[dict[str, Any]] = []
        self.ran_out: dict[str, int] = {}
        self.opening_bids = np.empty(0)
        self.utility = self._reward = 0.0

    def take(self, model: Any) -> None:
        scenario, market, auction, awards = self.scenario, model.market, model.auction, model.awards
        participant = model.participants[self.agent]
        if follow := getattr(participant.strategy, "watch", None):
            follow(model)
        if not self.rounds:
            self.opening_bids = auction.stated_bids.copy()
        note_empty_budgets(model, self.ran_out, scenario.names)
        own = [award for award in awards if award.agent == self.agent]
        reward = participant.ledger.reward - self._reward if participant.strategy.misreports else None
        self._reward = participant.ledger.reward
        units = market.units(len(own), sum(award.reward for award in own) if reward is None else reward)
        payment = sum(award.price * market.units(1.0, award.reward) + award.fee for award in own)
        self.utility += market.utility(scenario.types[self.agent], units, payment)
        exploring = any(award.exploring for award in awards)
        self.rounds.append(
            {
                "round": model.round,
                "bid": number(auction.stated_bids[self.agent]),
                "present": bool(auction.present[self.agent]),
                "exploring": exploring,
                "standings": [] if exploring else self._standings(auction),
                "winners": [scenario.names[award.agent] for award in awards],
                "rewards": [number(award.reward) for award in awards],
                "prices": [number(award.price) for award in awards],
                "fees": [number(award.fee) for award in awards],
                "real_reward": number(reward) if own else None,
                "units": number(units),
                "payment": number(payment),
                "utility": number(self.utility),
            }
        )

    def _standings(self, auction: Any) -> list[dict[str, Any]]:
        """The best scores, down to the one that sets the last price, and the agent's own."""
        if not isinstance(self.scenario.mechanism.rule, IndexRule | Procurement):
            return []  # the others put `scores` to uses of their own, or to none
        ranked = [i for i in np.argsort(-auction.scores, kind="stable").tolist() if auction.present[i]]
        leaders = max(FEW_AGENTS, int(auction.filled[0]) + 1)
        return [
            {
                "agent": self.scenario.names[i],
                "bid": number(auction.bids[i]),
                "estimate": number(auction.estimates[i]),
                "score": number(auction.scores[i]),
            }
            for place, i in enumerate(ranked)
            if (place < leaders or i == self.agent or auction.is_winner(i)) and auction.scores[i] > -math.inf
        ]
