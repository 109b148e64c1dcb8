"""The page that sets every mechanism's claims beside the audit's findings."""

from truthlab.report import sentences
from truthlab.report.sentences import Data

INTRODUCTION = """\
# Claims and findings

`truthlab claims > docs/studies/claims.md` writes this page. Each setting is a sampled audit of a small
market: {trial}. A row stands for every combination of what it lists.
Rewards are Bernoulli unless it says otherwise. The audit never reads a claim.

| Cell | Claim | Finding |
|---|---|---|
| holds | It holds | No violation found, which is not a proof |
| fails | It fails in some market | Violated here |
| open: clean, open: fails | None | No violation found; violated |
| **NOT CAUGHT** | It fails in some market | No violation found in this one |
| **REFUTED** | It holds | Violated |
"""
CELLS = {
    (True, False): "holds",
    (False, True): "fails",
    (None, False): "open: clean",
    (None, True): "open: fails",
    (False, False): "**NOT CAUGHT**",
    (True, True): "**REFUTED**",
}


def markdown(findings: dict[str, list[Data]], trial: Data) -> str:
    """`findings` holds the rows of each allocation rule, and `trial` the size of their audits."""
    audit = trial["audit"]
    size = f"{trial['rounds']} rounds, {trial['realizations']} realizations, "
    size += f"{len(audit['agents'])} audited agents and {audit['profiles'] + 1} profiles"
    lines = [INTRODUCTION.format(trial=size)]
    for rule, rows in findings.items():
        headers = ["Allocation", "Payment", "Rewards", *(f"`{name}`" for name in rows[0]["properties"])]
        lines += [f"## `{rule}`", "", _row(headers), _row(["---"] * len(headers))]
        lines += [*map(_row, _merged([_cells(row, trial) for row in rows])), ""]
    return "\n".join(lines)


def _cells(row: Data, trial: Data) -> list[str]:
    scenario, rewards = row["scenario"], row["scenario"]["rewards"]
    rule, payment = (sentences.part(scenario["mechanism"][key]) for key in ("allocation", "payment"))
    rule += f", {scenario['rounds']} rounds" * (scenario["rounds"] != trial["rounds"])
    drawn = f"{rewards['distribution']['name']} " * (rewards["distribution"]["name"] != "bernoulli")
    drawn += f"by {rewards['indexing']}" + " (independent)" * (rewards["clicks"] == "independent")
    return [rule, payment, drawn, *(CELLS[x["claim"], x["violated"]] for x in row["properties"].values())]


def _merged(rows: list[list[str]]) -> list[list[str]]:
    """Rows that differ in one part of their setting alone become one, which lists its values."""
    for column in (2, 1, 0):
        alike: dict[tuple[str, ...], list[str]] = {}
        for row in rows:
            alike.setdefault((*row[:column], *row[column + 1 :]), []).append(row[column])
        rows = [[*rest[:column], "; ".join(values), *rest[column:]] for rest, values in alike.items()]
    return rows


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"
