"""What a job read, for its result: the rows of each file, each agent's rewards, and caveats."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data import recorded
from truthlab.scenarios.data.specs import ColumnSpec
from truthlab.scenarios.schema import Spec

if TYPE_CHECKING:
    from truthlab.scenarios.data.data_file import DataFile
    from truthlab.scenarios.data.layouts import Reading

FEW = 10  # successes; with fewer, a small rate's standard error is a third of it or more


def account(spec: Spec, catalogue: Catalogue) -> dict[str, Any]:
    """The key `data` of a result, if the scenario has a file."""
    files, agents, caveats = [], [], []
    if spec.rewards.file:
        found, layout = recorded.reading(spec, catalogue), recorded.layout_in(spec.rewards, catalogue)
        files += [found.file, *([layout.truth] if layout.truth else [])]
        for agent, name in zip(spec.agents, recorded.names_of(spec), strict=True):
            agents.append(
                {"name": agent.name, "count": found.counts.get(name, 0), "mean": found.means.get(name)}
            )
        caveats = list(_caveats(spec, found))
        if spec.rewards.layout == "wide":  # it names no column, so a file in another layout may pass for it
            from truthlab.scenarios.data.guessing import other_layout

            caveats += filter(None, [catalogue.once(layout, lambda: other_layout(spec.rewards, catalogue))])
    if isinstance(spec.rewards.shortage, ColumnSpec):
        files.append(recorded.shortages(spec.rewards.shortage, catalogue)[0])
    if not files:
        return {}
    edited = (
        f"{file.source.name} has changed since the result that is being run again, so numbers may differ."
        for file in files
        if catalogue.digests.get(file.source.name, file.sha256) != file.sha256
    )
    notes = [*dict.fromkeys(edited), *(note for file in files for note in file.notes), *caveats]
    return {"data": {"files": list(map(_rows, files)), "agents": agents, "notes": notes}}


def digests_in(result: dict[str, Any]) -> dict[str, str]:
    """Of the files as a stored result read them, by their paths."""
    try:
        results = [point["result"] for point in result["sweep"]["points"]] if "sweep" in result else [result]
        return {file["file"]: file["sha256"] for each in results for file in each["data"]["files"]}
    except (KeyError, TypeError):  # it read none, or is older than the key
        return {}


def _rows(file: "DataFile") -> dict[str, Any]:
    return {
        "key": file.key,
        "file": file.source.path and file.source.name,
        "sha256": file.sha256,
        "rows_used": len(file.rows),
        "rows_left_out": dict(file.left_out),
    }


def _caveats(spec: Spec, found: "Reading") -> Iterator[str]:
    from truthlab.scenarios.data.cells import MENTION, listing

    def some(names: list[str]) -> str:
        return f"{len(names):,} of {len(spec.agents):,} agents {'has' if len(names) == 1 else 'have'}"

    rewards, means = spec.rewards, found.means
    drawn = rewards.resample or rewards.is_report
    success = "click" if spec.market == "ads" and not rewards.truth else "success"
    if never := [name for name, mean in means.items() if mean == 0 and rewards.distribution.name != "normal"]:
        yield f"{some(never)} no {success} in the file, and so can never get one: {listing(never)}."
    few = [name for name, mean in means.items() if 0 < round(mean * found.counts[name], 6) < FEW]
    if few and drawn and rewards.distribution.name == "bernoulli":
        successes = "clicks" if success == "click" else "successes"
        yield f"{some(few)} under {FEW} {successes}, which makes for a rough rate: {listing(few)}."
    if alike := list(filter(MENTION.search, means)):
        yield f"Taken as agents, though named like totals: {listing(alike)}. rewards.leave_out drops them."
    if not drawn and (most := max(found.counts.values())) > spec.rounds:
        yield f"Only each agent's first {spec.rounds:,} rewards are played, of up to {most:,}."
    pairs = zip(recorded.names_of(spec), spec.agents, strict=True)
    own = [name for name, agent in pairs if agent.rate != means.get(name)]
    if rewards.is_report and own:
        yield f"{some(own)} a `rate` in the scenario, which is used in place of the file's: {listing(own)}."
