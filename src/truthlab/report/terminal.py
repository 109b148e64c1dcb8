"""Results as terminal tables."""

import io
from collections.abc import Callable, Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from truthlab.report import screening, sentences, strategic
from truthlab.report.sentences import Data, estimate, figure
from truthlab.report.text_table import MOST_ROWS, shortened, table

STYLES = {"violated": "bold red", "verified": "bold green", "not_found": "cyan", "not_applicable": "dim"}


def show(result: Data, console: Console) -> None:
    if result["verb"] not in ("regret", "screen"):  # which have headings of their own
        console.print(Text(sentences.setting(result["scenario"]), style="bold"))
    for block in VIEWS[result["verb"]](result):
        console.print(block)


def as_text(result: Data) -> str:
    text = io.StringIO()
    show(result, Console(file=text, width=110, color_system=None))
    return text.getvalue()


def _run(result: Data) -> Iterator[RenderableType]:
    columns = ("allocations", "reward", "payment", "utility")
    rows = [[agent["name"], *(estimate(agent[key]) for key in columns)] for agent in result["agents"]]
    yield table(("agent", *columns), shortened(rows))
    totals = ("welfare", "revenue", "regret", "revenue_regret")
    yield table((name.replace("_", " ") for name in totals), [[estimate(result[key]) for key in totals]])
    if measures := result["measures"]:
        yield table((name.replace("_", " ") for name in measures), [map(estimate, measures.values())])
        if share := measures.get("found_no_set", {}).get("mean"):
            yield Text(f"In {share:.0%} of the plays no set was shown to suffice, so exploring never ended.")
    if lost := result["lost"]:
        losses = " and ".join(f"{estimate(loss)} of {name}" for name, loss in lost.items())
        yield Text(f"Against all telling the truth, strategic play loses {losses}.")
    yield from strategic.assumptions(result)


def _audit(result: Data) -> Iterator[RenderableType]:
    rows = []
    for name, verdict in result["verdicts"].items():
        finding = sentences.finding(name, verdict)
        details = Text.assemble(finding + "\n" if finding else "", (sentences.scope(verdict), "dim"))
        status = Text(verdict["status"], style=STYLES[verdict["status"]])
        rows.append([name, sentences.claim(verdict), status, details])
    verdicts = table(("property", "claim", "verdict", "finding and scope"), rows, lines=True)
    for column in verdicts.columns[:3]:
        column.no_wrap = True
    yield verdicts

    # Among equally good bids, the one nearest the truth is shown.
    truths = {agent["name"]: agent["type"] for agent in result["agents"]}
    ranked = sorted(
        result["gains"],
        key=lambda row: (row["mean"], row.get("capacity", 0), -abs(row["bid"] - truths[row["agent"]])),
    )
    best = {row["agent"]: row for row in ranked}
    lies = [
        [agent["name"], figure(agent["type"]), figure(agent["truthful_utility"])]
        + [figure(best[agent["name"]][key]) for key in ("bid", "mean", "lower", "upper")]
        for agent in result["agents"]
    ]
    headers = ("agent", sentences.type_word(result["scenario"]), "truthful utility", "best bid tried")
    yield table((*headers, "mean gain", "lower", "upper"), shortened(lies))
    if (rounds := result["influential_rounds"]) is not None:
        yield Text("Influential rounds: " + (", ".join(map(str, rounds)) or "none"))


def _regret(result: Data) -> Iterator[RenderableType]:
    for series in result["series"]:
        exponent = estimate(series["exponent"]["regret"])
        yield Text(f"\n{sentences.mechanism(series)}: the fitted exponent of regret in T is {exponent}")
        rows = [
            [f"{row['rounds']:,}", estimate(row["regret"]), estimate(row["revenue_regret"])]
            + [figure(row[key]) for key in ("lai_robbins", "upper_bound")]
            for row in series["horizons"]
        ]
        yield table(("rounds", "regret", "revenue regret", "Lai-Robbins", "upper bound"), rows)


def _replay(result: Data) -> Iterator[RenderableType]:
    plays, agent, parting = result["plays"], result["agent"], result["first_difference"]
    for play in plays:
        bids = [f"{name} {sentences.bid(bid)}" for name, bid in play["bids"].items()]
        capacity = f"; {agent} states a capacity of {play['capacity']}" if play["capacity"] else ""
        yield Text(f"{play['label']}: bids {', '.join(bids[:MOST_ROWS])}{capacity}")
    rounds = len(plays[0]["rounds"])
    first = max(0, min((parting or 0) - 5, rounds - MOST_ROWS))
    rows = []
    for t in range(first, min(rounds, first + MOST_ROWS)):
        cells = [f"{t + 1}{' <- part' if t + 1 == parting else ''}"]
        for played in (play["rounds"][t] for play in plays):
            numbers = (", ".join(map(figure, played[key])) for key in ("rewards", "prices"))
            cells += [", ".join(played["winners"]), *numbers, figure(played["utility"])]
        rows.append(cells)
    rows = [["..."]] * (first > 0) + rows + [["..."]] * (first + MOST_ROWS < rounds)
    for key in ("settlement", "utility") if any(play["settlement"] for play in plays) else ("utility",):
        label = "total" if key == "utility" else key
        rows.append([label, *(cell for play in plays for cell in ("", "", "", figure(play[key])))])
    headers = [(f"{play['label']}:\nwinner", "reward", "price", f"utility\nof {agent}") for play in plays]
    yield table(("round", *(header for group in headers for header in group)), rows)
    yield Text(sentences.replayed(result))


VIEWS: dict[str, Callable[[Data], Iterator[RenderableType]]] = {
    "run": _run,
    "audit": _audit,
    "compare": strategic.comparison,
    "game": strategic.game,
    "regret": _regret,
    "screen": screening.view,
    "replay": _replay,
}
