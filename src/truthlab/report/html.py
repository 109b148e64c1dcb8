"""Results as HTML: a page that needs no other file, or a fragment for a notebook."""

import base64
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import jinja2
from markupsafe import Markup
from rich.cells import cell_len

from truthlab.report import sentences, views
from truthlab.report.blocks import LONG_WORD, Block, Tabular
from truthlab.report.sentences import Data
from truthlab.report.views import appendix

MOST_ROWS = 500
MOST_NOTEBOOK_ROWS = 45
ROOMS = (*range(14, 66, 3), 1000)
RIGHT_TO_LEFT = frozenset({"R", "AL", "AN", "RLE", "RLO", "RLI"})
EXPONENT = r"\d[\d.]{0,16}e[-+]\d{1,3}"  # a browser would break the line after its sign
Image = tuple[str, bytes, float]  # a title, a PNG, and its width in inches


def page(result: Data, images: list[Image], key: list[Block], replayed: Data | None) -> str:
    """`key` explains the labels in the `images`."""
    closing = [*key, *appendix.view(result, replayed)]
    return _render("page.html", result, images=images, closing=closing, most_rows=MOST_ROWS)


def fragment(result: Data) -> str:
    return _render("fragment.html", result, most_rows=MOST_NOTEBOOK_ROWS)


def _render(name: str, result: Data, **more: object) -> str:
    shown = {"verb": result["verb"], "title": views.title(result), "blocks": views.view(result)}
    return _TEMPLATES.get_template(name).render(shown | more, text=_escaper(result), rooms=ROOMS)


def _escaper(result: Data) -> Callable[[str], Markup]:
    """It also keeps each number on one line, and each right-to-left name from reordering its sentence."""
    texts = _texts([each["scenario"] for each in (result, *sentences.results(result))])
    names = {text for text in texts if RIGHT_TO_LEFT.intersection(map(unicodedata.bidirectional, text))}
    pattern = re.compile(f"({'|'.join([*map(re.escape, sorted(names, key=len, reverse=True)), EXPONENT])})")

    def isolated(part: str) -> Markup:
        return Markup("<bdi>%s</bdi>" if part in names else '<bdi class="number">%s</bdi>') % part

    return lambda text: Markup().join(isolated(x) if n % 2 else x for n, x in enumerate(pattern.split(text)))


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _texts(item)
    elif isinstance(data, str) and not data.isascii():
        yield data


def _room(table: Tabular, most_rows: int) -> int:
    """The width in ems below which its rows are laid out as cards. The style sheet knows each step."""
    needed = sum(0.52 * width + 1.2 for width in table.widths(most_rows)[0])
    return next((step for step in ROOMS if step >= needed), ROOMS[-1])


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("truthlab.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
_TEMPLATES.filters["room"] = _room
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()
_TEMPLATES.tests["long"] = lambda text: any(cell_len(word) > LONG_WORD for word in text.split())
