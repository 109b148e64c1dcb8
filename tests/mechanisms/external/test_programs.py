"""A program is spoken to as documented, is blamed in one message, and never outlives its job."""

import contextlib
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
import tomli_w

import truthlab
from tests.helpers import audit, market, means, run, statuses
from tests.mechanisms.external.examples import without_coins
from truthlab.mechanisms.external import process

PROGRAM = """
import json, os, random, sys, time
open(f"{os.getpid()}.pid", "w").close()
plays = 0
for line in sys.stdin:
    asked = json.loads(line)
    if "hear" in sys.argv:
        print(line, end="", file=open("heard", "a", encoding="utf-8"), flush=True)
    if asked["call"] == "start":
        rng, plays = random.Random(asked["seed"]), plays + 1
    if asked["call"] == "allocate":
        bids = asked["bids"]
        answer = [{"agent": "a", "price": 0.5}]
        if asked["t"] == 3:
            ROUND_3
        print(json.dumps(answer), flush=True)
    if asked["call"] == "settle":
        print(json.dumps(SETTLEMENT), flush=True)
if "log" in sys.argv:
    time.sleep(0.1)
    open(f"{os.getpid()}.log", "w").close()
if "stay" in sys.argv:
    time.sleep(100)
"""


@pytest.fixture
def program(tmp_path):
    def write(round_3="pass", settlement="{}", arguments=()):
        source = PROGRAM.replace("ROUND_3", round_3).replace("SETTLEMENT", settlement)
        (tmp_path / "auction.py").write_text(source)
        return {"command": [sys.executable, "-S", "auction.py", *arguments], "folder": str(tmp_path)}

    yield write
    assert not [file for file in tmp_path.glob("*.pid") if psutil.pid_exists(int(file.stem))]


def test_it_reads_the_documented_lines(program, tmp_path):
    scenario = market(program(arguments=["hear"]) | {"Speed": [1, "x"]}, rows=["1", "0"])
    scenario["agents"][1]["name"] = 'b "é"'
    run(scenario)
    start, *rest = map(json.loads, (tmp_path / "heard").read_text("utf-8").splitlines()[-4:])
    terms = {"agents": ["a", 'b "é"'], "rounds": 1, "slots": [1], "lo": 0, "hi": 1, "market": "ads"}
    assert terms.items() <= start["terms"].items()
    assert (start["call"], start["options"], type(start["seed"])) == ("start", {"Speed": [1, "x"]}, int)
    assert rest == [
        {"call": "allocate", "t": 1, "bids": {"a": 0.8, 'b "é"': 0.61}, "features": []},
        {"call": "observe", "t": 1, "agent": "a", "reward": 1},
        {"call": "settle"},
    ]


def test_it_hears_of_the_budgets_that_there_are(program, tmp_path):
    scenario = market(program(arguments=["hear"]), rows=["11", "00"])
    scenario["agents"][0]["budget"] = 3
    run(scenario)
    start, first, _, second, *_ = map(json.loads, (tmp_path / "heard").read_text("utf-8").splitlines()[-6:])
    assert start["terms"]["budgets"] == first["budgets_left"] == {"a": 3}
    assert second["budgets_left"] == {"a": 2.5}


def test_fees_and_a_settlement_need_no_declaring(program):
    scenario = market(program("answer[0]['fee'] = 0.25", "{'b': -2}"), rows=["101", "111"])
    assert means(run(scenario), "payment") == [0.5 * 2 + 0.25, -2]
    model = truthlab.MarketModel(scenario)
    model.run_model()
    assert [agent.ledger.payment for agent in model.agents] == [0.5 * 2 + 0.25, -2]


