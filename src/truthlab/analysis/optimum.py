"""The yardstick of regret: the best allocation at the true types and rates, at VCG prices."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from truthlab.engines.graphs.graph import distinct
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.market import Market
from truthlab.mechanisms.external.rule import ExternalRule, defines
from truthlab.model.faults import guarded
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario

MAX_ORDERS = 1_000_000  # of ads in a cascade


def optimum(scenario: Scenario, draws: Draws, stops: Ints, types: Floats) -> Floats:
    """Expected welfare and revenue up to each mark, as (2, draw, mark). NaN where rates are unknown.

    `types` has one row, or a row for each draw.
    """
    if not scenario.mechanism.rule.has_regret:
        return np.full((2, draws.size, len(stops)), np.nan)
    terms = scenario.terms
    if not (scenario.spec.rewards.context or {"active", "presence", "rate"} & {*terms.market_features}):
        per_round = _one_round(scenario, types, np.broadcast_to(scenario.rewards.rates, types.shape))
        return np.broadcast_to(per_round[:, :, None] * stops, (2, draws.size, len(stops)))
    alike = len(types) == 1 and not (scenario.spec.rewards.context or "presence" in terms.market_features)
    by_round = (
        _one_round(scenario, types[row % len(types)], *_by_round(scenario, draws, row))
        for row in range(1 if alike else draws.size)
    )
    totals = np.stack([each.cumsum(axis=1)[:, stops - 1] for each in by_round], axis=1)
    return np.broadcast_to(totals, (2, draws.size, len(stops)))


def _by_round(scenario: Scenario, draws: Draws, row: int) -> tuple[Floats, Any]:
    """The true rates in one draw, and who attends, each as (round, agent)."""
    rewards, agents = scenario.rewards, range(scenario.terms.agents)
    where = draws.tables, int(draws.realizations[row])
    attends = np.array([rewards.attendance.by_round(*where, i, rewards.rounds) for i in agents]).T
    if scenario.spec.rewards.context:
        return context_rates(scenario, draws, row), attends
    return np.array([rewards.schedule.by_round(i) for i in agents]).T, attends


def context_rates(scenario: Scenario, draws: Draws, row: int) -> Floats:
    """The true rates in one draw, as (round, agent)."""
    rewards, terms = scenario.rewards, scenario.terms
    contexts = rewards.contexts(draws.tables, int(draws.realizations[row]))
    features = contexts
    if rewards.plugin_functions:
        features = np.empty((terms.rounds, terms.features))
        for t, (context, expanded) in enumerate(zip(contexts, features, strict=True), 1):
            guarded(scenario, partial(rewards.expand, context, expanded), partial(int, t))
    totals = features @ rewards.weights.T
    return np.asarray(expit(totals) if rewards.is_logistic else totals.clip(0.0, 1.0))


def _one_round(scenario: Scenario, types: Floats, rates: Floats, attends: Any = True) -> Floats:
    terms, given, rule = scenario.terms, scenario.market, scenario.mechanism.rule
    market = Market(given.name, given.lo, given.hi, given.reward_value)  # the yardstick has no reserve
    scores = market.welfare(types, 1.0, rates)
    if np.isnan(scores).any():
        return np.full((2, len(rates)), np.nan)
    if isinstance(rule, ExternalRule) and defines(rule.made_by, "benchmark"):
        markets = np.hstack(np.broadcast_arrays(types, np.where(attends, rates, np.nan)))
        first, kinds = distinct(markets)
        best = guarded(scenario, partial(rule.benchmark, *np.hsplit(markets[first], 2)), int)
        return np.array([best[kinds], np.full(len(kinds), np.nan)])
    if terms.cascade:
        return np.array([_cascade(scenario, row) for row in scores * attends]).T
    scores = np.where(attends, scores, -np.inf)
    order = np.argsort(-scores, axis=1, kind="stable")
    ranked = np.take_along_axis(scores, order, axis=1)
    worth = np.nan_to_num(ranked, neginf=0.0)
    slots = np.append(terms.slots, np.zeros(terms.agents))[: terms.agents]
    if len(terms.slots) > 1:
        # Each ad pays what those below it lose, so the j-th best score is counted j - 1 times.
        lost = -np.diff(slots) * np.arange(1, terms.agents)
        return np.array(
            [worth @ slots, worth[:, 1:] @ lost if market.sign > 0 else np.full(len(rates), np.nan)]
        )
    rate = np.take_along_axis(rates, order[:, :1], axis=1)[:, 0]
    price = np.full(len(rates), market.kind_end)
    if terms.agents > 1:
        price = np.vectorize(market.critical_bid)(ranked[:, 1], rate)
    revenue = market.revenue(rate, price * market.units(1.0, rate))
    return np.array([worth[:, 0], revenue * np.isfinite(ranked[:, 0])])


def _cascade(scenario: Scenario, scores: Floats) -> tuple[float, float]:
    terms, places = scenario.terms, scenario.terms.most_winners
    if math.perm(terms.agents, places) > MAX_ORDERS:
        return math.nan, math.nan

    def best(ads: list[int]) -> tuple[Ints, Floats]:
        orders = np.array(list(itertools.permutations(ads, min(places, len(ads)))), dtype=np.int64)
        reached = np.cumprod(terms.continuation[orders], axis=1) / terms.continuation[orders]
        shares = reached * terms.slots[: orders.shape[1]] * scores[orders]
        top = shares.sum(axis=1).argmax()
        return orders[top], shares[top]

    everyone = list(range(terms.agents))
    shown, shares = best(everyone)
    without = [best([other for other in everyone if other != ad])[1].sum() for ad in shown]
    return float(shares.sum()), float(np.sum(without - (shares.sum() - shares)))
