"""Who a file's agents are: not its totals, and not one agent under two names."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from truthlab.errors import suggest
from truthlab.markets.arrays import Floats
from truthlab.scenarios.data.cells import GAPS, as_key, as_name, is_total, listing
from truthlab.scenarios.data.data_file import REMARK, DataFile, Role
from truthlab.scenarios.data.specs import RecordedSpec, several

SUMMARIES = frozenset({"all", "sum", "summe", "average", "avg", "mean"})  # totals if once, first or last
LIST_IT = "If one is an agent, list it by name."
UNLISTED = "add it, add agents with from_file = true, or set rewards.ignore_others = true"


def without_totals(file: DataFile, listed: Collection[str]) -> DataFile:
    """A total says so in place of its agent or its round, or else has no agent and says so first."""
    totals, labels = np.zeros(len(file.rows), bool), []
    unnamed = np.ones_like(totals)
    for role in [role for role in ("round", "agent") if role in file.columns]:
        column = file[role]
        once = np.bincount(column.codes)[column.codes] == 1
        once[1:-1] = False
        found = column.each(is_total) | (once & column.each(lambda text: text.casefold() in SUMMARIES))
        if role == "agent":
            found &= ~column.each(listed.__contains__)
        totals, unnamed = totals | found, column.each(GAPS.__contains__)
        labels += column.take(found).distinct()
    remarked = unnamed & ~totals & file[REMARK].each(is_total)
    if not (labels := labels + file[REMARK].take(remarked).distinct()):
        return file
    return file.without(totals | remarked, "totals").noting(
        f"Left out as totals: {listing(labels)}. {LIST_IT}"
    )


def rows_of_agents(file: DataFile, spec: RecordedSpec, listed: Collection[str]) -> DataFile:
    """Without the rows that can be no agent's. Others may still be unlisted."""
    agents = file["agent"]
    file = file.without(agents.each(_left_out(file, spec, agents.texts).__contains__), "named in `leave_out`")
    file = without_totals(file, listed)
    if spec.ignore_others:
        return file.without(
            file["agent"].each(lambda name: name in GAPS and name not in listed), "other agents"
        )
    return file


def only_listed(file: DataFile, spec: RecordedSpec, listed: Collection[str]) -> DataFile:
    known = file["agent"].each(listed.__contains__)
    if not spec.ignore_others:
        file.check_filled("agent")
        file.check(known, "agent", f"is no agent of the scenario; {UNLISTED}")
    if not known.any():
        check_present(file, listed, file["agent"].distinct())
    keys = set(map(_key, listed))
    if alike := [name for name in file["agent"].take(~known).distinct() if _key(name) in keys]:
        file = file.noting(f"Ignored, though spelled almost like a listed agent: {listing(alike)}.")
    return file.without(~known, "other agents")


def columns_of_agents(
    file: DataFile, spec: RecordedSpec, listed: Collection[str]
) -> tuple[DataFile, dict[str, Role]]:
    """In the wide layout, the columns that may be agents', by name."""
    names = {role: as_name(column.name) for role, column in file.columns.items() if isinstance(role, int)}
    unwanted = _left_out(file, spec, names.values())
    found: dict[str, Role] = {}
    for role, name in names.items():
        if not name or re.fullmatch(r"Unnamed: \d+", name):  # as pandas saves its index
            if any(file[role].texts):
                file = file.noting(f"Column {role + 1} has no name, and was left out.")
        elif name not in listed and (is_total(name) or name.casefold() in SUMMARIES):
            file = file.noting(
                f"Column {name!r} was left out as a total. If it is an agent, list it by name."
            )
        elif name in found:
            raise file.refusal(
                None, f"it has two columns {name!r}; rename one, or add a header above the rows"
            )
        elif name not in unwanted:
            found[name] = role
    if not found:
        raise file.refusal(None, "it has no column for an agent; add one")
    return file, found


def check_present(file: DataFile, listed: Iterable[str], present: Collection[str]) -> None:
    for name in listed:
        if name not in present:
            raise file.refusal(None, f"it has no rewards for agent {name!r}; {suggest(name, present)}")


def check_spellings(file: DataFile, names: Iterable[str], listed: Collection[str]) -> None:
    """No list vouches for these names, so one that may be another's is refused."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(_key(name), name)
        if other != name and not (name in listed and other in listed):
            how = "letter case" if other.casefold() == name.casefold() else "its zeros"
            at = int(file["agent"].each(name.__eq__).argmax()) if "agent" in file.columns else None
            cure = "spell the two alike, or list both by name"
            raise file.refusal(at, f"{name!r} differs from agent {other!r} only in {how}; {cure}")


def summary_row(file: DataFile, columns: list[Floats]) -> tuple[int, str] | None:
    """The last or first row, if it is its agent's only one and holds the others' total or mean."""
    codes = file["agent"].codes
    for at in (len(codes) - 1, 0) if len(codes) > 2 else ():
        if np.count_nonzero(codes == codes[at]) == 1:
            pairs = [(values[at], np.delete(values, at)) for values in columns]
            if np.count_nonzero(pairs[0][1]) > 1 and all(np.isclose(own, rest.sum()) for own, rest in pairs):
                return at, "total"
            # A rate, perhaps rounded, in a log of whole numbers.
            own, rest = pairs[0]
            is_log = len(rest) > np.count_nonzero(np.bincount(codes))
            if is_log and own % 1 and not (rest % 1).any() and abs(own - rest.mean()) <= 0.05:
                return at, "mean"
    return None


def _left_out(file: DataFile, spec: RecordedSpec, names: Iterable[str]) -> set[str]:
    unwanted, names = set(map(as_name, several(spec.leave_out))), list(names)
    for name in sorted(unwanted.difference(names)):
        raise file.source.refusal(None, f"it has no {name!r}; {suggest(name, names)}", "leave_out")
    return unwanted


def _key(name: str) -> str:
    return as_key(name).casefold()
