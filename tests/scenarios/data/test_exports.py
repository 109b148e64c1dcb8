"""Small files that fail as real exports did, through `new scenario --from`. Sums are worked out by hand."""

import datetime
import gzip
import tomllib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import truthlab
from tests.helpers import market, run
from tests.scenarios.data.files import account_of, agents_in, started, workbook, written

EXPORTS = Path(__file__).parent / "exports"
HEAD = "ad,impressions,clicks\n"
ADS = [["ad", "impressions", "clicks"], ["kite", 100, 10], ["drum", 200, 30]]
TWO = {"kite": (100, 10), "drum": (200, 30)}

# Each agent's count and sum, and what the account has to say.
READ = {
    "segment-totals.csv": (
        {"red kettle": (300, 20), "blue kettle": (500, 60)},
        "rows 6, 7, 8 ('Total: Account')",
    ),
    "sum-and-average.csv": ({"a": (12, 6), "b": (12, 4)}, "rows 14, 15 ('Sum', 'Average')"),
    "sum-column.csv": ({"HILL": (6, 26), "LAKE": (6, 31.5), "PORT": (6, 12)}, "'SYSTEM'"),
    "long-ids.parquet": (
        {"900000000000000001": (100, 10), "900000000000000002": (200, 30), "900000000000000003": (50, 10)},
        "row 4",
    ),
    "inner-mark.csv": ({"kite": (200, 60), "drum": (200, 30)}, ""),
    "changing-bid.csv": ({"a": (200, 10), "b": (200, 10)}, ""),
    "same-name.csv": (
        {"C1 / Ad group 1": (100, 50), "C2 / Ad group 1": (100, 0), "C2 / Ad group 2": (100, 10)},
        "",
    ),
    "total-value.csv": ({"a": (100, 5), "b": (200, 9)}, ""),
    "blank-clicks.csv": ({"kite": (500, 20), "drum": (500, 10)}, "read as 0, in rows 3, 4"),
    "unnamed-total.csv": ({"A": (150, 5), "B": (250, 9)}, "row 2"),
    "utf-16.csv": ({"Caf\u00e9": (12345, 340), "Shoes": (8500, 1200)}, "'Total: Account'"),
    "windows-1252.csv": ({"Caf\u00e9": (100, 5), "Joe\u2019s": (200, 9)}, ""),
    "preamble.csv": ({"kite": (100, 10), "drum": (200, 30), "bell": (50, 10)}, ""),
}
REFUSED = {
    "per-cents.xlsx": "'Click rate' .* a rate is no count",
    "one-bad-cell.csv": "row 9: '#DIV/0!' is not a number, in column 'c'",
    "rounded-ids.csv": r"row 2: '1\.20208E\+17' is an id that has been rounded",
}


@pytest.mark.parametrize("name", READ)
def test_an_export_is_read_and_runs_again(tmp_path, name):
    agents, note = READ[name]
    result = run(
        truthlab.load(started(tmp_path, EXPORTS / name)).vary(realizations=2, rounds=4), engine="mesa"
    )
    assert agents_in(result["data"]) == agents
    assert note in " ".join(result["data"]["notes"])
    assert account_of(result["scenario"]) == result["data"]


@pytest.mark.parametrize("name", REFUSED)
def test_an_export_is_refused_with_the_cause(tmp_path, name):
    with pytest.raises(truthlab.ScenarioError, match=REFUSED[name]):
        started(tmp_path, EXPORTS / name)


def test_totals_that_have_a_segment_are_not_added_to_it(tmp_path):
    account = account_of(started(tmp_path, EXPORTS / "segment-totals.csv", "rewards.agent=Device"))
    assert agents_in(account) == {"Desktop": (400, 40), "Phone": (400, 40)}
    assert (account["files"][0]["rows_used"], account["files"][0]["rows_left_out"]) == (4, {"totals": 3})


