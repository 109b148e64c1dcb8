"""Files as people and their programs save them."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

import truthlab
from tests.scenarios.data.files import (
    CLEAN,
    TABLE,
    table_of,
)

SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "true and false": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",False\n"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("t1,b", "\n,,\n  \nt1,b") + "\n\n",
    "a title": "Answers of each worker, May 2020\n\n" + CLEAN,
    "a title of two lines in one cell": '"Answers\nof May",,\n' + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case and spaces": CLEAN.replace("task,worker,correct", " Task , WORKER,Correct "),
    "spaces and quotes": CLEAN.replace(",a", ', "a"').replace(",b", ",b "),
    "a comma at the end of each row but the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "per cent": CLEAN.replace("0.5", "50%").replace(",1\n", ",100.0 %\n"),
    "t and f": CLEAN.replace(",1\n", ",t\n").replace(",0\n", ",f\n"),
    "Y and N": CLEAN.replace(",1\n", ",Y\n").replace(",0\n", ",N\n"),
    "two files end to end": CLEAN.replace("t3,a", "task,worker,correct\nt3,a"),
    "a footnote": CLEAN + "\nExported on 1 May\n",
    "an unused column": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, form):
    assert table_of(tmp_path, SAVED[form]) == TABLE


def test_gzip_parquet_and_another_encoding(tmp_path):
    assert table_of(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz") == TABLE
    assert table_of(tmp_path, pd.read_csv(io.StringIO(CLEAN)).to_parquet(), "a.parquet") == TABLE
    assert table_of(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16") == TABLE


def test_a_damaged_archive_is_named(tmp_path):
    with pytest.raises(truthlab.ScenarioError, match=r"a\.csv\.gz: it cannot be read"):
        table_of(tmp_path, gzip.compress(CLEAN.encode())[:10] + b"\xff" * 20, "a.csv.gz")


def test_other_archives(tmp_path):
    assert table_of(tmp_path, bz2.compress(CLEAN.encode()), "a.csv.bz2") == TABLE
    assert table_of(tmp_path, lzma.compress(CLEAN.encode()), "a.csv.xz") == TABLE
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("export/a.csv", CLEAN)
        files.writestr("__MACOSX/export/._a.csv", "")
    assert table_of(tmp_path, archive.getvalue(), "a.zip") == TABLE


@pytest.mark.parametrize("name", ["a.zip", "a.bz2", "a.xz", "a.xlsx", "a.ods", "a.parquet"])
def test_a_file_that_is_not_what_its_name_says_is_named(tmp_path, name):
    with pytest.raises(truthlab.ScenarioError, match=f"{name}: it cannot be read"):
        table_of(tmp_path, CLEAN, name)


def test_a_parquet_folder(tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).to_parquet(tmp_path / "parts", partition_cols=["worker"])
    assert table_of(tmp_path, "", file=tmp_path / "parts") == TABLE


def test_a_workbook_needs_its_sheet_named_only_among_several(tmp_path):
    frame, book = pd.read_csv(io.StringIO(CLEAN)), tmp_path / "a.xlsx"
    with pd.ExcelWriter(book) as sheets:
        pd.DataFrame().to_excel(sheets, sheet_name="Empty")
        frame.to_excel(sheets, sheet_name="May", startrow=2, startcol=1, index=False)
    assert table_of(tmp_path, "", file=book) == TABLE
    with pd.ExcelWriter(book, mode="a") as sheets:
        frame.replace(0.5, "?").to_excel(sheets, sheet_name="June", startrow=2, index=False)
    assert table_of(tmp_path, "", file=book, sheet="may", decimal=",") == TABLE
    refusals = {
        None: "rewards.sheet: .*'May', 'June'",
        "July": "rewards.sheet: .*no sheet 'July'",
        "June": "row 7: '.' is not",
    }
    for sheet, message in refusals.items():
        with pytest.raises(truthlab.ScenarioError, match=message):
            table_of(tmp_path, "", file=book, sheet=sheet)


def test_a_stray_quote_swallows_no_rows(tmp_path):
    noted = CLEAN.replace("\n", ",x\n").replace("b,0,x", 'b,0,"so').replace("0.5,x", '0.5,so"')
    with pytest.raises(truthlab.ScenarioError, match=r"row 3: a quote opens .*rewards\.quoted = false"):
        table_of(tmp_path, noted.replace(",", "\t"))
    assert table_of(tmp_path, noted.replace(",", "\t"), quoted=False) == TABLE
    with pytest.raises(truthlab.ScenarioError, match=r"row 3: a quote opens .*rewards\.quoted = false"):
        table_of(tmp_path, noted)
    assert table_of(tmp_path, noted, quoted=False) == TABLE
    assert table_of(tmp_path, noted, quoted=True, rounds=2) == [[1, 0], [0, 1]]
    assert table_of(tmp_path, CLEAN.replace("\n", ',"a, b\nc"\n')) == TABLE


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("6.5%", 0.065),
        ("6,5 %", 0.065),
        ("$1,234.50", 1234.5),
        ("1.234,5 \u20ac", 1234.5),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("1,23,456", 123456),
        ("1.234.567", 1234567),
        ("\u22122", -2),
        ("1E-3", 0.001),
    ],
)
def test_a_number_as_it_is_displayed(tmp_path, cell, value):
    content = CLEAN.replace(",", ";").replace("0.5", cell)
    assert table_of(tmp_path, content, distribution={"name": "normal", "sd": 1})[0][1] == value


def test_rows_keep_their_numbers_from_block_to_block(tmp_path, monkeypatch):
    monkeypatch.setattr("truthlab.scenarios.data.sources.BLOCK_CELLS", 8)
    assert table_of(tmp_path, CLEAN.replace("t1,b", "\n\n\n\nt1,b")) == TABLE
    for row, line in enumerate(CLEAN.splitlines()[1:], 2):
        with pytest.raises(truthlab.ScenarioError, match=f"row {row}: it has more cells"):
            table_of(tmp_path, CLEAN.replace(line, line + ",5"))
    monkeypatch.setattr("truthlab.scenarios.data.data_file.MAX_ROWS", 5)
    with pytest.raises(truthlab.ScenarioError, match="more than 5 rows"):
        table_of(tmp_path, CLEAN)
