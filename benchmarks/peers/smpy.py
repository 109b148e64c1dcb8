# /// script
# requires-python = "==3.8.*"
# dependencies = ["SMPyBandits==0.9.7", "numba==0.48", "numpy==1.19.5", "scipy==1.5.4", "setuptools"]
# ///
"""SMPyBandits' KL-UCB, with its divergence compiled by Numba, by whichever of its loops is faster."""

import random

from SMPyBandits.Policies import klUCB
from SMPyBandits.Policies.IndexPolicy import IndexPolicy
from SMPyBandits.Policies.usenumba import USE_NUMBA
from workload import RATES, ROUNDS, rate, report

assert USE_NUMBA


class ArmByArm(klUCB):
    computeAllIndex = IndexPolicy.computeAllIndex


def play(kind):
    policy = kind(len(RATES))
    policy.startGame()
    for _ in range(ROUNDS):
        arm = policy.choice()
        policy.getReward(arm, float(random.random() < RATES[arm]))


loops = {"numpy.vectorize": klUCB, "arm by arm": ArmByArm}
report(kl_ucb=max((rate(lambda kind=kind: play(kind)), name) for name, kind in loops.items()))
