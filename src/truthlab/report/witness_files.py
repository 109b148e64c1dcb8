"""Witnesses as scenario files."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from truthlab.report.sentences import Data


def witness_files(result: Data, folder: Path) -> dict[str, bytes]:
    return {
        f"witness-{name}{suffix}.toml": as_toml(verdict[key], folder).encode()
        for name, verdict in result.get("verdicts", {}).items()
        for key, suffix in (("witness", ""), ("smallest", "-smallest"))
        if verdict[key]
    }


def as_toml(witness: Data, folder: Path | None = None) -> str:
    """Plug-ins are named relative to `folder`, so that a project can be moved with its witnesses."""

    def moved(name: str) -> str:
        file, _, function = name.rpartition(":")
        if folder is None or Path(file).anchor != folder.resolve().anchor:
            return name
        return f"{Path(os.path.relpath(file, folder.resolve())).as_posix()}:{function}"

    def short(choice: Data) -> Any:
        choice = {key: value for key, value in choice.items() if (key, value) != ("slots", [1.0])}
        return (
            moved(choice["name"]) if len(choice) == 1 else choice | {"name": moved(choice["name"])}
        )

    rewards = witness["rewards"] | {"distribution": short(witness["rewards"]["distribution"])}
    if "basis" in rewards.get("context", {}):
        rewards["context"] = rewards["context"] | {"basis": moved(rewards["context"]["basis"])}
    scenario = witness | {
        "mechanism": {key: short(choice) for key, choice in witness["mechanism"].items()},
        "agents": [agent | {"strategy": short(agent["strategy"])} for agent in witness["agents"]],
        "rewards": rewards,
        "audit": {key: value for key, value in witness["audit"].items() if value},
    }
    heading = f"# A witness against {witness['witness']['property']}. Audit it, or replay it.\n"
    return heading + tomli_w.dumps(scenario)
