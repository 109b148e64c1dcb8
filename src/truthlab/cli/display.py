"""Progress bars, notices, results and the list of built-ins, on the terminal."""

import os
import sys
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from truthlab import progress
from truthlab.api.results import Result
from truthlab.errors import ScenarioError
from truthlab.mechanisms.parts import Part
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.report import terminal
from truthlab.report.text_table import table
from truthlab.report.views.decision import Invocation
from truthlab.scenarios.catalogue import ENTRY_POINTS
from truthlab.scenarios.loading import bundled
from truthlab.strategies.registry import STRATEGIES

MOST_FILES = 24


class Output:
    """Standard output. A reader that leaves early changes no exit status, and a full disk is one message."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with writing("", "standard output"):
            try:
                self._stream.write(text)
                self._stream.flush()
            except OSError as error:
                with Path(os.devnull).open("w") as nowhere:  # or Python's last flush would fail too
                    os.dup2(nowhere.fileno(), self._stream.fileno())
                if not isinstance(error, BrokenPipeError):
                    raise
        return len(text)


def console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 120, highlight=False)


@contextmanager
def working() -> Iterator[None]:
    """Show bars while a job runs, if anyone is watching, and warnings as plain lines."""
    errors = Console(stderr=True)
    bars = Progress(console=errors, transient=True, disable=not errors.is_terminal)

    def display(items: Iterable[Any], label: str, total: int) -> Iterator[Any]:
        task = bars.add_task(label, total=total)
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)

    live = nullcontext() if bars.disable else bars  # older Rich ends even disabled bars with a blank line
    # What a plug-in prints must not end up inside --json.
    with warnings.catch_warnings(), redirect_stdout(sys.stderr), live, progress.shown_by(display):
        warnings.showwarning = lambda message, *_, **__: print(f"truthlab: {message}", file=sys.stderr)
        bars.add_task("Working (a first run compiles)", total=None)
        yield


@contextmanager
def writing(key: str, path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot be written ({error.strerror}); make room, or choose another place"
        raise ScenarioError(key, problem, str(path)) from None


def check_writable(out: Path | None) -> None:
    """Fail now rather than after a long job."""
    if out:
        with writing("--out", out):
            # Not `tempfile`, which on Windows retries for hours where it may not write (CPython issue 66305).
            folder = next(p for p in (out, *out.absolute().parents) if p.exists())
            probe = folder / f".writing-{uuid.uuid4().hex}"
            probe.touch(exist_ok=False)
            probe.unlink()


def deliver(
    result: Result, out: Path | None, as_json: bool, plots: Iterable[str], latex: bool, invocation: Invocation
) -> None:
    try:
        if as_json:
            sys.stdout.write(result._json)
        else:
            terminal.show(result.to_dict(), console(), invocation)
    finally:  # output that cannot be written must not cost the files
        if out:
            with writing("--out", out):
                files = result.save(out, plots, latex=latex)
    if out and not as_json:
        more = f", and {len(files) - MOST_FILES:,} more" * (len(files) > MOST_FILES)
        names = ", ".join(file.name for file in files[:MOST_FILES])
        console().print(Text(f"Wrote to {out}: {names}{more}"))


def list_built_ins() -> None:
    show = console().print
    for kind, parts in (("allocation", ALLOCATIONS), ("payment", PAYMENTS), ("strategy", STRATEGIES)):
        rows = [(name, "\n".join(_parameters(part)), _about(part)) for name, part in parts.items()]
        show(table((kind, "parameters", "what it does"), rows, lines=True))
    if installed := sorted(entry_points(group=ENTRY_POINTS).names):
        show(table(("installed plug-in",), [(name,) for name in installed]))
    first_lines = {name: path.read_text("utf-8").partition("\n")[0] for name, path in bundled().items()}
    notes = [(name, line.removeprefix("# ")) for name, line in first_lines.items()]
    show(table(("scenario", "what to expect"), notes))


def _parameters(part: type[Part]) -> Iterator[str]:
    for name, field in part.Options.model_fields.items():
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        yield name if field.is_required() or default is None else f"{name} = {default}"


def _about(part: type[Part]) -> Text:
    about = Text((part.__doc__ or "").partition("\n")[0])
    privileges = ", ".join(getattr(part, "privileges", ()))
    for label, note in (("Claims", part.claimed), ("Privilege", privileges), ("Source", part.source)):
        if note:
            about.append(f"\n{label}: {note}", style="dim")
    return about
