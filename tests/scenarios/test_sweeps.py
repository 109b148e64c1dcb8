"""`[sweep]`: its points, its errors, and its commands."""

import csv
import json

import pytest
import tomli_w

import truthlab
from tests.commands import command_line
from tests.helpers import audit, market, run
from truthlab import ScenarioError
from truthlab.engines.runner import Runner
from truthlab.scenarios.loading import load_sweepable
from truthlab.testing import assert_truthful

SHADING = {"agent": "a", "strategies": [{"name": "shade", "factor": 0.8}]}
# Each agent opens with one round at no charge. Only a is ever clicked, and b's bid is below its own.
CERTAIN = {"rows": ["11", "00"]}


def values(sweep):
    return [tuple(point.values.values()) for point in sweep.points]


@pytest.mark.parametrize("verb", [truthlab.run, truthlab.audit, truthlab.compare])
def test_each_point_is_the_result_of_its_scenario_alone(verb):
    more = {"compare": SHADING, "audit": {"bids": [0.5], "agents": "a"}}
    result = verb(market(sweep={"rounds": [3, 6], "agents.b.value": [0.2, 0.7]}, **more)).to_dict()
    assert result["sweep"]["keys"] == ["rounds", "agents.b.value"]
    if verb is not truthlab.run:  # the four points share the error rate
        more["audit"] |= {"confidence": 1 - 0.05 / 4}
    assert [{key: point[key] for key in ("values", "result")} for point in result["sweep"]["points"]] == [
        {
            "values": {"rounds": rounds, "agents.b.value": value},
            "result": verb(market(rounds=rounds, types=(0.8, value), **more)).to_dict(),
        }
        for rounds, value in [(3, 0.2), (3, 0.7), (6, 0.2), (6, 0.7)]
    ]


def test_the_table_has_a_row_for_each_point_and_agent():
    table = truthlab.run(market(**CERTAIN, sweep={"agents.a.value": [0.7, 0.9]})).frame()
    rows = table[["agents.a.value", "agent", "welfare_mean"]].to_numpy().tolist()
    assert rows == [[0.7, "a", 0.7], [0.7, "b", 0.7], [0.9, "a", 0.9], [0.9, "b", 0.9]]


def test_a_population_and_its_seed_can_be_swept():
    scenario = market(sweep={"agents.rival.count": range(1, 3), "seed": (1, 2)})
    scenario["agents"].append({"name": "rival", "value": {"uniform": [0, 1]}, "rate": 0.5})
    points = [point.scenario for point in truthlab.load(scenario).points]
    assert [len(each.names) for each in points] == [3, 3, 4, 4]
    assert points[0].types[2] != points[1].types[2]


def test_a_key_within_a_swept_table_holds_whichever_comes_first():
    sweep = {"mechanism.allocation.clock": ["horizon"], "mechanism.allocation": ["ucb1", "kl_ucb"]}
    rules = [
        p.scenario.to_dict()["mechanism"]["allocation"] for p in truthlab.load(market(sweep=sweep)).points
    ]
    assert [(rule["name"], rule["clock"]) for rule in rules] == [("ucb1", "horizon"), ("kl_ucb", "horizon")]


def test_keys_need_no_quotes_and_a_list_elsewhere_is_no_sweep():
    sweep = truthlab.load(market(Sweep={"audit": {"bids": [[0.1, 0.2], 5]}}, bid_range=[0, 2]))
    assert (sweep.keys, values(sweep)) == (["audit.bids"], [([0.1, 0.2],), (5,)])


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("sweep.rounds=[7]", [(0.1, 7), (0.2, 7)]),
        ('sweep."agents.0.value"=[0.3]', [(5, 0.3), (6, 0.3)]),
        ("sweep={seed=[1,2]}", [(1,), (2,)]),
        ("agents.0.value=0.5", [(5,), (6,)]),
        ("Rounds=9", [(0.1,), (0.2,)]),
    ],
)
def test_a_setting_replaces_or_pins_a_swept_key(setting, expected):
    scenario = market(sweep={"rounds": [5, 6], "agents.a.value": [0.1, 0.2]})
    assert values(load_sweepable(scenario, [setting])) == expected


def test_a_setting_holds_within_a_swept_table():
    settings = ["sweep.mechanism.allocation=[ucb1, kl_ucb]", "mechanism.allocation.clock=horizon"]
    points = load_sweepable(market(), settings).points
    assert [p.scenario.to_dict()["mechanism"]["allocation"]["clock"] for p in points] == ["horizon"] * 2


