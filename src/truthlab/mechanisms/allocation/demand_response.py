"""Asking consumers to shed load, so as to meet each round's shortage at the least expected loss.

Asking a set whose response rates sum to x loses C (E - x)^2 + f, where f sums C p (1 - p) + p b. Rates
lie on a grid, so a knapsack finds the least f for each x. The loss is then C E^2 - 2 C E x + (C x^2 + f),
which for any shortage E is least at a corner of the lower convex hull of the points (x, C x^2 + f).
One hull is kept for everyone, and one for everyone but each consumer, to price it.
"""

import math
from typing import Any

from truthlab.markets.arrays import Floats
from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.parts import Count, Positive, Table
from truthlab.mechanisms.protocol import AllocationRule, Claim, Monotone

MAX_CONSUMERS = 50  # a set is a bit mask held in a float
EXACT_UP_TO = 15
MAX_NOTES = 50_000_000
SUM, HEIGHT, MEMBERS = range(3)  # of a corner. A hull is its number of corners, and then the corners.


class DemandResponse(AllocationRule):
    """Asks everyone for an exploration phase, freezes the rates, then asks the set of least expected loss."""

    name = "demand_response"
    source = "after Jain, Narayanaswamy and Narahari; the payment is ours"
    claimed = "truthful on average, and ex post by round; not ex post by pull or with keep_learning"
    examples = tuple(
        f"rewards.shortage={{uniform=[0.2,2.5]}} mechanism.allocation.opening=4 {more}"
        for more in ("", "mechanism.allocation.keep_learning=true mechanism.allocation.grid=20")
    )
    markets = ("grid",)
    hires_sets = True
    sets_prices = True
    offers_critical_bids = False
    offers_next_change = True
    has_regret = False

    class Options(Table):
        penalty: Positive | None = None
        opening: Count | None = None
        grid: Count = 100
        keep_learning: bool = False  # a negative control

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)
        if not terms.dimensions:
            raise self.refusal("needs a shortage; add rewards.shortage")
        if terms.agents > MAX_CONSUMERS:
            raise self.refusal(f"serves at most {MAX_CONSUMERS} consumers; use fewer")
        self.penalty = float(options.penalty or terms.market.reward_value)
        self.keep_learning = bool(options.keep_learning)
        default = math.ceil(terms.rounds ** (2 / 3) * math.log(terms.rounds) ** (1 / 3))
        self.opening = min(options.opening or max(default, 1), terms.rounds)
        # Frozen rates are all multiples of 1 / (opening + 2), so that grid loses nothing.
        exact = not self.keep_learning and (terms.agents <= EXACT_UP_TO or self.opening + 2 <= options.grid)
        self.grid = int(self.opening + 2 if exact else options.grid)
        self.sums = terms.agents * self.grid + 1
        self.hull_size = 1 + 3 * min(self.sums, 2**terms.agents)
        if (terms.agents + 1) * self.hull_size + 2 * self.sums > MAX_NOTES:
            raise self.refusal("would need too large a table; lower `grid` or `opening`")
        self.memory_rows = math.ceil((terms.agents + 1) * self.hull_size / terms.agents)
        self.scratch_size = 2 * self.sums

    def monotone(self, terms: Terms) -> Monotone:
        return Monotone() if self.keep_learning else Monotone(by_round=True, by_pull=True, on_average=True)

    def truthful(self, terms: Terms) -> tuple[Claim, Claim]:
        return not (self.keep_learning or terms.by_pull), None if self.keep_learning else True

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        if t <= self.opening or self.keep_learning:
            self.count_pull(auction, slot, reward)

    def allocate(self, auction: Auction, t: int) -> None:
        if t <= self.opening:
            for agent in range(auction.agents):
                auction.explore(agent)
            return
        if t == self.opening + 1 or self.keep_learning:
            for left_out in range(auction.agents + 1):
                self.build_hull(auction, left_out)
        shortage = auction.features[0]
        _, members = self.least_loss(auction, auction.agents, shortage)
        for agent in range(auction.agents):
            if (members >> agent) & 1:
                p = self.steps(auction, agent) / self.grid
                without, _ = self.least_loss(auction, agent, shortage)
                rest, _ = self.least_loss(auction, agent, shortage - p)
                auction.scores[agent] = (without - rest - self.penalty * p * (1.0 - p)) / p
                auction.award(agent, min(auction.market.hi, auction.scores[agent]))

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        return float(auction.scores[agent]) if t > self.opening and auction.is_winner(agent) else math.inf

    def steps(self, auction: Auction, agent: int) -> int:
        """The estimated response rate, in steps of the grid."""
        rate = (auction.totals[agent] + 1.0) / (auction.pulls[agent] + 2.0)
        return max(1, int(rate * self.grid + 0.5))

    def hull(self, left_out: int) -> slice:
        """Where in the notes a hull lies."""
        return slice(left_out * self.hull_size, (left_out + 1) * self.hull_size)

    def build_hull(self, auction: Auction, left_out: int) -> None:
        costs, members = auction.scratch[: self.sums], auction.scratch[self.sums :]
        costs[0] = members[0] = reached = 0
        for agent in range(auction.agents):
            if agent == left_out:
                continue
            steps = self.steps(auction, agent)
            p = steps / self.grid
            cost = self.penalty * p * (1.0 - p) + p * auction.bids[agent]
            for total in range(reached + 1, reached + steps + 1):
                costs[total] = math.inf
            for total in range(reached, -1, -1):
                if costs[total] + cost < costs[total + steps]:
                    costs[total + steps] = costs[total] + cost
                    members[total + steps] = members[total] + 2.0**agent
            reached += steps

        hull, end = auction.notes[self.hull(left_out)], 1
        for total in range(reached + 1):
            if costs[total] == math.inf:
                continue
            x = total / self.grid
            height = self.penalty * x * x + costs[total]
            while end > 4 and _slope(hull, end - 6) * (x - hull[end - 3]) >= height - hull[end - 3 + HEIGHT]:
                end -= 3
            hull[end + SUM], hull[end + HEIGHT], hull[end + MEMBERS] = x, height, members[total]
            end += 3
        hull[0] = (end - 1) // 3

    def least_loss(self, auction: Auction, left_out: int, shortage: float) -> tuple[float, int]:
        """The loss of the best set without `left_out`, and the set."""
        hull, pull = auction.notes[self.hull(left_out)], 2.0 * self.penalty * shortage
        low, high = 0, int(hull[0]) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if _slope(hull, 1 + 3 * middle) < pull else (low, middle)
        at = 1 + 3 * low
        loss = self.penalty * shortage * shortage - pull * hull[at + SUM] + hull[at + HEIGHT]
        return float(loss), int(hull[at + MEMBERS])


def _slope(hull: Floats, at: int) -> float:
    """From the corner that starts at `at` to the next."""
    return float((hull[at + 3 + HEIGHT] - hull[at + HEIGHT]) / (hull[at + 3 + SUM] - hull[at + SUM]))
