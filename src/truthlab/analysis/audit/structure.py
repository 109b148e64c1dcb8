"""Structural properties, found by probing the rule as a black box on a few realizations."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truthlab.analysis.audit import trust
from truthlab.analysis.audit.enumeration import all_tables
from truthlab.analysis.audit.findings import not_replayed
from truthlab.analysis.properties.bids import grid, is_open
from truthlab.analysis.totals import TOTALS, market_totals
from truthlab.analysis.verdict import NOT_APPLICABLE, VIOLATED, Verdict
from truthlab.engines.pieces import resolution
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose, generator
from truthlab.model.plays import ALLOCATIONS, NOBODY, PAYMENT, REWARD, Draws, Outcomes
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import WitnessSpec

SAMPLED_TABLES = 16
MAX_TABLES = 2**12
LADDER = 7  # bids of each audited agent, unless the scenario lists them
DRAWN_PROFILES = 4
FLIPPED_ROUNDS = 48


class Violation(NamedTuple):
    detail: str
    profiles: tuple[Floats, Floats]  # the two plays that `replay` sets side by side
    flipped: int | None = None  # the place in the plan of a round whose influence it rests on
    doubtful: bool = False  # rounding alone could explain it


def probe_structure(runner: Runner) -> tuple[dict[str, Verdict], list[int] | None]:
    """The verdicts that the scenario asks for, and the influential rounds if those were needed."""
    scenario, options = runner.scenario, runner.scenario.spec.audit
    if not options.structure:
        return {}, None
    coins, fixed = scenario.tosses_coins(), scenario.table is not None
    listed = options.method == "exact" and not fixed
    count = 1 if fixed and not coins else min(SAMPLED_TABLES, scenario.realizations)
    draws = all_tables(runner, MAX_TABLES)[0] if listed else runner.draws(Purpose.PLAY, 0, count)
    plan, names = Plan(runner), [name for name in options.structure if _applies(name, scenario)]
    found: dict[str, dict[str, Any]] = {}
    influential: set[int] = set()
    doubted: set[str] = set()
    for row in track(range(draws.size), "Probing structure", draws.size):
        probe = Probe(runner, plan, draws.one(row))
        for name in names:
            for violation in () if name in found else CHECKS[name](probe):
                if violation.doubtful:
                    doubted.add(name)
                    continue
                probe.replay(name, violation)
                witness = _witness(probe, name, violation, row + 1 if coins and not listed else 1)
                found[name] = {"witness": witness, "finding": {"detail": violation.detail}}
                break
        if "exploration_separated" in names:
            influential.update((plan.rounds[probe.influence.any(axis=(0, 2))] + 1).tolist())

    def judge(name: str) -> Verdict:
        scope: dict[str, Any] = {
            "profiles": len(plan.profiles),
            "realizations": 1 if fixed else "all" if listed else count,
            "indexing": scenario.spec.rewards.indexing,
        }
        complete = (fixed or listed) and not coins
        if name.endswith("separated"):
            scope["rounds_flipped"] = len(plan.rounds)
            complete &= len(plan.rounds) == scenario.terms.rounds
        if coins:
            scope["coin_draws"] = 1 if listed else count
        if name in found:
            return Verdict(VIOLATED, scope, **found[name])
        if name not in names:
            return Verdict(NOT_APPLICABLE, scope | {"reason": "it has no meaning here"})
        tie = "two scores tie but for rounding" if name in doubted else None
        status, more = trust.conclusion(runner, complete, tie)
        return Verdict(status, scope | more)

    rounds = sorted(influential) if "exploration_separated" in names else None
    return {name: judge(name) for name in options.structure}, rounds


class Plan:
    """The profiles of bids and the rounds to probe. They do not depend on the realization."""

    def __init__(self, runner: Runner) -> None:
        scenario, market = runner.scenario, runner.scenario.market
        draw, agents = runner.draws(Purpose.PLAY, 0, 1), range(scenario.terms.agents)
        own = np.array([runner.stated(draw, runner.own_bids(1), agent)[0] for agent in agents])
        own = np.where(np.isnan(own), scenario.types, own)  # every bid stays put while a rule is probed
        rng = generator(scenario.spec.seed, Purpose.PROBE)
        self.drawn = rng.uniform(market.lo, market.hi, (DRAWN_PROFILES, len(own)))
        profiles = [own, *self.drawn]
        self.ladders: dict[int, list[int]] = {}  # each agent's profiles, from its worst bid up
        for agent in scenario.deviators:
            bids = np.linspace(market.lo, market.hi, LADDER)
            if not is_open(scenario):
                bids = grid(scenario, agent)
            bids = np.union1d(bids, own[agent])[:: int(market.sign)]
            self.ladders[agent] = list(range(len(profiles), len(profiles) + len(bids)))
            profiles += [np.where(np.arange(len(own)) == agent, bid, own) for bid in bids]
        self.profiles = np.array(profiles)
        # Early rounds steer the most, so a long run has more of those flipped.
        rounds = scenario.terms.rounds
        spread = np.geomspace(1, rounds, FLIPPED_ROUNDS).astype(int) - 1
        self.rounds = np.arange(rounds) if rounds <= FLIPPED_ROUNDS else np.unique(spread)


class Probe:
    """The plan, played on one realization and one draw of the coins."""

    def __init__(self, runner: Runner, plan: Plan, draw: Draws) -> None:
        self.runner, self.scenario, self.plan, self.draw = runner, runner.scenario, plan, draw
        self.table = self.scenario.rewards.written_out(draw.realization(0))

    def play(self, profiles: Floats, tables: Floats | None = None) -> Outcomes:
        rows = np.zeros(len(profiles), np.int64) if tables is None else np.arange(len(profiles))
        tables = self.table[None] if tables is None else tables
        draws = Draws(rows, np.repeat(self.draw.coins, len(profiles)), tables)
        return self.runner.play(draws, profiles, self.runner.request()._replace(log=True))

    @cached_property
    def winners(self) -> NDArray[np.int32]:
        """As (profile, round, slot)."""
        return self.play(self.plan.profiles).winners

    @cached_property
    def influence(self) -> NDArray[np.bool_]:
        """Whether flipping a winner's reward changes a later round, as (profile, flipped round, slot)."""
        winners = self.winners
        influence = np.zeros(winners[:, self.plan.rounds].shape, dtype=bool)
        places = np.argwhere(winners[:, self.plan.rounds] != NOBODY)
        for batch in self.runner.batches(len(places), self.scenario.terms.rounds):
            tables = np.array([self.flip(winners[profile], *place) for profile, *place in places[batch]])
            profiles = places[batch, 0]
            flipped = self.play(self.plan.profiles[profiles], tables).winners
            influence[tuple(places[batch].T)] = (flipped != winners[profiles]).any(axis=(1, 2))
        return influence

    def flip(self, winners: NDArray[np.int32], index: int, slot: int) -> Floats:
        """The table in which one winner of a play gets the other reward, in a round of the plan."""
        terms, table, t = self.scenario.terms, self.table.copy(), self.plan.rounds[index]
        shown = winners[t]
        cell = shown[slot], np.count_nonzero(winners[:t] == shown[slot]) if terms.by_pull else t
        prominence = terms.slots[slot] * terms.continuation[shown[:slot]].prod()
        clicked = self.scenario.rewards.reward(table[cell], slot, prominence) > 0
        table[cell] = 0 if clicked else 2**terms.masked_slots - 1
        return table

    def replay(self, name: str, violation: Violation) -> None:
        """Refuse a violation unless the Mesa model gives the plays that it rests on."""
        if not self.scenario.can_be_replayed():
            return
        plays = [(profile, self.table) for profile in violation.profiles]
        if (index := violation.flipped) is not None:
            for profile, winners in zip(
                violation.profiles, self.play(np.array(violation.profiles)).winners, strict=True
            ):
                slots = np.flatnonzero(winners[self.plan.rounds[index]] != NOBODY).tolist()
                plays += [(profile, self.flip(winners, index, slot)) for slot in slots]
        profiles, tables = map(np.array, zip(*plays, strict=True))
        ours = self.play(profiles, tables)
        model = Probe(self.runner.in_mesa(), self.plan, self.draw).play(profiles, tables)
        columns = [ALLOCATIONS, REWARD, PAYMENT]
        same = np.allclose(ours.ledgers[..., columns], model.ledgers[..., columns], rtol=1e-9)
        if not (same and np.array_equal(ours.winners, model.winners)):
            raise not_replayed(f"a violation of {name} plays differently")

    def raises(self) -> Iterator[tuple[int, int, int]]:
        """Each agent with each pair of profiles in which only its bid gets better."""
        for agent, ladder in self.plan.ladders.items():
            yield from ((agent, *pair) for pair in itertools.combinations(ladder, 2))

    def violation(self, detail: str, first: int, second: int, flipped: int | None = None) -> Violation:
        return Violation(detail, (self.plan.profiles[first], self.plan.profiles[second]), flipped)


