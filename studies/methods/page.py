"""Writes a study's tables and figure into docs/studies."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

PAGES = Path(__file__).resolve().parents[2] / "docs" / "studies"

Row = Mapping[str, object]


def publish(study: str, figure: Figure | None, **tables: Iterable[Row]) -> None:
    page = PAGES / f"{study}.md"
    text = page.read_text(encoding="utf-8")
    for name, rows in tables.items():
        text = with_table(text, name, rows)
    page.write_text(text, encoding="utf-8")
    print(f"Wrote {page}")
    if figure is None:
        return

    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=130)
    # A palette makes the file a third of the size.
    Image.open(drawn).convert("RGB").quantize(256).save(page.with_suffix(".png"), optimize=True)


def with_table(text: str, name: str, rows: Iterable[Row]) -> str:
    """Replace what lies between `<!-- name -->` and `<!-- /name -->`. The rows' keys are the headings."""
    rows = list(rows)
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    text, found = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n\n{table}\n{end}", text, flags=re.DOTALL)
    if found != 1:
        raise ValueError(f"the page needs one pair of {start} and {end}")
    return text


def listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)
