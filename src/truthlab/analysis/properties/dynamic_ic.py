"""No policy of bids gains on average, though the liar may bid anew in each round."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis.audit import induction
from truthlab.analysis.audit.findings import Solution
from truthlab.analysis.audit.listing import CHOSEN
from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import Property
from truthlab.analysis.properties.bids import grid, is_open, why_not_rebid
from truthlab.analysis.properties.policies import Policies
from truthlab.engines import pieces
from truthlab.engines.graphs import decisions
from truthlab.engines.graphs.choice import may_hide_state
from truthlab.engines.graphs.histories import Histories
from truthlab.engines.runner import Runner
from truthlab.mechanisms.user_code import UserCode
from truthlab.model.faults import mechanism_plugins
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import Rebidding

FIXED_FACTORS = (0.65, 0.8, 0.5, 0.9, 1.25, 0.2, 0.35, 0.97, 1.03, 2.0, 4.0)
SWITCHES = (0.05, 0.2, 0.5, 0.8)  # as shares of the rounds
BEFORE_AND_AFTER = ((0.0, 1.0), (0.0, 0.7), (0.5, 1.0), (0.7, 1.0), (2.0, 0.6), (2.0, 1.0))
ALIKE = "bids that give the same round were taken to be one; list audit.bids to keep them apart"


class Rebids(Policies):
    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        return why_not_rebid(scenario, agent)

    def lies(self, scenario: Scenario, agent: int) -> list[Lie]:
        rounds, pivot = scenario.terms.rounds, float(f"{np.nan_to_num(scenario.rewards.rates[agent]):.2g}")
        switches = sorted({max(1, round(share * rounds)) for share in SWITCHES} - {rounds})
        plans = (
            [((), (factor,)) for factor in FIXED_FACTORS],
            itertools.product(zip(switches), BEFORE_AND_AFTER),
        )
        options = (Rebidding.Options(switches=s, factors=f, pivot=pivot) for s, f in itertools.chain(*plans))
        return [_within(scenario, agent, Rebidding(each)) for each in options]

    def neighbours(self, scenario: Scenario, agent: int, lie: Lie) -> Iterator[Lie]:
        return (_within(scenario, agent, each.deviation) for each in super().neighbours(scenario, agent, lie))

    def best_policy(self, runner: Runner, agent: int) -> Solution:
        scenario = runner.scenario
        bids, doubt = np.sort(grid(scenario, agent)), CHOSEN if is_open(scenario) else None
        covered: int | str = len(bids)
        if may_hide_state(runner):
            choices = Histories(scenario, agent, bids, is_open(scenario)).layers()
            covered, doubt = ("bisected", ALIKE) if is_open(scenario) else (covered, None)
        else:
            if is_open(scenario) and pieces.is_exact(scenario) and scenario.mechanism.payment.linear_in_bid:
                covered, doubt = "all", None
            profile, names = runner.profile(agent), UserCode(*mechanism_plugins(scenario)).names
            choices = decisions.of_bids(runner, agent, profile, names, None if covered == "all" else bids)
        solution = induction.solve(runner, agent, PROPERTY, choices, reports=False)
        return replace(solution, scope={"bids": covered}, unverified=doubt)


def _within(scenario: Scenario, agent: int, policy: Any) -> Lie:
    """With no factor past an end of the range, where a search would wander and its words mislead."""
    market, own = scenario.market, float(scenario.types[agent])
    ends = (market.lo, market.hi) if market.sign > 0 else (0.0, market.hi - market.lo)
    if not (truth := own if market.sign > 0 else market.hi - own):
        return Lie(own, policy.within(1.0, 1.0))
    return Lie(
        own, policy.within(math.floor(100 * ends[0] / truth) / 100, math.ceil(100 * ends[1] / truth) / 100)
    )


# A fixed bid is a policy.
PROPERTY = Property("dynamic_ic", "no policy of bids gains on average", Rebids(), includes="stochastic_ic")
