"""`regret`: how regret, and on request the gain from lying, grow with the horizon."""

import itertools
from typing import Any

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.audit.verdicts import verdict
from truthlab.analysis.bounds import regret_bounds
from truthlab.analysis.paired import Pair, Payoffs
from truthlab.analysis.properties import STOCHASTIC_IC
from truthlab.analysis.sampling import estimate
from truthlab.analysis.statistics import reported
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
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
            rule = _at(scenario, mechanism, rounds).mechanism.rule
        except ScenarioError as error:
            cause = error.problem if error.key == "rounds" else f"{error.key}: {error.problem}"
            raise ScenarioError("regret.horizons", f"at a horizon of {rounds:,}, {cause}") from None
        if not (rule.has_regret or rule.compiles):
            cure = "give it a method benchmark(self, types, rates), or set `slots` if it fills so many"
            raise ScenarioError("mechanism.allocation", f"may hire any set, which leaves regret open; {cure}")
    if _asked(scenario).audit:
        scenario.as_one_auction()


def regret(runner: Runner) -> dict[str, Any]:
    scenario = runner.scenario
    horizons = horizons_of(scenario)
    grid = [[runner.of(_at(scenario, each, rounds)) for rounds in horizons] for each in _mechanisms(scenario)]
    pairs = {kind: Pair(kind, 0) for kind in KINDS}
    regrets = {each: Payoffs([each], pairs, lambda _: [], 0) for own in grid for each in own}
    audits = {each: _audit(each) for each in regrets if _asked(scenario).audit}
    for own in grid:
        own[0].check_repeatable()
    for each in regrets.values():
        each.most = each.goal
        each.begin()
    with steps.current().limited():
        estimate(regrets.values(), lambda _: True)
        for _ in itertools.zip_longest(*(each.stages() for each in audits.values())):
            pass

    series = []
    for own in grid:
        rows = [_row(each.scenario, regrets[each]) for each in own]
        fits = {kind: _exponent(np.array(horizons), [row[kind] for row in rows]) for kind in KINDS}
        fitted = {}
        if audits:
            rows = [row | _audited(audits[each]) for row, each in zip(rows, own, strict=True)]
            clear = [row for row in rows if (row["gain"]["mean"] or 0) > CLEAR * (row["gain"]["stderr"] or 0)]
            fitted = {"gain_fitted_at": [row["rounds"] for row in clear]}
            fits["gain"] = _exponent(np.array(fitted["gain_fitted_at"]), [row["gain"] for row in clear])
        mechanism = own[0].scenario.to_dict()["mechanism"]
        series.append({"mechanism": mechanism, "exponent": fits, "horizons": rows, **fitted})
    return {"series": series}


def _row(scenario: Scenario, found: Payoffs) -> dict[str, Any]:
    figures = {kind: {key: found.figure(kind)[key] for key in ("mean", "stderr")} for kind in KINDS}
    size = {"rounds": scenario.terms.rounds, "realizations": found.count(KINDS[0])}
    return size | figures | regret_bounds(scenario, scenario.terms.rounds)


def _audit(runner: Runner) -> Audit:
    """Of the stated types, unless others are asked for, since a gain's growth is that of one type's."""
    types = runner.scenario.spec.audit.types or "stated"
    return Audit(
        runner.of(runner.scenario.vary_audit(properties=(STOCHASTIC_IC.name,), structure=(), types=types))
    )


def _audited(audit: Audit) -> dict[str, Any]:
    """The best lie on average, as measured on samples that had no part in choosing it."""
    found = verdict(audit, STOCHASTIC_IC).to_dict()
    lie = found["finding"] or found["best_lie"] or {}
    return {
        "gain": {"mean": found["gain"], "stderr": found["stderr"]},
        **{key: found[key] for key in ("status", "bound", "within_tolerance")},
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
        return reported(np.nan, np.nan)
    centred = np.log(horizons) - np.log(horizons).mean()
    weights = centred / (centred @ centred)
    # Horizons share their rewards, so add the errors up as if they were fully correlated.
    return reported(weights @ np.log(mean), abs(weights) @ (stderr / mean))
