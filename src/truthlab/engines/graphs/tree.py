"""A graph in which every branch was played from round 1. It assumes nothing of the mechanism's state."""

from typing import NamedTuple

import numpy as np

from truthlab.engines.graphs.graph import Graph, Layer, TooManyStatesError, distinct
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.model.faults import played_two_ways
from truthlab.model.plays import COLUMNS, TAILS, Draws, Outcomes, enter, enter_sum


class Branches(NamedTuple):
    """A play for each way in which the awards can be clicked."""

    tables: Floats
    last_click: Ints  # its round, or 0
    outcomes: Outcomes


def play_branches(runner: Runner, agent: int, bids: Floats, coins: int, most: int) -> Branches:
    """Play with no clicks, then again with each one award of that play clicked, and so on."""
    terms, request = runner.scenario.terms, runner.request(agent, TAILS)._replace(log=True, watch=True)
    fits = (most.bit_length() - 1) // terms.most_winners
    if 2**terms.rounds > most:
        raise TooManyStatesError(fits)
    tables, last_clicked = np.zeros((1, terms.agents, terms.rounds)), np.array([-1])
    order, played = np.arange(terms.rounds * len(terms.slots)), list[Branches]()
    while count := len(tables):
        if count + sum(len(each.tables) for each in played) > most:
            raise TooManyStatesError(fits)
        draws = Draws(np.arange(count), np.full(count, coins), runner.scenario.rewards.with_series(tables))
        out = runner.play(draws, np.tile(bids, (count, 1)), request)
        played.append(Branches(draws.tables, last_clicked // len(terms.slots) + 1, out))
        winners = out.winners.reshape(count, -1)
        rows, last_clicked = np.nonzero((winners >= 0) & (order > last_clicked[:, None]))
        who, position = winners[rows, last_clicked], last_clicked // len(terms.slots)
        if terms.by_pull:
            position = ((winners[rows] == who[:, None]) & (order < last_clicked[:, None])).sum(axis=1)
        tables = tables[rows]
        tables[np.arange(len(rows)), who, position] = 2**terms.masked_slots - 1
    every, last_click, outcomes = zip(*played, strict=True)
    joined = Outcomes._make(map(np.concatenate, zip(*outcomes, strict=True)))
    return Branches(np.concatenate(every), np.concatenate(last_click), joined)


class Tree(Graph):
    def __init__(
        self, runner: Runner, agent: int, bids: Floats, cells: Floats, coins: int, most: int
    ) -> None:
        """Raises `TooManyStatesError` past `most` branches."""
        super().__init__(runner.scenario, agent, cells)
        out = play_branches(runner, agent, bids, coins, most).outcomes
        self._next_change = float(out.next_changes.min())
        states, booked = np.zeros(len(out.winners), dtype=np.int64), np.zeros((len(out.winners), COLUMNS))
        for t in range(rounds := self.scenario.terms.rounds):
            winners, awards = (
                out.winners[:, t, : self.places].astype(np.int64),
                out.awards[:, t, : self.places],
            )
            first = np.unique(states, return_index=True)[1]
            terms = np.column_stack([winners, awards[..., 1:].reshape(len(awards), -1)])
            if (terms != terms[first[states]]).any():
                raise played_two_ways(self.scenario, t + 1)
            added = self._added(winners, awards) if t + 1 < rounds else out.ledgers[:, -1, agent] - booked
            booked += added
            paths = states << self.places | (awards[..., 0] > 0) @ (1 << np.arange(self.places))
            paths, leaves, states = np.unique(paths, return_index=True, return_inverse=True)
            taken = np.arange(len(first))[:, None] << self.places | self._clicks(winners[first])
            following = np.searchsorted(paths, taken)
            self.layers.append(Layer(winners[first], added[leaves[following]], following))
        self.minimise()

    def _added(self, winners: Ints, awards: Floats) -> Floats:
        """What one round of each play adds to the agent's ledger."""
        won = winners == self.agent
        reward, price, _, fee = (awards * won[..., None]).sum(axis=1).T
        ledgers = np.zeros((COLUMNS, len(won)))
        enter(ledgers, self.scenario.market, won.sum(axis=1), reward, reward, price)
        enter_sum(ledgers, fee, fee)
        return ledgers.T

    def _clicks(self, winners: Ints) -> Ints:
        """The slots that are clicked, as a bit mask, for each row of winners and each outcome."""
        terms, rewards, kinds = self.scenario.terms, self.scenario.rewards, len(self.cells)
        first, rows = distinct(winners)
        clicks = np.zeros((len(first), kinds**self.places), dtype=np.int64)
        for row, shown in zip(clicks, winners[first], strict=True):
            for slot in range(np.count_nonzero(shown >= 0)):
                prominence = terms.slots[slot] * terms.continuation[shown[:slot]].prod()
                clicked = np.array([rewards.reward(cell, slot, prominence) > 0 for cell in self.cells])
                row += clicked[np.arange(len(row)) // kinds**slot % kinds].astype(np.int64) << slot
        return clicks[rows]
