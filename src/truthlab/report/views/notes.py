"""The blocks that several kinds of result show."""

from collections.abc import Iterator

from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, figure

ERRORS = Sentence("Figures are means, ± one standard error where they were sampled.", "aside")
TOLERANCE = {True: "within tolerance", False: "beyond tolerance", None: ""}


def assumptions(*results: Data) -> Iterator[Block]:
    if notes := dict.fromkeys(note for each in results for note in each.get("outside_assumptions", ())):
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
