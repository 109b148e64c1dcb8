"""Writes a violation as a scenario whose own audit shows it, and reads one back."""

from dataclasses import replace

import numpy as np

from truthlab.analysis import properties
from truthlab.analysis.audit import exact
from truthlab.analysis.audit.findings import Case, Finding, not_replayed
from truthlab.analysis.properties import BIDS, Property
from truthlab.analysis.violations import DROP, LOSS
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.rewards import SLOW_REPLAY
from truthlab.markets.streams import Purpose
from truthlab.scenarios.mechanism import spelled_out
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import AuditSpec, OriginSpec, WitnessSpec


def is_slow_to_replay(scenario: Scenario) -> bool:
    return scenario.terms.agents * scenario.terms.rounds > SLOW_REPLAY


def check(runner: Runner, found: Finding) -> None:
    """Replay an exact violation in the Mesa model: on its realization, or on some that make up its mean."""
    case = found.case.written_out().as_stated()
    runner = runner.of(case.scenario)
    if case.realization is None:
        draws, counted = exact.enumerator(runner, case.agent, case.deviation).on_some_tables(case)
        case = replace(case, realization=draws.tables[0])
    else:
        draws = runner.draws(Purpose.PLAY, case.draw, case.draw + 1, case.realization)
        counted = np.array([found.gain])
    if not case.scenario.mechanism.rule.compiles:
        bids = runner.own_bids(min(draws.size, 4))
        bids[:, case.agent] = case.other
        runner.check_plays(draws.take(slice(len(bids))), bids)
    replayed, noise = case.measure(runner.in_mesa(), draws)
    for row in np.flatnonzero(abs(replayed - counted) > 10 * noise + 1e-9 * abs(counted)):
        raise not_replayed(
            f"a violation of {case.subject.name} by {counted[row]:g} replays as {replayed[row]:g}"
        )


def write(runner: Runner, found: Finding, subject: Property, replay: bool = True) -> Scenario:
    """Against `subject`. An exact bid is first replayed. An exact policy is found again from its market."""
    case = found.case.written_out().as_stated()
    if (
        replay
        and not (found.samples or isinstance(case.realization, int))
        and (case.subject.family is BIDS or case.realization is not None)
    ):
        check(runner, found)
    scenario, table, asked = case.scenario, case.table, case.scenario.spec.audit
    is_solved = case.realization is None and not found.samples
    is_policy = is_solved and case.deviation and case.deviation.acts_by_round
    capacity = case.deviation.misstates().get("capacity") if case.deviation else None
    audit = AuditSpec(
        method="exact" if is_solved else "sample",
        agents=(scenario.names[case.agent],),
        bids=asked.bids
        if is_policy
        else (case.other, case.base)
        if subject.violation is DROP
        else (case.other,),
        capacities=(capacity,) if capacity else None,
        confidence=asked.confidence,
        monotone_in=asked.monotone_in,
        keep_strategy=scenario.keeps(case.agent) or asked.keep_strategy,
        properties=(subject.name,) if found.samples or subject.family is not BIDS else None,
    )
    witness = WitnessSpec(
        property=subject.name,
        lie=spelled_out(type(case.deviation), case.deviation.options)
        if case.deviation and not is_policy
        else None,
        expected=bool(found.samples) and case.books_expected,
        test=found.test,
    )
    needs_draw = isinstance(case.realization, int) or (subject.violation is LOSS and case.tosses_coins)
    scenario = scenario if table is None else scenario.with_table(table)
    realizations = found.samples or (case.draw + 1 if needs_draw else 1)
    return scenario.alone(realizations=realizations, audit=audit, witness=witness)


def with_origin(smallest: Scenario, origin: Finding) -> Scenario:
    """Saying what it was shrunk from, since its file travels alone."""
    audited = origin.case.as_stated().scenario
    types = dict(zip(audited.names, audited.types.tolist(), strict=True))
    shrunk_from = OriginSpec(
        rounds=audited.terms.rounds,
        agents=len(types),
        types=tuple(types[name] for name in smallest.names),
        bid=origin.case.other,
        gain=origin.gain,
    )
    assert smallest.spec.witness
    return smallest.vary(witness=smallest.spec.witness.but(shrunk_from=shrunk_from))


def read(scenario: Scenario) -> Case:
    """The case in a witness. Any scenario that names one agent and one lie will serve."""
    subject = properties.named(scenario.spec.witness.property if scenario.spec.witness else "ex_post_ic")
    bids, agent = scenario.spec.audit.bids, scenario.deviators[0]
    needed = 2 if subject.violation is DROP else 1
    if not isinstance(bids, tuple) or len(set(bids)) != needed or len(scenario.deviators) != 1:
        cure = f"give a witness-*.toml, or list one of audit.agents and {needed} of audit.bids"
        raise ScenarioError("audit.bids", f"there is no one lie to replay; {cure}")
    truth = float(scenario.types[agent])
    other, base = sorted(set(bids), reverse=scenario.market.sign < 0) if needed == 2 else (bids[0], truth)
    return Case(subject, scenario, agent, base, other, scenario.witnessed_deviation(), scenario.table)
