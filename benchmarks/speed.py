"""The speed of the working tree on an idle Linux machine, alone or beside any commit."""

import argparse
import contextlib
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from markets import LIES, OTHER_PLUGIN, PLUGIN, WARM_UP, crowded, enumerated, learning, market
from timing import call, row, table

ROOT = Path(__file__).resolve().parents[1]
TINY = ["greedy", "--set", "rounds=5", "--set", "realizations=10", "--set", "audit={bids=5,search=96}"]
COMMANDS = {
    "`truthlab audit ucb-second-price --out out`, the first time": ["ucb-second-price", "--out", "out"],
    "The same again": ["ucb-second-price", "--out", "out"],
    "A first tiny audit of another rule": TINY,
}
COMPILED = {"engine": "compiled"}
CAPPED = {"bids": LIES, "max_samples": 300}
JOBS = {
    "`ucb1`, audited on 1,000 realizations": ("audit", market(), WARM_UP, {}),
    "An index plug-in, on 300": ("audit", market(PLUGIN, realizations=300), WARM_UP, {}),
    "One of another shape, with `max_samples` = 300": (
        "audit", market(OTHER_PLUGIN, realizations=300, audit=CAPPED), WARM_UP, {}),
    "`explore_then_commit`, on 1,000": ("audit", market("explore_then_commit"), WARM_UP, {}),
    "`run` of 1,000 agents, 100,000 rounds, 30 times": (
        "run", crowded(1_000, 100_000, "horizon", 30), {"realizations": 1}, {}),
    "3,000 auctions of `exp3` learners": (
        "run", learning(realizations=1, auctions=3_000), {"auctions": 2}, COMPILED),
    "100 auctions in the Mesa model": (
        "run", market(rounds=1_000, realizations=100), {"realizations": 1}, {"engine": "mesa"}),
    "An exact audit of one lie, 2 agents, 30 rounds": ("audit", enumerated(2, 30), {"rounds": 16}, COMPILED),
}  # fmt: skip
ONE_OF_MANY = crowded(1_000, 100_000, "horizon", 20) | {"audit": {"bids": LIES, "agents": ["a999"]}}
SWEEP = market(rounds=1_000, realizations=100, sweep={"seed": list(range(80))})
LONG_JOBS = {
    "`thompson`, on 40": ("audit", market("thompson", realizations=40), WARM_UP, {}),
    "`kl_ucb`, on 300": ("audit", market("kl_ucb", realizations=300), WARM_UP, {}),
    "`bayes_ucb`, on 150": ("audit", market("bayes_ucb", realizations=150), WARM_UP, {}),
    "`ucb1`, on 10,000": ("audit", market(realizations=10_000), WARM_UP, {}),
    "`ucb1`, for 100,000 rounds": ("audit", market(rounds=100_000), WARM_UP | {"rounds": 10_000}, {}),
    "One agent of 1,000, on 20": ("audit", ONE_OF_MANY, {"rounds": 2_000}, {}),
    "A sweep of 80 small audits": ("audit", SWEEP, {"sweep": {}, "realizations": 500}, {}),
    "An exact audit of one lie, 3 agents, 25 rounds": ("audit", enumerated(3, 25), {"rounds": 9}, COMPILED),
    "Of the default grid, 2 agents, 27 rounds": ("audit", enumerated(2, 27, None), {"rounds": 9}, COMPILED),
    "Of all bids, 13 rounds": ("audit", enumerated(2, 13, "all"), {"rounds": 9}, COMPILED),
}


@contextlib.contextmanager
def environments(commit):
    """The variables that select the working tree and any `commit`, each with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        roots = [ROOT]
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
            roots.append(folder)
        for root in roots:  # as pip does
            subprocess.run([sys.executable, "-m", "compileall", "-q", f"{root}/src"], check=True)
        yield [
            os.environ | {"PYTHONPATH": f"{root}/src", "NUMBA_CACHE_DIR": f"{folder}/{number}"}
            for number, root in enumerate(roots)
        ]


def elapsed(tree, arguments):
    with tempfile.TemporaryDirectory() as folder:
        command, began = [sys.executable, "-m", "truthlab", "audit", *arguments], time.perf_counter()
        subprocess.run(command, cwd=folder, env=tree, capture_output=True, check=True)
        return time.perf_counter() - began


def chosen(labels, words):
    if words:
        return [label for label in labels if words == ["all"] or any(word in label for word in words)]
    return [label for label in labels if label not in LONG_JOBS and COMMANDS.get(label) is not TINY]


def in_turns(trees, label):
    """The best of three, unless the first time is what is asked for."""
    turns = 1 if "first" in label else 3
    times = [[elapsed(tree, COMMANDS[label]) for tree in trees] for _ in range(turns)]
    return [f"{min(each):.1f}" for each in zip(*times, strict=True)]


def at_once(trees, job, idle_cores):
    """On one core, so that a slow spell of it falls on both."""
    core, barrier = idle_cores.get(), threading.Barrier(len(trees))
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda tree: call(tree, "timed", *job, core=core, barrier=barrier), trees)
    idle_cores.put(core)
    return [f"{seconds:.3g} s, {megabytes:.0f} MB" for seconds, megabytes in results]


def main(commit, words):
    columns = ["Working tree", commit] if commit else ["Working tree"]
    with environments(commit) as trees:
        table("Elapsed seconds, on all cores", *columns)
        for label in chosen(COMMANDS, words):
            row(label, *in_turns(trees, label))
        table("On one core", *columns)
        jobs, idle_cores = JOBS | LONG_JOBS, queue.Queue()
        for core in sorted(os.sched_getaffinity(0))[:2]:  # more rows at once would need more memory
            idle_cores.put(core)
        with ThreadPoolExecutor(idle_cores.qsize()) as pool:
            labels = chosen(jobs, words)
            for cells in pool.map(lambda label: (label, *at_once(trees, jobs[label], idle_cores)), labels):
                row(*cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="words that pick rows; `all` adds the long ones")
    parser.add_argument("--beside", metavar="COMMIT", help="also measure this commit")
    options = parser.parse_args()
    main(options.beside, options.words)
