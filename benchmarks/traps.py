"""Truthful classes that a careless average would convict."""

from truthlab import Award, Mechanism


class TossedOpening(Mechanism):
    """Four free rounds go by lot, and the rest at second prices on what those showed."""

    def __init__(self, terms, rng):
        self.opening = rng.choice(terms.agents, 4).tolist()
        self.shown, self.clicks = dict.fromkeys(terms.agents, 1), dict.fromkeys(terms.agents, 1)

    def allocate(self, round):
        if round.t <= 4:
            return Award(self.opening[round.t - 1], 0)
        scores = {name: bid * self.clicks[name] / self.shown[name] for name, bid in round.bids.items()}
        first, second = sorted(scores, key=scores.get, reverse=True)
        return Award(first, scores[second] * self.shown[first] / self.clicks[first])

    def observe(self, t, agent, reward):
        if t <= 4:
            self.shown[agent] += 1
            self.clicks[agent] += reward


class SquaredBet(Mechanism):
    """a has every round for free. Bidding below 0.7 enters it in a bet on its squared clicks.

    The bet is fair but for `edge`. Booked at the expected clicks, it would seem to pay their variance.
    """

    prices = (-25, 6)

    def __init__(self, terms, rng, edge=0.0, rate=0.7):
        mean = terms.rounds * rate
        self.fair, self.clicks, self.bets = mean**2 + mean * (1 - rate) + edge, 0, False

    def allocate(self, round):
        self.bets = round.bids["a"] < 0.7
        return Award("a", 0)

    def observe(self, t, agent, reward):
        self.clicks += reward

    def settle(self):
        return {"a": (self.clicks**2 - self.fair) * self.bets}


class ResampledPrice(Mechanism):
    """Self-resampling (Babaioff, Kleinberg and Slivkins) on the highest bid, whose rebate comes off a price.

    With chance mu a bid is moved down, and its clicks earn a rebate of 1 / mu times the bid. That is truthful
    on average if `rebate` is 1, but in nearly every play it looks like a first-price auction.
    """

    def __init__(self, terms, rng, mu=0.001, rebate=1.0):
        self.rng, self.mu, self.rebate = rng, mu, rebate
        self.moved, self.back = {}, {}

    def allocate(self, round):
        for name, bid in round.bids.items() if round.t == 1 else ():
            self.moved[name], self.back[name] = bid, 0.0
            while self.rng.random() < self.mu:
                self.moved[name] *= self.rng.random()
                self.back[name] = self.rebate * bid / self.mu
        winner = max(self.moved, key=self.moved.get)
        return [self.award(winner, round.bids[winner])]

    def award(self, winner, bid):
        return Award(winner, bid - self.back[winner])


class ResampledFee(ResampledPrice):
    """The same among ads whose rates are all 0.6, with the rebate as a fee."""

    def award(self, winner, bid):
        return Award(winner, bid, fee=-0.6 * self.back[winner])


class ResampledSettlement(ResampledPrice):
    """The same, with the rebate paid at the end."""

    clicks = 0

    def award(self, winner, bid):
        self.winner = winner
        return Award(winner, bid)

    def observe(self, t, agent, reward):
        self.clicks += reward

    def settle(self):
        return {self.winner: -self.clicks * self.back[self.winner]}


class Bisected(Mechanism):
    """Second prices, found numerically to within 1e-9."""

    def __init__(self, terms, rng):
        pass

    def allocate(self, round):
        winner = max(round.bids, key=round.bids.get)
        losing, winning = 0.0, round.bids[winner]
        while winning - losing > 1e-9:
            bids = {**round.bids, winner: (middle := (losing + winning) / 2)}
            losing, winning = (losing, middle) if max(bids, key=bids.get) == winner else (middle, winning)
        return [Award(winner, winning)]
