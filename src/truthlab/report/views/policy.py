"""A small exact policy as a table that can be checked by hand."""

from collections.abc import Iterator

from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, figure


def policy(shown: Data, agent: str, name: str) -> Iterator[Block]:
    if not shown["table"]:
        return
    yield Heading(f"Where the best policy of {agent} lies ({name})")
    rows = [
        [str(row["round"]), row["after"] or "at the start", figure(row["chance"]), figure(row["action"])]
        for row in shown["table"]
    ]
    yield Tabular(("round", "history", "chance", f"its {shown['of']}"), rows)
    yield Sentence(
        "A history lists each earlier round's winner and the reward that the mechanism was told. It stands "
        "for all that leave the mechanism in the same state, and the chance is that of reaching that state. "
        f"In all other states {agent} tells the truth.",
        "aside",
    )
