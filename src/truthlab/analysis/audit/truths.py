"""Further samples of the truth. Where everyone is truthful anyway, one play serves all who are audited."""

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.deviations import read_ledgers
from truthlab.analysis.statistics import Moments
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.plain import Truthful


def can_be_shared(scenario: Scenario) -> bool:
    """A declared coin and hindsight each take further plays, which are one agent's own."""
    payment = scenario.mechanism.payment
    truthful = all(type(strategy) is Truthful for strategy in scenario.strategies)
    return truthful and not (payment.coin_chance or payment.needs_hindsight)


class Truths:
    """Agents ask in the order in which they are audited. A limit holds whoever chose when to stop."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._agents = runner, runner.scenario.deviators
        self._moments: Moments | None = None  # as (agent, measure)

    def of(self, agent: int, size: int) -> Moments | None:
        """What a `Race` measures of the agent's truth, on so many of the first draws or more."""
        runner, scenario, passed = self._runner, self._runner.scenario, self._agents.index(agent)
        self._agents, moments = self._agents[passed:], self._moments and self._moments[passed:]
        done, types = int(moments.count.max()) if moments else 0, scenario.types[self._agents]
        for batch in runner.batches(size - done, records=4):
            draws = runner.draws(Purpose.PLAY, done + batch.start, done + batch.stop)
            ledgers = runner.final(draws, runner.own_bids(draws.size), runner.request(only=self._agents))
            booked = books.expected(ledgers) if books.expects(scenario) else ledgers
            utility, amount = read_ledgers(scenario, booked, types)
            moments = Moments.of(np.dstack([np.zeros_like(utility), utility, amount])).after(moments)
        self._moments = moments
        return moments and moments[0]
