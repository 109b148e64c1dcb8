"""A class or a program gives the same bytes on further cores and on a cluster."""

import contextlib
import sys

import psutil
import pytest

import truthlab
from tests.helpers import market
from tests.mechanisms.external.examples import EXAMPLES, Lottery
from truthlab.jobs import dispatch, processes

LOTTERY = f"{EXAMPLES.parent / 'tests/mechanisms/external/examples.py'}:Lottery"
PROGRAM = """
import json, os, random, sys
open(os.path.join(sys.argv[1], f"{os.getpid()}.pid"), "w").close()
for asked in map(json.loads, sys.stdin):
    if asked["call"] == "start":
        rng = random.Random(asked["seed"])
    if asked["call"] == "allocate":
        print(json.dumps([{"agent": rng.choice(list(asked["bids"])), "price": 0.25}]), flush=True)
    if asked["call"] == "settle":
        print("{}", flush=True)
open(os.path.join(sys.argv[1], f"{os.getpid()}.ended"), "w").close()
"""


@pytest.fixture
def scenario(request, tmp_path, monkeypatch):
    monkeypatch.setitem(dispatch.PART_WORK, "class", 1_500_000)
    (tmp_path / "auction.py").write_text(PROGRAM)
    program = {"command": [sys.executable, "auction.py", str(tmp_path)], "folder": str(tmp_path)}
    rule = {"file": LOTTERY, "memory": Lottery, "program": program}[request.param]
    asked = {
        "agents": ["a"],
        "bids": [0.4, 0.8],
        "search": 0,
        "max_samples": 32,
        "properties": ["stochastic_ic"],
    }
    yield market(rule, rounds=10, realizations=32, audit=asked)
    for file in tmp_path.glob("*.pid"):
        assert file.with_suffix(".ended").exists()
        with contextlib.suppress(psutil.NoSuchProcess):  # one that was killed with its parent awaits reaping
            assert psutil.Process(int(file.stem)).status() == psutil.STATUS_ZOMBIE


def slow(*kinds):
    return [pytest.param(kind, marks=pytest.mark.slow) for kind in kinds]


@pytest.mark.parametrize("scenario", ["memory", *slow("file", "program")], indirect=True)
def test_a_second_core_is_used_unasked_and_changes_nothing(scenario, monkeypatch):
    expected, sent, send = truthlab.audit(scenario, workers=1)._json, [], processes.Processes._send

    def send_and_wait(self, part):
        """A job this short would end before its processes were ready."""
        sent.append(send(self, part))
        sent[-1].result()
        return sent[-1]

    monkeypatch.setattr(processes, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(processes.Processes, "_send", send_and_wait)
    monkeypatch.setattr("truthlab.api.performing.cores", lambda: 2)
    assert truthlab.audit(scenario)._json == expected
    assert len(sent) > 2


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    here = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with distributed.LocalCluster(1, threads_per_worker=2, **here) as cluster, cluster.get_client() as client:
        yield client


@pytest.mark.parametrize("scenario", slow("memory", "file", "program"), indirect=True)
def test_a_cluster_changes_nothing(scenario, client):
    with pytest.importorskip("distributed").get_task_stream(client) as stream:
        assert truthlab.audit(scenario, scheduler=client)._json == truthlab.audit(scenario, workers=1)._json
    assert len(stream.data) > 2
