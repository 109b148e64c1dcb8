"""The pictures of each verb."""

import io
import warnings
from collections.abc import Callable, Iterator

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truthlab.errors import ScenarioError, suggest
from truthlab.report import views
from truthlab.report.plots import by_round, deviation, heat_maps, rankings, regret, replay, sweep
from truthlab.report.plots.names import give_fonts
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import as_typed
from truthlab.report.sentences import Data, audited, kind

PICTURES: dict[str, list[Callable[[Data], Iterator[Picture]]]] = {
    "run": [by_round.trace, by_round.bids, regret.over_time, rankings.of_run],
    "audit": [deviation.pictures],
    "compare": [rankings.of_strategies],
    "game": [heat_maps.of_game],
    "regret": [regret.against_horizon],
    "screen": [by_round.screening],
    "replay": [replay.pictures],
    "sweep": [sweep.pictures, sweep.frontier],
}
DPI = 160
# Without a date or random identifiers, equal results give equal bytes.
METADATA: dict[str, Data] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def pictures(result: Data) -> list[Picture]:
    """Each title ends with the market, since a plot travels without its report."""
    found = (
        picture for each in PICTURES[kind(result)] for picture in each(audited(result)) if picture.panels
    )
    return [picture._replace(title=f"{picture.title}. {views.title(result)}") for picture in found]


def encode(figure: Figure, form: str) -> bytes:
    file = io.BytesIO()
    # Journals refuse Matplotlib's default Type 3 fonts.
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "truthlab", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in a script that no font has
        figure.savefig(file, format=form, dpi=DPI, metadata=METADATA[form])
    figure.set_layout_engine("none")  # so that the next format is not laid out again
    return file.getvalue()


def draw(result: Data, name: str | None, axes: Axes | None) -> Axes:
    """One panel: `picture:panel`, a picture's first, or the first of all."""
    found = pictures(result)
    draws = {picture.name: next(iter(picture.panels.values())) for picture in found}
    draws |= {f"{picture.name}:{key}": each for picture in found for key, each in picture.panels.items()}
    if not draws:
        raise ScenarioError("plot", "this result has nothing to plot; print it instead")
    if name is not None and name not in draws:
        raise ScenarioError("plot", f"{name!r} is unknown; {suggest(str(name), draws)}")
    if axes is None:
        from matplotlib import pyplot  # only its figures are shown by notebooks

        axes = pyplot.figure(layout="constrained").add_subplot()
    draws[name or found[0].name](axes)
    if axes.get_legend_handles_labels()[0]:
        as_typed(axes.legend(fontsize="small"))
    give_fonts(axes)
    return axes
