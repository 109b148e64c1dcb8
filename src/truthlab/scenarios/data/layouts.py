"""From a file in any layout to the rewards of each agent."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data import answers, roster, totals
from truthlab.scenarios.data.cells import (
    GAPS,
    MENTION,
    Flags,
    as_label,
    as_name,
    is_summary,
    is_total,
    listing,
)
from truthlab.scenarios.data.data_file import DataFile, Role
from truthlab.scenarios.data.numbers import amounts, decimal_mark, is_number, numbers
from truthlab.scenarios.data.selection import keyed, ordered, selected
from truthlab.scenarios.rows import reward_range
from truthlab.scenarios.schema import RewardsSpec

KEYS = ("agent", "reward", "answer", "truth", "trials", "successes", "round", "type")
BY_PULL = 'set rewards.indexing = "pull" to take each agent\'s rewards in turn'


class Reading(NamedTuple):
    file: DataFile  # the rows that were used
    counts: Mapping[str, int]
    means: Mapping[str, float]
    rewards: Sequence[Floats] = ()  # a report has none
    whole_rounds: bool = False


class Layout(ABC):
    """A file that has been read. Names are spelled as `as_name` spells them."""

    needs: tuple[str, ...]
    takes: tuple[str, ...]  # of the keys in KEYS, beside those
    described: str

    def __init__(self, spec: RewardsSpec, catalogue: Catalogue) -> None:
        self.spec = spec
        self._check_keys()
        given = {key: getattr(spec, key) for key in KEYS} | {"truth": spec.truth_column}
        names = {role: name for key, named in given.items() for role, name in keyed(key, named).items()}
        self.file = selected(spec, "rewards", names, catalogue, and_the_rest=not spec.agent)
        if parts := [self.file[role] for role in keyed("agent", spec.agent)]:
            self.file = self.file.with_column("agent", roster.names_in(parts))
        self.truth = answers.truth_file(spec, catalogue)

    @abstractmethod
    def agents(self, listed: Collection[str]) -> list[str]:
        """All that the file has, in order of first appearance."""

    @abstractmethod
    def read(self, names: Sequence[str]) -> Reading: ...

    def _check_keys(self) -> None:
        spec = self.spec
        for key in KEYS:
            if getattr(spec, key) and key not in (*self.needs, *self.takes):
                raise ScenarioError(f"rewards.{key}", f"has no place in {self.described}; remove it")
        for key in self.needs:
            if not getattr(spec, key):
                raise ScenarioError(
                    f"rewards.{key}", f"is missing, which {self.described} needs; name the column"
                )
        if spec.truth and not spec.truth_column and not spec.round:
            raise ScenarioError(
                "rewards.round", "is missing; name the column of tasks, by which answers are marked"
            )

    def _rewards(self, file: DataFile, roles: list[Role]) -> tuple[DataFile, list[Floats]]:
        """The rewards in each column, with NaN for a gap."""
        if self.spec.truth:
            return answers.marked(file, roles)
        decimal, found = decimal_mark(file, roles), []
        distribution = self.spec.distribution.name
        low, high = reward_range(distribution)
        for role in roles:
            filled = (
                np.ones(len(file.rows), bool) if role == "reward" else ~file[role].each(answers.is_missing)
            )
            own = file.only(role).take(filled)
            if role != "reward" and len(own.rows) and not any(map(is_number, own[role].distinct())):
                cure = "name it in rewards.leave_out or, if it holds answers, add rewards.truth"
                problem = f"{own[role].text(0)!r:.40} is not a number, like all of column {own[role].name!r}"
                raise own.refusal(0, f"{problem}; {cure}")
            values = numbers(own, role, decimal)
            problem = f"is no {distribution} reward, in column {own[role].name!r}"
            own.check(
                (low <= values) & (values <= high),
                role,
                f"{problem}; correct it, or set rewards.distribution",
            )
            found.append(np.full(len(filled), np.nan))
            found[-1][filled] = values
        return file, found

    def _marked_rows(self, file: DataFile) -> DataFile:
        if self.spec.round:
            file.check_filled("round")
        return answers.with_truth(file, self.truth, self.spec) if self.spec.truth else file

    def _reading(self, file: DataFile, names: Sequence[str], rewards: list[Floats], whole: bool) -> Reading:
        own = dict(zip(names, rewards, strict=True))
        roster.check_present(file, names, {name: row for name, row in own.items() if len(row)})
        counts = {name: len(row) for name, row in own.items()}
        return Reading(file, counts, {name: float(row.mean()) for name, row in own.items()}, rewards, whole)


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


class Wide(Layout):
    needs = ()
    takes = ("round", "truth")
    described = "the wide layout"  # a column for each agent, and a row for each round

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


def layout_of(spec: RewardsSpec) -> type[Layout]:
    if spec.layout == "wide":
        return Wide
    if spec.is_report:
        return Report
    return Answers if spec.answer or (spec.truth and not spec.reward) else Long
