"""Strategies that revise a bid between auctions.

They learn a factor for `Bidder.scaled`, so that what they learn carries over when types are redrawn.
"""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from truthlab.markets.arrays import Floats
from truthlab.mechanisms.parts import Count, Number, Table
from truthlab.strategies.protocol import Bidder, Strategy

Share = Annotated[Number, Field(ge=0, le=1)]


class Factors(Table):
    step: Annotated[Number, Field(ge=0.001, le=1)] = 0.1
    most: Annotated[Number, Field(ge=1, le=10)] = 1.2

    def grid(self) -> Floats:
        """From `most` down to 0 in steps that meet 1, the truth. It comes first, and so wins ties."""
        steps = np.arange(
            -math.floor(1 / self.step + 1e-9), math.floor((self.most - 1) / self.step + 1e-9) + 1
        )
        return 1 + self.step * steps[np.argsort(abs(steps), kind="stable")]


class Weights:
    """Exponential weights on payoffs whose scale is not known in advance."""

    def __init__(self, actions: int) -> None:
        self.totals = np.zeros(actions)
        self.chances = np.full(actions, 1 / actions)
        self.chosen, self.plays = 0, 0
        self.mean, self.least, self.most = 0.0, math.inf, -math.inf

    def choose(self, coin: float) -> int:
        self.chosen = min(int(self.chances.cumsum().searchsorted(coin)), len(self.chances) - 1)
        return self.chosen

    def learn_all(self, payoffs: Floats) -> None:
        """Hedge."""
        self._add(payoffs, float(payoffs.min()), float(payoffs.max()))
        self._reweigh(math.sqrt(8 * math.log(len(payoffs)) / self.plays), 0.0)

    def learn_chosen(self, payoff: float) -> None:
        """Exp3. Payoffs are measured from their running mean, which keeps the estimates' variance low."""
        actions, estimates = len(self.totals), np.zeros(len(self.totals))
        if self.plays:
            estimates[self.chosen] = (payoff - self.mean) / self.chances[self.chosen]
        self._add(estimates, payoff, payoff)
        self.mean += (payoff - self.mean) / self.plays
        rate = math.sqrt(math.log(actions) / (actions * self.plays))
        self._reweigh(2 * rate, min(1.0, actions * rate / 2))

    def _add(self, payoffs: Floats, least: float, most: float) -> None:
        self.totals += payoffs
        self.plays += 1
        self.least, self.most = min(self.least, least), max(self.most, most)

    def _reweigh(self, rate: float, exploring: float) -> None:
        weights = np.exp(rate * (self.totals - self.totals.max()) / (self.most - self.least or 1.0))
        self.chances = (1 - exploring) * weights / weights.sum() + exploring / len(weights)


class Learner(Strategy):
    learns = True

    class Options(Factors):
        pass

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.factors = options.grid()
        self.weights = Weights(len(self.factors))

    def bid(self, me: Bidder) -> float:
        return float(me.scaled(self.factors[self.choose(me)]))

    def choose(self, me: Bidder) -> int:
        """Learn from `me.last`, if there is one, and pick a factor."""
        raise NotImplementedError


class Exp3(Learner):
    """Draws a factor by exponential weights, learnt from the utility of the bids that it made."""

    name = "exp3"
    source = "after Auer, Cesa-Bianchi, Freund and Schapire"
    tosses_coins = True

    def choose(self, me: Bidder) -> int:
        if me.last:
            self.weights.learn_chosen(me.last.utility)
        return self.weights.choose(me.coin(0))


class Hedge(Learner):
    """As exp3, but told what every factor would have earned."""

    name = "hedge"
    source = "after Freund and Schapire"
    tosses_coins = True
    privileges = ("counterfactual",)

    def choose(self, me: Bidder) -> int:
        if me.last:
            self.weights.learn_all(me.counterfactual(me.scaled(self.factors, me.last.private_type)))
        return self.weights.choose(me.coin(0))


class BestResponse(Learner):
    """Takes the factor that would have earned most so far; with forget = 1, in the last auction."""

    name = "best_response"
    privileges = ("counterfactual",)

    class Options(Factors):
        forget: Share = 0.0

    def choose(self, me: Bidder) -> int:
        totals = self.weights.totals
        if me.last:
            totals *= 1 - self.options.forget
            totals += me.counterfactual(me.scaled(self.factors, me.last.private_type))
        return int(totals.argmax())


class QLearning(Learner):
    """Keeps a value for each factor, in a single state, and explores less and less."""

    name = "q_learning"
    source = "after Watkins"
    tosses_coins = True

    class Options(Factors):
        rate: Annotated[Number, Field(gt=0, le=1)] = 0.05
        decay: Share = 0.005  # of the chance of exploring, each auction

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.values, self.tries = np.zeros(len(self.factors)), np.zeros(len(self.factors))
        self.chosen = 0

    def choose(self, me: Bidder) -> int:
        if me.last:
            self.tries[self.chosen] += 1
            rate = max(self.options.rate, 1 / self.tries[self.chosen])  # a plain mean at first
            self.values[self.chosen] += rate * (me.last.utility - self.values[self.chosen])
        exploring = me.coin(0) < (1 - self.options.decay) ** (me.auction - 1)
        self.chosen = int(me.coin(1) * len(self.factors)) if exploring else int(self.values.argmax())
        return self.chosen


class HillClimbing(Strategy):
    """Starts at the truth and steps on while utility rises; otherwise turns, with a shorter step."""

    name = "hill_climbing"
    learns = True

    class Options(Table):
        step: Annotated[Number, Field(gt=0, le=1)] = 0.1
        window: Count = 10  # auctions at each factor

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.factor, self.step = 1.0, -options.step
        self.earned, self.earned_before = 0.0, -math.inf

    def bid(self, me: Bidder) -> float:
        if me.last:
            self.earned += me.last.utility
            if (me.auction - 1) % self.options.window == 0:
                if self.earned <= self.earned_before:
                    self.step = -math.copysign(max(abs(self.step) / 2, self.options.step / 8), self.step)
                self.factor = max(0.0, self.factor + self.step)
                self.earned, self.earned_before = 0.0, self.earned
        return float(me.scaled(self.factor))


class Clairvoyant(Strategy):
    """Knows the coming realization, though not the mechanism's coins, and makes its best bid for it."""

    name = "clairvoyant"
    source = "Jain et al., section 5.4"
    privileges = ("foresight",)

    class Options(Table):
        bids: Annotated[Count, Field(ge=2, le=10_001)] = 101

    def bid(self, me: Bidder) -> float:
        bids = np.append(me.private_type, np.linspace(me.lo, me.hi, self.options.bids))
        return float(bids[me.foresight(bids).argmax()])