ROUNDS = "1,0\n0,1\n1,1\n1,0\n0,0\n1,0\n"
PLAYED = {"a": (6, 4), "b": (6, 2)}
OTHER_FORMS = {
    "a total in the last column": (
        "ad,impressions,clicks,kind\nkite,100,10,x\nkite,900,90,Total\ndrum,200,30,x",
        TWO,
    ),
    "a total with a caption": (
        "status,ad,impressions,clicks\non,kite,100,10\non,drum,200,30\nTotal,2 ads,350,41",
        TWO,
    ),
    "a spreadsheet's subtotals": (
        HEAD + "kite,60,4\nkite,40,6\nkite Total,100,10\ndrum,200,30\ndrum Total,200,30\nGrand Total,300,40",
        TWO,
    ),
    "subtotals with no day": (
        "day,ad,impressions,clicks\n,kite,100,10\n1,kite,60,4\n2,kite,40,6\n,drum,200,30\n1,drum,50,5\n2,drum,150,25",
        TWO,
    ),
    "subtotals with no name": (HEAD + "Total,300,40\nkite,100,10\n,100,10\ndrum,200,30\n,200,30", TWO),
    "a last total with dashes for a name": (HEAD + "kite,100,10\ndrum,200,30\n--,300,40", TWO),
    "a sum and a mean of ads": (HEAD + "kite,100,10\ndrum,200,30\nSum,300,40\nAverage,150,20", TWO),
    "a last row of sums": ("a,b\n" + ROUNDS + "4,2\n", PLAYED),
    "rows of sums and rates": ("a,b\n" + ROUNDS + "4,2\n0.67,0.33\n", PLAYED),
    "a first row of sums with no round": ("n,a,b\n,2,1\n1,1,0\n2,0,1\n3,1,0\n", {"a": (3, 2), "b": (3, 1)}),
    "rows of extremes": ("n,a\n1,0.5\n2,0.25\n3,1\nSum,1.75\nMax,1\nMin,0.25", {"a": (3, 1.75)}),
    "subtotals of campaigns": (HEAD + "kite,100,10\nMay total,100,10\ndrum,200,30\nJune total,200,30", TWO),
    "weekly subtotals": ("day,a\nMon,1\nTue,0\nWeek 1 total,1\nMon 2,1\nWeek 2 total,1", {"a": (3, 2)}),
    "a rounded sum among its parts": (
        "Date,Hour,EAST,GRID,WEST\n"
        + "May 1,1,10.2,30.6,20.3\nMay 1,2,11.5,29.6,18.1\nMay 1,3,14.1,39.1,25.1\nMay 1,4,9.2,30.2,21.0",
        {"EAST": (4, 45), "WEST": (4, 84.5)},
    ),
    "marks inside quotes and headers": (
        "\ufeff" + HEAD + "kite,60,4\n\ufeff" + HEAD + '\ufeff"kite",40,6\ndrum,200,30',
        TWO,
    ),
    "a space of no width": (HEAD + "kite,60,4\nkite\u200b,40,6\ndrum,200,30", TWO),
    "names that look like numbers or gaps": (
        HEAD + "007,10,1\n7,20,3\nNA,40,5\n1.10,80,7\n1.1,5,1",
        {"007": (10, 1), "7": (20, 3), "NA": (40, 5), "1.10": (80, 7), "1.1": (5, 1)},
    ),
    "one name for two ids": (
        "Ad name,Ad ID,impressions,clicks\nkite,11,100,10\nkite,12,200,30",
        {"11 / kite": (100, 10), "12 / kite": (200, 30)},
    ),
    "two names for one id": (
        "Ad name,Ad ID,impressions,clicks\nkite,11,60,4\nkite v2,11,40,6\ndrum,12,200,30",
        {"11": (100, 10), "12": (200, 30)},
    ),
    "a name that recurs far down": (
        "Campaign,Match type,Keyword,impressions,clicks\n"
        + "C,exact,kite,1,1\n" * 2500
        + "C,broad,kite,200,30",
        {"exact / kite": (2500, 2500), "broad / kite": (200, 30)},
    ),
    "a total of each campaign": (
        "Campaign,Ad,impressions,clicks\nA,x,9,1\nA,y,8,2\nA,Total,17,3\nB,x,5,1\nB,Total,5,1",
        {"A / x": (9, 1), "A / y": (8, 2), "B / x": (5, 1)},
    ),
    "a campaign that is named once": ("Campaign,Ad,impressions,clicks\nA,kite,100,10\n,drum,200,30", TWO),
    "rounded ids beside names": (
        "Ad,Ad ID,impressions,clicks\nkite,1.2E+17,100,10\ndrum,1.2E+17,200,30",
        TWO,
    ),
    "dashes for no clicks": (HEAD + "kite,60,--\nkite,40,10\nkite,,\ndrum,200,30", TWO),
    "a footer of two cells": (HEAD + "kite,100,10\ndrum,200,30\n\nRows:,2", TWO),
    "a long preamble": ("Key;Value\n" * 20 + "\nad;impressions;clicks\nkite;100;10\ndrum;200;30", TWO),
    "a first agent whose counts all differ": (
        "a,b\n31,20\n12,20\n25,40\n18,11",
        {"a": (4, 86), "b": (4, 91)},
    ),
}


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_another_form_is_read(tmp_path, form):
    content, agents = OTHER_FORMS[form]
    assert agents_in(account_of(started(tmp_path, written(tmp_path, content)))) == agents


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "kite,1000,0.1\ndrum,2000,0.15", "row 2: '0.1' is no count of successes"),
        ("ad,impressions,CTR\nkite,1000,5\ndrum,2000,3", "'CTR' seems to count successes"),
        ("ad,impressions,clicks,conversions\nkite,100,<10,1\ndrum,200,30,2", "row 2: '<10' is not a number"),
        ("a,b\n0.1,1\noops,0\n0.3,1\n0.4,1", "row 3: 'oops' is not a number"),
        ("day,a,b,Total load\n1,2,3,6\n2,4,3,9\n3,1,1,3", "column 'Total load' is named like a total"),
        (HEAD + "kite,,10\ndrum,200,30", "row 2: '10' is more successes than"),
        (HEAD + "kite,100,\ndrum,200,", "column 'clicks' is empty"),
        ("ad;impressions;clicks\n1,20208E+17;100;10\n1,2E+17;200;30", "row 2: .* has been rounded"),
        (HEAD + "kite,100,10\n,70,3\ndrum,200,30", "row 3: '' is empty in column 'ad'"),
        (HEAD + "kite,100,10\nAlle,150,12\ndrum,200,30\nAlle,150,28", "row 3: 'Alle' holds the total"),
        (HEAD + "kite,100,10\ndrum,200,30\nSearch total,900,70", "row 4: 'Search total' holds the total"),
        (
            HEAD + "kite,100,10\nkite Total,100,10\ndrum,250,30\nbell,9,1",
            "'kite Total' differs from agent 'kite'",
        ),
        (
            "Campaign,Ad,impressions,clicks\nC1,a,9,1\n,b,8,1\nC2,a,7,1",
            "row 3: '' is empty in column 'Campaign / Ad'",
        ),
    ],
)
def test_another_form_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        started(tmp_path, written(tmp_path, content))


