"""Clusters, checkpoints and forecasts. However a job is done, its result.json has the same bytes."""

import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from typer.testing import CliRunner

import truthlab
from tests.helpers import cli, market
from truthlab import ScenarioError
from truthlab.api.performing import load_for, perform
from truthlab.cli.commands import app
from truthlab.jobs import checkpoints, cluster, dispatch, fingerprints, worker
from truthlab.jobs.checkpoints import Checkpoint

# A rival who is asked for its bid once in each part. It notes who asked, and dies when told to.
RIVAL = """
import os, pathlib, signal
from truthlab import strategy
from margins import MARGIN

FACTOR = float(os.environ.get("FACTOR", 1))

@strategy
def rival(me):
    with open(os.environ["CALLS"], "a") as calls:
        print(os.getpid(), file=calls)
    own = pathlib.Path(os.environ["CALLS"]).read_text().split().count(str(os.getpid()))
    doom = pathlib.Path(os.environ["CALLS"]).with_suffix(".doom")
    out = doom.exists() and doom.read_text()
    if str(own) == os.environ.get("DIES_AT") or (out and len(list(pathlib.Path(out).rglob("*.part"))) > 2):
        os.kill(os.getpid(), signal.SIGKILL)
    return me.private_type * FACTOR - MARGIN
"""
# Small parts, all of them saved, let a short job stand for a long one.
SMALL_PARTS = """
import sys, truthlab
from truthlab.jobs import checkpoints, dispatch
dispatch.PART_WORK["compiled"], checkpoints.LEAST_SECONDS, checkpoints.BYTES_PER_SECOND = 12_000, 0, 1e15
truthlab.audit(sys.argv[1], checkpoint=sys.argv[2])
"""
JOB, PART, OTHER = "a" * 32, "b" * 32, "c" * 32
ARRAYS = np.arange(6.0).reshape(2, 3), np.array([7])


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setitem(dispatch.PART_WORK, "compiled", 12_000)
    monkeypatch.setattr(checkpoints, "LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "BYTES_PER_SECOND", 1e15)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A scenario with a plug-in, that plug-in's neighbour, and a data file."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "rival.py").write_text(RIVAL)
    (folder / "margins.py").write_text("MARGIN = 0.1\n")
    (folder / "clicks.csv").write_text("ad,click\na,1\na,1\na,0\nb,1\nb,0\nb,0\n")
    scenario = market(
        realizations=2000,
        agents=[{"name": "a", "value": 0.8}, {"name": "b", "value": 0.7, "strategy": "rival.py:rival"}],
        rewards={"file": "clicks.csv", "agent": "ad", "reward": "click", "resample": True},
        audit={"agents": "a", "bids": [0.4, 0.6], "search": 0},
        compare={"agent": "a", "strategies": [{"name": "shade", "factor": 0.8}]},
    )
    (folder / "s.toml").write_text(tomli_w.dumps(scenario))
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return folder / "s.toml"


def calls(log=None):
    """How often each process has asked the rival for a bid since the last look."""
    log = log or Path(os.environ["CALLS"])
    counted = Counter(map(int, log.read_text().split()))
    log.write_text("")
    return counted


def parts(out):
    return sorted((out / ".checkpoint").glob("*.part"))


def unfinished(verb, source, out, settings=()):
    """Do a job, but leave its checkpoint as a kill just before the end would."""
    return perform(verb, load_for(verb, source, settings), 1, "auto", None, out)._json


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A real scheduler and two workers on loopback. The second dies in the middle of its fourth bid."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    flags = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    with contextlib.ExitStack() as stack:

        def start(*command, **env):
            env = os.environ | {"CALLS": str(folder / "calls"), **env}
            command = [sys.executable, "-m", "dask", *command, *shared]
            process = subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = start(*flags), start(*flags, DIES_AT="4")
        client = distributed.Client(
            scheduler_file=folder / "scheduler.json", set_as_default=False, timeout=60
        )
        stack.callback(client.close)
        client.wait_for_workers(2, timeout=60)
        yield client, workers, folder / "calls"


@pytest.mark.integration
def test_workers_a_cluster_that_loses_one_and_a_killed_run_give_the_same_bytes(
    project, tmp_path, dask, small_parts
):
    client, (survivor, victim), cluster_calls = dask
    expected = truthlab.audit(project, workers=1)._json
    assert truthlab.audit(project, workers=2)._json == expected

    assert truthlab.audit(project, scheduler=client.scheduler.address)._json == expected
    assert victim.wait(60) == -signal.SIGKILL
    assert calls(cluster_calls).keys() == {survivor.pid, victim.pid}

    out = tmp_path / "out"
    command, doom = (
        [sys.executable, "-c", SMALL_PARTS, project, out],
        Path(os.environ["CALLS"]).with_suffix(".doom"),
    )
    doom.write_text(str(out))
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    doom.unlink()
    torn, _, _ = parts(out)
    torn.write_bytes(torn.read_bytes()[:-100])
    calls()
    truthlab.audit(project, checkpoint=tmp_path / "afresh")
    afresh = calls().total()
    assert truthlab.audit(project, checkpoint=out)._json == expected
    assert calls().total() == afresh - 2
    assert not (out / ".checkpoint").exists()


