"""No false report of its own rewards gains on average for an agent that bids the truth."""

import itertools
from dataclasses import replace

import numpy as np

from truthlab.analysis.audit import induction, trust
from truthlab.analysis.audit.findings import Solution
from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import Property
from truthlab.analysis.properties.policies import Policies
from truthlab.engines.graphs import decisions
from truthlab.engines.graphs.choice import Graphs
from truthlab.engines.runner import Runner
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import Misreporting

# The chances of reporting a success after a failure, and after a success.
TRUTH, NEVER, ALWAYS = (0.0, 1.0), (0.0, 0.0), (1.0, 1.0)
STEADY = (NEVER, (0.0, 0.3), (0.0, 0.6), (0.0, 0.9), (0.1, 1.0), (0.5, 1.0), ALWAYS)
SWITCHES = (0.03, 0.1, 0.3, 0.5, 0.8)  # as shares of the rounds
BEFORE_AND_AFTER = ((ALWAYS, NEVER), (TRUTH, NEVER), (ALWAYS, TRUTH), (ALWAYS, (0.0, 0.6)))


class Reports(Policies):
    turns_on_bids = False

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        if scenario.terms.distribution != "bernoulli" or not np.isin(scenario.rewards.pool, (0, 1)).all():
            return "a report is 0 or 1, and these rewards are not"
        is_blind = scenario.mechanism.payment.needs_hindsight
        return "myerson reads the real rewards" if is_blind else super().why_not(scenario, agent)

    def lies(self, scenario: Scenario, agent: int) -> list[Lie]:
        rounds, opening = scenario.terms.rounds, scenario.mechanism.rule.opening
        switches = sorted(
            {*(round(share * rounds) for share in SWITCHES), min(opening, rounds)} - {0, rounds}
        )
        plans = itertools.chain(
            (((), (each,)) for each in STEADY), itertools.product(zip(switches), BEFORE_AND_AFTER)
        )
        options = (
            Misreporting.Options(
                switches=ends, on_failure=tuple(p[0] for p in phases), on_success=tuple(p[1] for p in phases)
            )
            for ends, phases in plans
        )
        return [Lie(float(scenario.types[agent]), Misreporting(each)) for each in options]

    def best_policy(self, runner: Runner, agent: int) -> Solution:
        graphs = Graphs(runner, agent, decisions.clicks(runner.scenario), 0)
        choices = decisions.of_reports(graphs, runner, agent, runner.profile(agent))
        solution = induction.solve(runner, agent, PROPERTY, choices, reports=True)
        return replace(solution, unverified=trust.MERGED if graphs.assumed_state else None)


PROPERTY = Property("feedback_ic", "no false report of rewards gains on average", Reports())
