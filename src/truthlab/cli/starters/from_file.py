"""`truthlab new scenario --from`: a scenario for a data file, with its guesses as comments."""

import itertools
import json
import math
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.scenarios import loading
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data import guessing, recorded, roster
from truthlab.scenarios.data.cells import GAPS, as_heading, as_name, is_total, listing
from truthlab.scenarios.data.data_file import REMARK
from truthlab.scenarios.data.paths import with_full_paths
from truthlab.scenarios.data.selection import selected
from truthlab.scenarios.data.specs import FileSpec, several
from truthlab.scenarios.messages import validated
from truthlab.scenarios.schema import MAX_AMOUNT, RewardsSpec
from truthlab.scenarios.sweep import apply_settings

Keys = dict[str, Any]

MOST_ROUNDS = 2000  # so that a first audit is quick
SHAPES = {"layout", "reward", "answer", "trials"}  # each names a layout
OWNERS = ("account", "campaign", "adgroup adset", "matchtype")  # within each, an ad's name may recur
TIMES = {
    "year",
    "month",
    "week",
    "day",
    "date",
    "time",
    "hour",
    "hourending",
    "interval",
    "period",
    "timestamp",
}
REASONS = {
    "layout": "a column for each agent, and a row for each round",
    "agent": "the column of agents' names",
    "reward": "the column of rewards; if it holds answers, write `answer` and add a `truth`",
    "answer": "the column of answers, each worth 1 if it is right",
    "truth": "the right answers",
    "trials": "how often each agent was tried",
    "successes": "how often it succeeded; rewards are drawn at that rate",
    "round": "the column that names the rounds",
    "type": "each agent's true value or cost, though a bid need not be one",
    "leave_out": "these columns hold no rewards",
    "indexing": "some agents miss some rounds, so each one's rewards are taken in turn",
    "ignore_unmarked": "some tasks have no right answer, and are left out",
    "distribution": "the rewards are not all in [0, 1]",
    "resample": "draw from the file's rewards, which are too few or uneven to play as recorded",
}


def scenario_for(file: Path, folder: Path, settings: Sequence[str]) -> str:
    """The text of a scenario in `folder`, which is known to load. `settings` outrank the guesses."""
    catalogue = Catalogue(Path.cwd())
    stated: Keys = {"rewards": {"file": str(file)}}
    apply_settings(stated, list(settings))
    validated(RewardsSpec, stated["rewards"], "rewards")
    given = {spelled_plainly(key): value for key, value in stated.pop("rewards").items()}
    for key in stated:
        raise ScenarioError(
            f"--set {key}", "`new` takes only keys of [rewards]; edit the scenario afterwards"
        )
    how = with_full_paths(validated(RewardsSpec, given, "rewards"), catalogue)
    columns = guessing.sample(how, "rewards", catalogue)
    guessed = _guessed(columns, given, catalogue)
    if "agent" in guessed and "agent" not in given:
        guessed["agent"] = _told_apart(guessed["agent"], list(columns), how, catalogue)
    rewards = _fitted(guessed | given, given, catalogue)
    spec = _spec(rewards, catalogue)
    layout = recorded.layout_in(spec, catalogue)
    names = layout.agents(())
    found = layout.read(names)
    if found.rewards and (distribution := _distribution(np.concatenate(found.rewards))):
        rewards.setdefault("distribution", distribution)
    fewest = min(found.counts.values())
    if found.rewards and not (found.whole_rounds and fewest > len(names)):
        rewards.setdefault("resample", True)
    as_recorded = found.rewards and not rewards.get("resample")
    rounds = min(fewest, MOST_ROUNDS) if as_recorded else max(1000, 2 * len(names))
    reasons = _reasons(rewards, given, list(columns))
    try:
        top = math.ceil(max(roster.types_in(found.file, names, (0, MAX_AMOUNT)).values())) if spec.type else 1
    except ScenarioError as error:
        if "type" in given:
            raise
        cause = error.problem.removeprefix(found.file.source.name).lstrip(",: ").rpartition("; ")[0]
        top, reasons["type"] = 1, f"drawn, as column {rewards.pop('type')!r} cannot serve: {cause}"
    is_crowd = spec.truth or guessing.called(guessing.WORKERS, several(spec.agent))
    rest = reasons, rounds, top or 1, names, bool(is_crowd)
    loading.load(tomllib.loads(_text(rewards, *rest)))
    return _text(_relative(rewards, "", folder), *rest)


