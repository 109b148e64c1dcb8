import os
import subprocess
import sys

import pytest

import truthlab
from truthlab.engines.compiled.translation import Translation

SCRIPT = """
import truthlab
from tests.helpers import market
{}
print(truthlab.run(market("known_rates", rows=["1", "1"]), engine="compiled").to_dict()["welfare"]["mean"])
"""


def played(cache, first=""):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT.format(first)], env=variables))


@pytest.mark.integration
@pytest.mark.parametrize("ending", ["nbi", pytest.param("nbc", marks=pytest.mark.slow)])
def test_cache_files_that_were_cut_short_are_compiled_again(tmp_path, ending):
    played(tmp_path)
    (file,) = tmp_path.rglob(f"*.{ending}")
    whole = file.stat().st_size
    file.write_bytes(file.read_bytes()[: whole // 2])
    assert played(tmp_path) == 0.8
    assert file.stat().st_size > 0.9 * whole


@pytest.mark.integration
def test_no_folder_for_the_cache_only_costs_time(tmp_path):
    # Permissions do not bind the superuser, so the folders are refused where Numba tries them.
    refuse = "import tempfile\ndef refuse(**_): raise PermissionError\ntempfile.TemporaryFile = refuse"
    assert played(tmp_path, refuse) == 0.8
    assert not list(tmp_path.rglob("*.nbc"))


def test_an_attribute_is_not_taken_for_a_global_of_its_name():
    scope = {"real": truthlab.audit}
    exec("def it(number): return number.real", scope)
    assert "real" not in Translation().copy(scope["it"]).__globals__
