"""Writes a violation as a scenario whose own audit shows it, and reads one back."""

from dataclasses import replace

from truthlab.analysis import books
from truthlab.analysis.audit import replays
from truthlab.analysis.audit.evidence import EX_POST_IR, MONOTONE, Case, Evidence
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.scenarios.mechanism import spelled_out
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES, AuditSpec, OriginSpec, WitnessSpec


def write(runner: Runner, lead: Evidence) -> Scenario:
    """An exact breach is first replayed in the Mesa model."""
    lead = replace(lead, case=lead.case.written_out())
    if lead.stderr is None and not isinstance(lead.case.realization, int):
        replays.check(runner, lead)
    return as_scenario(lead)


def as_scenario(lead: Evidence, with_bid: bool = True) -> Scenario:
    case = lead.case
    scenario, table, asked, lie = case.scenario, case.table, case.scenario.spec.audit, case.scenario.lie
    capacity = lie.misstates().get("capacity") if lie else None
    bids = (case.other, case.base) if case.name in MONOTONE else (case.other,)
    audit = AuditSpec(
        method="exact" if case.realization is None and lead.stderr is None else "sample",
        agents=(scenario.names[case.agent],),
        bids=bids if with_bid else asked.bids,
        capacities=(capacity,) if capacity else None,
        confidence=asked.confidence,
        monotone_in=asked.monotone_in,
        keep_strategy=asked.keep_strategy,
        properties=None if case.name in PROPERTIES else (case.name,),
    )
    witness = WitnessSpec(
        property=case.name,
        capacity=capacity,
        lie=spelled_out(type(lie), lie.options) if lie and not capacity else None,
        expected=(case.realization is None and bool(lead.samples) and books.expects(scenario)) or None,
    )
    drawn_again = table is None and case.realization is not None
    needs_draw = drawn_again or (case.name == EX_POST_IR and scenario.tosses_coins(case.agent))
    scenario = scenario if table is None else scenario.with_table(table)
    realizations = lead.samples or (case.draw + 1 if needs_draw else 1)
    return scenario.alone(realizations=realizations, audit=audit, witness=witness)


def with_origin(smallest: Scenario, audited: Scenario, proof: Evidence) -> Scenario:
    """Saying what it was shrunk from, since its file travels alone."""
    types = dict(zip(audited.names, audited.types.tolist(), strict=True))
    origin = OriginSpec(
        rounds=audited.terms.rounds,
        agents=len(types),
        types=tuple(types[name] for name in smallest.names),
        bid=proof.case.other,
        gain=proof.gain,
    )
    assert smallest.spec.witness
    return smallest.vary(witness=smallest.spec.witness.model_copy(update={"shrunk_from": origin}))


def read(scenario: Scenario) -> Case:
    """The case in a witness. Any scenario that names one agent and one lie will serve."""
    name = scenario.spec.witness.property if scenario.spec.witness else "ex_post_ic"
    bids, agent = scenario.spec.audit.bids, scenario.deviators[0]
    needed = 2 if name in MONOTONE else 1
    if not isinstance(bids, tuple) or len(bids) != needed or len(scenario.deviators) != 1:
        cure = f"give a witness-*.toml, or list one of audit.agents and {needed} of audit.bids"
        raise ScenarioError("audit.bids", f"there is no one lie to replay; {cure}")
    truth = float(scenario.types[agent])
    other, base = sorted(bids, reverse=scenario.market.sign < 0) if needed == 2 else (bids[0], truth)
    return Case(name, scenario.as_witnessed(), agent, base, other, scenario.table)
