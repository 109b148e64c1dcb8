"""Calls a function of this file under the working tree, or under the release, in a process of its own."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASE = "9a21ba4"
SHORT = 10  # seconds. A shorter job gets the best of three runs.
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


def call(tree, function, *arguments):
    command = [sys.executable, __file__, function]
    return json.loads(subprocess.check_output(command, input=json.dumps(arguments), text=True, env=tree))


def convictions(scenarios):
    import truthlab

    verdicts = (truthlab.audit(each, workers=1).to_dict()["verdicts"] for each in scenarios)
    return sum(each["stochastic_ic"]["status"] == "violated" for each in verdicts)


def peak_megabytes():
    # getrusage would count the parent's peak as well.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(verb, scenario, warm_up, options):
    """CPU seconds on one core once it is compiled, the peak MB, and every round that it played."""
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

    runners._outcomes = counted
    first = once()
    return min([first, *(once() for _ in range(2 if first < SHORT else 0))]), peak_megabytes(), sum(rounds)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin))))
