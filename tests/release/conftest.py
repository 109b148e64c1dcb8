import shutil

import pytest

from tests.release.files import FOLDER, STORED


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Users' folders as each release left them: plug-ins, data, results and witnesses."""
    root = tmp_path_factory.mktemp("stored").resolve()
    shutil.copytree(STORED, root, dirs_exist_ok=True)
    for folder in root.iterdir():
        for file in folder.rglob("*.json"):
            file.write_text(file.read_text("utf-8").replace(FOLDER, folder.as_posix()), "utf-8")
    return root
