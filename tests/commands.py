"""The command line in this process, since a new one takes seconds to start."""

import contextlib
import io
import logging
import runpy
from subprocess import CompletedProcess
from unittest import mock


def command_line(*arguments, status=0):
    """Runs `truthlab` with these arguments, and checks its exit status."""
    words, log = ["truthlab", *map(str, arguments)], logging.getLogger("truthlab")
    with (
        mock.patch("sys.argv", words),
        mock.patch("signal.signal"),
        mock.patch.multiple(log, handlers=[], propagate=True, level=log.level),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(io.StringIO()) as noted,
    ):
        try:
            runpy.run_module("truthlab", run_name="__main__")
        except SystemExit as stop:
            ended = stop.code or 0
        else:
            ended = 0
    assert ended == status, noted.getvalue()
    return CompletedProcess(words, ended, printed.getvalue(), noted.getvalue())
