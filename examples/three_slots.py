"""Three slots at generalised second prices, with a logistic click model for each ad. It is on arrays."""

import numpy as np
from scipy.special import expit

import truthlab


class Logistic(truthlab.BatchMechanism):
    def __init__(self, terms, rng, plays, step=0.2):
        self.lo, self.step, self.slots = terms.lo, step, np.array(terms.slots)
        self.rows, self.agents = np.arange(plays)[:, None], len(terms.agents)
        self.weights = None  # (play, ad, feature), once the first round has shown how many features there are

    def allocate(self, round):
        self.features = np.column_stack([np.ones(len(self.rows)), round.features])
        if self.weights is None:
            self.weights = np.zeros((len(self.rows), self.agents, self.features.shape[1]))
        rates = expit((self.weights * self.features[:, None]).sum(axis=2))
        scores = np.fmax(round.bids * rates, -1.0)  # the bids of the absent are NaN
        order = np.argsort(-scores, axis=1, kind="stable")
        ranked = np.pad(scores[self.rows, order], ((0, 0), (0, 1)))
        places = min(len(self.slots), self.agents)
        self.predicted = rates[self.rows, order[:, :places]]
        winners = np.where(ranked[:, :places] >= 0, order[:, :places], -1)
        return winners, np.maximum(ranked[:, 1 : places + 1] / self.predicted, self.lo)

    def observe(self, t, winners, rewards):
        surprise = rewards - self.slots[: winners.shape[1]] * self.predicted
        plays, slots = np.nonzero(winners >= 0)
        self.weights[plays, winners[plays, slots]] += (
            self.step * surprise[plays, slots, None] * self.features[plays]
        )
