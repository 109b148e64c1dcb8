"""Witnesses as scenario files."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from truthlab.mechanisms.parts import names_function
from truthlab.report.sentences import Data

HEADINGS = {
    "fault": "Rewards that an audit made up, on which the mechanism failed. Run it.",
    "worst": "The worst market that an audit found. Audit it, or run it.",
}


def witness_files(result: Data, folder: Path) -> dict[str, bytes]:
    if "sweep" in result:
        return {
            f"point-{number}-{name}": content
            for number, point in enumerate(result["sweep"]["points"], 1)
            for name, content in witness_files(point["result"], folder).items()
        }
    fault = result.get("fault")
    markets = {"fault": fault and fault["scenario"], "worst": result.get("worst", {}).get("scenario")}
    return {
        f"{name}.toml": as_toml(each, folder, HEADINGS[name]).encode()
        for name, each in markets.items()
        if each
    } | {
        f"witness-{name}{suffix}.toml": as_toml(verdict[key], folder).encode()
        for name, verdict in result.get("verdicts", {}).items()
        for key, suffix in (("witness", ""), ("smallest", "-smallest"))
        if verdict[key]
    }


def scenario_toml(scenario: Data) -> str:
    """In full but for truthful strategies, without which an agent fits on a line."""
    if "sweep" in scenario:  # which is kept as it was written
        return tomli_w.dumps(scenario)
    usual = "strategy", {"name": "truthful"}
    agents = [dict(item for item in agent.items() if item != usual) for agent in scenario["agents"]]
    return tomli_w.dumps(scenario | {"agents": agents})


def as_toml(witness: Data, folder: Path | None = None, heading: str = "") -> str:
    """Plug-ins are named relative to `folder`, so that a project can be moved with its witnesses."""

    def relative(path: str) -> str:
        if folder is None or Path(path).anchor != folder.resolve().anchor:
            return path
        return Path(os.path.relpath(path, folder.resolve())).as_posix()

    def moved(value: Any) -> Any:
        file, _, function = str(value).rpartition(":")
        return f"{relative(file)}:{function}" if names_function(value) else value

    def short(choice: Any) -> Any:
        if not isinstance(choice, dict):
            return choice
        if "command" in choice and "folder" in choice:
            choice = choice | {"folder": relative(choice["folder"])}
        choice = {key: moved(value) for key, value in choice.items() if (key, value) != ("slots", [1.0])}
        return choice["name"] if list(choice) == ["name"] else choice

    scenario = witness | {
        "mechanism": {key: short(choice) for key, choice in witness["mechanism"].items()},
        "agents": [agent | {"strategy": short(agent["strategy"])} for agent in witness["agents"]],
        "rewards": {key: short(choice) for key, choice in witness["rewards"].items()},
        "audit": {key: value for key, value in witness["audit"].items() if value},
    }
    if "witness" in witness:
        heading = f"A witness against {witness['witness']['property']}. Audit it, or replay it."
    return f"# {heading}\n{tomli_w.dumps(scenario)}"
