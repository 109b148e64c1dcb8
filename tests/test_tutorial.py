"""Follows docs/tutorial.md as a reader would, and checks what the page says will be printed."""

import doctest
import re
import shlex
import subprocess
import sys

from tests.helpers import ROOT

BLOCK = re.compile(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', re.DOTALL)


def typed(command, folder):
    arguments = [sys.executable, "-m", *shlex.split(command)]
    return subprocess.run(arguments, capture_output=True, text=True, cwd=folder, check=False)


def sides_of(diff):
    return ("".join(line[1:] for line in diff.splitlines(True) if line[0] == sign) for sign in "-+")


def test_the_tutorial_goes_as_written(tmp_path):
    commands = 0
    for kind, name, text in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")):
        if kind == "console":
            command, shown = text.removeprefix("$ ").split("\n", 1)
            done = typed(command, tmp_path)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert done.returncode == 0, done.stderr
            assert doctest.OutputChecker().check_output(shown, done.stdout, flags), done.stdout
            commands += 1
        elif kind == "diff":
            mended, broken = tmp_path / name, (tmp_path / name).read_text()
            mended.write_text(broken.replace(*sides_of(text)))
        else:
            (tmp_path / name).write_text(text)
    assert commands == 5

    mended.write_text(broken)
    undone = typed("pytest -q", tmp_path)
    assert undone.returncode == 1
    assert "The plays part in round 5" in undone.stdout
