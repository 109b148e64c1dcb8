"""Climbs towards an ex-post violation by varying rewards, bids and, where allowed, the profile.

Ex-post properties range over all tables, however unlikely, so the search ignores the true rates.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truthlab.analysis.audit.findings import Case, Finding
from truthlab.analysis.audit.made_up import Tables, play_made_up
from truthlab.analysis.plays import Plays, cost_of_lie
from truthlab.analysis.properties import EX_POST_IR, Property
from truthlab.analysis.search import search
from truthlab.engines.cost import SECOND, width
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws

CLIMBS = 48
TRIES = 2_000
MAX_CELLS = 20_000_000  # in all climbs together


class Freedom(NamedTuple):
    """What the search may change."""

    rewards: bool
    lies: Floats | None  # the bids to choose from, or None for any
    profile: bool
    side: float = 0.0  # 1 keeps to overbids and -1 to underbids, by an agent whose type passes no rival's


@dataclass(frozen=True, eq=False)
class Point:
    aim: Property
    table: Floats
    lies: tuple[float, ...]
    profile: tuple[float, ...]  # the agent's type and its rivals' bids, NaN for one left to its strategy


class TableSearch:
    """`worst` holds the largest violation of each aim so far, on a few frozen draws of any coins."""

    def __init__(
        self, runner: Runner, agent: int, aims: Sequence[Property], freedom: Freedom, number: int
    ) -> None:
        self.runner = runner
        self.scenario = runner.scenario
        self.agent = agent
        self.aims = aims
        self.freedom = freedom
        self.tables = Tables(self.scenario, Purpose.SEARCH, number)
        self.random = random.Random(self.tables.key)  # far quicker than NumPy's for single numbers
        # Under a rule's own coins, one draw is mostly luck.
        self.coins = runner.draws(
            Purpose.PLAY, 0, 16 if self.scenario.mechanism.rule.tosses_coins else 1
        ).coins
        self.cost = (3 * len(self.coins) + width(self.scenario) // CLIMBS) * cost_of_lie(runner, agent)
        self.tried = 0
        self._worst: dict[Property, tuple[float, float, float, Point]] = {}

    def run(self, table: Floats, tries: int | None = None, starts: Sequence[Case] = ()) -> None:
        """Half of the climbs go on from `starts`, if there are any, and a few from `table`."""
        if tries is None:
            tries = min(TRIES, SECOND // 5 // self.cost)
        profile = np.where(
            self.freedom.profile, self.scenario.types, np.full(self.scenario.terms.agents, np.nan)
        )
        profile[self.agent] = self.scenario.types[self.agent]

        def start(climb: int) -> Point:
            point = Point(
                self.aims[climb % len(self.aims)], table.copy(), (self._bid(), self._bid()), tuple(profile)
            )
            for case in starts if climb // len(self.aims) % 2 == 0 else ():
                if case.subject is point.aim and case.table is not None:
                    return replace(point, table=case.table, lies=(case.other, case.base))
            for row in (
                range(self.scenario.terms.agents) if self.freedom.rewards and climb >= len(self.aims) else ()
            ):
                point.table[row] = self.tables.cells(table.shape[1])
            return point

        climbs = min(CLIMBS, tries, max(1, MAX_CELLS // table.size))
        for _ in search(map(start, range(climbs)), self._neighbours, self._score, tries):
            pass

    @property
    def worst(self) -> list[Finding]:
        found = []
        for aim, (size, base, other, point) in self._worst.items():
            scenario = self.scenario.with_types(point.profile) if self.freedom.profile else self.scenario
            found.append(Finding(Case(aim, scenario, self.agent, base, other, None, point.table), size))
        return found

    def _neighbours(self, point: Point) -> Iterator[Point]:
        chance, terms = self.random.random, self.scenario.terms
        while True:
            table, profile = point.table, point.profile
            if self.freedom.rewards:
                # Early rounds steer the most, so favour them.
                start = (
                    int((terms.rounds + 1) ** chance()) - 1
                    if chance() < 0.5
                    else int(terms.rounds * chance())
                )
                row, table = self.agent if chance() < 0.5 else int(terms.agents * chance()), table.copy()
                stretch = table[row, start : start + int((terms.rounds + 1) ** chance())]
                stretch[:] = self.tables.cells(len(stretch))
            lies = [self._bid() if chance() < 0.15 else bid for bid in point.lies]
            if self.freedom.lies is None:
                lies = [self._nudged(bid) if chance() < 0.2 else bid for bid in lies]
            if self.freedom.profile:
                moved = tuple(self._nudged(bid) if chance() < 0.15 else bid for bid in profile)
                profile = profile if self.freedom.side and self._passes_a_rival(moved) else moved
            yield Point(point.aim, table, tuple(lies), profile)

    def _passes_a_rival(self, profile: tuple[float, ...]) -> bool:
        before, after = self.scenario.types, np.array(profile)
        return bool(((before - before[self.agent]) * (after - after[self.agent]) < 0).any())

    def _bid(self) -> float:
        if self.freedom.lies is not None:
            return float(self.freedom.lies[int(len(self.freedom.lies) * self.random.random())])
        return self.scenario.market.lo + self._span * self.random.random()

    def _nudged(self, bid: float) -> float:
        step = self._span * 0.003 ** self.random.random() * 3 * (self.random.random() - 0.5)
        return min(max(bid + step, self.scenario.market.lo), self.scenario.market.hi)

    @cached_property
    def _span(self) -> float:
        """Of the bids that are worth trying, however wide the range is."""
        market = self.scenario.market
        return float(min(market.hi, 4 * self.scenario.types.max() or market.hi) - market.lo)

    def _score(self, points: list[Point]) -> list[float]:
        plays = self._play(points)
        self.tried += len(points)
        worst = {aim: aim.violation.worst(self.scenario, plays) for aim in self.aims}
        for aim, (sizes, base, other) in worst.items():
            row = int(sizes.argmax())
            if aim not in self._worst or sizes[row] > self._worst[aim][0]:
                bids = plays.bids[row, [base[row], other[row]]].tolist()
                self._worst[aim] = float(sizes[row]), bids[0], bids[1], points[row]
        return [worst[point.aim].sizes[row] for row, point in enumerate(points)]

    def _play(self, points: list[Point]) -> Plays:
        """The mean plays. A loss is taken from the first draw, which a witness can name."""
        count, tables = len(self.coins), np.array([point.table for point in points])
        profiles = np.array([point.profile for point in points])
        lies = np.array([point.lies for point in points])[:, : 0 if list(self.aims) == [EX_POST_IR] else None]
        truths, market = profiles[:, [self.agent]], self.scenario.market
        if side := self.freedom.side:
            lies = np.clip(truths + side * abs(lies - truths), market.lo, market.hi)
        rows = np.tile(np.arange(len(points)), count)  # neighbours with the same coins play faster
        draws = Draws(rows, np.repeat(self.coins, len(points)), tables)
        bids = np.hstack([truths, lies])
        plays = play_made_up(self.runner, draws, self.agent, bids[rows], profiles[rows])
        means = (field.reshape(count, len(points), -1).mean(axis=0) for field in plays[1:4])
        return Plays._make((bids, *means, *(field[: len(points)] for field in plays[4:])))
