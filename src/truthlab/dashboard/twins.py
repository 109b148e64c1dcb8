"""A truthful and a lying market on one realization, stepped together."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from truthlab.agents.participants import Ledger
from truthlab.analysis.plays import Lie
from truthlab.analysis.playthrough import note_empty_budgets
from truthlab.engines.cost import cost
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.faults import all_plugins, blamed, guarded, played_two_ways
from truthlab.model.market import AuctionModel
from truthlab.scenarios.scenario import Scenario

MOMENTS = 1_000  # the most that are kept, however long the play
WORTH_COMPILING = 300_000  # of `cost`; the Mesa model does less in about a second
PROBED_ROUNDS = 200


class Moment(NamedTuple):
    """Both markets after a round. Each array has the truthful market first."""

    round: int
    ledgers: Floats  # (market, agent, column)
    estimates: Floats  # (market, agent); NaN for the absent, and until the rule has made one
    utilities: Floats  # (market,), the liar's

    @property
    def gain(self) -> float:
        return float(self.utilities[1] - self.utilities[0])


class Twins:
    """`liar` bids its type in one market and tells the `lie` in the other.

    Rewards and coins are those of `run`'s realization of that number, counted from 0.
    """

    def __init__(self, runner: Runner, liar: int, lie: Lie, realization: int) -> None:
        self.scenario, self.liar, self.deviation = runner.scenario, liar, lie.deviation
        self._members = [
            liar,
            *map(self.scenario.names.index, lie.deviation.partners if lie.deviation else ()),
        ]
        self.runners = runner, runner.deviated(liar, lie.deviation)
        self.draw = runner.draws(Purpose.PLAY, realization, realization + 1)
        self.bids = np.array([self.scenario.types[liar], lie.bid])
        self.round, self.running = 0, True
        # A mechanism that owns its loop can be resumed only on the thread that began it.
        self._thread = ThreadPoolExecutor(1)
        self.markets = guarded(self.scenario, self._open, lambda: 0)
        self.ran_out: list[dict[str, int]] = [{}, {}]  # in each market, the round in which each budget did
        self._scored = np.zeros((2, self.scenario.terms.agents), bool)
        self._history = [self.now()]

    def step(self) -> None:
        self._thread.submit(self._step).result()

    def _step(self) -> None:
        if not self.running:
            return
        self.round += 1
        rounds = self.scenario.terms.rounds
        for market, ran_out, scored in zip(self.markets, self.ran_out, self._scored, strict=True):
            with blamed(self.scenario, lambda: self.round):
                market.step()
            note_empty_budgets(market, ran_out, self.scenario.names)
            # An estimate starts at 0, and exploration leaves it there.
            is_ranked = market.auction.estimates.any() and not any(each.exploring for each in market.awards)
            scored |= (market.auction.estimates != 0) | (market.auction.present & is_ranked)
        if self.round == rounds and self.scenario.mechanism.payment.needs_hindsight:
            self._settle_in_hindsight()
        if self.round % math.ceil(rounds / MOMENTS) == 0:
            self._history.append(self.now())
        self.running = self.round < rounds

    def now(self) -> Moment:
        is_known = self._scored & [market.auction.present for market in self.markets]
        return Moment(
            self.round,
            np.array([market.ledgers() for market in self.markets]),
            np.where(is_known, [market.auction.estimates for market in self.markets], np.nan),
            np.array([sum(market.participants[i].utility for i in self._members) for market in self.markets]),
        )

    def moments(self) -> list[Moment]:
        """From before the first round to the present."""
        now = self.now()
        return [*(moment for moment in self._history if moment.round < now.round), now]

    def _open(self) -> list[AuctionModel]:
        profiles = self.runners[0].own_bids(2)
        profiles[:, self.liar] = self.bids
        return [
            AuctionModel(runner.scenario, self.draw, bids, runner.request(self.liar))
            for runner, bids in zip(self.runners, profiles, strict=True)
        ]

    def _settle_in_hindsight(self) -> None:
        """For the liar alone, because each agent's payment takes many plays."""
        for runner, market, bid in zip(self.runners, self.markets, self.bids, strict=True):
            in_full = runner.deviate(self.draw, self.liar, np.array([bid]))[0, 0]
            market.participants[self.liar].ledger = Ledger(*in_full.tolist())


def runner_for(scenario: Scenario, plays: int = 1) -> Runner:
    """Twins step in the Mesa model. This serves the whole plays that checks, averages and hindsight need."""
    return Runner(scenario, "auto" if plays * cost(scenario) > WORTH_COMPILING else "mesa")


def check_plugins(runner: Runner) -> None:
    """Refuse what `run` does, and also state that is reset for each play, since twins would share it."""
    scenario, liar = runner.scenario, runner.scenario.deviators[0]
    if not all_plugins(scenario):
        return
    runner.check_repeatable()

    def truthful_ledgers(stepped: int) -> bytes:
        markets = Twins(runner, liar, Lie(scenario.types[liar]), 0).markets
        with blamed(scenario, lambda: markets[0].round):
            for market in markets[:stepped] * PROBED_ROUNDS:
                market.step()
        return markets[0].ledgers().tobytes()

    if truthful_ledgers(stepped=1) != truthful_ledgers(stepped=2):
        raise played_two_ways(scenario, min(PROBED_ROUNDS, scenario.terms.rounds))
