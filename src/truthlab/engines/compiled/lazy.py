"""The compiler, imported when first needed. Numba takes half a second, and a tiny job does without it."""

import importlib
from functools import cache
from types import ModuleType
from typing import Any


@cache
def compiler() -> ModuleType:
    return importlib.import_module("truthlab.engines.compiled.compiler")


def mirrored(*values: Any) -> tuple[Any, ...]:
    return tuple(map(compiler().mirror, values))
