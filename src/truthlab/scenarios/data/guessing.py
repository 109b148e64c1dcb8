"""Guesses a file's layout from its header and first rows. A guess is only ever shown, never acted on."""

import itertools
import json
import re
from collections.abc import Collection
from typing import Any

from truthlab.errors import ScenarioError
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.answers import is_missing
from truthlab.scenarios.data.cells import EXTREMES, as_heading, is_summary, is_total
from truthlab.scenarios.data.layouts import Answers, Long, Wide, layout_of
from truthlab.scenarios.data.numbers import is_number
from truthlab.scenarios.data.paths import fetched
from truthlab.scenarios.data.sources import Source
from truthlab.scenarios.data.specs import FileSpec, several
from truthlab.scenarios.schema import RewardsSpec

SAMPLE = 2000  # rows
# What each kind of column is called, likeliest first.
WORKERS = "worker annotator rater labeler contributor coder"
WORDS = {
    "trials": "impressions impr imps impression trials attempts shown views pulls visits sessions visitors",
    "successes": "clicks click successes conversions correct wins hits",
    "truth": "gold truth groundtruth expected correctanswer rightanswer truelabel solution key",
    "reward": "correct reward click clicked success converted conversion won outcome score",
    "agent": f"{WORKERS} agent keyword searchkeyword ad arm item advertiser bidder consumer creative variant "
    "product adgroup campaign user name",
    "answer": "answer label response judgment judgement vote",
    "round": "task question round hit item image unit example t trial time timestamp date day id",
    "type": "maxcpc bid value cost price",
}
BIDS = "maxcpc bid valueperclick price"  # in a report, values and costs are sums
RATIOS = {"%", "/", "rate", "ratio", "share", "per", "pct", "percent", "avg"}
UNLIKE = {"trials": RATIOS, "successes": RATIOS, "reward": set(), "type": {"total", "adj", "adjustment"}}

Columns = dict[str, list[str]]


def sample(spec: FileSpec, key: str, catalogue: Catalogue) -> Columns:
    """The first cells of each named column, in rows that are neither totals nor notes."""
    with Source(spec, key, fetched(spec, catalogue)).opened(()) as sheet:
        rows = [[cell.strip() for cell in row] for row in next(sheet.blocks, [])[:SAMPLE]]
    least = min(2, len(sheet.header))
    rows = [row for row in rows if sum(map(bool, row)) >= least and not any(map(is_total, row))]
    rows = [row for row in rows if not is_summary(row[0])] or rows
    return {name.strip(): [row[at] for row in rows] for at, name in enumerate(sheet.header) if name.strip()}


def guessed_keys(columns: Columns) -> dict[str, Any]:
    """The keys of `[rewards]` that the columns' names suggest, or else their cells."""
    return _by_names(columns) or _by_cells(columns)


def other_layout(rewards: RewardsSpec, catalogue: Catalogue) -> str:
    """A sentence for a refusal, if the file looks like another layout than the one named."""
    try:
        columns = sample(rewards, "rewards", catalogue)
    except ScenarioError:
        return ""
    keys, named = guessed_keys(columns), layout_of(rewards)
    keys.pop("type", None)
    guess = layout_of(RewardsSpec.model_construct(**keys))
    has_agents = any(as_heading(name) in map(as_heading, columns) for name in several(rewards.agent))
    if not keys or (guess is Wide and has_agents) or (guess is Long and named is Answers):
        return ""
    if guess is named and (rewards.agent or named is Wide):
        unnamed = named is Wide and "round" in keys and not rewards.round
        return f"If {keys['round']!r} names the rounds, set rewards.round." if unnamed else ""
    shape = "a file with a column for each agent" if guess is Wide else guess.described
    written = ", ".join(f"{key} = {json.dumps(name, ensure_ascii=False)}" for key, name in keys.items())
    truth = " and a `truth`" if guess is Answers and "truth" not in keys else ""
    return f"It looks like {shape}{' (the long layout)' * (guess is Long)}: try {written}{truth}"


