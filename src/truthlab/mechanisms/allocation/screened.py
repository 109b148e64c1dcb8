"""A crowd mechanism whose exploration phase is MAB-PPR, played one pull a round."""

import math
from typing import Any

import numpy as np

from truthlab.markets.rates import Rates
from truthlab.markets.terms import Terms
from truthlab.mechanisms.allocation.separated import SeparatedRule
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.ppr import KEPT_SHARE, MANY_ARMS, Batch, Schedule

# Rows of memory. Each starts at 0. The first four hold one number each, in column 0.
FINISHED, DROPPED, BATCH, STEP = range(4)
SHIFT = 4  # by place in the order, best first: the worker there, less the place
ESTIMATE = 5
SUMS = 6  # from here on, a row for each block of the batch under way


class Screened(SeparatedRule):
    """Screens the workers with MAB-PPR, then ranks the survivors by median of means, frozen."""

    name = "screened"
    source = "the exploration phase is after Sabato; its constants, and its use in an auction, are ours"
    claimed = "monotone, and truthful ex post with second_price, at any scale"
    examples = (
        "mechanism.allocation.scale=3e-5",  # for each of 3 workers, one block of 2 pulls
        "mechanism.allocation.epsilon=0.5 mechanism.allocation.scale=0.001",  # 3 blocks of 1
    )
    markets = ("crowd",)
    market_features = frozenset({"rate", "ties"})

    class Options(Schedule, SeparatedRule.Options):
        pass

    def __init__(self, options: Any, terms: Terms, rates: Rates | None) -> None:
        super().__init__(options, terms, rates)
        self.needs_unit_rewards(terms)
        self.negligible_weight = options.negligible_weight
        # Two batches an iteration, as far as the horizon could reach; and one for each small field.
        batches: list[Batch] = []
        while MANY_ARMS * sum(batch.pulls for batch in batches) <= terms.rounds:
            iteration = len(batches) // 2 + 1
            batches += [options.ordering(iteration), options.weighing(iteration)]
        selections = [options.selection(left) for left in range(1, min(MANY_ARMS, terms.agents + 1))]
        self.batches, self.selections = np.array(batches), np.array(selections)
        in_reach = selections + (batches if terms.agents >= MANY_ARMS else [])
        self.memory_rows = SUMS + max(batch.blocks for batch in in_reach)

    def allocate(self, auction: Auction, t: int) -> None:
        left = self.left(auction)
        if not auction.memory[FINISHED, 0]:
            auction.explore(self.worker(auction, int(auction.memory[STEP, 0]) % left))
            return
        for agent in range(auction.agents):
            self.score(auction, agent, t)
        for place in range(left, auction.agents):
            auction.scores[self.worker(auction, place)] = -math.inf
        auction.rank()
        self.fill_slots(auction)

    def estimate(self, auction: Auction, agent: int, t: int) -> float:
        return float(auction.memory[ESTIMATE, agent])

    def next_change(self, auction: Auction, t: int, agent: int) -> float:
        if agent != auction.winners[0] or auction.exploring[agent] or auction.agents == 1:
            return math.inf
        return auction.market.bid_scoring(auction.scores[auction.ranking[1]], auction.estimates[agent])

    def learn(self, auction: Auction, t: int, slot: int, reward: float) -> None:
        memory, left = auction.memory, self.left(auction)
        if memory[FINISHED, 0]:
            return
        number = int(memory[BATCH, 0])
        batch = self.batches[number] if left >= MANY_ARMS else self.selections[left - 1]
        blocks, size = batch[0], batch[1]
        memory[SUMS + int(memory[STEP, 0]) // (left * size), auction.winners[slot]] += reward
        memory[STEP, 0] += 1.0
        if memory[STEP, 0] < left * blocks * size:
            return
        if left < MANY_ARMS:
            self.order(auction, blocks, size)
            memory[FINISHED, 0] = 1.0
        elif number % 2 == 0:
            self.order(auction, blocks, size)
        else:
            self.cut(auction, blocks, size)
        memory[BATCH, 0], memory[STEP, 0] = number + 1.0, 0.0
        for block in range(blocks):
            for agent in range(auction.agents):
                memory[SUMS + block, agent] = 0.0

    def left(self, auction: Auction) -> int:
        return auction.agents - int(auction.memory[DROPPED, 0])

    def worker(self, auction: Auction, place: int) -> int:
        return place + int(auction.memory[SHIFT, place])

    def order(self, auction: Auction, blocks: int, size: int) -> None:
        """Estimate those who are left, and sort them by insertion. Ties keep their order."""
        memory = auction.memory
        for start in range(self.left(auction)):
            agent, place = self.worker(auction, start), start
            memory[ESTIMATE, agent] = self.median(auction, agent, blocks) / size
            while place > 0 and memory[ESTIMATE, self.worker(auction, place - 1)] < memory[ESTIMATE, agent]:
                memory[SHIFT, place] = self.worker(auction, place - 1) - place
                place -= 1
            memory[SHIFT, place] = agent - place

    def cut(self, auction: Auction, blocks: int, size: int) -> None:
        """Keep the shortest prefix of the order that holds its share of the estimated weight."""
        memory, left = auction.memory, self.left(auction)
        for place in range(1, left):  # each worker's sums become those of the prefix that it ends
            agent, above = self.worker(auction, place), self.worker(auction, place - 1)
            for block in range(blocks):
                memory[SUMS + block, agent] += memory[SUMS + block, above]
        total = self.median(auction, self.worker(auction, left - 1), blocks)
        if total / size < self.negligible_weight:
            memory[FINISHED, 0] = 1.0  # any of them will do, so all stay to compete on price
            return
        kept = 1
        while self.median(auction, self.worker(auction, kept - 1), blocks) < KEPT_SHARE * total:
            kept += 1
        memory[DROPPED, 0] = auction.agents - kept

    def median(self, auction: Auction, agent: int, blocks: int) -> float:
        """The least of a worker's block sums that most of them do not exceed."""
        sums, least = auction.memory[SUMS:, agent], math.inf
        for candidate in range(blocks):
            if sums[candidate] < least:
                covered = 0
                for block in range(blocks):
                    covered += int(sums[block] <= sums[candidate])
                if 2 * covered > blocks:
                    least = float(sums[candidate])
        return least