def test_a_campaign_that_is_called_total_loses_no_ads(tmp_path):
    file = written(
        tmp_path, "Campaign,ad,impressions,clicks\nTotal,kite,100,10\nTotal,drum,200,30\nShell,bell,9,1"
    )
    with pytest.raises(
        truthlab.ScenarioError, match="row 2: 'kite' has only rows that are labelled as totals"
    ):
        started(tmp_path, file)
    assert agents_in(account_of(started(tmp_path, file, "rewards.where.Campaign=Total"))) == TWO
    keys = {"file": file, "agent": "ad", "trials": "impressions", "successes": "clicks"}
    listed = market(agents=[{"name": name, "value": 1} for name in ("kite", "drum", "bell")], rewards=keys)
    assert agents_in(account_of(listed)) == TWO | {"bell": (9, 1)}


@pytest.mark.parametrize(
    ("content", "agents"),
    [
        (
            "worker,label,gold\na,total,total\nb,mean,total\na,all,all\nb,Total,all",
            {"a": (2, 2), "b": (2, 0)},
        ),
        ("ad,click\na,1\nb,1\nc,1\nc,1\na,0", {"a": (2, 1), "b": (1, 1), "c": (2, 2)}),
        ("day,a,b\n1,1,2\n2,2,1\n3,3,3", {"a": (3, 6), "b": (3, 6)}),
        ("a,b,c\n" + "1,0,1\n0,1,1\n" * 9, {"a": (18, 9), "b": (18, 9), "c": (18, 18)}),
        (HEAD + "kite,50,5\nkite,50,5\ndrum,200,30\n" + "drum,0,0\nkite,0,0\n" * 3, TWO),
        (HEAD + "kite,100,10\nAll,70,3\ndrum,200,30", TWO | {"All": (70, 3)}),
        (HEAD + "kite,100,10\ndrum,200,30\ntotal gym,70,3", TWO | {"total gym": (70, 3)}),
    ],
)
def test_what_only_resembles_a_total_is_kept(tmp_path, content, agents):
    assert agents_in(account_of(started(tmp_path, written(tmp_path, content)))) == agents


