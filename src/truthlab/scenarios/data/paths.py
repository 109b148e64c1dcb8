"""The files that a scenario's data is in."""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.specs import FileSpec

PARQUET = (".parquet", ".pq")
AnySpec = TypeVar("AnySpec", bound=FileSpec)


def with_full_paths(spec: AnySpec, catalogue: Catalogue) -> AnySpec:
    """The same table and those within it, with their files named in full."""
    changes: dict[str, Any] = {
        key: with_full_paths(inner, catalogue) for key, inner in spec if isinstance(inner, FileSpec)
    }
    if spec.file and isinstance(spec.file, str):
        changes["file"] = str(catalogue.path(spec.file))
    return spec.but(**changes)


def fetched(spec: FileSpec, catalogue: Catalogue) -> Path | None:
    """Where to read the file on this machine. A data frame has no place."""
    if not isinstance(spec.file, str):
        return None
    for file in files_of(Path(spec.file)):
        catalogue.fetch(file)
    return catalogue.fetch(Path(spec.file))


def files_of(path: Path) -> list[Path]:
    """The file itself, or the parts of a Parquet folder."""
    if not path.is_dir():
        return [path]
    parts = (file for file in path.rglob("*") if file.suffix.lower() in PARQUET and file.is_file())
    return sorted(file for file in parts if is_content(file.relative_to(path)))


def is_content(member: Path) -> bool:
    """Whether it is none of the files that programs keep beside the data, in a folder or an archive."""
    return not member.name.startswith(".") and not any(step[0] in "._" for step in member.parent.parts)


def digest(path: Path) -> str:
    hashed = hashlib.sha256()
    for file in files_of(path):
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: hashed)
    return hashed.hexdigest()
