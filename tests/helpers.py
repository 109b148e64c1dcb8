"""Short ways to write scenarios and to run the command line."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import truthlab
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.steps import Steps
from truthlab.engines.runner import Runner
from truthlab.scenarios.loading import bundled

ROOT = Path(__file__).parents[1]
ENGINES = ("compiled", "mesa")
_TEXTS = {name: path.read_text() for name, path in bundled().items()}
AUCTIONS = [name for name, text in _TEXTS.items() if "[mechanism]" in text and "[sweep]" not in text]


def market(
    allocation="ucb1",
    payment=None,
    *,
    rounds=20,
    types=(0.8, 0.61),
    rates=None,
    kind="ads",
    rows=None,
    **more,
):
    """A scenario whose agents are called a, b, c and so on."""
    key = "value" if kind == "ads" else "cost"
    rates = rates or (0.7, 0.4, 0.5, 0.6, 0.3)
    agents = [{"name": chr(97 + i), key: value, "rate": rates[i]} for i, value in enumerate(types)]
    scenario = {
        "market": kind,
        "rounds": len(rows[0]) if rows else rounds,
        "realizations": 200,
        "mechanism": {"allocation": allocation} | ({"payment": payment} if payment else {}),
        "agents": agents,
    }
    if kind != "ads":
        scenario["reward_value"] = 1.5
    if rows:
        more["rewards"] = more.get("rewards", {}) | {"rows": rows}
    return scenario | more


def run(scenario, **options):
    return truthlab.run(scenario, **options).to_dict()


def audit(scenario, **options):
    return truthlab.audit(scenario, **options).to_dict()


def means(result, column):
    return [agent[column]["mean"] for agent in result["agents"]]


def statuses(result):
    return {name: verdict["status"] for name, verdict in result["verdicts"].items()}


def inquire(scenario, engine="auto"):
    """An audit's findings, without the time that writing and shrinking witnesses takes."""
    found = Audit(Runner(truthlab.load(scenario).vary_audit(shrink=False), engine))
    with Steps().counted():
        found.run()
    return found


def gains(scenario, **options):
    """The columns of an audit's `gains`."""
    rows = audit(scenario | {"audit": scenario.get("audit", {}) | {"shrink": False}}, **options)["gains"]
    return {key: np.array([row[key] for row in rows], float) for key in rows[0] if key != "agent"}


def winners(scenario):
    """Each round's winners in the first play, as in "ab ba"; with one slot, as in "abb"."""
    runner = Runner(truthlab.load(scenario), "mesa")
    log = runner.play(runner.draws(1, 0, 1), runner.own_bids(1), runner.request()._replace(log=True)).winners[
        0
    ]
    return (" " if log.shape[1] > 1 else "").join("".join(chr(97 + i) for i in row if i >= 0) for row in log)


def cli(*arguments, cwd=None):
    command = [sys.executable, "-m", "truthlab", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
