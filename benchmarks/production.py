"""A three-slot auction with the parts of a real one, and a market for it."""

import numpy as np

from truthlab import Award, BatchMechanism, Mechanism


class Production(Mechanism):
    """Squashed click estimates, a reserve on scores, a boost for new ads, late clicks and batched updates."""

    def __init__(
        self,
        terms,
        rng,
        reserve=0.004,
        new_until=500,
        batch=1000,
        delay=200,
        prior_ctr=0.015,
        prior_n=200,
        pricing="gsp",
        learn=True,
    ):
        self.slots, self.reserve, self.new_until = [*terms.slots, 0], reserve, new_until
        self.batch, self.delay, self.pricing, self.learn = batch, delay, pricing, learn
        self.clicks = dict.fromkeys(terms.agents, prior_ctr * prior_n)
        self.views = dict.fromkeys(terms.agents, float(prior_n))
        self.shown = dict.fromkeys(terms.agents, 0)
        self.log, self.prominence = [], {}
        self.refresh(0)

    def refresh(self, now):
        for t, ad, prominence, click in self.log:
            if t + self.delay <= now:
                self.views[ad] += prominence
                self.clicks[ad] += click
                self.shown[ad] += 1
        self.log = [entry for entry in self.log if entry[0] + self.delay > now]
        self.quality = {
            ad: (clicks / self.views[ad]) ** 0.8 * (1 + 0.5 * (self.shown[ad] < self.new_until))
            for ad, clicks in self.clicks.items()
        }

    def allocate(self, round):
        if round.t % self.batch == 0:
            self.refresh(round.t)
        quality, slots, places = self.quality, self.slots, len(self.slots) - 1
        scored = (
            (bid * quality[ad], ad) for ad, bid in round.bids.items() if bid * quality[ad] >= self.reserve
        )
        ranked = sorted(scored, reverse=True)[: places + 1]
        scores, awards = [score for score, _ in ranked] + [self.reserve] * (places + 1), []
        for place, (_, ad) in enumerate(ranked[:places]):
            self.prominence[ad], to_beat = slots[place], scores[place + 1]
            if self.pricing == "vcg":
                below = range(place, places)
                to_beat = sum((slots[i] - slots[i + 1]) * scores[i + 1] for i in below) / slots[place]
            awards.append(Award(ad, to_beat / quality[ad]))
        return awards

    def observe(self, t, agent, reward):
        if self.learn:
            self.log.append((t, agent, self.prominence[agent], reward))


class OnArrays(BatchMechanism):
    """`Production` at its default options."""

    def __init__(self, terms, rng, plays):
        self.slots, self.rows = np.array(terms.slots), np.arange(plays)[:, None]
        # The last column takes the rounds that nobody won.
        self.clicks, self.views, self.shown = (
            np.full((plays, len(terms.agents) + 1), x) for x in (3.0, 200.0, 0.0)
        )
        self.log = []
        self.refresh(0)

    def refresh(self, now):
        for t, winners, clicks in self.log:
            if t + 200 <= now:
                self.views[self.rows, winners] += self.slots
                self.clicks[self.rows, winners] += clicks
                self.shown[self.rows, winners] += 1
        self.log = [entry for entry in self.log if entry[0] + 200 > now]
        self.quality = ((self.clicks / self.views) ** 0.8 * (1 + 0.5 * (self.shown < 500)))[:, :-1].copy()

    def allocate(self, round):
        if round.t % 1000 == 0:
            self.refresh(round.t)
        scores = np.fmax(round.bids * self.quality, 0.0)
        order = np.argsort(-scores, axis=1)[:, : len(self.slots) + 1]
        ranked, ads = scores[self.rows, order], order[:, :-1]
        prices = np.maximum(ranked[:, 1:], 0.004) / self.quality[self.rows, ads]
        return np.where(ranked[:, :-1] >= 0.004, ads, -1), prices

    def observe(self, t, winners, rewards):
        self.log.append((t, winners, rewards))


def full(rule="OnArrays"):
    """30 ads for 20,000 rounds, at rates near 1.5%. A third have budgets, and three arrive late."""
    groups = [
        ("big", 5, (1.2, 2.0), (0.012, 0.025), {}),
        ("paced", 10, (0.8, 1.8), (0.01, 0.02), {"budget": 60}),
        ("tail", 12, (0.3, 1.2), (0.008, 0.02), {}),
        ("new", 3, (1.0, 2.0), (0.01, 0.02), {"active": [8000, 20000]}),
    ]
    return {
        "market": "ads",
        "rounds": 20_000,
        "bid_range": [0, 3],
        "mechanism": {"allocation": {"name": f"{__file__}:{rule}", "slots": [1, 0.6, 0.35]}},
        "agents": [
            {"name": name, "count": count, "value": {"uniform": values}, "rate": {"uniform": rates}, **more}
            for name, count, values, rates, more in groups
        ],
    }


def small(**options):
    """Six ads, of which three gain a little by shading. With pricing="vcg" and learn=False none does."""
    ads = zip("abcdef", (2.0, 1.6, 1.4, 1.0, 0.8, 1.2), (0.2, 0.18, 0.15, 0.2, 0.1, 0.1), strict=True)
    sized = {"batch": 50, "delay": 10, "new_until": 30, "prior_ctr": 0.15, "prior_n": 20, "reserve": 0.04}
    rule = {"name": f"{__file__}:Production", "slots": [1, 0.6, 0.35], **sized, **options}
    return {
        "market": "ads",
        "rounds": 400,
        "bid_range": [0, 3],
        "mechanism": {"allocation": rule},
        "agents": [{"name": name, "value": value, "rate": rate} for name, value, rate in ads],
        "audit": {"properties": ["stochastic_ic"]},
    }
