"""Audits for a mechanism's own test suite."""

from collections.abc import Iterable

from truthlab.api.results import Result
from truthlab.api.verbs import audit, replay
from truthlab.report import requirements
from truthlab.scenarios.loading import Source, load, load_sweepable

__all__ = ["assert_truthful"]


def assert_truthful(
    scenario: Source,
    *,
    require: str | Iterable[str] | None = None,
    workers: int | None = None,
    engine: str = "auto",
) -> Result:
    """Audit `scenario`, and fail if a property in `require` is violated, undecided or not applicable.

    By default those are `ex_post_ic`, `stochastic_ic` and any for rebidding, owners and budgets that fit.
    With `audit.tolerance`, one on an average passes only if it is shown to be within that. The audit stops
    at the first that fails, and shows its smallest witness, as a scenario and round by round.
    """
    __tracebackhide__ = True
    from truthlab.report import sentences, witness_files

    loaded = load_sweepable(scenario)
    names = requirements.usual(loaded) if require is None else requirements.parse(require)
    result = audit(requirements.including(loaded, names, stops=True), workers=workers, engine=engine)
    report = []
    for name, verdict, how in requirements.unmet(result.to_dict(), names):
        report.append(f"{name} is {how}: {sentences.finding(name, verdict)}")
        if verdict["best_lie"] and verdict["gain"] > 0:
            report.append(f"At best, {sentences.best_lie(name, verdict)}.")
        if advice := verdict["to_decide"]:
            report.append(advice["cure"])
        if witness := verdict["smallest"] or verdict["witness"]:
            heading = "The smallest case found:" if verdict["smallest"] else "The case:"
            report += [heading, witness_files.as_toml(witness)]
        if verdict["smallest"]:
            report.append(str(replay(load(verdict["smallest"], given=loaded.catalogue.given), engine=engine)))
    if report:
        raise AssertionError("\n\n".join(report))
    return result
