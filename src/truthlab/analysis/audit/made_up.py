"""Tables of rewards that an audit makes up. A user's code may fail on one and on no real one."""

import numpy as np

from truthlab.analysis.plays import Plays, play
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose, child, stream
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.mechanisms.parts import NamedPart
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import AuditSpec


class Tables:
    """Makes up rewards, from those that the scenario's can be."""

    def __init__(self, scenario: Scenario, purpose: Purpose, number: int = 0) -> None:
        self.scenario, self.key = scenario, child(stream(scenario.spec.seed, purpose), number)
        self.rng, rewards = np.random.default_rng(self.key), scenario.rewards
        if (found := rewards.outcomes(64)) is not None:
            self.palette = found[0][1:]
        elif len(rewards.pool):
            self.palette = np.unique(rewards.pool)
        else:
            seen = self._drawn(min(scenario.terms.rounds, 200))[: scenario.terms.agents]
            self.palette = np.append(seen[seen != 0], 1.0)

    def cells(self, size: int) -> Floats:
        """Each has its own density: a fifth are empty, and a fifth full. Half are of one kind of reward."""
        density = self.rng.uniform(-1 / 3, 4 / 3)
        is_uniform = len(self.palette) == 1 or self.rng.random() < 0.5
        kinds = self.palette[self.rng.integers(len(self.palette), size=None if is_uniform else size)]
        return np.asarray((self.rng.random(size) < density) * kinds + 0.0)

    def rich(self, rounds: int, count: int) -> Floats:
        """Tables of the first rounds. The first has the best reward in every cell."""
        tables, agents = np.repeat(self._drawn(rounds)[None], count, axis=0), self.scenario.terms.agents
        tables[0, :agents] = self.palette.max()
        for row in np.ndindex(count - 1, agents):
            tables[1:][row] = self.cells(rounds)
        return tables

    def _drawn(self, rounds: int) -> Floats:
        return self.scenario.rewards.corner(self.key, range(self.scenario.terms.agents), rounds)


class MadeUpTableError(Exception):
    """`scenario` is a market in which `run` meets the fault."""

    def __init__(self, problem: str, scenario: Scenario) -> None:
        self.problem, self.scenario = problem, scenario


def play_made_up(runner: Runner, draws: Draws, agent: int, bids: Floats, profiles: Floats) -> Plays:
    """`bids` and `profiles` have a row for each draw."""
    try:
        return play(runner, draws, agent, bids, profiles=profiles).realised
    except UndeclaredError:
        raise
    except ScenarioError as error:
        if bids.size == 1:
            raise MadeUpTableError(error.problem, _market(runner, draws, agent, bids, profiles)) from error
        for row, column in np.ndindex(bids.shape):
            play_made_up(runner, draws.one(row), agent, bids[[row]][:, [column]], profiles[[row]])
        raise


def _market(runner: Runner, draw: Draws, agent: int, bid: Floats, profile: Floats) -> Scenario:
    stated = enumerate(np.where(np.arange(profile.size) == agent, bid, profile)[0].tolist())
    fixed = {
        i: NamedPart.model_validate({"name": "fixed", "bid": each})
        for i, each in stated
        if not np.isnan(each)
    }
    scenario = runner.scenario.with_table(np.asarray(draw.realization(0))).with_strategies(fixed)
    return scenario.vary(realizations=None, audit=AuditSpec(agents=(scenario.names[agent],)))
