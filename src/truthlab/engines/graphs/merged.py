"""A graph that is stepped from saved states. It is right only if they hold all that a play depends on."""

import math
from collections.abc import Iterable

import numpy as np

from truthlab.engines.graphs.graph import Graph, Layer, TooManyStatesError, distinct
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.model.faults import guarded
from truthlab.model.plays import COLUMNS, NOBODY, TAILS, enter

MAX_STATES = 20_000  # in one round, where arrays beyond `auction.state` are saved
WIDE, MAX_WIDE_WORDS = 200, 10_000_000  # in a state, and in a round of such. Other limits count only states.


class Stepper:
    """Plays a round from saved states: `auction.state`, with any other arrays that are among `names`."""

    def __init__(
        self, runner: Runner, agent: int, bids: Floats, cells: Floats, coins: int, names: Iterable[str]
    ) -> None:
        self.scenario = scenario = runner.scenario
        self.places = scenario.terms.most_winners
        self._engine, self._agent, self._cells = runner.engine, agent, cells
        self._auction = auction = scenario.mechanism.new_auction(scenario.terms)
        auction.stated_bids[:] = bids
        guarded(scenario, lambda: scenario.mechanism.open(auction, coins, agent, TAILS), lambda: 0)
        self._saved = auction.words_of(names)
        self.saves_more = len(self._saved) > auction.state.size
        self.first = auction.words[None, self._saved]

    def step(self, t: int, states: Ints, own: Floats | None = None) -> tuple[Layer, Ints, Floats]:
        """The round, each branch's state after it, and the bids at which it would change.

        `own` are the agent's bids for this round alone. They need `stated_bids` among the names.
        """
        shape, before = (len(states), len(self._cells) ** self.places), np.array(states, order="C")
        if len(self._saved) > WIDE and math.prod(shape) * len(self._saved) > MAX_WIDE_WORDS:
            cure = f'rounds = {t - 1} might fit, or use method = "sample"'
            raise ScenarioError("audit.method", f"so many states of this size are out of reach; {cure}")
        if own is not None:
            words = self._auction.words_of(["stated_bids"])[[0, -self._auction.agents]] + self._agent
            before[:, columns := np.searchsorted(self._saved, words)] = own.view(np.int64)[:, None]
        after, changes = np.empty((*shape, len(self._saved)), dtype=np.int64), np.empty(shape[0])
        winners = np.full((shape[0], self.places), NOBODY)
        layer = Layer(winners, np.zeros((*shape, COLUMNS)), np.empty(shape, np.int64))
        inputs = self._auction, self._agent, self._cells, np.zeros(self.places), (self._saved, before, after)
        self._engine.run(play_round, t, *inputs, layer, changes, plays=math.prod(shape))
        if own is not None:
            after[..., columns] = self.first[0, columns]
        return layer, after, changes


class Merged(Graph):
    """Grows a round at a time, so that work which is out of reach can be dropped early."""

    def __init__(
        self, runner: Runner, agent: int, bids: Floats, cells: Floats, coins: int, names: Iterable[str] = ()
    ) -> None:
        super().__init__(runner.scenario, agent, cells)
        self._stepper = Stepper(runner, agent, bids, cells, coins, names)
        self._states = self._stepper.first
        if self._stepper.saves_more:
            # Most of what those arrays hold is left over from earlier rounds, and never read again.
            for t in range(1, self.scenario.terms.rounds + 1):
                if len(self.layer(t).winners) > MAX_STATES:
                    raise TooManyStatesError(t - 1)
            self.minimise()

    def _grow(self) -> None:
        layer, after, changes = self._stepper.step(len(self.layers) + 1, self._states)
        after = after.reshape(-1, after.shape[-1])
        kept, following = distinct(after)
        layer.following[:] = following.reshape(layer.following.shape)
        self._states, self._next_change = after[kept], min(self._next_change, float(changes.min()))
        self.layers.append(layer)


def play_round(
    mechanism: Auctioneer,
    rewards: Rewards,
    t: int,
    auction: Auction,
    agent: int,
    cells: Floats,
    prices: Floats,
    states: tuple[Ints, Ints, Ints],
    layer: Layer,
    changes: Floats,
) -> None:
    """Play round t from each state under each outcome. `states` are the words saved, before and after."""
    saved, before, after = states
    for state in range(len(before)):
        for outcome in range(after.shape[1]):
            for word in range(len(saved)):
                auction.words[saved[word]] = before[state, word]
            if len(rewards.series):
                auction.features[0] = rewards.series[t - 1]
            for other in range(0 if auction.all_present else auction.agents):
                first, last = rewards.attendance.spans[other, 0], rewards.attendance.spans[other, 1]
                auction.attending[other] = first <= t <= last
            digits = outcome
            for slot in range(mechanism.allocate(auction, t, prices)):
                layer.winners[state, slot] = auction.winners[slot]
                reward = rewards.reward(cells[digits % len(cells)], slot, auction.prominence(slot))
                digits //= len(cells)
                if auction.winners[slot] == agent:
                    enter(layer.ledgers[state, outcome], auction.market, 1.0, reward, reward, prices[slot])
                mechanism.observe(auction, t, slot, reward, prices[slot])
            changes[state] = mechanism.next_change(auction, t, agent)
            mechanism.rule.end_round(auction, t)
            for word in range(len(saved)):
                after[state, outcome, word] = auction.words[saved[word]]
