"""Shrinks an ex-post violation: by rounds, then agents, then rewards, then towards round bids."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.audit import exact
from truthlab.analysis.audit.curve import Curve, Test
from truthlab.analysis.audit.findings import Case, Finding
from truthlab.analysis.audit.made_up import MadeUpTableError
from truthlab.analysis.audit.table_search import Freedom, TableSearch
from truthlab.analysis.error_rates import UNUSED
from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import EX_POST_MONOTONE
from truthlab.analysis.properties.bids import grid
from truthlab.analysis.search import REFUSED, search
from truthlab.analysis.violations import DROP, GAIN, LOSS
from truthlab.engines.cost import SECOND
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Ints
from truthlab.markets.streams import Purpose
from truthlab.scenarios.schema import AuditSpec

WORK = 1.5 * SECOND
TRIES = 384  # for the search that follows a cut, since cutting often undoes a violation
FEW_REWARDS = 4  # with no more than these left, removing one is worth a search for other bids
CORNER_RIVALS, CORNER_ROUNDS = 4, 1_000
COIN_DRAWS = {64: 1, 1024: 6}  # a quick look and a closer one, with the standard errors that each needs


def shrink(runner: Runner, found: Finding) -> Iterator[Finding]:
    """Ever simpler forms of `found`. With coins they only seem to be violations, until they are tested."""
    case = found.case.written_out().as_stated()
    if start := case if isinstance(case.realization, np.ndarray) else _corner(case):
        shrinker = Shrinker(runner, found.samples > 0)
        yield from shrinker.run(replace(found, case=shrinker.alone(start)), is_violation=start is case)


def tidy(runner: Runner, found: Finding, share: float) -> Finding:
    """An exact violation at the roundest bids that keep that `share` of it."""
    least = share * found.gain
    for field in ("base", "other"):
        is_long = float(f"{getattr(found.case, field):.3g}") != getattr(found.case, field)
        for case in _with_rounder(found.case, field, any_type=not found.case.is_stated) if is_long else ():
            is_mean = case.realization is None
            gains, noises = case.read(exact.mean_plays(runner, case)) if is_mean else case.measure(runner)
            if (
                gains[0] > noises[0]
                and gains[0] >= least - noises[0]
                and case.is_stated == found.case.is_stated
            ):
                found = replace(found, case=case, gain=float(gains[0]))
                break
    return found


def _corner(case: Case) -> Case | None:
    """For a market too large to write out: a few of its agents, in the first rounds."""
    scenario = case.scenario
    agents = sorted({*range(min(CORNER_RIVALS, scenario.terms.agents)), case.agent})
    table = scenario.rewards.corner(
        int(case.realization or 0), agents, min(CORNER_ROUNDS, scenario.terms.rounds)
    )
    try:
        smaller = scenario.part_of(table, agents, table.shape[1] / scenario.terms.rounds)
    except ScenarioError:
        return None
    return replace(case, scenario=smaller, agent=agents.index(case.agent), realization=table)


class Shrinker:
    def __init__(self, runner: Runner, is_sampled: bool) -> None:
        self.runner, self.is_sampled = runner, is_sampled
        self.searched: set[tuple[Any, ...]] = set()  # sizes, and tables with theirs
        self.own_profile = False  # whether rivals matter only through their bids, which read best as types
        self._began = steps.current().work

    def alone(self, case: Case) -> Case:
        """In a market that has only its table, and audits only its agent."""
        scenario = case.scenario.with_table(np.asarray(case.realization))
        kept = scenario.spec.audit.model_dump(include={"confidence", "monotone_in", "keep_strategy"})
        kept |= {"keep_strategy": True} if scenario.keeps(case.agent) else {}
        scenario = scenario.alone(
            audit=AuditSpec(agents=(scenario.names[case.agent],), **kept), realizations=256
        )
        tosses = any(each.tosses_coins for each in scenario.strategies)
        self.own_profile = not (tosses or scenario.adapts or scenario.tells_strategy)
        if self.own_profile:
            scenario = scenario.with_types(self.runner.of(scenario).profile(case.agent))
        return replace(case, scenario=scenario)

    def run(self, start: Finding, is_violation: bool) -> Iterator[Finding]:
        """Every neighbour is strictly simpler, so this ends."""
        held = start

        def score(cases: list[Case]) -> list[float]:
            nonlocal held
            if cases[0] is start.case:
                return [0.0]
            # A plug-in may fail on a market smaller than any that it was written for.
            with contextlib.suppress(ScenarioError):
                if _tells_the_same_story(cases[0], start.case) and (found := self._holds(cases[0])):
                    held = found
                    return [0.0]
            return [REFUSED]

        for case in search([start.case], self._simpler, score):
            if is_violation or case is not start.case:
                yield held

    def _spent(self) -> float:
        return (steps.current().work - self._began) / WORK

    def _simpler(self, case: Case) -> Iterator[Case]:
        smaller = itertools.chain(
            self._fewer_rounds(case), self._fewer_agents(case), self._fewer_rewards(case)
        )
        # Some work is left for the cheap steps that round its bids.
        yield from itertools.takewhile(lambda _: self._spent() < 1, smaller)
        yield from itertools.takewhile(lambda _: self._spent() < 1.3, self._rounder_bids(case))

    def _fewer_rounds(self, case: Case) -> Iterator[Case]:
        rounds, everyone = case.scenario.terms.rounds, range(case.scenario.terms.agents)
        sizes = sorted({round(1.2**power) for power in range(100)} | {rounds - 1})
        for size in (size for size in sizes if 0 < size < rounds):
            yield from self._cut(case, everyone, np.arange(size), searches=True)
        for block in _blocks(rounds) if rounds > 1 else ():
            if len(kept := np.delete(np.arange(rounds), block)):
                yield from self._cut(case, everyone, kept, searches=False)

    def _fewer_agents(self, case: Case) -> Iterator[Case]:
        """Their turns in the exploration phase go with them, so that the later rounds keep their rewards."""
        terms, opening = case.scenario.terms, case.scenario.mechanism.rule.opening
        rounds, rivals = np.arange(terms.rounds), np.delete(np.arange(terms.agents), case.agent)
        for block in _blocks(len(rivals)):
            kept = np.union1d(np.delete(rivals, block), case.agent)
            stays = terms.by_pull | (rounds >= opening) | np.isin(rounds % terms.agents, kept)
            yield from self._cut(case, kept, rounds[stays if stays.any() else ...], searches=True)

    def _fewer_rewards(self, case: Case) -> Iterator[Case]:
        whole = np.asarray(case.realization)
        filled = np.flatnonzero(whole)
        for block in _blocks(len(filled)):
            table = whole.copy()
            table.flat[filled[block]] = 0.0
            yield (emptier := replace(case, realization=table))
            if len(filled) <= FEW_REWARDS:
                yield from self._search(emptier, (table.shape, table.tobytes()), rewards=False)
        if case.scenario.terms.dimensions or len(np.unique(whole)) > 2:
            rounded = (np.round(whole, decimals) for decimals in (0, 1, 2))
            yield from (replace(case, realization=each) for each in rounded if (each != whole).any())

    def _rounder_bids(self, case: Case) -> Iterator[Case]:
        market, types = case.scenario.market, case.scenario.types
        for agent in range(len(types) if self.own_profile else 0):
            for bid in (bid for bid in _rounder(types[agent]) if market.lo <= bid <= market.hi):
                scenario = case.scenario.with_type(agent, bid)
                truth, violation = float(scenario.types[case.agent]), case.subject.violation
                base = case.base if violation is DROP else truth
                other = truth if violation is LOSS else case.other
                yield replace(case, scenario=scenario, base=base, other=other)
        for field in ("other", "base"):
            yield from _with_rounder(case, field, any_type=False)

    def _cut(self, case: Case, agents: Iterable[int], rounds: Ints, searches: bool) -> Iterator[Case]:
        """The case on fewer agents or rounds, and then the worst that a search finds at that size."""
        scenario, kept = case.scenario, [int(agent) for agent in agents]
        table = np.asarray(case.realization)[scenario.rewards.rows_of(kept)][:, rounds]
        try:
            smaller = scenario.part_of(table, kept, len(rounds) / scenario.terms.rounds if searches else 1.0)
        except ScenarioError:
            return  # the mechanism needs more agents or rounds than that
        if smaller.terms.masked_slots != scenario.terms.masked_slots:
            return  # the last ad that made this a cascade has gone, and cells mean something else
        yield (case := replace(case, scenario=smaller, agent=kept.index(case.agent), realization=table))
        if searches:
            yield from self._search(case, table.shape, rewards=True)

    def _search(self, case: Case, key: tuple[Any, ...], rewards: bool) -> Iterator[Case]:
        if key in self.searched or self._spent() > 0.75:
            return
        self.searched.add(key)
        # Within the exploration phase no bid steers anything, and just after it there is little to search.
        steered = case.scenario.terms.rounds - case.scenario.mechanism.rule.opening
        # With frozen coins, a drop in units is a better guide to a lie than the lie's own gain.
        aims = [*dict.fromkeys([case.subject, *[EX_POST_MONOTONE] * self.is_sampled])]
        self.runner, found = self.runner.of(case.scenario), list[Case]()
        # With coins the search only points to a table, by a drop between any two bids.
        side = np.sign(case.other - case.base) * (case.subject.violation is GAIN and not self.is_sampled)
        freedom = Freedom(rewards, None, self.own_profile, side)
        climb = TableSearch(self.runner, case.agent, aims, freedom, len(self.searched))
        with contextlib.suppress(ScenarioError, MadeUpTableError):
            climb.run(np.asarray(case.realization), min(TRIES, max(TRIES // 8, steered * TRIES // 4)))
            found = [replace(each.case, deviation=None) for each in climb.worst if each.is_violation]
            if self.is_sampled:
                found = [best for each in found for best in self._best_over_coins(each, case)]
        yield from found

    def _best_over_coins(self, hint: Case, case: Case) -> list[Case]:
        """The pair of bids that violates the property most clearly on a table that a search points to."""
        lies = map(Lie, [hint.base, hint.other, *grid(hint.scenario, hint.agent).tolist()])
        runner, stream = self.runner.of(hint.scenario), (Purpose.SCREEN, 0)
        curve = Curve(runner, hint.agent, lies, [case.subject], realization=hint.realization, stream=stream)
        curve.extend(own := np.flatnonzero(curve.of(case.subject)), min(COIN_DRAWS))
        clear = own[curve.moments.score[own] > 2]
        return [curve.case(int(clear[curve.moments.mean[clear].argmax()]))] if len(clear) else []

    def _holds(self, case: Case) -> Finding | None:
        self.runner = self.runner.of(case.scenario)
        if not self.is_sampled:
            (gain,), (noise,) = case.measure(self.runner)
            return Finding(case, float(gain)) if gain > noise else None
        look = Test(self.runner, case, 0, UNUSED, Purpose.SCREEN)
        for count, clarity in COIN_DRAWS.items():
            look.extend(look.own, count)
            if look.score <= clarity:
                return None
        return replace(look.found(), test=None)


def _tells_the_same_story(case: Case, origin: Case) -> bool:
    """An overbid stays an overbid, and a liar passes no rival, so that the example explains the finding."""
    if case.subject.violation is not GAIN:
        return True
    before = dict(zip(origin.scenario.names, origin.scenario.types - origin.base, strict=True))
    gaps = zip(case.scenario.names, case.scenario.types - case.base, strict=True)
    keeps_rank = all(gap * before[name] >= 0 for name, gap in gaps)
    return keeps_rank and (case.other - case.base) * (origin.other - origin.base) >= 0


def _blocks(count: int) -> Iterator[slice]:
    """The whole of a range, then its halves, and so on down to single items or 64 blocks."""
    size = count
    while size and count <= 64 * size:
        yield from (slice(start, start + size) for start in range(0, count, size))
        size //= 2


def _with_rounder(case: Case, field: str, any_type: bool) -> Iterator[Case]:
    """With one of its bids rounded, unless that is tied to the agent's type."""
    market, violation = case.scenario.market, case.subject.violation
    is_free = violation is DROP or (any_type if field == "base" else violation is GAIN)
    for bid in _rounder(getattr(case, field)) if is_free else ():
        changes: Any = {"base": bid, "other": bid} if violation is LOSS else {field: bid}
        rounded = replace(case, **changes)
        in_order = violation is not DROP or market.sign * (rounded.base - rounded.other) > 0
        if market.lo <= bid <= market.hi and in_order:
            yield rounded


def _rounder(bid: float) -> Iterator[float]:
    """Numbers near `bid` with fewer decimals, the shortest first."""
    for decimals in range(12):
        if (nearest := round(float(bid), decimals)) == bid:
            return
        yield from (nearest, round(nearest + float(np.sign(bid - nearest)) * 10.0**-decimals, decimals))
