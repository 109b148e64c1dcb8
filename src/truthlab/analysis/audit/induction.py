"""The best policy of a liar who sees every winner and reward and knows the rates, by backward induction."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.findings import Case, Finding, Solution, not_replayed
from truthlab.analysis.audit.workload import out_of_reach
from truthlab.analysis.properties import Property
from truthlab.analysis.rounding import utility_noise
from truthlab.analysis.statistics import number
from truthlab.engines.graphs.decisions import Choices
from truthlab.engines.graphs.graph import TooManyStatesError
from truthlab.engines.reference import ModelEngine
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.plays import ALLOCATIONS, COLUMNS, GROSS, NOBODY, PAYMENT, Outcomes
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Bidder, Deviation

TABLE_ROWS = 40


def solve(
    runner: Runner, agent: int, subject: Property, choices: Iterable[Choices], reports: bool
) -> Solution:
    """The best policy, once the Mesa model has replayed it."""
    scenario, truth = runner.scenario, float(runner.scenario.types[agent])
    try:
        policy = Policy(scenario, agent, choices, reports)
    except TooManyStatesError as error:
        raise out_of_reach("the best policy", error.args[0]) from None
    if policy.gain:
        policy.check(runner)
    case = Case(subject, scenario, agent, truth, truth, policy.follower())
    found = Finding(case, policy.gain, truthful_utility=policy.truthful_utility)
    return Solution([found], policy.truthful_utility, spend=policy.spend)


class Policy:
    """`layers` keeps the row that it chooses in each state. It lies only where that gains."""

    def __init__(self, scenario: Scenario, agent: int, choices: Iterable[Choices], reports: bool) -> None:
        self.scenario, self.agent, self.reports = scenario, agent, reports
        self.layers, self.lies = list(choices), list[Any]()
        most = np.zeros(COLUMNS)
        most[ALLOCATIONS], most[GROSS] = (
            scenario.terms.rounds,
            sum(abs(each.payment).max() for each in self.layers),
        )
        self.noise = 2 * float(utility_noise(scenario, most, scenario.types[agent]))
        best = honest = paid = np.zeros(self.layers[-1].following.max() + 1)
        for t, layer in reversed(list(enumerate(self.layers, 1))):
            chances, utility = self._chances(t, layer.winners), self._utilities(layer)
            values, plain = (
                (chances * (utility + ahead[layer.following])).sum(axis=1) for ahead in (best, honest)
            )
            truthful = np.unique(layer.state, return_index=True)[1]
            order = np.lexsort((-values, layer.state))
            chosen = order[np.unique(layer.state[order], return_index=True)[1]]
            lies = values[chosen] > values[truthful] + self.noise / scenario.terms.rounds
            chosen = np.where(lies, chosen, truthful)
            paid = (chances * (layer.payment + paid[layer.following])).sum(axis=1)[truthful]
            best, honest = values[chosen], plain[truthful]
            self.layers[t - 1] = Choices._make(field[chosen] for field in layer)
            self.lies.insert(0, lies)
        self.truthful_utility, self.spend = float(honest[0]), float(paid[0])
        self.gain = float(best[0] - honest[0]) if best[0] - honest[0] > self.noise else 0.0

    def follower(self) -> "Follower":
        return (Reporter if self.reports else Rebidder)(self)

    def check(self, runner: Runner) -> None:
        """Refuse a policy unless the Mesa model, on some tables, has its winners and its payments."""
        scenario, terms, follower = self.scenario, self.scenario.terms, self.follower()
        engine = ModelEngine(scenario.deviated(self.agent, follower))
        request = runner.request(self.agent)
        draws = enumeration.some_tables(runner)[1]
        for row in range(draws.size):
            out = Outcomes.blank(1, terms.agents, len(terms.slots), request)
            engine.play_one(draws.one(row), runner.own_bids(1)[0], request, out, follower.watch)
            if (
                not follower.foreseen
                or abs(out.ledgers[0, -1, self.agent, PAYMENT] - follower.paid) > 10 * self.noise
            ):
                raise not_replayed("the best policy plays differently")

    def shown(self) -> dict[str, Any]:
        """Its mean action and chance of a lie in each round and, if they are few, all its lies."""
        reach, paths, by_round, table = np.ones(1), {0: ""}, [], list[dict[str, Any]]()
        is_short = True
        for t, (layer, lies) in enumerate(zip(self.layers, self.lies, strict=True), 1):
            reach = np.pad(reach, (0, len(layer.state) - len(reach)))
            chances, weights, action = self._chances(t, layer.winners), reach, layer.action
            if self.reports:
                own = (layer.winners == self.agent) @ (1 << np.arange(layer.winners.shape[1]))
                real = (chances * (np.arange(chances.shape[1]) & own[:, None] > 0)).sum(axis=1)
                weights, action = reach * (own > 0), np.where(np.isnan(action), real, action)
            mean = weights @ action / weights.sum() if weights.any() else None
            by_round.append({"round": t, "mean": number(mean), "lies": number(reach @ lies)})
            if len(table) <= TABLE_ROWS and len(paths) <= 50 * TABLE_ROWS:
                table += [
                    {
                        "round": t,
                        "after": path,
                        "chance": number(reach[state]),
                        "action": number(layer.action[state]),
                    }
                    for state, path in paths.items()
                    if lies[state]
                ]
                paths = self._longer(paths, layer, chances)
            else:
                is_short = False
            reach = np.bincount(layer.following.ravel(), (reach[:, None] * chances).ravel()).astype(float)
        return {
            "of": "report" if self.reports else "bid",
            "rounds": by_round,
            "table": table if is_short and len(table) <= TABLE_ROWS else None,
        }

    def _longer(self, paths: dict[int, str], layer: Choices, chances: Floats) -> dict[int, str]:
        """One history for each state that can follow, as in "a 1, b 0": each round's winners and reports."""
        longer: dict[int, str] = {}
        for state, path in paths.items():
            for outcome in np.flatnonzero(chances[state]).tolist():
                told = [
                    (winner, outcome >> slot & 1)
                    for slot, winner in enumerate(layer.winners[state])
                    if winner != NOBODY
                ]
                false = self.reports and not math.isnan(layer.action[state])
                words = (
                    f"{self.scenario.names[i]} {int(layer.action[state]) if false and i == self.agent else x}"
                    for i, x in told
                )
                longer.setdefault(
                    int(layer.following[state, outcome]),
                    ", ".join(filter(None, (path, " + ".join(words) or "nobody"))),
                )
        return longer

    def _chances(self, t: int, winners: Ints) -> Floats:
        """Of each outcome, as (row, outcome)."""
        terms, places = self.scenario.terms, winners.shape[1]
        rates = np.array([*(self.scenario.rewards.schedule.at(i, t) for i in range(terms.agents)), 0.0])
        passed = (
            np.cumprod(terms.continuation[winners], axis=1) / terms.continuation[winners]
            if terms.cascade
            else 1.0
        )
        success = rates[winners] * terms.slots[:places] * passed
        bits = np.arange(2**places)[:, None] >> np.arange(places) & 1
        return np.asarray(np.where(bits, success[:, None], 1 - success[:, None]).prod(axis=2))

    def _utilities(self, layer: Choices) -> Floats:
        market, won = self.scenario.market, layer.winners == self.agent
        succeeded = np.arange(layer.payment.shape[1]) & (won @ (1 << np.arange(won.shape[1])))[:, None] > 0
        units = market.units(won.any(axis=1, keepdims=True), succeeded)
        return np.asarray(market.utility(self.scenario.types[self.agent], units, layer.payment))


class Follower(Deviation):
    """Plays a `Policy` in the Mesa model, which has to show it each round through `watch`."""

    name = "policy"

    def fresh(self) -> Self:
        self.t, self.state, self.paid, self.foreseen = 0, 0, 0.0, True
        return self

    def action(self) -> float:
        return float(self.options.layers[self.t].action[self.state])

    def watch(self, model: Any) -> None:
        layer = self.options.layers[self.t]
        outcome = sum(int(award.reward > 0) << slot for slot, award in enumerate(model.awards))
        self.foreseen &= [award.agent for award in model.awards] == [
            w for w in layer.winners[self.state] if w != NOBODY
        ]
        self.paid += layer.payment[self.state, outcome]
        self.t, self.state = self.t + 1, layer.following[self.state, outcome]

    def describe(self, word: str) -> str:
        return f"makes the best {'report' if self.misreports else 'bid'} for the winners and rewards so far"


class Rebidder(Follower):
    each_round = True

    def bid(self, me: Bidder) -> float:
        return self.action()


class Reporter(Follower):
    misreports = True

    def report(self, me: Bidder, reward: float) -> float:
        return reward if math.isnan(self.action()) else self.action()
