"""`load`, and a function for each job."""

from collections.abc import Callable
from typing import Any

from truthlab.api.results import Result
from truthlab.errors import naming
from truthlab.model.player import Player
from truthlab.scenarios import loading
from truthlab.scenarios.loading import Source
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.screening import Screening


def load(source: Source) -> Scenario | Screening:
    """Read and check a scenario: a path, a bundled name or a dict. Raises `ScenarioError`."""
    return loading.load_either(source)


def run(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Play the scenario: payoffs, welfare, revenue and regret. `workers` defaults to all cores."""
    from truthlab.analysis import payoffs

    return _job("run", payoffs.run, scenario, workers, engine)


def audit(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Look for lies that pay, and give a verdict on each property, with a witness if it fails."""
    from truthlab.analysis.audit import verdicts

    return _job("audit", verdicts.audit, scenario, workers, engine)


def compare(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """The payoffs of the strategies in `[compare]`, each paired with the truth."""
    from truthlab.analysis import comparison

    return _job("compare", comparison.compare, scenario, workers, engine)


def game(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """The payoffs, regrets and equilibria of the game over the strategies in `[game]`."""
    from truthlab.analysis import empirical_game

    return _job("game", empirical_game.game, scenario, workers, engine)


def regret(scenario: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Regret against the horizon, with its growth exponent, for the mechanisms in `[regret]`."""
    from truthlab.analysis import growth

    return _job("regret", growth.regret, scenario, workers, engine)


def replay(witness: Source, *, workers: int | None = None, engine: str = "auto") -> Result:
    """Play a witness in the Mesa model, truth beside lie. `engine` serves any averaging."""
    from truthlab.analysis import replay

    return _job("replay", replay.replay, witness, workers, engine)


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
    verb: str, analyse: Callable[[Player], dict[str, Any]], source: Source, workers: int | None, engine: str
) -> Result:
    scenario = loading.load(source)  # even if loaded already, so that an edited plug-in is seen
    with naming(scenario.source):
        player = Player(scenario, engine, workers)
        player.check_repeatable()
        return Result(verb, scenario, analyse(player), player.driver.name)