def _efficient(probe: Probe) -> Iterator[Violation]:
    scenario, truth = probe.scenario, probe.scenario.types
    ledgers, end = probe.play(truth[None]).ledgers, probe.runner.request().stops
    regret = market_totals(scenario, probe.draw, end, ledgers, truth)[0, -1, TOTALS.index("regret")]
    if regret > 0:
        yield Violation(f"truthful bids lose {regret:.4g} of expected welfare", (truth, truth))


def _normalized(probe: Probe) -> Iterator[Violation]:
    scenario, own = probe.scenario, probe.plan.profiles[0]
    tiny = float(resolution(scenario, 0.0))
    for agent in scenario.deviators:
        ledger = probe.runner.deviate(probe.draw, agent, np.array([tiny]), bids=own[None])[0, 0]
        if abs(ledger[PAYMENT]) > 1e6 * tiny * scenario.terms.rounds:
            detail = f"{scenario.names[agent]} pays {ledger[PAYMENT]:.4g} at a bid of {tiny:g}"
            yield Violation(detail, (own, np.where(np.arange(len(own)) == agent, tiny, own)))


def _non_degenerate(probe: Probe) -> Iterator[Violation]:
    market, profiles = probe.scenario.market, probe.plan.profiles
    for agent in probe.scenario.deviators:
        nudge = 1e3 * resolution(probe.scenario, profiles) * (np.arange(profiles.shape[1]) == agent)
        # At an end of the range one side cannot be probed, and gets the benefit of the doubt.
        sides = [np.clip(profiles + way * market.sign * nudge, market.lo, market.hi) for way in (-1, 1)]
        worse, better = (probe.play(near).winners for near in sides)
        changed = [(near != probe.winners).any(axis=(1, 2)) for near in (worse, better)]
        for row in np.flatnonzero(changed[0] & changed[1]):
            own, bids = probe.winners[row], profiles[row]
            beaten, beaten_by = worse[row][worse[row] != own][0], own[better[row] != own][0]
            # In exact arithmetic an agent wins ties against those listed after it, and loses the others.
            exact = 0 <= beaten_by < agent < beaten or (bids[[beaten, beaten_by]] == bids[agent]).all()
            bid = f"{probe.scenario.names[agent]}'s bid of {bids[agent]:g}"
            detail = f"the play at {bid} differs from that on either side"
            yield Violation(detail, (bids, np.maximum(*sides)[row]), doubtful=not exact)


