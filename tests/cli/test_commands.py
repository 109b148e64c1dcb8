"""The command line and the files that it writes, as a user meets them."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tomli_w

import truthlab
from tests.helpers import ROOT, audit, market, statuses
from tests.helpers import cli as in_new_process
from truthlab.cli.starters import KINDS
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.scenarios.loading import bundled


def saved(tmp_path, scenario):
    (tmp_path / "s.toml").write_text(tomli_w.dumps(scenario))
    return tmp_path / "s.toml"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.integration
def test_a_bundled_audit_and_its_replay(cli, tmp_path):
    done = in_new_process("audit", "ucb-second-price", "--out", tmp_path)
    assert done.returncode == 0
    assert all(re.match(r"truthlab: \d+ of 60 seconds", line) for line in done.stderr.splitlines())
    assert "violated" in done.stdout
    assert (tmp_path / "gains.png").read_bytes().startswith(b"\x89PNG")
    before = contents(tmp_path)
    replayed = cli("replay", tmp_path / "witness-ex_post_ic-smallest.toml", "--out", tmp_path)
    assert "<- differs" in replayed.stdout
    assert contents(tmp_path).items() > before.items()


def test_json_is_the_result_alone_and_equal_to_the_file(cli, tmp_path):
    done = cli("run", "first-price", "--json", "--set", "rounds=7", "--workers", 1, "--out", tmp_path)
    assert done.stdout == (tmp_path / "result.json").read_text()
    assert json.loads(done.stdout)["scenario"]["rounds"] == 7
    assert cli("run", tmp_path / "result.json", "--json").stdout == done.stdout


@pytest.mark.parametrize(
    ("scenario", "required", "status"),
    [
        (market("explore_then_commit"), "ex_post_ic, Stochastic_IC", 0),
        (market(), "ex_post_ir", 0),
        (market(), "ex_post_ir,ex_post_ic", 1),
        (market("known_rates", rows=["1", "1"]), "stochastic_ic", 1),
        (market(), "exploration_separated", 1),
        (market(), "ic", 2),
    ],
)
def test_require_sets_the_exit_status(cli, tmp_path, scenario, required, status):
    assert cli("audit", saved(tmp_path, scenario), "--require", required).returncode == status


def test_bad_input_gets_one_line_and_status_2(cli, tmp_path):
    path = saved(tmp_path, market(rates=(30, 0.5)))
    for arguments, message in [
        (("run", path), f"{path}: agents['a'].rate: is 30"),
        (("audit", "ucb-secnd-price"), "did you mean 'ucb-second-price'"),
        (("run", "first-price", "--engine", "gpu"), "engine: 'gpu' is unknown"),
        (("run", "first-price", "--out", path / "below"), "--out: cannot be written"),
        (("compare", "exact-ucb"), "compare: is missing"),
        (("audit", "screen-ppr"), "or use `screen`"),
        (("replay", "first-price"), "no one lie to replay"),
    ]:
        done = cli(*arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert message in done.stderr
    assert in_new_process("run", path).returncode == 2


def test_help_and_validation_import_nothing_heavy():
    script = "import sys, truthlab.cli, truthlab; truthlab.load('ucb-second-price'); print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"mesa", "numba", "matplotlib", "pandas", "scipy"} & set(imported.split())


@pytest.mark.integration
def test_it_runs_with_numba_turned_off(tmp_path, monkeypatch, plugin):
    rule = plugin("@index_rule\ndef it(total, pulls, t, rounds):\n    return 1.0")
    scenario = market(rows=["101", "111"], sweep={"mechanism.allocation": [rule, "greedy"]})
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    done = in_new_process("run", saved(tmp_path, scenario), "--json", "--engine", "compiled")
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    # Each is shown once for nothing. Then a, with a click from its one round, pays b's bid for another.
    points = json.loads(done.stdout)["sweep"]["points"]
    assert [point["result"]["revenue"]["mean"] for point in points] == pytest.approx([0.61, 0.61])


def test_screen_from_the_command_line(cli, tmp_path):
    done = cli("screen", "screen-ppr", "--set", "realizations=5", "--json", "--out", tmp_path)
    assert json.loads(done.stdout)["success"]["mean"] == 1
    assert {"iterations.csv", "screening.png"} < contents(tmp_path).keys()
    assert truthlab.screen(truthlab.load(tmp_path / "result.json")).to_dict() == json.loads(done.stdout)


@pytest.mark.integration
def test_the_files_are_written_even_if_nobody_reads_the_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ("screen", "screen-ppr", "--set", "realizations=1", "--out", tmp_path)
    subprocess.run([sys.executable, "-m", "truthlab", *arguments], stdout=writer, check=False)
    os.close(writer)
    assert (tmp_path / "report.html").is_file()


def test_list_shows_everything_built_in(cli):
    shown = cli("list").stdout
    assert all(
        name in shown for name in (*ALLOCATIONS, *PAYMENTS, *bundled(), "shade", "mu = 0.1", "Claims:")
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.integration
def test_each_starter_compiles_and_is_never_overwritten(cli, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    assert cli("new", kind).returncode == 0
    scenario, before = tmp_path / f"my_{kind}.toml", contents(tmp_path)
    engine = "auto" if kind in ("mechanism", "play", "batch") else "compiled"
    assert len(truthlab.compare(scenario, engine=engine).to_dict()["strategies"]) == 2
    assert cli("new", kind).returncode == 2
    assert contents(tmp_path) == before


@pytest.mark.integration
def test_a_new_result_replaces_the_old_and_nothing_else(tmp_path):
    truthlab.audit(market()).save(tmp_path)
    (tmp_path / "witness-mine.toml").write_text("mine")
    truthlab.audit(market("explore_then_commit")).save(tmp_path)
    assert [path.name for path in tmp_path.glob("witness*")] == ["witness-mine.toml"]


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return truthlab.run(market()).save(tmp_path_factory.mktemp("earlier"))[0].parent


@pytest.mark.parametrize(
    ("step", "call", "error"),
    [
        ("write_bytes", 2, OSError(28, "No space left on device")),
        *(("replace", n, KeyboardInterrupt()) for n in (1, 4, 7, 9)),
    ],
)
@pytest.mark.integration
def test_a_failed_save_leaves_the_earlier_result_whole(earlier, tmp_path, monkeypatch, step, call, error):
    shutil.copytree(earlier, tmp_path, dirs_exist_ok=True)
    before, result, real, calls = contents(tmp_path), truthlab.run(market(seed=1)), getattr(Path, step), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(type(error)):
        result.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.integration
def test_a_witness_moves_with_its_plugin(cli, tmp_path):
    cli("new", "index-rule", tmp_path / "project/rule")
    truthlab.audit(tmp_path / "project/rule.toml").save(tmp_path / "project/out")
    (tmp_path / "project").rename(tmp_path / "moved")
    assert (
        statuses(audit(tmp_path / "moved/out/witness-ex_post_ic-smallest.toml"))["ex_post_ic"] == "violated"
    )


@pytest.mark.integration
def test_every_kind_of_result_can_be_drawn(tmp_path):
    for name, result in {
        "steps.png": truthlab.audit(market(realizations=5, audit={"bids": "all"})),
        "growth.png": truthlab.regret(market(rounds=100)),
        "regret.png": truthlab.run(market("known_rates", rounds=1, realizations=1)),
        "gains.png": truthlab.audit(market("thompson", realizations=1, audit={"bids": [0.5]})),
    }.items():
        assert tmp_path / name in result.save(tmp_path)
        assert str(result)


@pytest.mark.integration
def test_the_wheel_alone_runs_a_bundled_scenario(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    script = "import truthlab; truthlab.run('crowd-ucb')._repr_html_(); print(truthlab.__file__)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert (tmp_path / "site/truthlab/cli/starters/scenario.toml").is_file()


def test_a_terminal_that_is_not_unicode_still_gets_the_result(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = in_new_process("run", "first-price", "--set", "rounds=5", "--set", "agents.b.name=Zo\xeb")
    assert done.returncode == 0
    assert r"Zo\xeb" in done.stdout
