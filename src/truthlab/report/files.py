"""Writes a result's files, all of them or none."""

import json
import tempfile
from pathlib import Path

from truthlab.report import tables
from truthlab.report.plots import pictures
from truthlab.report.strategic import as_nfg
from truthlab.report.witness_files import witness_files


def save(result_json: str, folder: Path, keep: Path) -> list[Path]:
    """Replace an earlier result in `folder`. Other files stay, and so does the input `keep`."""
    result = json.loads(result_json)
    # A replay is usually of a witness in the folder, so it goes beside the result and not over it.
    main = "replay.json" if result["verb"] == "replay" else "result.json"
    files = {f"{name}.csv": tables.as_csv(table) for name, table in tables.tables(result).items()}
    files |= pictures(result) | witness_files(result, folder) | {main: result_json.encode()}
    if result["verb"] == "game":
        files["game.nfg"] = as_nfg(result).encode()

    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / f".{main}.files"
    earlier = set(listing.read_text(encoding="utf-8").split()) if listing.is_file() else set()
    stale = [
        path.name for path in folder.iterdir() if path.name in earlier and path.resolve() != keep.resolve()
    ]
    _swap(folder, files | {listing.name: "\n".join(files).encode()}, stale)
    return [folder / name for name in files]


def _swap(folder: Path, files: dict[str, bytes], stale: list[str]) -> None:
    """Write everything aside first. After that only renames are left, and those can be undone."""
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        old = [name for name in dict.fromkeys([*files, *stale]) if (folder / name).is_file()]
        moves = [(folder / name, Path(scratch, f"old-{name}")) for name in old]
        moves += [(Path(scratch, name), folder / name) for name in files]
        begun = []
        try:
            for source, target in moves:
                begun.append((source, target))
                source.replace(target)
        except BaseException:
            for source, target in reversed(begun):
                if not source.exists():
                    target.replace(source)
            raise
