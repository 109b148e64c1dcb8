"""How regret grows with the horizon, beside what a lie gains."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, estimate, figure
from truthlab.report.views.notes import ERRORS, status

BOUNDS = {"lai_robbins": "Lai-Robbins lower bound", "upper_bound": "upper bound"}


def view(result: Data) -> Iterator[Block]:
    everyone, audited = result["series"], "gain" in result["series"][0]["exponent"]
    horizon = counted(everyone[0]["horizons"][-1]["rounds"], "round")  # which all mechanisms share
    yield Sentence(_regrets(everyone, horizon), "answer")
    if audited:
        yield Sentence(_lies(everyone), "answer")
    else:
        yield Sentence("This job did not audit truthfulness. Set regret.audit = true to see if a lie pays.")
    yield Sentence("An exponent is that of T in a fitted power law. It describes the horizons played alone.")
    yield ERRORS

    yield Heading(f"Regret{' and manipulability' * audited} at {horizon}")
    of_lies = ("mean gain", "its exponent", "verdict") * audited
    yield Tabular(("mechanism", "regret", "its exponent", *of_lies), list(map(_summary, everyone)))
    if audited:
        yield Sentence(
            "The mean gain is that of the best bid found, on samples that had no part in choosing it. Its "
            "exponent is fitted where it is more than two standard errors above 0. Each verdict is on "
            f"stochastic_ic, with {sentences.confidence(result['scenario'])} confidence for its horizon.",
            "aside",
        )
    for series in everyone:
        yield Heading(sentences.in_full(series["mechanism"]))
        yield Tabular.of(list(map(_at_horizon, series["horizons"])), "-")


def _regrets(everyone: list[Data], horizon: str) -> str:
    known = (series for series in everyone if series["horizons"][-1]["regret"]["mean"] is not None)
    finals = sorted(known, key=lambda series: series["horizons"][-1]["regret"]["mean"])
    if len(finals) > 1:
        said = [f"{estimate(s['horizons'][-1]['regret'])} ({sentences.mechanism(s)})" for s in finals]
        return f"At {horizon}, mean regret runs from {said[0]} to {said[-1]}."
    series = everyone[0]
    exponent, size = series["exponent"]["regret"], estimate(series["horizons"][-1]["regret"])
    fit = "" if exponent["mean"] is None else f", and its fitted exponent in T is {estimate(exponent)}"
    return f"The regret of {sentences.mechanism(series)} is {size} at {horizon}{fit}."


def _lies(everyone: list[Data]) -> str:
    paying = [each for each in everyone if any(row["status"] == "violated" for row in each["horizons"])]
    if not paying:
        return "No lie was shown to pay on average, at any horizon."
    rest = [each for each in everyone if each not in paying]
    some, others = (sentences.listed([*map(sentences.mechanism, group)], 20) for group in (paying, rest))
    return f"A lie pays on average under {some}." + f" None was shown to under {others}." * bool(others)


def _summary(series: Data) -> list[str | Cell]:
    last, exponent, horizons = series["horizons"][-1], series["exponent"], len(series["horizons"])
    regret = sentences.mechanism(series), estimate(last["regret"]), estimate(exponent["regret"])
    if "gain" not in exponent:
        return [*regret]
    fitted = len(series["gain_fitted_at"])
    some = f"from {fitted} of {horizons} horizons" * bool(exponent["gain"]["mean"] and fitted < horizons)
    return [*regret, estimate(last["gain"]), Cell(estimate(exponent["gain"]), some), status(last)]


def _at_horizon(row: Data) -> dict[str, str | Cell]:
    cells: dict[str, str | Cell] = {"rounds": f"{row['rounds']:,}"}
    cells |= {key.replace("_", " "): estimate(row[key]) for key in ("regret", "revenue_regret")}
    cells |= {name: figure(row[key]) for key, name in BOUNDS.items() if row[key]}
    if "gain" in row:
        lie = f"{row['agent']} bids {figure(row['bid'])}" if row["agent"] else "-"
        cells |= {"best lie": lie, "mean gain": estimate(row["gain"]), "verdict": status(row)}
    return cells