@pytest.mark.integration
@pytest.mark.parametrize(
    ("verb", "settings"),
    [
        ("run", ["realizations=30000"]),
        ("compare", ["sweep.rounds=[5,6,7]"]),
        pytest.param("audit", ["sweep.rounds=[5,6]", "realizations=50"], marks=pytest.mark.slow),
        ("run", ["auctions=2", "realizations=3", "rounds=5000", "agents.a.strategy=exp3"]),
    ],
)
def test_a_cluster_is_sent_every_file(project, dask, monkeypatch, verb, settings):
    client, _, cluster_calls = dask
    loaded = load_for(verb, project, settings)
    expected = getattr(truthlab, verb)(loaded)._json
    pack = worker.pack

    def pack_and_hide(catalogue):
        parcel = pack(catalogue)
        project.parent.rename(project.parent.with_name("elsewhere"))
        return parcel

    monkeypatch.setattr(worker, "pack", pack_and_hide)
    monkeypatch.setattr(cluster, "SMALL_PARCEL", 0)
    cluster_calls.write_text("")
    assert getattr(truthlab, verb)(loaded, scheduler=client)._json == expected
    assert calls(cluster_calls)
    assert client.status == "running"


@truthlab.strategy
def in_memory(me):
    return me.private_type / 2


@pytest.mark.integration
def test_a_cluster_is_sent_a_plugin_from_a_module_that_it_lacks(dask):
    scenario = market(sweep={"rounds": [5, 6]})
    scenario["agents"][1]["strategy"] = in_memory
    assert truthlab.run(scenario, scheduler=dask[0])._json == truthlab.run(scenario)._json


@pytest.mark.integration
def test_a_fault_on_a_worker_names_the_users_own_file(plugin, dask):
    name = plugin(f"import os\n@strategy\ndef it(me):\n    return 1 / (os.getpid() == {os.getpid()})")
    scenario = market(sweep={"rounds": [5, 6]})
    scenario["agents"][1]["strategy"] = name
    with pytest.raises(ScenarioError, match=f"on a worker: {name.removesuffix(':it')}, line 5.*at point 1"):
        truthlab.run(scenario, scheduler=dask[0])


@pytest.mark.integration
def test_a_worker_that_would_play_differently_is_refused(project, dask, monkeypatch):
    swept = load_for("run", project, ["sweep.rounds=[5,6]"])
    monkeypatch.setenv("FACTOR", "0.5")
    with pytest.raises(ScenarioError, match="on a worker: the plug-ins play differently"):
        truthlab.run(swept, scheduler=dask[0])
    monkeypatch.setitem(fingerprints.software(), "numpy", "1.0")
    with pytest.raises(ScenarioError, match=r"a worker has numpy 2.*and this machine 1\.0"):
        truthlab.run(swept, scheduler=dask[0])


@pytest.mark.integration
def test_a_scheduler_that_cannot_serve_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    for scheduler in ("", 8786, "smoke://127.0.0.1:1"):
        with pytest.raises(ScenarioError, match=r"scheduler: .*give (an|the) address"):
            truthlab.run(market(), scheduler=scheduler)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ScenarioError, match=r"pip install 'truthlab\[cluster\]'"):
        truthlab.run(market(), scheduler="tcp://127.0.0.1:1")


def rewrite(name, old, new):
    def change(project, _):
        file = project.with_name(name)
        file.write_text(file.read_text().replace(old, new))

    return change


@pytest.mark.parametrize(
    "change",
    [
        rewrite("s.toml", "0.8", "0.9"),
        rewrite("rival.py", "- MARGIN", "+ MARGIN"),
        rewrite("margins.py", "0.1", "0.2"),
        rewrite("clicks.csv", "a,0", "a,1"),
        lambda _, patch: patch.setenv("FACTOR", "0.5"),
        lambda _, patch: patch.setitem(fingerprints.software(), "truthlab", "9"),
    ],
)
def test_parts_are_never_reused_after_a_change(project, tmp_path, monkeypatch, small_parts, change):
    unfinished("run", project, tmp_path)
    before = parts(tmp_path)
    change(project, monkeypatch)
    assert unfinished("run", project, tmp_path) == truthlab.run(project)._json
    assert before
    assert set(before).isdisjoint(parts(tmp_path))


