"""Surveys every realization: by listing the tables where they are few, or by merging states."""

import functools
import itertools
import math

import numpy as np

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit.leads import EX_POST_IC, EX_POST_IR, EX_POST_MONOTONE, Case, Lead, Survey
from truthlab.analysis.audit.pairs import DROP, GAIN, LOSS, Walk, walk
from truthlab.analysis.audit.reach import Reach, out_of_reach
from truthlab.analysis.audit.scan import Scanner, exact_curve, exact_means
from truthlab.analysis.audit.steps import corners, rival_bids
from truthlab.analysis.deviations import rounding_error
from truthlab.errors import ScenarioError
from truthlab.markets.portable import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model import pieces
from truthlab.model.graph import Graph
from truthlab.model.player import Player
from truthlab.model.plays import TAILS, Draws
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

FEW_TABLES = 2**14  # listed even where states could merge, which gives `share_profitable` too
MAX_TABLES = 2**18
MAX_TABLES_AT_EVERY_BID = 2**14
MAX_OUTCOMES = 64  # of one round's cells


def survey(player: Player, agent: int, draw: int = 0) -> Survey:
    """Every realization, with any coins frozen at one draw."""
    scenario = player.scenario
    every_bid = scenario.spec.audit.bids == "all"
    cells, _ = outcomes(scenario)
    coins = player.draws(Purpose.PLAY, draw, draw + 1)
    few = not every_bid and most_rounds(scenario, FEW_TABLES) >= scenario.terms.rounds
    # A final settlement depends on more than the rule's state, so such plays cannot merge.
    if scenario.mechanism.payment.settles or few:
        draws, chances = all_tables(player, MAX_TABLES_AT_EVERY_BID if every_bid else MAX_TABLES)
        draws = draws._replace(coins=np.full(draws.size, coins.coins[0]))
        scanner = Scanner(player, agent, draws)
        if not every_bid:
            return bid_choice.refined(scenario, agent, lambda b: scanner.scan(b).exactly(chances))
        request = player.request(agent, TAILS)
        cut = pieces.cut(scenario, player.lying(agent).play, draws, player.own_bids(draws.size), request)
        starts = np.unique(cut.starts)
        bids = bid_choice.ends_of_pieces(scenario, agent, starts, rival_bids(player, coins, agent))
        return corners(scanner.scan(bids).exactly(chances))

    if len(cells) ** min(len(scenario.terms.slots), scenario.terms.agents) > MAX_OUTCOMES:
        raise ScenarioError("audit.method", 'too many winners a round to enumerate; use method = "sample"')
    merger = Merger(player, agent, coins)
    if every_bid:
        return corners(merger.survey(merger.every_bid()))
    return bid_choice.refined(scenario, agent, merger.survey)


def outcomes(scenario: Scenario) -> tuple[Floats, Floats]:
    """The kinds of cell, and each agent's chances of them."""
    drawn_signal = scenario.terms.dimensions and not len(scenario.rewards.series)
    found = None if drawn_signal else scenario.rewards.outcomes(MAX_OUTCOMES)
    if found is None:
        problem = "only independent rewards of 0 or 1, with no drawn context or shortage, can be enumerated"
        raise ScenarioError("audit.method", f'{problem}; use method = "sample"')
    return found


def most_rounds(scenario: Scenario, tables: int) -> int:
    """The most rounds that have no more than so many tables."""
    return int(math.log(tables, len(outcomes(scenario)[0])) / scenario.terms.agents + 1e-9)


def all_tables(player: Player, most: int) -> tuple[Draws, Floats]:
    """Every table, with its chance."""
    scenario, terms = player.scenario, player.scenario.terms
    if terms.rounds > most_rounds(scenario, most):
        raise out_of_reach("listing every table, as this audit has to,", most_rounds(scenario, most))
    cells, chances = outcomes(scenario)
    digits = np.indices([len(cells)] * (terms.agents * terms.rounds), dtype=np.int8)
    kinds = digits.reshape(terms.agents, terms.rounds, -1).transpose(2, 0, 1)
    chance = chances[np.arange(terms.agents)[:, None], kinds].prod(axis=(1, 2))
    coins = np.full(len(kinds), player.draws(Purpose.PLAY, 0, 1).coins[0])
    return Draws(np.arange(len(kinds)), coins, scenario.rewards.with_series(cells[kinds])), chance


