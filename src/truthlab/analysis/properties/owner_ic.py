"""No owner of several agents gains on average by setting their bids together, or by withdrawing some."""

from collections.abc import Iterator

import numpy as np

from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import Property
from truthlab.analysis.properties.bids import KEPT, rounded
from truthlab.analysis.properties.listed import Listed
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.external.play import UndeclaredError
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import JointBids

LARGEST = 6  # of an owner's agents, that get lies of their own
FACTORS = (0.0, 0.5, 0.8, 1.25)  # on a type's distance from the floor price. 0 is a bid that loses.
WITHDRAWN = np.nan  # in place of a bid


class Owners(Listed):
    """The owner's agent with the highest type stands for it."""

    name = "owner_ic"
    counts_whole_plays = False

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        members, payment = scenario.co_owned(agent), scenario.mechanism.payment
        if len(members) < 2:
            return "no two agents have the same `owner`"
        if scenario.has_target[agent]:
            return "the owner's agents maximise value, and their targets do not add up to one utility"
        if any(scenario.keeps(i) or scenario.strategies[i].acts_by_round for i in members):
            return KEPT
        if payment.needs_hindsight or (payment.coin_chance and payment.plugin_functions):
            return f"{payment.name.rpartition(':')[2]} gives no bound on the payments of several agents"
        return None if scenario.types[agent] > 0 else "the owner's types are 0"

    def liars(self, scenario: Scenario) -> list[int]:
        by_type = sorted(super().liars(scenario), key=lambda agent: scenario.types[agent])
        return [*{scenario.spec.agents[agent].owner: agent for agent in by_type}.values()]

    def lies(self, scenario: Scenario, agent: int) -> list[Lie]:
        """Its agents stop competing: all but the best few step back. Or one does, or all shade."""
        members, floor = _members(scenario, agent), scenario.market.kind_end
        types, places = scenario.types[members], np.arange(len(members))
        rank = np.argsort(np.argsort(-_scores(scenario, members), kind="stable"))
        firsts = [rank < count for count in range(1, min(len(members), LARGEST))]
        kept = [
            *firsts,
            *(way(places, i) for i in np.argsort(rank)[:LARGEST] for way in (np.equal, np.not_equal)),
        ]
        ways = [floor, WITHDRAWN] if "active" in scenario.mechanism.rule.market_features else [floor]
        bids = [np.where(stays, types, way) for stays in kept for way in ways]
        shaded = [floor + factor * (types - floor) for factor in FACTORS[1:]]
        bids += [*shaded, *(np.where(firsts[0], types, each) for each in shaded)]
        lies = dict.fromkeys(_lie(scenario, members, each) for each in bids)
        return [lie for lie in lies if _can_be_played(scenario, agent, lie)]

    def neighbours(self, scenario: Scenario, agent: int, lie: Lie) -> Iterator[Lie]:
        assert lie.deviation
        members, floor, options = _members(scenario, agent), scenario.market.kind_end, lie.deviation.options
        names, types = [scenario.names[i] for i in members], scenario.types[members]
        bids = np.array(
            [lie.bid, *(options.bids.get(*each) for each in zip(names[1:], types[1:], strict=True))]
        )
        bids[np.isin(names, options.withdrawn)] = WITHDRAWN
        for place, own in enumerate(bids.tolist()):
            for bid in (
                types[place],
                *(floor + factor * (own - floor) for factor in FACTORS if not np.isnan(own)),
            ):
                yield _lie(scenario, members, np.where(np.arange(len(bids)) == place, bid, bids))


def _can_be_played(scenario: Scenario, agent: int, lie: Lie) -> bool:
    """A user's code may count on everyone being there, as they are in its scenario."""
    if scenario.mechanism.rule.compiles or not (lie.deviation and lie.deviation.options.withdrawn):
        return True
    runner = Runner(scenario.deviated(agent, lie.deviation), workers=1)
    try:
        runner.play_here(runner.draws(Purpose.PROBE, 0, 1), runner.own_bids(1), runner.request())
    except UndeclaredError:
        raise
    except ScenarioError:
        return False
    return True


def _members(scenario: Scenario, agent: int) -> list[int]:
    return [agent, *(i for i in scenario.co_owned(agent) if i != agent)]


def _scores(scenario: Scenario, members: list[int]) -> Floats:
    rates = np.nan_to_num(scenario.rewards.rates[members], nan=1.0)
    return np.asarray(scenario.market.welfare(scenario.types[members], 1.0, rates))


def _lie(scenario: Scenario, members: list[int], bids: Floats) -> Lie:
    names, types, is_out = [scenario.names[i] for i in members], scenario.types[members], np.isnan(bids)
    stated = np.where(is_out | (bids == types), types, rounded(scenario, np.nan_to_num(bids))).tolist()
    options = JointBids.Options(
        partners=tuple(names[1:]),
        bids={names[i]: stated[i] for i in range(1, len(names)) if stated[i] != types[i]},
        withdrawn=tuple(name for name, out in zip(names, is_out, strict=True) if out),
    )
    return Lie(stated[0], JointBids(options))


PROPERTY = Property("owner_ic", "no owner of several agents gains on average", Owners())
