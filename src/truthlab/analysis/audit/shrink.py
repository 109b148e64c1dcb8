"""Shrinks an ex-post violation: by rounds, then agents, then rewards, then towards round bids."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis.audit.bids import rounder
from truthlab.analysis.audit.confirm import confirm
from truthlab.analysis.audit.evidence import EX_POST_IC, EX_POST_IR, MONOTONE, Case, Evidence
from truthlab.analysis.audit.methods import weigh
from truthlab.analysis.audit.search import Freedom, Search, coin_draws
from truthlab.analysis.audit.steps import rival_bids
from truthlab.analysis.effort import budget, cost_of_play
from truthlab.analysis.statistics import Moments
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose, generator
from truthlab.scenarios.schema import AuditSpec

MAX_WORK = 100_000_000  # `cost_of_play`, summed over the plays tried
CANDIDATES = 384  # for the search that follows a cut, since cutting often undoes a violation
FEW_REWARDS = 4  # with no more than these left, removing one is worth a search for other bids
CORNER_RIVALS, CORNER_ROUNDS = 4, 1_000
COIN_DRAWS = (64, 1024)  # a quick look, and then a closer one


def shrink(runner: Runner, lead: Evidence) -> Evidence | None:
    """The simplest form of `lead` that was found to convict still, if any can be written out."""
    lead = replace(lead, case=lead.case.written_out())
    whole = isinstance(lead.case.realization, np.ndarray)
    shrinker = Shrinker(runner, lead) if whole else _from_a_corner(runner, lead)
    if shrinker is None:
        return None
    passes = (shrinker.fewer_rounds, shrinker.fewer_agents, shrinker.fewer_rewards, shrinker.rounder_bids)
    # Every step makes the case strictly simpler, so this ends.
    while any(shrinker.take_first(candidates()) for candidates in passes):
        pass
    small = shrinker.lead
    if small.stderr is None:
        return small
    confirmed = confirm(runner.of(small.case.scenario), [small])
    return confirmed[0] if confirmed and confirmed[0].convicts else lead if whole else None


def _from_a_corner(runner: Runner, lead: Evidence) -> "Shrinker | None":
    """For a market too large to write out: a like breach among a few agents in the first rounds."""
    case, scenario = lead.case, lead.case.scenario
    agents = sorted({*range(min(CORNER_RIVALS, scenario.terms.agents)), case.agent})
    table = scenario.rewards.corner(
        int(case.realization or 0), agents, min(CORNER_ROUNDS, scenario.terms.rounds)
    )
    try:
        smaller = scenario.part_of(table, agents, table.shape[1] / scenario.terms.rounds)
    except ScenarioError:
        return None
    corner = replace(case, scenario=smaller, agent=agents.index(case.agent), realization=table)
    shrinker = Shrinker(runner, replace(lead, case=corner))
    return shrinker if shrinker.take_first(shrinker.fewer_rounds()) else None


def tidy(runner: Runner, lead: Evidence) -> Evidence:
    """The same exact breach at the roundest bids, away from the very edge of a piece."""
    for field in _free_bids(lead.case):
        for case in _with_rounder(lead.case, field):
            gain, noise = measure(runner, case)
            if gain > noise and gain >= lead.gain - noise:
                lead = Evidence(case, gain)
                break
    return lead


def measure(runner: Runner, case: Case) -> tuple[float, float]:
    """The breach in a case that needs no averaging, and its rounding error."""
    runner = runner.of(case.scenario)
    gain, noise = case.measure(runner, runner.draws(Purpose.PLAY, case.draw, case.draw + 1, case.realization))
    return float(gain[0]), float(noise[0])


class Shrinker:
    def __init__(self, runner: Runner, lead: Evidence) -> None:
        case = lead.case
        self.runner, self.work = runner.of(case.scenario), 0
        self.rng = generator(case.scenario.spec.seed, Purpose.SEARCH)
        self.searched: set[tuple[Any, ...]] = set()  # sizes, and tables with theirs
        scenario = case.scenario.with_table(np.asarray(case.realization))
        audit = AuditSpec(
            agents=(scenario.names[case.agent],),
            confidence=scenario.spec.audit.confidence,
            monotone_in=scenario.spec.audit.monotone_in,
            keep_strategy=scenario.spec.audit.keep_strategy,
        )
        scenario = scenario.alone(audit=audit, realizations=256)
        # Rivals matter only through their bids, which read best as types.
        self.own_profile = not (
            any(s.tosses_coins for s in scenario.strategies) or scenario.adapts or scenario.tells_strategy
        )
        self.most_work = MAX_WORK * budget(scenario).patience ** 2
        # A class often spends it all, so its searches leave some for the cheap steps that round its bids.
        self.most_searching = self.most_work * (1 if scenario.mechanism.rule.compiles else 0.75)
        if self.own_profile:
            rivals = rival_bids(self.runner, self.runner.draws(Purpose.PLAY, 0, 1), case.agent)
            scenario = scenario.with_types(np.insert(rivals, case.agent, scenario.types[case.agent]))
        self.lead = replace(lead, case=replace(case, scenario=scenario))

    @property
    def table(self) -> Floats:
        return np.asarray(self.lead.case.realization)

    def take_first(self, candidates: Iterable[Case]) -> bool:
        for case in candidates:
            if self.work > self.most_work:
                break
            # A plug-in may fail on a market smaller than any that it was written for.
            with contextlib.suppress(ScenarioError):
                if found := self._holds(case):
                    self.lead = found
                    return True
        return False

    def fewer_rounds(self) -> Iterator[Case]:
        rounds, everyone = self.table.shape[1], range(self.lead.case.scenario.terms.agents)
        sizes = sorted({round(1.2**power) for power in range(100)} | {rounds - 1})
        for size in (size for size in sizes if 0 < size < rounds):
            yield from self._cut(everyone, np.arange(size), search=True)
        for block in _blocks(rounds) if rounds > 1 else ():
            if len(kept := np.delete(np.arange(rounds), block)):
                yield from self._cut(everyone, kept, search=False)

    def fewer_agents(self) -> Iterator[Case]:
        case, rounds = self.lead.case, np.arange(self.table.shape[1])
        rivals = np.delete(np.arange(case.scenario.terms.agents), case.agent)
        for block in _blocks(len(rivals)):
            yield from self._cut(np.union1d(np.delete(rivals, block), case.agent), rounds, search=True)

    def fewer_rewards(self) -> Iterator[Case]:
        filled = np.flatnonzero(self.table)
        for block in _blocks(len(filled)):
            table = self.table.copy()
            table.flat[filled[block]] = 0.0
            yield (case := replace(self.lead.case, realization=table))
            if len(filled) <= FEW_REWARDS and (tried := (table.shape, table.tobytes())) not in self.searched:
                self.searched.add(tried)
                yield from self._search(case, Freedom(rewards=False, lies=None, profile=self.own_profile))
        if self.lead.case.scenario.terms.dimensions or len(np.unique(self.table)) > 2:
            for decimals in (0, 1, 2):
                if (np.round(self.table, decimals) != self.table).any():
                    yield replace(self.lead.case, realization=np.round(self.table, decimals))

    def rounder_bids(self) -> Iterator[Case]:
        case = self.lead.case
        market, types = case.scenario.market, case.scenario.types
        for agent in range(len(types) if self.own_profile else 0):
            for bid in rounder(types[agent]):
                if market.lo <= bid <= market.hi:
                    scenario = case.scenario.with_types([*types[:agent], bid, *types[agent + 1 :]])
                    truth = float(scenario.types[case.agent])
                    moved = {EX_POST_IC: {"base": truth}, EX_POST_IR: {"base": truth, "other": truth}}
                    yield replace(case, scenario=scenario, **moved.get(case.name, {}))  # type: ignore[arg-type]
        for field in _free_bids(case):
            yield from _with_rounder(case, field)

    def _cut(self, agents: Iterable[int], rounds: Ints, search: bool) -> Iterator[Case]:
        """The case on fewer agents or rounds, and then the worst that a search finds at that size."""
        case, kept = self.lead.case, [int(agent) for agent in agents]
        scenario = case.scenario
        table = self.table[scenario.rewards.rows_of(kept)][:, rounds]
        try:
            smaller = scenario.part_of(table, kept, len(rounds) / scenario.terms.rounds if search else 1.0)
        except ScenarioError:
            return  # the mechanism needs more agents or rounds than that
        if smaller.terms.masked_slots != scenario.terms.masked_slots:
            return  # the last ad that made this a cascade has gone, and cells mean something else
        case = replace(case, scenario=smaller, agent=kept.index(case.agent), realization=table)
        yield case
        if search and table.shape not in self.searched:
            self.searched.add(table.shape)
            yield from self._search(case, Freedom(rewards=True, lies=None, profile=self.own_profile))

    def _search(self, case: Case, freedom: Freedom) -> Iterator[Case]:
        if self.work > self.most_searching:
            return
        # Within the opening no bid steers anything, and just after it there is little to search.
        steered = case.scenario.terms.rounds - getattr(case.scenario.mechanism.rule, "opening", 0)
        candidates = min(CANDIDATES, max(CANDIDATES // 8, steered * CANDIDATES // 4))
        self.work += 3 * candidates * coin_draws(case.scenario) * cost_of_play(case.scenario)
        self.runner = runner = self.runner.of(case.scenario)
        # With frozen coins, a drop in units is a better guide to a lie than the lie's own gain.
        aims = (case.name,) if self.lead.stderr is None else (case.name, MONOTONE[0])
        try:
            hints = Search(runner, case.agent, freedom, self.rng, np.asarray(case.realization)).run(
                aims, candidates
            )
            leads = [lead for lead in weigh(runner, hints) if lead.case.name == case.name]
        except ScenarioError:
            return
        clear = [lead for lead in leads if lead.gain > 2 * (lead.stderr or 0.0)]
        yield from (lead.case for lead in sorted(clear, key=lambda lead: -lead.gain)[:2])

    def _holds(self, case: Case) -> Evidence | None:
        self.runner = runner = self.runner.of(case.scenario)
        if case.name == EX_POST_IR or not case.scenario.tosses_coins(case.agent):
            self.work += 2 * cost_of_play(case.scenario)
            gain, noise = measure(runner, case)
            return Evidence(case, gain) if gain > noise else None
        for count, clarity in zip(COIN_DRAWS, (1, 6), strict=True):
            self.work += 4 * count * cost_of_play(case.scenario)
            draws = runner.draws(Purpose.SCREEN, 0, count, case.realization)
            moments = Moments.of(case.gains(runner, draws))
            if moments.mean <= clarity * moments.stderr:
                return None
        return Evidence(case, float(moments.mean), float(moments.stderr))


def _blocks(count: int) -> Iterator[slice]:
    """The whole of a range, then its halves, and so on down to single items or 64 blocks."""
    size = count
    while size and count <= 64 * size:
        yield from (slice(start, start + size) for start in range(0, count, size))
        size //= 2


def _free_bids(case: Case) -> tuple[str, ...]:
    """The fields of a case that are not tied to the agent's type."""
    return ("other", "base") if case.name in MONOTONE else () if case.name == EX_POST_IR else ("other",)


def _with_rounder(case: Case, field: str) -> Iterator[Case]:
    market = case.scenario.market
    for bid in rounder(getattr(case, field)):
        rounded = replace(case, **{field: bid})  # type: ignore[arg-type]
        in_order = case.name not in MONOTONE or market.sign * (rounded.base - rounded.other) > 0
        if market.lo <= bid <= market.hi and in_order:
            yield rounded
