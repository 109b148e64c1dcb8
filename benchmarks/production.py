"""A three-slot auction with the parts of a real one, and a market for it."""

from truthlab import Award, Mechanism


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
