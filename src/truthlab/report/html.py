"""Results as HTML: a page that needs no other file, or a fragment for a notebook."""

import base64
from functools import cache
from typing import NamedTuple

import jinja2

from truthlab.report import views
from truthlab.report.sentences import Data
from truthlab.report.views import appendix

MOST_ROWS = 500
MOST_NOTEBOOK_ROWS = 45


class Image(NamedTuple):
    title: str
    png: bytes
    inches: float  # wide

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


def page(result: Data, images: list[Image], replayed: Data | None) -> str:
    closing = [*appendix.witness(result, replayed), *appendix.reproduction(result)]
    return _render("page.html", result, images=images, closing=closing, most_rows=MOST_ROWS)


def fragment(result: Data) -> str:
    return _render("fragment.html", result, most_rows=MOST_NOTEBOOK_ROWS)


def _render(name: str, result: Data, **more: object) -> str:
    shown = {"verb": result["verb"], "title": views.title(result), "blocks": views.view(result)}
    return _templates().get_template(name).render(shown | more)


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
    return templates
