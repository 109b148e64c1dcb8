"""Surveys every realization: by listing the tables where they are few, or by merging states."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit.evidence import (
    EX_POST_IC,
    EX_POST_IR,
    EX_POST_MONOTONE,
    Case,
    Evidence,
    Findings,
)
from truthlab.analysis.audit.pairs import DROP, GAIN, LOSS, Walk, walk
from truthlab.analysis.audit.scan import Scanner, exact_curve, exact_means
from truthlab.analysis.audit.steps import corners, rival_bids
from truthlab.analysis.audit.workload import Workload, out_of_reach
from truthlab.analysis.deviations import Deviations, read_ledgers
from truthlab.analysis.rounding import amount_noise, snapped, utility_noise
from truthlab.engines import pieces
from truthlab.engines.graphs.choice import Graphs, may_hide_state
from truthlab.engines.graphs.graph import Graph, TooManyStatesError
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose, generator
from truthlab.model.faults import hides_state
from truthlab.model.plays import TAILS, Draws
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario

FEW_TABLES = 2**14  # listed even where states could merge, which gives `share_profitable` too
MAX_TABLES = 2**18
MAX_TABLES_AT_EVERY_BID = 2**14
MAX_OUTCOMES = 64  # of one round's cells
REPLAYED_TABLES = 64  # on which the Mesa model checks an enumeration


def survey(runner: Runner, agent: int, draw: int = 0) -> Findings:
    """Every realization, with any coins frozen at one draw."""
    scenario = runner.scenario
    every_bid = scenario.spec.audit.bids == "all"
    coins = runner.draws(Purpose.PLAY, draw, draw + 1)
    if _lists_tables(runner):
        draws, chances = all_tables(runner, MAX_TABLES_AT_EVERY_BID if every_bid else MAX_TABLES)
        draws = draws._replace(coins=np.full(draws.size, coins.coins[0]))
        scanner = Scanner(runner, agent, draws)
        if not every_bid:
            return bid_choice.refined(
                scenario, agent, lambda b: scanner.scan(b).exactly(chances), Findings.means
            )
        request = runner.request(agent, TAILS)
        cut = pieces.cut(scenario, runner.lying(agent).play, draws, runner.own_bids(draws.size), request)
        starts = np.unique(cut.starts)
        bids = bid_choice.ends_of_pieces(scenario, agent, starts, rival_bids(runner, coins, agent))
        return corners(scanner.scan(bids).exactly(chances))

    merger = Merger(runner, agent, coins)
    if every_bid:
        return corners(merger.survey(merger.every_bid()))
    return bid_choice.refined(scenario, agent, merger.survey, Findings.means)


def on_some_tables(runner: Runner, case: Case) -> tuple[Draws, Floats]:
    """Realizations for the Mesa model to replay, and the breach that the enumeration counted on each."""
    kinds, draws = some_tables(runner)
    if _lists_tables(runner):
        return draws, case.on(draws).measure(runner, draws)[0]
    merger = Merger(runner, case.agent, draws)
    return draws, case.on(draws).read(merger.follow(kinds, [case.base, case.other]))[0]


def check_enumerable(scenario: Scenario) -> None:
    if not _has_few_outcomes(scenario):
        raise ScenarioError("audit.method", 'too many winners a round to enumerate; use method = "sample"')


def _lists_tables(runner: Runner) -> bool:
    """Whether every table is played, in place of a graph's far fewer branches."""
    payment = runner.scenario.mechanism.payment
    if may_hide_state(runner):  # which is to say that its plays are slow
        return payment.needs_hindsight or not _has_few_outcomes(runner.scenario)
    return payment.settles or _has_few_tables(runner.scenario)


def _has_few_tables(scenario: Scenario) -> bool:
    return scenario.spec.audit.bids != "all" and most_rounds(scenario, FEW_TABLES) >= scenario.terms.rounds


def _has_few_outcomes(scenario: Scenario) -> bool:
    places = min(len(scenario.terms.slots), scenario.terms.agents)
    return bool(len(outcomes(scenario)[0]) ** places <= MAX_OUTCOMES)


def outcomes(scenario: Scenario) -> tuple[Floats, Floats]:
    """The kinds of cell, and each agent's chances of them."""
    drawn_signal = scenario.terms.dimensions and not len(scenario.rewards.series)
    found = (
        None if drawn_signal or scenario.rewards.attendance.rows else scenario.rewards.outcomes(MAX_OUTCOMES)
    )
    if found is None:
        problem = "only independent rewards of 0 or 1 can be enumerated, with nothing else drawn in a round"
        raise ScenarioError("audit.method", f'{problem}; use method = "sample"')
    return found


