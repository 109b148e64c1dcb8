"""`truthlab new`: the starters beside this file are what it writes."""

import json
from collections.abc import Sequence
from pathlib import Path

from truthlab.cli.display import writing
from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.parts import spelled_plainly

FOLDER = Path(__file__).parent
# For each kind of plug-in: the name in the starter scenario that it replaces, and its class or function.
PLUGINS = {
    "mechanism": ('"ucb1"\npayment = "second_price"', "Greedy"),
    "play": ('"ucb1"\npayment = "second_price"', "TryEachFirst"),
    "batch": ('"ucb1"\npayment = "second_price"', "Thompson"),
    "index_rule": ('"ucb1"', "optimistic"),
    "allocation_rule": ('"ucb1"', "explore_first"),
    "payment": ('"second_price"', "with_fee"),
    "strategy": ('"truthful"', "cautious"),
}
KINDS = ("scenario", *PLUGINS)


def write(kind: str, path: Path | None, data: Path | None = None, settings: Sequence[str] = ()) -> list[Path]:
    """Write the starter files, the scenario last. Nothing is ever overwritten."""
    name = spelled_plainly(kind)
    name = {"index": "index_rule", "allocation": "allocation_rule", "payment_rule": "payment"}.get(name, name)
    if path is None and kind.lower().endswith(".toml"):
        name, path = "scenario", Path(kind)
    if name not in KINDS:
        raise ScenarioError("new", f"{kind!r} is no kind of starter; {suggest(name, KINDS)}")
    path = path or Path(f"my_{name}")
    if path.is_dir():
        path /= f"my_{name}"
    scenario, files = (FOLDER / "scenario.toml").read_text("utf-8"), {}
    if data:
        from truthlab.cli.starters.from_file import scenario_for  # pandas is slow to import

        if name != "scenario":
            raise ScenarioError("--from", "is for a scenario; write `new scenario`, or remove it")
        scenario = scenario_for(data, path.parent, settings)
    elif settings:
        raise ScenarioError("--set", "corrects the guesses of --from; add that, or remove it")
    if name in PLUGINS:
        replaced, function = PLUGINS[name]
        plugin = path.with_suffix(".py")
        files[plugin] = (FOLDER / f"{name}.py").read_text("utf-8")
        scenario = scenario.replace(replaced, json.dumps(f"{plugin.name}:{function}", ensure_ascii=False))
    files[path.with_suffix(".toml")] = scenario
    for file in filter(Path.exists, files):
        raise ScenarioError("", "exists already; give another path", str(file))
    for file, text in files.items():
        with writing("new", file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
    return list(files)
