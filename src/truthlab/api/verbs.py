"""`load`, and a function for each job.

`workers` is the number of cores, all by default. `scheduler` is a Dask scheduler's address or a
`Client`. With a `checkpoint` folder, a job that was stopped goes on from the parts saved there.
"""

import os
from contextlib import chdir
from pathlib import Path
from typing import Any

from truthlab.api.performing import load_for, perform
from truthlab.api.results import Result
from truthlab.jobs import checkpoints
from truthlab.scenarios import loading
from truthlab.scenarios.loading import Source
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.screening import Screening
from truthlab.scenarios.sweep import Sweep

Folder = str | os.PathLike[str] | None


def load(source: Source) -> Scenario | Screening | Sweep:
    """Read and check a scenario: a path, a bundled name or a dict. Raises `ScenarioError`."""
    with chdir(Path.cwd()):
        return loading.load_either(source)


def run(
    scenario: Source,
    *,
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    checkpoint: Folder = None,
) -> Result:
    """Play the scenario: payoffs, welfare, revenue and regret."""
    return _job("run", scenario, workers, engine, scheduler, checkpoint)


def audit(
    scenario: Source,
    *,
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    checkpoint: Folder = None,
) -> Result:
    """Look for lies that pay, and give a verdict on each property, with a witness if it fails."""
    return _job("audit", scenario, workers, engine, scheduler, checkpoint)


def compare(
    scenario: Source,
    *,
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    checkpoint: Folder = None,
) -> Result:
    """The payoffs of the strategies in `[compare]`, each paired with the truth."""
    return _job("compare", scenario, workers, engine, scheduler, checkpoint)


def game(
    scenario: Source,
    *,
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    checkpoint: Folder = None,
) -> Result:
    """The payoffs, regrets and equilibria of the game over the strategies in `[game]`."""
    return _job("game", scenario, workers, engine, scheduler, checkpoint)


def regret(
    scenario: Source,
    *,
    workers: int | None = None,
    engine: str = "auto",
    scheduler: Any = None,
    checkpoint: Folder = None,
) -> Result:
    """Regret against the horizon, with its growth exponent, for the mechanisms in `[regret]`."""
    return _job("regret", scenario, workers, engine, scheduler, checkpoint)


def replay(witness: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Play a witness in the Mesa model, truth beside lie. `engine` serves any averaging."""
    return _job("replay", witness, workers, engine, None, None)


def screen(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Find a near-best arm, paying per reward. It plays no auction, so it needs no workers or engine."""
    from truthlab.analysis import screening

    arms = loading.load_screening(scenario)
    return Result("screen", arms, screening.screen(arms))


def claims_page(rules: list[str] | None, workers: int | None) -> str:
    from truthlab.analysis import claims
    from truthlab.report.claims_page import markdown

    return markdown(claims.findings_by_rule(rules, workers), claims.TRIAL)


def _job(
    verb: str, source: Source, workers: int | None, engine: str, scheduler: Any, checkpoint: Folder
) -> Result:
    folder = None if checkpoint is None else Path(checkpoint).absolute()
    with chdir(Path.cwd()):  # which comes back from wherever a user's code goes
        result = perform(verb, load_for(verb, source), workers, engine, scheduler, folder)
    if folder:
        checkpoints.remove(folder)
    return result
