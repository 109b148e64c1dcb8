"""`game`: the payoffs of every profile over a set of strategies, and its equilibria."""

import itertools
from typing import Any

import numpy as np

from truthlab.analysis.comparison import EFFECTS, label
from truthlab.analysis.equilibria import extreme_equilibria
from truthlab.analysis.paired import Pair, Payoffs, between, doubt_of, gain_span, only_bid
from truthlab.analysis.statistics import CLEAR
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.scenarios.remade import kept_if_small
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import GameSpec

MAX_PROFILES = 4_096
MAX_SAMPLES = 100_000_000  # profiles x realizations x players
FOLLOWED = 64  # profiles
MAX_MIXED_STRATEGIES = 8  # the vertices to visit grow exponentially


def check(scenario: Scenario) -> GameSpec:
    """Refuse a game that cannot be played."""
    spec = scenario.spec.game
    if spec is None:
        raise ScenarioError("game", "is missing; add a [game] table with `agents` and `strategies`")
    size = len(spec.strategies) ** len(spec.agents)
    if size > MAX_PROFILES or size * scenario.realizations * len(spec.agents) > MAX_SAMPLES:
        raise ScenarioError(
            "game", f"{size:,} profiles are too many; use fewer agents, strategies or realizations"
        )
    return spec


def game(runner: Runner) -> dict[str, Any]:
    scenario, spec = runner.scenario, check(runner.scenario)
    seats, choices = [scenario.names.index(name) for name in spec.agents], spec.strategies
    profiles = list(itertools.product(range(len(choices)), repeat=len(seats)))
    numbers, places = {profile: n for n, profile in enumerate(profiles)}, range(len(seats))

    def playing(profile: tuple[int, ...]) -> Runner:
        chosen = {seat: choices[k] for seat, k in zip(seats, profile, strict=True)}
        return runner.of(scenario.with_strategies(chosen))

    runners = kept_if_small(playing, profiles, lambda each: each.scenario)
    spans = [[gain_span(each, seat) for seat in seats] for each in runners]
    pairs: dict[Any, Pair] = {
        (n, field): Pair(field, n) for n in numbers.values() for field in (*places, *EFFECTS)
    }
    switches: list[list[tuple[int, int, int]]] = [[] for _ in profiles]  # from, who switches, and to
    for (profile, n), place, choice in itertools.product(numbers.items(), places, range(len(choices))):
        if (m := numbers[(*profile[:place], choice, *profile[place + 1 :])]) != n:
            switches[n].append((n, place, m))
            pairs[n, place, m] = Pair(place, m, n, between(spans[m][place], spans[n][place]))
    payoffs = Payoffs(runners, pairs, lambda _: seats, len(seats))
    payoffs.shares_draws = False

    def best_switches() -> list[Any]:
        """They get more samples. In a large game only all-truthful's does, since that matters most."""
        followed = switches if len(profiles) <= FOLLOWED else switches[:1]
        return [max(own, key=lambda key: payoffs.moments.mean[payoffs.index[key]]) for own in followed if own]

    payoffs.sample(best_switches)
    labels = [label((choice,)) for choice in choices]

    def gain_of(switch: tuple[int, int, int]) -> dict[str, Any]:
        """As the table of payoffs gives it. Further samples of a switch only narrow its interval."""
        (n, place, m), gain = switch, payoffs.figure(switch)
        if payoffs.count(switch) > payoffs.count((n, place)):
            gain["mean"] = mean = payoffs.figure((m, place))["mean"] - payoffs.figure((n, place))["mean"]
            gain["lower"], gain["upper"] = min(gain["lower"], mean), max(gain["upper"], mean)
        return gain | {"agent": spec.agents[place], "to": labels[profiles[m][place]]}

    def regret(own: list[tuple[int, int, int]]) -> dict[str, Any]:
        """The most that one player gains by switching alone, which is 0 if it does best to stay."""
        gains: list[dict[str, Any]] = [
            {"mean": 0.0, "lower": 0.0, "upper": 0.0, "approximate": False, "agent": None, "to": None}
        ]
        gains += map(gain_of, own)
        best = max(gains, key=lambda gain: gain["mean"] or 0.0)
        lower, upper = (np.array([gain[key] for gain in gains], dtype=float) for key in ("lower", "upper"))
        return {key: best[key] for key in ("mean", "agent", "to")} | {
            "lower": float(np.nanmax(lower)),
            "upper": None if np.isnan(upper).any() else float(upper.max()),
            "approximate": any(gain["approximate"] for gain in gains),
        }

    rows: list[dict[str, Any]] = [
        {
            "strategies": [labels[k] for k in profile],
            "payoffs": [payoffs.figure((n, place)) for place in places],
            "regret": regret(switches[n]),
            **{name: payoffs.figure((n, name)) for name in EFFECTS},
        }
        for profile, n in numbers.items()
    ]
    equilibria = [
        np.eye(len(choices))[list(p)]
        for p, row in zip(profiles, rows, strict=True)
        if row["regret"]["mean"] <= 0
    ]
    if mixed_sought := len(seats) == 2 and len(choices) <= MAX_MIXED_STRATEGIES:
        means = np.array([[each["mean"] for each in row["payoffs"]] for row in rows]).T.reshape(
            2, len(choices), -1
        )
        listed = {each.tobytes() for each in equilibria}
        equilibria += [each for each in extreme_equilibria(means) if each.tobytes() not in listed]
    status, doubt = "verified" if payoffs.is_certain else "not_found", None
    for key in best_switches()[:1]:  # the truth is always the first strategy
        agent = seats[key[1]]
        doubt = doubt_of(runners[0], agent, only_bid(runners[key[2]], agent), rows[0]["regret"])
        if rows[0]["regret"]["lower"] <= 0:
            doubt = payoffs.tie(key)
        if doubt or payoffs.moments.score[payoffs.index[key]] > CLEAR:
            status = "undecided"
    return {
        "agents": list(spec.agents),
        "strategies": labels,
        "profiles": rows,
        "realizations": int(payoffs.counts.min()),
        "truthful_equilibrium": "violated" if rows[0]["regret"]["lower"] > 0 and not doubt else status,
        "doubt": doubt,
        "equilibria": [each.tolist() for each in equilibria],
        "mixed_equilibria_sought": mixed_sought,
        "outside_assumptions": list(
            dict.fromkeys(n for each in runners for n in each.scenario.outside_assumptions())
        ),
    }
