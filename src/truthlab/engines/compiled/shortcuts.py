"""Work that `kernel.play_all` can skip without changing who wins. The Mesa model skips nothing."""

import math
from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.compilable import Compilable
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.allocation.learning import LearningRule
from truthlab.mechanisms.allocation.separated import ExploreThenCommit
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.mechanisms.payments import SecondPrice
from truthlab.model.plays import ALLOCATIONS, COLUMNS, NOBODY, Request, enter
from truthlab.scenarios.scenario import Scenario

CROWDED = 64  # agents beyond which a tree is faster than scoring everyone in vectors
_LOOK_AHEAD = 256  # ceilings hold for one part in this many of the rounds so far
_MARGIN = 1e-7  # far above the error of any root finder


class Shortcut(Compilable):
    """The base skips nothing. A shortcut has state, so each thread needs its own."""

    def __init__(self, scenario: Scenario, request: Request) -> None:
        self.frozen_after = scenario.mechanism.frozen_after

    def allocate(self, mechanism: Auctioneer, auction: Auction, t: int, prices: Floats, watched: int) -> int:
        """As `Auctioneer.allocate`."""
        return mechanism.allocate(auction, t, prices)

    def leap(
        self,
        auction: Auction,
        rewards: Rewards,
        tables: Floats,
        key: int,
        span: Any,
        prices: Floats,
        ledger: Floats,
    ) -> int:
        """Enter the rounds after `span[0]`, up to at most `span[1]`, in `ledger`. Returns the last."""
        return int(span[0])


def choose(scenario: Scenario) -> type[Shortcut]:
    rule, terms = scenario.mechanism.rule, scenario.terms
    if scenario.adapts:
        return Shortcut
    if scenario.mechanism.frozen_after < terms.rounds:
        return Frozen
    # A user's payment may read the score of any agent.
    if isinstance(rule, LearningRule) and not (
        rule.tosses_coins or scenario.mechanism.payment.plugin_functions or set(terms.departures) - {"rate"}
    ):
        bounded = rule.ignores_the_round() or (rule.rises_with_clock and not rule.plugin_functions)
        if bounded and (rule.finds_roots or terms.agents > CROWDED):
            return Contenders
    return Shortcut


class Frozen(Shortcut):
    """Once winners and prices are fixed, only the sum of the winners' rewards is needed.

    The lies on one realization follow each other and mostly share that sum, so the last is kept.
    So is the last opening, where bids have no say in it or in its prices.
    """

    def __init__(self, scenario: Scenario, request: Request) -> None:
        super().__init__(scenario, request)
        mechanism = scenario.mechanism
        blind = isinstance(mechanism.rule, ExploreThenCommit) and isinstance(mechanism.payment, SecondPrice)
        self.shares_opening = blind and request.wants_only_ledgers
        self.opened = np.full(1, NOBODY)  # the realization
        self.learnt, self.booked = (
            np.zeros((3, scenario.terms.agents)),
            np.zeros((scenario.terms.agents, COLUMNS)),
        )
        shape = scenario.terms.agents, len(scenario.terms.slots)
        self.summed = np.full((*shape, 3), NOBODY)  # which realization, and which positions of it
        self.prominences, self.sums = np.zeros(shape), np.zeros(shape)

    def leap(
        self,
        auction: Auction,
        rewards: Rewards,
        tables: Floats,
        key: int,
        span: Any,
        prices: Floats,
        ledger: Floats,
    ) -> int:
        t, last = span
        if self.shares_opening and t < self.frozen_after:
            return self.share_opening(auction, key, t, ledger)
        if t < self.frozen_after or t == last:
            return int(t)
        rounds = last - t
        for slot in range(auction.filled[0]):
            agent, prominence = auction.winners[slot], auction.prominence(slot)
            start = int(ledger[agent, ALLOCATIONS]) if rewards.by_pull else t
            rate, summed = rewards.rates[agent], self.summed[agent, slot]
            known = summed[0] == key and summed[1] == start and summed[2] == rounds
            if not (known and self.prominences[agent, slot] == prominence):
                total = 0.0
                for position in range(start, start + rounds):
                    total += rewards.reward(
                        rewards.cell(tables, key, agent, position, rate), slot, prominence
                    )
                summed[0], summed[1], summed[2] = key, start, rounds
                self.prominences[agent, slot], self.sums[agent, slot] = prominence, total
            mean = rounds * prominence * rate
            enter(ledger[agent], auction.market, float(rounds), self.sums[agent, slot], mean, prices[slot])
        return int(last)

    def share_opening(self, auction: Auction, key: int, t: int, ledger: Floats) -> int:
        opening, learnt = self.frozen_after - 1, auction.state[1:4]  # pulls, totals and turns
        if t == opening:
            self.opened[0] = key
            _copy(learnt, self.learnt)
            _copy(ledger, self.booked)
        elif self.opened[0] == key:
            _copy(self.learnt, learnt)
            _copy(self.booked, ledger)
            return opening
        return t


def _copy(source: Floats, target: Floats) -> None:
    """Numba's own copying allocates."""
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]


