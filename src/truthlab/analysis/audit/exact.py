"""Plays one agent's bids on every realization: by listing a few tables, or else by merging states."""

import numpy as np

from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.findings import Case, Solution
from truthlab.analysis.audit.listing import Listing, tries_every_bid
from truthlab.analysis.audit.merging import Merger
from truthlab.analysis.plays import Plays
from truthlab.analysis.properties.bids import lower_capacities
from truthlab.analysis.violations import GAIN
from truthlab.engines.graphs.choice import may_hide_state
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.strategies.deviations import understating
from truthlab.strategies.protocol import Deviation


def solve(runner: Runner, agent: int, draw: int = 0) -> Solution:
    """Every realization, with any coins frozen at one draw. Each capacity that it could state is tried."""
    scenario = runner.scenario
    found = enumerator(runner, agent, None, draw).solve()
    if not scenario.mechanism.rule.takes_capacities:
        return found
    rows = {int(scenario.terms.capacities[agent]): found.rows or {}}
    for capacity in lower_capacities(scenario, agent):
        lower = enumerator(runner, agent, understating(capacity), draw).solve()
        found.findings += [each for each in lower.findings if each.case.subject.violation is GAIN]
        rows[capacity] = lower.rows or {}
    stacked = {key: np.concatenate([each[key] for each in rows.values()]) for key in found.rows or ()}
    found.rows = stacked | {"capacity": np.repeat(list(rows), [len(each["bid"]) for each in rows.values()])}
    return found


def mean_plays(runner: Runner, case: Case) -> Plays:
    """The exact means of a case's two plays."""
    case = case.as_stated()
    means = enumerator(runner.of(case.scenario), case.agent, case.deviation).means
    if case.base == case.scenario.types[case.agent]:
        return means(np.array([case.other]))
    return means(np.array([case.base, case.other])).at(..., slice(1, None))


def enumerator(runner: Runner, agent: int, deviation: Deviation | None, draw: int = 0) -> Listing:
    scenario, payment = runner.scenario, runner.scenario.mechanism.payment
    if scenario.table is not None or scenario.has_target[agent]:  # merging needs a sum over rounds
        lists = True
    elif may_hide_state(runner):  # which is to say that its plays are slow
        lists = payment.needs_hindsight or not enumeration.has_few_outcomes(scenario)
    else:
        lists = payment.settles or (enumeration.has_few_tables(scenario) and not tries_every_bid(scenario))
    return (Listing if lists else Merger)(
        runner, agent, deviation, runner.draws(Purpose.PLAY, draw, draw + 1)
    )
