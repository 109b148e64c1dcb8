"""Has a release write its folder of stored files, beside the plug-ins that are already in it.

PYTHONPATH=<the release>/src python -m tests.release.write tests/release/stored/<its commit>
"""

import json
import re
import sys
from pathlib import Path

import pandas as pd
import tomli_w

import truthlab
from tests.commands import command_line
from tests.release import surface
from tests.release.files import FOLDER

A, B = {"name": "a", "value": 0.9, "rate": 0.7}, {"name": "b", "value": 0.62, "rate": 0.45}
FIRST_PRICE = {"allocation": "ucb1", "payment": "first_price"}
ROWS = {"rows": ["101101", "011011"]}
LIES = {"agents": ["a"], "bids": [0.45, 0.7]}
CLICKS = {"ad": list("ababababab"), "click": [1, 0, 1, 1, 0, 1, 1, 0, 1, 0]}


def market(mechanism, **keys):
    scenario = {"market": "ads", "rounds": 6, "realizations": 50, "seed": 7, "agents": [A, B]}
    return scenario | {"mechanism": mechanism} | keys


def further_lie(name, method, **keys):
    return market(FIRST_PRICE, audit={"agents": ["a"], "properties": [name], "method": method}, **keys)


MARKET_KEYS = market(
    FIRST_PRICE | {"reserve": 0.2, "ties": "random", "label": "As it runs"},
    rounds=12,
    agents=[
        A | {"budget": 4, "rate": {"ramp": [0.8, 0.5]}},
        B | {"presence": 0.7, "rate": {"steps": [[1, 0.5], [6, 0.2]]}},
        {"name": "c", "value": 0.62, "rate": 0.45, "active": [3, 9]},
    ],
    audit=LIES,
)
AUDITS = {
    "class": market({"allocation": {"name": "mine.py:Greedy", "prior": 2}}, audit=LIES),
    "class-with-coins": market({"allocation": "mine.py:Raffle"}, audit=LIES),
    "policy-exact": further_lie("dynamic_ic", "exact", rounds=4),
    "policy-sampled": further_lie("dynamic_ic", "sample"),
    "reports-exact": further_lie("feedback_ic", "exact", rounds=4),
    "reports-sampled": further_lie("feedback_ic", "sample"),
    "prior": further_lie("bayesian_ic", "sample", agents=[A, B | {"prior": {"choice": [0.3, 0.6]}}]),
    "market-keys": MARKET_KEYS,
    "tolerance": market(FIRST_PRICE, audit=LIES | {"tolerance": "5%"}),
    "tolerance-amount": market({"allocation": "explore_then_commit"}, audit=LIES | {"tolerance": 0.5}),
    "capacity": market(
        {"allocation": "ucb_procurement", "payment": "mine.py:unpaid"},
        market="crowd",
        reward_value=1.5,
        agents=[
            {"name": "a", "cost": 0.2, "rate": 0.7, "capacity": 4},
            {"name": "b", "cost": 0.6, "rate": 0.5},
        ],
        audit={"agents": ["a"], "bids": [0.2], "capacities": [1]},
    ),
}
RUNS = {"class-run": market({"allocation": "mine.py:Greedy"}, rewards=ROWS)}


def write(folder):
    scenarios, source = AUDITS | RUNS, folder / "scenario.toml"
    for name, scenario in scenarios.items():
        source.write_text(tomli_w.dumps(scenario), "utf-8")
        keep(name, truthlab.audit(source) if name in AUDITS else truthlab.run(source), folder)
    source.unlink()
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(each)}" for name, each in scenarios.items())
    (folder / "scenarios.json").write_text(f"{{\n{lines}\n}}\n", "utf-8")

    agents = [{"name": "a", "value": 0.9}, {"name": "b", "value": 0.62}]
    rewards = {"file": pd.DataFrame(CLICKS), "agent": "ad", "reward": "click"}
    recorded = market(FIRST_PRICE, rounds=5, agents=agents, rewards=rewards, audit=LIES)
    keep("frame-run", truthlab.run(recorded), folder)
    keep("frame", truthlab.audit(recorded | {"rewards": rewards | {"resample": True}}), folder)
    (folder / "surface.json").write_text(json.dumps(public_surface(), indent=1) + "\n", "utf-8")


def keep(name, result, folder):
    """Witnesses name plug-ins relative to themselves, so they are written where they will stay."""
    store(result, folder / "results" / f"{name}.json", folder)
    home = folder / "witnesses" / name
    result.save(home, plots="none")
    for file in list(home.iterdir()):
        if file.suffix == ".toml":
            store(truthlab.replay(file), file.with_suffix(".json"), folder)
        else:
            file.unlink()


def store(result, file, folder):
    file.parent.mkdir(exist_ok=True)
    text = json.dumps(result.to_dict(), separators=(",", ":"))
    file.write_text(text.replace(folder.as_posix(), FOLDER) + "\n", "utf-8")


def public_surface():
    listed = command_line("--help").stdout.partition("Commands:")[2]
    return {
        "names": truthlab.__all__,
        "arguments": {name: surface.arguments(surface.find(name)) for name in surface.callables()},
        "commands": {name: surface.flags(name) for name in re.findall(r"^  (\w+)  ", listed, re.MULTILINE)},
        "bundled": sorted(file.stem for file in Path(truthlab.__file__).parent.glob("**/bundled/*.toml")),
    }


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
