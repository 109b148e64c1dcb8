"""The money at stake: what each agent spends, and what its best lie does to revenue and welfare."""

from typing import Any

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.curve import FEW_DRAWS, PAID, Curve
from truthlab.analysis.audit.findings import Finding, Solution
from truthlab.analysis.audit.question import TRUSTED_DRAWS
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.plays import cost_of_lie, sides
from truthlab.analysis.rounding import snapped
from truthlab.analysis.statistics import CLEAR, Moments, number, reported
from truthlab.analysis.totals import welfare_and_revenue
from truthlab.engines.cost import SECOND
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose

WORK = SECOND // 2  # for all liars together
Sources = dict[int, list[Curve | Solution]]  # by agent, what was measured at the scenario's own types


def spends(audit: Audit, sources: Sources) -> Floats:
    """Every agent's mean payment under the truth. Where it was not audited, that is from a few plays."""
    found = audit.stakes.payments.copy()
    for agent, (first, *_) in sources.items():
        found[agent] = first.spend if isinstance(first, Solution) else first.moments.mean[first.alone(PAID)]
    return found


def best_lies(audit: Audit, sources: Sources, proof: Finding | None) -> dict[int, dict[str, Any]]:
    """Those that pay, measured on fresh draws. Without a `proof` that one does, none is taken to."""
    if not proof:
        return {}
    lies = {agent: lie for agent, own in sources.items() if (lie := _paying(own, proof))}
    if np.array_equal(proof.case.scenario.types, audit.scenario.types) and proof.case.is_stated:
        lies[proof.case.agent] = proof
    measured = {agent: _measured(audit, lie, WORK // len(lies)) for agent, lie in lies.items()}
    return {agent: each for agent, each in measured.items() if each["gain"]["mean"] > 0}


def _paying(sources: list[Curve | Solution], proof: Finding) -> Finding | None:
    subject, found = proof.case.subject, []
    for source in sources:
        if isinstance(source, Solution):
            found += [
                each for each in source.findings if each.case.subject is subject and each.case.is_stated
            ]
            continue
        clear = (source.moments.score > CLEAR) & (source.counts >= TRUSTED_DRAWS)
        rows = np.flatnonzero(source.of(subject) & source.is_row & clear)
        found += [source.finding(int(rows[source.moments.mean[rows].argmax()]))] if len(rows) else []
    return max((each for each in found if each.gain > 0), key=lambda each: each.gain, default=None)


def _measured(audit: Audit, lie: Finding, work: int) -> dict[str, Any]:
    """The lie's gain is measured too, unless it is exact or was tested on fresh draws already."""
    runner, scenario, case = audit.runner, audit.scenario, lie.case
    each_play = cost_of_lie(runner, case.agent, case.deviation)
    each_play *= scenario.terms.agents if scenario.mechanism.payment.needs_hindsight else 1
    most = scenario.spec.realizations or (
        scenario.realizations if scenario.mechanism.rule.compiles else FEW_DRAWS
    )
    count = 1 if scenario.is_certain() else int(np.clip(work // (2 * each_play), TRUSTED_DRAWS, most))
    draws, chances = runner.draws(Purpose.EFFECTS, 0, count), None
    affordable = max(1, min(enumeration.FEW_TABLES, 4 * WORK // each_play))
    if not (lie.samples or scenario.tosses_coins()) and enumeration.can_list(scenario, affordable):
        draws, chances = enumeration.all_tables(runner, affordable)
    totals, bids = np.zeros((2, draws.size, 2)), runner.own_bids(draws.size)
    for own, (bid, deviation) in zip(totals, case.lies, strict=True):
        playing, bids[:, case.agent] = runner.deviated(case.agent, deviation), bid
        for side, chance in sides(scenario):
            ledgers = playing.settled(draws, bids, playing.request(case.agent, side)).ledgers[:, -1]
            booked = books.expected(ledgers) if books.expects(scenario, case.deviation) else ledgers
            own += chance * welfare_and_revenue(scenario, booked, scenario.types)
    changes = snapped(totals[1] - totals[0], 1e-11 * abs(totals).max())
    moments = Moments.of(changes if chances is None else chances[None] @ changes)
    errors = np.nan_to_num(moments.stderr)
    gain = reported(lie.gain, lie.stderr or 0.0)
    if lie.samples and lie.test is None:
        own_draws: Any = {"realization": scenario.table, "stream": (Purpose.EFFECTS, 0), "kept": 0}
        fresh = Curve(runner, case.agent, case.lies, [case.subject], **own_draws)
        fresh.extend(np.array([1]), count)
        gain = reported(fresh.moments.mean[1], fresh.errors()[1])
    welfare, revenue = map(reported, moments.mean, errors)
    return {"bid": number(case.other), "gain": gain, "revenue_change": revenue, "welfare_change": welfare}
