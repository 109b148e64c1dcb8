"""Names in plots: short, told apart, and in a font that has their script."""

import contextlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from rich.cells import cell_len

from truthlab.report.blocks import Block, Tabular

OWN_FONT = "DejaVu Sans"  # which comes with Matplotlib
NARROW, WIDE = 22, 40  # characters of a label


def labels(names: Iterable[str], width: int = WIDE) -> dict[str, str]:
    """A label for each name, and no two alike. Where nothing else helps, it has the name's place."""
    places = {name: place for place, name in enumerate(dict.fromkeys(names), 1)}
    drawn = {name: short(name, width) for name in places if all(map(_font_of, name))}
    for alike in _alike(drawn):
        parting = len(os.path.commonprefix(alike))  # noqa: RUF071
        drawn |= {name: _around(name, parting, width) for name in alike}
    for alike in _alike(drawn):
        drawn |= {name: f"{short(drawn[name], width - 4)} #{places[name]}" for name in alike}
    return {name: drawn.get(name, f"#{place}") for name, place in places.items()}


def of_agents(scenario: dict[str, list[dict[str, str]]], width: int = WIDE) -> dict[str, str]:
    return labels((agent["name"] for agent in scenario["agents"]), width)


def key(agents: list[str]) -> list[Block]:
    """Whom the numbers in labels stand for."""
    both = labels(agents, NARROW), labels(agents, WIDE)
    rows = [
        [f"#{n}", name]
        for n, name in enumerate(agents, 1)
        if any(each[name] != name and each[name].endswith(f"#{n}") for each in both)
    ]
    return [Tabular(("number in the plots", "agent"), rows)] if rows else []


def short(name: str, width: int = WIDE) -> str:
    """Cut in the middle, since names that start alike tend to differ at the end."""
    if cell_len(name) <= width:
        return name
    half = max(1, (_fitting(name, width) - 1) // 2)
    return f"{name[:half]}…{name[-half:]}"


def give_fonts(drawn: Artist) -> None:
    """Add to each text's font those that have the characters which it lacks."""
    for text in drawn.findobj(Text):
        if others := sorted({_font_of(char) or OWN_FONT for char in text.get_text()} - {OWN_FONT}):
            text.set_fontfamily([*text.get_fontfamily(), *others])


def _fitting(name: str, width: int) -> int:
    """About how many of its characters fit. Those of some scripts are twice as wide."""
    return width * len(name) // max(1, cell_len(name))


def _around(name: str, place: int, width: int) -> str:
    room = _fitting(name, width)
    head, start = room // 3, max(0, place - room // 4)
    kept = name if start <= head else f"{name[:head]}…{name[start:]}"
    return kept if len(kept) <= room else kept[: room - 1] + "…"


def _alike(found: dict[str, str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name, label in found.items():
        groups.setdefault(label, []).append(name)
    return [names for names in groups.values() if len(names) > 1]


@cache
def _font_of(char: str) -> str | None:
    if char.isascii() or not cell_len(char) or _has(font_manager.findfont(OWN_FONT), char):
        return OWN_FONT
    return next((font.name for font in _installed() if _has(font.fname, char)), None)


def _has(file: str, char: str) -> bool:
    return Path(file).is_file() and bool(FT2Font(str(file)).get_char_index(ord(char)))


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Upright fonts, sans-serif first. Matplotlib's own list lacks any installed since its first use."""
    fonts = font_manager.fontManager
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in fonts.ttflist}:
        with contextlib.suppress(OSError, RuntimeError):  # one that it cannot use, such as a bitmap font
            fonts.addfont(file)
    upright = (f for f in fonts.ttflist if f.style == "normal" and not f.name.startswith("Last Resort"))
    return sorted(upright, key=lambda font: ("Sans" not in font.name, font.name, font.fname))
