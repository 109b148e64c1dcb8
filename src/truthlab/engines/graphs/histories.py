"""An agent's choices of bid under a mechanism whose state is unknown. Each is played from round 1."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from truthlab.engines.graphs.decisions import Choices, clicks
from truthlab.engines.graphs.graph import TooManyStatesError
from truthlab.engines.reference import ModelEngine
from truthlab.markets.arrays import Floats
from truthlab.model.plays import NOBODY, PAYMENT, Draws, Outcomes, Request
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Bidder, Deviation

MAX_PLAYS = 100_000
THOROUGH_PLAYS = 500  # until which each state tries a whole grid of bids
TRUSTED_PLAYS = 1_000  # growth is not extrapolated from fewer
HALVINGS = 24


class History(NamedTuple):
    bids: tuple[float, ...] = ()
    failures: tuple[tuple[int, int], ...] = ()  # by agent and position
    shown: tuple[int, ...] = ()  # every winner so far


class Stepped(NamedTuple):
    """What one bid does in the next round."""

    winners: tuple[int, ...]
    price: float
    fee: float
    sequel: bytes  # how the play goes on if all succeed, which shows whether the bid is remembered


class Listed(Deviation):
    """Makes the bids that it is given, and then the truthful one."""

    name = "listed"
    each_round = True

    def bid(self, me: Bidder) -> float:
        return float(self.options[me.round - 1]) if me.round <= len(self.options) else me.private_type


class Histories:
    """Each state may choose among `bids`, which keeps every one of them apart.

    If the choice `is_open` they are only a start. It bisects where its bid matters beyond who wins, and keeps
    a few of the bids that give the same winners, which can only miss a gain.
    """

    def __init__(self, scenario: Scenario, agent: int, bids: Floats, is_open: bool) -> None:
        self.scenario, self.agent, self.bids, self.is_open = scenario, agent, bids.tolist(), is_open
        self._places, self._plays = scenario.terms.most_winners, 0

    def layers(self) -> Iterator[Choices]:
        scenario, histories = self.scenario, [History()]
        for t in range(1, scenario.terms.rounds + 1):
            rows, following, before = [], list[History](), self._plays
            for state, history in enumerate(histories):
                for bid, (winners, price, fee, _) in self._choices(history).items():
                    branches = [
                        self._after(history, bid, winners, outcome) for outcome in range(2**self._places)
                    ]
                    new = list(dict.fromkeys(branches))
                    ahead = [len(following) + new.index(branch) for branch in branches]
                    own = sum(1 << slot for slot, winner in enumerate(winners) if winner == self.agent)
                    paid = [
                        price * scenario.market.units(1.0, bool(outcome & own)) + fee
                        for outcome in range(len(ahead))
                    ]
                    if t == scenario.terms.rounds and scenario.mechanism.payment.settles:
                        paid = [
                            each + self._settlement(self._play(branch))
                            for each, branch in zip(paid, branches, strict=True)
                        ]
                    rows.append((state, bid, winners, paid, ahead))
                    following += new
            self._check_reach(t, self._plays - before, len(following) / len(histories))
            histories = following
            yield Choices._make(map(np.array, zip(*rows, strict=True)))

    def _check_reach(self, t: int, plays: int, growth: float) -> None:
        """Refuse now if the later rounds, growing as round t did, would take too many plays."""
        if self._plays < TRUSTED_PLAYS:
            return
        total, ahead = float(self._plays), float(plays)
        for later in range(t + 1, self.scenario.terms.rounds + 1):
            total += (ahead := ahead * growth)
            if total > MAX_PLAYS:
                raise TooManyStatesError(later - 1)

    def _choices(self, history: History) -> dict[float, Stepped]:
        market, truth = self.scenario.market, float(self.scenario.types[self.agent])
        ends = [market.lo, market.hi] * self.is_open
        grid = self.bids if not self.is_open or self._plays < THOROUGH_PLAYS else []
        found = {bid: self._round(history, bid) for bid in dict.fromkeys((truth, *ends, *grid))}
        if not self.is_open:
            return found
        if self._places > 1 or self._bid_matters(found):
            for low, high in list(itertools.pairwise(sorted(found))):
                self._bisect(history, low, high, found, HALVINGS)
        kept = {truth}
        for winners in {each.winners for each in found.values()}:
            alike = [bid for bid, each in found.items() if each.winners == winners]
            kept.add(min(alike, key=lambda bid: self._cost(found[bid])))
            if len({found[bid].sequel for bid in alike}) > 1:
                kept |= {min(alike), max(alike)}
        return {bid: each for bid, each in found.items() if bid in kept}

    def _bid_matters(self, found: dict[float, Stepped]) -> bool:
        """Whether there is a sign that it decides more than who wins."""
        kinds = set(found.values())
        differ = len(kinds) > len({each.winners for each in kinds})
        return differ or any(0 < each.price == bid for bid, each in found.items())

    def _cost(self, played: Stepped) -> float:
        market, rate = self.scenario.market, self.scenario.rewards.rates[self.agent]
        return float(market.sign * (played.price * market.units(1.0, rate) + played.fee))

    def _bisect(
        self, history: History, low: float, high: float, found: dict[float, Stepped], depth: int
    ) -> None:
        if depth and found[low].winners != found[high].winners:
            middle = (low + high) / 2
            found[middle] = self._round(history, middle)
            self._bisect(history, low, middle, found, depth - 1)
            self._bisect(history, middle, high, found, depth - 1)

    def _round(self, history: History, bid: float) -> Stepped:
        out, t = self._play(history._replace(bids=(*history.bids, bid))), len(history.bids)
        winners = out.winners[0, t, : self._places]
        _, price, _, fee = out.awards[0, t, : self._places][winners == self.agent].sum(axis=0).tolist()
        settled = round(self._settlement(out), 9) + 0.0 if self.scenario.mechanism.payment.settles else 0.0
        sequel = np.hstack([out.winners[0, t + 1 :].ravel(), out.awards[0, t + 1 :].ravel(), settled])
        return Stepped(tuple(winners.tolist()), price, fee, sequel.tobytes())

    def _after(self, history: History, bid: float, winners: tuple[int, ...], outcome: int) -> History:
        by_pull, t = self.scenario.terms.by_pull, len(history.bids)
        unlucky = (each for slot, each in enumerate(winners) if each != NOBODY and not outcome >> slot & 1)
        failures = ((each, history.shown.count(each) if by_pull else t) for each in unlucky)
        return History((*history.bids, bid), (*history.failures, *failures), (*history.shown, *winners))

    def _settlement(self, out: Outcomes) -> float:
        reward, price, _, fee = out.awards[0][out.winners[0] == self.agent].T
        by_round = math.fsum(price * self.scenario.market.units(1.0, reward) + fee)
        return float(out.ledgers[0, -1, self.agent, PAYMENT] - by_round)

    def _play(self, history: History) -> Outcomes:
        scenario, terms = self.scenario, self.scenario.terms
        self._plays += 1
        if self._plays > 2 * MAX_PLAYS:  # the tree grew faster than it had
            raise TooManyStatesError(len(history.bids) - 1)
        table = np.full((1, terms.agents, terms.rounds), clicks(scenario)[1])
        for agent, position in history.failures:
            table[0, agent, position] = 0.0
        request, nothing = Request(np.array([terms.rounds]), self.agent, log=True), np.zeros(1, np.int64)
        out = Outcomes.blank(1, terms.agents, len(terms.slots), request)
        engine = ModelEngine(scenario.deviated(self.agent, Listed(history.bids)))
        draw = Draws(nothing, nothing, scenario.rewards.with_series(table))
        engine.play_one(draw, np.full(terms.agents, np.nan), request, out)
        return out
