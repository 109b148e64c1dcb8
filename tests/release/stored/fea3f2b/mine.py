"""Plug-ins as a user of the release wrote them."""

import truthlab


class Greedy(truthlab.Mechanism):
    def __init__(self, terms, rng, prior=1.0):
        self.shown = dict.fromkeys(terms.agents, 1)
        self.clicks = dict.fromkeys(terms.agents, prior)

    def allocate(self, round):
        rate = {a: self.clicks[a] / self.shown[a] for a in round.bids}
        first = max(round.bids, key=lambda a: round.bids[a] * rate[a])
        return [truthlab.Award(first, price=round.bids[first])]

    def observe(self, t, agent, reward):
        self.shown[agent] += 1
        self.clicks[agent] += reward


class Raffle(truthlab.Mechanism):
    prices = (-1.0, 2.0)

    def __init__(self, terms, rng):
        self.rng, self.fee = rng, (terms.hi - terms.lo) / terms.rounds / len(terms.slots)
        self.clicks = dict.fromkeys(terms.agents, 0.0)

    def allocate(self, round):
        winner = max(round.bids, key=lambda a: round.bids[a] * self.rng.random())
        return [truthlab.Award(winner, round.bids[winner], fee=self.fee / round.t)]

    def observe(self, t, agent, reward):
        self.clicks[agent] += reward

    def settle(self):
        return {agent: -0.05 * clicks for agent, clicks in self.clicks.items()}


@truthlab.payment_rule
def unpaid(auction, t, agent):
    """A worker loses on every task, and so gains by understating its capacity."""
    return 0.0
