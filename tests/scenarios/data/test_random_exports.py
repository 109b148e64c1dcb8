"""A random table, saved in a random way, is read as the clean one or refused with the cause."""

import csv
import gzip
import io
import random
import zipfile

import pandas as pd
import pytest

import truthlab
from tests.scenarios.data.files import account_of, agents_in, started, workbook, written

NAMES = [
    "kite",
    "Caf\u00e9",
    "Joe\u2019s",
    "007",
    "7",
    "NA",
    "a, b",
    'the "big" one',
    "x;y",
    "\u20ac5 off",
    "total gym",
]
NAMES += ["900000000000000001", "900000000000000002"]
LABELS = ["Total", "TOTAL", "Grand Total", "Total: Account", "Gesamt", "Totals"]
TITLES = [["Report"], ["May 1, 2026 - May 31, 2026"], ["Time zone", "UTC"], []]
SEEDS = range(80)


def sums(rows):
    return [round(sum(column), 2) for column in zip(*rows, strict=True)]


def report(rng):
    """The rows, each agent's count and sum, how many rows are totals, and the only refusal that is fair."""
    days = [f"2026-05-0{day}" for day in range(1, rng.randint(2, 5))]
    names = rng.sample(NAMES, rng.randint(3, 6))
    counts = {name: [[rng.randint(900, 3000), rng.randint(0, 99)] for _ in days] for name in names}
    clean = {name: tuple(sums(own)) for name, own in counts.items()}
    subtotal, rows = rng.choice([None, None, "Total", "" if len(days) > 1 else None]), []
    for name, own in counts.items():
        rows += [[day, "On", name, *pair] for day, pair in zip(days, own, strict=True)]
        rows += [] if subtotal is None else [[subtotal, "On", name, *clean[name]]]
    kind, cause = rng.choice(["none", "labelled", "labelled", "unnamed", "named"]), None
    cells, total = [rng.choice(["", "--"]) for _ in range(3)], sums(clean.values())
    if kind == "labelled":
        cells[rng.randrange(3)] = rng.choice(LABELS)
        total[0] += rng.choice([0, 5000])  # an account's total takes in ads that are not shown
    elif kind == "named" and subtotal != "":
        cells[2], cause = "Insieme", "'Insieme' holds the total"
    if kind != "none":
        rows.insert(rng.choice([0, len(rows)]), cells + total)
    header, order = ["Day", "Status", "Ad", "Impressions", "Clicks"], rng.sample(range(5), 5)
    table = [[row[at] for at in order] for row in (header, *rows)]
    return table, clean, len(rows) - len(names) * len(days), cause


def wide(rng):
    names, count = rng.sample(NAMES, rng.randint(2, 5)), rng.randint(12, 20)
    is_load = rng.random() < 0.5
    cells = [
        [rng.randint(100, 9999) / 100 if is_load else int(rng.random() < 0.7) for _ in names]
        for _ in range(count)
    ]
    clean = {name: (count, total) for name, total in zip(names, sums(cells), strict=True)}
    cause = "'total gym' is named like a total" if is_load and "total gym" in names else None
    if heading := rng.choice([None, rng.choice(LABELS), "Sum", "SYSTEM"]):
        names.insert(at := rng.randint(0, len(names)), heading)
        cells = [[*row[:at], round(sum(row), 2), *row[at:]] for row in cells]
    rows = [[f"h{at}", *row] for at, row in enumerate(cells)]
    label = rng.choice([None, rng.choice(LABELS), "Sum", "", "Insieme"])
    if label is not None:
        rows.insert(rng.choice([0, count]), [label, *sums(cells)])
    if label == "Sum":
        rows.append(["Average", *(round(total / count, 2) for total in sums(cells))])
    start = int(label != "Sum" and rng.random() < 0.3)  # with no column of rounds
    return [row[start:] for row in (["Hour", *names], *rows)], clean, len(rows) - count, cause


def saved(rng, table, folder):
    form = rng.choice(["csv", "csv", "csv", "csv.gz", "zip", "xlsx", "parquet"])
    path = folder / f"export.{form}"
    if form == "parquet":
        pd.DataFrame(table[1:], columns=table[0]).replace({"": None}).to_parquet(path)
        return path
    titles = [title for title in rng.choices(TITLES, k=rng.choice([0, 2, 12])) if len(title) < len(table[0])]
    table = [*titles, *table, *rng.choice([[], [[], ["Exported on 1 June"]]])]
    if form == "xlsx":
        workbook(table).save(path)
        return path
    separator, grouped = rng.choice(",;\t|"), rng.random() < 0.5 and "Clicks" in table[len(titles)]
    marks = str.maketrans(".,", ",.") if separator == ";" else {}

    def shown(cell):
        return cell if isinstance(cell, str) else format(cell, "," * grouped).translate(marks)

    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writerows(map(shown, row) for row in table)
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("export.csv", content)
        return path
    return written(folder, gzip.compress(content) if form == "csv.gz" else content, path.name)


@pytest.mark.parametrize("layout", [report, wide])
def test_it_is_never_read_as_something_else(tmp_path, layout):
    for seed in SEEDS:
        table, clean, totals, cause = layout(rng := random.Random(seed))
        file = saved(rng, table, tmp_path)
        if cause:
            with pytest.raises(truthlab.ScenarioError, match=cause):
                started(tmp_path, file)
            continue
        account = account_of(started(tmp_path, file))
        assert agents_in(account) == clean, seed
        assert account["files"][0]["rows_left_out"].get("totals", 0) == totals, seed
        assert account["files"][0]["rows_used"] == len(table) - 1 - totals, seed
