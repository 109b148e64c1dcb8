"""`game`: the payoffs of every profile over a set of strategies, and its equilibria."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

from truthlab.analysis import effort
from truthlab.analysis.comparison import label
from truthlab.analysis.equilibria import extreme_equilibria
from truthlab.analysis.paired import Judge, between, gain_span
from truthlab.analysis.profiles import UTILITY, Growing, replications
from truthlab.analysis.totals import TOTALS
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.progress import track
from truthlab.scenarios.remade import kept_if_small
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import GameSpec

MAX_PROFILES = 4_096
MAX_SAMPLES = 100_000_000  # profiles x realizations x players
MAX_MIXED_STRATEGIES = 8  # the vertices to visit grow exponentially


def check(scenario: Scenario) -> GameSpec:
    """Refuse a game that cannot be played."""
    spec = scenario.spec.game
    if spec is None:
        raise ScenarioError("game", "is missing; add a [game] table with `agents` and `strategies`")
    size = len(spec.strategies) ** len(spec.agents)
    if size > MAX_PROFILES or size * scenario.spec.realizations * len(spec.agents) > MAX_SAMPLES:
        raise ScenarioError(
            "game", f"{size:,} profiles are too many; use fewer agents, strategies or realizations"
        )
    return spec


def game(runner: Runner) -> dict[str, Any]:
    scenario, spec = runner.scenario, check(runner.scenario)
    seats, choices = [scenario.names.index(name) for name in spec.agents], spec.strategies
    profiles = list(itertools.product(range(len(choices)), repeat=len(seats)))
    size = len(profiles)

    def playing(profile: tuple[int, ...]) -> Runner:
        chosen = {seat: choices[k] for seat, k in zip(seats, profile, strict=True)}
        return runner.of(scenario.with_strategies(chosen))

    runners = kept_if_small(playing, profiles, lambda each: each.scenario)
    count = max(map(replications, runners))
    growing, spans = {}, {}
    for index, profile in enumerate(track(profiles, "Playing profiles", size)):
        growing[profile] = Growing(partial(runners.__getitem__, index), seats, count)
        spans[profile] = [gain_span(each, seat) for each in [runners[index]] for seat in seats]
    earned = {profile: each.first(count) for profile, each in growing.items()}
    utility = {profile: found.agents[..., UTILITY] for profile, found in earned.items()}
    certain = all(each.scenario.is_certain() for each in runners)
    limits = size * (len(seats) * len(choices) + 2)
    judge = Judge(
        2 * max(each.noise for each in earned.values()),
        (1 - scenario.spec.audit.confidence) / (2 * limits),
        certain,
    )
    labels = [label((choice,)) for choice in choices]

    def regret(profile: tuple[int, ...]) -> dict[str, Any]:
        """The most that one player gains by switching alone, which is 0 if it does best to stay."""
        switches: list[dict[str, Any]] = [
            {"mean": 0.0, "lower": 0.0, "upper": 0.0, "approximate": False, "agent": None, "to": None}
        ]
        moves = [
            (place, (*profile[:place], choice, *profile[place + 1 :]))
            for place, choice in itertools.product(range(len(seats)), range(len(choices)))
            if choice != profile[place]
        ]

        def gains(place: int, other: tuple[int, ...], samples: int) -> Floats:
            after, before = (
                growing[each].first(samples).agents[:, place, UTILITY] for each in (other, profile)
            )
            return after - before

        # The best switch gets more samples. Whether all-truthful is an equilibrium matters most.
        most = effort.on_a_lead(scenario) // (math.ceil(size / 16) if any(profile) else 1)
        top = max(moves, key=lambda move: gains(move[0], move[1], count).mean(), default=None)
        for move in moves:
            place, other = move
            span = between(spans[other][place], spans[profile][place])
            samples = judge.enough(partial(gains, *move), span, count, most) if move == top else count
            gain = judge.difference(gains(*move, samples), span)
            switches.append(gain | {"agent": spec.agents[place], "to": labels[other[place]]})
        best = max(switches, key=lambda switch: switch["mean"] or 0.0)
        lower, upper = (
            np.array([switch[key] for switch in switches], dtype=float) for key in ("lower", "upper")
        )
        return {key: best[key] for key in ("mean", "agent", "to")} | {
            "lower": float(np.nanmax(lower)),
            "upper": None if np.isnan(upper).any() else float(upper.max()),
            "approximate": any(switch["approximate"] for switch in switches),
        }

    rows: list[dict[str, Any]] = [
        {
            "strategies": [labels[k] for k in profile],
            "payoffs": [judge.difference(utility[profile][:, place]) for place in range(len(seats))],
            "regret": regret(profile),
            **{
                name: judge.difference(earned[profile].totals[:, TOTALS.index(name)])
                for name in ("welfare", "revenue")
            },
        }
        for profile in profiles
    ]
    equilibria = [
        np.eye(len(choices))[list(p)]
        for p, row in zip(profiles, rows, strict=True)
        if row["regret"]["mean"] <= 0
    ]
    if mixed_sought := len(seats) == 2 and len(choices) <= MAX_MIXED_STRATEGIES:
        means = np.array([utility[profile].mean(axis=0) for profile in profiles]).T.reshape(
            2, len(choices), -1
        )
        listed = {each.tobytes() for each in equilibria}
        equilibria += [each for each in extreme_equilibria(means) if each.tobytes() not in listed]
    truthful = rows[0]["regret"]  # the truth is always the first strategy
    return {
        "agents": list(spec.agents),
        "strategies": labels,
        "profiles": rows,
        "truthful_equilibrium": "violated"
        if truthful["lower"] > 0
        else "verified"
        if certain
        else "not_found",
        "equilibria": [each.tolist() for each in equilibria],
        "mixed_equilibria_sought": mixed_sought,
        "outside_assumptions": list(
            dict.fromkeys(n for each in runners for n in each.scenario.outside_assumptions())
        ),
    }
