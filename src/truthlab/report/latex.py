"""Tables and sentences as LaTeX that needs only the packages of a base installation."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from truthlab.report.blocks import LONG_WORD, Block, Cell, Heading, Sentence, Tabular

MOST_ROWS = 500
PAGE_ROWS = 30  # lines of a plain tabular, which unlike a longtable fits in a float
LINE = 110  # characters of a table, at its size
MARGIN = 3  # between columns
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,longtable}
% pdfLaTeX lacks most scripts. With an engine and a font that have them, print #1 in place of #2.
\providecommand{\nonlatin}[2]{#2}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}
\raggedright
"""
SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # which a row's end would take for its own
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "-": "-{}",  # no dashes out of two
    "±": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MINUS SIGN}": "$-$",
    "\N{NO-BREAK SPACE}": "~",
}
GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
SYMBOLS |= {chr(0x3B1 + place): f"$\\{name}$" for place, name in enumerate(GREEK.split())}
SYMBOLS |= {
    unicodedata.lookup(f"GREEK CAPITAL LETTER {name.replace('Lambda', 'Lamda')}"): f"$\\{name}$"
    for name in ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")
}
SYMBOLS |= {char: char for char in "ßæÆœŒøØłŁ…\u2013\u2014\u2018\u2019\u201c\u201d"}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def document(title: str, blocks: Iterable[Block], agents: Sequence[str]) -> bytes:
    """An agent whose name pdfLaTeX cannot print goes by its place among `agents`."""
    places = {name: n for n, name in enumerate(agents, 1) if "\\nonlatin" in escaped(name)}
    unprintable = re.compile("|".join(map(re.escape, sorted(places, key=len, reverse=True))) or "(?!)")

    def by_place(text: str) -> str:
        return unprintable.sub(lambda name: f"agent\N{NO-BREAK SPACE}#{places[name[0]]}", text)

    def with_name(place: re.Match[str]) -> str:
        name = "".join(_character(char) or char for char in "".join(agents[int(place[1]) - 1 :][:1]))
        return f"\\nonlatin{{{name}}}{{{place[0]}}}"

    body = [f"\\section*{{{_breakable(by_place(title))}}}"]
    body += [part for block in blocks for part in _block(_reworded(block, by_place))]
    text = re.sub(r"agent~\\#(\d+)", with_name, "\n\n".join(body))
    return f"{PREAMBLE}{text}\n\\end{{document}}\n".encode()


def _reworded(block: Block, reword: Callable[[str], str]) -> Block:
    if not isinstance(block, Tabular):
        return block._replace(text=reword(block.text))
    rows = [[Cell(reword(cell.text), reword(cell.note)) for cell in row] for row in block.cells(MOST_ROWS)]
    return Tabular(list(map(reword, block.headers)), rows)


def escaped(text: str) -> str:
    text = re.sub(r"(?:^|(?<=[\s(=]))-(?=\d| \S)", "\N{MINUS SIGN}", unicodedata.normalize("NFC", text))
    written = []
    for known, run in itertools.groupby(text, lambda char: _character(char) is not None):
        chars = "".join(run)
        codes = " ".join(f"U+{ord(char):04X}" for char in chars)
        written.append(
            "".join(map(str, map(_character, chars))) if known else f"\\nonlatin{{{chars}}}{{{codes}}}"
        )
    return re.sub(r"-\{\}(?!-)", "-", "".join(written)).replace("$<$- ", r"$\leftarrow$ ")


def _character(char: str) -> str | None:
    if char in SYMBOLS or char.isascii():
        return SYMBOLS.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    accented = letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS
    return f"\\{ACCENTS[marks[0]]}{{{letter}}}" if accented else None


def _breakable(text: str) -> str:
    """Escaped, with places at which a line can break within each long word."""
    pieces = [""]
    for word in re.split(r"( )", text):
        is_long = len(word) > LONG_WORD and "\N{NO-BREAK SPACE}" not in word
        first, *rest = re.findall(r".{0,11}[_(]|.{1,12}", word) if is_long else [word]
        pieces[-1:] = [pieces[-1] + first, *rest]
    return r"\penalty500{}".join(map(escaped, pieces))


def _block(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"\\subsection*{{{_breakable(block.text)}}}"
    elif isinstance(block, Sentence):
        text = _breakable(block.text)
        yield f"\\textbf{{{text}}}\\nopagebreak" if block.tone == "caption" else text
    elif isinstance(block, Tabular):
        yield from (_table(block, columns) for columns in _parts(block))


def _parts(table: Tabular) -> list[list[int]]:
    """The columns of each part of a table. One that is too wide for a page repeats its first in each."""
    least, parts = [width + MARGIN for width in table.widths(len(table.rows))[0]], [[0]]
    for place in range(1, len(least)):
        if sum(least[each] for each in parts[-1]) + least[place] > LINE:
            parts.append([0])
        parts[-1].append(place)
    return parts


def _table(table: Tabular, columns: Sequence[int]) -> str:
    head, body = [Cell(header) for header in table.headers], table.cells(len(table.rows))
    head, *body = ([row[place] for place in columns] for row in (head, *body))
    least, most = ([widths[place] + MARGIN for place in columns] for widths in table.widths(len(table.rows)))
    lines = sum(max(len(_lines(cell)) for cell in row) for row in body)
    wraps = sum(most) > LINE or lines > len(body)
    layout = "l" * len(columns)
    if wraps:
        spare = min(1.0, (LINE - sum(least)) / max(1, sum(most) - sum(least)))
        widths = [low + spare * (high - low) for low, high in zip(least, most, strict=True)]
        shares = (int(1000 * width / LINE) / 1000 for width in widths)
        layout = "".join(rf">{{\raggedright}}p{{\dimexpr{share}\linewidth-2\tabcolsep}}" for share in shares)
        lines *= 2
    kind = "tabular" if lines <= PAGE_ROWS else "longtable"
    rows = [" & ".join(_cell(cell, wraps) for cell in row) + r" \tabularnewline" for row in (head, *body)]
    top = [r"\hline", rows[0], r"\hline" + r"\endhead" * (kind == "longtable")]
    start = rf"{{\footnotesize\setlength{{\tabcolsep}}{{4pt}}\begin{{{kind}}}{{{layout}}}"
    return "\n".join([start, *top, *rows[1:], r"\hline", rf"\end{{{kind}}}}}"])


def _lines(cell: Cell) -> list[str]:
    return [line for line in (*cell.text.split("\n"), cell.note) if line] or [""]


def _cell(cell: Cell, wraps: bool) -> str:
    return r" \newline ".join(map(_breakable if wraps else escaped, _lines(cell)))
