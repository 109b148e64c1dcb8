"""The command line: arguments and screens, and no arithmetic."""

import atexit
import gc
import io
import logging
import signal
import sys
import traceback
from contextlib import redirect_stdout

from truthlab.cli.commands import app
from truthlab.cli.display import Output
from truthlab.errors import ScenarioError

BAD_INPUT = 2
OUR_FAULT = 70  # not Python's usual 1, which here means that a required property is violated


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Progress bars replace sys.stderr, so it is looked up each time.
        print(f"truthlab: {record.getMessage()}", file=sys.stderr)


def _terminated(*_: object) -> None:
    raise KeyboardInterrupt


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a name's letters
    # The libraries that a job imports make many objects, which Python would search for garbage again and
    # again, and once more on its way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwinding, unlike the default, ends the programs that a job started.
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, _terminated)
    log = logging.getLogger("truthlab")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    try:
        with redirect_stdout(Output(sys.stdout)):
            app(prog_name="truthlab")
    except ScenarioError as error:
        message = "".join(char if char.isprintable() else " " for char in str(error))
        print(f"truthlab: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        sys.exit(OUR_FAULT)
