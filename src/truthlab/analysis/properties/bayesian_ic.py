"""No bid gains on average for an agent that knows only the distributions of its rivals' types."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import exact, replays, trust
from truthlab.analysis.audit.evidence import STOCHASTIC_IC, Case, Evidence, Findings
from truthlab.analysis.properties.searched import Searched, Solved
from truthlab.analysis.rounding import relative, snapped
from truthlab.engines import pieces
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.population import type_key
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.scenarios.schema import NamedPart
from truthlab.strategies.drawn import DrawnBid

QUANTILES = np.linspace(0.1, 0.9, 5)
MAX_PROFILES = 1_000


class BayesianIc(Searched):
    name = "bayesian_ic"
    meaning = "no bid gains on average over the rivals' types"

    def settings(self, scenario: Scenario, agent: int) -> list[Scenario]:
        """One for each type of the agent. A rival bids its own, drawn afresh if it has a prior."""
        specs, market = list(scenario.spec.agents), scenario.market
        for index, each in enumerate(specs):
            drawn = each.prior and index != agent and each.prior.model_dump(exclude_none=True)
            specs[index] = each.model_copy(
                update={"strategy": NamedPart(name=DrawnBid.name, **drawn) if drawn else TRUTHFUL}
            )
        prior = specs[agent].prior
        types = (
            [scenario.types[agent]]
            if prior is None
            else prior.choice or np.clip(prior.at(QUANTILES), market.lo, market.hi)
        )
        own = (
            specs[agent].model_copy(update={type_key(market.name): float(each), "prior": None})
            for each in dict.fromkeys(types)
        )
        return [scenario.vary(agents=(*specs[:agent], each, *specs[agent + 1 :])) for each in own]

    def covered(self, scenario: Scenario, seats: int) -> dict[str, Any]:
        return {"types": seats}

    def family(self, scenario: Scenario, agent: int) -> list[Case]:
        bids = bid_choice.first_bids(scenario, agent).tolist()
        return [
            self.case(scenario, agent, bid=bid)
            for bid in [each for each in bids if each != scenario.types[agent]] or bids
        ]

    def nearby(self, case: Case, step: float) -> Iterable[Case]:
        market, span = case.scenario.market, step / 12 * (case.scenario.market.hi - case.scenario.market.lo)
        bids = (
            float(f"{case.other + way * span:.12g}") for way in (-1, 1) if bid_choice.is_open(case.scenario)
        )
        return (
            self.case(case.scenario, case.agent, bid=bid) for bid in bids if market.lo <= bid <= market.hi
        )

    def exact(self, runner: Runner, agent: int) -> Solved | None:
        """The mean, over every profile of the rivals' types, of the exact mean gains."""
        scenario = runner.scenario
        if scenario.mechanism.tosses_coins:
            return None
        profiles, every_bid = _profiles(scenario), scenario.spec.audit.bids == "all"

        def surveyed(bids: Floats) -> tuple[Floats, list[Findings]]:
            return bids, [
                exact.survey(runner.of(each.vary_audit(bids=tuple(bids.tolist()))), agent)
                for each in profiles
            ]

        def means(found: tuple[Floats, list[Findings]]) -> Floats:
            gains = np.array([each.means() for each in found[1]])
            return snapped(gains.mean(axis=0), relative(scenario) * abs(gains).max(axis=0))

        if every_bid:  # a mean of curves bends only where one of them does
            found = surveyed(
                np.unique(np.hstack([exact.survey(runner.of(each), agent).curve["bid"] for each in profiles]))
            )
        else:
            found = bid_choice.refined(scenario, agent, surveyed, means)
        bid, gain = float(found[0][means(found).argmax()]), float(means(found).max())
        for each in profiles[:8] if gain > 0 else ():
            replays.check(
                runner, Evidence(Case(STOCHASTIC_IC, each, agent, float(scenario.types[agent]), bid), gain)
            )
        doubt = trust.MERGED if any(each.assumed_state for each in found[1]) else None
        covered = pieces.is_exact(scenario) and scenario.mechanism.payment.linear_in_bid
        if every_bid and not covered:
            doubt = "bids were bisected, which can miss one"
        scope = {
            "bids": len(found[0]) if not every_bid else "all" if covered else "bisected",
            "profiles": len(profiles),
        }
        utility = float(np.mean([each.truthful_utility for each in found[1]]))
        return Solved(Evidence(self.case(scenario, agent, bid=bid), gain), utility, scope, doubt)


def _profiles(scenario: Scenario) -> list[Scenario]:
    options = [
        each.options.choice if isinstance(each, DrawnBid) else (own,)
        for each, own in zip(scenario.strategies, scenario.types.tolist(), strict=True)
    ]
    if None in options or math.prod(map(len, options)) > MAX_PROFILES:
        problem = (
            f"bayesian_ic is exact only over `choice` distributions, and {MAX_PROFILES:,} profiles of them"
        )
        raise ScenarioError("audit.method", f'{problem}; use method = "sample"')
    return [scenario.with_types(types) for types in itertools.product(*options)]


PROPERTY = BayesianIc()
