"""Tables and sentences as LaTeX that needs only the packages of a base installation."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular

MOST_ROWS = 500
PAGE_ROWS = 30  # lines of a plain tabular, which unlike a longtable fits in a float
LINE = 110  # characters of a table, at its size
MARGIN = 3  # between columns
PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{array,longtable}
% pdfLaTeX lacks most scripts. With an engine and a font that have them, print #1 in place of #2.
\providecommand{\nonlatin}[2]{#2}
\renewcommand{\_}{\textunderscore\hspace{0pt}} % so that a long name can break there
\setlength{\parskip}{1ex}
\interlinepenalty=10000 % so that a caption goes to the next page whole, with its table
\begin{document}
\raggedright
"""
COLUMN = r">{\raggedright\exhyphenpenalty=10000\hspace{0pt}}p{\dimexpr%.3f\linewidth-2\tabcolsep}"
NEW_LINE = r" \newline\hspace{0pt}"  # TeX hyphenates only a word that follows a space
UNBROKEN = r"[A-Za-z]{16}|[^\s_]{1,50}"  # TeX hyphenates a long run of letters
# The letters and signs that pdfLaTeX reads as they are typed.
LATIN = r"\x00-\x7f¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț€…™\u2013\u2014\u2018\u2019\u201c\u201d"
GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # which a row's end would take for its own
    **{chr(0x3B1 + place): f"$\\{name}$" for place, name in enumerate(GREEK.split())},
    **{char: f"$\\{GREEK.split()[ord(char) - 0x391].title()}$" for char in "ΓΔΘΛΞΠΣΨΩ"},
    "Φ": r"$\Phi$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "\N{MINUS SIGN}": "$-$",
}
UNPRINTABLE = re.compile(f"[^{LATIN}{re.escape(''.join(SYMBOLS))}]+")


def document(title: str, blocks: Iterable[Block], agents: Sequence[str]) -> bytes:
    """An agent whose name pdfLaTeX cannot print goes by its place among `agents`."""
    places = {name: n for n, name in enumerate(agents, 1) if r"\nonlatin" in escaped(name)}
    names = re.compile(f"({'|'.join(map(re.escape, sorted(places, key=len, reverse=True))) or '(?!)'})")

    def write(text: str) -> str:
        return "".join(
            rf"\nonlatin{{{_symbols(part)}}}{{agent~\#{places[part]}}}" if part in places else escaped(part)
            for part in names.split(text)
        )

    body = [rf"\section*{{{write(title)}}}"]
    for block in blocks:
        if isinstance(block, Heading):
            body.append(rf"\subsection*{{{write(block.text)}}}")
        elif isinstance(block, Sentence):
            text = write(block.text)
            body.append(rf"\textbf{{{text}}}\nopagebreak" if block.tone == "caption" else text)
        elif isinstance(block, Tabular):
            body += _tables(block, write)
    return (PREAMBLE + "\n\n".join(body) + "\n\\end{document}\n").encode()


def escaped(text: str) -> str:
    def by_code(run: re.Match[str]) -> str:
        return rf"\nonlatin{{{run[0]}}}{{{' '.join(f'U+{ord(char):04X}' for char in run[0])}}}"

    text = re.sub(r"(?:^|(?<=[\s(=]))-(?=\d| \S)", "\N{MINUS SIGN}", unicodedata.normalize("NFC", text))
    return UNPRINTABLE.sub(by_code, _symbols(text)).replace("<- ", r"$\leftarrow$ ")


def _symbols(text: str) -> str:
    """A doubled sign is parted, or TeX would set it as a dash or a quotation mark."""
    return re.sub(r"([-<>,'])(?=\1)", r"\1{}", text.translate(str.maketrans(SYMBOLS)))


def _tables(table: Tabular, write: Callable[[str], str]) -> Iterator[str]:
    """Without empty columns. One that is too wide for a page comes in parts, each with its first column."""
    rows = [[Cell(header) for header in table.headers], *table.cells(MOST_ROWS)]
    least, most = ([width + MARGIN for width in each] for each in table.widths(MOST_ROWS, UNBROKEN))
    parts = [[0]]
    for place in range(1, len(least)):
        if any(row[place].text.strip("-") or row[place].note for row in rows[1:]):
            if sum(least[each] for each in parts[-1]) + least[place] > LINE:
                parts.append([0])
            parts[-1].append(place)
    for part in parts:
        cells = [[[*map(write, _lines(row[place]))] for place in part] for row in rows if _belongs(row, part)]
        yield _table(cells, [least[place] for place in part], [most[place] for place in part])


def _belongs(row: list[Cell], part: list[int]) -> bool:
    """A row whose entries are all in other parts, such as a total, would read as empty in this one."""
    filled = {place for place, cell in enumerate(row) if place and (cell.text or cell.note)}
    return not filled or not filled.isdisjoint(part)


def _lines(cell: Cell) -> list[str]:
    text = cell.text.replace("_", " ") if cell.text == cell.tone else cell.text  # a verdict, in words
    return [line for line in (*text.split("\n"), cell.note) if line] or [""]


def _table(rows: list[list[list[str]]], least: list[int], most: list[int]) -> str:
    """`rows` has the lines of each cell, and starts with the headers."""
    layout, lines = "l" * len(least), sum(max(map(len, row)) for row in rows)
    if sum(most) > LINE or lines > len(rows):
        spare = min(1.0, (LINE - 1 - sum(least)) / max(1, sum(most) - sum(least)))
        widths = (low + spare * (high - low) for low, high in zip(least, most, strict=True))
        layout, lines = "".join(COLUMN % (width / LINE) for width in widths), 2 * lines
    kind = "tabular" if lines <= PAGE_ROWS else "longtable"
    head, *body = (" & ".join(map(NEW_LINE.join, row)) + r" \tabularnewline" for row in rows)
    top = [r"\hline", head, r"\hline" + r"\endhead" * (kind == "longtable")]
    start = rf"{{\footnotesize\setlength{{\tabcolsep}}{{4pt}}\begin{{{kind}}}{{{layout}}}"
    return "\n".join([start, *top, *body, r"\hline", rf"\end{{{kind}}}}}"])
