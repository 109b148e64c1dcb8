"""Work that threads cannot speed up still uses the cores, and no result shows it."""

import contextlib
import os
import subprocess
import sys
import time

import psutil
import pytest
import tomli_w

import truthlab
from tests.helpers import market
from truthlab.agents.participants import Participant
from truthlab.jobs import processes
from truthlab.scenarios.catalogue import Catalogue

# A rival that leaves a file named after each process that asks it for a bid.
RIVAL = """
import os, pathlib
@strategy
def it(me):
    here = pathlib.Path(__file__)
    here.with_name(f"{os.getpid()}.pid").touch()
    if os.getpid() != JOB:
        ELSEWHERE
    return 0.5
"""


@pytest.fixture
def eager(monkeypatch):
    for delay in ("START_SECONDS", "WAKE_SECONDS"):
        monkeypatch.setattr(processes, delay, -1e9)


@pytest.fixture
def sweep(plugin):
    def build(elsewhere="pass", **more):
        scenario = market(realizations=5, sweep={"seed": [1, 2, 3, 4, 5]}) | more
        source = RIVAL.replace("JOB", str(os.getpid())).replace("ELSEWHERE", elsewhere)
        scenario["agents"][1]["strategy"] = plugin(source)
        return scenario

    return build


def others(folder):
    return {int(file.stem) for file in folder.glob("*.pid")} - {os.getpid()}


def played(scenario, workers):
    return truthlab.run(scenario, workers=workers, engine="mesa")._json


@pytest.mark.integration
@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "elsewhere",
    [
        "pass",
        *(
            pytest.param(mishap, marks=pytest.mark.slow)
            for mishap in ("os._exit(1)", "raise MemoryError", "return 0.9")
        ),
    ],
)
def test_processes_give_the_same_bytes_whatever_befalls_them(sweep, tmp_path, elsewhere):
    scenario = sweep(elsewhere)
    assert played(scenario, 2) == played(scenario, 1)
    assert others(tmp_path)
    assert not any(map(psutil.pid_exists, others(tmp_path)))


@pytest.mark.slow
@pytest.mark.usefixtures("eager")
def test_a_data_file_that_is_edited_during_a_job_changes_nothing(tmp_path, monkeypatch):
    clicks, start = tmp_path / "clicks.csv", processes.Processes._start
    clicks.write_text("ad,click\na,1\na,0\nb,1\nb,0\n")
    rewards = {"file": str(clicks), "agent": "ad", "reward": "click", "resample": True}
    agents = [{"name": "a", "value": 0.8}, {"name": "b", "value": 0.7}]
    scenario = market(realizations=5, agents=agents, rewards=rewards, sweep={"seed": [1, 2, 3, 4]})
    expected = played(scenario, 1)

    def edit_and_start(self):
        clicks.write_text("ad,click\na,0\na,1\nb,0\nb,1\n")
        return start(self)

    monkeypatch.setattr(processes.Processes, "_start", edit_and_start)
    assert played(scenario, 2) == expected
    assert played(scenario, 1) != expected


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "more", [{"sweep": {"realizations": [1, 1, 11]}}, {"audit": {"method": "exact"}, "rounds": 3}]
)
def test_far_larger_points_and_exact_ones_stay_in_the_jobs_own_process(sweep, tmp_path, more):
    played(sweep(**more), 2)
    assert not others(tmp_path)


@pytest.mark.parametrize(
    ("workers", "parts", "elapsed", "cpu", "pays"),
    [
        (2, 12, 1.0, 1.0, True),  # 4 + 1.25 x 6 is under 12
        (2, 10, 1.0, 1.0, False),
        (2, 1000, 0.55, 1.0, False),  # threads do as well
        (1, 1000, 3.0, 1.0, False),  # a busy machine is no reason
    ],
)
def test_processes_start_only_if_they_save_time(tmp_path, workers, parts, elapsed, cpu, pays):
    assert processes.Processes(Catalogue(tmp_path), workers).would_save(parts, elapsed, cpu) == pays
    in_memory = Catalogue(tmp_path, {"mine.py:it": print})
    assert not processes.Processes(in_memory, workers).would_save(parts, elapsed, cpu)


@pytest.mark.slow
def test_an_unguarded_script_uses_processes_which_end_when_it_is_killed(sweep, tmp_path):
    (tmp_path / "s.toml").write_text(tomli_w.dumps(sweep(rounds=5000, realizations=5000, sweep={})))
    script = "import truthlab\nprint('began', flush=True)\ntruthlab.run('s.toml', workers=2, engine='mesa')"
    (tmp_path / "job.py").write_text(script)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(subprocess.Popen([sys.executable, "job.py"], cwd=tmp_path, **pipes))
        stack.callback(job.kill)
        while job.poll() is None and len(others(tmp_path)) < 2:
            time.sleep(0.1)
        assert job.poll() is None
        job.kill()
        printed, _ = job.communicate(timeout=60)  # the pipes close once its processes have ended too
    assert printed.split() == [b"began"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_violation_that_the_mesa_model_does_not_show_is_not_reported(monkeypatch, workers):
    monkeypatch.setattr(Participant, "receive", lambda *_: 0.0)
    scenario = market(
        "ucb1", "first_price", rows=["1" * 12] * 2, audit={"bids": [0.55], "search": 0, "shrink": False}
    )
    with pytest.raises(truthlab.ScenarioError, match=r"ex_post_ic by .* replays as .* in the Mesa model"):
        truthlab.audit(scenario, workers=workers)
