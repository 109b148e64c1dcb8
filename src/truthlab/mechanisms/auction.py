"""The state of one play, as a mechanism sees it."""

import math

import numpy as np

from truthlab.markets.portable import Portable
from truthlab.markets.streams import child, uniform
from truthlab.markets.terms import Terms

NO_COINS = -1


class Auction(Portable):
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

        self.stated_bids = np.zeros(agents)
        self.heads = np.zeros(agents, dtype=np.bool_)  # the payment rule's declared coins
        self.coin_key = np.full(1, NO_COINS)

        # All that lasts from round to round. Exact audits merge plays that agree on it.
        self.state = np.zeros((3 + memory_rows, agents))
        self.bids = self.state[0]  # what allocation goes by; a payment rule may move them
        self.pulls = self.state[1]
        self.totals = self.state[2]
        self.memory = self.state[3:]
        self.notes = self.memory.reshape(-1)  # the same memory, for what is not kept by agent

        # This round only.
        self.features = np.zeros(terms.features)
        self.filled = np.zeros(1, dtype=np.int64)
        self.winners = np.zeros(len(terms.slots), dtype=np.int64)  # by slot
        self.slot_of = np.zeros(agents, dtype=np.int64)
        self.critical = np.zeros(agents)
        self.exploring = np.zeros(agents, dtype=np.bool_)
        self.estimates = np.zeros(agents)
        self.scores = np.zeros(agents)
        self.ranking = np.zeros(len(terms.slots) + 1, dtype=np.int64)  # agents, best first
        self.scratch = np.zeros(scratch_size)

    def award(self, agent: int, critical: float = math.nan) -> None:
        """Give `agent` this round's next slot. `critical` is the worst bid that would have won it."""
        slot = self.filled[0]
        if not 0 <= agent < self.agents:
            raise ValueError("the round went to an agent that does not exist")
        if slot == len(self.slots):
            raise ValueError("the round went to more agents than there are slots")
        if self.is_winner(agent):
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
        """Give `agent` the next slot whatever it bid, which makes its units cost the kind end."""
        self.award(agent, self.market.kind_end)
        self.exploring[agent] = True

    def rank(self) -> None:
        """List the best of `scores` in `ranking`. Ties go to the agent listed first."""
        ranking, scores = self.ranking, self.scores
        for agent in range(self.agents):
            place = min(agent, len(ranking))
            while place > 0 and scores[agent] > scores[ranking[place - 1]]:
                if place < len(ranking):
                    ranking[place] = ranking[place - 1]
                place -= 1
            if place < len(ranking):
                ranking[place] = agent

    def prominence(self, slot: int) -> float:
        """The chance that `slot` is looked at, given the ads above it."""
        chance = float(self.slots[slot])
        for above in range(slot if self.cascade else 0):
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
