"""A row for each reward, or for each answer."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from truthlab.scenarios.data import roster, totals
from truthlab.scenarios.data.cells import GAPS, Flags
from truthlab.scenarios.data.data_file import DataFile, Role
from truthlab.scenarios.data.layouts.base import BY_PULL, Layout, Reading
from truthlab.scenarios.data.selection import ordered


class Long(Layout):
    needs: tuple[str, ...] = ("agent", "reward")
    takes: tuple[str, ...] = ("round", "type")
    amounts: tuple[Role, ...] = ("reward",)  # the columns in which a total adds up
    described = "a file with a row for each reward"

    def agents(self, listed: Collection[str]) -> list[str]:
        file = self._rows(listed, strictly=True)
        problem = (
            f"is empty in column {file['agent'].name!r}; fill it in, or set rewards.ignore_others = true"
        )
        file.check(~file["agent"].among(GAPS.difference(listed)), "agent", problem)
        file = self._marked_rows(ordered(file))
        roster.check_spellings(file, names := file["agent"].distinct(), listed)
        return names

    def read(self, names: Sequence[str]) -> Reading:
        file = self._marked_rows(ordered(roster.only_listed(self._rows(set(names)), self.spec, set(names))))
        file, (values,) = self._rewards(file, ["answer" if self.spec.truth else "reward"])
        if (gaps := np.isnan(values)).any():
            if self.spec.indexing != "pull":
                file.check(~gaps, "answer", f"is no answer; fill it in, or {BY_PULL}")
            file, values = file.without(gaps, "no answer"), values[~gaps]
        rows = file["agent"].groups()
        roster.check_present(file, names, rows)
        if self.spec.round:
            rounds, labels = pd.factorize(file["round"].codes)
            if self._fills_every_round(file, rounds, len(labels)):
                table = np.empty((len(names), len(labels)))
                for row, name in zip(table, names, strict=True):
                    row[rounds[rows[name]]] = values[rows[name]]
                return self._reading(file, names, list(table), True)
            file = file.noting("Not every agent has one row in every round, so rewards are taken by pull.")
        return self._reading(file, names, [values[rows[name]] for name in names], False)

    def _rows(self, listed: Collection[str], strictly: bool = False) -> DataFile:
        """Without those that can be no agent's. `strictly` is for when all the rest will be agents'."""
        unwanted = roster.left_out(self.file, self.spec, self.file["agent"].texts)
        file = totals.without_labelled(self.file, {*listed, *unwanted}, answers=not self.amounts)
        if self.spec.is_report:
            file = totals.without_subtotals(file, self.amounts)
        if self.amounts:
            file = totals.without_unnamed(file, self.amounts, listed)
        if self.amounts and strictly:
            totals.check_agents(file, self.amounts, {*listed, *unwanted, *GAPS})
        file = file.without(file["agent"].among(unwanted), "named in `leave_out`")
        ignored = GAPS.difference(listed) if self.spec.ignore_others else ()
        return file.without(file["agent"].among(ignored), "other agents")

    def _fills_every_round(self, file: DataFile, rounds: NDArray[np.intp], count: int) -> bool:
        agents = file["agent"]
        names = agents.distinct()
        repeated: Flags = pd.Index(agents.codes.astype(int) * count + rounds).duplicated()
        whole = not repeated.any() and len(rounds) == len(names) * count
        if whole or self.spec.indexing == "pull":
            return whole
        problem = f"is a round that this agent has had already; remove one of the rows, or {BY_PULL}"
        file.check(~repeated, "round", problem)
        if self.truth and "indexing" not in self.spec.model_fields_set:
            return False  # the rounds had to be named, to match the right answers
        short = rounds == np.argmax(np.bincount(rounds) < len(names))
        present, at = set(agents.take(short).distinct()), int(short.argmax())
        absent = next(name for name in names if name not in present)
        problem = f"round {file['round'].text(at)!r} has no reward for agent {absent!r}"
        raise file.refusal(at, f"{problem}; add it, or {BY_PULL}")


class Answers(Long):
    needs = ("agent", "answer", "truth")
    amounts = ()
    described = "a file with a row for each answer"