def test_a_sum_of_columns_is_found_with_a_part_left_out_and_kept_if_listed(tmp_path):
    account = account_of(started(tmp_path, EXPORTS / "sum-column.csv", "rewards.leave_out=PORT"))
    assert list(agents_in(account)) == ["HILL", "LAKE"]
    assert "'PORT'" in " ".join(account["notes"])
    keys = tomllib.loads((tmp_path / "market.toml").read_text())["rewards"] | {
        "file": EXPORTS / "sum-column.csv"
    }
    listed = market(rounds=6, agents=[{"name": "SYSTEM", "value": 1}], rewards=keys | {"ignore_others": True})
    assert agents_in(account_of(listed)) == {"SYSTEM": (6, 69.5)}


def test_the_scenario_says_why_it_draws_values_and_what_it_passed_over(tmp_path):
    empty = written(tmp_path, "ad,impressions,clicks,Bid\nkite,100,10,2\ndrum,200,30,")
    assert "'Bid' cannot serve: row 3: '' leaves a gap" in started(tmp_path, empty).read_text()
    assert (
        "'Max CPC' cannot serve: row 4: '1.6'" in started(tmp_path, EXPORTS / "changing-bid.csv").read_text()
    )
    assert "passed over: 'Clicks (all)'" in started(tmp_path, EXPORTS / "unnamed-total.csv").read_text()
    assert truthlab.load(started(tmp_path, EXPORTS / "utf-16.csv")).types.tolist() == [1.5, 2]


@pytest.mark.parametrize("name", ["Conv. value", "Cost (USD)", "Total price", "Bid adj."])
def test_a_sum_of_money_is_not_the_value_of_a_click(tmp_path, name):
    content = (EXPORTS / "total-value.csv").read_text().replace("Conv. value", name)
    text = started(tmp_path, written(tmp_path, content)).read_text()
    assert "type" not in tomllib.loads(text)["rewards"]
    assert f"passed over: {name!r}" in text


def shortages(file, rounds, **keys):
    rewards = {"shortage": {"file": file, "column": "MW", **keys}}
    scenario = market("demand_response", kind="grid", rounds=rounds, rewards=rewards)
    return [row["shortage"] for row in run(scenario, engine="mesa")["trace"]]


def test_a_day_may_end_at_hour_24(tmp_path):
    assert shortages(EXPORTS / "hour-24.csv", 4, order_by="Hour Ending") == [1, 2, 3, 4]
    content = "t,MW\n2026-01-01T00:24:00,3\n2025-12-31T24:00:00,2\n2025-12-31T23:24:00,1\nTotal,6"
    assert shortages(written(tmp_path, content), 3, order_by="t") == [1, 2, 3]


