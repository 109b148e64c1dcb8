"""A job can stop after any step, and its scenario then gives the same result again."""

import itertools
import json
import logging
import signal
import subprocess
import sys

import numpy as np
import pytest

import truthlab
from benchmarks.calibration import trap
from tests.analysis.audit.test_defaults import Greedy, default
from tests.analysis.properties.helpers import written
from tests.helpers import audit, statuses
from truthlab.analysis import error_rates, steps
from truthlab.analysis.search import REFUSED, search
from truthlab.testing import assert_truthful

SHADE = {"name": "shade", "factor": 0.7}
TABLES = {
    "audit": {},
    "compare": {"compare": {"agent": "a", "strategies": [SHADE]}},
    "game": {"game": {"agents": ["a", "b"], "strategies": [SHADE]}},
    "regret": {"regret": {"horizons": [100, 200], "audit": True}},
}


@pytest.fixture
def racing_clock(monkeypatch):
    """Each look at the clock finds it a second later."""
    monkeypatch.setattr(steps.time, "monotonic", itertools.count().__next__)


@pytest.mark.usefixtures("racing_clock")
@pytest.mark.parametrize("verb", TABLES)
def test_a_job_that_runs_out_of_time_says_where_and_that_gives_the_same_bytes(verb, monkeypatch):
    monkeypatch.setattr("truthlab.analysis.paired.SECOND", 0)  # so that little comes before the limit
    monkeypatch.setattr("truthlab.analysis.sampling.Comparisons.room", 50)
    monkeypatch.setattr("truthlab.analysis.paired.Payoffs.room", 50)
    scenario = default(written("Ucb"), rounds=200, audit={"seconds": 250}, **TABLES[verb])
    first = getattr(truthlab, verb)(scenario, workers=1).to_dict()
    assert first["scenario"]["audit"]["steps"] > 1
    assert "realizations" not in first["scenario"]
    assert getattr(truthlab, verb)(first["scenario"], workers=2).to_dict() == first


def test_the_answer_is_valid_after_every_step():
    scenario, seen = default("explore_then_commit", rounds=30, audit={"search": 100}), set()
    for count in itertools.count(1, 2):
        result = truthlab.audit(scenario | {"audit": scenario["audit"] | {"steps": count}}, engine="compiled")
        found = result.to_dict()
        seen |= set(statuses(found).values())
        assert all(bool(v["to_decide"]) == (v["status"] == "undecided") for v in found["verdicts"].values())
        assert str(result)
        if found == truthlab.audit(
            scenario | {"audit": scenario["audit"] | {"steps": count + 1000}}
        ).to_dict() | {"scenario": found["scenario"]}:
            break
    assert seen == {"undecided", "not_found"}


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_files_of_an_audit_that_was_cut_short_are_whole(tmp_path, count):
    result = truthlab.audit(
        default(written("Ucb"), rounds=2_000, audit={"steps": count, "structure": "scale_free"})
    )
    assert statuses(result.to_dict())["scale_free"] == "undecided"
    assert tmp_path / "report.html" in result.save(tmp_path, plots="none")


@pytest.mark.parametrize(
    ("top", "options", "limit"),
    [
        ({}, {}, 60),
        ({"realizations": 10}, {}, None),
        ({}, {"max_samples": 10}, None),
        ({}, {"method": "exact"}, None),
        ({"realizations": 10}, {"seconds": 5}, 5),
    ],
)
def test_there_is_a_time_limit_unless_the_scenario_says_how_much_to_play(top, options, limit):
    assert steps.time_limit(truthlab.load(default(audit=options, **top))) == limit


def test_the_agents_with_the_most_at_stake_come_first():
    agents = [{"name": f"{n}", "value": 0.1 + 0.1 * n, "rate": 0.5} for n in range(9)]
    rule = {"name": "known_rates", "slots": [1, 0.8, 0.6]}
    scenario = default(rule, "gsp", rounds=10, agents=agents, audit={"steps": 2})
    assert {row["agent"] for row in audit(scenario)["gains"]} == {"8"}


