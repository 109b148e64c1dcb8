"""A table of one agent's payoffs by draw and bid, and the leads and curve that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from truthlab.analysis import ranges
from truthlab.analysis.audit.evidence import (
    EX_POST,
    EX_POST_IC,
    EX_POST_IR,
    ON_AVERAGE,
    Case,
    Evidence,
    Findings,
)
from truthlab.analysis.audit.truths import Truths
from truthlab.analysis.deviations import Deviations, deviate
from truthlab.analysis.racing import AMOUNT, GAIN, UTILITY, Race
from truthlab.analysis.rounding import amount_noise, snapped
from truthlab.analysis.statistics import Moments
from truthlab.engines.runner import Realization, Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario

MAX_SCAN = 50_000_000  # draws x bids, for one agent


class Worst(NamedTuple):
    """The largest breach of an ex-post property in each draw, with the columns of its two bids."""

    name: str
    sizes: Floats
    base: Ints
    other: Ints


@dataclass(frozen=True)
class Scan:
    """Column 0 is the truth. `bids` is one row for all draws, or a row for each."""

    scenario: Scenario
    agent: int
    draws: Draws
    bids: Floats
    played: Deviations

    @classmethod
    def of(cls, runner: Runner, agent: int, draws: Draws, lies: Floats) -> "Scan":
        truth = np.full((*lies.shape[:-1], 1), runner.scenario.types[agent])
        bids = np.concatenate([truth, lies], axis=-1)
        return cls(runner.scenario, agent, draws, bids, deviate(runner, draws, agent, bids))

    @cached_property
    def gains(self) -> Floats:
        """Of the lies, as (draw, lie). What is within rounding error is 0."""
        return snapped(self.played.utility[:, 1:] - self.played.utility[:, :1], self.noise)

    @property
    def noise(self) -> Floats:
        return self.played.noise[:, 1:] + self.played.noise[:, :1]

    def breach(self, name: str) -> Worst:
        rows, truth = np.arange(self.draws.size), np.zeros(self.draws.size, dtype=np.int64)
        if name == EX_POST_IR:
            return Worst(name, snapped(-self.played.lowest[:, 0], self.played.noise[:, 0]), truth, truth)
        if name == EX_POST_IC:
            lie = self.gains.argmax(axis=1)
            return Worst(name, self.gains[rows, lie], truth, lie + 1)
        drops, worse = self._drops(self.played.amount)
        better = drops.argmax(axis=1)
        return Worst(name, drops[rows, better], better, worse[rows, better])

    def lead(self, breach: Worst, row: int) -> Evidence:
        """The breach in one draw, taken at face value."""
        bids = self.bids if self.bids.ndim == 1 else self.bids[row]
        pair = float(bids[breach.base[row]]), float(bids[breach.other[row]])
        case = Case(breach.name, self.scenario, self.agent, *pair, self.draws.realization(row), row)
        return Evidence(case, float(breach.sizes[row]))

    def worst_draws(self, count: int = 1) -> list[Evidence]:
        """The draws that breach each ex-post property most."""
        return [
            self.lead(breach, row)
            for breach in map(self.breach, EX_POST)
            for row in np.argsort(-breach.sizes, kind="stable")[:count].tolist()
        ]

    def exactly(self, chances: Floats | None = None) -> Findings:
        """The survey of all realizations at their `chances`, or of the only one."""
        weights = np.ones(1) if chances is None else chances
        mean, amount = snapped(weights @ self.gains, weights @ self.noise), weights @ self.played.amount
        leads = self.worst_draws()
        if chances is not None:
            leads += exact_means(self.scenario, self.agent, self.bids, mean, amount)
        share = np.minimum(weights @ (self.gains > 0), 1.0)
        curve = exact_curve(self.bids[1:], mean, self.gains.max(axis=0), share, amount[1:])
        return Findings(curve, float(weights @ self.played.utility[:, 0]), leads)

    def for_means(self) -> "Scan":
        return replace(self, played=self.played.for_means(self.scenario))

    def measures(self) -> Floats:
        """What a `Race` follows, as (draw, bid, measure)."""
        booked = self.for_means()
        gains = np.column_stack([np.zeros(len(booked.gains)), booked.gains])
        return np.dstack([gains, booked.played.utility, booked.played.amount])

    def race(self, runner: Runner, risk: float, possible: int, truths: Truths | None) -> Race:
        """The draws as the first sample of each bid. Limits on so many `possible` bids share the `risk`."""
        scenario, agent, bids, fixed = self.scenario, self.agent, self.bids, self.scenario.table
        honest = (bids == bids[0]) & ((np.arange(len(bids)) == 0) | (scenario.lie is None))
        bounds = np.empty((2, len(bids), 3))
        bounds[..., GAIN] = np.where(honest, 0.0, ranges.gain_range(scenario, agent, bids, fixed))
        bounds[..., UTILITY] = ranges.utility_range(scenario, agent, bids, fixed)
        bounds[..., AMOUNT] = np.array(ranges.amount_range(scenario, agent, fixed))[:, None]

        def sample(columns: Ints, start: int, stop: int) -> Floats:
            lies = columns[columns > 0]
            more = Scan.of(runner, agent, runner.draws(Purpose.PLAY, start, stop), bids[lies])
            return more.measures()[:, len(more.bids) - len(columns) :]

        # A bid has two limits each on its gain and amount, and one on its utility. The truth's gets a fifth.
        alpha, truth_alpha = 0.8 * risk / (5 * (possible + 1)), 0.2 * risk * (scenario.lie is None)
        shared = partial(truths.of, agent) if truths else None
        return Race(self.measures(), bounds[0], bounds[1], alpha, sample, truth_alpha, shared)

    def as_sample(self, race: Race) -> Findings:
        """Means are the race's. What concerns single realizations is from these draws, as they fell."""
        scenario, lies, table = self.scenario, self.bids[1:], self.scenario.table
        gains, limits, won = race.moments[1:, GAIN], race.limits(GAIN), race.limits(AMOUNT)
        order = np.argsort(scenario.market.sign * self.bids, kind="stable")
        peaks = np.maximum.accumulate(won.upper[order])[:-1]
        rising = np.diff(self.bids[order]) != 0
        largest_drop = float(np.max((peaks - won.lower[order][1:])[rising], initial=0.0))

        # With coins, a single draw says nothing about a realization.
        blank = np.where((lies == self.bids[0]) & (scenario.lie is None), 0.0, np.nan)
        most, share, spread = gains.mean if table is not None else blank, blank, (blank, blank)
        if not scenario.tosses_coins(self.agent):
            most, share = self.gains.max(axis=0), (self.gains > 0).mean(axis=0)
            spread = tuple(np.quantile(self.gains, (0.05, 0.95), axis=0))
        curve = exact_curve(lies, gains.mean, most, share, race.moments.mean[1:, AMOUNT])
        curve.update(stderr=gains.stderr, lower=limits.lower[1:], upper=limits.upper[1:])
        curve.update(p05=spread[0], p95=spread[1], samples=race.counts[1:].astype(float))
        ic, monotone = _names(table)
        bounds = {ic: float(limits.upper[1:].max()), monotone: float(largest_drop)}
        leads = [lead for lead in self.for_means().suspects(table) if lead.case.name == monotone]
        errors = np.where(
            (gains.least == 0) & (gains.most == 0), 0.0, np.nan_to_num(gains.stderr, nan=np.inf)
        )
        for lie, gain, error in zip(lies.tolist(), gains.mean.tolist(), errors.tolist(), strict=True):
            leads.append(
                Evidence(Case(ic, scenario, self.agent, float(self.bids[0]), lie, table), gain, error)
            )
        found = Findings(
            curve, float(race.moments.mean[0, UTILITY]), leads, bounds, limits.approximate, races=[race]
        )
        if scenario.spec.audit.tolerance is not None:
            least, most_drop = race.tolerance(scenario, AMOUNT)
            shown = np.max(np.maximum.accumulate(won.lower[order]) - won.upper[order])
            found.within = {
                ic: race.within(scenario),
                monotone: False if shown > most_drop else largest_drop <= least or None,
            }
        return found

    def suspects(self, realization: Realization) -> list[Evidence]:
        """Each lie's mean gain and each bid's mean drop: on one realization, or on average."""
        _, worse = self._drops(self.played.amount.mean(axis=0, keepdims=True))
        drops = snapped(self.played.amount[:, worse[0]] - self.played.amount, amount_noise(self.scenario))
        ic, monotone = _names(realization)
        leads = []
        for name, samples, bases, others in (
            (ic, self.gains, np.full(len(self.bids) - 1, self.bids[0]), self.bids[1:]),
            (monotone, drops, self.bids, self.bids[worse[0]]),
        ):
            moments = Moments.of(samples)
            stderr = np.where(samples.any(axis=0), np.nan_to_num(moments.stderr, nan=np.inf), 0.0)
            for base, other, gain, error in zip(bases, others, moments.mean, stderr, strict=True):
                case = Case(name, self.scenario, self.agent, float(base), float(other), realization)
                leads.append(Evidence(case, float(gain), float(error)))
        return leads

    def _drops(self, amounts: Floats) -> tuple[Floats, Ints]:
        return drops(self.scenario, self.bids, amounts)