class Merger:
    """Compares each bid with the truth, and with its neighbour, over merged states."""

    def __init__(self, player: Player, agent: int, coins: Draws) -> None:
        self.player, self.scenario, self.agent, self.coins = player, player.scenario, agent, coins
        self.truth = float(self.scenario.types[agent])
        self.cells, self.chances = outcomes(self.scenario)
        self.graph = functools.lru_cache(maxsize=3)(lambda lie: self._graph(lie, player.lying(agent)))
        self._compared: dict[tuple[float, float], tuple[Floats, Floats, Floats]] = {}
        self._worst: dict[str, Lead] = {}
        audit = self.scenario.spec.audit
        self._surveys = len(self.scenario.deviators) * (audit.profiles + 1)
        self._truthful = self._graph(self.truth, player)

    def survey(self, lies: Floats) -> Survey:
        # A better bid wins less somewhere only if it does so against its neighbour.
        ladder = np.union1d(lies, self.truth).tolist() if self.scenario.lie_capacity is None else []
        neighbours = [pair for pair in itertools.pairwise(ladder) if self.truth not in pair]
        wanted = sorted({(self.truth, lie) for lie in lies.tolist()} | {*neighbours}, key=lambda p: p[::-1])
        new = [pair for pair in wanted if pair not in self._compared]
        if not self._compared and self.scenario.spec.audit.bids != "all":
            # The dearest comparison goes first, and stands for all: the average one takes a third of it.
            walks = self._surveys * max(1, len(new) / 3)
            self._compare(self.truth, float(lies[abs(lies - self._dearest_lie()).argmin()]), walks)
        for first, second in track(new, "Enumerating", len(new)):
            if (first, second) not in self._compared:
                self._compare(first, second, walks=1)

        compared = (self._compared[self.truth, lie] for lie in lies.tolist())
        utility, amount, worst = (np.array(each) for each in zip(*compared, strict=True))
        mean, most = (self._snapped(x) for x in (utility[:, 1] - utility[:, 0], worst[:, GAIN]))
        share = np.where(most > 0, np.nan, 0.0)
        bids, amounts = np.append(self.truth, lies), np.append(amount[0, 0], amount[:, 1])
        leads = [*self._worst.values(), *exact_means(self.scenario, self.agent, bids, mean, amounts)]
        return Survey(exact_curve(lies, mean, most, share, amount[:, 1]), utility[0, 0], leads)

    def every_bid(self) -> Floats:
        """The ends of the pieces on which every realization is played the same way."""

        def walks() -> float:
            # Each state can start a piece, which takes four walks and three graphs, most of them cheap.
            return self._surveys * 4 * sum(len(layer.winners) for layer in self._truthful.layers)

        self._walk(self.truth, self._dearest_lie(), Reach(self.scenario.terms.rounds, walks))

        def probe(_: Ints, own: Floats) -> tuple[Ints, Floats, Floats]:
            found = [(g.signature(), g.next_change()) for g in map(self.graph, own.tolist())]
            signatures, changes = [each[0] for each in found], [each[1] for each in found]
            return np.array(signatures, dtype=np.int64), np.array(changes), np.zeros(len(own))

        starts = pieces.find(self.scenario, probe, 1).starts
        rivals = rival_bids(self.player, self.coins, self.agent)
        return bid_choice.ends_of_pieces(self.scenario, self.agent, starts, rivals)

    def _dearest_lie(self) -> float:
        """A bid that parts from the truth early and still wins often, which makes the most pairs."""
        market = self.scenario.market
        return self.truth + 0.3 * (market.kind_end - self.truth)

    def _compare(self, first: float, second: float, walks: float) -> None:
        found = self._walk(first, second, Reach(self.scenario.terms.rounds, lambda: walks))
        self._compared[first, second] = found.mean_utility, found.mean_amount, found.worst
        better, worse = sorted((first, second), reverse=self.scenario.market.sign > 0)
        cases = {DROP: (EX_POST_MONOTONE, better, worse)}
        if first == self.truth:
            cases |= {GAIN: (EX_POST_IC, first, second), LOSS: (EX_POST_IR, first, first)}
        for objective, (name, base, other) in cases.items():
            size = float(self._snapped(found.worst[objective]))
            if name not in self._worst or size > self._worst[name].gain:
                case = Case(name, self.scenario, self.agent, base, other, found.table(objective))
                self._worst[name] = Lead(case, size)

    def _walk(self, first: float, second: float, reach: Reach) -> Walk:
        drop_sign = float(np.sign(self.scenario.market.sign * (first - second)))
        base = self._truthful if first == self.truth else self.graph(first)
        return walk((base, self.graph(second)), self.chances, drop_sign, reach)

    def _graph(self, own: float, player: Player) -> Graph:
        bids = np.insert(rival_bids(self.player, self.coins, self.agent), self.agent, own)
        return Graph(player, self.agent, bids, self.cells, int(self.coins.coins[0]))

    def _snapped(self, gains: Floats) -> Floats:
        return np.where(abs(gains) > rounding_error(self.scenario), gains, 0.0)
