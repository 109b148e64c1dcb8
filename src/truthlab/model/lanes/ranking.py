"""Finds each lane's two best scores.

The loop over agents is innermost, so that the leader stays in registers: storing it after each agent takes
longer than the square roots. LLVM vectorises only innermost loops, so this one is written in vectors.
"""

import math
from typing import Any, NamedTuple

from truthlab.markets.portable import Floats
from truthlab.mechanisms.payments import PlainPayment
from truthlab.model.lanes.layout import VECTOR
from truthlab.model.lanes.vectors import above, add, blend, load, repeated, store


class Candidate(NamedTuple):
    """A vector of each fact that serving a winner needs. They are carried along, since a gather is slow."""

    agent: Any
    rate: Any
    score: Any
    estimate: Any
    row: Any
    pulls: Any
    stated: Any


def rank(payment: PlainPayment, rates: Floats, seats: Any, now: Any, width: int) -> None:
    for lane in range(0, width, VECTOR):
        leader, runner_up = _candidate(seats, rates, 0, lane), repeated(-math.inf)
        checksum = add(load(now["checksum"], lane), leader.estimate)
        for agent in range(1, len(seats)):
            rival = _candidate(seats, rates, agent, lane)
            leads = above(rival.score, leader.score)
            beaten = blend(leads, leader.score, rival.score)
            runner_up = blend(above(beaten, runner_up), beaten, runner_up)
            leader, checksum = blend(leads, rival, leader), add(checksum, rival.estimate)
        store(now["checksum"], lane, checksum)
        store(now["runner_up"], lane, runner_up)
        store(now["winner"], lane, leader.agent)
        store(now["rate"], lane, leader.rate)
        store(now["estimate"], lane, leader.estimate)
        store(now["row"], lane, leader.row)
        store(now["pulls"], lane, leader.pulls)
        if payment.reads_bid():
            store(now["stated"], lane, leader.stated)


def _candidate(seats: Any, rates: Floats, agent: int, lane: int) -> Candidate:
    seat = seats[agent]
    return Candidate(
        repeated(agent),
        repeated(rates[agent]),
        load(seat["score"], lane),
        load(seat["estimate"], lane),
        load(seat["row"], lane),
        load(seat["pulls"], lane),
        load(seat["stated"], lane),
    )
