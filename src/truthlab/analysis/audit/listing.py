"""Plays every realization of one agent's bids, table by table."""

import functools
from dataclasses import replace

import numpy as np

from truthlab.analysis.audit import enumeration, every_bid
from truthlab.analysis.audit.bisection import bisect
from truthlab.analysis.audit.findings import Case, Finding, Solution, worst_draws
from truthlab.analysis.plays import Lie, Plays, play
from truthlab.analysis.properties import BIDS, EX_POST, ON_AVERAGE
from truthlab.analysis.properties.bids import grid, is_open
from truthlab.analysis.search import REFUSED, scores_on_a_climb
from truthlab.analysis.violations import GAIN
from truthlab.engines import pieces
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.protocol import Deviation

MAX_TABLES = 2**18
FEW_ROUNDS = 300  # of one fixed table, on which every bid is tried unasked
CHOSEN = 'truthlab chose the bids, and a lie may hide between them; choose audit.bids, or try "all"'
BISECTED = "bids were bisected, which can miss one"
BENDS = "the payment may bend between the bids that were played"
CLIMB = 16  # further bids to try around the best of a grid


def tries_every_bid(scenario: Scenario) -> bool:
    """If asked to, and otherwise wherever that is quick and would prove something."""
    if scenario.spec.audit.bids is not None:
        return scenario.spec.audit.bids == "all"
    is_small = (
        scenario.terms.rounds <= FEW_ROUNDS
        if scenario.table is not None
        else enumeration.has_few_tables(scenario)
    )
    return is_small and pieces.is_exact(scenario) and not scenario.mechanism.tosses_coins


def unverified(scenario: Scenario, is_every: bool) -> str | None:
    """Why the bids that were played do not stand for all, unless they are the user's own choice."""
    if not is_open(scenario):
        return None
    if not (is_every and pieces.is_exact(scenario)):
        return BISECTED if scenario.spec.audit.bids else CHOSEN
    # A user's payment may bend within a piece, or even write to what the allocation reads.
    return None if scenario.mechanism.payment.linear_in_bid else BENDS


def rows_of(scenario: Scenario, means: Plays, most: Floats, share: Floats) -> dict[str, Floats]:
    """The columns of `gains` for exact `means`, without the truth that they start with."""
    mean = GAIN.size(scenario, means.at(0, [0]), means.at(0, slice(1, None)))
    unknown = np.full(len(most), np.nan)
    known = {
        "bid": means.bids[0, 1:],
        "mean": mean,
        "stderr": 0 * mean,
        "lower": mean,
        "upper": mean,
        "max": most,
    }
    spread = {"share_profitable": share, "p05": unknown, "p95": unknown}
    return known | spread | {"won": means.amount[0, 1:], "samples": unknown, "payment": means.payment[0, 1:]}


def rows_on(scenario: Scenario, plays: Plays, chances: Floats) -> dict[str, Floats]:
    gains = GAIN.size(scenario, plays.at(..., [0]), plays.at(..., slice(1, None)))
    return rows_of(scenario, plays.mean(chances), gains.max(axis=0), np.minimum(chances @ (gains > 0), 1.0))