class Scanner:
    """Scans growing sets of bids on the same draws, and plays each lie once."""

    def __init__(self, runner: Runner, agent: int, draws: Draws) -> None:
        self.runner, self.agent, self.draws = runner, agent, draws
        self._lies = np.empty(0)
        self._played = np.empty((len(Deviations._fields), draws.size, 0))

    def scan(self, lies: Floats) -> Scan:
        if self.draws.size * len(lies) > MAX_SCAN:
            problem = f"realizations x bids is past {MAX_SCAN:,}; lower either"
            raise ScenarioError("realizations", problem)
        truth = self.runner.scenario.types[self.agent]
        if len(new := np.setdiff1d(lies, self._lies)):
            played = np.array(deviate(self.runner, self.draws, self.agent, np.append(truth, new)))
            self._played = np.concatenate([played, self._played[:, :, 1:]], axis=2)
            self._lies = np.append(new, self._lies)
        order = np.argsort(self._lies)
        columns = 1 + order[np.searchsorted(self._lies, lies, sorter=order)]
        bids, played_bids = np.append(truth, lies), Deviations(*self._played[:, :, np.append(0, columns)])
        return Scan(self.runner.scenario, self.agent, self.draws, bids, played_bids)


def drops(scenario: Scenario, bids: Floats, amounts: Floats) -> tuple[Floats, Ints]:
    """For each column, how much more the best of the bids that are no better wins, and its column."""
    order = np.broadcast_to(np.argsort(scenario.market.sign * bids, axis=-1, kind="stable"), amounts.shape)
    ordered = np.take_along_axis(amounts, order, axis=1)
    peaks = np.maximum.accumulate(ordered, axis=1)
    places = np.maximum.accumulate(np.where(ordered == peaks, np.arange(amounts.shape[1]), 0), axis=1)
    worse = np.empty_like(places)
    np.put_along_axis(worse, order, np.take_along_axis(order, places, axis=1), axis=1)
    return snapped(np.take_along_axis(amounts, worse, axis=1) - amounts, amount_noise(scenario)), worse


