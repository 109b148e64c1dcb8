"""Plays every realization of one agent's bids over merged states, where tables are too many to list."""

import functools
import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis.audit import enumeration, trust
from truthlab.analysis.audit.findings import Case, Finding
from truthlab.analysis.audit.listing import Listing, rows_of, tries_every_bid
from truthlab.analysis.audit.pairs import Walk, walk
from truthlab.analysis.audit.workload import Workload, out_of_reach
from truthlab.analysis.plays import Plays
from truthlab.analysis.properties import EX_POST_IC, EX_POST_IR, EX_POST_MONOTONE, Property
from truthlab.analysis.rounding import snapped
from truthlab.engines import pieces
from truthlab.engines.graphs.choice import Graphs
from truthlab.engines.graphs.graph import Graph, TooManyStatesError
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.faults import hides_state
from truthlab.model.plays import COLUMNS, TAILS, Draws
from truthlab.progress import track
from truthlab.strategies.protocol import Deviation


class Merger(Listing):
    """Compares each bid with the truth, and with its neighbour, over merged states."""

    def __init__(self, runner: Runner, agent: int, deviation: Deviation | None, coins: Draws) -> None:
        super().__init__(runner, agent, deviation, coins)
        self.cells, self.chances = enumeration.outcomes(self.scenario)
        enumeration.check_enumerable(self.scenario)
        self._graphs = Graphs(runner, agent, self.cells, int(coins.coins[0]))
        self.graph = functools.lru_cache(maxsize=3)(lambda bid: self._graph(bid, self.liar))
        self._truthful = self._graph(self.truth, runner)
        self._surveys = len(self.scenario.deviators) * (self.scenario.spec.audit.profiles + 1)
        self._compared: dict[tuple[float, float], tuple[Floats, float, float]] = {}
        self._worst: dict[tuple[str, bool], Finding] = {}

    def survey(self, bids: Floats) -> tuple[list[Finding], Plays, dict[str, Floats]]:
        # A better bid wins less, or some type gains, only if that happens between neighbours.
        ladder = np.union1d(bids, self.truth).tolist() if self.deviation is None else []
        self._compare_all(bids, [pair for pair in itertools.pairwise(ladder) if self.truth not in pair])
        means, (_, most, share) = (
            self.means(bids),
            zip(*(self._compared[self.truth, bid] for bid in bids.tolist()), strict=True),
        )
        return [*self._worst.values()], means, rows_of(self.scenario, means, np.array(most), np.array(share))

    def means(self, bids: Floats) -> Plays:
        self._compare_all(bids, [])
        ledgers = np.array([self._compared[self.truth, bid][0] for bid in bids.tolist()])
        return self._read(np.vstack([ledgers[0, 0], ledgers[:, 1]])[None], np.append(self.truth, bids))

    def on_some_tables(self, case: Case) -> tuple[Draws, Floats]:
        kinds, draws = enumeration.some_tables(self.runner)
        return draws, case.read(self._follow(kinds, case.base, case.other))[0]

    def every_bid(self) -> Floats:
        """The ends of the pieces on which every realization is played the same way."""

        def walks() -> float:
            # Each state can start a piece, which takes four walks and three graphs, most of them cheap.
            return self._surveys * 4 * sum(len(layer.winners) for layer in self._truthful.layers)

        self._walk(
            [self._case(EX_POST_IC, self.truth, self._hardest_lie())],
            Workload(self.scenario.terms.rounds, walks),
        )

        def probe(_: Ints, own: Floats) -> tuple[Ints, Floats, Floats]:
            found = [(each.signature(), each.next_change()) for each in map(self.graph, own.tolist())]
            signatures, changes = zip(*found, strict=True)
            return np.array(signatures, dtype=np.int64), np.array(changes), np.zeros((len(own), 2))

        return self._ends(pieces.find(self.scenario, probe, 1).starts)

    def assumed(self) -> str | None:
        return trust.MERGED if self._graphs.assumed_state else None

    def _hardest_lie(self) -> float:
        """A bid that parts from the truth early and still wins often, which makes the most pairs."""
        return self.truth + 0.3 * (self.scenario.market.kind_end - self.truth)

    def _compare_all(self, bids: Floats, neighbours: list[tuple[float, float]]) -> None:
        wanted = sorted(
            {(self.truth, bid) for bid in bids.tolist()} | {*neighbours}, key=lambda pair: pair[::-1]
        )
        if not self._compared and not tries_every_bid(self.scenario):
            # The hardest comparison goes first, and stands for all: the average one takes a third of it.
            walks = self._surveys * max(1, (2 * len(bids) - 2) / 3)
            self._compare(self.truth, float(bids[abs(bids - self._hardest_lie()).argmin()]), walks)
        new = [pair for pair in wanted if pair not in self._compared]
        for first, second in track(new, "Enumerating", len(new)):
            self._compare(first, second, walks=1)

    def _compare(self, first: float, second: float, walks: float) -> None:
        better, worse = sorted((first, second), reverse=self.scenario.market.sign > 0)
        cases = [self._case(EX_POST_IC, first, second), self._case(EX_POST_MONOTONE, better, worse)]
        cases += [self._case(EX_POST_IR, first, first)] * (not self._compared)
        cases += [
            self._case(EX_POST_IC, second, first),
            self._case(EX_POST_IR, second, second),
        ] * self.any_type
        found = self._walk(cases, Workload(self.scenario.terms.rounds, lambda: walks))
        if self._graphs.assumed_state:
            self._check_state(second)
        sizes = []
        for objective, case in enumerate(cases):
            noise = case.read(
                self._read(
                    found.most[[int(case.base != first), int(case.other != first)]], [case.base, case.other]
                )
            )[1]
            sizes.append(float(snapped(found.worst[objective], noise)))
            key, new = (case.subject.name, bool(case.is_stated)), Finding(case, sizes[-1])
            if (case.is_stated or self.any_type) and (
                key not in self._worst or new.rank > self._worst[key].rank
            ):
                self._worst[key] = replace(new, case=replace(case, realization=found.table(objective)))
        share = np.nan if sizes[0] > 0 else 0.0
        if sizes[0] > 0 and first == self.truth and enumeration.has_few_tables(self.scenario):
            kinds, chances = enumeration.all_kinds(self.scenario)
            share = min(
                float(chances @ (snapped(*cases[0].read(self._follow(kinds, first, second))) > 0)), 1.0
            )
        self._compared[first, second] = found.means, sizes[0], share

    def _walk(self, cases: list[Case], reach: Workload) -> Walk:
        """Of the first case's bids. A violation is linear in ledgers, so unit ones give its weights."""
        first, second = cases[0].base, cases[0].other
        weights = np.zeros((len(cases), 2, COLUMNS))
        for own, case in zip(weights, cases, strict=True):
            units = np.eye(2 * COLUMNS).reshape(-1, 2, COLUMNS)
            plays = (
                [0, 1]
                if (case.base, case.other) == (first, second)
                else [int(case.base != first), int(case.other != first)]
            )
            own[:] = case.read(self._read(units[:, plays], [case.base, case.other]))[0].reshape(2, COLUMNS)
        return walk((self._base(first), self.graph(second)), self.chances, weights, reach)

    def _case(self, subject: Property, base: float, other: float) -> Case:
        return Case(subject, self.scenario, self.agent, base, other)

    def _read(self, ledgers: Floats, bids: Any) -> Plays:
        return Plays.read(self.scenario, ledgers, np.asarray(bids), self.agent)

    def _follow(self, kinds: Ints, first: float, second: float) -> Plays:
        """What the graphs of two bids give on these tables."""
        graphs = self._base(first), self.graph(second)
        return self._read(np.stack([graph.follow(kinds) for graph in graphs], axis=1), [first, second])

    def _base(self, bid: float) -> Graph:
        return self._truthful if bid == self.truth else self.graph(bid)

    def _graph(self, own: float, runner: Runner) -> Graph:
        try:
            return self._graphs.build(runner, self.runner.profile(self.agent, own, self.coins))
        except TooManyStatesError as error:
            raise out_of_reach(
                "playing every branch from round 1, as this audit has to,", error.args[0]
            ) from None

    def _check_state(self, own: float) -> None:
        """Merged states must at least agree with some plays from round 1. Means would be wrong otherwise."""
        kinds, draws = enumeration.some_tables(self.runner)
        draws = draws._replace(coins=np.full(draws.size, self.coins.coins[0]))
        profiles = np.tile(self.runner.profile(self.agent, own, self.coins), (draws.size, 1))
        played = self._read(self.liar.deviate(draws, self.agent, np.array([own]), TAILS, profiles)[:, 0], own)
        merged = self._read(self.graph(own).follow(kinds), own)
        if not np.allclose(merged[1:4], played[1:4], rtol=1e-9, atol=played.noise.max()):
            raise hides_state(self.scenario)