def likely(words: str, names: Collection[str], sole: bool = False) -> list[str]:
    """The columns with one of these words for a name, then those with one in their name, if `sole` alone."""
    parts, exact, holders = {name: _parts(name) for name in names}, [], []
    for word in words.split():
        exact += [name for name, own in parts.items() if "".join(own) in (word, f"{word}id", f"{word}name")]
        found = [name for name, own in parts.items() if _holds(own, word)]
        holders += found if len(found) == 1 or not sole else []
    return list(dict.fromkeys(exact + holders))


def called(words: str, names: Collection[str]) -> str | None:
    return next(iter(likely(words, names, sole=True)), None)


def is_numeric(cells: list[str]) -> bool:
    """Mostly, so that a bad cell is refused with its row and does not hide its column."""
    numbers = [is_number(cell) or cell.startswith("#") for cell in cells if not is_missing(cell)]
    return 2 * sum(numbers) > len(numbers) and any(map(is_number, cells))


def _parts(name: str) -> list[str]:
    return re.findall("[a-z]+|[0-9]+|[%/]", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _holds(parts: list[str], word: str) -> bool:
    pairs = map("".join, itertools.pairwise(parts))  # as in "Default max. CPC"
    return len(word) > 2 and word in (*parts, *pairs) and not parts[-1].isdecimal()


def _by_names(columns: Columns) -> dict[str, Any]:
    def able(key: str) -> list[str]:
        """An amount is in no column that is all text."""
        if key not in UNLIKE:
            return list(columns)
        names = [name for name in columns if UNLIKE[key].isdisjoint(_parts(name))]
        return [name for name in names if any(map(is_number, columns[name])) or not any(columns[name])]

    def claim(*keys: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key in keys:
            if name := called(WORDS[key], [name for name in able(key) if name not in found.values()]):
                found[key] = name
        return found

    trials = likely(WORDS["trials"], able("trials"))
    counts = [name for name in able("successes") if name not in trials[:1]]
    successes = likely("clicks", counts) or likely(WORDS["successes"], counts)
    if trials and successes and len(columns) > 2:
        rest = [name for name in columns if name not in (*trials, *successes)] or list(columns)
        texts = [name for name in rest if not is_numeric(columns[name])]
        agent = max(texts, key=lambda name: len(set(columns[name])), default=rest[0])
        report = {
            "agent": called(WORDS["agent"], rest) or agent,
            "trials": trials[0],
            "successes": successes[0],
        }
        return report | ({"type": bid} if (bid := called(BIDS, able("type"))) else {})
    found = claim("agent", "truth", "reward", "answer", "round", "type")
    agents = columns.get(found.get("agent", ""), [])
    marks = "answer" in found and "truth" in found
    if "agent" not in found or not ("reward" in found or "answer" in found):
        return {}
    if len(set(agents)) == len(agents) and len(columns) > len(found):
        return {}  # such as a column of items, beside one for each worker
    # A crowd platform's "Reward" is the pay for a task.
    by_reward = "reward" in found and not (marks and as_heading(found["reward"]) == "reward")
    wanted = ("reward",) if by_reward else ("answer", "truth")
    return {key: found[key] for key in ("agent", *wanted, "round", "type") if key in found}


def _by_cells(columns: Columns) -> dict[str, Any]:
    if len(columns) < 2 or not next(iter(columns.values())):
        return {}
    truth = called(WORDS["truth"] + " answer correct", columns)
    first, *_, last = names = list(columns)
    rows = len(columns[first])
    texts = [name for name in names if not is_numeric(columns[name])]
    repeating = [
        name
        for name in texts
        if len(set(columns[name])) < rows and sum(map(is_number, columns[name])) < rows / 2
    ]
    if len(names) <= 3 and repeating and last not in texts and not truth:
        return {"agent": repeating[-1], "reward": last}
    keys: dict[str, Any] = {"layout": "wide"}
    labels = [cell for cell in columns[first] if cell and cell not in EXTREMES]  # rows of sums have none
    is_label = first in texts or bool(called(WORDS["round"], [first]))
    if not is_label and all(map(str.isdecimal, labels)):  # unless they are counts, like those beside them
        are_counts = any(cell.isdecimal() and int(cell) > 9 for cell in columns[last][1:-1])
        is_label = not are_counts or labels == sorted(labels, key=int)
    if is_label and len(set(labels)) == len(labels) > max(2, rows - 3) and first != truth:
        keys["round"] = first
    return keys | ({"truth": truth} if truth else {})
