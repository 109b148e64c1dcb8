"""Every play that one profile of bids can lead to, with equal states merged round by round."""

import hashlib
from typing import NamedTuple

import numpy as np

from truthlab.markets.portable import Floats, Ints
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.protocol import Mechanism
from truthlab.model.faults import guarded
from truthlab.model.player import Player
from truthlab.model.plays import ALLOCATIONS, NOBODY, PAYMENT, REWARD, TAILS


class Layer(NamedTuple):
    """One round. An *outcome* packs the winners' cells as digits, the top slot's lowest."""

    winners: Ints  # (state, slot)
    ledgers: Floats  # (state, outcome, column): what the round adds for the agent
    changes: Floats  # (state,): the agent's bid up to which the round stays the same
    following: Ints  # (state, outcome): the next round's state


class Graph:
    """Grows a round at a time, so that work which is out of reach can be dropped early."""

    def __init__(self, player: Player, agent: int, bids: Floats, cells: Floats, coins: int) -> None:
        scenario = player.scenario
        self.player, self.agent, self.cells = player, agent, cells
        self.layers: list[Layer] = []
        self._places = min(len(scenario.terms.slots), scenario.terms.agents)
        self._auction = auction = scenario.mechanism.new_auction(scenario.terms)
        auction.stated_bids[:] = bids
        guarded(scenario, lambda: scenario.mechanism.open(auction, coins, agent, TAILS), lambda: 0)
        self._states = auction.state[None].copy()

    def layer(self, t: int) -> Layer:
        while len(self.layers) < t:
            self._grow()
        return self.layers[t - 1]

    def signature(self) -> int:
        """Equal for bids at which every realization is played the same way."""
        digest = hashlib.blake2b(digest_size=7)
        for t in range(1, self._auction.rounds + 1):
            digest.update(self.layer(t).winners.tobytes() + self.layer(t).following.tobytes())
        return int.from_bytes(digest.digest())

    def next_change(self) -> float:
        return min(float(self.layer(t).changes.min()) for t in range(1, self._auction.rounds + 1))

    def _grow(self) -> None:
        shape = len(self._states), len(self.cells) ** self._places
        after = np.empty((*shape, *self._states.shape[1:]))
        winners = np.full((shape[0], self._places), NOBODY)
        layer = Layer(winners, np.zeros((*shape, 4)), np.empty(shape[0]), np.empty(shape, np.int64))
        self._auction.features[:] = self.player.scenario.rewards.series[len(self.layers) :][:1]
        inputs = self._auction, self.agent, self._states, self.cells, np.zeros(self._places)
        self.player.driver.run(play_round, len(self.layers) + 1, *inputs, layer, after)
        after = after.reshape(-1, *self._states.shape[1:])
        as_bytes = after.reshape(len(after), -1).view(f"V{after[0].nbytes}").ravel()
        _, distinct, following = np.unique(as_bytes, return_index=True, return_inverse=True)
        layer.following[:] = following.reshape(shape)
        self._states = after[distinct]
        self.layers.append(layer)


def play_round(
    mechanism: Mechanism,
    rewards: Rewards,
    t: int,
    auction: Auction,
    agent: int,
    states: Floats,
    cells: Floats,
    prices: Floats,
    layer: Layer,
    after: Floats,
) -> None:
    """Play round t from each state under each outcome, filling `layer` and the states `after`."""
    for state in range(len(states)):
        for outcome in range(after.shape[1]):
            _copy(states[state], auction.state)
            digits = outcome
            for slot in range(mechanism.allocate(auction, t, prices)):
                layer.winners[state, slot] = auction.winners[slot]
                reward = rewards.reward(cells[digits % len(cells)], slot, auction.prominence(slot))
                digits //= len(cells)
                if auction.winners[slot] == agent:
                    ledger = layer.ledgers[state, outcome]
                    ledger[ALLOCATIONS], ledger[REWARD] = 1.0, reward
                    ledger[PAYMENT] = prices[slot] * auction.market.units(1.0, reward)
                mechanism.rule.learn(auction, t, slot, reward)
            layer.changes[state] = mechanism.rule.next_change(auction, t, agent)
            mechanism.rule.end_round(auction, t)
            _copy(auction.state, after[state, outcome])


def _copy(source: Floats, target: Floats) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