class Listing:
    """Plays each bid on every table. Lies also do the `deviation`."""

    def __init__(self, runner: Runner, agent: int, deviation: Deviation | None, coins: Draws) -> None:
        self.runner, self.scenario, self.agent, self.coins = runner, runner.scenario, agent, coins
        self.deviation, self.liar = deviation, runner.deviated(agent, deviation)
        self.truth = float(self.scenario.types[agent])
        self.any_type = self.scenario.audits_any_type and deviation is None
        self._played: dict[Lie, Floats] = {}

    def solve(self) -> Solution:
        scenario, is_every = self.scenario, tries_every_bid(self.scenario)
        bids = self.every_bid() if is_every else self._chosen_bids()
        findings, means, rows = self.survey(bids)
        if scenario.table is None:
            findings += worst_draws(ON_AVERAGE, scenario, self.agent, means, None, self.any_type)
        findings = [replace(each, case=replace(each.case, deviation=self.deviation)) for each in findings]
        utility, amount = float(means.utility(scenario, self.truth)[0, 0]), float(means.amount[0, 0])
        covered = (
            ("all" if pieces.is_exact(scenario) else "bisected") if is_every else len(set(bids.tolist()))
        )
        rows, doubt = every_bid.corners(rows) if is_every else rows, unverified(scenario, is_every)
        return Solution(
            findings,
            utility,
            amount,
            {"bids": covered},
            self.assumed() or doubt,
            rows,
            means,
            spend=float(means.payment[0, 0]),
        )

    def survey(self, bids: Floats) -> tuple[list[Finding], Plays, dict[str, Floats]]:
        """The worst cases ex post, the mean plays of the truth and the bids, and their rows of `gains`."""
        (draws, chances), plays = self._tables, self._plays(bids)
        findings = worst_draws(EX_POST, self.scenario, self.agent, plays, draws, self.any_type)
        unnumbered = [replace(each, case=replace(each.case, draw=0)) for each in findings]
        return unnumbered, plays.mean(chances), rows_on(self.scenario, plays, chances)

    def means(self, bids: Floats) -> Plays:
        """Of the truth and the bids."""
        return self._plays(bids).mean(self._tables[1])

    def on_some_tables(self, case: Case) -> tuple[Draws, Floats]:
        """Realizations for the Mesa model to replay, and the violation that was counted on each."""
        draws = enumeration.some_tables(self.runner)[1]
        return draws, replace(case, realization=draws.tables[0]).measure(self.runner, draws)[0]

    def every_bid(self) -> Floats:
        draws = self._tables[0]
        if self.scenario.table is not None:
            every_bid.check_reach(self.runner, self.agent, draws)
        return self._ends(np.unique(every_bid.cut(self.liar, self.agent, draws).starts))

    def assumed(self) -> str | None:
        return None

    def _ends(self, starts: Floats) -> Floats:
        profile = self.runner.profile(self.agent, draw=self.coins)
        return every_bid.ends_of_pieces(self.scenario, self.agent, starts, profile)

    def _chosen_bids(self) -> Floats:
        """The grid and, where the choice is open, what bisection points to and a climb from the best bid."""
        scenario, agent = self.scenario, self.agent
        bids = grid(scenario, agent).tolist()
        if not is_open(scenario):
            return np.array(bids)
        if not scenario.tosses_coins(agent):
            for each in worst_draws(
                EX_POST, scenario, agent, bisect(self.runner, agent)[0], None, self.any_type
            ):
                bids += [each.case.base, each.case.other] * each.is_violation

        def gains(lies: list[Lie]) -> list[float]:
            means = self.means(np.array([lie.bid for lie in lies]))
            sizes = GAIN.size(scenario, means.at(0, [0]), means.at(0))[1:]
            return [gain if gain > 0 else REFUSED for gain in sizes]

        near = functools.partial(BIDS.neighbours, scenario, agent)
        return np.unique([lie.bid for lie in scores_on_a_climb([*map(Lie, bids)], near, gains, CLIMB)])

    @functools.cached_property
    def _tables(self) -> tuple[Draws, Floats]:
        if self.scenario.table is not None:
            return self.coins, np.ones(1)
        draws, chances = enumeration.all_tables(
            self.runner, enumeration.FEW_TABLES if tries_every_bid(self.scenario) else MAX_TABLES
        )
        return draws._replace(coins=np.full(draws.size, self.coins.coins[0])), chances

    def _plays(self, bids: Floats) -> Plays:
        lies = [Lie(self.truth), *(Lie(bid, self.deviation) for bid in bids.tolist())]
        for deviation in dict.fromkeys([None, self.deviation]):
            if new := [
                lie for lie in dict.fromkeys(lies) if lie.deviation == deviation and lie not in self._played
            ]:
                plays = play(
                    self.runner, self._tables[0], self.agent, np.array([lie.bid for lie in new]), deviation
                )
                self._played |= zip(new, np.moveaxis(np.array(plays.realised), -1, 0), strict=True)
        return Plays(*np.stack([self._played[lie] for lie in lies], axis=-1))
