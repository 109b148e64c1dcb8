"""Finds each lane's winner in a market with a reserve, budgets, absences or drift."""

import math
from typing import Any

from truthlab.engines.compiled.lanes.ranking import (
    Ranker,
    contest,
    count,
    declare,
    finite_lanes,
    insist_on,
    no_lead,
)
from truthlab.engines.compiled.lanes.vectors import WIDTH, as_bits, blend, load, repeated
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import threshold
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import PAYMENT


class Guarded(Ranker):
    """An agent is present if it is neither `barred` nor `away`, each of which is 0 or infinite."""

    def open(self, auction: Auction, coins: Ints, seats: Any, now: Any) -> None:
        self.indexes.open(coins, now["width"])
        for agent in range(len(seats)):
            for lane in range(now["width"]):
                _bar(auction, seats[agent], agent, lane, 0.0)

    def award(
        self, rule: Any, auction: Auction, rewards: Rewards, tables: Floats, seats: Any, now: Any, t: int
    ) -> tuple[int, int, int]:
        """Whoever is present with the fewest pulls explores, if the opening still owes it a turn."""
        for agent in range(len(seats)):
            _call_up(rewards, tables, seats[agent], agent, now, t)
        self.indexes.estimate(rule, auction, seats, now["width"], t)
        served = exploring = booked = finite = 0
        for lane in range(0, now["width"], WIDTH):
            lead, fewest, due = no_lead(), repeated(math.inf), repeated(0)
            for agent in range(len(seats)):
                seat = seats[agent]
                absence = load(seat["barred"], lane) + load(seat["away"], lane)
                estimate = blend(absence > 0.0, repeated(0.0), load(seat["estimate"], lane))
                score = auction.market.score(load(seat["bid"], lane), estimate) - absence
                lead = contest(lead, seat, score, estimate)
                pulls = load(seat["pulls"], lane) + absence
                due, fewest = blend(fewest > pulls, repeated(seat["tag"]), due), min(fewest, pulls)
            explores = float(rule.turns) > fewest
            booked |= declare(now, lane, blend(explores, due, lead.tag), lead.runner_up)
            served |= finite_lanes(fewest, lane)
            exploring |= as_bits(explores) << lane
            finite |= finite_lanes(lead.checksum + lead.best, lane)
        insist_on(finite | exploring | ~served, now)
        return served, exploring, booked

    def learn(self, auction: Auction, ledgers: Floats, seats: Any, now: Any, served: int) -> None:
        for lane in range(now["width"]):
            if served >> lane & 1:
                agent = now["winner"][lane]
                count(seats[agent], now, lane)
                _bar(auction, seats[agent], agent, lane, ledgers[lane, -1, agent, PAYMENT])


def _bar(auction: Auction, seat: Any, agent: int, lane: int, spent: float) -> None:
    bid = seat["stated"][lane]
    is_admitted = auction.market.admits(bid) & (auction.budgets[agent] - spent >= bid)
    seat["barred"][lane] = 0.0 if is_admitted else math.inf


def _call_up(rewards: Rewards, tables: Floats, seat: Any, agent: int, now: Any, t: int) -> None:
    """Bring its rate and its attendance up to round t."""
    attendance, keys = rewards.attendance, now["realization"]
    if rewards.schedule.drift:
        seat["rate"] = rewards.schedule.at(agent, t)
        seat["threshold"] = threshold(seat["rate"])
    comes, leaves = attendance.spans[agent, 0], attendance.spans[agent, 1] + 1
    if attendance.chances[agent] < 1.0 or t in (1, comes, leaves):
        away = 0.0
        for lane in range(now["width"]):
            if lane == 0 or keys[lane] != keys[lane - 1]:
                away = 0.0 if attendance.attends(tables, keys[lane], agent, t) else math.inf
            seat["away"][lane] = away