def test_an_edit_that_a_few_plays_would_not_show_still_changes_the_job():
    def job(late, table):
        scope = {"strategy": truthlab.strategy, "TABLE": table, "__name__": "notebook"}
        exec(
            f"def helper(): return {late}\n@strategy\ndef it(me): return 0.5 or helper() + TABLE[1][0]", scope
        )
        scenario = market()
        scenario["agents"][1]["strategy"] = scope["it"]
        return fingerprints.of_job("run", truthlab.load(scenario))

    assert job(1, {1: np.ones(1)}) == job(1, {1: np.ones(1)})
    assert len({job(1, {1: np.ones(1)}), job(2, {1: np.ones(1)}), job(1, {1: np.zeros(1)})}) == 3


def test_a_finished_point_takes_the_place_of_its_parts(project, tmp_path, small_parts):
    settings = ["sweep.seed=[1,2,3]"]
    first = unfinished("compare", project, tmp_path, settings)
    assert len(parts(tmp_path)) == 3
    (tmp_path / ".checkpoint" / "notes.txt").write_text("mine")
    calls()
    assert truthlab.compare(load_for("compare", project, settings), checkpoint=tmp_path)._json == first
    assert calls().total() == 3 * 3  # each point is probed three times, and not played
    assert [path.name for path in (tmp_path / ".checkpoint").iterdir()] == ["notes.txt"]


def test_a_part_is_plain_arrays_under_a_format_and_any_damage_is_noticed(tmp_path):
    Checkpoint(tmp_path, JOB).write(PART, ARRAYS, 1.0, 0)
    (file,), checkpoint = parts(tmp_path), Checkpoint(tmp_path, JOB)
    assert [array.tolist() for array in checkpoint.read(PART)] == [[[0, 1, 2], [3, 4, 5]], [7]]
    whole = file.read_bytes()
    assert whole.startswith(b"truthlab part 1\n")
    assert zipfile.ZipFile(file).namelist() == ["arr_0.npy", "arr_1.npy"]
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert checkpoint.read(PART) is None
    file.with_name(f"{JOB}-{OTHER}.part").write_bytes(whole)
    assert checkpoint.read(OTHER) is None


def test_a_checkpoint_keeps_to_its_room_and_to_what_is_slow_to_play(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES", 2_000_000)
    checkpoint, megabyte = Checkpoint(tmp_path, JOB), (np.zeros(125_000),)
    checkpoint.write(PART, megabyte, 0.021, 0)
    assert not parts(tmp_path)
    checkpoint.write(PART, megabyte, 10.0, 0)
    checkpoint.write(OTHER, megabyte, 10.0, 1)
    assert [path.name for path in parts(tmp_path)] == [f"{JOB}-{PART}.part"]


def test_a_checkpoint_that_cannot_be_written_costs_only_a_notice(tmp_path, small_parts):
    (tmp_path / ".checkpoint").write_text("in the way")
    with pytest.warns(UserWarning, match="no more parts are saved"):
        assert truthlab.run(market(), checkpoint=tmp_path)._json == truthlab.run(market())._json


def test_only_a_long_job_says_how_far_it_has_come(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "truthlab")
    scenario = market(rounds=2, realizations=2, sweep={"seed": [1, 2]})
    monkeypatch.setattr("truthlab.analysis.steps.FIRST_NEWS", 1e9)
    truthlab.run(scenario)
    assert not caplog.messages
    monkeypatch.setattr("truthlab.analysis.steps.FIRST_NEWS", 0)
    truthlab.run(scenario)
    assert caplog.messages[0] == "0 seconds. Sweeping: 0 of 2."


def test_schema_prints_json_and_a_bad_plot_format_is_refused():
    assert "sweep" in json.loads(CliRunner().invoke(app, ["schema"]).stdout)["properties"]
    refusal = CliRunner().invoke(app, ["run", "greedy", "--plots", "png,pfd"]).exception
    assert str(refusal).startswith("--plots: 'pfd' is no plot format")


def test_serve_passes_its_options_on(monkeypatch):
    monkeypatch.setattr("truthlab.dashboard.serve", lambda *arguments: print(arguments))
    served = CliRunner().invoke(app, ["serve", "greedy", "--set", "rounds=5", "--port", "0"])
    assert served.stdout == "('greedy', ['rounds=5'], '127.0.0.1', 0)\n"


@pytest.mark.slow
def test_the_command_line_shares_and_resumes_parts_of_full_size(project, tmp_path, dask):
    client, _, cluster_calls = dask
    cluster_calls.write_text("")
    out = tmp_path / "out"
    command = "audit", project, "--set", "rounds=10000", "--set", "realizations=20000", "--json"
    expected = cli(*command).stdout
    assert cli(*command, "--scheduler", client.scheduler.address).stdout == expected
    assert calls(cluster_calls)

    doom = Path(os.environ["CALLS"]).with_suffix(".doom")
    doom.write_text(str(out))
    assert cli(*command, "--out", out).returncode == -signal.SIGKILL
    doom.unlink()
    assert "Resuming" in cli(*command, "--out", out).stderr
    assert (out / "result.json").read_text() == expected
    assert not (out / ".checkpoint").exists()