def _scale_free(probe: Probe) -> Iterator[Violation]:
    market = probe.scenario.market
    # Only a power of two is sure to keep an exact tie, and only drawn profiles are sure to have none.
    for profiles, factors in ((probe.plan.profiles, (0.5, 2.0, 1 / 64)), (probe.plan.drawn, (0.7, 0.97))):
        winners = probe.play(profiles).winners
        for factor in factors:
            scaled = profiles * factor
            rows = np.flatnonzero(((market.lo <= scaled) & (scaled <= market.hi)).all(axis=1))
            differ = (probe.play(scaled[rows]).winners != winners[rows]).any(axis=2)
            for row, t in np.argwhere(differ):
                detail = f"multiplying all bids by {factor:g} changes round {t + 1}"
                yield Violation(detail, (profiles[rows[row]], scaled[rows[row]]))


def _exploration_separated(probe: Probe) -> Iterator[Violation]:
    for profile, index in np.argwhere(probe.influence.any(axis=2)):
        t = probe.plan.rounds[index]
        for other in np.flatnonzero((probe.winners[:, t] != probe.winners[profile, t]).any(axis=1)).tolist():
            detail = f"round {t + 1} is influential, and its winner depends on the bids"
            yield probe.violation(detail, profile, other, index)


def _within_budget(probe: Probe) -> Iterator[Violation]:
    budget = probe.scenario.mechanism.rule.budget
    paid = probe.play(probe.plan.profiles).ledgers[:, -1, :, PAYMENT]
    for row in np.flatnonzero(paid.sum(axis=1) > budget * (1 + 1e-12)).tolist():
        yield probe.violation(f"payments come to {paid[row].sum():.6g} of a budget of {budget:g}", row, row)


