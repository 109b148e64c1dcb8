"""Mechanisms that several tests audit."""

import random

import numpy as np

from tests.helpers import ROOT
from truthlab import Award, Mechanism

EXAMPLES = ROOT / "examples"
UCB1 = f"{EXAMPLES / 'ucb1.py'}:Ucb1"
FORMS = {"class": UCB1, "play": f"{UCB1}InALoop", "arrays": f"{UCB1}OnArrays"}


def without_coins(scenario):
    return scenario | {"mechanism": scenario["mechanism"] | {"coins": False}}


class Vickrey(Mechanism):
    """Truthful on every realization."""

    def allocate(self, round):
        first, *others = sorted(round.bids, key=lambda agent: -round.bids[agent])
        return [Award(first, round.bids[others[0]] if others else 0.0)]


class Lottery(Mechanism):
    """Draws an agent, who wins with a chance equal to its bid b and pays b / 2.

    A click is then worth b (v - b / 2) on average, which is largest at the truth. On fixed coins, lies pay.
    """

    def __init__(self, terms, rng, source="numpy"):
        self.draw = {"numpy": np.random.random, "random": random.random, "rng": rng.random}[source]

    def allocate(self, round):
        agent = list(round.bids)[int(self.draw() * len(round.bids))]
        return [Award(agent, round.bids[agent] / 2)] if self.draw() < round.bids[agent] else []
