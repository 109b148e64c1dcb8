"""The pictures of each verb."""

import io
import warnings
from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from truthlab.report.plots import deviation, payoffs, regret, replay, screening, strategic, trace
from truthlab.report.sentences import Data

FIGURES: dict[str, list[Callable[[Data], Iterator[tuple[str, Figure]]]]] = {
    "run": [regret.over_time, trace.figures, strategic.of_run],
    "audit": [deviation.figures],
    "compare": [payoffs.figures],
    "game": [strategic.of_game],
    "regret": [regret.against_horizon],
    "screen": [screening.figures],
    "replay": [replay.figures],
}


def pictures(result: Data) -> dict[str, bytes]:
    return {f"{name}.png": _png(figure) for draw in FIGURES[result["verb"]] for name, figure in draw(result)}


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=200)
    return picture.getvalue()
