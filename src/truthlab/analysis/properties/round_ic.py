"""No bid gains within a single round, for an agent that told the truth in all the rounds before it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis.audit import enumeration
from truthlab.analysis.audit.findings import Finding, Solution, worst_draws
from truthlab.analysis.audit.listing import CHOSEN
from truthlab.analysis.audit.workload import out_of_reach
from truthlab.analysis.plays import cost_of_lie, play
from truthlab.analysis.properties import Property
from truthlab.analysis.properties.bids import Bids, grid, is_open, why_not_rebid
from truthlab.analysis.statistics import number
from truthlab.engines.cost import SECOND, width
from truthlab.engines.graphs.graph import TooManyStatesError
from truthlab.engines.graphs.tree import play_branches
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws
from truthlab.scenarios.scenario import Scenario
from truthlab.strategies.deviations import OneRound

ROUNDS, FEW_DRAWS, MOST_DRAWS = 12, 4, 16
WORK, MOST_WORK = SECOND // 5, 4 * SECOND  # for one agent. Rounds are left out rather than pass the most.
MOST_HISTORIES = 2**13
HALVINGS = 12


class SingleRounds(Bids):
    """One history of truthful rounds proves a violation. With coins it only makes its table a candidate."""

    counts_whole_plays = False

    def why_not(self, scenario: Scenario, agent: int) -> str | None:
        if scenario.mechanism.payment.settles:
            return "payments are settled at the end, so no round stands alone"
        if scenario.has_target[agent]:
            return "a value maximiser's target is for all rounds together"
        if scenario.rates is None and not scenario.spec.rewards.context:
            return "a round's expected utility needs the agents' rates"
        return why_not_rebid(scenario, agent)

    def is_solved(self, scenario: Scenario) -> bool:
        return True

    def solve(self, runner: Runner, agent: int) -> Solution:
        scenario, truth = runner.scenario, float(runner.scenario.types[agent])
        bids, has_coins = np.append(truth, grid(scenario, agent)), scenario.tosses_coins(agent)
        is_every = scenario.spec.audit.method == "exact" and scenario.table is None and not has_coins
        histories = dict(
            _every_history(runner, agent) if is_every else _some_histories(runner, agent, len(bids))
        )
        found, bids_matter = [], False
        for t, draws in histories.items():
            plays = play(runner, draws, agent, bids, lie := _in_round(t, truth)).expected
            (worst,) = worst_draws([PROPERTY], scenario, agent, plays, draws, any_type=False)
            found.append(replace(worst, case=replace(worst.case, deviation=lie, draw=0)))
            bids_matter |= bool(np.ptp(plays[1:3], axis=-1).any())
        top = max(found, key=lambda each: float(f"{each.gain:.9g}"))  # the first, whatever the rounding
        scope: dict[str, Any] = {"bids": len(set(bids[1:].tolist())), "rounds_tried": len(histories)}
        if not is_every:
            scope["realizations"] = histories[max(histories)].size
        candidates = [top.case] * (has_coins and top.is_violation)
        return Solution(
            [replace(top, gain=0.0) if has_coins else top],
            np.nan,
            scope=scope,
            unverified=CHOSEN if is_every and is_open(scenario) else None,
            is_complete=is_every,
            is_vacuous=not bids_matter,
            candidates=candidates,
        )


def _in_round(t: int, truth: float) -> OneRound:
    return OneRound(OneRound.Options(round=t, truth=truth))


def _every_history(runner: Runner, agent: int) -> Iterator[tuple[int, Draws]]:
    enumeration.check_enumerable(runner.scenario)
    try:
        tables, last_click, _ = play_branches(runner, agent, _truthful(runner, agent), 0, MOST_HISTORIES)
    except TooManyStatesError as error:
        raise out_of_reach("playing every history", error.args[0]) from None
    for t in range(1, runner.scenario.terms.rounds + 1):
        rows = np.flatnonzero(last_click < t)
        yield t, Draws(rows, np.zeros_like(rows), tables)


def _some_histories(runner: Runner, agent: int, bids: int) -> Iterator[tuple[int, Draws]]:
    """A late round has to be played from the first, so they lie further and further apart.

    The last is never left out, since a price may go wrong only once the mechanism has learnt.
    """
    scenario, wide = runner.scenario, width(runner.scenario)
    first, last = (min(int(end), scenario.terms.rounds) for end in scenario.rewards.attendance.spans[agent])
    spread = np.geomspace(1, last - first + 1, ROUNDS if last - first >= ROUNDS else ROUNDS**2).round()
    rounds = np.roll(np.unique(first - 1 + spread), 1).astype(int).tolist()
    costs = np.cumsum([cost_of_lie(runner, agent, _in_round(t, 0.0)) for t in rounds])
    few = max(FEW_DRAWS, wide // bids)
    kept = int(np.count_nonzero(costs * (few * bids + wide) <= MOST_WORK)) or 1
    each_draw = costs[kept - 1] * bids
    count = np.clip(max(WORK // each_draw, min(few, MOST_WORK // each_draw)), 1, MOST_DRAWS)
    draws = runner.draws(Purpose.SEARCH, 0, 1 if scenario.is_certain() else int(count))
    return ((t, draws) for t in sorted(rounds[:kept]))


def _truthful(runner: Runner, agent: int) -> Any:
    bids = runner.own_bids(1)[0]
    bids[agent] = runner.scenario.types[agent]
    return bids


def overcharge(runner: Runner, found: Finding) -> dict[str, Any]:
    """The price in a violation's round, and the worst bid that would have won the same slot.

    They are those of the truth if that wins the round, and otherwise those of the lie. The lie `drops_down`
    if it wins a lower slot than the truth.
    """
    case, liar = found.case, runner.deviated(found.case.agent, found.case.deviation)
    request = liar.request(case.agent, deviation=case.deviation)._replace(log=True)
    draw, t = runner.draws(Purpose.PLAY, 0, 1, case.realization), request.stops[-1]

    def awards(own: Floats) -> tuple[Ints, Floats]:
        """The slot that each bid wins, or -1, and its price. The winners of a set have one slot."""
        bids = liar.own_bids(len(own))
        bids[:, case.agent] = own
        out = liar.play(draw.take(np.zeros(len(own), int)), bids, request)
        won = out.winners[:, t - 1] == case.agent
        slots = np.where(won.any(axis=1), won.argmax(axis=1) * (case.scenario.terms.ranked_slots > 1), -1)
        return slots, (out.awards[:, t - 1, :, 1] * won).sum(axis=1)

    slots, prices = awards(bids := np.array([case.base, case.other, case.scenario.market.kind_end]))
    if slots[shown := int(slots[0] < 0)] < 0:
        return dict.fromkeys(("winning_bid", "price", "critical_bid", "drops_down"))
    enough, too_little = bids[2 if slots[2] == slots[shown] else shown], bids[2]
    at_once = HALVINGS // 2 if width(case.scenario) else 1  # a batch has room for them
    for _ in range(HALVINGS // at_once * (enough != too_little)):
        ladder = np.linspace(enough, too_little, 2**at_once + 1)
        last = np.append(awards(ladder[1:-1])[0] == slots[shown], False).argmin()
        enough, too_little = ladder[last : last + 2]
    return {
        "winning_bid": number(bids[shown]),
        "price": number(prices[shown]),
        "critical_bid": float(f"{enough:.3g}"),
        "drops_down": bool(0 <= slots[0] < slots[1]),
    }


PROPERTY = Property("round_ic", "no bid gains within one round", SingleRounds(), on_average=False)
