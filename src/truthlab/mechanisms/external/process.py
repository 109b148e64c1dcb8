"""A running program that is spoken to in lines of JSON, and that cannot hang or outlive its job."""

import contextlib
import json
import math
import os
import signal
import subprocess
import tempfile
import threading
import time
import weakref
from pathlib import Path
from typing import Any

import psutil

PATIENCE = 20.0  # seconds for one answer
GRACE = 2.0  # seconds in which to exit after the end of its input
WATCH_SECONDS = 0.05
LONGEST_LINE = 10_000_000
SHOWN = 400  # characters from the end of its standard error


class ProgramError(Exception):
    pass


class Process:
    """What the job holds. The program ends when this is closed or dropped."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self._running, self._unsent = Running(command, folder), list[str]()
        self.close = weakref.finalize(self, self._running.end)

    def tell(self, call: str, fields: str = "") -> None:
        """It goes with the next question. `fields` are JSON already, each after a comma."""
        self._unsent.append(f'{{"call": "{call}"{fields}}}\n')

    def ask(self, call: str, fields: str = "") -> Any:
        self.tell(call, fields)
        line = self._running.answer("".join(self._unsent).encode())
        self._unsent.clear()
        if self._running.timed_out:
            cure = "end each answer's line, and flush it"
            raise self.failure(f"it gave no answer to {call} in {PATIENCE:g} seconds; {cure}")
        try:
            return json.loads(line.decode())
        except (ValueError, RecursionError):
            raise self.failure(self._instead_of_an_answer(call, line)) from None

    def failure(self, problem: str) -> ProgramError:
        """End the program, and say why with the last of what it wrote to standard error."""
        said = self.close()
        return ProgramError(problem + f"; its standard error ends: {said}" * bool(said))

    def _instead_of_an_answer(self, call: str, line: bytes) -> str:
        if not (text := line.decode(errors="replace").strip()):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return f"it exited with status {self._running.child.wait(1)} before it answered {call}"
        return f"it answered {call} with {text!r:.80}, which is not JSON"


class Running:
    """A program with all that it starts, since a script is often only a wrapper."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.timed_out, self._deadline = False, math.inf
        with contextlib.ExitStack() as stack:
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            reader, writer = os.pipe()
            self._output = stack.enter_context(os.fdopen(reader, "rb"))
            self._guard = _guard()
            if self._guard:
                stack.enter_context(self._guard)
            try:
                self.child: Any = subprocess.Popen(
                    command,
                    cwd=folder,
                    stdin=subprocess.PIPE,
                    stdout=writer,
                    stderr=self._errors,
                    process_group=self._guard.pid if self._guard else None,
                )
            except OSError as error:
                os.close(writer)
                self._kill_group()
                raise ProgramError(f"it cannot be started in {folder} ({error.strerror})") from None
            self._opened = stack.pop_all()
        threading.Thread(target=self._watch, args=(writer,), daemon=True).start()

    def answer(self, lines: bytes) -> bytes:
        self._deadline, line = time.monotonic() + PATIENCE, b""
        with contextlib.suppress(OSError):  # it has closed its input, and so gets no line
            self.child.stdin.write(lines)
            self.child.stdin.flush()
            line = self._output.readline(LONGEST_LINE)
        self._deadline = math.inf
        return line

    def end(self) -> str:
        """Close its input, kill what is left after `GRACE`, and return the end of its standard error."""
        with self._opened:
            try:
                self.child.stdin.raw.close()  # without a flush, which could block
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.child.wait(GRACE)
            finally:
                self._kill_descendants()
                self._kill_group()
            self._errors.seek(max(0, self._errors.seek(0, 2) - 4 * SHOWN))
            return " ".join(self._errors.read().decode(errors="replace").split())[-SHOWN:]

    def _watch(self, writer: int) -> None:
        """Wake the reader once the program is gone. Its children may keep its output open for ever."""
        while self.child.poll() is None:
            time.sleep(WATCH_SECONDS)
            if time.monotonic() > self._deadline:
                self.timed_out = True
                self._kill_descendants()
        with contextlib.suppress(OSError):
            os.write(writer, b"\n")
        os.close(writer)

    def _kill_descendants(self) -> None:
        if self.child.poll() is None:
            with contextlib.suppress(psutil.Error):
                for offspring in psutil.Process(self.child.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        offspring.kill()
            self.child.kill()
            self.child.wait()

    def _kill_group(self) -> None:
        """It holds the children whose parents have exited."""
        if self._guard:
            with contextlib.suppress(OSError):
                os.killpg(self._guard.pid, signal.SIGKILL)


def _guard() -> subprocess.Popen[bytes] | None:
    """The leader of a new process group. It kills the group if this process ends without doing so."""
    if os.name != "posix":
        return None
    script, nowhere = f"read _; sleep {math.ceil(GRACE)}; kill -s KILL 0", subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", script], stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, process_group=0
    )