def exact_means(
    scenario: Scenario, agent: int, bids: Floats, gains: Floats, amounts: Floats
) -> list[Evidence]:
    """The worst breaches on average, from exact means. `bids` and `amounts` start with the truth."""
    sizes, worse = drops(scenario, bids, amounts[None])
    lie, better = gains.argmax(), sizes.argmax()
    ic, monotone = _names(None)
    lying = Case(ic, scenario, agent, float(bids[0]), float(bids[lie + 1]))
    dropping = Case(monotone, scenario, agent, float(bids[better]), float(bids[worse[0, better]]))
    return [Evidence(lying, float(gains[lie])), Evidence(dropping, float(sizes[0, better]))]


def exact_curve(bids: Floats, mean: Floats, most: Floats, share: Floats, amount: Floats) -> dict[str, Floats]:
    unknown = np.full(len(bids), np.nan)
    return {
        "bid": bids,
        "mean": mean,
        "stderr": np.zeros(len(bids)),
        "lower": mean,
        "upper": mean,
        "max": most,
        "share_profitable": share,
        "p05": unknown,
        "p95": unknown,
        "won": amount,
        "samples": unknown,
    }


def _names(realization: Realization) -> tuple[str, ...]:
    """The properties that a mean over coins, and over realizations if none is fixed, bears on."""
    return tuple(ON_AVERAGE.values() if realization is None else ON_AVERAGE)
