"""The formats that plots come in. It imports no Matplotlib, so they can be checked before a job."""

from collections.abc import Iterable

from truthlab.errors import ScenarioError, suggest

FORMATS = ("png", "svg", "pdf")


def plot_formats(asked: str | Iterable[str], key: str = "plots") -> tuple[str, ...]:
    """The formats in "png,svg" or ["png", "svg"], each once. "none" asks for no plot files."""
    texts = [asked] if isinstance(asked, str) else asked
    names = [name.strip().lower().lstrip(".") for text in texts for name in str(text).split(",")]
    for name in names:
        if name not in (*FORMATS, "none", ""):
            raise ScenarioError(key, f"{name!r} is no plot format; {suggest(name, (*FORMATS, 'none'))}")
    return tuple(name for name in FORMATS if name in names)
