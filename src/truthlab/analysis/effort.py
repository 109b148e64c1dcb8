"""How much work a play is, and how much of it an analysis may do when the scenario does not say.

Work is counted in *scores*, one agent's share of a round under a compiled rule. Unlike seconds they are the
same on every machine and engine, so equal inputs give equal results.
"""

from typing import NamedTuple

from truthlab.scenarios.scenario import Scenario

SECONDS_A_SCORE = 3e-9
MOST_SAMPLES = 2**21
IN_THE_MODEL = 1_000  # scores that one agent's share of a round takes there
DEAR = 10  # scores, for one that takes a sample from a posterior or the root of an equation


class Budget(NamedTuple):
    """In scores, but for the first."""

    patience: int  # which multiplies them all, for plays that are slow from the start
    doubts: float  # of all agents together
    lead: float
    sharpening: bool  # whether a best lie that decides no verdict is followed as a lead is


COMPILED, IN_PYTHON = Budget(1, 1e8, 4e9, sharpening=True), Budget(4, 1e7, 5e8, sharpening=False)


def budget(scenario: Scenario) -> Budget:
    return COMPILED if scenario.mechanism.rule.compiles else IN_PYTHON


def cost_of_play(scenario: Scenario) -> int:
    """The work of finding one agent's utility."""
    terms, rule = scenario.terms, scenario.mechanism.rule
    acting = [(i, each) for i, each in enumerate(scenario.strategies) if each.acts_by_round]
    effort = rule.effort
    if acting or (scenario.lie and scenario.lie.acts_by_round) or set(terms.departures) - {"reserve"}:
        scripted = all(each.script(scenario.bidder(i, each, 0)) for i, each in acting)
        effort += 1 if rule.compiles and scripted else IN_THE_MODEL
    pieces = terms.rounds**1.5 if scenario.mechanism.payment.needs_hindsight else 1
    return int(effort * terms.agents * terms.rounds * pieces)


def cost_of_sample(scenario: Scenario) -> int:
    """As `cost_of_play`, where no table has to be written out. A rule that has stopped learning is cheap."""
    terms, frozen = scenario.terms, scenario.mechanism.frozen_after
    if frozen < terms.rounds and not (
        scenario.adapts or scenario.lie or scenario.mechanism.payment.needs_hindsight
    ):
        return terms.agents * frozen + terms.rounds // 4
    return cost_of_play(scenario) * (DEAR if scenario.mechanism.rule.is_dear() else 1)


def affordable(scenario: Scenario, work: float, cost: int | None = None) -> int:
    """How many plays that much work buys."""
    return int(min(MOST_SAMPLES, budget(scenario).patience * work // (cost or cost_of_sample(scenario))))


def on_a_doubt(scenario: Scenario) -> int:
    """The most samples of a lie that may gain nothing."""
    usual = affordable(scenario, budget(scenario).doubts / len(scenario.deviators))
    return _allowed(scenario, min(usual, 32 * scenario.spec.realizations))


def on_a_best_lie(scenario: Scenario) -> int:
    """The most samples of an agent's best lie, which sharpen its limits but decide no verdict."""
    return on_a_lead(scenario) if budget(scenario).sharpening else _allowed(scenario, 0)


def on_a_lead(scenario: Scenario) -> int:
    """The most samples of a lie whose estimate is clear, or whose limits a tolerance needs."""
    return _allowed(
        scenario, max(affordable(scenario, budget(scenario).lead), 32 * scenario.spec.realizations)
    )


def doubled(scenario: Scenario, samples: int) -> int:
    """For single plays, and for the test that convicts. `max_samples` is never passed."""
    return samples if scenario.spec.audit.max_samples else 2 * samples


def _allowed(scenario: Scenario, usual: int) -> int:
    return max(scenario.spec.audit.max_samples or min(usual, MOST_SAMPLES), scenario.spec.realizations)
