"""Comparisons and empirical games as terminal tables, and a game in Gambit's format."""

from collections.abc import Iterator

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from truthlab.report.sentences import Data, estimate, figure
from truthlab.report.text_table import shortened, table


def assumptions(result: Data) -> Iterator[RenderableType]:
    if notes := result["outside_assumptions"]:
        yield Text(f"Outside the assumptions of the survey's guarantees: {'; '.join(notes)}.", style="yellow")


def comparison(result: Data) -> Iterator[RenderableType]:
    scenario, rows = result["scenario"], result["strategies"]
    members = [member["name"] for member in rows[0]["members"]]
    cells = [
        [str(row["rank"]), row["label"], estimate(row["utility"]), estimate(row["gain"])]
        + [figure(row["gain"][key]) for key in ("lower", "upper")]
        + [estimate(row[key]) for key in ("welfare", "revenue")]
        for row in rows
    ]
    headers = ("utility", "gain", "lower", "upper", "effect on welfare", "effect on revenue")
    yield table(("rank", f"strategy of {' + '.join(members)}", *headers), cells)
    if len(members) > 1:
        own = [[row["label"], *(estimate(member["gain"]) for member in row["members"])] for row in rows]
        yield table(("strategy", *(f"gain of {name}" for name in members)), own)
        shared = scenario["compare"]["side_payments"]
        yield Text("The gain is " + ("the members' sum." if shared else "that of the worst-off member."))
    kind = "approximate simultaneous" if result["approximate"] else "simultaneous"
    limits = f"{kind} {100 * scenario['audit']['confidence']:g}% limits"
    yield Text(f"Gains are over the truth, with {limits}. A rank counts the strategies shown to be better.")
    yield from assumptions(result)


def game(result: Data) -> Iterator[RenderableType]:
    agents, rows = result["agents"], result["profiles"]
    cells = [
        [
            *row["strategies"],
            *map(estimate, row["payoffs"]),
            *(figure(row["regret"][k]) for k in ("mean", "lower", "upper")),
        ]
        for row in rows
    ]
    yield table(
        (*agents, *(f"payoff of {name}" for name in agents), "regret", "lower", "upper"), shortened(cells)
    )
    regret = rows[0]["regret"]
    switch = f"{regret['agent']} gains {figure(regret['mean'])} by {regret['to']}"
    findings = {
        "violated": f"All-truthful is no equilibrium: {switch}.",
        "verified": "All-truthful is an equilibrium among these strategies.",
        "not_found": f"No switch from all-truthful was shown to pay; the bound is {figure(regret['upper'])}.",
    }
    yield Text(findings[result["truthful_equilibrium"]])
    mixes = [
        [
            ", ".join(
                f"{label} {chance:.0%}"
                for label, chance in zip(result["strategies"], mix, strict=True)
                if chance
            )
            for mix in each
        ]
        for each in result["equilibria"]
    ]
    kinds = "Equilibria" if result["mixed_equilibria_sought"] else "Pure equilibria"
    yield Text(f"{kinds} of the table of mean payoffs:{'' if mixes else ' none'}")
    if mixes:
        yield table(agents, shortened(mixes))
    yield from assumptions(result)


def as_nfg(result: Data) -> str:
    """Gambit's payoff format, in which the first player's strategy changes fastest."""

    def listed(names: list[str]) -> str:
        return (
            "{ " + " ".join('"' + name.replace("\\", "/").replace('"', '\\"') + '"' for name in names) + " }"
        )

    players, strategies = result["agents"], result["strategies"]
    means = np.array([[payoff["mean"] for payoff in row["payoffs"]] for row in result["profiles"]])
    order = np.arange(len(means)).reshape([len(strategies)] * len(players)).ravel(order="F")
    lines = [" ".join(np.format_float_positional(x, trim="0") for x in row) for row in means[order]]
    head = f'NFG 1 R "truthlab" {listed(players)} {{ {" ".join([listed(strategies)] * len(players))} }}'
    return "\n".join([head, "", *lines, ""])
