"""What a job read from its data files."""

from collections.abc import Iterator
from pathlib import PurePath

from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, figure, results


def view(result: Data) -> Iterator[Block]:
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
