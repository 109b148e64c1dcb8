"""What the families of lies that act round by round have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.findings import Case, Solution
from truthlab.analysis.audit.induction import Follower
from truthlab.analysis.plays import Lie, cost_of_lie
from truthlab.analysis.properties.bids import KEPT, Bids
from truthlab.analysis.sampling import SMALL_STEP
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import Scenario

STEPS = (0.3, 0.1, 0.03)  # of a climb, the longest first
TRACED = 200  # plays that show what a policy does, and points at which they show it


class Policies(Bids):
    searches = 400

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        return KEPT if scenario.keeps(agent) else None

    def neighbours(self, scenario: Scenario, agent: int, lie: Lie) -> Iterator[Lie]:
        for step in STEPS:
            nearby = lie.deviation.nearby(step, scenario.terms.rounds) if lie.deviation else ()
            yield from (lie._replace(deviation=each) for each in nearby)

    def solve(self, runner: Runner, agent: int) -> Solution | None:
        scenario = runner.scenario
        if scenario.tosses_coins(agent) or scenario.has_target[agent]:  # induction needs a sum over rounds
            return None
        enumeration.check_enumerable(scenario)
        return self.best_policy(runner, agent)

    def best_policy(self, runner: Runner, agent: int) -> Solution:
        raise NotImplementedError


def shown(runner: Runner, case: Case) -> dict[str, Any] | None:
    """What a lie that acts by round does in each, on average."""
    policy, agent, terms = case.deviation, case.agent, case.scenario.terms
    if not (policy and policy.acts_by_round) or policy.only_round:
        return None
    if isinstance(policy, Follower):
        return policy.options.shown()  # type: ignore[no-any-return]
    runner = runner.of(case.scenario)
    affordable = min(
        SMALL_STEP // cost_of_lie(runner, agent, policy), 2_000_000 // (terms.rounds * terms.agents)
    )
    liar, count = runner.deviated(agent, policy), max(1, min(TRACED, affordable))
    out = liar.play(
        liar.draws(Purpose.CONFIRM, 0, count), liar.own_bids(count), liar.request(agent)._replace(log=True)
    )
    won = out.winners == agent
    sums, counts = (out.awards[..., 0] * won).sum(axis=(0, 2)), won.sum(axis=(0, 2))
    if policy.each_round:
        sums, counts = out.bids[..., agent].sum(axis=0), np.full(terms.rounds, count)
    starts = np.unique(np.linspace(0, terms.rounds, TRACED, endpoint=False).astype(int))
    pooled = zip(
        starts.tolist(), *(np.add.reduceat(each, starts).tolist() for each in (sums, counts)), strict=True
    )
    by_round = [
        {"round": t + 1, "mean": total / seen if seen else None, "lies": None} for t, total, seen in pooled
    ]
    return {"of": "bid" if policy.each_round else "report", "rounds": by_round, "table": None}
