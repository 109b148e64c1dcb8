"""A row or column is a total if it is labelled as one or sums the others. A listed agent never is."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.scenarios.data.cells import (
    EXTREMES,
    GAPS,
    MENTION,
    Column,
    Flags,
    is_summary,
    is_total,
    listing,
)
from truthlab.scenarios.data.data_file import REMARK, DataFile, Role
from truthlab.scenarios.data.numbers import amounts
from truthlab.scenarios.data.specs import several

CURE = "name it in rewards.leave_out, or list it as an agent if it is one"


def without_labelled(file: DataFile, listed: Collection[str] = (), answers: bool = False) -> DataFile:
    """`answers` may be any words, so in a table of them a label counts only in place of a name."""
    vouched = {*listed, *(value for values in (file.spec.where or {}).values() for value in several(values))}
    names = [file[role] for role in ("agent", "round", "truth") if role in file.columns]
    nameless = names[0].among(GAPS) if names else np.zeros(len(file.rows), bool)
    sure, likely = nameless & file[REMARK].each(MENTION.search), np.zeros_like(nameless)
    for role in {"agent", "round", REMARK}.intersection(file.columns):
        column = file[role]
        counts = ~column.among(vouched) & (nameless if answers and role == REMARK else True)
        is_name = answers or (role != "round" and "agent" in file.columns)  # which may be "total gym"
        sure |= counts & column.each(is_total if is_name else MENTION.search)
        extremes = EXTREMES if role == "round" else ()
        if (words := counts & (column.each(is_summary) | column.among(extremes))).any():
            likely |= words & (np.bincount(column.codes)[column.codes] == 1)
    totals = sure | (likely & _at_an_end(sure | likely | nameless))
    if totals.any() and "agent" in file.columns:
        # A campaign may be called Total, so only a caption at an end of the table vanishes by a bare label.
        agents, bare = file["agent"], file[REMARK].each(lambda text: ":" not in text)
        named = ~nameless & ~agents.each(lambda name: is_total(name) or is_summary(name))
        lost = bare & named & ~np.isin(agents.codes, agents.codes[~totals])
        totals &= ~(lost & agents.among(listed))
        if (lost := lost & totals).sum() > 1 or not _at_an_end(totals)[lost].all():
            file.check(~lost, "agent", f"has only rows that are labelled as totals; {CURE}")
    return _without(file, totals, "totals")


def without_subtotals(file: DataFile, roles: Sequence[Role]) -> DataFile:
    """A row of each agent that sums its other rows, if every agent with several has one."""
    codes, table = file["agent"].codes, amounts(file, roles)
    rows, sizes = np.zeros(len(codes), bool), np.bincount(codes[table[0] > 0])
    halves = np.all([own == (np.bincount(codes, own) / 2)[codes] for own in table], axis=0) & (table[0] > 0)
    rows[np.flatnonzero(halves)[np.unique(codes[halves], return_index=True)[1]]] = True
    is_sure = rows.sum() == (sizes > 1).sum() and (sizes[sizes > 1] - 2).sum() > 1  # equal pairs show nothing
    return _without(file, rows & is_sure, "sums of their agents' other rows")


def without_unnamed(file: DataFile, roles: Sequence[Role], listed: Collection[str]) -> DataFile:
    """Rows with no agent, or with one such as "May total", if together they sum the others."""
    agents = file["agent"]
    unnamed = agents.among(GAPS.difference(listed))
    mentioned = agents.each(lambda name: name not in listed and MENTION.search(name))
    for rows, least in ((unnamed | mentioned, 4), (unnamed, 0)):
        if rows.any() and _add_up(amounts(file, roles), rows, least):
            return _without(file, rows, "sums of the others")
    return file


def check_agents(file: DataFile, roles: Sequence[Role], vouched: Collection[str]) -> None:
    """Under a name of its own a sum may be chance, so it is refused and not left out."""
    agents, table = file["agent"], amounts(file, roles)
    sizes = np.bincount(agents.codes, table[0])
    rows = agents.codes == (top := int(sizes.argmax()))
    exceeds = MENTION.search(agents.texts[top]) and 2 * sizes[top] > sizes.sum() and rows.sum() == 1
    rows &= np.count_nonzero(sizes) > 2 and ((exceeds and _at_an_end(rows).any()) or _add_up(table, rows, 2))
    file.check(~rows | agents.among(vouched), "agent", f"holds the total of the other rows; {CURE}")
    if len(roles) == 1 and (rows := _at_an_end(_fractional(table))).any() and _is_mean(table, rows, ~rows):
        alone = rows & (np.bincount(agents.codes)[agents.codes] == 1) & (len(rows) > len(sizes))
        file.check(~alone | agents.among(vouched), "agent", f"holds the mean of the other rows; {CURE}")


def without_summaries(file: DataFile, roles: Sequence[Role]) -> DataFile:
    """Of a table with a row for each round: rows at an end that hold the sum or the mean of the others."""
    table = amounts(file, roles)
    mean = _at_an_end(_fractional(table)) & (len(roles) > 1)
    total = np.arange(len(mean)) == (top := int(abs(table).sum(axis=0).argmax()))
    name = file["round"].text(top) if "round" in file.columns else "no name"
    # A few small counts add up by chance, so the more a row looks like a round, the more of them it takes.
    least = 0 if name in GAPS else 8 if len(roles) == 1 or any(map(str.isdigit, name)) else 4
    total &= _at_an_end(total | mean)[top] and _is_sum(table[:, top], table[:, ~total & ~mean], least)
    mean &= mean.any() and len(mean) > 4 and _is_mean(table, mean, ~total & ~mean)
    return _without(file, total | mean, "sums or means of the others")


def summing_column(file: DataFile, columns: Mapping[str, Role]) -> list[str]:
    """The one that is the sum of the others in each of some hundreds of rows, if any is."""
    rows = range(0, len(file.rows), len(file.rows) // 500 + 1)
    sample = file.take(list(rows))
    for role in columns.values():  # anew, so that only the sample's texts are parsed
        sample = sample.with_column(role, Column.of("", [file[role].text(at) for at in rows]))
    table = amounts(sample, [*columns.values()]).T
    top = int(abs(table).sum(axis=0).argmax())
    return [[*columns][top]] if _is_sum(table[:, top], np.delete(table, top, axis=1), 6) else []


def _add_up(table: Floats, rows: Flags, least: int) -> bool:
    """In a log, an agent may well have as many clicks as the rest, but then no row of it stands out."""
    stands_out = len(table) > 1 or table[0, rows].max() > table[0].max(where=~rows, initial=0)
    return bool(stands_out) and _is_sum(table[:, rows].sum(axis=1), table.compress(~rows, axis=1), least)


def _is_sum(totals: Floats, terms: Floats, least: int) -> bool:
    """To within rounding, and 1% at most. `least` terms must be seen to add up, beside another."""
    counts = np.count_nonzero(terms, axis=1)
    digits = next((digits for digits in range(6) if np.allclose(totals, totals.round(digits), 0, 1e-9)), 6)
    slack = np.minimum(abs(totals) / 100, 10.0**-digits * np.sqrt(counts + 1))
    return bool(
        counts.any() and counts[counts > 1].sum() >= least and all(abs(totals - terms.sum(1)) <= slack)
    )


def _fractional(table: Floats) -> Flags:
    """The only row that is not all whole numbers, if there is one."""
    rows: Flags = (table != np.floor(table)).any(axis=0)
    return rows if rows.sum() == 1 else np.zeros_like(rows)


def _is_mean(table: Floats, row: Flags, others: Flags) -> bool:
    return bool(others.any() and np.allclose(table[:, row].T, table[:, others].mean(axis=1), 0, 0.05))


def _at_an_end(rows: Flags) -> Flags:
    """Those that have no other row between them and an end of the table."""
    found = rows.copy()
    found[rows.argmin() : len(rows) - rows[::-1].argmin()] = rows.all()
    return found


def _without(file: DataFile, rows: Flags, why: str) -> DataFile:
    if not rows.any():
        return file
    cells = [file[role].take(rows).distinct() for role in ("agent", "round", REMARK) if role in file.columns]
    labels = {text: None for own in cells for text in own if is_summary(text) or MENTION.search(text)}
    note = f"Left out as {why}: {file.places(rows)}" + f" ({listing([*labels])})" * bool(labels)
    return file.without(rows, "totals").noting(f"{note}.")
