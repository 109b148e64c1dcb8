import subprocess
import sys

import pytest

from truthlab.cli import main


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command in this process, which spares each call the imports and the loading of compiled code."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["truthlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return call
