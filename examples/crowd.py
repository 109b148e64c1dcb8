"""A crowd mechanism that owns its loop: it hires a set of workers for each task until its budget is spent."""

import truthlab


class UntilSpent(truthlab.Mechanism):
    def __init__(self, terms, rng, budget=40.0, team=2):
        self.worth, self.cap, self.left, self.team = terms.reward_value, terms.hi, budget, team

    def play(self, bids, award):
        tasks, right = dict.fromkeys(bids, 1), dict.fromkeys(bids, 1.0)  # each starts with one success
        while True:
            worth = {worker: self.worth * right[worker] / tasks[worker] for worker in bids}
            ranked = sorted(bids, key=lambda worker: bids[worker] - worth[worker])
            # A worker is paid the most that it could have asked, and still have beaten the best one left out.
            to_beat = max([0.0, *(worth[worker] - bids[worker] for worker in ranked[self.team :])])
            hired = [worker for worker in ranked[: self.team] if worth[worker] > bids[worker]]
            wages = [min(worth[worker] - to_beat, self.cap) for worker in hired]
            if not hired or sum(wages) > self.left:
                return
            self.left -= sum(wages)
            for worker, reward in zip(hired, award(map(truthlab.Award, hired, wages)), strict=True):
                tasks[worker] += 1
                right[worker] += reward

    def benchmark(self, types, rates):
        surpluses = sorted(
            (self.worth * rates[worker] - cost for worker, cost in types.items()), reverse=True
        )
        return sum(max(surplus, 0.0) for surplus in surpluses[: self.team])
