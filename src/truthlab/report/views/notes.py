"""The blocks that several kinds of result show."""

from collections.abc import Iterator
from pathlib import PurePath

from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, figure, results

ERRORS = Sentence("Figures are means, ± one standard error where they were sampled.", "aside")
TOLERANCE = {True: "within tolerance", False: "beyond tolerance", None: ""}


def assumptions(*points: Data) -> Iterator[Block]:
    if notes := dict.fromkeys(note for each in points for note in each.get("outside_assumptions", ())):
        yield Sentence(f"Outside the assumptions of the survey's guarantees: {'; '.join(notes)}.", "warning")


def status(verdict: Data, note: str = "") -> Cell:
    notes = filter(None, (note, TOLERANCE[verdict["within_tolerance"]]))
    return Cell(verdict["status"], ", ".join(notes), verdict["status"])


def policy(found: Data, name: str) -> Iterator[Block]:
    """A small exact policy, as a table that can be checked by hand."""
    if not (table := (found.get("policy") or {}).get("table")):
        return
    yield Heading(f"Where the best policy of {found['agent']} lies ({name})")
    rows = [
        [str(row["round"]), row["after"] or "at the start", figure(row["chance"]), figure(row["action"])]
        for row in table
    ]
    yield Tabular(("round", "history", "chance", f"its {found['policy']['of']}"), rows)
    yield Sentence(
        "A history lists each earlier round's winner and the reward that the mechanism was told. It stands "
        "for all that leave the mechanism in the same state, and the chance is that of reaching that state. "
        f"In all other states {found['agent']} tells the truth.",
        "aside",
    )


def data_read(result: Data) -> Iterator[Block]:
    if not (accounts := [each["data"] for each in results(result) if "data" in each]):
        return
    yield Heading("What was read")
    for text in dict.fromkeys(_rows(file) for account in accounts for file in account["files"]):
        yield Sentence(text)
    for note in dict.fromkeys(note for account in accounts for note in account["notes"]):
        yield Sentence(note, "warning")
    agents = accounts[0]["agents"]
    if any(account["agents"] != agents for account in accounts):
        yield Sentence("Each point's counts and means are in result.json.", "aside")
    elif agents:
        rows = [[agent["name"], f"{agent['count']:,}", figure(agent["mean"])] for agent in agents]
        yield Tabular(("agent", "observations", "mean reward"), rows)


def _rows(file: Data) -> str:
    name = PurePath(file["file"]).name if file["file"] else "The data frame"
    left_out = file["rows_left_out"]
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
    rest = f"{sum(left_out.values()):,} left out ({reasons})" if left_out else "none left out"
    return f"{name}: {counted(file['rows_used'], 'row')} used, and {rest}."
