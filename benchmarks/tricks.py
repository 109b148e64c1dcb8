"""What each fast path is worth: the time of some lies without it, over their time with it."""

from unittest import mock

import numpy as np
from markets import OTHER_PLUGIN, PLUGIN, as_it_runs, crowded, market
from peers.workload import fastest

import truthlab
from truthlab.engines import runner as running
from truthlab.engines.compiled import history, shortcuts
from truthlab.engines.compiled.lanes import indexes, layout, vectors
from truthlab.markets.streams import Purpose


def whole_ledgers(runner, draws, bids, request):
    return (running._outcomes(runner, draws, bids, runner.request()).ledgers[:, -1, request.only],)


NO_LANES = mock.patch.object(layout, "fits", return_value=False)
PLAIN_INDEXES = mock.patch.object(indexes, "choose", return_value=indexes.Indexes)
NOT_ROUGH = mock.patch.object(layout, "fits_roughly", return_value=False)
NOT_ABREAST = mock.patch.object(vectors, "HAS_MASKS", False)
NO_SHORTCUT = mock.patch.object(shortcuts, "choose", return_value=shortcuts.Shortcut)
NOT_ALONE = mock.patch.object(running, "_final_ledgers", whole_ledgers)
TRICKS = {
    "`Rough`, for `ucb1`": (market(), 48, NOT_ROUGH),
    "The same, with 40 agents": (crowded(40, 1_000, "round", 1), 96, NOT_ROUGH),
    "The same, for a plug-in of that shape": (market(PLUGIN), 48, NOT_ROUGH),
    "lanes, for another plug-in": (market(OTHER_PLUGIN), 24, NO_LANES),
    "`Abreast`, likewise, given AVX-512": (market(OTHER_PLUGIN), 48, NOT_ABREAST),
    "The same, for `ucb1`": (market(), 96, NOT_ABREAST),
    "`Guarded`, with a reserve, budgets and drift": (as_it_runs(market(OTHER_PLUGIN)), 12, NO_LANES),
    "`Request.only`, without those": (market(OTHER_PLUGIN), 48, NOT_ALONE),
    "`WithoutDivision`, likewise": (market(OTHER_PLUGIN), 48, PLAIN_INDEXES),
    "lanes with `Samples`, for `thompson`": (market("thompson"), 4, NO_LANES),
    "`Frozen`, for `explore_then_commit`": (market("explore_then_commit"), 24, NO_SHORTCUT),
    "Its shared opening": (market("explore_then_commit"), 200, NOT_ALONE),
    "`Contenders`, for `kl_ucb`": (market("kl_ucb"), 1, NO_SHORTCUT),
    "Its skipped prices and leases": (market("kl_ucb"), 1, NOT_ALONE),
    "`Contenders`, for 1,000 agents": (crowded(1_000, 10_000, "horizon", 1), 1, NO_SHORTCUT),
}


def seconds(scenario, draws):
    runner = running.Runner(truthlab.load(scenario), "compiled", workers=1)
    played = runner.draws(Purpose.PLAY, 0, draws)
    return fastest(lambda: runner.deviate(played, 0, np.linspace(0, 1, 16)), 4)  # the first may compile


if __name__ == "__main__":
    history.LANES_IN_ONE_CALL = 0
    print("| Fast path | Times faster |\n|---|---|")
    for label, (scenario, draws, turned_off) in TRICKS.items():
        with turned_off:
            without = seconds(scenario, draws)
        print(f"| {label} | {without / seconds(scenario, draws):.2f} |", flush=True)
