"""Moves some cases of a parametrized test from `make test` to `make test-integration`."""

import pytest


def integration(*cases):
    """A case of several arguments is a tuple."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.integration)
        for case in cases
    ]


# For a test whose rule or plug-in would be compiled for it alone, which takes some seconds.
on_each_engine = pytest.mark.parametrize("engine", ["mesa", *integration("compiled")])
