"""`game`: the payoffs of every profile over a set of strategies, and its equilibria."""

import itertools
import warnings
from typing import Any

import numpy as np

from truthlab.analysis.comparison import label
from truthlab.analysis.paired import Judge, between, gain_span
from truthlab.analysis.profiles import UTILITY, earn, replications
from truthlab.analysis.totals import TOTALS
from truthlab.errors import ScenarioError
from truthlab.markets.portable import Floats
from truthlab.model.player import Player
from truthlab.progress import track

MAX_PROFILES = 4_096
MAX_SAMPLES = 100_000_000  # profiles x realizations x players
MAX_MIXED_STRATEGIES = 8  # each pair of supports is tried


def game(player: Player) -> dict[str, Any]:
    scenario, spec = player.scenario, player.scenario.spec.game
    if spec is None:
        raise ScenarioError("game", "is missing; add a [game] table with `agents` and `strategies`")
    seats, choices = [scenario.names.index(name) for name in spec.agents], spec.strategies
    size = len(choices) ** len(seats)
    if size > MAX_PROFILES or size * scenario.spec.realizations * len(seats) > MAX_SAMPLES:
        raise ScenarioError(
            "game", f"{size:,} profiles are too many; use fewer agents, strategies or realizations"
        )
    nashpy = _nashpy() if len(seats) == 2 and len(choices) <= MAX_MIXED_STRATEGIES else None
    profiles = list(itertools.product(range(len(choices)), repeat=len(seats)))
    players = {
        profile: player.of(
            scenario.with_strategies({seat: choices[k] for seat, k in zip(seats, profile, strict=True)})
        )
        for profile in profiles
    }
    count = max(map(replications, players.values()))
    earned = {p: earn(players[p], seats, count) for p in track(profiles, "Playing profiles", size)}
    utility = {profile: found.agents[..., UTILITY] for profile, found in earned.items()}
    spans = {profile: [gain_span(players[profile], seat) for seat in seats] for profile in profiles}
    certain = all(each.scenario.is_certain() for each in players.values())
    limits = size * (len(seats) * len(choices) + 2)
    judge = Judge(scenario, (1 - scenario.spec.audit.confidence) / (2 * limits), certain)
    labels = [label((choice,)) for choice in choices]

    def regret(profile: tuple[int, ...]) -> dict[str, Any]:
        """The most that one player gains by switching alone, which is 0 if it does best to stay."""
        switches: list[dict[str, Any]] = [
            {"mean": 0.0, "lower": 0.0, "upper": 0.0, "approximate": False, "agent": None, "to": None}
        ]
        for place, choice in itertools.product(range(len(seats)), range(len(choices))):
            other = (*profile[:place], choice, *profile[place + 1 :])
            if other != profile:
                span = between(spans[other][place], spans[profile][place])
                gain = judge.difference(utility[other][:, place] - utility[profile][:, place], span)
                switches.append(gain | {"agent": spec.agents[place], "to": labels[choice]})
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
    if nashpy:
        means = np.array([utility[profile].mean(axis=0) for profile in profiles]).T.reshape(
            2, len(choices), -1
        )
        equilibria += _mixed(nashpy, means)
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
        "mixed_equilibria_sought": nashpy is not None,
        "outside_assumptions": list(
            dict.fromkeys(n for each in players.values() for n in each.scenario.outside_assumptions())
        ),
    }


def _nashpy() -> Any:
    try:
        import nashpy
    except ImportError:
        warnings.warn("mixed equilibria need Nashpy; install it with: pip install nashpy", stacklevel=2)
        return None
    return nashpy


def _mixed(nashpy: Any, payoffs: Floats) -> list[Floats]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # games with tied payoffs, which are common here, draw a warning
        found = [np.array(pair).round(12) + 0.0 for pair in nashpy.Game(*payoffs).support_enumeration()]
    return [pair for pair in found if np.count_nonzero(pair) > 2]
