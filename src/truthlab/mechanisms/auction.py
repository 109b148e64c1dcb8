"""The state of one play, as a mechanism sees it."""

import contextlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from truthlab.markets.arrays import Ints
from truthlab.markets.compilable import Compilable
from truthlab.markets.streams import child, uniform
from truthlab.markets.terms import Terms

NO_COINS = -1
TIES = -3  # where the coins that break ties branch off a play's


class Auction(Compilable):
    """The public terms, the bids, and what has been learnt from the agents that were allocated.

    Arrays are indexed by agent unless they say otherwise. docs/plugins.md lists the part of this
    class that plug-ins may rely on.
    """

    def __init__(self, terms: Terms, memory_rows: int, scratch_size: int) -> None:
        agents = terms.agents
        self.market = terms.market
        self.agents = agents
        self.rounds = terms.rounds
        self.slots = terms.slots
        self.continuation = terms.continuation
        self.cascade = terms.cascade
        self.capacities = terms.capacities
        self.budgets = terms.budgets
        self.all_present = terms.all_present
        self.random_ties = terms.random_ties
        # The play of a user's class or program, which is entered for each round.
        self.external: Any = contextlib.nullcontext()

        # Every array is a view of one block, so that any of them can be saved and restored.
        places, rows = len(terms.slots), 5 + memory_rows
        self.words = np.zeros((rows + 10) * agents + 2 * places + terms.features + 5 + scratch_size, np.int64)
        self._used = 0

        # What lasts from round to round.
        self.state = self._array(rows * agents).reshape(rows, agents)
        self.bids = self.state[0]  # what allocation goes by; a payment rule may move them
        self.pulls = self.state[1]
        self.totals = self.state[2]
        self.turns = self.state[3]  # at the top slot in exploration
        self.spent = self.state[4]  # of a budget
        self.memory = self.state[5:]
        self.notes = self.memory.reshape(-1)  # the same memory, for what is not kept by agent

        # This round only.
        self.features = self._array(terms.features)
        self.round = self._array(1, np.int64)
        self.filled = self._array(1, np.int64)
        self.fees = self._array(agents)
        self.winners = self._array(places, np.int64)  # by slot
        self.slot_of = self._array(agents, np.int64)
        self.critical = self._array(agents)
        self.exploring = self._array(agents, np.bool_)
        self.estimates = self._array(agents)
        self.scores = self._array(agents)
        self.ranking = self._array(places + 1, np.int64)  # agents, best first
        self.cleared = self._used

        # Set when a play opens.
        self.attending = self._array(agents, np.bool_)  # this round, if it were not for bids and budgets
        self.present = self._array(agents, np.bool_)
        self.head_count = self._array(1, np.int64)  # of those present
        self.stated_bids = self._array(agents)
        self.heads = self._array(agents, np.bool_)  # the payment rule's declared coins
        self.coin_key = self._array(1, np.int64)
        self.scratch = self._array(scratch_size)

    def _array(self, size: int, kind: type = np.float64) -> Any:
        self._used += size
        return self.words[self._used - size : self._used].view(kind)[:size]

    def words_of(self, names: Iterable[str]) -> Ints:
        """Where in `words` the state lies, with any other arrays among `names`."""
        names = set(names)
        marks = np.full(len(self.words), not names.isdisjoint({"rank", "prominence"}))  # which read several
        for array in (getattr(self, name, None) for name in ("state", *names)):
            if isinstance(array, np.ndarray) and np.shares_memory(array, self.words):
                start = (array.ctypes.data - self.words.ctypes.data) // self.words.itemsize
                marks[start : start + math.ceil(array.nbytes / self.words.itemsize)] = True
        return np.flatnonzero(marks)

    def clear(self) -> None:
        """Forget the last play."""
        for word in range(self.cleared):
            self.words[word] = 0
        for agent in range(self.agents):
            self.attending[agent] = self.present[agent] = True
        self.head_count[0] = self.agents

    def admit(self) -> None:
        """Those who attend are present, unless their bid misses the reserve or passes their means."""
        count = 0
        for agent in range(self.agents):
            left = self.budgets[agent] - self.spent[agent]
            self.present[agent] = self.attending[agent] & self.market.may_bid(self.stated_bids[agent], left)
            count += int(self.present[agent])
        self.head_count[0] = count

    def award(self, agent: int, critical: float = math.nan) -> None:
        """Give `agent` this round's next slot. `critical` is the worst bid that would have won it."""
        slot = int(self.filled[0])
        if not 0 <= agent < self.agents:
            raise ValueError("the round went to an agent that does not exist")
        if not (self.all_present or self.present[agent]):
            raise ValueError("the round went to an agent that is absent")
        if slot == len(self.slots):
            raise ValueError("the round went to more agents than there are slots")
        if slot and self.is_winner(agent):
            raise ValueError("the round went to one agent twice")
        self.slot_of[agent] = slot
        self.critical[agent] = critical
        self.exploring[agent] = False
        self.winners[slot] = agent
        self.filled[0] = slot + 1

    def is_winner(self, agent: int) -> bool:
        slot = self.slot_of[agent]
        return bool(slot < self.filled[0] and self.winners[slot] == agent)

    def explore(self, agent: int) -> None:
        """Give `agent` the next slot whatever it bid, which makes its units cost the floor price."""
        self.award(agent, self.market.kind_end)
        self.exploring[agent] = True

    def rank(self) -> None:
        """List the best of `scores` in `ranking`. Ties go to the agent listed first, or by lot."""
        ranking, scores, places = self.ranking, self.scores, len(self.ranking)
        for agent in range(self.agents):
            place, score = agent if agent < places else places, scores[agent]
            while place > 0 and (
                score > scores[ranking[place - 1]]
                or (self.random_ties and self.wins_tie(agent, ranking[place - 1]))
            ):
                if place < places:
                    ranking[place] = ranking[place - 1]
                place -= 1
            if place < places:
                ranking[place] = agent

    def score_to_beat(self, place: int, estimate: float) -> float:
        """For an ad with this estimate: the score at a place of the ranking, or that of the reserve."""
        score = float(self.scores[self.ranking[place]]) if place < self.head_count[0] else 0.0
        return (
            max(score, self.market.score(self.market.kind_end, estimate))
            if self.market.has_reserve
            else score
        )

    def wins_tie(self, agent: int, rival: int) -> bool:
        return bool(self.scores[agent] == self.scores[rival]) and self.lot(agent) < self.lot(rival)

    def lot(self, agent: int) -> float:
        """The agent's place in this round's order for ties."""
        return uniform(self.stream(TIES, self.round[0]), agent)

    def prominence(self, slot: int) -> float:
        """The chance that `slot` is looked at, given the ads above it."""
        chance = float(self.slots[slot])
        if self.cascade:
            for above in range(slot):
                chance *= self.continuation[self.winners[above]]
        return chance

    def coin(self, t: int, index: int) -> float:
        """A uniform number in (0, 1). Truth and lie get the same one for the same arguments."""
        return uniform(self.stream(t, index), -1)

    def stream(self, t: int, index: int) -> int:
        """The key of a whole stream of coins."""
        if self.coin_key[0] == NO_COINS:
            raise ValueError("a plug-in that tosses coins must be declared with coins=True")
        return child(child(self.coin_key[0], t), index)
