"""A column for each agent."""

import pandas as pd
import pytest

import truthlab
from tests.scenarios.data.files import CLEAN, TABLE, notes_of, on_file, rows_of, written

WIDE = "task,a,b\nt2,1,0\nt1,0.5,1\nt3,0,1\n"
ROWS = dict(zip("ab", TABLE, strict=True))


def wide(folder, content, **keys):
    return on_file(written(folder, content), **{"layout": "wide", "round": "task"} | keys)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (WIDE, "task"),
        ("task,a,b,Remarks\nt2,1,0,checked\nt1,0.5,1,\nt3,0,1,\n", "task"),
        ("task,a,b,Total\nt2,1,0,1\nt1,0.5,1,1.5\nt3,0,1,1\nTotal,1.5,2,3.5\n", "task"),
        ("a,b\n1,0\n0.5,1\n0,1\n", None),
        ("Clicks of May\n\na;b\n1;0\n0,5;1\n0;1\n", None),
        (",a,b\n0,1,0\n1,0.5,1\n2,0,1\n", None),
    ],
)
def test_a_row_is_a_round(tmp_path, content, column):
    assert rows_of(wide(tmp_path, content, round=column)) == ROWS
    assert not truthlab.load(wide(tmp_path, content, round=column)).terms.by_pull
    assert truthlab.load(wide(tmp_path, content, round=column, resample=True)).rewards.whole_rounds


def test_a_row_may_equal_a_header_of_numbers():
    frame = pd.DataFrame([[0, 1], [1, 1], [0, 1]])
    assert rows_of(on_file(frame, layout="wide")) == {"0": [0, 1, 0], "1": [1, 1, 1]}
    assert rows_of(on_file(frame, 1, agent=0, reward=1)) == {"0": [1], "1": [1]}


def test_a_log_that_passes_for_a_wide_file_is_remarked_on(tmp_path):
    assert "long layout" in notes_of(wide(tmp_path, "arm,reward\n0,1\n1,1\n1,0\n", round=None))


def test_empty_cells_are_passed_over_only_by_pull(tmp_path):
    sparse = WIDE.replace("t1,", "t0,,1\nt9,1,NA\nt1,")
    with pytest.raises(truthlab.ScenarioError, match=r"row 3: '' leaves a gap in column 'a'.*indexing"):
        rows_of(wide(tmp_path, sparse))
    assert rows_of(wide(tmp_path, sparse, indexing="pull")) == {"a": [1, 1, 0.5], "b": [0, 1, 1]}
    assert "passed over (2) in rows 3, 4" in notes_of(wide(tmp_path, sparse, indexing="pull"))


def test_a_column_that_is_no_agent_is_refused_or_reported(tmp_path):
    only_b = {"agents": [{"name": "b", "cost": 0.5}]}
    with pytest.raises(truthlab.ScenarioError, match="column 'a' is no agent"):
        rows_of(wide(tmp_path, WIDE, **only_b))
    assert "left out: 'a'" in notes_of(wide(tmp_path, WIDE, ignore_others=True, **only_b))
    assert rows_of(wide(tmp_path, WIDE, leave_out="a")) == {"b": TABLE[1]}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (WIDE, {"round": None}, "row 2: 't2' is not a number.*If 'task' names the rounds"),
        ("n,a\n1,3\n2,0\n3,1\n4,1\n", {"round": None, "distribution": "poisson"}, "'n' counts the rows"),
        (WIDE.replace(",b", ",a"), {}, "two columns 'a'"),
        (WIDE + "t1,1,1\n", {}, "row 5: 't1' is a round that has a row already"),
        (WIDE, {"reward": "a"}, "rewards.reward: has no place in the wide layout"),
        (CLEAN, {}, 'long layout.*agent = "worker", reward = "correct"'),
        (WIDE, {"layout": None, "agent": "worker", "reward": "correct"}, 'layout = "wide", round = "task"'),
        (WIDE, {"layout": None}, 'rewards.agent: is missing.*layout = "wide"'),
    ],
)
def test_a_flaw_is_named_and_so_is_the_likely_layout(tmp_path, content, keys, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        rows_of(wide(tmp_path, content, **keys))
