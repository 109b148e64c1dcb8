"""What each fast path is worth: the time of a whole default audit without it, over the time with it."""

import time
from unittest import mock

from markets import market
from timing import row, table

import truthlab
from truthlab.engines.compiled import engine, shortcuts
from truthlab.model import plays

NO_LANES = mock.patch.object(engine, "fits", return_value=False)
NO_SHORTCUT = mock.patch.object(shortcuts, "choose", return_value=shortcuts.Shortcut)
EVERY_PRICE = mock.patch.object(plays.Request, "wants_only_ledgers", False)
RARE_CLICKS = market("explore_then_commit", rates=[0.01, 0.012, 0.008, 0.011, 0.009])
PATHS = {
    "Lanes, `ucb1`": (market(), NO_LANES),
    "Lanes, `thompson`": (market("thompson", rounds=2_000), NO_LANES),
    "`Frozen`, `explore_then_commit`": (market("explore_then_commit"), NO_SHORTCUT),
    'There, a shared exploration, to a tolerance of "5%"': (RARE_CLICKS, EVERY_PRICE, "5%"),
    "`Contenders`, `kl_ucb`": (market("kl_ucb"), NO_SHORTCUT),
    "There, rivals' wins left unpriced": (market("kl_ucb"), EVERY_PRICE),
}


def seconds(scenario, tolerance=None):
    by_default = {key: each for key, each in scenario.items() if key not in ("realizations", "audit")}
    by_default["audit"] = {"tolerance": tolerance} if tolerance else {}
    times = []
    for _ in range(2):  # the first may compile
        began = time.process_time()
        truthlab.audit(by_default, workers=1)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    table("Fast path", "CPU seconds", "Times as long without it")
    for label, (scenario, turned_off, *tolerance) in PATHS.items():
        usual = seconds(scenario, *tolerance)
        with turned_off:
            row(label, f"{usual:.1f}", f"{seconds(scenario, *tolerance) / usual:.1f}")
