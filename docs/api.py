"""Writes api.md from the docstrings of the public names: `python docs/api.py`."""

import inspect
import re
from pathlib import Path

import truthlab
import truthlab.testing

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# Python API

This page is made from docstrings by `python docs/api.py`. Nothing else in the package is public.
"""
CLASSES_WITH_METHODS = ("Result", "Mechanism", "BatchMechanism")


def heading(name, thing):
    """The name with its parameters, without their types."""
    if inspect.isclass(thing) and thing.__name__ not in ("Award", "MarketModel"):
        return name
    signature = inspect.signature(thing)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return f"{name}{signature.replace(parameters=plain, return_annotation=signature.empty)}"


def entries():
    public = [(name, getattr(truthlab, name)) for name in truthlab.__all__]
    public += [(f"testing.{name}", getattr(truthlab.testing, name)) for name in truthlab.testing.__all__]
    for name, thing in sorted(public, key=lambda pair: (inspect.isclass(pair[1]), pair[1].__module__)):
        yield f"## `{heading(name, thing)}`\n\n{inspect.getdoc(thing)}\n"
        for method, code in vars(thing).items() if name in CLASSES_WITH_METHODS else ():
            if inspect.isfunction(code) and not method.startswith("_"):
                yield f"- `{heading(method, code)}`: {' '.join(code.__doc__.split())}"


def page():
    shared = inspect.getdoc(truthlab.api.verbs).partition("\n\n")[2]
    return re.sub(r"\n+## ", "\n\n## ", "\n".join([HEAD, shared, *entries()])).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
