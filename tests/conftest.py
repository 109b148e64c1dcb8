import textwrap

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def plugin(tmp_path):
    """Writes a plug-in whose first line is its imports, and returns the name of its function `it`."""

    def write(source, name="mine.py"):
        imports = "import math; import numpy as np; from truthlab import *\n"
        (tmp_path / name).write_text(imports + textwrap.dedent(source).lstrip("\n"))
        return f"{tmp_path / name}:it"

    return write
