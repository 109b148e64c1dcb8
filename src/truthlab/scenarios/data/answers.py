"""Marks answers against the right ones."""

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.cells import GAPS, as_key, as_label, listing
from truthlab.scenarios.data.data_file import DataFile, Role
from truthlab.scenarios.data.selection import selected
from truthlab.scenarios.data.specs import RecordedSpec, TruthSpec

NO_ANSWER = GAPS | {"na", "n/a", "#n/a", "nan", "null", "<na>"}


def is_missing(text: str) -> bool:
    return text.casefold() in NO_ANSWER


def truth_file(spec: RecordedSpec, catalogue: Catalogue) -> DataFile | None:
    """The right answers, if they are not beside the answers. Another sheet needs no `file`."""
    truth = spec.truth
    if not isinstance(truth, TruthSpec) or spec.truth_column:
        return None
    names = {"column": truth.column, "round": truth.round or spec.round or ""}
    try:
        return selected(truth.but(file=truth.file or spec.file), "rewards.truth", names, catalogue)
    except ScenarioError as error:
        if error.key == "rewards.truth.round" and not truth.round:
            error.problem += " Name its column of tasks with this key."
        raise


def with_truth(file: DataFile, truth: DataFile | None, spec: RecordedSpec) -> DataFile:
    """With a column "truth" of labels, which every row has."""
    if truth:
        right = _by_task(truth)
        file = file.with_column("truth", file["round"].renamed(lambda task: right.get(as_key(task), "")))
    file = file.with_column("truth", file["truth"].renamed(as_label))
    unmarked = file["truth"].each(is_missing)
    if not spec.ignore_unmarked:
        place = truth.source.name if truth else f"column {file['truth'].name!r}"
        problem = f"has no right answer in {place}; add it, or set rewards.ignore_unmarked = true"
        file.check(~unmarked, "round" if spec.round else "truth", problem)
    return file.without(unmarked, "no right answer")


def marked(file: DataFile, roles: list[Role]) -> tuple[DataFile, list[Floats]]:
    """For each column of answers: 1 where it is right, 0 where it is wrong, and NaN where there is none."""
    truth, marks = file["truth"], []
    labels = truth.distinct()
    code = {label: code for code, label in enumerate(truth.texts)}
    given: dict[str, None] = {}
    for role in roles:
        answers = file[role].renamed(as_label)
        given |= dict.fromkeys(answers.distinct())
        right = answers.each(lambda label: code.get(label, -1), int) == truth.codes
        marks.append(np.where(answers.each(is_missing), np.nan, right))
    answers_given = [label for label in given if label not in NO_ANSWER]
    strange = [label for label in answers_given if label not in code]
    if strange and len(strange) == len(answers_given):
        problem = f"its answers ({listing(strange)}) are none of the right ones ({listing(labels)})"
        raise file.refusal(None, f"{problem}; spell them alike, or check rewards.truth")
    if strange:
        file = file.noting(f"These answers are right for no task, and count as wrong: {listing(strange)}.")
    return file, marks


def _by_task(truth: DataFile) -> dict[str, str]:
    truth = truth.take(~truth["column"].each(is_missing))
    tasks = truth["round"].renamed(as_key)
    labels = truth["column"].renamed(as_label)
    right: dict[str, str] = {}
    for at in np.unique(tasks.codes.astype(int) * len(labels.texts) + labels.codes, return_index=True)[1]:
        if right.setdefault(tasks.text(at), labels.text(at)) != labels.text(at):
            raise truth.refusal(at, f"task {tasks.text(at)!r:.40} has two right answers; keep one")
    return right
