"""How regret grows with the horizon, beside what a lie gains."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, estimate, figure
from truthlab.report.views.audit import TOLERANCE
from truthlab.report.views.payoffs import ERRORS


def view(result: Data) -> Iterator[Block]:
    everyone, audited = result["series"], "gain" in result["series"][0]["exponent"]
    horizon = counted(everyone[0]["horizons"][-1]["rounds"], "round")  # which all mechanisms share
    yield Sentence(_regrets(everyone, horizon), "answer")
    if audited:
        yield Sentence(_lies(everyone), "answer")
    yield Sentence("An exponent is that of T in a fitted power law. It describes the horizons played alone.")
    yield ERRORS

    rows: list[list[str | Cell]] = []
    for series in everyone:
        last, exponent = series["horizons"][-1], series["exponent"]
        lying: list[str | Cell] = [estimate(last["gain"]), _fit(series), _verdict(last)] if audited else []
        rows.append(
            [sentences.mechanism(series), estimate(last["regret"]), estimate(exponent["regret"]), *lying]
        )
    yield Heading(f"Regret{' and manipulability' * audited} at {horizon}")
    yield Tabular(
        ("mechanism", "regret", "its exponent", *("mean gain", "its exponent", "verdict") * audited), rows
    )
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
        both = (finals[0], finals[-1])
        ends = " to ".join(
            f"{estimate(s['horizons'][-1]['regret'])} ({sentences.mechanism(s)})" for s in both
        )
        return f"At {horizon}, mean regret runs from {ends}."
    series = everyone[0]
    exponent, size = series["exponent"]["regret"], estimate(series["horizons"][-1]["regret"])
    fit = "" if exponent["mean"] is None else f", and its fitted exponent in T is {estimate(exponent)}"
    return f"The regret of {sentences.mechanism(series)} is {size} at {horizon}{fit}."


def _lies(everyone: list[Data]) -> str:
    def names(convicted: bool) -> str:
        found = (
            s for s in everyone if any(row["status"] == "violated" for row in s["horizons"]) == convicted
        )
        return sentences.listed([sentences.mechanism(series) for series in found], 20)

    if not names(True):
        return "No lie was shown to pay on average, at any horizon."
    others = f" None was shown to under {names(False)}." * bool(names(False))
    return f"A lie pays on average under {names(True)}.{others}"


def _fit(series: Data) -> Cell:
    fitted, exponent = series["gain_fitted_at"], series["exponent"]["gain"]
    some = exponent["mean"] is not None and len(fitted) < len(series["horizons"])
    return Cell(estimate(exponent), f"from {len(fitted)} of {len(series['horizons'])} horizons" * some)


def _verdict(row: Data) -> Cell:
    return Cell(row["status"], TOLERANCE[row["within_tolerance"]], row["status"])


def _by_horizon(horizons: list[Data], audited: bool) -> Tabular:
    bounds = {"lai_robbins": "Lai-Robbins lower bound", "upper_bound": "upper bound"}
    bounds = {key: name for key, name in bounds.items() if any(row[key] for row in horizons)}
    rows: list[list[str | Cell]] = []
    for row in horizons:
        lie = f"{row['agent']} bids {figure(row['bid'])}" if row.get("agent") else "-"
        rows.append(
            [
                *(f"{row['rounds']:,}", estimate(row["regret"]), estimate(row["revenue_regret"])),
                *(figure(row[key]) for key in bounds),
            ]
        )
        if audited:
            rows[-1] += [lie, estimate(row["gain"]), _verdict(row)]
    lying = ("best lie", "mean gain", "verdict") * audited
    return Tabular(("rounds", "regret", "revenue regret", *bounds.values(), *lying), rows)
