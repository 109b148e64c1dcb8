"""What there is to gain in a market: who has the most money at stake, and whether bids matter at all."""

import numpy as np

from truthlab.analysis import books, steps
from truthlab.analysis.audit.findings import Doubt
from truthlab.analysis.plays import Plays, cost_of_lie, play
from truthlab.analysis.sampling import SMALL_STEP
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.model.plays import ALLOCATIONS

NOBODY_AWARDED = Doubt(
    "nobody was ever awarded",
    "See that the mechanism returns its awards, and that the agents' types meet any reserve.",
)
BIDS_IGNORED = Doubt(
    "no bid in the range changed any award or price",
    "If the mechanism was still exploring, give it more rounds.",
)


class Stakes:
    """From a few plays in which nobody lies."""

    def __init__(self, runner: Runner) -> None:
        self.runner, scenario = runner, runner.scenario
        count = 1 if scenario.is_certain() else int(np.clip(SMALL_STEP // 8 // cost_of_lie(runner, 0), 2, 32))
        self._draws = runner.draws(Purpose.PLAY, 0, count)
        self.of = np.zeros(scenario.terms.agents)  # what each agent's awards are worth
        self.payments = np.full(scenario.terms.agents, np.nan)
        self.amount, self.any_award = 0.0, False
        self.bids_matter: bool | None = None  # until `try_the_ends`

    @property
    def worth(self) -> float:
        return float(self.of.mean())

    @property
    def order(self) -> list[int]:
        return sorted(self.runner.scenario.deviators, key=lambda agent: -self.of[agent])

    def measure(self) -> None:
        runner, scenario, count = self.runner, self.runner.scenario, self._draws.size
        with steps.current().step(count * cost_of_lie(runner, 0)):
            everyone = runner.request(only=range(scenario.terms.agents))
            ledgers = runner.final(self._draws, runner.own_bids(count), everyone)
        booked = books.expected(ledgers) if books.expects(scenario) else ledgers
        plays = Plays.read(scenario, booked, scenario.types, slice(None))
        self.of = np.maximum(abs(plays.payment), abs(scenario.types * plays.units)).mean(axis=0)
        self.payments = plays.payment.mean(axis=0)
        self.amount, self.any_award = float(abs(plays.amount).mean()), bool(ledgers[..., ALLOCATIONS].any())

    def try_the_ends(self) -> None:
        """See whether an end of the range plays unlike the truth, for any audited agent."""
        market, types = self.runner.scenario.market, self.runner.scenario.types
        played = (
            play(self.runner, self._draws, i, np.array([types[i], market.lo, market.hi])) for i in self.order
        )
        self.bids_matter = any(np.ptp(plays[1:4], axis=-1).any() for each in played for plays in each)
