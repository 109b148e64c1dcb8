"""Calls a function of this file under the working tree, or under the release, in a process of its own."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

RELEASE = "9a21ba4"
LEAST = 10  # seconds. A shorter job is repeated.
ROOT = Path(__file__).resolve().parents[1]


@contextlib.contextmanager
def beside():
    """The environment variables of the working tree and of the release, each with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        trees = []
        for number, root in enumerate((ROOT, folder)):
            subprocess.run(
                [sys.executable, "-m", "compileall", "-q", f"{root}/src"], check=True
            )  # as pip does
            trees.append(os.environ | {"PYTHONPATH": f"{root}/src", "NUMBA_CACHE_DIR": f"{folder}/{number}"})
        yield trees


def call(tree, function, *arguments, core=None, barrier=None):
    """A function that calls `wait_for_the_other` goes on once the threads of the `barrier` have all come."""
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


def convictions(scenarios):
    import truthlab

    verdicts = (truthlab.audit(each, workers=1).to_dict()["verdicts"] for each in scenarios)
    return sum(each["stochastic_ic"]["status"] == "violated" for each in verdicts)


def peak_megabytes():
    # getrusage would count the parent's peak as well.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(verb, scenario, warm_up, options):
    """Mean CPU seconds on one core once it is compiled, the peak MB, and every round that it played."""
    import mesa  # noqa: F401  (a warm-up that finds no witness would leave this to the job)

    import truthlab

    job, rounds = getattr(truthlab, verb), []
    job(scenario | warm_up, workers=1, **options)
    runners = (
        sys.modules.get("truthlab.engines.runner") or sys.modules["truthlab.model.player"]
    )  # the release's
    play = runners._outcomes

    def counted(runner, draws, *rest):
        rounds.append(draws.size * runner.scenario.terms.rounds)
        return play(runner, draws, *rest)

    def once():
        rounds.clear()
        began = time.process_time()
        job(scenario, workers=1, **options)
        return time.process_time() - began

    runners._outcomes, seconds = counted, []
    wait_for_the_other()
    while sum(seconds) < LEAST:
        seconds.append(once())
    return statistics.mean(seconds), peak_megabytes(), sum(rounds)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(input()))))
