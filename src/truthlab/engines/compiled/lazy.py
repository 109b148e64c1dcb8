"""The compiler, imported when first needed. Numba takes half a second, and a tiny job does without it."""

import importlib
import os
import sys
from functools import cache
from types import ModuleType
from typing import Any


@cache
def compiler() -> ModuleType:
    return importlib.import_module("truthlab.engines.compiled.compiler")


def mirrored(*values: Any) -> tuple[Any, ...]:
    return tuple(map(compiler().mirror, values))


def jit_is_disabled() -> bool:
    """Numba is asked only if it has been imported, or the variable is set."""
    is_possible = "numba" in sys.modules or "NUMBA_DISABLE_JIT" in os.environ
    return is_possible and bool(importlib.import_module("numba").config.DISABLE_JIT)