def most_rounds(scenario: Scenario, tables: int) -> int:
    """The most rounds that have no more than so many tables."""
    return int(math.log(tables, len(outcomes(scenario)[0])) / scenario.terms.agents + 1e-9)


def all_tables(runner: Runner, most: int) -> tuple[Draws, Floats]:
    """Every table, with its chance."""
    scenario, terms = runner.scenario, runner.scenario.terms
    if terms.rounds > most_rounds(scenario, most):
        raise out_of_reach("listing every table, as this audit has to,", most_rounds(scenario, most))
    kinds, chances = _all_kinds(scenario)
    return _as_draws(runner, kinds), chances


def _all_kinds(scenario: Scenario) -> tuple[Any, Floats]:
    (cells, chances), terms = outcomes(scenario), scenario.terms
    digits = np.indices([len(cells)] * (terms.agents * terms.rounds), dtype=np.int8)
    kinds = digits.reshape(terms.agents, terms.rounds, -1).transpose(2, 0, 1)
    return kinds, chances[np.arange(terms.rounds), np.arange(terms.agents)[:, None], kinds].prod(axis=(1, 2))


def some_tables(runner: Runner) -> tuple[Ints, Draws]:
    """All of them if they are that few, and otherwise tables in which every kind of cell is as likely."""
    scenario, terms = runner.scenario, runner.scenario.terms
    rng, shape = generator(scenario.spec.seed, Purpose.PROBE), (REPLAYED_TABLES, terms.agents, terms.rounds)
    few = most_rounds(scenario, REPLAYED_TABLES) >= terms.rounds
    kinds = _all_kinds(scenario)[0] if few else rng.integers(len(outcomes(scenario)[0]), size=shape)
    return kinds, _as_draws(runner, kinds)


def _as_draws(runner: Runner, kinds: Ints) -> Draws:
    tables = runner.scenario.rewards.with_series(outcomes(runner.scenario)[0][kinds])
    return Draws(
        np.arange(len(kinds)), np.full(len(kinds), runner.draws(Purpose.PLAY, 0, 1).coins[0]), tables
    )


