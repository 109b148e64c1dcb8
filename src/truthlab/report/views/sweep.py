"""A sweep: where its figures peak, and a row for each point."""

from collections.abc import Iterator

from truthlab.report import requirements, sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import TOTALS, Data, counted, estimate, figure
from truthlab.report.views.notes import assumptions, status
from truthlab.report.views.strategic import best_shown

MOST_CURES = 3
PAIRED = "Changes are paired: all points have the same draws. A figure after ± is one standard error."
Row = dict[str, str | Cell]


def view(result: Data) -> Iterator[Block]:
    keys, points = result["sweep"]["keys"], result["sweep"]["points"]
    answer = {"run": _ranges, "audit": _violations, "compare": _paying}[result["verb"]]
    summary = {"run": _totals, "audit": _verdicts, "compare": _best}[result["verb"]]
    labels = sentences.point_labels(result)
    names = labels or [sentences.point(point["values"]) for point in points]
    results = {f"point {n + 1} ({names[n]})": point["result"] for n, point in enumerate(points)}
    yield from answer(results)
    yield from _choice(result, [*results])
    if result["verb"] != "run":
        yield Sentence(
            "The error rate is shared among the points, so the confidence holds for all together.", "aside"
        )
    yield from assumptions(*results.values())

    rows: list[Row] = []
    for n, point in enumerate(points):
        head = {"point": str(n + 1)} | ({"label": labels[n]} if labels else {})
        values = {key: sentences.swept(point["values"][key]) for key in keys}
        figures = {key.replace("_", " "): cell for key, cell in summary(point["result"]).items()}
        rows.append({**head, **values, **figures})
    yield Heading("Every point")
    yield Tabular.of(rows, "-")
    if "change" in points[0] and len(points) > 1:
        yield Heading("Under the truth, beside the first point")
        yield Tabular.of([{"point": f"{n + 1}", **_beside(point)} for n, point in enumerate(points)], "-")
        drawn = " They are of one market drawn from the ranges." * ("worst" in points[0]["result"])
        yield Sentence(f"{PAIRED}{drawn}", "aside")


def _beside(point: Data) -> Row:
    row: Row = {}
    for key in ("welfare", "revenue"):
        row |= {key: estimate(point[key]), f"change in {key}": estimate(point["change"][key])}
    if lie := point.get("best_lie"):
        row |= {
            "best lie": f"{lie['agent']} bids {sentences.brief(lie['bid'])}",
            "its gain": estimate(lie["gain"]),
        }
    return row


def _choice(result: Data, names: list[str]) -> Iterator[Sentence]:
    """Which points pass, and what the best of them gives up."""
    sweep, key = result["sweep"], result["scenario"]["sweep"].get("choose")
    if key and sweep["chosen"] is None:
        yield Sentence("No point passes stochastic_ic, so none is chosen.", "warning")
    elif key:
        fresh = sweep["confirmed"]
        change = f", a change of {estimate(fresh['change'][key])} from point 1" * bool(sweep["chosen"])
        best = f"Of the points that pass stochastic_ic, {names[sweep['chosen']]} has the most {key}"
        yield Sentence(f"{best}. On fresh draws it is {estimate(fresh[key])}{change}.", "answer")
    elif "stochastic_ic" in sweep["points"][0]["result"].get("verdicts", ()):
        passing = requirements.passing(sweep["points"])
        for n in passing[:MOST_CURES] if 0 not in passing else ():
            point, first = sweep["points"][n], sweep["points"][0]
            changes = " and ".join(_change(key, each, first[key]) for key, each in point["change"].items())
            verdict = point["result"]["verdicts"]["stochastic_ic"]
            beyond = " by more than the tolerance" * bool(verdict["within_tolerance"])
            passes = f"At {names[n]}, no lie was found to pay{beyond} on average"
            yield Sentence(f"{passes}. Against point 1 it changes {changes}.")


def _change(key: str, change: Data, first: Data) -> str:
    share = f" ({sentences.percent(change['mean'] / first['mean'], 2)})" if first["mean"] > 0 else ""
    return f"{key} by {estimate(change)}{share}"


def totals(run: Data) -> dict[str, Data]:
    """A run's estimates, and the standard deviation of its revenue between plays."""
    spread = {"mean": (run.get("spread") or {}).get("revenue"), "stderr": None}
    return {key: run[key] for key in TOTALS} | {"revenue_spread": spread}


def _ranges(results: dict[str, Data]) -> Iterator[Sentence]:
    names = {key: f"Mean {key}" for key in ("welfare", "revenue", "regret")}
    names["revenue_spread"] = "The spread of revenue, which is its standard deviation between plays,"
    for key, name in names.items():
        figures = {where: totals(each)[key] for where, each in results.items()}
        if known := {where: each for where, each in figures.items() if each["mean"] is not None}:
            low, high = (end(known, key=lambda where: known[where]["mean"]) for end in (min, max))
            span = f"runs from {estimate(known[low])} at {low} to {estimate(known[high])} at {high}"
            span = f"is {figure(known[low]['mean'])} at every point" if low == high else span
            yield Sentence(f"{name} {span}.", "answer" if key == "welfare" else "")


def _violations(results: dict[str, Data]) -> Iterator[Sentence]:
    violated: dict[str, dict[str, Data]] = {}
    for where, each in results.items():
        for name, verdict in each["verdicts"].items():
            if verdict["status"] == "violated":
                violated.setdefault(name, {})[where] = verdict
    lies = [(name, where) for name in violated if sentences.is_of_lies(name) for where in violated[name]]
    paying = {where for _, where in lies}
    on_average = {where for name, where in lies if sentences.subject(name).on_average}
    more = f", on some rewards. It was shown to pay on average at {len(on_average) or 'none'} of them"
    yield _tally(len(paying), len(results), more * (on_average != paying))
    undecided = {
        where: verdict["to_decide"]
        for where, each in results.items()
        for verdict in each["verdicts"].values()
        if verdict["status"] == "undecided"
    }
    for where, advice in [*undecided.items()][:1]:
        some = f"Some verdict is undecided at {counted(len(undecided), 'point')}"
        yield Sentence(f"{some}. At {where}, {advice['reason']}. {advice['cure']}", "warning")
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


def _tally(paying: int, points: int, more: str = "") -> Sentence:
    some = f"A lie was shown to pay at {paying:,} of {counted(points, 'point')}{more}."
    return Sentence(some if paying else "No lie that was tried was shown to pay, at any point.", "answer")


def _totals(result: Data) -> Row:
    return {key: estimate(each) for key, each in totals(result).items()}


def _verdicts(result: Data) -> Row:
    def cell(verdict: Data) -> Cell:
        size = estimate({"mean": verdict["gain"], "stderr": verdict["stderr"]})
        size = f"by {size}" if verdict["status"] == "violated" else f"measured {size}"
        shown = verdict["gain"] and (verdict["status"] == "violated" or verdict["best_lie"])
        return status(verdict, size if shown else "")

    return {name: cell(verdict) for name, verdict in result["verdicts"].items()}


def _best(result: Data) -> Row:
    best = max(result["strategies"], key=lambda row: row["gain"]["mean"] or 0)
    ends: Row = {key: figure(best["gain"][key]) for key in ("lower", "upper")}
    return {"best strategy": best["label"], "gain": estimate(best["gain"]), **ends}
