"""Counts of trials and successes, which give each agent a rate."""

from collections.abc import Collection, Sequence

from truthlab.markets.arrays import Floats
from truthlab.scenarios.data import roster
from truthlab.scenarios.data.cells import GAPS, as_label, listing
from truthlab.scenarios.data.data_file import DataFile
from truthlab.scenarios.data.layouts.base import LEAVE_OUT, Layout, Reading
from truthlab.scenarios.data.numbers import decimal_mark, numbers
from truthlab.scenarios.data.selection import ordered


class Report(Layout):
    needs = ("agent", "trials", "successes")
    takes = ("type",)
    described = "a report of trials and successes"

    def agents(self, listed: Collection[str]) -> list[str]:
        file = self._rows(listed)
        file.check_filled("agent")
        file = ordered(file)
        roster.check_spellings(file, names := file["agent"].distinct(), listed)
        summary = roster.summary_row(file, self._counts(file))
        if summary and (name := file["agent"].text(summary[0])) not in listed:
            raise file.refusal(summary[0], f"{name!r} holds the total of the other rows; {LEAVE_OUT}")
        return names

    def read(self, names: Sequence[str]) -> Reading:
        file = roster.only_listed(self._rows(set(names)), self.spec, set(names))
        trials, successes = self._counts(file)
        rows = file["agent"].groups()
        counts = {name: int(trials[rows[name]].sum()) for name in names if name in rows}
        means = {name: float(successes[rows[name]].sum() / count) for name, count in counts.items() if count}
        return Reading(file, counts, means)

    def _rows(self, listed: Collection[str]) -> DataFile:
        """Without totals that have no name, or unlisted agents that had no trial and so have no rate."""
        file = roster.rows_of_agents(self.file, self.spec, listed)
        unnamed = file["agent"].each(GAPS.__contains__)
        if (
            unnamed.sum() == 1
            and (summary := roster.summary_row(file, self._counts(file)))
            and unnamed[summary[0]]
        ):
            note = f"Row {file.rows[summary[0]]} has no agent and sums the others, so it was left out."
            file = file.without(unnamed, "totals").noting(note)
        idle = file["trials"].each(_is_nothing) & file["successes"].each(_is_nothing)
        tried = set(file["agent"].take(~idle).distinct())
        untried = file["agent"].each(lambda name: name not in tried and name not in listed)
        if untried.any():
            names = listing(file["agent"].take(untried).distinct())
            file = file.without(untried, "no trials").noting(f"Left out, as they had no trials: {names}.")
        return file

    def _counts(self, file: DataFile) -> list[Floats]:
        decimal = decimal_mark(file, ["trials", "successes"], counts="trials")
        trials, successes = (numbers(file, role, decimal) for role in ("trials", "successes"))
        cure = "correct it, or set rewards.decimal"
        file.check((trials >= 0) & (trials % 1 == 0), "trials", f"is no count of trials; {cure}")
        rates = file["successes"].each(lambda text: text.endswith("%"))
        file.check(
            ~rates & (successes >= 0), "successes", "is no count of successes; name a column of counts"
        )
        if self.spec.distribution.name == "bernoulli":
            problem = f"is more successes than the row has trials, in column {file['trials'].name!r}"
            file.check(successes <= trials, "successes", f"{problem}; correct it, or swap the two keys")
        return [trials, successes]


def _is_nothing(text: str) -> bool:
    return as_label(text) == "0" or text in GAPS - {""}
