import shutil
import subprocess

import pytest

from tests.mechanisms.external.examples import EXAMPLES, FORMS


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    if not (compiler := shutil.which("cc")):
        pytest.skip("there is no C compiler on the path")
    built = tmp_path_factory.mktemp("program") / "ucb1"
    subprocess.run([compiler, "-O2", "-o", built, EXAMPLES / "ucb1.c", "-lm"], check=True)
    return {"command": [str(built)]}


@pytest.fixture(params=[*FORMS, "program"])
def ucb1(request):
    return FORMS.get(request.param) or request.getfixturevalue("compiled")
