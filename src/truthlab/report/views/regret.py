"""How regret grows with the horizon, beside what a lie gains."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, estimate, figure
from truthlab.report.views.notes import ERRORS, status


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

    rows: list[list[str | Cell]] = []
    for series in everyone:
        last, exponent = series["horizons"][-1], series["exponent"]["regret"]
        lying: list[str | Cell] = [estimate(last["gain"]), _fit(series), status(last)] if audited else []
        rows.append([sentences.mechanism(series), estimate(last["regret"]), estimate(exponent), *lying])
    yield Heading(f"Regret{' and manipulability' * audited} at {horizon}")
    of_lies = ("mean gain", "its exponent", "verdict") * audited
    yield Tabular(("mechanism", "regret", "its exponent", *of_lies), rows)
    if audited:
        yield Sentence(
            "The mean gain is that of the best bid found, on samples that had no part in choosing it. Its "
            "exponent is fitted where it is more than two standard errors above 0. Each verdict is on "
            f"stochastic_ic, with {sentences.confidence(result['scenario'])} confidence for its horizon.",
            "aside",
        )
    for series in everyone:
        yield Heading(sentences.in_full(series["mechanism"]))
        yield _by_horizon(series["horizons"], audited)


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


def _fit(series: Data) -> Cell:
    fitted, exponent = series["gain_fitted_at"], series["exponent"]["gain"]
    some = exponent["mean"] is not None and len(fitted) < len(series["horizons"])
    return Cell(estimate(exponent), f"from {len(fitted)} of {len(series['horizons'])} horizons" * some)


def _by_horizon(horizons: list[Data], audited: bool) -> Tabular:
    bounds = {"lai_robbins": "Lai-Robbins lower bound", "upper_bound": "upper bound"}
    bounds = {key: name for key, name in bounds.items() if any(row[key] for row in horizons)}
    rows: list[list[str | Cell]] = []
    for row in horizons:
        regrets = [estimate(row[key]) for key in ("regret", "revenue_regret")]
        rows.append([f"{row['rounds']:,}", *regrets, *(figure(row[key]) for key in bounds)])
        if audited:
            lie = f"{row['agent']} bids {figure(row['bid'])}" if row["agent"] else "-"
            rows[-1] += [lie, estimate(row["gain"]), status(row)]
    lying = ("best lie", "mean gain", "verdict") * audited
    return Tabular(("rounds", "regret", "revenue regret", *bounds.values(), *lying), rows)
