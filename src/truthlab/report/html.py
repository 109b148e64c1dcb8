"""Results as HTML: a page that needs no other file, or a fragment for a notebook."""

import base64
from functools import cache
from typing import NamedTuple

import jinja2
from rich.cells import cell_len

from truthlab.report import views
from truthlab.report.blocks import LONG_WORD, Tabular
from truthlab.report.direction import isolating
from truthlab.report.sentences import Data
from truthlab.report.views import appendix

MOST_ROWS = 500
MOST_NOTEBOOK_ROWS = 45
ROOMS = (*range(14, 66, 3), 1000)


class Image(NamedTuple):
    title: str
    png: bytes
    inches: float  # wide

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


def page(result: Data, images: list[Image], replayed: Data | None) -> str:
    closing = [*appendix.witness(result, replayed), *appendix.words(result), *appendix.reproduction(result)]
    return _render("page.html", result, images=images, closing=closing, most_rows=MOST_ROWS)


def fragment(result: Data) -> str:
    return _render("fragment.html", result, most_rows=MOST_NOTEBOOK_ROWS)


def _render(name: str, result: Data, **more: object) -> str:
    shown = {"verb": result["verb"], "title": views.title(result), "blocks": views.view(result)}
    return _templates().get_template(name).render(shown | more, text=isolating(result))


def _room(table: Tabular, most_rows: int) -> int:
    """The width in ems below which its rows are laid out as cards. The style sheet knows each step."""
    needed = sum(0.52 * width + 1.2 for width in table.widths(most_rows)[0])
    return next((step for step in ROOMS if step >= needed), ROOMS[-1])


def _has_long_word(text: str) -> bool:
    return any(cell_len(word) > LONG_WORD for word in text.split())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("truthlab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["room"] = _room
    templates.tests["long"] = _has_long_word
    templates.globals["rooms"] = ROOMS
    return templates
