"""The exact best policy beside OpenSpiel's, its reach, and how much of its gain the search recovers.

`python benchmarks/policies.py` prints the tables of docs/studies/finding-lies.md.
To print only some, name their functions.
"""

import math
import os
import sys

from timing import call, peer, row, table

import truthlab

# The market's name, the types and the rates. The first agent lies.
MARKETS = {
    "Two advertisers": ("ads", (0.9, 0.6), (0.6, 0.4)),
    "The weaker of them": ("ads", (0.6, 0.9), (0.4, 0.6)),
    "Three advertisers": ("ads", (0.9, 0.7, 0.5), (0.5, 0.4, 0.3)),
    "Two workers": ("crowd", (0.3, 0.45), (0.7, 0.6)),
    "Two consumers": ("grid", (0.3, 0.45), (0.7, 0.6)),
}


def market(rounds, name="dynamic_ic", method="exact", label="Two advertisers"):
    kind, types, rates = MARKETS[label]
    key = "value" if kind == "ads" else "cost"
    return {
        "market": kind,
        "rounds": rounds,
        "mechanism": {"allocation": "ucb1", "payment": "second_price"},
        "agents": [{"name": n, key: x, "rate": r} for n, x, r in zip("abc", types, rates, strict=False)],
        "audit": {"agents": ["a"], "method": method, "properties": [name]},
    } | ({} if kind == "ads" else {"reward_value": 1.5})


def verdict(scenario):
    (found,) = truthlab.audit(scenario, workers=1).to_dict()["verdicts"].values()
    return found


def reach():
    theirs = peer("spiel.py")
    table("Rounds", "Gain", "truthlab", "Its memory", "OpenSpiel, a Python game", "OpenSpiel, a tree in C++")
    for rounds in (4, 6, 8, 10, 30, 60):
        found = verdict(market(rounds))
        ours, megabytes, *_ = call(os.environ, "timed", "audit", market(rounds), {}, {"engine": "compiled"})
        cells = []
        for utility, seconds in (each.get(str(rounds), (None, None)) for each in theirs.values()):
            assert not seconds or math.isclose(utility, found["finding"]["truthful_utility"] + found["gain"])
            cells.append(f"{seconds:.2g} s ({seconds / ours:.2g} x)" if seconds else "")
        row(rounds, f"{found['gain']:.4f}", f"{ours:.2g} s", f"{megabytes:.0f} MB", *cells)


def recovery():
    table("Market", "`dynamic_ic`: exact", "Sampled", "`feedback_ic`: exact", "Sampled")
    for label in MARKETS:
        cells = []
        for name in ("dynamic_ic", "feedback_ic"):
            best, found = (verdict(market(30, name, method, label)) for method in ("exact", "sample"))
            share = found["gain"] / best["gain"]
            cells += [f"{best['gain']:.3f}", f"{found['gain']:.3f} ± {found['stderr']:.3f} ({share:.0%})"]
        row(label, *cells)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("reach", "recovery"):
        {"reach": reach, "recovery": recovery}[chosen]()
