"""The market and its rewards, as a scenario describes them: everything but the mechanism."""

from typing import Any, cast

import numpy as np

from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.market import Market
from truthlab.markets.rewards import Rewards, Signal, with_basis
from truthlab.markets.streams import Purpose, stream
from truthlab.markets.terms import MARKET_FEATURES, Terms
from truthlab.scenarios import bootstrap, market_features
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.recorded import recorded_rewards, shortages
from truthlab.scenarios.data.specs import ColumnSpec
from truthlab.scenarios.messages import agent_key
from truthlab.scenarios.rows import read_absences, read_table, reward_range
from truthlab.scenarios.schema import MARKET_KEYS, Spec
from truthlab.strategies.drawn import Drawn


def build_terms(spec: Spec, slots: Floats) -> Terms:
    rewards, context = spec.rewards, spec.rewards.context
    dimensions = context.dimensions if context else int(rewards.shortage is not None)
    market_features.check_market(spec, used := market_features.in_use(spec))
    terms = Terms(
        market=_market(spec),
        names=tuple(agent.name for agent in spec.agents),
        rounds=spec.rounds,
        slots=slots,
        continuation=np.array([agent.continuation or 1.0 for agent in spec.agents]),
        independent_clicks=rewards.clicks == "independent",
        capacities=np.array(
            [min(agent.capacity or spec.rounds, spec.rounds) for agent in spec.agents], float
        ),
        dimensions=dimensions,
        features=np.size(cast(Any, spec.agents[0].weights)) if context and context.basis else dimensions,
        by_pull=rewards.indexing == "pull",
        distribution=rewards.distribution.name,
        sd=rewards.distribution.sd or 0.0,
        reward_range=reward_range(rewards.distribution.name),
        budgets=np.array([np.inf if agent.budget is None else agent.budget for agent in spec.agents]),
        entrants=tuple(i for i, each in enumerate(spec.agents) if (each.active or (1,))[0] <= spec.rounds),
        market_keys={key: getattr(spec.mechanism, key) for key in MARKET_KEYS if key in used},
        market_features=tuple(key for key in MARKET_FEATURES if key in used),
    )
    drawn_clicks = spec.market == "ads" and terms.distribution == "bernoulli"
    if terms.ranked_slots > 1 and (rewards.has_single_rewards or not drawn_clicks):
        raise ScenarioError("mechanism.allocation.slots", "need bernoulli rewards that are not from a file")
    if terms.cascade and terms.independent_clicks:
        raise ScenarioError("rewards.clicks", "a cascade has click precedence; remove this key")
    if context and (terms.by_pull or rewards.file or not drawn_clicks):
        raise ScenarioError(
            "rewards.context", 'needs market = "ads" with bernoulli rewards by round; remove it'
        )
    if rewards.shortage is not None and spec.market != "grid":
        raise ScenarioError("rewards.shortage", 'is for market = "grid"; remove it')
    for agent in spec.agents if context else ():
        if np.size(cast(Any, agent.weights)) != terms.features:
            problem = f"give {terms.features}, one for each feature of the context"
            raise ScenarioError(agent_key(agent.name, "weights"), problem)
    return terms


def build_rewards(spec: Spec, terms: Terms, catalogue: Catalogue) -> tuple[Rewards, Floats | None]:
    """How rewards are drawn, and the one realization if the scenario fixes it."""
    means, attendance = None, market_features.attendance(spec)
    weights = np.array([agent.weights or () for agent in spec.agents], dtype=float)
    table, pool, whole_rounds = read_table(spec, terms.masked_slots), None, False
    if spec.rewards.has_single_rewards:
        recorded, whole_rounds = recorded_rewards(spec, catalogue)
        recorded = bootstrap.of_rewards(spec, recorded, whole_rounds)
        means = [row.mean() for row in recorded]
        if spec.rewards.resample:
            pool = recorded
        else:
            table = np.array([row[: spec.rounds] for row in recorded])
    signal = _signal(spec, catalogue)
    if table is not None and spec.rewards.shortage is not None:
        if not len(signal.series):
            raise ScenarioError(
                "rewards.shortage", "cannot be drawn for fixed rewards; give a number or a list"
            )
        table = np.vstack([table, signal.series])
    if (absent := read_absences(spec, table is not None and attendance.rows > 0)) is not None:
        assert table is not None
        table = np.vstack([table, absent])
    elif table is not None and attendance.rows:  # they belong to the realization, so they are fixed with it
        key = stream(spec.seed, Purpose.PLAY)
        table = np.vstack([table, *(attendance.absences(key, i, spec.rounds) for i in range(terms.agents))])

    kind, context = Rewards, spec.rewards.context
    if context and context.basis:
        kind = catalogue.derived(with_basis, catalogue.function(context.basis, "rewards.context.basis")[1])
    rates = market_features.rates(bootstrap.of_report(spec, catalogue), means)
    is_logistic = bool(context and context.link == "logistic")
    return kind(terms, rates, attendance, weights, is_logistic, signal, pool, whole_rounds), table


def _market(spec: Spec) -> Market:
    lo, hi = spec.bid_range
    if spec.market == "ads":
        if spec.reward_value is not None:
            raise ScenarioError("reward_value", "is for crowd and grid markets; remove it")
    elif spec.reward_value is None:
        raise ScenarioError("reward_value", "is missing; say what one success is worth")
    elif spec.market == "grid" and spec.reward_value < hi:
        raise ScenarioError("reward_value", f"is below the top of bid_range; raise it to {hi:g}")
    return Market(spec.market, lo, hi, spec.reward_value or 0.0, spec.mechanism.reserve)


def _signal(spec: Spec, catalogue: Catalogue) -> Signal:
    shortage = spec.rewards.shortage
    if shortage is None:
        return Signal()
    if isinstance(shortage, Drawn):
        if not shortage.uniform:
            raise ScenarioError("rewards.shortage", "can be drawn only as { uniform = [low, high] }")
        return Signal(*shortage.uniform)
    if isinstance(shortage, float):
        return Signal(series=np.full(spec.rounds, shortage))
    series = shortages(shortage, catalogue)[1] if isinstance(shortage, ColumnSpec) else np.array(shortage)
    if len(series) < spec.rounds or (len(series) > spec.rounds and not isinstance(shortage, ColumnSpec)):
        raise ScenarioError(
            "rewards.shortage", f"has {len(series)} values for {spec.rounds} rounds; give one each"
        )
    return Signal(series=series[: spec.rounds])
