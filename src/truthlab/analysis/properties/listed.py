"""What the families of lies have in common that are a list, which a search goes on from."""

from functools import partial

from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.findings import Case, Finding, Solution
from truthlab.analysis.plays import Lie, Plays, cost_of_lie, play_lies
from truthlab.analysis.properties import named
from truthlab.analysis.properties.bids import Bids
from truthlab.analysis.search import scores_on_a_climb
from truthlab.analysis.violations import GAIN
from truthlab.engines.cost import SECOND
from truthlab.engines.runner import Runner

WORK = SECOND // 4  # on all tables, for one lie


class Listed(Bids):
    name: str  # of its property
    searches = 60

    def solve(self, runner: Runner, agent: int) -> Solution | None:
        """The exact means of the lies, and of those that a climb tries. With many tables they are sampled."""
        scenario, most = runner.scenario, min(enumeration.FEW_TABLES, WORK // cost_of_lie(runner, agent))
        if scenario.tosses_coins(agent) or not enumeration.can_list(scenario, most):
            return None
        (draws, chances), lies = enumeration.all_tables(runner, most), self.lies(scenario, agent)

        def means(lie: Lie) -> Plays:
            return Plays(*play_lies(runner, draws, agent, [lie])[0]).mean(chances).at(0, 0)

        def score(new: list[Lie]) -> list[float]:
            return [float(GAIN.size(scenario, truth, means(lie))) for lie in new]

        truth = means(lies[0].truth(float(scenario.types[agent])))
        gains = scores_on_a_climb(lies, partial(self.neighbours, scenario, agent), score, self.searches)
        top, utility = max(gains, key=gains.__getitem__), float(truth.utility(scenario, truth.bids))
        case = Case(named(self.name), scenario, agent, float(truth.bids), *top)
        found = Finding(case, gains[top], truthful_utility=utility)
        chosen = "truthlab chose the lies, and another may pay"
        return Solution(
            [found], utility, scope={"lies": len(gains)}, unverified=chosen, spend=float(truth.payment)
        )
