"""Times a peer, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path


def peer(script):
    """What a script of peers/ reports. uv builds its environment from the script's header."""
    command = [
        sys.executable,
        "-m",
        "uv",
        "run",
        "--quiet",
        "--script",
        Path(__file__).parent / "peers" / script,
    ]
    one_core = {min(os.sched_getaffinity(0))}
    output = subprocess.check_output(command, text=True, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    return json.loads(output.splitlines()[-1])