def test_an_empty_sweep_is_no_sweep():
    assert "sweep" not in run(load_sweepable(market(sweep={"rounds": [5]}), ["sweep={}"]))


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"round": [5]}, r"round: unknown key; did you mean 'rounds'\? \(at point 1 of the sweep: round = 5"),
        ({"rounds": [5, 0]}, r"rounds: is 0; make it at least 1 \(at point 2 of the sweep: rounds = 0\)"),
        ({"rounds": 5}, 'sweep."rounds": is 5; write a list'),
        ({"rounds": []}, "write a list"),
        ({"rounds": [None]}, "write a list"),
        ([5, 6], "sweep: write a table of lists"),
        ({"agents.z.value": [0.5]}, "sweep.\"agents.z.value\": there is no entry 'z'"),
        ({"agents.a.value": [0.5], "agents.0.value": [0.6]}, "the same key as 'agents.a.value'"),
        ({"sweep.rounds": [[5]]}, "unknown key"),
        (
            {key: range(1, 1001) for key in ("rounds", "seed", "realizations")},
            "1,000,000,000 points; keep to",
        ),
        ({"agents.b.count": [1000], "seed": range(1000)}, "points x agents is past 500,000"),
    ],
)
def test_a_bad_sweep_is_refused_by_name(sweep, message):
    with pytest.raises(ScenarioError, match=message):
        truthlab.load(market(sweep=sweep))


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"agents.b.strategy": ["truthful", "exp3"]}, "learns between them.*at point 2"),
        ({"realizations": [10, 10_000_000]}, "realizations x bids is past.*at point 2"),
    ],
)
def test_a_point_that_cannot_be_audited_is_refused_before_any_is_played(monkeypatch, sweep, message):
    monkeypatch.setattr(Runner, "draws", lambda *_: pytest.fail("a point was played"))
    with pytest.raises(ScenarioError, match=message):
        audit(market(sweep=sweep, auctions=5))


@pytest.mark.parametrize("verb", [truthlab.game, truthlab.regret, truthlab.replay, truthlab.screen])
def test_other_jobs_refuse_a_sweep(verb):
    with pytest.raises(ScenarioError, match="sweep: is only for `run`, `audit` and `compare`"):
        verb(market(sweep={"rounds": [5]}))


def test_swept_files_are_shown_as_typed_and_found_from_anywhere(tmp_path):
    (tmp_path / "one.csv").write_text("who,won\na,1\na,1\nb,0\nb,0\n")
    (tmp_path / "two.csv").write_text("who,won\na,0\na,0\nb,1\nb,1\n")
    rewards, sweep = {"agent": "who", "reward": "won"}, {"rewards.file": ["one.csv", "two.csv"]}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(market(rounds=2, rewards=rewards, sweep=sweep)))
    result = run(tmp_path / "s.toml")
    found = {p["values"]["rewards.file"]: p["result"]["welfare"]["mean"] for p in result["sweep"]["points"]}
    assert found == {"one.csv": 0.8, "two.csv": 0.61}
    assert run(result["scenario"]) == result


def test_assert_truthful_covers_every_point():
    # In two rounds nobody's bid matters.
    scenario = market(sweep={"rounds": [2, 20]}, audit={"agents": "a"})
    with pytest.raises(AssertionError, match=r"ex_post_ic is violated at point 2 \(rounds = 20\)"):
        assert_truthful(scenario, require="ex_post_ic")
    with pytest.raises(AssertionError, match=r"ex_post_ic is undecided at point 1 \(rounds = 2\)"):
        assert_truthful(market(sweep={"rounds": [2]}), require="ex_post_ic")
    truthful = market("known_rates", sweep={"rounds": [2]})
    result = assert_truthful(truthful, require="ex_post_ic,normalized").to_dict()
    assert "normalized" in result["sweep"]["points"][0]["result"]["verdicts"]


def test_a_sweep_from_the_command_line(tmp_path):
    settings = ["--set", "sweep.rounds=[2,20]", "--set", "realizations=100", "--set", "audit.agents=a"]
    options = ["--out", tmp_path, "--plots", "svg", "--require", "ex_post_ic"]
    done = command_line("audit", "ucb-second-price", *settings, *options, status=1)
    assert done.stderr.endswith("ex_post_ic is violated at point 2 (rounds = 20) and fails at 1 more\n")
    assert {path.name for path in tmp_path.glob("sweep*")} == {"sweep.csv", "sweep.svg"}
    assert not (tmp_path / ".checkpoint").exists()
    with (tmp_path / "sweep.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["property"] == "ex_post_ic"]
    assert [(row["rounds"], row["status"]) for row in rows] == [("2", "undecided"), ("20", "violated")]
    assert (
        audit(tmp_path / "point-2-witness-ex_post_ic.toml")["verdicts"]["ex_post_ic"]["status"] == "violated"
    )
    assert audit(tmp_path / "result.json") == json.loads((tmp_path / "result.json").read_text())
