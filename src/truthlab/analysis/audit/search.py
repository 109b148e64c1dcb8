"""Climbs towards an ex-post violation by varying rewards, bids and, where allowed, the profile.

Ex-post properties range over all tables, however unlikely, so the search ignores the true rates.
"""

from dataclasses import dataclass, replace

import numpy as np

from truthlab.analysis.audit.leads import EX_POST, Lead, strongest
from truthlab.analysis.audit.scan import Scan
from truthlab.analysis.deviations import deviate
from truthlab.markets.portable import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.player import Player
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario

CHAINS = 48
MAX_CELLS = 20_000_000  # in all chains together


def budget(scenario: Scenario) -> int:
    """How many candidates the search tries for each audited agent."""
    terms, asked = scenario.terms, scenario.spec.audit.search
    work = terms.agents * terms.rounds ** (2 if scenario.mechanism.payment.needs_hindsight else 1)
    return min(2_000, 20_000_000 // work) if asked is None else asked


@dataclass(frozen=True)
class Freedom:
    """What the search may change."""

    rewards: bool
    lies: Floats | None  # the bids to choose from, or None for any
    profile: bool


class Search:
    """Independent chains, each of which keeps a change unless it lowers its property's breach."""

    def __init__(
        self, player: Player, agent: int, freedom: Freedom, rng: np.random.Generator, table: Floats
    ) -> None:
        self.player, self.scenario, self.agent = player, player.scenario, agent
        self.freedom, self.rng, self.start = freedom, rng, table
        found = self.scenario.rewards.outcomes(64)
        self.palette = table[: self.scenario.terms.agents].ravel() if found is None else found[0][1:]

    def run(self, names: tuple[str, ...], candidates: int) -> list[Lead]:
        """The worst case found of each property, with any coins frozen."""
        chains = min(CHAINS, candidates, max(1, MAX_CELLS // self.start.size))
        if chains == 0:
            return []
        aims = np.arange(chains) % len(names)
        state = self._first(chains)
        scores, worst = np.full(chains, -np.inf), list[Lead]()
        for generation in range(candidates // chains):
            tried = self._mutated(*state) if generation else state
            scan = self._scan(*tried)
            breaches = scan.breaches()
            new_scores = np.choose(aims, [breaches[name][0] for name in names])
            kept = new_scores >= scores
            scores[kept] = new_scores[kept]
            for old, new in zip(state, tried, strict=True):
                old[kept] = new[kept]
            for lead in scan.worst_draws():
                best = strongest(worst, lead.case.name)
                if lead.case.name in names and (best is None or lead.gain > best.gain):
                    worst = [x for x in worst if x is not best]
                    worst.append(self._on_own_profile(lead, tried[2][lead.case.draw]))
        return worst

    def _first(self, chains: int) -> tuple[Floats, Floats, Floats]:
        scenario, rounds = self.scenario, self.scenario.terms.rounds
        tables = np.repeat(self.start[None], chains, axis=0)
        if self.freedom.rewards:
            rows = tables[len(EX_POST) :, : scenario.terms.agents]  # the first few stay as given
            rows[:] = self._cells(*rows.shape[:2], rounds)
        profiles = self.player.own_bids(chains)
        varied = slice(None) if self.freedom.profile else self.agent
        profiles[:, varied] = scenario.types[varied]
        return tables, self._bids((chains, 2)), profiles

    def _mutated(self, tables: Floats, lies: Floats, profiles: Floats) -> tuple[Floats, Floats, Floats]:
        rng, terms, chains = self.rng, self.scenario.terms, len(tables)
        tables = tables.copy()
        if self.freedom.rewards:
            # A stretch of one row is drawn again. Early rounds steer the most, so favour them.
            start, length = ((terms.rounds + 1) ** rng.random((2, chains))).astype(int)
            start = np.where(rng.random(chains) < 0.5, start - 1, rng.integers(terms.rounds, size=chains))
            rows = np.where(rng.random(chains) < 0.5, self.agent, rng.integers(terms.agents, size=chains))
            cells = self._cells(chains, length.max())
            for chain in range(chains):
                stretch = tables[chain, rows[chain], start[chain] : start[chain] + length[chain]]
                stretch[:] = cells[chain, : len(stretch)]
        moved = self._nudged(lies) if self.freedom.lies is None else self._bids(lies.shape)
        lies = np.where(rng.random(lies.shape) < 0.25, moved, lies)
        if self.freedom.profile:
            profiles = np.where(rng.random(profiles.shape) < 0.15, self._nudged(profiles), profiles)
        return tables, lies, profiles

    def _cells(self, *shape: int) -> Floats:
        """Rows of cells, each with a density of its own; a fifth are empty and a fifth full."""
        density = self.rng.uniform(-1 / 3, 4 / 3, (*shape[:-1], 1))
        return np.where(self.rng.random(shape) < density, self.rng.choice(self.palette, shape), 0.0)

    def _bids(self, shape: tuple[int, ...]) -> Floats:
        if self.freedom.lies is not None:
            return self.rng.choice(self.freedom.lies, shape)
        return self.rng.uniform(self.scenario.market.lo, self.scenario.market.hi, shape)

    def _nudged(self, bids: Floats) -> Floats:
        market = self.scenario.market
        scale = (market.hi - market.lo) * 0.003 ** self.rng.random(bids.shape)
        return np.clip(bids + scale * self.rng.normal(size=bids.shape), market.lo, market.hi)

    def _scan(self, tables: Floats, lies: Floats, profiles: Floats) -> Scan:
        coins = self.player.draws(Purpose.PLAY, 0, 1).coins
        draws = Draws(np.arange(len(tables)), np.repeat(coins, len(tables)), tables)
        bids = np.column_stack([profiles[:, self.agent], lies])
        played = deviate(self.player, draws, self.agent, bids, profiles)
        return Scan(self.scenario, self.agent, draws, bids, played)

    def _on_own_profile(self, lead: Lead, profile: Floats) -> Lead:
        scenario = self.scenario.with_types(profile) if self.freedom.profile else self.scenario
        return replace(lead, case=replace(lead.case, scenario=scenario, draw=0))
