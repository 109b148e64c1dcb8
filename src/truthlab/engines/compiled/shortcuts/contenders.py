"""The shortcut for indexes that are expensive, or many."""

import math
from typing import Any

import numpy as np

from truthlab.engines.compiled.shortcuts.base import Shortcut
from truthlab.markets.arrays import Floats
from truthlab.mechanisms.allocation.learning import LearningRule
from truthlab.mechanisms.auction import Auction
from truthlab.model.plays import NOBODY, Request
from truthlab.scenarios.scenario import Scenario

_MARGIN = 1e-7  # far above the error of any root finder
_SHORTEST_LEASE = 3  # pulls, below which its floor costs more roots than it saves


class Contenders(Shortcut):
    """Scores only the agents that might be ranked, found in a tournament tree of ceilings.

    An agent's ceiling bounds its score until it is next pulled or, if estimates rise with the
    round, until `expiry`. Node n holds the higher ceiling of nodes 2n and 2n + 1, and names its agent.

    A winner whose price nobody reads needs no runner-up. If its index is expensive it also gets a lease: a
    floor that holds for some further pulls, even if all fail. While that tops all ceilings, it wins unscored.
    """

    def __init__(self, scenario: Scenario, request: Request) -> None:
        super().__init__(scenario, request)
        rule: Any = scenario.mechanism.rule
        self.timeless = bool(rule.ignores_the_round())
        self.leaves = 1 << (scenario.terms.agents - 1).bit_length()
        self.ceilings = np.full(2 * self.leaves, -math.inf)
        self.tree = np.tile(np.arange(self.leaves), 2)
        self.expiry = np.zeros(1, dtype=np.int64)
        # Ceilings hold for one part in this many of the rounds so far. A crowd needs tighter ones.
        self.parts = max(64, scenario.terms.agents // 2)
        self.stack = np.zeros(self.leaves, dtype=np.int64)
        self.scored = np.zeros(self.leaves, dtype=np.int64)
        frugal = request.wants_only_ledgers and len(scenario.terms.slots) == 1
        self.priced = np.full(scenario.terms.agents, not frugal)
        self.priced[request.only] = True
        self.floor, self.lease = np.zeros(1), np.zeros(1)  # the last winner's, and the pulls that end it

    def allocate(self, mechanism: Any, auction: Auction, t: int, prices: Floats, watched: int) -> int:
        rule = mechanism.rule
        if t <= rule.opening:
            return int(mechanism.allocate(auction, t, prices))
        if t == rule.opening + 1:
            self.expiry[0] = self.lease[0] = 0
        if t > self.expiry[0]:
            self.renew(rule, auction, t)
        auction.filled[0], leader = 0, auction.ranking[0]
        if auction.pulls[leader] < self.lease[0] and self.floor[0] > self.best_rival(leader):
            auction.award(leader, auction.market.kind_end)
            self.cap(leader, math.inf)
        else:
            self.contest(rule, auction, t)
        if watched != NOBODY:
            rule.score(auction, watched, t)
        return int(mechanism.price(auction, t, prices))

    def contest(self, rule: LearningRule, auction: Auction, t: int) -> None:
        scored = self.rank(rule, auction, t)
        rule.fill_slots(auction)
        last = auction.ranking[self.last_place(auction)]  # who is scored in the next round anyway
        for i in range(scored):
            agent = self.scored[i]
            if auction.is_winner(agent):
                self.cap(agent, math.inf)  # its record is about to change
            elif self.ceilings[self.leaves + agent] == math.inf and agent != last:
                score = auction.scores[agent]
                self.cap(agent, score if self.timeless else self.ceiling(rule, auction, agent))
        self.lease[0] = 0.0
        if rule.finds_roots and not self.priced[auction.ranking[0]]:
            self.grant_lease(rule, auction, auction.ranking[0], t)

    def grant_lease(self, rule: LearningRule, auction: Auction, leader: int, t: int) -> None:
        """The length is a guess: a failure takes about one part in the pulls off an index."""
        market, bid, score = auction.market, auction.bids[leader], auction.scores[leader]
        pulls = auction.pulls[leader]
        more = min(0.8 * pulls * (score - self.best_rival(leader)) / (score - market.score(bid, 0.0)), pulls)
        if more >= _SHORTEST_LEASE:
            self.lease[0] = pulls + more
            least = rule.index((auction.totals[leader], pulls + more, 0.0), rule.clock(auction, t), 0.0)
            self.floor[0] = market.score(bid, least - _MARGIN * (1.0 + abs(least)))

    def best_rival(self, agent: int) -> float:
        """The highest ceiling but its own."""
        node, best = self.leaves + agent, -math.inf
        while node > 1:
            node, best = node >> 1, max(best, self.ceilings[node ^ 1])
        return best

    def renew(self, rule: LearningRule, auction: Auction, t: int) -> None:
        self.expiry[0] = auction.rounds if self.timeless else t + t // self.parts + 4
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
