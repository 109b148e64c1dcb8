"""Writes a result's files, all of them or none."""

import itertools
import json
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from truthlab.report import html, latex, plots, sentences, tables, views
from truthlab.report.ownership import Listing, listed
from truthlab.report.plots import names
from truthlab.report.sentences import Data
from truthlab.report.views import appendix
from truthlab.report.witness_files import witness_files


def save(
    result_json: str,
    folder: Path,
    keep: Path,
    inputs: Collection[Path],
    formats: tuple[str, ...],
    replayed: Data | None,
    as_latex: bool,
) -> list[Path]:
    """Replace an earlier result in `folder`. Other files stay, as do the scenario `keep` and its `inputs`.

    `replayed` is the replay of an audit's smallest witness, for the report.
    """
    result = json.loads(result_json)
    listing = Listing(folder, result["verb"], inputs)
    drawn, images = _plots(result, formats)
    agents = [agent["name"] for agent in sentences.results(result)[0]["scenario"].get("agents", ())]
    page = html.page(result, images, names.key(agents) if images else [], replayed)
    files = {listing.page: page.encode(), listing.main: result_json.encode()}
    files |= {f"{name}.csv": tables.as_csv(table) for name, table in tables.tables(result).items()}
    files |= drawn | witness_files(result, folder)
    if result["verb"] == "game":
        files["game.nfg"] = tables.as_nfg(result).encode()
    if as_latex:
        name = "replay.tex" if result["verb"] == "replay" else "tables.tex"
        files[name] = latex.document(views.title(result), views.view(result), agents)
    if as_latex and replayed:
        title = f"The smallest witness found against {replayed['property']}"
        files["witness.tex"] = latex.document(title, appendix.smallest(replayed), agents)

    listing.check_free(files)
    folder.mkdir(parents=True, exist_ok=True)
    kept = {name: keep.read_bytes() for name in listing.ours if (folder / name).resolve() == keep}
    _swap(folder, files | {listing.path.name: listed(kept | files)}, sorted(listing.ours - kept.keys()))
    return [folder / name for name in files]


def _plots(result: Data, formats: tuple[str, ...]) -> tuple[dict[str, bytes], list[html.Image]]:
    """The files, and each picture's first page for the report."""
    files: dict[str, bytes] = {}
    images = []
    for picture in plots.pictures(result):
        for name, figure in itertools.islice(picture.pages(), None if formats else 1):
            in_report = name == picture.name
            forms = dict.fromkeys(("png", *formats) if in_report else formats)
            encoded = {form: plots.encode(figure, form) for form in forms}
            files |= {f"{name}.{form}": encoded[form] for form in formats}
            if in_report:
                images.append((picture.title, encoded["png"], figure.get_figwidth()))
    return files, images


def _swap(folder: Path, files: dict[str, bytes], stale: list[str]) -> None:
    """Write everything aside first. After that only renames are left, and those can be undone."""
    # Not `tempfile`. On Windows it retries for hours where it may not write (CPython issue 66305),
    # and files that are moved out of its folders stay readable by their owner alone.
    scratch = folder / f".writing-{uuid.uuid4().hex}"
    scratch.mkdir()
    old = [name for name in dict.fromkeys([*files, *stale]) if (folder / name).is_file()]
    moves = [(folder / name, scratch / f"old-{name}") for name in old]
    moves += [(scratch / name, folder / name) for name in files]
    begun = []
    try:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise
    finally:
        shutil.rmtree(scratch)
