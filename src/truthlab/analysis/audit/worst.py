"""`audit.market = "worst"`: looks for the market in which a lie gains most, within the scenario's ranges."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from truthlab.analysis import books, steps
from truthlab.analysis.audit import enumeration
from truthlab.analysis.plays import cost_of_lie, play
from truthlab.analysis.properties.bids import grid, is_open, rounded
from truthlab.analysis.search import REFUSED, search
from truthlab.analysis.statistics import CLEAR, Moments
from truthlab.analysis.violations import GAIN
from truthlab.engines.cost import SECOND
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose, generator
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.drawn import Drawn

WORK = 8 * SECOND  # for all sizes together. Each gets twice as much as the one before.
BUILDING = SECOND // 300  # a market
LOOKS, CLIMBS, FINALISTS = 600, 4, 3  # that a size's work is meant for; side by side; to audit, if some fail
FEW_TABLES = 2**12
TO_PASS = {
    False: 500,
    True: 30_000,
}  # about the plays of each agent that a pass takes, without and with coins
RECOUNT = 128  # draws, for a market that is to count in `share_violated`
STEPS = (0.4, 0.15, 0.05, 0.015)  # as shares of a range
NEARBY = np.array([1, 0.99, 1.01, 0.97, 1.03, 0.92, 1.08])  # multiples of the best bid so far
EX_POST = ("ex_post_ic", "ex_post_ir", "ex_post_monotone")
FAINT = 0.005  # of the top bid, a round. A smaller gain is slow to prove, so the next size is searched too.
NO_EFFECT = -1e6  # the height of a market in which no bid changes anything


class Range(NamedTuple):
    agent: int
    key: str
    law: Drawn

    def rounded(self, number: float, digits: int = 2) -> float:
        low, high = self.law.span
        if self.law.choice or low == high:
            return float(min(self.law.choice or [low], key=lambda each: abs(each - number)))
        return float(np.clip(round(number, digits - math.ceil(math.log10(high - low))), low, high))


class Point(NamedTuple):
    agents: int
    rounds: int
    numbers: tuple[float, ...]  # one for each range of those agents
    liar: int


class Look(NamedTuple):
    """At a market's best bid. Where none gains, `height` is below 0 by how far the nearest is from it."""

    height: float
    factor: float  # that bid, over the liar's type
    pays: bool  # clearly
    ex_post: float  # the largest gain on one realization
    is_quick: bool  # whether an audit of the market could pass in good time


def check(scenario: Scenario) -> None:
    audit = scenario.spec.audit
    if audit.market == "worst" and not any(agent.ranges for agent in scenario.spec.agents):
        cure = "write a type, rate or budget as a range, such as value = { uniform = [0.2, 1] }"
        raise ScenarioError("audit.market", f'is "worst", and there is nothing to search; {cure}')
    if audit.market == "worst" and any(agents > scenario.terms.agents for agents, _ in audit.sizes or ()):
        raise ScenarioError("audit.sizes", "has more agents than the scenario; add agents, or lower it")


