"""Reads stored files, and compares them with what is given today. Keys may be added."""

import json
import math
from fnmatch import fnmatchcase
from pathlib import Path

STORED = Path(__file__).with_name("stored")
FOLDER = "<folder>"  # stands in a stored result for the absolute path of its plug-ins and data


def read(file):
    return json.loads(file.read_text("utf-8"))


def names(pattern):
    """The stored files that match, in the folders of all releases."""
    found = sorted(file.relative_to(STORED).as_posix() for file in STORED.glob(f"*/{pattern}"))
    assert found, pattern
    return found


def flattened(data, path=()):
    """Every dotted path in `data`, with its value, or its length if it is a list."""
    if isinstance(data, dict):
        found, children = {".".join(path): "a table"}, data.items()
    elif isinstance(data, list):
        found, children = {".".join(path): f"a list of {len(data)}"}, enumerate(data)
    else:
        return {".".join(path): data}
    for key, child in children:
        found |= flattened(child, (*path, str(key)))
    return found


def changes(stored, result, only=("*",), but=()):
    """The stored values that `result` lacks or has otherwise, among the paths that match these patterns."""
    now = flattened(result)
    then = {
        path: x for path, x in flattened(stored).items() if matches(path, only) and not matches(path, but)
    }
    assert then, "nothing is compared"
    return {
        path: (x, now.get(path, "missing")) for path, x in then.items() if not same(x, now.get(path, ...))
    }


def matches(path, patterns):
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def same(then, now):
    if {type(then), type(now)} <= {int, float}:
        return math.isclose(then, now, rel_tol=1e-9, abs_tol=1e-9)
    return type(then) is type(now) and then == now
