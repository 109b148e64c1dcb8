"""Times a job of truthlab's, or a peer, in a process of its own, and prints tables of times."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE
from unittest import mock

LEAST = 10  # seconds. A shorter job is repeated.


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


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


def call(tree, function, *arguments, core=None, barrier=None):
    """Calls a function of this file, with the environment variables in `tree`.

    One that calls `wait_for_the_other` goes on once the threads of the `barrier` have all come.
    """
    command, pipes = [sys.executable, __file__, function], {"stdin": PIPE, "stdout": PIPE}
    with subprocess.Popen(command, text=True, env=tree, **pipes) as process:
        if core is not None:
            os.sched_setaffinity(process.pid, {core})
        print(json.dumps(arguments), file=process.stdin, flush=True)
        if barrier:
            process.stdout.readline()
            barrier.wait()
        return json.loads(process.communicate()[0])


def wait_for_the_other():
    print(flush=True)
    sys.stdin.read()


def peak_megabytes():
    # getrusage would count the parent's peak as well.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(verb, scenario, warm_up, options):
    """Mean CPU seconds on one core once it is compiled, and the peak MB. It needs only the public API."""
    import mesa  # noqa: F401  (a warm-up that finds no witness would leave this to the job)

    import truthlab

    job, seconds = getattr(truthlab, verb), []
    job(scenario | warm_up, workers=1, **options)
    wait_for_the_other()
    while sum(seconds) < LEAST:
        began = time.process_time()
        job(scenario, workers=1, **options)
        seconds.append(time.process_time() - began)
    return statistics.mean(seconds), peak_megabytes()


def rounds_played(scenario):
    """By a whole audit."""
    import truthlab
    from truthlab.engines import runner

    rounds, play = [], runner._outcomes

    def counted(playing, draws, *rest):
        rounds.append(draws.size * playing.scenario.terms.rounds)
        return play(playing, draws, *rest)

    with mock.patch.object(runner, "_outcomes", counted):
        truthlab.audit(scenario, workers=1)
    return sum(rounds)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(input()))))
