"""Follows the README and the tutorial as a reader would, and checks what they say will be printed."""

import contextlib
import doctest
import re
import runpy
import shlex
import subprocess
import sys

import pytest

from tests.commands import command_line
from tests.helpers import ROOT

BLOCK = re.compile(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', re.DOTALL)


def typed(command, folder):
    program, *words = shlex.split(command)
    if program == "truthlab":
        with contextlib.chdir(folder):
            return command_line(*words)
    arguments = [sys.executable, *([] if program == "python" else ["-m", program]), *words]
    return subprocess.run(arguments, capture_output=True, text=True, cwd=folder, check=False)


def sides_of(diff):
    return ("".join(line[1:] for line in diff.splitlines(True) if line[0] in f" {sign}") for sign in "-+")


def follow(page, folder):
    """Returns how many commands were run, and what each file was before it was changed."""
    commands, earlier = 0, {}
    for kind, name, text in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if kind == "console":
            command, shown = text.removeprefix("$ ").split("\n", 1)
            done = typed(command, folder)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert done.returncode == 0, done.stderr
            assert doctest.OutputChecker().check_output(shown, done.stdout, flags), done.stdout
            commands += 1
        elif kind == "sh":  # these install the package and start this very test, so make only plans them
            for line in text.splitlines():
                subprocess.run([*shlex.split(line, comments=True), "--dry-run"], cwd=ROOT, check=True)
        elif kind == "diff":
            before = (folder / name).read_text()
            earlier.setdefault(name, before)
            (folder / name).write_text(before.replace(*sides_of(text)))
        else:
            (folder / name).write_text(text)
    return commands, earlier


def test_the_readme_goes_as_written(tmp_path):
    assert follow("README.md", tmp_path)[0] == 2
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.integration
def test_the_tutorial_goes_as_written(tmp_path):
    commands, earlier = follow("docs/tutorial.md", tmp_path)
    assert commands == 5

    (tmp_path / "mine.py").write_text(earlier["mine.py"])
    undone = typed("pytest -q", tmp_path)
    assert undone.returncode == 1
    assert "first differ in round 5" in undone.stdout


def test_the_api_page_is_that_of_the_docstrings():
    made = runpy.run_path(ROOT / "docs" / "api.py")
    assert made["PAGE"].read_text(encoding="utf-8") == made["page"]()


@pytest.mark.parametrize(
    "page", ["README.md", *(p.relative_to(ROOT) for p in ROOT.glob("docs/**/*.md"))], ids=str
)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")
    ):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