@pytest.mark.parametrize("last", ["Total,12", "Average,1.5", ",12"])
def test_a_total_is_no_shortage(tmp_path, last):
    file = written(tmp_path, "Hour,MW\n" + "1,1\n2,2\n" * 4 + last)
    keys = {"shortage": {"file": file, "column": "MW"}}
    account = account_of(market("demand_response", kind="grid", rounds=8, rewards=keys))
    assert account["files"][0]["rows_left_out"] == {"totals": 1}


@pytest.mark.parametrize(
    "name", ["\u20ac5 off", "\u2122", "\u00c3", "\u00c5\u00c4\u00d6", "\u00b0\u00b1\u00b2"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_encoding_is_known_however_odd_and_far_down_the_name(tmp_path, name, encoding):
    content = (HEAD + "kite,1,0\n" * 2000 + f"{name},200,30\n" * 300).encode(encoding)
    file = written(tmp_path, gzip.compress(content), "ads.csv.gz")
    assert agents_in(account_of(started(tmp_path, file))) == {"kite": (2000, 0), name: (60000, 9000)}


def test_the_key_overrules_the_encoding(tmp_path):
    file = written(tmp_path, (HEAD + "\u0433\u0443\u0441\u044c,100,10").encode("cp1251"))
    assert list(agents_in(account_of(started(tmp_path, file, "rewards.encoding=cp1251")))) == [
        "\u0433\u0443\u0441\u044c"
    ]


def test_parquet_beside_what_is_not_read(tmp_path):
    table = pa.table(
        dict(zip(ADS[0], zip(*ADS[1:], strict=True), strict=True)) | {"image": [b"\xff\xd8", None]}
    )
    (folder := tmp_path / "export").mkdir()
    pq.write_table(table, folder / "part-0.parquet")
    written(folder, "# Ads", "README.md")
    written(folder, "", "._part-0.parquet")
    for path in (folder, folder / "part-0.parquet"):
        assert agents_in(account_of(started(tmp_path, path))) == TWO


@pytest.mark.parametrize(
    ("ids", "names", "keys"),
    [
        (["007", "7"], ["007", "7"], {"partition_cols": ["ad"]}),
        ([7.0, 8.0], ["7", "8"], {}),
        ([b"a", b"b"], "ab", {}),
    ],
)
def test_names_in_parquet_are_text(tmp_path, ids, names, keys):
    pd.DataFrame(ADS[1:], columns=ADS[0]).assign(ad=ids).to_parquet(path := tmp_path / "ads.parquet", **keys)
    assert agents_in(account_of(started(tmp_path, path))) == dict(zip(names, TWO.values(), strict=True))


@pytest.mark.parametrize("form", ["[h]:mm:ss", "[mm]:ss"])
def test_a_workbook_beside_what_is_not_read(tmp_path, form):
    book = workbook(
        [[*row, cell] for row, cell in zip(ADS, ["watched", 1e12, datetime.timedelta(1)], strict=True)]
    )
    book.active["D2"].number_format = form
    hidden = book.create_sheet("lists", 0)
    hidden["A1"], hidden["B2"], hidden.sheet_state, book.active = "on", "off", "hidden", 1
    book.create_sheet("Read me")["A1"] = "Exported in May"
    book.save(path := tmp_path / "ads.xlsx")
    assert agents_in(account_of(started(tmp_path, path))) == TWO


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["bell", 50, "#DIV/0!"], "row 4: '#DIV/0!' is not a number"),
        ([120208000000000001, 50, 1], "row 4: .* rounded"),
    ],
)
def test_a_cell_that_a_workbook_has_spoilt_is_refused(tmp_path, row, message):
    workbook([*ADS, row]).save(path := tmp_path / "ads.xlsx")
    with pytest.raises(truthlab.ScenarioError, match=message):
        started(tmp_path, path)