def _guessed(columns: guessing.Columns, given: Keys, catalogue: Catalogue) -> Keys:
    keys: Keys = {"file": given["file"], **guessing.guessed_keys(columns)}
    if SHAPES & set(given):
        keys = {key: keys[key] for key in ("file", "agent") if key in keys and given.get("layout") != "wide"}
    trials = guessing.called(guessing.WORDS["trials"], columns)
    if trials and len(columns) > 2 and "layout" in keys:
        others = listing([name for name in columns if name != trials], 20)
        problem = f"{given['file']} has trials in {trials!r}, but none of {others} seems to count successes"
        cure = "a rate is no count, so add a column of them, or set rewards.agent, .trials and .successes"
        raise ScenarioError("--from", f"{problem}; {cure}")
    if not SHAPES & {*keys, *given}:
        cure = "name its columns, as with --set rewards.agent=worker --set rewards.reward=correct"
        raise ScenarioError("--from", f"the layout of {given['file']} cannot be guessed; {cure}")
    if "truth" in given and "reward" in keys:
        keys["answer"] = keys.pop("reward")
    rest = [name for name in columns if name not in (keys | given).values()]
    texts = [name for name in rest if not guessing.is_numeric(columns[name])]
    is_wide = keys.get("layout") == "wide"
    if ("answer" in keys or is_wide) and "truth" not in keys | given:
        if truth := _truth_beside(Path(given["file"]), keys.get("round"), catalogue):
            keys["truth"] = truth
        elif "answer" in keys and guessing.is_numeric(columns[keys["answer"]]):
            keys["reward"] = keys.pop("answer")
        elif "answer" in keys or texts == rest:
            cure = "--set rewards.truth.file=truth.csv --set rewards.truth.column=label"
            raise ScenarioError(
                "--from", f"{given['file']} seems to hold answers; name the right ones with {cure}"
            )
    unwanted = [name for name in rest if as_heading(name) in TIMES or name in texts]
    if is_wide and unwanted and "truth" not in keys | given:
        keys["leave_out"] = unwanted
    return keys


def _told_apart(agent: str, names: list[str], how: RewardsSpec, catalogue: Catalogue) -> str | list[str]:
    """The columns that give each thing one name of its own, judged by all of the file's rows."""
    stem = as_heading(agent).removesuffix("name")
    ids = [name for name in names if as_heading(name) == f"{stem}id"]
    above = itertools.takewhile(lambda words: not _is(agent, words), OWNERS)
    owners = [name for words in above for name in guessing.likely(words, names)[:1] if _is(name, words)]
    if not (ids or owners) or guessing.called(guessing.WORKERS, [agent]):
        return agent
    file = selected(how, "rewards", {name: name for name in (agent, *ids, *owners)}, catalogue)
    file = file.take(~file[agent].among(GAPS) & ~file[agent].each(is_total) & ~file[REMARK].each(is_total))

    def count(*columns: str) -> int:
        return len(set(zip(*(file[name].renamed(as_name).codes for name in columns), strict=True)))

    for name in ids:
        is_intact = not any(text in GAPS or roster.ROUNDED.fullmatch(text) for text in file[name].distinct())
        if is_intact and count(agent, name) > count(name):  # one was renamed
            return name
    owners += ids
    # Start from all, and do without each that tells nothing more apart.
    for name in reversed(owners):
        fewer = [other for other in owners if other != name]
        owners = fewer if count(*fewer, agent) == count(*owners, agent) else owners
    return [*owners, agent] if owners else agent


def _is(name: str, words: str) -> bool:
    return as_heading(name).removesuffix("name").removesuffix("id") in words.split()


def _reasons(rewards: Keys, given: Keys, columns: list[str]) -> dict[str, str]:
    """The comment on each guess, with the likely columns that it passed over."""
    reasons = {key: f"a guess: {REASONS[key]}" for key in rewards if key not in given}
    if "type" not in rewards:
        reasons["type"] = "drawn; `type` in [rewards] can name a column instead"
    for key in reasons.keys() & {"trials", "successes", "reward", "type"}:
        unused = [name for name in columns if name not in rewards.values() and "layout" not in rewards]
        if passed := guessing.likely(guessing.WORDS[key], unused):
            reasons[key] += f"; passed over: {listing(passed)}"
    if isinstance(rewards.get("agent"), list) and "agent" in reasons:
        reasons["agent"] = (
            f"a guess: several have one name in {rewards['agent'][-1]!r}, so these tell them apart"
        )
    return reasons


