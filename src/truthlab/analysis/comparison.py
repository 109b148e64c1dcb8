"""`compare`: one agent's strategies, each paired with the truth on the same rewards and coins."""

from typing import Any

import numpy as np

from truthlab.analysis.deviations import deviate, gain_range
from truthlab.analysis.statistics import Moments, estimate, interval, number
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.model.drivers import bids_of
from truthlab.model.player import Player
from truthlab.strategies.protocol import Strategy


def compare(player: Player) -> dict[str, Any]:
    scenario, market = player.scenario, player.scenario.market
    if scenario.spec.compare is None:
        cure = "add a [compare] table with an `agent` and a list of `strategies`"
        raise ScenarioError("compare", f"is missing; {cure}")
    agent, strategies = scenario.names.index(scenario.spec.compare.agent), scenario.compared
    truth, random = scenario.types[agent], np.array([each.tosses_coins for each in strategies])
    certain = scenario.table is not None and not scenario.tosses_coins(agent) and not random.any()

    utilities = gains = None
    for batch in player.batches(1 if certain else scenario.spec.realizations):
        draws = player.draws(Purpose.PLAY, batch.start, batch.stop)
        bids = np.column_stack([bids_of(scenario, agent, each, draws.coins) for each in strategies])
        utility = deviate(player, draws, agent, np.insert(bids, 0, truth, axis=1)).utility
        utilities = Moments.of(utility[:, 1:]).after(utilities)
        gains = Moments.of(utility[:, 1:] - utility[:, :1]).after(gains)
    assert utilities
    assert gains

    # A random strategy could bid anything, and the extremes lie at the ends of the range.
    ends = np.where(random, [[market.lo], [market.hi]], bids[0])
    low, high = gain_range(scenario, agent, ends, scenario.table)
    honest = (ends == truth).all(axis=0)
    alpha = (1 - scenario.spec.audit.confidence) / (2 * len(strategies))
    limits = interval(
        gains, np.where(honest, 0, low.min(axis=0)), np.where(honest, 0, high.max(axis=0)), alpha
    )
    lower, upper = (gains.mean, gains.mean) if certain else (limits.lower, limits.upper)
    return {
        "agent": scenario.names[agent],
        "approximate": limits.approximate and not certain,
        "strategies": [
            {
                "label": label(strategy),
                "bid": None if random[i] else number(bids[0, i]),
                "utility": estimate(utilities.mean[i], 0.0 if certain else utilities.stderr[i]),
                "gain": estimate(gains.mean[i], 0.0 if certain else gains.stderr[i])
                | {"lower": number(lower[i]), "upper": number(upper[i])},
            }
            for i, strategy in enumerate(strategies)
        ],
    }


def label(strategy: Strategy) -> str:
    name = strategy.name.rpartition(":")[2]
    options = ", ".join(f"{key}={value}" for key, value in strategy.options if value is not None)
    return f"{name}({options})" if options else name
