"""A column for each agent, and a row for each round."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from truthlab.scenarios.data import answers, roster, totals
from truthlab.scenarios.data.cells import MENTION, as_label, as_name, is_summary, is_total, listing
from truthlab.scenarios.data.data_file import DataFile, Role
from truthlab.scenarios.data.layouts.base import BY_PULL, Layout, Reading
from truthlab.scenarios.data.numbers import amounts, is_number
from truthlab.scenarios.data.selection import ordered


class Wide(Layout):
    needs = ()
    takes = ("round", "truth")
    described = "the wide layout"

    def agents(self, listed: Collection[str]) -> list[str]:
        file, columns = self._columns(listed)
        roster.check_spellings(file, columns, listed)
        name, role = next(iter(columns.items()))
        texts = file[role].distinct()
        numbered = len(texts) == len(file.rows) > 3 and all(map(str.isdecimal, texts))
        if numbered and not self.spec.round and name not in listed and all(np.diff([*map(int, texts)]) == 1):
            cure = "set rewards.round, or list it as an agent"
            raise file.refusal(None, f"column {name!r} counts the rows; {cure}")
        for name, role in () if self.spec.truth else columns.items():
            if MENTION.search(name) and name not in listed and amounts(file, [role]).max() > 1:
                raise file.refusal(None, f"column {name!r} is named like a total; {totals.CURE}")
        return list(columns)

    def read(self, names: Sequence[str]) -> Reading:
        file, columns = self._columns(listed := set(names))
        roster.check_present(file, names, columns)
        if others := [name for name in columns if name not in listed]:
            if not self.spec.ignore_others:
                raise file.refusal(
                    None, f"column {others[0]!r} is no agent of the scenario; {roster.UNLISTED}"
                )
            file = file.noting(f"Columns that no agent has were left out: {listing(others)}.")
        file = self._marked_rows(ordered(file))
        if self.spec.round:
            repeated = pd.Index(file["round"].codes).duplicated()
            file.check(
                ~repeated, "round", "is a round that has a row already; remove one, or remove rewards.round"
            )
        file, table = self._rewards(file, [columns[name] for name in names])
        gaps = [np.isnan(row) for row in table]
        if self.spec.indexing != "pull":
            for name, gap in zip(names, gaps, strict=True):
                file.check(~gap, columns[name], f"leaves a gap in column {name!r}; fill it in, or {BY_PULL}")
        if count := int(np.sum(gaps)):
            passed = f"Empty cells were passed over ({count:,}) in {file.places(np.any(gaps, axis=0))}"
            file = file.noting(f"{passed}, and rewards are taken by pull.")
        return self._reading(file, names, [row[~np.isnan(row)] for row in table], not count)

    def _columns(self, listed: Collection[str]) -> tuple[DataFile, dict[str, Role]]:
        """The rows that are rounds and, by name, the columns that may be agents'."""
        file = totals.without_labelled(self.file, answers=bool(self.spec.truth))
        headings = {role: as_name(own.name) for role, own in file.columns.items() if isinstance(role, int)}
        unwanted = roster.left_out(file, self.spec, headings.values())
        columns: dict[str, Role] = {}
        for role, name in headings.items():
            if not name or re.fullmatch(r"Unnamed: \d+", name):  # as pandas saves its index
                if any(file[role].texts):
                    file = file.noting(f"Column {role + 1} has no name, and was left out.")
            elif columns.setdefault(name, role) != role and name not in unwanted:
                cure = "rename one, or add a header above the rows"
                raise file.refusal(None, f"it has two columns {name!r}; {cure}")

        def leave(names: Iterable[str], why: str) -> DataFile:
            gone = [name for name in names if name not in listed and columns.pop(name, None) is not None]
            return file.noting(f"Columns left out, {why}: {listing(gone)}.") if gone else file

        file = leave([name for name in columns if is_total(name) or is_summary(name)], "as totals")
        for aside in () if self.spec.truth else (set(), unwanted):  # one that is unwanted may be a term
            if terms := {name: role for name, role in columns.items() if name not in aside}:
                file = leave(totals.summing_column(file, terms), "as the sum of the others")
        file = leave(sorted(unwanted), "as `leave_out` names them")
        file = leave(self._remarks(file, columns, listed), "as they hold no rewards")
        if not columns:
            raise file.refusal(None, "it has no column for an agent; add one")
        return file if self.spec.truth else totals.without_summaries(file, [*columns.values()]), columns

    def _remarks(self, file: DataFile, columns: dict[str, Role], listed: Collection[str]) -> list[str]:
        """Unlisted columns to the right of the last one with any reward in it."""
        right = self.truth["column"] if self.truth else file.columns.get("truth")
        labels = set(map(as_label, right.texts if right else ())) - answers.NO_ANSWER
        is_reward = (lambda text: as_label(text) in labels) if labels else is_number
        names = list(columns)
        while (
            names and names[-1] not in listed and not any(map(is_reward, file[columns[names[-1]]].distinct()))
        ):
            names.pop()
        return list(columns)[len(names) :] if len(names) > 1 else []
