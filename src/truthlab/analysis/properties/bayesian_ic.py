"""No bid gains on average for an agent that knows only the distributions of its rivals' types."""

import itertools
import math
from typing import Any

import numpy as np

from truthlab.analysis.audit import exact, witness
from truthlab.analysis.audit.findings import Case, Finding, Solution
from truthlab.analysis.audit.listing import tries_every_bid, unverified
from truthlab.analysis.plays import Plays
from truthlab.analysis.properties import STOCHASTIC_IC, Property
from truthlab.analysis.properties.bids import KEPT, Bids, grid
from truthlab.analysis.violations import GAIN
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.mechanisms.parts import NamedPart
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.strategies.drawn import DrawnBid

QUANTILES = np.linspace(0.1, 0.9, 5)
MAX_PROFILES = 1_000


class BidsAgainstPriors(Bids):
    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        return KEPT if scenario.tells_strategy else None

    def settings(self, scenario: Scenario, agent: int) -> list[Scenario]:
        """One for each type of the agent. A rival bids its own, drawn afresh if it has a prior."""
        specs, market = list(scenario.spec.agents), scenario.market
        for index, each in enumerate(specs):
            drawn = each.prior and index != agent and each.prior.model_dump(exclude_none=True)
            specs[index] = each.but(strategy=NamedPart(name=DrawnBid.name, **drawn) if drawn else TRUTHFUL)
        prior = specs[agent].prior
        types = (
            [scenario.types[agent]]
            if prior is None
            else prior.choice or np.clip(prior.at(QUANTILES), market.lo, market.hi)
        )
        drawn_rivals = scenario.vary(agents=tuple(specs))
        return [drawn_rivals.with_type(agent, each) for each in dict.fromkeys(types)]

    def scope(self, settings: int, agents: int) -> dict[str, Any]:
        return {"types": settings}

    def solve(self, runner: Runner, agent: int) -> Solution | None:
        """The mean, over every profile of the rivals' types, of the exact mean plays."""
        scenario, truth = runner.scenario, float(runner.scenario.types[agent])
        if scenario.mechanism.tosses_coins:
            return None
        profiles = [exact.enumerator(runner.of(each), agent, None) for each in _profiles(scenario)]
        # A mean of curves bends only where one of them does.
        is_every = tries_every_bid(profiles[0].scenario)
        bids = np.unique(
            np.hstack([each.every_bid() if is_every else grid(each.scenario, agent) for each in profiles])
        )
        means = Plays(*np.hstack([each.means(bids) for each in profiles])).mean(
            np.full(len(profiles), 1 / len(profiles))
        )
        gains = GAIN.size(scenario, means.at(0, [0]), means.at(0))
        bid, gain = float(means.bids[0, gains.argmax()]), float(gains.max())
        for each in profiles[:8] if gain > 0 else ():
            witness.check(runner, Finding(Case(STOCHASTIC_IC, each.scenario, agent, truth, bid), gain))
        doubt = next(
            filter(None, (each.assumed() for each in profiles)), unverified(profiles[0].scenario, is_every)
        )
        scope = {
            "bids": len(bids) if not is_every else "bisected" if doubt else "all",
            "profiles": len(profiles),
        }
        utility = float(means.utility(scenario, truth)[0, 0])
        found = Finding(Case(PROPERTY, scenario, agent, truth, bid), gain, truthful_utility=utility)
        return Solution([found], utility, scope=scope, unverified=doubt, spend=float(means.payment[0, 0]))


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


PROPERTY = Property("bayesian_ic", "no bid gains on average over the rivals' types", BidsAgainstPriors())
