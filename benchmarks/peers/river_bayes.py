# /// script
# requires-python = "==3.12.*"
# dependencies = ["river==0.27.0"]
# ///
"""river's Bayes-UCB."""

import random

from river.bandit import BayesUCB
from workload import RATES, ROUNDS, rate, report


def play():
    policy, arms = BayesUCB(seed=0), list(range(len(RATES)))
    for _ in range(ROUNDS):
        arm = policy.pull(arms)
        policy.update(arm, random.random() < RATES[arm])


report(bayes_ucb=(rate(play), "as it comes"))
