"""Speed against peers, of a market as it runs, on a second core, and the reach of exact audits.

It prints all of those, or the ones whose functions are named.
Run it on an idle Linux machine.
"""

import contextlib
import os
import sys
import time

from deciding import RARE_CLICKS
from markets import LIES, PLUGIN, WARM_UP, as_it_runs, enumerated, market
from timing import call, peer, rounds_played, row, table

import truthlab
from truthlab.testing import assert_truthful

NORMAL_975 = 1.96


def pace(scenario):
    """Rounds a CPU second over a whole audit: those of its grid of lies, and all that it played."""
    seconds, _ = call(os.environ, "timed", "audit", scenario, WARM_UP, {})
    grid = len(scenario["agents"]) * LIES * scenario["realizations"] * scenario["rounds"]
    return grid / seconds, rounds_played(scenario) / seconds


def against(name, rates, audits):
    table("Rule", "Realizations", "Peer", "Its rate", "Our grid alone", "All our rounds")
    for label, rule, realizations, theirs in audits:
        ours, (rate, setting) = pace(market(rule, realizations=realizations)), rates[theirs]
        figures = (f"{each / 1e6:.3g} M, {each / rate:.1f} times" for each in ours)
        row(label, f"{realizations:,}", f"{name}, {setting}", f"{rate / 1e6:.3g} M", *figures)


def peers():
    rates = peer("reinforced.py")
    audits = [("`ucb1`", "ucb1", 1_000, "ucb1"), ("plug-in", PLUGIN, 1_000, "ucb1")]
    against("reinforced-lib", rates, [*audits, ("`thompson`", "thompson", 40, "thompson")])
    decided(rates["ucb1"][0])


def decided(peers_rate):
    """The peer plays a grid, on real clicks, until a t-interval on the best lie is as narrow as ours."""
    scenario = RARE_CLICKS | {"realizations": 1_000, "audit": {"bids": LIES, "properties": ["stochastic_ic"]}}
    rows = truthlab.audit(scenario, workers=1).to_dict()["gains"]
    best = max(rows, key=lambda row: row["mean"])
    spread = (best["p95"] - best["p05"]) / 3.29  # of a normal gain, whose quantiles are on real clicks
    samples = (2 * NORMAL_975 * spread / (best["upper"] - best["lower"])) ** 2
    theirs = samples * len(rows) * scenario["rounds"] / peers_rate
    began = time.process_time()
    with contextlib.suppress(AssertionError):
        assert_truthful(RARE_CLICKS, require="stochastic_ic", workers=1)
    seconds = time.process_time() - began
    print(f"\nA test fails in {seconds:.2f} s. The peer's {samples:,.0f} realizations take {theirs:.2f} s.")


def other_peers():
    against("SMPyBandits", peer("smpy.py"), [("`kl_ucb`", "kl_ucb", 300, "kl_ucb")])
    against("river", peer("river_bayes.py"), [("`bayes_ucb`", "bayes_ucb", 150, "bayes_ucb")])


def market_keys():
    plain, keyed = (
        pace(each)[1] for each in (market(realizations=300), as_it_runs(market(realizations=300)))
    )
    print(f"\nWith a reserve, budgets and drift: {keyed / 1e6:.3g} M rounds/s. Without: {plain / 1e6:.3g} M.")


def second_core():
    truthlab.audit(market() | WARM_UP)
    seconds, results = [], []
    for workers in (1, 2):
        began = time.perf_counter()
        results.append(truthlab.audit(market(), workers=workers).to_dict())
        seconds.append(time.perf_counter() - began)
    print(f"\nTwo cores give {seconds[0] / seconds[1]:.2f} times one. Equal: {results[0] == results[1]}.")


def exact():
    table("Agents", "Rounds", "Indexing", "Bids", "Seconds", "Peak MB")
    for agents, rounds, bids, indexing in (
        (2, 36, (0.55,), "round"),
        (2, 24, (0.55,), "pull"),
        (3, 20, (0.55,), "round"),
        (2, 20, None, "round"),
        (2, 11, "all", "round"),
    ):
        scenario, tried = enumerated(agents, rounds, bids, indexing), {None: "the default grid", "all": "all"}
        seconds, megabytes = call(
            os.environ, "timed", "audit", scenario, {"rounds": 9}, {"engine": "compiled"}
        )
        row(agents, rounds, indexing, tried.get(bids, "one lie"), f"{seconds:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    for section in (peers, other_peers, market_keys, second_core, exact):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
