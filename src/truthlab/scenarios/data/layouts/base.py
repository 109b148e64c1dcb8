"""What the layouts share: the checking of their keys, and the reading of rewards."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data import answers, roster
from truthlab.scenarios.data.data_file import DataFile, Role
from truthlab.scenarios.data.numbers import decimal_mark, is_number, numbers
from truthlab.scenarios.data.selection import keyed, selected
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