def _pointwise(allowed: Callable[[Any, Any], Any]) -> Callable[[Probe], Iterator[Violation]]:
    def check(probe: Probe) -> Iterator[Violation]:
        for agent, low, high in probe.raises():
            shown = probe.winners[[low, high]] == agent
            before, after = np.where(shown.any(axis=2), shown.argmax(axis=2), np.inf)
            for t in np.flatnonzero(np.isfinite(before) & ~allowed(after, before)):
                detail = f"a better bid costs {probe.scenario.names[agent]} its slot in round {t + 1}"
                yield probe.violation(detail, low, high)

    return check


def _separated(stays_influential: bool) -> Callable[[Probe], Iterator[Violation]]:
    def check(probe: Probe) -> Iterator[Violation]:
        winners, influence = probe.winners[:, probe.plan.rounds], probe.influence
        for agent, low, high in probe.raises():
            moved = winners[low] != winners[high]
            lost = moved | (~influence[high] & stays_influential)
            for index, slot in np.argwhere(influence[low] & lost):
                fate = "changes hands" if moved[index, slot] else "stops being influential"
                place = f"slot {slot + 1} of round {probe.plan.rounds[index] + 1}"
                detail = f"{place} {fate} when {probe.scenario.names[agent]} bids better"
                yield probe.violation(detail, low, high, index)

    return check


CHECKS: dict[str, Callable[[Probe], Iterator[Violation]]] = {
    "efficient": _efficient,
    "normalized": _normalized,
    "non_degenerate": _non_degenerate,
    "scale_free": _scale_free,
    "exploration_separated": _exploration_separated,
    "weak_pointwise_monotone": _pointwise(np.less_equal),
    "strong_pointwise_monotone": _pointwise(np.equal),
    "type_i_separated": _separated(stays_influential=False),
    "type_ii_separated": _separated(stays_influential=True),
    "within_budget": _within_budget,
}


def _applies(name: str, scenario: Scenario) -> bool:
    if name == "efficient":
        known = scenario.rates is not None or scenario.spec.rewards.context is not None
        return known and scenario.mechanism.rule.has_regret
    if name == "within_budget":
        return math.isfinite(scenario.mechanism.rule.budget)
    if name == "normalized":
        return scenario.market.name == "ads" and scenario.market.lo == 0
    return not name.endswith("separated") or scenario.terms.distribution == "bernoulli"


def _witness(probe: Probe, name: str, violation: Violation, draws: int) -> Scenario:
    first, second = (tuple(profile.tolist()) for profile in violation.profiles)
    scenario = probe.scenario.with_table(probe.table).vary_audit(
        structure=(name,), profiles=0, steps=None, stop_at=None
    )
    witness = WitnessSpec(property=name, expected=False, profiles=(first, second))
    return scenario.alone(realizations=draws, witness=witness)
