"""Closes in on a wrong price, on one table of rewards.

Neighbouring bids b < b' are both honest only if the change in payment lies between b dx and b' dx, where dx
is the change in units. So a wrong price can hide |dx| (b' - b) at most, and the widest such gap is split.
"""

import numpy as np

from truthlab.analysis.audit.made_up import Tables, play_made_up
from truthlab.analysis.plays import Plays, play
from truthlab.analysis.properties.bids import grid
from truthlab.analysis.violations import scale
from truthlab.engines.cost import width
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws

SPLITS, AT_ONCE = 10, 2


def bisect(runner: Runner, agent: int) -> tuple[Plays, Draws]:
    """The plays of the truth and of all bids tried, with the one draw that they are on."""
    scenario, draw, is_made_up = runner.scenario, runner.draws(Purpose.SEARCH, agent, agent + 1), False

    def played(bids: Floats) -> Plays:
        if is_made_up:
            return play_made_up(runner, draw, agent, bids[None], runner.own_bids(1))
        return play(runner, draw, agent, bids).realised

    first = np.append(scenario.types[agent], grid(scenario, agent))
    plays = played(first)
    may_make_up = scenario.spec.audit.search != 0 and scenario.rewards.can_be_written_out
    if may_make_up and not plays.units.any():
        table = Tables(scenario, Purpose.SEARCH).rich(scenario.terms.rounds, 1)
        draw, is_made_up = Draws(np.zeros(1, int), draw.coins, table), True
        plays = played(first)
    halvings = SPLITS // 2 if width(scenario) else 1  # at once, since a batch has room for them
    for _ in range(SPLITS // halvings):
        bids, units = (field[0, np.argsort(plays.bids[0])] for field in plays[:2])
        gaps = abs(np.diff(units)) * np.diff(bids) / scale(scenario, bids[1:])
        widest = [i for i in np.argsort(-gaps, kind="stable")[:AT_ONCE].tolist() if gaps[i] > 0]
        if not widest:
            break
        more = played(np.linspace(bids[widest], bids[1:][widest], 2**halvings + 1)[1:-1].ravel())
        plays = Plays._make(map(np.hstack, zip(plays, more, strict=True)))
    return plays, draw
