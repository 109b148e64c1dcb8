"""The scenarios that the benchmarks of speed share."""

from pathlib import Path

from peers.workload import RATES, ROUNDS, VALUES

LIES = 21
PLUGIN = f"{Path(__file__).with_name('index_plugin.py')}:estimate"
OTHER_PLUGIN = f"{Path(__file__).with_name('index_plugin.py')}:capped"
# A small audit that compiles every kernel that a large one needs.
WARM_UP = {"realizations": 25, "audit": {"bids": LIES, "agents": ["a0"], "search": 0, "max_samples": 1}}


def market(rule="ucb1", rounds=ROUNDS, realizations=1_000, types=VALUES, rates=RATES, **more):
    pairs = enumerate(zip(types, rates, strict=True))
    agents = [{"name": f"a{i}", "value": value, "rate": rate} for i, (value, rate) in pairs]
    scenario = {"market": "ads", "rounds": rounds, "realizations": realizations, "agents": agents}
    return scenario | {"mechanism": {"allocation": rule}, "audit": {"bids": LIES}} | more


def learning(**more):
    scenario = market(rounds=1_000, **more)
    return scenario | {"agents": [agent | {"strategy": "exp3"} for agent in scenario["agents"]]}


def crowded(agents, rounds, clock, realizations):
    types = [0.5 + 0.5 * i / agents for i in range(agents)]
    rates = [0.05 + 0.25 * (i * 0.618 % 1) for i in range(agents)]
    rule = {"name": "ucb1", "clock": clock}
    return market(rule, rounds, realizations, types, rates, rewards={"indexing": "pull"})


def enumerated(agents, rounds, bids=(0.55,), indexing="round"):
    audit = {"method": "exact", "agents": ["a0"], "bids": bids}
    types, rates = (0.8, 0.61, 0.5)[:agents], (0.7, 0.4, 0.5)[:agents]
    return market("ucb1", rounds, 1, types, rates, audit=audit, rewards={"indexing": indexing})


def as_it_runs(scenario):
    """With a reserve, budgets and drift."""
    agents = [
        agent | {"budget": 0.1 * agent["value"] * scenario["rounds"], "rate": {"ramp": [agent["rate"], 0.15]}}
        for agent in scenario["agents"]
    ]
    return scenario | {"agents": agents, "mechanism": scenario["mechanism"] | {"reserve": 0.2}}