def test_a_rare_coin_is_found_and_convicts_nobody(program):
    # On average it charges 0.5 whatever the bid, but on 49 seeds in 50 a lower bid pays less.
    rule = program("answer[0]['price'] += bids['a'] * (1 - 50 * (rng.random() < 0.02)) / 100")
    asked = {"agents": ["a"], "bids": [0.3], "properties": ["ex_post_ic"], "max_samples": 64}
    result = audit(market(rule, rows=["111"] * 2, realizations=8, audit=asked))
    assert result["scenario"]["mechanism"]["coins"]
    assert statuses(result) == {"ex_post_ic": "undecided"}  # 64 samples are too few to say either


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("1 / 0", "exited with status 1 .*standard error ends: .*ZeroDivisionError"),
        ("print('thinking', flush=True)", "'thinking', which is not JSON"),
        ("answer = answer[0]", "it answered allocate with"),
        ("answer[0]['agent'] = 'z'", "'z' does not exist"),
        ("answer[0]['agent'] = ['a']", r"\['a'\] does not exist"),
        ("answer[0]['price'] = float('nan')", "a price is nan"),
        ("answer.append({'agent': 'b', 'price': 0})", "it made 2 awards"),
        ("answer[0]['price'] = plays / 1e6", "keep no state between plays"),
        ("answer[0]['price'] = globals().setdefault('first', bids['b'])", "keep no state between plays"),
    ],
)
def test_a_fault_names_the_command_and_the_round(program, fault, problem):
    with pytest.raises(truthlab.ScenarioError, match=rf"auction\.py, round 3: .*{problem}"):
        audit(market(program(fault), rounds=4, realizations=2))


def test_a_program_is_verified_only_if_it_declares_no_coins(program):
    # After two rounds, it charges the bid once in a billion.
    rule = program("answer[0]['price'] = bids['a'] if rng.random() < 1e-9 else 0.5")
    asked = {"agents": ["a"], "bids": [0.3], "max_samples": 16, "search": 0}
    scenario = market(rule, rows=["111"] * 2, realizations=4, audit=asked)
    assert not {"verified", "violated"} & set(statuses(audit(scenario)).values())
    scenario["mechanism"]["allocation"] = program("answer *= bids['a'] > 0.5")
    assert statuses(audit(without_coins(scenario)))["ex_post_ic"] == "verified"


def test_a_false_declaration_of_no_coins_is_refused(program):
    with pytest.raises(truthlab.ScenarioError, match=r"mechanism\.coins: is false, but round 3 changes"):
        run(without_coins(market(program("answer[0]['price'] = rng.random()"), rounds=4)))


@pytest.mark.parametrize("silence", ["time.sleep(600)", "print('[]', end='', flush=True); time.sleep(600)"])
def test_a_silent_program_is_waited_for_once(program, monkeypatch, tmp_path, silence):
    monkeypatch.setattr(process, "PATIENCE", 1.0)
    with pytest.raises(truthlab.ScenarioError, match=r"round 3: it gave no answer to allocate.*flush"):
        run(market(program(silence), rounds=4))
    assert len(list(tmp_path.glob("*.pid"))) == 1


def test_a_program_sees_the_end_of_its_input(program, tmp_path):
    run(market(program(arguments=["log"]), rounds=4, realizations=2))
    started, logged = ({file.stem for file in tmp_path.glob(each)} for each in ("*.pid", "*.log"))
    assert logged == started != set()


def test_a_program_that_ignores_the_end_of_its_input_is_killed(program, monkeypatch):
    monkeypatch.setattr(process, "GRACE", 0.1)
    assert means(run(market(program(arguments=["stay"]), rows=["1", "1"])), "payment") == [0.5, 0]


def with_a_child(folder, then):
    return market(
        {"command": ["sh", "-c", f"(sleep 100 & echo $! >> children); {then}"], "folder": str(folder)}
    )


def soon(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children_are_gone(folder):
    for pid in (folder / "children").read_text().split():
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_a_child_that_holds_the_output_open_delays_nothing_and_is_ended(tmp_path):
    began = time.monotonic()
    with pytest.raises(truthlab.ScenarioError, match="round 1: it exited with status 3"):
        run(with_a_child(tmp_path, "read line; exit 3"))
    assert time.monotonic() - began < process.PATIENCE / 2
    soon(lambda: children_are_gone(tmp_path), 1)


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL"])
@pytest.mark.integration
def test_no_child_outlives_a_job_that_is_ended(tmp_path, ending):
    scenario = with_a_child(tmp_path, "echo $$ >> children; touch begun; cat > heard")
    (tmp_path / "s.toml").write_text(tomli_w.dumps(scenario))
    with subprocess.Popen([sys.executable, "-m", "truthlab", "run", tmp_path / "s.toml"]) as job:
        soon((tmp_path / "begun").exists)
        job.send_signal(getattr(signal, ending))
    soon(lambda: children_are_gone(tmp_path), 10)


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(truthlab.ScenarioError, match=r"\./nothing, before round 1: it cannot be started"):
        run(market({"command": ["./nothing"], "folder": str(tmp_path)}))
