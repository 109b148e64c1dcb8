"""The page that sets every mechanism's claims beside the audit's findings."""

from truthlab.report import sentences
from truthlab.report.sentences import Data

INTRODUCTION = """\
# Claims and findings

`truthlab claims > docs/claims.md` writes this page. Each row is a sampled audit of a small market:
{trial}. The audit never reads a claim.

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
        for row in rows:
            mechanism, rewards = row["scenario"]["mechanism"], row["scenario"]["rewards"]
            setting = [sentences.part(mechanism[key]) for key in ("allocation", "payment")]
            setting[0] += (
                f", {rounds} rounds" if (rounds := row["scenario"]["rounds"]) != trial["rounds"] else ""
            )
            clicks = ", independent" if rewards["clicks"] == "independent" else ""
            setting.append(f"{rewards['distribution']['name']} by {rewards['indexing']}{clicks}")
            cells = [CELLS[each["claim"], each["violated"]] for each in row["properties"].values()]
            lines.append(_row(setting + cells))
        lines.append("")
    return "\n".join(lines)


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"
