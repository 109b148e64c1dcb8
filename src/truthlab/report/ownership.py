"""Which files in a folder truthlab wrote. It replaces or removes no others."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from truthlab.errors import ScenarioError
from truthlab.scenarios.schema import FURTHER_PROPERTIES, PROPERTIES, STRUCTURE

# The tables and the plots that each kind of job may write.
OUTPUTS = {
    "run": ("agents|over_time|trace|bids|budgets", "agents|regret|lost|trace|bids"),
    "audit": ("verdicts|gains|steps", "gains|types|units|targets|agents|capacities|policy|steps"),
    "compare": ("strategies|members", "payoffs|effects"),
    "game": ("game", "game"),
    "regret": ("growth", "growth|manipulability"),
    "screen": ("iterations", "screening"),
    "replay": ("replay", "replay"),
    "sweep": ("sweep", "sweep|frontier"),
}
SAME_SAVE_SECONDS = 60


class Listing:
    """A hidden file, with the name and digest of each file of the folder's result or of its replay."""

    def __init__(self, folder: Path, verb: str, inputs: Collection[Path]) -> None:
        """`inputs` are the job's data and code, which are the user's whoever wrote them."""
        # A replay is usually of a witness in the folder, so it goes beside the result and not over it.
        self.page, self.main = (
            ("replay.html", "replay.json") if verb == "replay" else ("report.html", "result.json")
        )
        self.path, self._folder, self._verb = folder / f".{self.main}.files", folder, verb
        text = self.path.read_text(encoding="utf-8", errors="replace") if self.path.is_file() else ""
        digests = dict(line.partition(" ")[::2] for line in text.splitlines())
        self._present = list(folder.iterdir()) if folder.is_dir() else []
        self.ours = {
            file.name
            for file in self._present
            if file.name in digests and file.resolve() not in inputs and self._is_as_written(file, digests)
        }

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse if any of these is a file of the user's."""
        for name in sorted(set(names) - self.ours):
            if os.path.lexists(self._folder / name):
                problem = "the result would replace this file of yours; move it, or choose another folder"
                raise ScenarioError("", problem, str(self._folder / name))

    def check_ahead(self, is_sweep: bool, formats: tuple[str, ...], latex: bool) -> None:
        """`check_free`, for every name that the job may turn out to write."""
        tables, plots = OUTPUTS["sweep" if is_sweep else self._verb]
        patterns = [re.escape(self.page), re.escape(self.main), rf"({tables})\.csv"]
        patterns += [rf"({plots})(-\d+)*\.{form}" for form in formats]
        if self._verb == "audit":
            properties = "|".join(PROPERTIES + FURTHER_PROPERTIES + STRUCTURE)
            patterns.append(
                r"point-\d+-" * is_sweep + rf"(witness-({properties})(-smallest)?|fault|worst)\.toml"
            )
        if self._verb == "game":
            patterns.append(r"game\.nfg")
        if latex:
            stems = {"replay": "replay", "audit": "tables|witness"}.get(self._verb, "tables")
            patterns.append(rf"({stems})\.tex")
        names = (file.name.lower() for file in self._present)  # some systems ignore case
        self.check_free(name for name in names if re.fullmatch("|".join(patterns), name))

    def _is_as_written(self, file: Path, digests: Mapping[str, str]) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        if digest := digests[file.name]:
            return _digest(file.read_bytes()) == digest
        return file.stat().st_mtime < self.path.stat().st_mtime + SAME_SAVE_SECONDS  # 0.1 listed only names


def listed(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{name} {_digest(content)}\n" for name, content in files.items()).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
