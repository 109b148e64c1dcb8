"""`regret`: how regret, and on request the gain from lying, grow with the horizon."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from truthlab.analysis import auditing, payoffs
from truthlab.analysis.statistics import estimate
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.progress import track
from truthlab.scenarios.remade import Remade
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import MechanismSpec, RegretSpec

KINDS = ("regret", "revenue_regret")
HORIZONS = 5  # up to the scenario's rounds, each about a third of the next
CLEAR = 2  # standard errors above 0, from which a gain joins the fit


def check(scenario: Scenario) -> None:
    """Refuse horizons that cannot be played."""
    if scenario.table is not None:
        raise ScenarioError("rewards", "are fixed, and `regret` varies the rounds; draw or resample them")
    for mechanism, rounds in itertools.product(_mechanisms(scenario), horizons_of(scenario)):
        try:
            _at(scenario, mechanism, rounds)
        except ScenarioError as error:
            cause = error.problem if error.key == "rounds" else f"{error.key}: {error.problem}"
            raise ScenarioError("regret.horizons", f"at a horizon of {rounds:,}, {cause}") from None
    if _asked(scenario).audit:
        scenario.as_one_auction()


def regret(runner: Runner) -> dict[str, Any]:
    scenario = runner.scenario
    horizons = horizons_of(scenario)
    grid = [Remade(partial(_at, scenario, mechanism), horizons) for mechanism in _mechanisms(scenario)]
    series = []
    for scenarios in track(grid, "Comparing mechanisms", len(grid)):
        own = Runner(scenarios[0], runner.asked, runner.workers, runner.dispatcher)
        own.check_repeatable()
        ends = [payoffs.run(own.of(each))["over_time"][-1] for each in scenarios]
        rows = [
            {"rounds": end["round"]} | {key: end[key] for key in (*KINDS, "lai_robbins", "upper_bound")}
            for end in ends
        ]
        fits = {kind: _exponent(np.array(horizons), [row[kind] for row in rows]) for kind in KINDS}
        fitted = {}
        if _asked(scenario).audit:
            rows = [row | _audited(own.of(each)) for row, each in zip(rows, scenarios, strict=True)]
            clear = [row for row in rows if (row["gain"]["mean"] or 0) > CLEAR * (row["gain"]["stderr"] or 0)]
            fitted = {"gain_fitted_at": [row["rounds"] for row in clear]}
            fits["gain"] = _exponent(np.array(fitted["gain_fitted_at"]), [row["gain"] for row in clear])
        mechanism = scenarios[0].to_dict()["mechanism"]
        series.append({"mechanism": mechanism, "exponent": fits, "horizons": rows, **fitted})
    return {"series": series}


def _audited(runner: Runner) -> dict[str, Any]:
    """The best lie on average, as measured on samples that had no part in choosing it."""
    alone = runner.scenario.vary_audit(properties=("stochastic_ic",), structure=())
    verdict = auditing.audit(runner.of(alone))["verdicts"]["stochastic_ic"]
    lie = verdict["finding"] or verdict["best_lie"] or {}
    return {
        "gain": {"mean": verdict["gain"], "stderr": verdict["stderr"]},
        **{key: verdict[key] for key in ("status", "bound", "within_tolerance")},
        **{key: lie.get(key) for key in ("agent", "bid")},
    }


def _asked(scenario: Scenario) -> RegretSpec:
    return scenario.spec.regret or RegretSpec()


def horizons_of(scenario: Scenario) -> list[int]:
    default = (max(1, round(scenario.terms.rounds / 10 ** (k / 2))) for k in range(HORIZONS))
    return sorted(set(_asked(scenario).horizons or default))


def _mechanisms(scenario: Scenario) -> tuple[MechanismSpec, ...]:
    return _asked(scenario).mechanisms or (scenario.spec.mechanism,)


def _at(scenario: Scenario, mechanism: MechanismSpec, rounds: int) -> Scenario:
    return scenario.vary(mechanism=mechanism, rounds=rounds, regret=None)


def _exponent(horizons: Floats, estimates: list[dict[str, Any]]) -> dict[str, float | None]:
    """The slope of ln mean against ln T, by least squares. Undefined unless every mean is positive."""
    mean, stderr = (np.array([each[key] for each in estimates], dtype=float) for key in ("mean", "stderr"))
    if len(horizons) < 2 or not (mean > 0).all():
        return estimate(np.nan, np.nan)
    centred = np.log(horizons) - np.log(horizons).mean()
    weights = centred / (centred @ centred)
    # Horizons share their rewards, so add the errors up as if they were fully correlated.
    return estimate(weights @ np.log(mean), abs(weights) @ (stderr / mean))
