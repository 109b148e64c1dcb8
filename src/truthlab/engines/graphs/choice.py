"""Builds a mechanism's graphs in the quickest way that assumes nothing unchecked of a user's code."""

import contextlib

from truthlab.engines.graphs.graph import Graph, TooManyStatesError
from truthlab.engines.graphs.merged import Merged
from truthlab.engines.graphs.tree import Tree
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.mechanisms.user_code import UserCode
from truthlab.model.faults import mechanism_plugins

MAX_BRANCHES = 2**12  # of a tree, where merged states could serve in its place
MAX_BRANCHES_NEEDED = 2**16


def may_hide_state(runner: Runner) -> bool:
    """Numba freezes globals, so compiled code can keep state only in the arrays that it is handed."""
    plugins = mechanism_plugins(runner.scenario)
    if runner.scenario.adapts or runner.scenario.tells_strategy:  # and so can a strategy, in its notes
        return True
    return bool(plugins) and (runner.engine.name != "compiled" or bool(UserCode(*plugins).opaque))


class Graphs:
    def __init__(self, runner: Runner, agent: int, cells: Floats, coins: int) -> None:
        self._agent, self._cells, self._coins = agent, cells, coins
        self._names, self._hides = UserCode(*mechanism_plugins(runner.scenario)).names, may_hide_state(runner)
        self.assumed_state = False  # whether some graph had to rest on `auction.state` alone

    def build(self, runner: Runner, bids: Floats) -> Graph:
        """Raises `TooManyStatesError` if there is no way."""
        setting = runner, self._agent, bids, self._cells, self._coins
        scenario = runner.scenario
        # None of these keeps its state in the auction.
        if (
            scenario.mechanism.payment.settles
            or not scenario.mechanism.rule.compiles
            or scenario.adapts
            or scenario.tells_strategy
        ):
            return Tree(*setting, MAX_BRANCHES_NEEDED)
        if not self.assumed_state:
            with contextlib.suppress(TooManyStatesError):
                return Tree(*setting, MAX_BRANCHES) if self._hides else Merged(*setting, self._names)
        self.assumed_state = True
        return Merged(*setting)
