"""Output goes where it was sent, and never over a file of the user's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import truthlab
from tests.cli.test_commands import contents, saved
from tests.helpers import market
from truthlab.report.ownership import Listing

DATA = "who,click\na,1\na,0\nb,0\nb,1\n"
SMALL = market("known_rates", "first_price", rounds=2, realizations=2, audit={"bids": [0.7], "search": 0})
NO_PLOTS = ("--plots", "none")
SHADE = {"name": "shade", "factor": 0.5}


def on_data(file):
    agents = [{"name": "all", "from_file": True, "value": 0.5}]
    return market(rounds=2, agents=agents, rewards={"file": file, "agent": "who", "reward": "click"})


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_data_file_with_a_results_name_is_refused_before_playing(cli, here, monkeypatch):
    (here / "agents.csv").write_text(DATA)
    scenario, before = saved(here, on_data("agents.csv")), contents(here)
    with pytest.raises(truthlab.ScenarioError, match=r"agents\.csv: the result would replace"):
        truthlab.run(scenario).save(".", plots=())
    monkeypatch.setattr("truthlab.cli.commands.perform", None)
    done = cli("run", scenario, "--out", ".")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "agents.csv: the result would replace" in done.stderr
    assert contents(here) == before


def test_names_that_the_job_does_not_write_are_no_obstacle(cli, here):
    mine = ["agents.csv", "witness-mine.toml", "gains.png", "tables.tex"]
    for name in mine:
        (here / name).write_text("mine")
    assert cli("audit", saved(here, SMALL), "--out", ".", *NO_PLOTS).returncode == 0
    assert {(here / name).read_text() for name in mine} == {"mine"}


@pytest.mark.parametrize(
    ("verb", "more"),
    [
        ("run", {"auctions": 2}),
        ("audit", {}),
        ("audit", {"sweep": {"seed": [1, 2]}}),
        ("compare", {"compare": {"agent": "a", "strategies": [SHADE]}}),
        ("game", {"game": {"agents": ["a", "b"], "strategies": [SHADE]}, "audit": {"max_samples": 8}}),
        ("regret", {"regret": {"horizons": [2, 4, 8]}}),
        ("screen", {"screen": {"algorithm": "uniform", "epsilon": 0.4, "delta": 0.4}}),
        ("replay", {"rewards": {"rows": ["11", "11"]}, "audit": {"agents": ["a"], "bids": [0.7]}}),
    ],
)
@pytest.mark.integration
def test_every_file_that_a_job_writes_is_foreseen(tmp_path, verb, more):
    files = getattr(truthlab, verb)(SMALL | more).save(tmp_path / "out", latex=True)
    for file in files:
        (folder := tmp_path / file.name).mkdir()
        (folder / file.name).touch()
        with pytest.raises(truthlab.ScenarioError, match=file.name):
            Listing(folder, verb, ()).check_ahead("sweep" in more, ("png",), latex=True)


def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path):
    audited, edited = truthlab.audit(SMALL), tmp_path / "witness-ex_post_ic.toml"
    audited.save(tmp_path, plots=())
    edited.write_text("mine")
    with pytest.raises(truthlab.ScenarioError, match=edited.name):
        audited.save(tmp_path, plots=())
    truthlab.run(SMALL).save(tmp_path, plots=())
    assert {file.name: file.read_text() for file in tmp_path.glob("witness*")} == {edited.name: "mine"}


def test_a_witness_that_is_run_in_its_own_folder_stays_and_is_still_replaceable(tmp_path):
    audited, witness = truthlab.audit(SMALL), tmp_path / "witness-ex_post_ic.toml"
    audited.save(tmp_path, plots=())
    truthlab.run(witness).save(tmp_path, plots=())
    assert list(tmp_path.glob("witness*")) == [witness]
    assert witness in audited.save(tmp_path, plots=())


def test_a_folder_that_lists_only_names_still_serves_but_for_data_and_later_edits(cli, here):
    names = ["result.json", "agents.csv", "gains.csv", "steps.csv"]
    for name in names:
        (here / name).write_text(DATA)
    (here / ".result.json.files").write_text("\n".join(names))
    os.utime("steps.csv", (0, (here / "steps.csv").stat().st_mtime + 3600))
    assert cli("run", saved(here, on_data("agents.csv")), "--out", ".", *NO_PLOTS).returncode == 2
    assert cli("run", saved(here, SMALL), "--out", ".", *NO_PLOTS).returncode == 0
    assert {file.name for file in here.glob("*.csv")} == {"agents.csv", "over_time.csv", "steps.csv"}
    assert (here / "agents.csv").read_text() != DATA


WANDERING = """
import os
AT_IMPORT
class it(Mechanism):
    def allocate(self, round):
        os.chdir(ELSEWHERE)
        return Award(max(round.bids, key=round.bids.get), max(round.bids.values()))
"""


@pytest.mark.parametrize("at_import", ["", "os.chdir(ELSEWHERE)"])
def test_a_class_that_changes_folder_does_not_move_the_output(cli, here, plugin, at_import):
    (elsewhere := here / "elsewhere").mkdir()
    rule = plugin(WANDERING.replace("AT_IMPORT", at_import).replace("ELSEWHERE", repr(str(elsewhere))))
    (here / "log.csv").write_text(DATA)
    saved(here, on_data("log.csv") | {"mechanism": {"allocation": rule}, "audit": {"bids": [0.4, 0.6]}})
    assert cli("audit", "s.toml", "--out", "out", *NO_PLOTS).returncode == 0
    truthlab.load("s.toml")
    truthlab.audit("s.toml").save("saved", plots=())
    assert sorted(file.parent.name for file in here.glob("*/result.json")) == ["out", "saved"]
    assert not list(elsewhere.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.parametrize("command", [("run", "s.toml", "--json"), ("run", "s.toml"), ("schema",), ("list",)])
def test_output_to_a_full_disk_is_one_message(cli, here, monkeypatch, command):
    saved(here, SMALL)
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        done = cli(*command)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "standard output: cannot be written (No space left on device)" in done.stderr


def test_a_reader_that_leaves_early_is_no_violation():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "truthlab", "list"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