def test_realizations_are_the_least_that_every_bid_gets():
    result = audit(
        default("ucb1", "first_price", rounds=10, realizations=300, audit={"search": 0, "shrink": False})
    )
    assert min(row["samples"] for row in result["gains"]) >= 300


def test_a_requirement_stops_the_audit_at_its_first_violation():
    with pytest.raises(AssertionError, match="stochastic_ic is violated"):
        assert_truthful(default("ucb1", "first_price", rounds=2_000), require="stochastic_ic")
    stopped = audit(default("ucb1", "first_price", rounds=2_000, audit={"stop_at": "stochastic_ic"}))[
        "verdicts"
    ]
    assert stopped["ex_post_ic"]["to_decide"]["reason"] == "the audit stopped when stochastic_ic failed"


@pytest.mark.integration
def test_a_lie_has_one_estimate_and_one_interval_everywhere():
    result = truthlab.audit(
        default(Greedy, rounds=50, types=(0.9, 0.8), rates=(0.6, 0.3), audit={"shrink": False})
    )
    verdict = result.to_dict()["verdicts"]["stochastic_ic"]
    found = verdict["finding"]
    figures = pytest.approx([verdict["gain"], found["lower"], found["upper"], found["samples"]])
    (row,) = (
        r for r in result.to_dict()["gains"] if (r["agent"], r["bid"]) == (found["agent"], found["bid"])
    )
    assert [row[key] for key in ("mean", "lower", "upper", "samples")] == figures
    replayed = truthlab.replay(verdict["witness"] | {"mechanism": {"allocation": Greedy}}).to_dict()["gain"]
    assert [replayed[key] for key in ("mean", "lower", "upper", "samples")] == figures
    (marked,) = result.plot(f"gains:{found['agent']}").containers
    assert marked.lines[0].get_xydata().tolist() == [[found["bid"], verdict["gain"]]]
    assert found["bid"] == float(f"{found['bid']:.3g}")


@pytest.mark.usefixtures("racing_clock")
def test_progress_names_the_best_lie_so_far(caplog):
    caplog.set_level(logging.INFO, "truthlab")
    options = {"seconds": 900, "properties": "stochastic_ic", "bids": [0.7], "agents": "a"}
    audit(default("known_rates", "first_price", realizations=50, audit=options), engine="mesa")
    assert caplog.messages[0].startswith("3 of 900 seconds")
    assert "a gains about 0.48 if it bids 0.7 in place of 0.9." in caplog.messages[-1]


@pytest.mark.integration
def test_the_first_ctrl_c_writes_what_is_known_and_keeps_the_checkpoint(tmp_path):
    scenario = default(trap("Bisected"), rounds=50_000, audit={"properties": "stochastic_ic"})
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    command = [sys.executable, "-m", "truthlab", "audit", "s.json", "--out", "out", "--workers", "1"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as job:
        assert " of 60 seconds" in job.stderr.readline()
        job.send_signal(signal.SIGINT)
        assert "Undecided" in job.communicate()[0]
    assert job.returncode == 130
    assert list((tmp_path / "out" / ".checkpoint").iterdir())
    assert truthlab.audit(tmp_path / "out" / "result.json").to_dict() == json.loads(
        (tmp_path / "out" / "result.json").read_text()
    )


def test_the_shares_of_the_error_rate_add_up_to_it():
    scenario, many = truthlab.load(default(audit={"confidence": 0.9})), range(10_000)
    tests = np.sum([error_rates.of_test(scenario, n) for n in many])
    follow_ups = 7 * np.sum([error_rates.of_follow_up(scenario, n, 7) for n in many])
    assert 0.0999 < tests + follow_ups + 3 * 7 * sum(error_rates.of_grid(scenario, 3, 7)) <= 0.1


def test_a_search_climbs_from_each_start_and_keeps_to_its_budget():
    def score(points):
        return [REFUSED if x == 9 else -abs(x - 7) for x in points]

    def neighbours(x):
        return [x - 1, x + 1]

    assert list(search([4, 10], neighbours, score)) == [4, 10, 5, 6, 7]
    assert list(search([4], neighbours, score, budget=3)) == [4, 5]
