"""Truthful mechanisms with one small mistake each."""

import math

import numpy as np

from truthlab import Auction, allocation_rule, payment_rule


@payment_rule(prices=(0.0, 1.1))
def scaled_price(auction: Auction, t: int, agent: int, factor: float = 1.0) -> float:
    return factor * auction.critical[agent]


@payment_rule
def fee_on_the_bid(auction: Auction, t: int, agent: int, share: float = 0.02) -> float:
    return (1 - share) * auction.critical[agent] + share * auction.stated_bids[agent]


@payment_rule
def exploring_costs_the_bid(auction: Auction, t: int, agent: int) -> float:
    return auction.stated_bids[agent] if auction.exploring[agent] else auction.critical[agent]


@payment_rule
def price_ignores_estimates(auction: Auction, t: int, agent: int) -> float:
    return (
        0.0 if auction.exploring[agent] else min(auction.stated_bids[agent], auction.stated_bids[1 - agent])
    )


def _move(auction: Auction, agent: int, mu: float, rebate: float, again: bool) -> float:
    bid, toss = auction.stated_bids[agent], 0
    moving = auction.heads[agent]
    while moving:
        bid *= auction.coin(toss, agent)
        moving = again and auction.coin(toss + 1, agent) < mu
        toss += 2
    return bid


def _rebate(auction: Auction, agent: int, units: float, mu: float, rebate: float, again: bool) -> float:
    return -rebate * units * auction.stated_bids[agent] / mu if auction.heads[agent] else 0.0


@payment_rule(move=_move, settle=_rebate, coin="mu", prices=(-0.1, 1.0))
def resampled(
    auction: Auction, t: int, agent: int, mu: float = 0.1, rebate: float = 1.0, again: bool = True
) -> float:
    """Resampling for bids from 0. It is the true one at its defaults."""
    return auction.stated_bids[agent]


def _note(
    auction: Auction, t: int, agent: int, reward: float, learns_on: bool, stretch: float, reserve: float
) -> None:
    if learns_on or auction.exploring[agent]:
        auction.memory[0, agent] += 1
        auction.memory[1, agent] += reward


@allocation_rule(learn=_note, memory=2)
def separated(
    auction: Auction, t: int, learns_on: bool = False, stretch: float = 0.0, reserve: float = 0.0
) -> None:
    """Explore-then-commit for two advertisers. It is truthful at its defaults."""
    if t <= 2 * round(3 + stretch * abs(auction.bids[0] - auction.bids[1])):
        auction.explore((t - 1) % 2)
        return
    pulls, totals = auction.memory[0], auction.memory[1]
    estimates = totals / pulls + math.sqrt(2 * math.log(auction.rounds)) / pulls**0.5
    scores = auction.bids * estimates
    winner = 0 if scores[0] >= scores[1] else 1
    if auction.bids[winner] >= reserve:
        auction.award(winner, scores[1 - winner] / estimates[winner])


@allocation_rule(memory=1)
def try_then_rank(auction: Auction, t: int) -> None:
    """Second prices on estimates that bids can steer."""
    if t <= 2 * auction.agents:
        auction.explore((t - 1) % auction.agents)
        return
    estimates = auction.memory[0]
    estimates[:] = (auction.totals + 1) / (auction.pulls + 2)
    scores = auction.bids * estimates
    winner = np.argmax(scores)
    auction.award(winner, np.sort(scores)[-2] / estimates[winner])