class Merger:
    """Compares each bid with the truth, and with its neighbour, over merged states."""

    def __init__(self, runner: Runner, agent: int, coins: Draws) -> None:
        self.runner, self.scenario, self.agent, self.coins = runner, runner.scenario, agent, coins
        self.truth = float(self.scenario.types[agent])
        self.cells, self.chances = outcomes(self.scenario)
        check_enumerable(self.scenario)
        self._graphs = Graphs(runner, agent, self.cells, int(coins.coins[0]))
        self.graph = functools.lru_cache(maxsize=3)(lambda lie: self._graph(lie, runner.lying(agent)))
        self._compared: dict[tuple[float, float], tuple[Floats, Floats, float, float, float]] = {}
        self._worst: dict[str, Evidence] = {}
        audit = self.scenario.spec.audit
        self._surveys = len(self.scenario.deviators) * (audit.profiles + 1)
        self._truthful = self._graph(self.truth, runner)

    def survey(self, lies: Floats) -> Findings:
        # A better bid wins less somewhere only if it does so against its neighbour.
        ladder = np.union1d(lies, self.truth).tolist() if self.scenario.lie is None else []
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
        utility, amount, mean, most, share = (np.array(each) for each in zip(*compared, strict=True))
        bids, amounts = np.append(self.truth, lies), np.append(amount[0, 0], amount[:, 1])
        leads = [*self._worst.values(), *exact_means(self.scenario, self.agent, bids, mean, amounts)]
        curve = exact_curve(lies, mean, most, share, amount[:, 1])
        return Findings(curve, utility[0, 0], leads, assumed_state=self._graphs.assumed_state)

    def follow(self, kinds: Ints, bids: list[float]) -> Deviations:
        """What the graphs give on these tables. All bids but the first are lies."""
        graphs = [self._base(bids[0]), *map(self.graph, bids[1:])]
        ledgers = np.stack([graph.follow(kinds) for graph in graphs], axis=1)
        utility, amount = read_ledgers(self.scenario, ledgers, self.truth)
        noise = utility_noise(self.scenario, ledgers, self.truth)
        return Deviations(utility, amount, utility, noise, utility, amount)

    def every_bid(self) -> Floats:
        """The ends of the pieces on which every realization is played the same way."""

        def walks() -> float:
            # Each state can start a piece, which takes four walks and three graphs, most of them cheap.
            return self._surveys * 4 * sum(len(layer.winners) for layer in self._truthful.layers)

        self._walk(self.truth, self._dearest_lie(), Workload(self.scenario.terms.rounds, walks))

        def probe(_: Ints, own: Floats) -> tuple[Ints, Floats, Floats]:
            found = [(g.signature(), g.next_change()) for g in map(self.graph, own.tolist())]
            signatures, changes = [each[0] for each in found], [each[1] for each in found]
            return np.array(signatures, dtype=np.int64), np.array(changes), np.zeros((len(own), 2))

        starts = pieces.find(self.scenario, probe, 1).starts
        rivals = rival_bids(self.runner, self.coins, self.agent)
        return bid_choice.ends_of_pieces(self.scenario, self.agent, starts, rivals)

    def _dearest_lie(self) -> float:
        """A bid that parts from the truth early and still wins often, which makes the most pairs."""
        market = self.scenario.market
        return self.truth + 0.3 * (market.kind_end - self.truth)

    def _compare(self, first: float, second: float, walks: float) -> None:
        found = self._walk(first, second, Workload(self.scenario.terms.rounds, lambda: walks))
        if self._graphs.assumed_state:
            self._check_state(second)
        noise = found.noise.sum()
        worst = snapped(found.worst, np.array([noise, found.noise[0], amount_noise(self.scenario)]))
        share = np.nan if worst[GAIN] > 0 else 0.0
        if worst[GAIN] > 0 and first == self.truth and _has_few_tables(self.scenario):
            kinds, chances = _all_kinds(self.scenario)
            share = min(chances @ (np.diff(self.follow(kinds, [first, second]).utility)[:, 0] > noise), 1.0)
        mean = float(snapped(found.mean_utility[1] - found.mean_utility[0], noise))
        self._compared[first, second] = found.mean_utility, found.mean_amount, mean, worst[GAIN], share
        better, worse = sorted((first, second), reverse=self.scenario.market.sign > 0)
        cases = {DROP: (EX_POST_MONOTONE, better, worse)}
        if first == self.truth:
            cases |= {GAIN: (EX_POST_IC, first, second), LOSS: (EX_POST_IR, first, first)}
        for objective, (name, base, other) in cases.items():
            size = float(worst[objective])
            if name not in self._worst or size > self._worst[name].gain:
                case = Case(name, self.scenario, self.agent, base, other, found.table(objective))
                self._worst[name] = Evidence(case, size)

    def _walk(self, first: float, second: float, reach: Workload) -> Walk:
        drop_sign = float(np.sign(self.scenario.market.sign * (first - second)))
        return walk((self._base(first), self.graph(second)), self.chances, drop_sign, reach)

    def _base(self, bid: float) -> Graph:
        return self._truthful if bid == self.truth else self.graph(bid)

    def _graph(self, own: float, runner: Runner) -> Graph:
        bids = np.insert(rival_bids(self.runner, self.coins, self.agent), self.agent, own)
        try:
            return self._graphs.build(runner, bids)
        except TooManyStatesError as error:
            raise out_of_reach(
                "playing every branch from round 1, as this audit has to,", error.args[0]
            ) from None

    def _check_state(self, own: float) -> None:
        """Merged states must at least agree with some plays from round 1. Means would be wrong otherwise."""
        graph, runner = self.graph(own), self.runner.lying(self.agent)
        bids = np.insert(rival_bids(self.runner, self.coins, self.agent), self.agent, own)
        kinds, draws = some_tables(runner)
        draws = draws._replace(coins=np.full(draws.size, self.coins.coins[0]))
        played = runner.deviate(draws, self.agent, bids[[self.agent]], TAILS, np.tile(bids, (draws.size, 1)))
        ours, theirs = (
            read_ledgers(self.scenario, each, self.truth) for each in (graph.follow(kinds), played[:, 0])
        )
        if not np.allclose(
            ours, theirs, rtol=1e-9, atol=utility_noise(self.scenario, played, self.truth).max()
        ):
            raise hides_state(self.scenario)
