"""Serves the winners in vectors, which is quicker than one at a time where agents are few.

A gather is slow, so every seat is visited, with a mask of the lanes that it won.
"""

import math
from typing import Any

import numpy as np

from truthlab.engines.compiled.lanes.layout import ALL_LANES
from truthlab.engines.compiled.lanes.ranking import (
    Ranker,
    contest,
    declare,
    explore,
    finite_lanes,
    insist_on,
    no_lead,
)
from truthlab.engines.compiled.lanes.rewards import cell
from truthlab.engines.compiled.lanes.rough import ONE, Rough
from truthlab.engines.compiled.lanes.vectors import (
    WIDTH,
    blend,
    inverse_root,
    load,
    load_block,
    repeated,
    store,
)
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.markets.streams import falls_below
from truthlab.mechanisms.auction import Auction


class Abreast(Ranker):
    """Its `award` leaves the winners' `row`, `threshold` and `pulls` in the round."""

    def draw(
        self, by_pull: bool, untossed: Rewards | None, tables: Floats, seats: Any, now: Any, t: int
    ) -> None:
        """As `cell`, but tables and tosses need not look up the winner's seat."""
        width = now["width"]
        if len(tables):
            for lane in range(width):
                position = int(now["pulls"][lane]) if by_pull else t - 1
                now["reward"][lane] = tables.flat[np.uint64(now["row"][lane] + position)]
            return
        if untossed is not None:
            for lane in range(width):
                position = int(now["pulls"][lane]) if by_pull else t - 1
                now["reward"][lane] = cell(untossed, tables, seats, now, now["winner"][lane], lane, position)
            return
        for lane in range(width):
            position = int(now["pulls"][lane]) if by_pull else t - 1
            now["reward"][lane] = falls_below(now["row"][lane], position, now["threshold"][lane])

    def reward(self, seats: Any, now: Any, lane: int) -> Any:
        return now["reward"][lane]


class ExactAbreast(Abreast):
    """While the indexes wait for their roots, it works out scores and credits the last round's winner."""

    def open(self, auction: Auction, coins: Ints, seats: Any, now: Any) -> None:
        for lane in range(now["width"]):
            now["winner"][lane] = len(seats)  # so that the first round credits nobody

    def award(
        self, rule: Any, auction: Auction, rewards: Rewards, tables: Floats, seats: Any, now: Any, t: int
    ) -> tuple[int, int, int]:
        width = now["width"]
        if t <= rule.opening:
            for agent in range(len(seats)):
                for lane in range(width):
                    _credit(seats[agent], agent, now, lane)
            lanes = explore(seats, now, t)
            _fetch(seats, now)
            for lane in range(width):
                now["reciprocal"][lane] = 1.0 / (now["pulls"][lane] + 1.0)
            return lanes
        clock = rule.clock(auction, t)
        for agent in range(len(seats)):
            seat = seats[agent]
            for lane in range(width):
                _credit(seat, agent, now, lane)
                seat["estimate"][lane] = estimate = rule.index(self.indexes.record(seat, lane), clock, 0.0)
                score = auction.market.score(seat["bid"][lane], estimate)
                # An index that is not finite takes the lead, where it is noticed.
                seat["score"][lane] = score if estimate - estimate == 0.0 else math.inf
        return ALL_LANES, 0, _rank_and_fetch(seats, now)

    def learn(self, auction: Auction, ledgers: Floats, seats: Any, now: Any, served: int) -> None:
        for lane in range(now["width"] if len(auction.memory) else 0):
            seats[now["winner"][lane]]["squares"][lane] += now["reward"][lane] * now["reward"][lane]


class RoughAbreast(Abreast, Rough):
    def award(
        self, rule: Any, auction: Auction, rewards: Rewards, tables: Floats, seats: Any, now: Any, t: int
    ) -> tuple[int, int, int]:
        if t <= rule.opening:
            lanes = explore(seats, now, t)
        else:
            lanes = ALL_LANES, 0, self.rank(rule, auction, seats, now, t)
        _fetch(seats, now)
        return lanes

    def learn(self, auction: Auction, ledgers: Floats, seats: Any, now: Any, served: int) -> None:
        for lane in range(now["width"]):
            now["root"][lane] = inverse_root(now["pulls"][lane] + ONE)
        for lane in range(0, now["width"], 2 * WIDTH):
            winners, pulls = load(now["winner"], lane), load(now["pulls"], lane) + ONE
            root, reward = load(now["root"], lane), load(now["reward"], lane)
            for agent in range(len(seats)):
                seat, won = seats[agent], winners == np.uint32(agent)
                total, radius = load(seat["total"], lane) + reward, load(seat["weight"], lane) * root
                _update(seat["pulls"], lane, won, pulls)
                _update(seat["total"], lane, won, total)
                _update(seat["radius"], lane, won, radius)
                _update(seat["mean"], lane, won, radius * root * total)


def _update(field: Any, lane: int, where: Any, vector: Any) -> None:
    store(field, lane, blend(where, vector, load(field, lane)))


def _credit(seat: Any, agent: int, now: Any, lane: int) -> None:
    """As `ranking.count` but for the squares, if the agent won the last round."""
    won, reward = now["winner"][lane] == np.uint32(agent), now["reward"][lane]
    # The difference is exact. A choice between two fields would keep LLVM from vectorising the loop.
    change = now["reciprocal"][lane] - seat["reciprocal"][lane]
    reward, change, pulls = (reward, change, 1.0) if won else (0.0, 0.0, 0.0)
    seat["pulls"][lane] += pulls
    seat["reciprocal"][lane] += change
    seat["total"][lane] += reward


def _rank_and_fetch(seats: Any, now: Any) -> int:
    """As `Ranker.rank`. The leader's facts are carried along."""
    booked = finite = 0
    for lane in range(0, now["width"], WIDTH):
        lead, row, threshold, pulls = no_lead(), repeated(0), repeated(0), repeated(0.0)
        for agent in range(len(seats)):
            seat = seats[agent]
            score = load(seat["score"], lane)
            leads, lead = score > lead.best, contest(lead, seat, score, score)
            row = blend(leads, load(seat["row"], lane), row)
            pulls = blend(leads, load(seat["pulls"], lane), pulls)
            threshold = blend(leads, repeated(seat["threshold"]), threshold)
        _keep(now, lane, row, threshold, pulls)
        store(now["reciprocal"], lane, 1.0 / (pulls + 1.0))
        booked |= declare(now, lane, lead.tag, lead.runner_up)
        finite |= finite_lanes(lead.best, lane)
    insist_on(finite, now)
    return booked


def _fetch(seats: Any, now: Any) -> None:
    """The last seat that is not past the winner's is the winner's."""
    for lane in range(0, now["width"], 2 * WIDTH):
        winners, (row, threshold, pulls) = load(now["winner"], lane), _facts(seats[0], lane)
        for agent in range(1, len(seats)):
            reached, own = winners > np.uint32(agent - 1), _facts(seats[agent], lane)
            row, threshold = blend(reached, own[0], row), blend(reached, own[1], threshold)
            pulls = blend(reached, own[2], pulls)
        _keep(now, lane, row, threshold, pulls)


def _facts(seat: Any, lane: int) -> tuple[Any, Any, Any]:
    return load_block(seat["row"], lane), load_block(seat["threshold"], lane), load_block(seat["pulls"], lane)


def _keep(now: Any, lane: int, row: Any, threshold: Any, pulls: Any) -> None:
    store(now["row"], lane, row)
    store(now["threshold"], lane, threshold)
    store(now["pulls"], lane, pulls)
