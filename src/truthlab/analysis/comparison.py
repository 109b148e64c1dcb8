"""`compare`: the strategies of one agent or a coalition, each paired with the truth."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from truthlab.analysis import books, effort
from truthlab.analysis.paired import Judge, between, gain_span
from truthlab.analysis.profiles import UTILITY, Growing, earn, replications
from truthlab.analysis.statistics import Moments, estimate, number
from truthlab.analysis.totals import TOTALS
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.progress import track
from truthlab.scenarios.remade import kept_if_small
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.scenarios.schema import CompareSpec, NamedPart
from truthlab.strategies.registry import STRATEGIES

MAX_JOINT_BIDS = 10_000
EFFECTS = ("welfare", "revenue")


def check(scenario: Scenario) -> CompareSpec:
    """Refuse a comparison that cannot be played."""
    spec = scenario.spec.compare
    if spec is None:
        raise ScenarioError(
            "compare", "is missing; add a [compare] table with an `agent` and a list of `strategies`"
        )
    seats = 1 + len(spec.partners) + spec.aliases
    if spec.search and (spec.search + 1) ** seats > MAX_JOINT_BIDS:
        fits = int(MAX_JOINT_BIDS ** (1 / seats)) - 1
        cure = f"make it at most {fits}" if fits > 1 else "remove it, or use fewer partners and aliases"
        raise ScenarioError("compare.search", f"gives more than {MAX_JOINT_BIDS:,} joint bids; {cure}")
    return spec


def compare(runner: Runner) -> dict[str, Any]:
    scenario, spec = runner.scenario, check(runner.scenario)
    members = [scenario.names.index(name) for name in (spec.agent, *spec.partners)]
    honest = runner.of(scenario.with_strategies(dict.fromkeys(members, TRUTHFUL)))
    stage = honest.scenario.with_aliases(members[0], spec.aliases)
    seats = [*members, *range(len(scenario.names), len(stage.names))]
    entries = [entry if isinstance(entry, tuple) else (entry,) * len(seats) for entry in spec.strategies]
    if spec.search:
        entries.append(_best_joint_bids(honest, stage, seats, spec))
    runners = kept_if_small(
        lambda entry: runner.of(stage.with_strategies(dict(zip(seats, entry, strict=True)))),
        entries,
        lambda each: each.scenario,
    )
    count = max(replications(honest), *map(replications, runners))
    truths: dict[bool, Growing] = {}  # by their books
    for each in runners:
        if (kept := books.expects(each.scenario)) not in truths:
            alike = books.kept_like(honest.scenario, each.scenario)
            truths[kept] = Growing(partial(runner.of, alike), members, count)
    indexes = track(range(len(runners)), "Comparing", len(runners))
    earned = [Growing(partial(runners.__getitem__, index), seats, count) for index in indexes]

    # Each member's gain; the coalition's, which is their sum or its worst-off member's; and the effects.
    limits = len(entries) * (len(members) + 1 + len(EFFECTS)) + len(entries) ** 2
    certain = honest.scenario.is_certain() and all(each.scenario.is_certain() for each in runners)
    judge = Judge(
        2 * max(each.noise for each in (*truths.values(), *earned)),
        (1 - scenario.spec.audit.confidence) / (2 * limits),
        certain,
    )
    rows: list[dict[str, Any]] = []
    samples, spans = [], []

    def gains_of(growing: Growing, truth: Growing, size: int) -> Floats:
        """As (replication, member)."""
        utility = _by_member(growing.first(size).agents[..., UTILITY], len(members))
        return utility - truth.first(size).agents[..., UTILITY]

    def part(growing: Growing, truth: Growing, counted: list[int], size: int) -> Floats:
        return np.asarray(gains_of(growing, truth, size)[:, counted].sum(axis=1))

    for entry, each, growing in zip(entries, runners, earned, strict=True):
        ranges = _by_member(np.array([gain_span(each, seat) for seat in seats]).T, len(members))
        if not spec.aliases and all(choice.name == TRUTHFUL.name for choice in entry):
            ranges = np.zeros_like(ranges)
        size, most, truth = count, effort.on_a_lead(each.scenario), truths[books.expects(each.scenario)]
        for counted in (
            [list(range(len(members)))] if spec.side_payments else np.arange(len(members))[:, None].tolist()
        ):
            size = judge.enough(
                partial(part, growing, truth, counted), ranges[:, counted].sum(axis=1), size, most
            )
        found, gains = growing.first(size), gains_of(growing, truth, size)
        own = [judge.difference(gains[:, i], tuple(ranges[:, i])) for i in range(len(members))]
        counted = list(range(len(members))) if spec.side_payments else [int(gains.mean(axis=0).argmin())]
        samples.append(gains[:, counted].sum(axis=1))
        spans.append(ranges[:, counted].sum(axis=1))
        gain = judge.difference(samples[-1], tuple(spans[-1]))
        if not spec.side_payments and gain["lower"] is not None:
            gain["lower"] = min(member["lower"] for member in own)
        total = Moments.of(found.agents[..., UTILITY].sum(axis=1))
        effects = found.totals - truth.first(size).totals
        rows.append(
            {
                "label": label(entry),
                "bid": _only_bid(each, members[0]),
                "utility": estimate(total.mean, 0.0 if certain else total.stderr),
                "gain": gain,
                "samples": size,
                "members": [
                    {"name": scenario.names[m], "gain": g} for m, g in zip(members, own, strict=True)
                ],
                **{name: judge.difference(effects[:, TOTALS.index(name)]) for name in EFFECTS},
            }
        )
    for row, own_samples, span in zip(rows, samples, spans, strict=True):
        leads = (
            judge.difference(s[: len(own_samples)] - own_samples[: len(s)], between(other, span))
            for s, other in zip(samples, spans, strict=True)
        )
        row["rank"] = 1 + sum((lead["lower"] or 0) > 0 for lead in leads)
    outside = [note for each in runners for note in each.scenario.outside_assumptions()]
    outside += ["agents lie together"] * bool(spec.partners) + ["one agent has several names"] * bool(
        spec.aliases
    )
    return {
        "agent": spec.agent,
        "approximate": any(row["gain"]["approximate"] for row in rows),
        "outside_assumptions": list(dict.fromkeys(outside)),
        "strategies": rows,
    }


def label(entry: tuple[NamedPart, ...]) -> str:
    def of(choice: NamedPart) -> str:
        fields = STRATEGIES[choice.name].Options.model_fields if choice.name in STRATEGIES else {}
        given = (choice.model_extra or {}).items()
        options = ", ".join(
            f"{k}={value}" for k, value in given if k not in fields or value != fields[k].default
        )
        return choice.name.rpartition(":")[2] + (f"({options})" if options else "")

    labels = [of(choice) for choice in entry]
    return labels[0] if len(set(labels)) == 1 else " + ".join(labels)


def _by_member(by_seat: Floats, members: int) -> Floats:
    """Credit the first member with what its aliases get."""
    folded = by_seat[:, :members].copy()
    folded[:, 0] += by_seat[:, members:].sum(axis=1)
    return folded


def _only_bid(runner: Runner, agent: int) -> float | None:
    scenario = runner.scenario
    strategy = scenario.strategies[agent]
    if strategy.tosses_coins or not strategy.is_plain or agent in scenario.redrawn:
        return None
    return number(runner.stated(runner.draws(Purpose.PLAY, 0, 1), runner.own_bids(1), agent)[0])


def _best_joint_bids(
    honest: Runner, stage: Scenario, seats: list[int], spec: CompareSpec
) -> tuple[NamedPart, ...]:
    """The best bids on a grid, chosen on a sample of their own so that their gain is measured afresh."""
    if not stage.is_plain():
        raise ScenarioError("compare.search", "needs one auction among rivals who bid once; remove it")
    grid = np.linspace(stage.market.lo, stage.market.hi, spec.search or 2).round(12)
    members, count = seats[: len(seats) - spec.aliases], replications(honest)
    truth = earn(honest, members, count, Purpose.SCREEN).agents[..., UTILITY].mean(axis=0)
    fixed = [{"name": "fixed", "bid": float(bid)} for bid in (*grid, *stage.types[seats])]
    ladders = [[*map(NamedPart.model_validate, (own, *fixed[: len(grid)]))] for own in fixed[len(grid) :]]

    def worth(entry: tuple[NamedPart, ...]) -> tuple[float, float]:
        runner = honest.of(stage.with_strategies(dict(zip(seats, entry, strict=True))))
        utility = earn(runner, seats, count, Purpose.SCREEN).agents[..., UTILITY]
        gains = (_by_member(utility, len(members)).mean(axis=0) - truth).round(9)
        return float(gains.sum() if spec.side_payments else gains.min()), float(gains.sum())

    entries = list(itertools.product(*ladders))
    return max(track(entries, "Searching joint bids", len(entries)), key=worth)
