"""No advertiser gains on average by telling its strategy and the platform a lower budget, with any value."""

from collections.abc import Iterator

import numpy as np

from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import Property
from truthlab.analysis.properties.bids import is_open, rounded
from truthlab.analysis.properties.listed import Listed
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import LowerBudget

SHARES = (0.7, 0.5, 0.85, 0.3, 0.95, 0.15, 0.05)  # of the budget, the likeliest first
STEPS = (0.7, 1.4, 0.9, 1.1)


class Budgets(Listed):
    """The budget alone comes first, since a false value may pay whatever the budget."""

    name = "budget_ic"
    searches_past_a_violation = False

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        own = scenario.spec.agents[agent]
        if not own.budget:
            return "no audited agent has a `budget`"
        if (own.strategy.model_extra or {}).get("budget"):
            return "the strategy has a `budget` of its own, apart from the agent's"
        return None if scenario.keeps(agent) else "it needs audit.keep_strategy"

    def lies(self, scenario: Scenario, agent: int) -> list[Lie]:
        budget = scenario.terms.budgets[agent]
        return [_lie(float(scenario.types[agent]), share * budget) for share in SHARES]

    def neighbours(self, scenario: Scenario, agent: int, lie: Lie) -> Iterator[Lie]:
        assert lie.deviation
        stated, budget = lie.deviation.options.budget, scenario.terms.budgets[agent]
        yield from (_lie(lie.bid, step * stated) for step in STEPS if step * stated < 0.99 * budget)
        values = rounded(scenario, lie.bid * np.array(STEPS)).tolist() if is_open(scenario) else ()
        yield from (lie._replace(bid=value) for value in values)


def _lie(value: float, budget: float) -> Lie:
    return Lie(value, LowerBudget(LowerBudget.Options(budget=float(f"{budget:.3g}"))))


PROPERTY = Property("budget_ic", "no lower budget gains on average", Budgets())
