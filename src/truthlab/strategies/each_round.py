"""Strategies that act round by round, which the survey's guarantees do not cover."""

import math
from statistics import NormalDist
from typing import Annotated, Any

from pydantic import Field

from truthlab.mechanisms.parts import Count, Number, Positive, Table
from truthlab.strategies.learning import Factors, Share, Weights
from truthlab.strategies.protocol import Bidder, Strategy
from truthlab.strategies.scripts import Script, boosted, paced, paced_bid

Factor = Annotated[Number, Field(ge=0, le=100)]


class Noise(Strategy):
    """Adds fresh normal noise to the type in each round."""

    name = "noise"
    each_round = True
    tosses_coins = True

    class Options(Table):
        sd: Positive = 0.1

    def bid(self, me: Bidder) -> float:
        bid = NormalDist(me.private_type, self.options.sd).inv_cdf(me.coin(me.round))
        return min(max(bid, me.lo), me.hi)


class OverbidThenShade(Strategy):
    """Bids better than the truth early, to be learnt about, and worse later."""

    name = "overbid_then_shade"
    each_round = True

    class Options(Table):
        early: Factor = 1.5
        late: Factor = 0.7
        switch: Share = 0.1  # of the rounds

    def bid(self, me: Bidder) -> float:
        is_early = me.round <= self.options.switch * me.rounds
        return float(me.scaled(self.options.early if is_early else self.options.late))

    def script(self, me: Bidder) -> Script:
        return Script((self.options.switch * me.rounds,), (self.options.early, self.options.late))


class Pacing(Strategy):
    """Lowers its bid while it spends a budget too fast, and never bids more than is left."""

    name = "pacing"
    source = "after Balseiro and Gur"
    markets = ("ads",)
    each_round = True

    class Options(Table):
        budget: Positive | None = None  # by default, the agent's own

    def bid(self, me: Bidder) -> float:
        own = self.script(me)
        clicks, spent = (me.so_far.reward, me.so_far.payment) if me.so_far else (0.0, 0.0)
        bid = boosted(me.private_type, own.boost, clicks, spent, me.lo, me.hi)
        if not own.budget:
            return bid
        self.multiplier: float = (
            paced(self.multiplier, spent - self.spent, own.budget, me.rounds) if me.so_far else 0.0
        )
        self.spent: float = spent
        return paced_bid(bid, self.multiplier, own.budget - spent, me.lo)

    def script(self, me: Bidder) -> Script:
        return Script(budget=self.options.budget or me.budget)


class TargetCost(Pacing):
    """An autobidder: bids its target plus a share of what it has saved on that so far, and paces any budget.

    So its bid rises while clicks cost less than the target, and falls when they cost more. It keeps the
    target on every realization, as long as no price is above its bid.
    """

    name = "target_cost"
    source = ""
    is_kept = True

    class Options(Table):
        boost: Annotated[Positive, Field(le=1)] = 0.2

    def script(self, me: Bidder) -> Script:
        return Script(budget=me.budget if me.budget < math.inf else 0.0, boost=self.options.boost)


class RoundLearner(Strategy):
    """Exp3 within an auction: it draws a factor for each block of rounds."""

    name = "round_learner"
    each_round = True
    tosses_coins = True

    class Options(Factors):
        block: Count = 10

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.factors = options.grid()
        self.weights, self.earned = Weights(len(self.factors)), 0.0

    def bid(self, me: Bidder) -> float:
        if (me.round - 1) % self.options.block == 0:
            if me.so_far:
                self.weights.learn_chosen(me.so_far.utility - self.earned)
            self.earned = me.so_far.utility if me.so_far else 0.0
            self.weights.choose(me.coin(me.round))
        return float(me.scaled(self.factors[self.weights.chosen]))


class Withholding(Strategy):
    """Bids the truth, but shirks a share of its tasks or ignores a share of its requests."""

    name = "withholding"
    markets = ("crowd", "grid")
    withholds = True
    tosses_coins = True

    class Options(Table):
        share: Share = 0.5
        after: Share = 0.0  # of the rounds, before which it always makes the effort

    def bid(self, me: Bidder) -> float:
        return me.private_type

    def works(self, me: Bidder) -> bool:
        return bool(me.round <= self.options.after * me.rounds or me.coin(me.round) >= self.options.share)
