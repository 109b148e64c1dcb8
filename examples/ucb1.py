"""UCB1 with second prices, in each form of a class. All give what the built-in `ucb1` gives."""

import math

import numpy as np

import truthlab


class Ucb1(truthlab.Mechanism):
    def __init__(self, terms, rng):
        self.lo = terms.lo
        self.shown = dict.fromkeys(terms.agents, 0)
        self.clicks = dict.fromkeys(terms.agents, 0.0)

    def allocate(self, round):
        index, scores, doubt = {}, {}, 2 * math.log(round.t)
        for agent, bid in round.bids.items():
            shown = self.shown[agent]
            if not shown:
                return [truthlab.Award(agent, price=self.lo)]
            index[agent] = self.clicks[agent] / shown + math.sqrt(doubt / shown)
            scores[agent] = bid * index[agent]
        winner = max(scores, key=scores.get)
        del scores[winner]
        price = max(scores.values()) / index[winner] if scores else self.lo
        return [truthlab.Award(winner, price=max(price, self.lo))]

    def observe(self, t, agent, reward):
        self.shown[agent] += 1
        self.clicks[agent] += reward


class Ucb1InALoop(truthlab.Mechanism):
    def __init__(self, terms, rng):
        self.lo, self.rounds = terms.lo, terms.rounds

    def play(self, bids, award):
        shown = dict.fromkeys(bids, 1)
        clicks = {agent: award([truthlab.Award(agent, self.lo)])[0] for agent in bids}
        for t in range(len(bids) + 1, self.rounds + 1):
            doubt = 2 * math.log(t)
            index = {agent: clicks[agent] / n + math.sqrt(doubt / n) for agent, n in shown.items()}
            scores = {agent: bid * index[agent] for agent, bid in bids.items()}
            winner = max(scores, key=scores.get, default=None)
            if winner is None:
                return
            del scores[winner]
            price = max(scores.values(), default=0.0) / index[winner]
            (reward,) = award([truthlab.Award(winner, max(price, self.lo))])
            shown[winner] += 1
            clicks[winner] += reward


class Ucb1OnArrays(truthlab.BatchMechanism):
    def __init__(self, terms, rng, plays):
        self.lo, self.rows = terms.lo, np.arange(plays)
        self.shown = np.zeros((plays, len(terms.agents)))
        self.clicks = np.zeros_like(self.shown)

    def allocate(self, round):
        shown = np.maximum(self.shown, 1)
        index = self.clicks / shown + np.sqrt(2 * math.log(round.t) / shown)
        scores = np.fmax(np.where(self.shown, round.bids * index, round.bids + np.inf), -1.0)  # -1 if absent
        winners = scores.argmax(axis=1)
        best = scores[self.rows, winners]
        scores[self.rows, winners] = 0.0
        price = np.where(best < np.inf, scores.max(axis=1), 0.0) / np.maximum(index[self.rows, winners], 1e-9)
        return np.where(best < 0, -1, winners), np.maximum(price, self.lo)

    def observe(self, t, winners, rewards):
        self.shown[self.rows, winners] += winners >= 0
        self.clicks[self.rows, winners] += rewards
