"""Climbs towards an ex-post violation by varying rewards, bids and, where allowed, the profile.

Ex-post properties range over all tables, however unlikely, so the search ignores the true rates.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.audit.evidence import EX_POST, EX_POST_IR, EX_POST_MONOTONE, Case, Evidence
from truthlab.analysis.audit.scan import Scan
from truthlab.analysis.deviations import Deviations, deviate
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario

CHAINS = 48
BREEDING = 4  # generations
MAX_CELLS = 20_000_000  # in all chains together


def budget(scenario: Scenario) -> int:
    """How many candidates the search tries for each audited agent."""
    if (asked := scenario.spec.audit.search) is not None:
        return asked
    affordable = effort.affordable(scenario, 2e7, effort.cost_of_play(scenario) * coin_draws(scenario))
    return min(2_000, affordable) if scenario.rewards.can_be_written_out else 0


def coin_draws(scenario: Scenario) -> int:
    """How many draws each candidate is averaged over. Under a rule's own coins, one is mostly luck."""
    return 16 if scenario.mechanism.rule.tosses_coins else 1


@dataclass(frozen=True)
class Freedom:
    """What the search may change."""

    rewards: bool
    lies: Floats | None  # the bids to choose from, or None for any
    profile: bool


class Search:
    """Independent chains, each of which keeps a change unless it lowers its property's breach."""

    def __init__(
        self, runner: Runner, agent: int, freedom: Freedom, rng: np.random.Generator, table: Floats
    ) -> None:
        self.runner, self.scenario, self.agent = runner, runner.scenario, agent
        self.freedom, self.rng, self.start = freedom, rng, table
        self.coins = runner.draws(Purpose.PLAY, 0, coin_draws(self.scenario)).coins
        rewards = self.scenario.rewards
        found = rewards.outcomes(64)
        seen = np.unique(rewards.pool) if len(rewards.pool) else table[: self.scenario.terms.agents].ravel()
        self.palette = seen if found is None else found[0][1:]

    def run(self, names: tuple[str, ...], candidates: int, starts: Sequence[Case] = ()) -> list[Evidence]:
        """The worst case found of each property, on a few frozen draws of any coins.

        One chain of its property goes on from each of `starts`.
        """
        chains = min(CHAINS, candidates, max(1, MAX_CELLS // self.start.size))
        if chains == 0:
            return []
        aims = np.arange(chains) % len(names)
        tables, *bids = self._first(chains)
        for case in starts:
            if (
                (chain := names.index(case.name)) < chains
                and case.table is not None
                and case.name != EX_POST_IR
            ):
                tables[chain], bids[0][chain] = (
                    case.table,
                    (case.other, case.base if case.name == EX_POST_MONOTONE else case.other),
                )
        scores, worst = np.full(chains, -np.inf), dict[str, tuple[Evidence, Floats]]()
        for generation in range(candidates // chains):
            redrawn = self._redraw(tables) if generation and self.freedom.rewards else []
            lies, profiles = self._varied(*bids) if generation else bids
            # A loss is the truthful agent's, so looking for one alone needs no lies.
            scan = self._scan(tables, lies[:, :0] if names == (EX_POST_IR,) else lies, profiles)
            breaches = [scan.breach(name) for name in names]
            for breach in breaches:
                row = int(breach.sizes.argmax())
                if breach.name not in worst or breach.sizes[row] > worst[breach.name][0].gain:
                    worst[breach.name] = scan.lead(breach, row), profiles[row].copy()
            new_scores = np.choose(aims, [breach.sizes for breach in breaches])
            kept = new_scores >= scores
            for old, new in zip((scores, *bids), (new_scores, lies, profiles), strict=True):
                old[kept] = new[kept]
            for stretch, before in itertools.compress(redrawn, ~kept):
                stretch[:] = before
            if starts and generation % BREEDING == BREEDING - 1:
                _breed(aims, scores, tables, *bids)
        return [self._on_own_profile(*each) for each in worst.values()]

    def _first(self, chains: int) -> tuple[Floats, Floats, Floats]:
        scenario, rounds = self.scenario, self.scenario.terms.rounds
        tables = np.repeat(self.start[None], chains, axis=0)
        if self.freedom.rewards:
            rows = tables[len(EX_POST) :, : scenario.terms.agents]  # the first few stay as given
            rows[:] = self._cells(*rows.shape[:2], rounds)
        profiles = self.runner.own_bids(chains)
        varied = slice(None) if self.freedom.profile else self.agent
        profiles[:, varied] = scenario.types[varied]
        return tables, self._bids((chains, 2)), profiles

    def _redraw(self, tables: Floats) -> list[tuple[Floats, Floats]]:
        """Draw a stretch of one row of each table again, in place. Returns each, with what it held."""
        rng, terms, chains = self.rng, self.scenario.terms, len(tables)
        # Early rounds steer the most, so favour them.
        start, length = ((terms.rounds + 1) ** rng.random((2, chains))).astype(int)
        start = np.where(rng.random(chains) < 0.5, start - 1, rng.integers(terms.rounds, size=chains))
        rows = np.where(rng.random(chains) < 0.5, self.agent, rng.integers(terms.agents, size=chains))
        cells, redrawn = self._cells(chains, length.max()), []
        for chain in range(chains):
            stretch = tables[chain, rows[chain], start[chain] : start[chain] + length[chain]]
            redrawn.append((stretch, stretch.copy()))
            stretch[:] = cells[chain, : len(stretch)]
        return redrawn

    def _varied(self, lies: Floats, profiles: Floats) -> tuple[Floats, Floats]:
        rng = self.rng
        lies = np.where(rng.random(lies.shape) < 0.15, self._bids(lies.shape), lies)
        if self.freedom.lies is None:
            lies = np.where(rng.random(lies.shape) < 0.2, self._nudged(lies), lies)
        if self.freedom.profile:
            profiles = np.where(rng.random(profiles.shape) < 0.15, self._nudged(profiles), profiles)
        return lies, profiles

    def _cells(self, *shape: int) -> Floats:
        """Rows of cells, each with a density of its own, and half of them of one kind of cell.

        A fifth are empty and a fifth are full.
        """
        rng, per_row = self.rng, (*shape[:-1], 1)
        uniform, kind = rng.random(per_row) < 0.5, rng.choice(self.palette, per_row)
        if len(self.palette) > 1:
            kind = np.where(uniform, kind, rng.choice(self.palette, shape))
        cells = rng.random(shape)
        np.multiply(cells < rng.uniform(-1 / 3, 4 / 3, per_row), kind, out=cells)  # far quicker than `where`
        return np.add(cells, 0.0, out=cells)  # clears negative zeros

    def _bids(self, shape: tuple[int, ...]) -> Floats:
        if self.freedom.lies is not None:
            return self.rng.choice(self.freedom.lies, shape)
        return self.rng.uniform(self.scenario.market.lo, self.scenario.market.hi, shape)

    def _nudged(self, bids: Floats) -> Floats:
        market = self.scenario.market
        scale = (market.hi - market.lo) * 0.003 ** self.rng.random(bids.shape)
        return np.clip(bids + scale * self.rng.normal(size=bids.shape), market.lo, market.hi)

    def _scan(self, tables: Floats, lies: Floats, profiles: Floats) -> Scan:
        """The candidates' mean payoffs. A loss is taken from the first draw, which a witness can name."""
        count = len(self.coins)
        rows = np.tile(np.arange(len(tables)), count)  # neighbours with the same coins play faster
        draws = Draws(rows, np.repeat(self.coins, len(tables)), tables)
        bids, first = np.column_stack([profiles[:, self.agent], lies]), slice(len(tables))
        each = deviate(self.runner, draws, self.agent, bids[rows], profiles[rows])
        utility, amount = (field.reshape(count, len(tables), -1).mean(axis=0) for field in each[:2])
        played = Deviations(utility, amount, each.lowest[first], each.noise[first], utility, amount)
        return Scan(self.scenario, self.agent, draws.take(first), bids, played)

    def _on_own_profile(self, lead: Evidence, profile: Floats) -> Evidence:
        scenario = self.scenario.with_types(profile) if self.freedom.profile else self.scenario
        return replace(lead, case=replace(lead.case, scenario=scenario, draw=0))


def _breed(aims: Ints, scores: Floats, *fields: Floats) -> None:
    """Of each property that is broken, the better half of the chains replace the worse."""
    for aim in np.unique(aims[scores > 0]):
        ranked = np.flatnonzero(aims == aim)[np.argsort(scores[aims == aim], kind="stable")]
        half = len(ranked) // 2
        for field in (scores, *fields):
            field[ranked[:half]] = field[ranked[len(ranked) - half :]]
