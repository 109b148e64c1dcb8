"""The finished result of a job."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.screening import Screening

FORMAT = 1


class Result:
    """What every job returns. docs/results.md lists the keys."""

    def __init__(
        self, verb: str, scenario: Scenario | Screening, body: dict[str, Any], driver: str = ""
    ) -> None:
        packages = ("truthlab", "numpy", "scipy", "numba", "mesa")
        versions = {name: version(name) for name in packages} | {"python": platform.python_version()}
        head = {"format": FORMAT, "verb": verb, "scenario": scenario.to_dict(), "versions": versions}
        self._json = json.dumps(head | body, indent=2, allow_nan=False) + "\n"
        self._source = scenario.source
        self._driver = driver

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        data: dict[str, Any] = json.loads(self._json)
        return data

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write what `--out` writes, all of it or none of it, and return the files."""
        from truthlab.report import files

        return files.save(self._json, Path(folder), keep=Path(self._source))

    def __str__(self) -> str:
        from truthlab.report import terminal

        return terminal.as_text(self.to_dict())