class Contenders(Shortcut):
    """Scores only the agents that might be ranked, found in a tournament tree of ceilings.

    An agent's ceiling bounds its score until it is next pulled or, if estimates rise with the
    round, until `expiry`. Node n holds the higher ceiling of nodes 2n and 2n + 1, and names its agent.
    """

    def __init__(self, scenario: Scenario, request: Request) -> None:
        super().__init__(scenario, request)
        rule: Any = scenario.mechanism.rule
        self.timeless = bool(rule.ignores_the_round())
        self.leaves = 1 << (scenario.terms.agents - 1).bit_length()
        self.ceilings = np.full(2 * self.leaves, -math.inf)
        self.tree = np.tile(np.arange(self.leaves), 2)
        self.expiry = np.zeros(1, dtype=np.int64)
        self.stack = np.zeros(self.leaves, dtype=np.int64)
        self.scored = np.zeros(self.leaves, dtype=np.int64)
        # Whose wins need a runner-up. That of any other is left as it falls, and so is its price.
        frugal = request.wants_only_ledgers and len(scenario.terms.slots) == 1
        self.priced = np.full(scenario.terms.agents, not frugal)
        self.priced[request.only] = True

    def allocate(self, mechanism: Any, auction: Auction, t: int, prices: Floats, watched: int) -> int:
        rule = mechanism.rule
        if t <= rule.opening:
            return int(mechanism.allocate(auction, t, prices))
        if t == rule.opening + 1 or t > self.expiry[0]:
            self.renew(rule, auction, t)
        auction.filled[0] = 0
        scored = self.rank(rule, auction, t)
        rule.fill_slots(auction)
        last = auction.ranking[self.last_place(auction)]  # who is scored in the next round anyway
        for i in range(scored):
            agent = self.scored[i]
            if auction.is_winner(agent):
                self.cap(agent, math.inf)  # its record is about to change
            elif self.ceilings[self.leaves + agent] == math.inf and agent != last:
                self.cap(agent, self.ceiling(rule, auction, agent))
        if watched != NOBODY:
            rule.score(auction, watched, t)
        return int(mechanism.price(auction, t, prices))

    def renew(self, rule: LearningRule, auction: Auction, t: int) -> None:
        self.expiry[0] = auction.rounds if self.timeless else t + t // _LOOK_AHEAD + 4
        for agent in range(auction.agents):
            self.ceilings[self.leaves + agent] = self.ceiling(rule, auction, agent)
        for node in range(self.leaves - 1, 0, -1):
            higher = 2 * node + (self.ceilings[2 * node + 1] > self.ceilings[2 * node])
            self.ceilings[node], self.tree[node] = self.ceilings[higher], self.tree[higher]

    def ceiling(self, rule: LearningRule, auction: Auction, agent: int) -> float:
        estimate = rule.estimate(auction, agent, self.expiry[0])
        margin = 0.0 if self.timeless else _MARGIN * (1.0 + abs(estimate))
        return auction.market.score(auction.bids[agent], estimate + margin)

    def cap(self, agent: int, ceiling: float) -> None:
        node = self.leaves + agent
        if self.ceilings[node] == ceiling:
            return
        while node:
            self.ceilings[node], self.tree[node] = ceiling, agent
            other, rival = self.ceilings[node ^ 1], self.tree[node ^ 1]
            # Arithmetic in place of a branch, which would be mispredicted half of the time.
            agent += (rival - agent) * int((other > ceiling) | ((other == ceiling) & (rival < agent)))
            ceiling = max(ceiling, other)
            node >>= 1

    def last_place(self, auction: Auction) -> int:
        """Of those in the ranking that matter, given who leads it."""
        return len(auction.ranking) - 1 if self.priced[auction.ranking[0]] else 0

    def rank(self, rule: LearningRule, auction: Auction, t: int) -> int:
        """As `Auction.rank`, by branch and bound. Lists in `scored` those it scores, and counts them."""
        ranking, scores, stack = auction.ranking, auction.scores, self.stack
        places, last = len(ranking), 0
        stack[0], depth, scored, bar = 1, 1, 0, -math.inf
        while depth:
            depth -= 1
            node = stack[depth]
            agent = self.tree[node]
            if agent >= auction.agents:
                continue
            if scored > last and not _beats(self.ceilings[node], agent, scores, ranking[last]):
                continue
            rule.score(auction, agent, t)
            place = min(scored, places)
            while place > 0 and _beats(scores[agent], agent, scores, ranking[place - 1]):
                if place < places:
                    ranking[place] = ranking[place - 1]
                place -= 1
            if place < places:
                ranking[place] = agent
            self.scored[scored] = agent
            scored, last = scored + 1, self.last_place(auction)
            if scored > last:
                bar = scores[ranking[last]]
            depth = self.push_beaten(agent, node, depth, bar)
        return scored

    def push_beaten(self, agent: int, top: int, depth: int, bar: float) -> int:
        """Stack the subtrees that reach `bar` and lost to `agent` below node `top`, the best one last."""
        stack, best, highest, node = self.stack, depth, -math.inf, self.leaves + agent
        while node != top:
            stack[depth], ceiling = node ^ 1, self.ceilings[node ^ 1]
            best += (depth - best) * int((ceiling > highest) & (ceiling >= bar))
            highest = max(highest, ceiling)
            depth += int(ceiling >= bar)
            node >>= 1
        if best < depth:
            stack[best], stack[depth - 1] = stack[depth - 1], stack[best]
        return depth


def _beats(score: float, agent: int, scores: Floats, rival: int) -> bool:
    return bool(score > scores[rival] or (score == scores[rival] and agent < rival))
