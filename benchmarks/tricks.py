"""What each fast path is worth: the time of a whole default audit without it, over the time with it."""

import time
from unittest import mock

from markets import OTHER_PLUGIN, as_it_runs, crowded, market
from timing import row

import truthlab
from truthlab.engines import runner as running
from truthlab.engines.compiled import shortcuts
from truthlab.engines.compiled.lanes import indexes, layout
from truthlab.model import plays


def whole_ledgers(runner, draws, bids, request):
    return (running._outcomes(runner, draws, bids, runner.request()).ledgers[:, -1, request.only],)


NO_LANES = mock.patch.object(layout, "fits", return_value=False)
PLAIN_INDEXES = mock.patch.object(indexes, "choose", return_value=indexes.Indexes)
NOT_ROUGH = mock.patch.object(layout, "fits_roughly", return_value=False)
NO_SHORTCUT = mock.patch.object(shortcuts, "choose", return_value=shortcuts.Shortcut)
NOT_FRUGAL = mock.patch.object(plays.Request, "wants_only_ledgers", False)
TRICKS = {
    "rough 5": (market(), NOT_ROUGH),
    "rough 40": (crowded(40, 1_000, "round", 1), NOT_ROUGH),
    "lanes": (market(OTHER_PLUGIN), NO_LANES),
    "division": (market(OTHER_PLUGIN), PLAIN_INDEXES),
    "guarded": (as_it_runs(market(OTHER_PLUGIN)), NO_LANES),
    "samples": (market("thompson", rounds=2000), NO_LANES),
    "frozen": (market("explore_then_commit"), NO_SHORTCUT),
    "opening": (market("explore_then_commit"), NOT_FRUGAL),
    "contenders kl": (market("kl_ucb", rounds=2000), NO_SHORTCUT),
    "leases kl": (market("kl_ucb", rounds=2000), NOT_FRUGAL),
}


def seconds(scenario):
    scenario = {k: v for k, v in scenario.items() if k not in ("realizations", "audit")}
    times = []
    for _ in range(2):  # the first may compile
        began = time.process_time()
        truthlab.audit(scenario, workers=1)
        times.append(time.process_time() - began)
    return min(times)


for label, (scenario, turned_off) in TRICKS.items():
    with turned_off:
        without = seconds(scenario)
    row(label, without, seconds(scenario))