class Hunt:
    """Draws markets at random and climbs from the best, a size at a time, until a lie is seen to pay."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.scenario = runner, runner.scenario
        spec = self.scenario.spec
        self.ranges = [
            Range(i, *item) for i, each in enumerate(spec.agents) for item in (each.ranges or {}).items()
        ]
        self.sizes = spec.audit.sizes or ((len(spec.agents), spec.rounds),)
        self.on_average = (
            any(name not in EX_POST for name in self.scenario.properties) and self.scenario.table is None
        )
        self.looks: dict[Point, Look | None] = {}  # None where the mechanism failed
        self.drawn: list[list[Point]] = []  # the markets drawn at random, each with its liars
        self.failures: list[ScenarioError] = []
        self._paying: dict[Point, float] = {}  # the gain a round, on draws that had no part in choosing it
        # By size, the number of looks at which its share of the time ran out, or 0.
        self._cut_at = [*(spec.audit.looks or ()), *[0] * len(self.sizes)][: len(self.sizes)]
        self._rng = generator(spec.seed, Purpose.MARKETS)

    def run(self) -> None:
        steps.current().news = lambda: f"Searched {self._tried():,} markets for the worst."
        for number, size in enumerate(self.sizes):
            self._number, self._began = number, steps.current().work
            self._work = WORK * 2**number // (2 ** len(self.sizes) - 1)
            is_second = bool(self._paying)
            self._search(*size)
            if is_second or max(self._paying.values(), default=0) >= FAINT * self.scenario.market.hi:
                return

    def finalists(self) -> Iterator[Scenario]:
        """The best markets. Where no lie pays on average, they are those in which one does ex post."""
        seen = {point: look for point, look in self.looks.items() if look}

        def merit(point: Point) -> tuple[float, ...]:
            look = seen[point]
            return (
                look.ex_post / point.rounds,
                look.height > NO_EFFECT,
                look.is_quick,
                point.rounds,
                look.height,
            )

        paying = sorted(self._paying, key=self._paying.__getitem__, reverse=True)
        return map(self.market, [*paying, *sorted(seen, key=merit, reverse=True)][:FINALISTS])

    def account(self, market: Scenario, is_violated: bool) -> dict[str, Any]:
        """As a result's `worst`. Unless a lie pays in the worst market, any that seemed to was noise."""
        share = None if is_violated or not self.drawn else 0.0
        if is_violated and self.drawn:
            with steps.current().limited():
                share = float(np.mean([any(map(self._pays, liars)) for liars in self.drawn]))
        return {
            "scenario": market.to_dict(),
            "tried": self._tried(),
            "share_violated": share,
            "sizes": [*map(list, dict.fromkeys(point[:2] for point in self.looks))],
            "failed": len(self.failures),
            "failure": self.failures[0].problem if self.failures else None,
        }

    def market(self, point: Point) -> Scenario:
        spec = self.scenario.spec
        agents = [each.but(ranges=None, prior=None) for each in spec.agents[: point.agents]]
        for (agent, key, _), number in zip(self.ranges, point.numbers, strict=False):
            agents[agent] = agents[agent].but(**{key: number})
        audited = tuple(self.scenario.names[i] for i in self.scenario.deviators if i < point.agents)
        audit = spec.audit.but(
            market=None,
            sizes=None,
            looks=None,
            steps=None,
            agents=audited,
            types=spec.audit.types or "stated",
        )
        return self.scenario.alone(agents=tuple(agents), rounds=point.rounds, audit=audit)

    def _tried(self) -> int:
        """Markets, each of which may be looked at for several liars."""
        return len({point[:3] for point in self.looks})

    def _search(self, agents: int, rounds: int) -> None:
        ranges = [each for each in self.ranges if each.agent < agents]
        liars, own = [i for i in self.scenario.deviators if i < agents], list[Point]()
        while liars and (not own or (self._has_room(1 / 3) and len(own) < LOOKS / 4)):
            numbers = tuple(each.rounded(each.law.at(self._rng.random())) for each in ranges)
            new = [Point(agents, rounds, numbers, i) for i in self._rng.permutation(liars)[:4].tolist()]
            own += new
            self.drawn += [new] * (None not in [*map(self._look_once, new)])
        factors: dict[Point, float] = {}

        def neighbours(point: Point) -> Iterator[Point]:
            for near in self._moves(point, ranges):
                if near not in self.looks and self._has_room() and (look := self.looks[point]):
                    factors[near] = look.factor
                    yield near

        def heights(points: list[Point]) -> list[float]:
            looks = (self._look_once(point, factors.get(point)) for point in points)
            return [look.height if look else REFUSED for look in looks]

        starts = sorted(dict.fromkeys(own), key=lambda point: -heights([point])[0])[:CLIMBS]
        climbed = sorted(search(starts, neighbours, heights), key=lambda point: -heights([point])[0])
        fresh = {point: self._again(point) for point in climbed[:FINALISTS] if heights([point])[0] > 0}
        paying = [(point, look) for point, look in fresh.items() if look and look.pays]
        for place, (point, look) in enumerate(sorted(paying, key=lambda each: -each[1].height)):
            self._paying[point if place else self._rounder(point, look, ranges)] = look.height / rounds

    def _moves(self, point: Point, ranges: list[Range]) -> Iterator[Point]:
        """A gain often needs rivals to stay level, so all types, or all rates, also move as one."""
        numbers, keys = np.array(point.numbers), np.array([each.key for each in ranges])
        widths = np.diag([np.ptp(each.law.span) for each in ranges])
        together = [numbers * (keys == key) for key in dict.fromkeys(keys)]
        for step in STEPS:
            for direction in self._rng.permutation([*widths, *together]):
                for moved in (numbers - step * direction, numbers + step * direction):
                    yield point._replace(numbers=tuple(map(Range.rounded, ranges, moved.tolist())))

    def _rounder(self, point: Point, look: Look, ranges: list[Range]) -> Point:
        """With a digit less wherever that costs under 1% of the gain."""
        for i, each in enumerate(ranges[:12]):
            numbers = (*point.numbers[:i], each.rounded(point.numbers[i], digits=1), *point.numbers[i + 1 :])
            new = self._look_once(near := point._replace(numbers=numbers), look.factor)
            if new and new.height > 0.99 * max(look.height, (self.looks[point] or look).height):
                point = near
        return point

    def _look_once(self, point: Point, factor: float | None = None) -> Look | None:
        if point not in self.looks:
            self.looks[point] = self._look(point, factor, 0, self._work // LOOKS)
            self._watch_the_clock()
        return self.looks[point]

    def _has_room(self, share: float = 1.0) -> bool:
        is_cut = 0 < self._cut_at[self._number] <= len(self.looks)
        return steps.current().work < self._began + share * self._work and not is_cut

    def _watch_the_clock(self) -> None:
        """External code can be far slower than its work is counted. Half the time is kept for the audit."""
        clock, number = steps.current(), self._number
        if self.scenario.mechanism.rule.compiles or self.scenario.spec.audit.looks or self._cut_at[number]:
            return
        if clock.has_used((number + 1) / len(self.sizes) / 2):
            self._cut_at[number], clock.cuts["looks"] = len(self.looks), self._cut_at

    def _again(self, point: Point) -> Look | None:
        look = self.looks[point]
        return look and self._look(point, look.factor, 2**32, self._work // 12, around=1)

    def _pays(self, point: Point) -> bool:
        """The best of many bids on a few draws often seems to, so it is played again on fresh ones."""
        look = self.looks[point]
        if not (look and look.pays):
            return False
        work = 2 * RECOUNT * cost_of_lie(self.runner.of(self.market(point)), point.liar)
        again = self._look(point, look.factor, 2**33, work, around=1)
        return bool(again and again.pays)

    def _look(
        self, point: Point, factor: float | None, first: int, work: int, around: int = len(NEARBY)
    ) -> Look | None:
        """A market that the mechanism fails on is lost, and the search goes on."""
        try:
            with steps.current().step(BUILDING):
                runner = self.runner.of(self.market(point))
                return self._measure(runner, point.liar, factor, first, work, around)
        except UndeclaredError:
            raise
        except ScenarioError as error:
            self.failures.append(error)
            return None

    def _measure(
        self, runner: Runner, liar: int, factor: float | None, first: int, work: int, around: int
    ) -> Look:
        scenario, truth = runner.scenario, runner.scenario.types[liar]
        bids = grid(scenario, liar)
        if factor is not None and is_open(scenario):  # only cheap plays can afford the grid each time
            near = rounded(scenario, factor * truth * NEARBY[:around])
            bids = np.append(near, bids) if scenario.mechanism.rule.compiles and around > 1 else near[:5]
        bids = np.append(truth, bids)
        affordable = work // (len(bids) * cost_of_lie(runner, liar))
        most = FEW_TABLES if scenario.mechanism.rule.compiles else min(affordable, FEW_TABLES)
        is_listed = not scenario.tosses_coins() and enumeration.can_list(scenario, most)
        count = 1 if scenario.is_certain() else int(np.clip(affordable, 8, 4096 if first else 256))
        draws, chances = runner.draws(Purpose.MARKETS, first, first + count), np.full(count, 1 / count)
        if is_listed:
            draws, chances = enumeration.all_tables(runner, FEW_TABLES)
        realised, expected = play(runner, draws, liar, bids)
        plays = expected if books.expects(scenario) else realised
        means = plays.mean(chances).at(0)
        gains = GAIN.size(scenario, means.at([0]), means)
        # The search makes up its targets, and a gain that rests on a tie says nothing of the mechanism.
        if (gains > GAIN.size(scenario, means.at([0]), means._replace(target=-means.target))).any():
            return Look(NO_EFFECT, 1.0, False, 0.0, False)
        errors = np.zeros(len(bids))
        if not is_listed:
            errors = np.nan_to_num(Moments.of(GAIN.size(scenario, plays.at(..., [0]), plays)).stderr)
        largest = GAIN.size(scenario, realised.at(..., [0]), realised).max(axis=0) * (
            not scenario.tosses_coins(liar)
        )
        if not self.on_average and not scenario.tosses_coins(liar):
            gains, errors = largest, 0 * errors
        moved = abs(means.units - means.units[0])
        distance = np.where(
            moved > 0, (gains - errors) / np.maximum(moved, 1e-100) / scenario.market.hi, NO_EFFECT
        )
        heights = np.where(gains > errors, gains - errors, np.maximum(distance, NO_EFFECT))
        top = int(heights.argmax())
        return Look(
            float(heights[top]),
            float(bids[top] / (truth or 1)),
            bool(gains[top] > CLEAR * errors[top]),
            float(largest.max()),
            TO_PASS[scenario.tosses_coins()] * scenario.terms.agents * cost_of_lie(runner, liar) < 4 * WORK,
        )
