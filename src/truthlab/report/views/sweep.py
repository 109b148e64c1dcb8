"""A sweep: where its figures peak, and a row for each point."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import TOTALS, Data, counted, estimate, figure
from truthlab.report.views.audit import TOLERANCE
from truthlab.report.views.strategic import assumptions, best_shown

Row = dict[str, str | Cell]


def view(result: Data) -> Iterator[Block]:
    keys, points = result["sweep"]["keys"], result["sweep"]["points"]
    answer, summary = {"run": _RUN, "audit": _AUDIT, "compare": _COMPARE}[result["verb"]]
    labels = sentences.point_labels(result)
    names = labels or [sentences.point(point["values"]) for point in points]
    results = {f"point {n + 1} ({names[n]})": point["result"] for n, point in enumerate(points)}
    yield from answer(results)
    if result["verb"] != "run":
        yield Sentence("Confidence holds for each point alone, and not for all of them together.", "aside")
    notes = (note for each in results.values() for note in each.get("outside_assumptions", ()))
    yield from assumptions({"outside_assumptions": list(dict.fromkeys(notes))})

    summaries = [summary(each) for each in results.values()]
    headers = list(dict.fromkeys(header for row in summaries for header in row))
    rows = [
        [
            str(number),
            *labels[number - 1 : number],
            *(sentences.swept(point["values"][key]) for key in keys),
            *(row.get(header, "-") for header in headers),
        ]
        for number, (point, row) in enumerate(zip(points, summaries, strict=True), 1)
    ]
    yield Heading("Every point")
    yield Tabular(
        ("point", *["label"] * bool(labels), *keys, *(header.replace("_", " ") for header in headers)), rows
    )


def _ranges(results: dict[str, Data]) -> Iterator[Sentence]:
    for key in ("welfare", "revenue", "regret"):
        means = {where: each[key]["mean"] for where, each in results.items() if each[key]["mean"] is not None}
        if not means:
            continue
        low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        ends = [f"{estimate(results[where][key])} at {where}" for where in (low, high)]
        span = f"is {figure(means[low])} at every point" if low == high else f"runs from {' to '.join(ends)}"
        yield Sentence(f"Mean {key} {span}.", "answer" if key == "welfare" else "")


def _violations(results: dict[str, Data]) -> Iterator[Sentence]:
    violated: dict[str, dict[str, Data]] = {}
    for where, each in results.items():
        for name, verdict in each["verdicts"].items():
            if verdict["status"] == "violated":
                violated.setdefault(name, {})[where] = verdict
    lies = {name: at for name, at in violated.items() if sentences.is_of_lies(name)}
    paying = {where for at in lies.values() for where in at}
    on_average = {where for name, at in lies.items() if sentences.subject(name).on_average for where in at}
    tally = _tally(len(paying), len(results))
    if on_average != paying:
        rest = f"It was shown to pay on average at {len(on_average) or 'none'} of them."
        tally = Sentence(f"{tally.text.removesuffix('.')}, on some rewards. {rest}", "answer")
    yield tally
    statuses = ({verdict["status"] for verdict in each["verdicts"].values()} for each in results.values())
    if undecided := sum("undecided" in each for each in statuses):
        yield Sentence(
            f"Some verdict is undecided at {counted(undecided, 'point')}; result.json says why.", "warning"
        )
    for name, verdicts in violated.items():
        where, worst = max(verdicts.items(), key=lambda item: item[1]["gain"] or 0)
        count = counted(len(verdicts), "point")
        example = f"{'The largest' if worst['gain'] else 'One'} is at {where}"
        yield Sentence(f"{name} is violated at {count}. {example}: {sentences.finding(name, worst)}.")


def _paying(results: dict[str, Data]) -> Iterator[Sentence]:
    paying = {where: row for where, each in results.items() if (row := best_shown(each))}
    yield _tally(len(paying), len(results))
    if paying:
        where, best = max(paying.items(), key=lambda item: item[1]["gain"]["mean"])
        size = f"{figure(best['gain']['mean'])} (at least {figure(best['gain']['lower'])})"
        yield Sentence(f"The largest gain is {size}, by {best['label']} at {where}.")


def _tally(paying: int, points: int) -> Sentence:
    if paying:
        return Sentence(f"A lie was shown to pay at {paying:,} of {counted(points, 'point')}.", "answer")
    return Sentence("No lie that was tried was shown to pay, at any point.", "answer")


def _totals(result: Data) -> Row:
    return {key: estimate(result[key]) for key in TOTALS}


def _verdicts(result: Data) -> Row:
    def cell(verdict: Data) -> Cell:
        size = estimate({"mean": verdict["gain"], "stderr": verdict["stderr"]})
        size = f"by {size}" if verdict["status"] == "violated" else f"measured {size}"
        shown = verdict["gain"] and (verdict["status"] == "violated" or verdict["best_lie"])
        notes = (size if shown else "", TOLERANCE[verdict["within_tolerance"]])
        return Cell(verdict["status"], ", ".join(filter(None, notes)), verdict["status"])

    return {name: cell(verdict) for name, verdict in result["verdicts"].items()}


def _best(result: Data) -> Row:
    best = max(result["strategies"], key=lambda row: row["gain"]["mean"] or 0)
    limits: Row = {key: figure(best["gain"][key]) for key in ("lower", "upper")}
    return {"best strategy": best["label"], "gain": estimate(best["gain"]), **limits}


_RUN, _AUDIT, _COMPARE = (_ranges, _totals), (_violations, _verdicts), (_paying, _best)
