"""A row for each reward."""

import numpy as np
import pytest

import truthlab
from tests.analysis.audit.test_verdicts import check_witnesses
from tests.helpers import ENGINES, audit, means, run
from tests.scenarios.data.files import (
    CLEAN,
    EVERYONE,
    TABLE,
    account_of,
    on_file,
    rows_of,
    scenario_of,
    table_of,
    written,
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("correct", "corect"),
            "rewards.reward: .* no columns 'correct'; did you mean 'corect'",
        ),
        (CLEAN.replace("correct", "correct,Correct"), "has 2 columns 'correct'"),
        (CLEAN + "t1,c,1\n", "row 8: 'c' is no agent of the scenario; .*ignore_others"),
        (CLEAN + "t1,a,1\n", "row 8: 't1' is a round that this agent has had already"),
        ("Title\n\n" + CLEAN.replace("t1,b,1", "\nt1,b,"), "row 7: '' is empty in column 'correct'"),
        (CLEAN.replace("t1,b,1", "t1,b"), "row 4: '' is empty"),
        (CLEAN.replace("0.5", "n/a"), "row 5: 'n/a' is not a number"),
        (CLEAN.replace("0.5", "nan"), "row 5: 'nan' is not a number"),
        (CLEAN.replace("0.5", "0,5"), "row 5: it has more cells than the header's 3"),
        (CLEAN.replace("0.5", "7"), "row 5: '7' is no bernoulli reward"),
        (CLEAN.replace("0.5", '"1,000"'), "row 5: '1,000' is ambiguous; set rewards.decimal"),
        (CLEAN.replace("a,0\n", 'a,"0,5"\n'), "row 6: '0,5' has the wrong decimal mark"),
        (CLEAN.replace("a,0\n", 'a,"0,125"\n'), "row 6: '0,125' has the wrong decimal mark"),
        (CLEAN.replace("t1,a,0.5\n", ""), "row 4: round 't1' has no reward for agent 'a'"),
        (CLEAN.replace("t3,a,0\nt3,b,1\n", ""), "agent 'a' has 2 rewards for 3 rounds; set rounds = 2"),
        ("task,worker,correct\nt1,a,1\n", "no rewards for agent 'b'"),
        ("task,worker,correct\n", "no rows below its header"),
        ("", "it is empty"),
        (CLEAN.encode("utf-16-le"), "UTF-16 without its mark, set rewards.encoding"),
        (CLEAN.encode() + b"\x81", "not UTF-8, .* or Windows-1252; .*rewards.encoding"),
    ],
)
def test_a_flaw_is_named_with_its_row(tmp_path, content, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        table_of(tmp_path, content)


def test_options_cure_what_is_ambiguous_or_unlisted(tmp_path):
    thousand = CLEAN.replace("0.5", '"1,000"')
    assert table_of(tmp_path, thousand, decimal=",")[0][1] == 1
    assert table_of(tmp_path, thousand, decimal=".", distribution="poisson")[0][1] == 1000
    assert table_of(tmp_path, CLEAN + "t9,c,1\n", ignore_others=True) == TABLE


def test_without_a_round_column_rewards_are_by_pull_in_row_order(tmp_path):
    loaded = truthlab.load(scenario_of(tmp_path, CLEAN + "t4,a,1\n", round=None))
    assert loaded.terms.by_pull
    assert loaded.table.tolist() == TABLE
    assert loaded.rates == pytest.approx([2.5 / 4, 2 / 3])


def test_agents_come_from_the_file_with_drawn_types(tmp_path):
    scenario = scenario_of(tmp_path, CLEAN)
    scenario["agents"][0] = {"name": "crowd", "from_file": True, "cost": {"uniform": [0.5, 0.6]}}
    result = run(scenario)
    assert [agent["name"] for agent in result["agents"]] == ["a", "b"]
    assert 0.5 < result["scenario"]["agents"][0]["cost"] < 0.6
    assert run(result["scenario"]) == result


def crowd_of(tmp_path, content):
    """With nothing but the file to say who the agents are, or how many rewards each has."""
    scenario = scenario_of(tmp_path, content, round=None, resample=True, distribution="poisson")
    return truthlab.load(scenario | {"agents": [{"name": "all", "from_file": True, "cost": 0.5}]})


def test_a_name_is_one_agent_however_it_is_stored(tmp_path):
    content = "worker,correct\nZo\u00eb B,1\nZoe\u0308 B,0\nZo\u00eb\u00a0B,0\nZo\u00eb  B,0\n"
    loaded = crowd_of(tmp_path, content)
    assert (loaded.names, loaded.rates.tolist()) == (["Zo\u00eb B"], [0.25])
    listed = scenario_of(tmp_path, content, round=None) | {"agents": [{"name": "Zoe\u0308 B", "cost": 0.5}]}
    assert truthlab.load(listed).table.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t4,A,1", "row 8: 'A' differs .* in letter case"),
        (",Alle,3.5", "row 8: 'Alle' holds the total"),
        ("t4,7,1\nt5,7.0,1", "row 9: '7.0' differs from agent '7'"),
    ],
)
def test_a_row_that_would_pass_for_a_new_agent_is_named(tmp_path, row, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        crowd_of(tmp_path, CLEAN + row)
    assert crowd_of(tmp_path, CLEAN + "t4,c,1").names == ["a", "b", "c"]


def test_resampling_keeps_rounds_whole_only_where_the_file_has_them(tmp_path):
    whole, singly = (
        truthlab.load(
            scenario_of(tmp_path, CLEAN, rounds=3000, resample=True, round=column)
        ).rewards.written_out(1)
        for column in ("task", None)
    )
    assert {*map(tuple, whole.T)} == {*zip(*TABLE, strict=True)}
    assert len({*map(tuple, singly.T)}) == 6
    np.testing.assert_allclose([whole.mean(axis=1), singly.mean(axis=1)], [[0.5, 2 / 3]] * 2, atol=0.03)


def test_a_witness_of_resampled_data_stands_without_the_file(tmp_path):
    scenario = scenario_of(tmp_path, CLEAN, rounds=30, resample=True)
    first, second = (
        means(run(scenario | {"realizations": 10}, engine=engine), "payment") for engine in ENGINES
    )
    assert first == second
    result = audit(scenario)
    assert "ex_post_ic" in check_witnesses(result)
    assert "file" not in result["verdicts"]["ex_post_ic"]["witness"]["rewards"]


LOG = "ad,click\n{}a,1\nb,0\na,1\nb,1\n{}"


@pytest.mark.parametrize(
    ("above", "below"),
    [("Total,3\n", ""), ("", "Total: search,2\nTotal: account,3\n"), ("", "Average,0.75\n")],
)
def test_totals_are_left_out_with_a_notice(tmp_path, above, below):
    scenario = on_file(written(tmp_path, LOG.format(above, below)), 2, agent="ad", reward="click")
    assert rows_of(scenario) == {"a": [1, 1], "b": [0, 1]}
    account = account_of(scenario)
    assert account["files"][0]["rows_left_out"] == {"totals": (above + below).count("\n")}
    assert (above + below).split(",")[0] in account["notes"][0]
    assert account_of(truthlab.load(scenario).to_dict()) == account


def test_the_cures_for_a_doubtful_total_work(tmp_path):
    keys = {"agent": "ad", "reward": "click", "resample": True}
    scenario = on_file(written(tmp_path, LOG.format("", "Every ad,0.75\n")), **keys)
    with pytest.raises(truthlab.ScenarioError, match=r"row 6: 'Every ad' holds the mean.*leave_out"):
        truthlab.load(scenario)
    assert truthlab.load(on_file(scenario["rewards"]["file"], leave_out="Every ad", **keys)).names == [
        "a",
        "b",
    ]
    agents = [*EVERYONE, {"name": "Total", "cost": 0.1}]
    file = written(tmp_path, LOG.format("Total,1\n", ""))
    assert truthlab.load(on_file(file, agents=agents, **keys)).rates.tolist() == [1, 0.5, 1]


def test_an_ignored_row_may_hold_anything(tmp_path):
    assert table_of(tmp_path, CLEAN + "t1,,1\nt1,c,--\n,d,\n", ignore_others=True) == TABLE
