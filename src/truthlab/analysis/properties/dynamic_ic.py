"""No policy of bids gains on average, though the liar may bid anew in each round."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import properties
from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import exact
from truthlab.analysis.audit.climbing import doing
from truthlab.analysis.audit.evidence import STOCHASTIC_IC, Case, Evidence
from truthlab.analysis.audit.policies import Policy
from truthlab.analysis.audit.steps import rival_bids
from truthlab.analysis.audit.workload import out_of_reach
from truthlab.analysis.properties.searched import Searched, Solved
from truthlab.analysis.racing import all_within
from truthlab.analysis.verdict import NOT_APPLICABLE, VIOLATED, Verdict
from truthlab.engines import pieces
from truthlab.engines.graphs import decisions
from truthlab.engines.graphs.choice import may_hide_state
from truthlab.engines.graphs.graph import TooManyStatesError
from truthlab.engines.graphs.histories import Histories
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.user_code import UserCode
from truthlab.model.faults import mechanism_plugins
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations.rebidding import Rebidding

FIXED_FACTORS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 1.03, 1.25, 2.0, 4.0)
SWITCHES = (0.05, 0.2, 0.5, 0.8)  # as shares of the rounds
BEFORE_AND_AFTER = ((0.0, 1.0), (0.0, 0.7), (0.5, 1.0), (0.7, 1.0), (2.0, 0.6), (2.0, 1.0))
CAVEATS = ("unverified", "assumes")  # of a scope, which a violation does without
ALIKE = "bids that give the same round were taken to be one; list audit.bids to keep them apart"


class DynamicIc(Searched):
    name = "dynamic_ic"
    meaning = "no policy of bids gains on average"

    def judge(self, audit: Any) -> Verdict:
        """A fixed bid is a policy, so what the same audit shows of one counts here too."""
        own = super().judge(audit)
        if own.status == NOT_APPLICABLE or STOCHASTIC_IC not in audit.asked:
            return own
        fixed = properties.named(STOCHASTIC_IC).judge(audit)
        best = max(own, fixed, key=lambda each: (each.status == VIOLATED, each.gain or 0.0))
        within = all_within([own.within_tolerance, fixed.within_tolerance])
        return replace(
            best,
            status=VIOLATED if best.status == VIOLATED else own.status,
            scope={k: v for k, v in own.scope.items() if best.status != VIOLATED or k not in CAVEATS},
            bound=None if own.bound is None else max(own.bound, fixed.bound or 0.0),
            within_tolerance=within,
            witness=best.witness and self._relabelled(best.witness),
            to_decide=(own.to_decide or fixed.to_decide) if within is None else None,
        )

    def _relabelled(self, shown: Scenario) -> Scenario:
        assert shown.spec.witness
        witness = shown.spec.witness.model_copy(update={"property": self.name})
        return shown.vary(witness=witness).vary_audit(properties=(self.name,))

    def family(self, scenario: Scenario, agent: int) -> list[Case]:
        rounds, pivot = scenario.terms.rounds, float(f"{np.nan_to_num(scenario.rewards.rates[agent]):.2g}")
        switches = sorted({max(1, round(share * rounds)) for share in SWITCHES} - {rounds})
        plans = (
            [((), (factor,)) for factor in FIXED_FACTORS],
            itertools.product(zip(switches), BEFORE_AND_AFTER),
        )
        options = (Rebidding.Options(switches=s, factors=f, pivot=pivot) for s, f in itertools.chain(*plans))
        policies = dict.fromkeys(Rebidding(each).within(*_factors(scenario, agent)) for each in options)
        bids = np.setdiff1d(bid_choice.first_bids(scenario, agent), scenario.types[agent]).tolist()
        return [
            *(self.case(scenario, agent, bid=bid) for bid in bids),
            *(self.case(scenario, agent, each) for each in policies),
        ]

    def nearby(self, case: Case, step: float) -> Iterable[Case]:
        lie, ends = case.scenario.lie, _factors(case.scenario, case.agent)
        near = lie.nearby(step, case.scenario.terms.rounds) if isinstance(lie, Rebidding) else ()
        return (doing(case, each.within(*ends)) for each in near)

    def exact(self, runner: Runner, agent: int) -> Solved | None:
        scenario = runner.scenario
        if scenario.tosses_coins(agent):
            return None
        exact.check_enumerable(scenario)
        grid, is_open = bid_choice.first_bids(scenario, agent), bid_choice.is_open(scenario)
        covered: int | str = len(grid)
        if may_hide_state(runner):
            choices = Histories(scenario, agent, grid, is_open).layers()
            covered = "bisected" if is_open else covered
        else:
            if is_open and pieces.is_exact(scenario) and scenario.mechanism.payment.linear_in_bid:
                covered = "all"
            rivals = rival_bids(runner, runner.draws(Purpose.PLAY, 0, 1), agent)
            bids = np.insert(rivals, agent, scenario.types[agent])
            names = UserCode(*mechanism_plugins(scenario)).names
            choices = decisions.of_bids(runner, agent, bids, names, None if covered == "all" else grid)
        try:
            policy = Policy(scenario, agent, choices, reports=False)
        except TooManyStatesError as error:
            raise out_of_reach("the best policy", error.args[0]) from None
        if policy.gain:
            policy.check(runner)
        found = Evidence(self.case(scenario, agent, policy.follower()), policy.gain)
        doubt = ALIKE if covered == "bisected" else None
        return Solved(found, policy.truthful_utility, {"bids": covered}, doubt, policy)


def _factors(scenario: Scenario, agent: int) -> tuple[float, float]:
    """Those that reach the ends of the range. Beyond them a search would wander, and its words mislead."""
    market, own = scenario.market, float(scenario.types[agent])
    ends = (market.lo, market.hi) if market.sign > 0 else (0.0, market.hi - market.lo)
    truth = own if market.sign > 0 else market.hi - own
    if not truth:
        return 1.0, 1.0
    return math.floor(100 * ends[0] / truth) / 100, math.ceil(100 * ends[1] / truth) / 100


PROPERTY = DynamicIc()
