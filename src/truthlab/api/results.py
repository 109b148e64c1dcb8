"""The finished result of a job."""

import json
import os
import platform
from collections.abc import Iterable
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truthlab.errors import ScenarioError, suggest
from truthlab.report.formats import plot_formats
from truthlab.scenarios import loading
from truthlab.scenarios.data.account import account
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.screening import Screening
from truthlab.scenarios.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

FORMAT = 1


def inputs_of(loaded: Scenario | Screening | Sweep) -> set[Path]:
    """The files of data and code that it read."""
    return loaded.catalogue.files if isinstance(loaded, Scenario | Sweep) else set()


class Result:
    """What every job returns. docs/results.md lists the keys."""

    def __init__(
        self, verb: str, scenario: Scenario | Screening | Sweep, body: dict[str, Any], engine: str = "auto"
    ) -> None:
        packages = ("truthlab", "numpy", "scipy", "numba", "mesa")
        versions = {name: version(name) for name in packages} | {"python": platform.python_version()}
        head = {"format": FORMAT, "verb": verb, "scenario": scenario.to_dict(), "versions": versions}
        if isinstance(scenario, Scenario):
            head |= account(scenario.spec, scenario.catalogue)
        self._json = json.dumps(head | body, indent=2, allow_nan=False) + "\n"
        self._source, self._inputs = Path(scenario.source).resolve(), inputs_of(scenario)
        self._engine = engine
        self._given = scenario.catalogue.given if isinstance(scenario, Scenario | Sweep) else {}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        data: dict[str, Any] = json.loads(self._json)
        return data

    def frame(self, name: str | None = None) -> "DataFrame":
        """The table that `save` writes as `name`.csv; by default, the main one."""
        from truthlab.report.tables import tables

        found = tables(self.to_dict())
        if name is not None and name not in found:
            raise ScenarioError("frame", f"{name!r} is unknown; {suggest(str(name), found)}")
        return found[name or next(iter(found))]

    def plot(self, name: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw one panel on `ax`, or on new axes, and return them.

        "gains" is the first panel of gains.png, and "gains:b" that of agent b. By default it is
        the first of the main plot.
        """
        from truthlab.report import plots

        return plots.draw(self.to_dict(), name, ax)

    def save(
        self, folder: str | os.PathLike[str], plots: str | Iterable[str] = ("png",), *, latex: bool = False
    ) -> list[Path]:
        """Write what `--out` writes, all of it or none of it, and return the files.

        `plots` holds any of "png", "svg" and "pdf". `latex` adds the tables, and any smallest witness,
        as LaTeX.
        """
        from truthlab.report import files

        formats, replayed = plot_formats(plots), self._smallest_replayed()
        return files.save(self._json, Path(folder), self._source, self._inputs, formats, replayed, latex)

    def __str__(self) -> str:
        from truthlab.report import terminal

        return terminal.as_text(self.to_dict())

    def _repr_html_(self) -> str:
        from truthlab.report import html

        return html.fragment(self.to_dict())

    def _smallest_replayed(self) -> dict[str, Any] | None:
        """The rounds of the witness that the report shows. A result holds only its scenario."""
        from truthlab.report.views.appendix import witnessed

        result = self.to_dict()
        if not (name := witnessed(result)) or not (smallest := result["verdicts"][name]["smallest"]):
            return None
        from truthlab.analysis.replay import replay
        from truthlab.engines.runner import Runner

        # A plug-in may have been mended or removed since the audit, which must not cost the result.
        try:
            with (
                chdir(Path.cwd()),
                closing((scenario := loading.load(smallest, given=self._given)).catalogue),
            ):
                replayed = replay(Runner(scenario, "mesa" if self._engine == "mesa" else "auto"))
        except ScenarioError:
            return None
        return replayed | {"scenario": smallest} if replayed["gain"]["mean"] > 0 else None
