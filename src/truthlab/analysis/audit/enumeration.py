"""The tables of rewards that an exact audit ranges over."""

import contextlib
import math
from typing import Any

import numpy as np

from truthlab.analysis.audit.workload import out_of_reach
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose, generator
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario

FEW_TABLES = 2**14  # listed even where states could merge, which gives `share_profitable` too
MAX_OUTCOMES = 64  # of one round's cells
REPLAYED_TABLES = 64  # on which the Mesa model checks an enumeration


def check_enumerable(scenario: Scenario) -> None:
    if not has_few_outcomes(scenario):
        raise ScenarioError("audit.method", 'too many winners a round to enumerate; use method = "sample"')


def has_few_outcomes(scenario: Scenario) -> bool:
    return bool(len(outcomes(scenario)[0]) ** scenario.terms.most_winners <= MAX_OUTCOMES)


def has_few_tables(scenario: Scenario) -> bool:
    return most_rounds(scenario, FEW_TABLES) >= scenario.terms.rounds


def can_list(scenario: Scenario, tables: int) -> bool:
    """Whether its realizations are no more than so many."""
    with contextlib.suppress(ScenarioError):
        return scenario.table is None and most_rounds(scenario, max(1, tables)) >= scenario.terms.rounds
    return False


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
    kinds, chances = all_kinds(scenario)
    return _as_draws(runner, kinds), chances


def all_kinds(scenario: Scenario) -> tuple[Any, Floats]:
    (cells, chances), terms = outcomes(scenario), scenario.terms
    digits = np.indices([len(cells)] * (terms.agents * terms.rounds), dtype=np.int8)
    kinds = digits.reshape(terms.agents, terms.rounds, -1).transpose(2, 0, 1)
    return kinds, chances[np.arange(terms.rounds), np.arange(terms.agents)[:, None], kinds].prod(axis=(1, 2))


def some_tables(runner: Runner) -> tuple[Ints, Draws]:
    """All of them if they are that few, and otherwise tables in which every kind of cell is as likely."""
    scenario, terms = runner.scenario, runner.scenario.terms
    rng, shape = generator(scenario.spec.seed, Purpose.PROBE), (REPLAYED_TABLES, terms.agents, terms.rounds)
    few = most_rounds(scenario, REPLAYED_TABLES) >= terms.rounds
    kinds = all_kinds(scenario)[0] if few else rng.integers(len(outcomes(scenario)[0]), size=shape)
    return kinds, _as_draws(runner, kinds)


def _as_draws(runner: Runner, kinds: Ints) -> Draws:
    tables = runner.scenario.rewards.with_series(outcomes(runner.scenario)[0][kinds])
    return Draws(
        np.arange(len(kinds)), np.full(len(kinds), runner.draws(Purpose.PLAY, 0, 1).coins[0]), tables
    )
