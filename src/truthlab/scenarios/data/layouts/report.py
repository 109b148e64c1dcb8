"""Counts of trials and successes, which give each agent a rate."""

from collections.abc import Collection, Sequence

from truthlab.scenarios.data import roster
from truthlab.scenarios.data.cells import GAPS, as_label, listing
from truthlab.scenarios.data.data_file import DataFile
from truthlab.scenarios.data.layouts.base import Reading
from truthlab.scenarios.data.layouts.long import Long
from truthlab.scenarios.data.numbers import decimal_mark, numbers


class Report(Long):
    needs = ("agent", "trials", "successes")
    takes = ("type",)
    amounts = ("trials", "successes")
    described = "a report of trials and successes"

    def read(self, names: Sequence[str]) -> Reading:
        file = roster.only_listed(self._rows(set(names)), self.spec, set(names))
        file = _with_zeros(_with_zeros(file, "successes"), "trials")
        decimal = decimal_mark(file, self.amounts)
        trials, successes = (numbers(file, role, decimal) for role in self.amounts)
        cure = "correct it, or set rewards.decimal"
        file.check((trials >= 0) & (trials % 1 == 0), "trials", f"is no count of trials; {cure}")
        distribution = self.spec.distribution.name
        whole = (successes % 1 == 0) | (distribution in ("normal", "exponential"))  # whose rewards are summed
        fine = whole & (successes >= 0) & ~file["successes"].each(lambda text: text.endswith("%"))
        problem = f"is no count of successes, in column {file['successes'].name!r}"
        file.check(fine, "successes", f"{problem}; name a column of whole counts")
        problem = f"is more successes than the row has trials, in column {file['trials'].name!r}"
        fine = (successes <= trials) | ((distribution != "bernoulli") & (trials > 0))
        file.check(fine, "successes", f"{problem}; correct it, or swap the two keys")
        rows = file["agent"].groups()
        counts = {name: int(trials[rows[name]].sum()) for name in names if name in rows}
        means = {name: float(successes[rows[name]].sum() / count) for name, count in counts.items() if count}
        return Reading(file, counts, means)

    def _rows(self, listed: Collection[str], strictly: bool = False) -> DataFile:
        """Also without unlisted agents that had no trial, and so have no rate."""
        file = super()._rows(listed, strictly)
        idle = file["trials"].each(_is_nothing) & file["successes"].each(_is_nothing)
        untried = ~file["agent"].among({*listed, *file["agent"].take(~idle).distinct()})
        if untried.any():
            names = listing(file["agent"].take(untried).distinct())
            file = file.without(untried, "no trials").noting(f"Left out, as they had no trials: {names}.")
        return file


def _with_zeros(file: DataFile, role: str) -> DataFile:
    """Platforms leave a count empty where there was none. To drop such rows would raise the rates."""
    if not (gaps := file[role].among(GAPS)).any():
        return file
    if gaps.all():
        raise file.refusal(None, f"column {file[role].name!r} is empty; name a column of counts")
    file = file.noting(f"An empty cell of column {file[role].name!r} was read as 0, in {file.places(gaps)}.")
    return file.with_column(role, file[role].renamed(lambda text: "0" if text in GAPS else text))


def _is_nothing(text: str) -> bool:
    return text in GAPS or as_label(text) == "0"
