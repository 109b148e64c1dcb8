"""Results on the terminal."""

import io

from rich.console import Console, RenderableType
from rich.text import Text

from truthlab.report import views
from truthlab.report.blocks import Block, Cell, Code, Heading, Tabular
from truthlab.report.sentences import Data
from truthlab.report.text_table import table
from truthlab.report.views.decision import BESIDE_THE_FILES, Invocation

MOST_ROWS = 45
STYLES = {
    **dict.fromkeys(("answer", "caption", "marked", "total"), "bold"),
    **dict.fromkeys(("aside", "not_applicable"), "dim"),
    **dict.fromkeys(("warning", "undecided"), "yellow"),
    "violated": "bold red",
    "verified": "bold green",
    "not_found": "cyan",
}


def show(result: Data, console: Console, invocation: Invocation = BESIDE_THE_FILES) -> None:
    console.print(Text(views.title(result), style="underline"))
    for block in views.view(result, invocation):
        console.print(_render(block), soft_wrap=isinstance(block, Code))  # a command has to stay on one line


def as_text(result: Data) -> str:
    text = io.StringIO()
    show(result, Console(file=text, width=110, color_system=None))
    return text.getvalue()


def _render(block: Block) -> RenderableType:
    if isinstance(block, Heading):
        return Text(f"\n{block.text}", style="bold")
    if isinstance(block, Code):
        return Text(f"  {block.text}", style="cyan")
    if not isinstance(block, Tabular):
        return Text(block.text, style=STYLES.get(getattr(block, "tone", ""), ""))
    rows = block.cells(MOST_ROWS)
    made = table(block.headers, ([_cell(cell) for cell in row] for row in rows), lines=block.prose)
    for place, column in enumerate(made.columns[:-1] if block.prose else ()):
        texts = (block.headers[place], *(row[place].text for row in rows))
        column.width = max(*map(len, texts), *(min(len(row[place].note), 22) for row in rows))
    return made


def _cell(cell: Cell) -> Text:
    note = ("\n" if cell.text and cell.note else "") + cell.note
    return Text.assemble((cell.text, STYLES.get(cell.tone, "")), (note, "dim"))
