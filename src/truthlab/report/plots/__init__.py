"""The pictures of each verb."""

import io
import itertools
import warnings
from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from truthlab.report.plots import deviation, payoffs, regret, replay, screening, trace
from truthlab.report.sentences import Data

FIGURES: dict[str, Callable[[Data], Iterator[tuple[str, Figure]]]] = {
    "run": lambda result: itertools.chain(regret.over_time(result), trace.figures(result)),
    "audit": deviation.figures,
    "compare": payoffs.figures,
    "regret": regret.against_horizon,
    "screen": screening.figures,
    "replay": replay.figures,
}


def pictures(result: Data) -> dict[str, bytes]:
    return {f"{name}.png": _png(figure) for name, figure in FIGURES[result["verb"]](result)}


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=200)
    return picture.getvalue()
