"""What a scenario takes from its data files. Each is read once for a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.specs import FILE_KEYS, ColumnSpec, FileSpec
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.schema import RewardsSpec, Spec

# pandas is slow to import, so what needs it is imported where it is used.
if TYPE_CHECKING:
    from truthlab.scenarios.data.data_file import DataFile
    from truthlab.scenarios.data.layouts import Layout, Reading


def agents_in_file(rewards: RewardsSpec, listed: set[str], catalogue: Catalogue) -> list[str]:
    """Those that are not listed, in order of first appearance."""
    from truthlab.scenarios.data.cells import as_name

    listed, layout = set(map(as_name, listed)), layout_in(rewards, catalogue)
    with _naming_the_layout(rewards, catalogue):
        key = "agents", layout, frozenset(listed)
        return [name for name in catalogue.once(key, lambda: layout.agents(listed)) if name not in listed]


def filled_from_file(spec: Spec, type_key: str, catalogue: Catalogue) -> Spec:
    """With the types and a report's rates that agents lack, and with the indexing that the file allows."""
    rewards = spec.rewards
    if not rewards.file:
        return spec
    found = reading(spec, catalogue)
    agents = list(zip(names_of(spec), spec.agents, strict=True))
    types = {}
    if rewards.type:
        from truthlab.scenarios.data.roster import types_in

        lacking = [name for name, agent in agents if getattr(agent, type_key) is None]
        types = types_in(found.file, lacking, spec.bid_range)
    filled = []
    for name, agent in agents:
        changes = {type_key: types[name]} if name in types else {}
        if rewards.is_report and agent.rate is None:
            if name not in found.means:
                problem = f"it has no trials of agent {name!r}; remove it, or give it a `rate`"
                raise found.file.refusal(None, problem)
            changes["rate"] = found.means[name]
        filled.append(agent.but(**changes))
    if rewards.has_single_rewards and rewards.round and not found.whole_rounds:
        rewards = rewards.but(indexing="pull")
    return spec.but(agents=tuple(filled), rewards=rewards)


def recorded_rewards(spec: Spec, catalogue: Catalogue) -> tuple[list[Floats], bool]:
    """All rewards of each agent, and whether they are in whole rounds."""
    rewards, found = spec.rewards, reading(spec, catalogue)
    for agent, row in zip(spec.agents, found.rewards, strict=True):
        if rewards.resample and agent.rate is not None:
            raise ScenarioError(agent_key(agent.name, "rate"), "is set by the resampled file; remove it")
        if not rewards.resample and len(row) < spec.rounds:
            problem = f"agent {agent.name!r} has {len(row)} rewards for {spec.rounds} rounds"
            cure = f"set rounds = {min(found.counts.values())}, or rewards.resample = true"
            raise found.file.refusal(None, f"{problem}; {cure}")
    return list(found.rewards), found.whole_rounds


def shortages(spec: ColumnSpec, catalogue: Catalogue) -> tuple["DataFile", Floats]:
    def read() -> tuple["DataFile", Floats]:
        from truthlab.scenarios.data import numbers, selection, totals

        file = selection.selected(spec, "rewards.shortage", {"column": spec.column}, catalogue)
        file = selection.ordered(totals.without_summaries(totals.without_labelled(file), ["column"]))
        return file, numbers.numbers(file, "column")

    found: tuple[DataFile, Floats] = catalogue.once(_key(spec, ("column", *FILE_KEYS)), read)
    return found


def reading(spec: Spec, catalogue: Catalogue) -> "Reading":
    layout, names = layout_in(spec.rewards, catalogue), names_of(spec)
    with _naming_the_layout(spec.rewards, catalogue):
        found: Reading = catalogue.once((layout, names), lambda: layout.read(names))
    return found


def layout_in(rewards: RewardsSpec, catalogue: Catalogue) -> "Layout":
    from truthlab.scenarios.data.layouts import layout_of

    with _naming_the_layout(rewards, catalogue):
        key = _key(rewards, ("indexing", "distribution", *FILE_KEYS))
        layout: Layout = catalogue.once(key, lambda: layout_of(rewards)(rewards, catalogue))
    return layout


def names_of(spec: Spec) -> tuple[str, ...]:
    from truthlab.scenarios.data.cells import as_name

    return tuple(as_name(agent.name) for agent in spec.agents)


def _key(spec: FileSpec, keys: tuple[str, ...]) -> Any:
    """A data frame's text stays out of the dump, which would copy it."""
    return spec.file, spec.model_dump_json(include=set(keys) - {"file", "resample"})


@contextmanager
def _naming_the_layout(rewards: RewardsSpec, catalogue: Catalogue) -> Iterator[None]:
    try:
        yield
    except ScenarioError as error:
        from truthlab.scenarios.data.guessing import other_layout

        if advice := other_layout(rewards, catalogue):
            error.problem = error.problem.rstrip(".") + "." * (error.problem[-1] != "?") + f" {advice}"
        raise
