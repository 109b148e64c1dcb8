"""`truthlab list`."""

from collections.abc import Iterator
from importlib.metadata import entry_points

from rich.console import Console
from rich.text import Text

from truthlab.mechanisms.parts import Part
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.report.text_table import table
from truthlab.scenarios.catalogue import ENTRY_POINTS
from truthlab.scenarios.loading import bundled
from truthlab.strategies.registry import STRATEGIES


def show(console: Console) -> None:
    for kind, parts in (("allocation", ALLOCATIONS), ("payment", PAYMENTS), ("strategy", STRATEGIES)):
        rows = [(name, "\n".join(_parameters(part)), _about(part)) for name, part in parts.items()]
        console.print(table((kind, "parameters", "what it does"), rows, lines=True))
    if installed := sorted(entry_points(group=ENTRY_POINTS).names):
        console.print(table(("installed plug-in",), [(name,) for name in installed]))
    first_lines = {name: path.read_text("utf-8").partition("\n")[0] for name, path in bundled().items()}
    notes = [(name, line.removeprefix("# ")) for name, line in first_lines.items()]
    console.print(table(("scenario", "what to expect"), notes))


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