def _truth_beside(file: Path, tasks: str | None, catalogue: Catalogue) -> Keys | None:
    """A file in the same folder that is named like right answers, and has them for these tasks."""
    others = {other.stem: other for other in sorted(file.parent.glob(f"*{file.suffix}")) if other != file}
    if not tasks or not (stem := guessing.called("truth gold gt groundtruth", others)):
        return None
    columns = guessing.sample(FileSpec(file=str(others[stem].resolve())), "rewards.truth", catalogue)
    if tasks not in columns or len(columns) != 2:
        return None
    return {"file": str(others[stem]), "column": next(name for name in columns if name != tasks)}


def _fitted(rewards: Keys, given: Keys, catalogue: Catalogue) -> Keys:
    """The first variation under which the file can be read. Failing all, the plainest one's refusal."""
    if "truth" in rewards or "layout" in rewards:
        extras: list[Keys] = [{}, {"indexing": "pull"}]
        extras += [extra | {"ignore_unmarked": True} for extra in extras if "truth" in rewards]
        variations = [rewards | extra | given for extra in extras]
    else:
        variations = [rewards, {key: value for key, value in rewards.items() if key != "round"} | given]
    errors = []
    for keys in variations:
        try:
            layout = recorded.layout_in(_spec(keys, catalogue), catalogue)
            layout.read(layout.agents(()))
        except ScenarioError as error:
            errors.append(error)
        else:
            return keys
    raise errors[-1]


def _spec(rewards: Keys, catalogue: Catalogue) -> RewardsSpec:
    """With a distribution that allows any reward, as the right one is not known yet."""
    loose = {"distribution": {"name": "normal", "sd": 1}} if "trials" not in rewards else {}
    return with_full_paths(validated(RewardsSpec, rewards | loose, "rewards"), catalogue)


def _distribution(rewards: Any) -> str | Keys | None:
    if rewards.min() < 0:
        return {"name": "normal", "sd": float(f"{rewards.std() or 1:.3g}")}
    if rewards.max() <= 1:
        return None
    return "exponential" if (rewards % 1).any() else "poisson"


def _relative(value: Any, key: str, folder: Path) -> Any:
    if isinstance(value, dict):
        return {inner: _relative(each, inner, folder) for inner, each in value.items()}
    if key != "file" or (path := Path(value).resolve()).anchor != folder.resolve().anchor:
        return value
    return Path(os.path.relpath(path, folder.resolve())).as_posix()


def _text(rewards: Keys, reasons: Keys, rounds: int, top: int, names: list[str], is_crowd: bool) -> str:
    group = "workers" if is_crowd else "ads"
    lines = [
        "# Check each guess. Every job on this scenario says what it read.",
        f'market = "{"crowd" if is_crowd else "ads"}"  # a guess: one of "ads", "crowd" and "grid"',
        f"rounds = {rounds}",
        f"bid_range = [0, {top}]",
        *([f"reward_value = {1.5 * top:g}  # a guess: what one success is worth"] if is_crowd else []),
        '\n[mechanism]\nallocation = "ucb1"\npayment = "second_price"\n\n[rewards]',
    ]
    for key, value in rewards.items():
        lines.append(f"{key} = {_toml(value)}" + (f"  # {reasons[key]}" if key in reasons else ""))
    lines += ["\n[[agents]]", f"name = {_toml(group + '*' * (group in names))}"]
    lines.append(f"from_file = true  # the {len(names):,} that the file names")
    if "type" not in rewards:
        kind = "cost" if is_crowd else "value"
        lines.append(f"{kind} = {{ uniform = [0.1, 0.9] }}  # {reasons['type']}")
    if len(names) > 10:
        lines.append(
            f"\n[audit]\nagents = {_toml(names[:3])}  # a few, for a quick start; remove this for all"
        )
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isidentifier() and key.isascii() else _toml(key)} = {_toml(each)}"
            for key, each in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False, default=str)
