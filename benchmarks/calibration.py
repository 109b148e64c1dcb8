"""How often truthful mechanisms are convicted, and how well limits cover.

Run it as `python benchmarks/calibration.py`. It prints the tables of docs/calibration.md, or those whose
functions are named. The variable SEEDS sets their number.
"""

import os
import sys
from pathlib import Path

import truthlab
from truthlab.analysis.audit.bid_audit import BidAudit
from truthlab.engines.runner import Runner
from truthlab.scenarios.schema import PROPERTIES

SEEDS = int(os.environ.get("SEEDS", 60))
MOST_SAMPLES = 6_400  # where a tolerance is too close to decide, and would take all that it is given
MUTANTS = Path(__file__).with_name("mutants.py")
NEAR = [0.792, 0.796, 0.804, 0.808]  # within 1% of the value 0.8


def market(allocation, payment, rounds, realizations=100, rates=(0.7, 0.4), rival=0.61, bids=None, **more):
    agents = [{"name": "a", "value": 0.8, "rate": rates[0]}, {"name": "b", "value": rival, "rate": rates[1]}]
    return {
        "market": "ads",
        "rounds": rounds,
        "realizations": realizations,
        "mechanism": {"allocation": allocation, "payment": payment},
        "agents": agents,
        "audit": {"agents": ["a"], "bids": bids},
        **more,
    }


def resampling(mu):
    return {"name": "resampling", "mu": mu}


def mutant(name, **options):
    return {"name": f"{MUTANTS}:{name}", **options}


def trap(name, **options):
    return {"name": f"{MUTANTS.with_name('traps.py')}:{name}", **options}


ETC = "explore_then_commit"
SURE = {"rates": (1, 1), "rival": 0.5}
RARE = {"rates": (0.005, 0.005)}
ONE_PERCENT = {"rates": (0.012, 0.01)}
BY_PULL = {"rewards": {"indexing": "pull"}}
HORIZON = {"name": "ucb1", "clock": "horizon"}
SLOTS = {"name": "known_rates", "slots": [1, 0.5]}

# Each with the properties that it has. The others are left out of the count.
ON_AVERAGE = ("stochastic_ic", "stochastic_monotone", "ex_post_ir")
TRUTHFUL = {
    "`known_rates`, `resampling` at mu = 0.01, one lie of 0.79": (
        market("known_rates", resampling(0.01), 1, bids=[0.79], **SURE), PROPERTIES),
    "`known_rates`, `resampling` at mu = 0.01, the default grid": (
        market("known_rates", resampling(0.01), 1, **SURE), PROPERTIES),
    "`ucb1` by pull, `resampling` at mu = 0.01, lies within 1%": (
        market(HORIZON, resampling(0.01), 50, bids=NEAR, **BY_PULL), PROPERTIES),
    "`ucb1` by pull, `resampling` at mu = 0.1, click rates 0.005": (
        market(HORIZON, resampling(0.1), 100, **RARE, **BY_PULL), PROPERTIES),
    "`ucb1` by round, `resampling` at mu = 0.1": (market("ucb1", resampling(0.1), 30), ON_AVERAGE),
    "`ucb1` by round, `myerson`, lies within 1%": (market("ucb1", "myerson", 8, bids=NEAR), ON_AVERAGE),
    "`new_cb`, `resampling` at mu = 0.1": (
        market({"name": "new_cb", "width": 0.1}, resampling(0.1), 30), PROPERTIES),
    "`explore_then_commit`, click rates 0.005": (market(ETC, None, 200, **RARE), PROPERTIES),
    "`vcg` on two slots, click rates 0.005": (market(SLOTS, "vcg", 100, rival=0.79, **RARE), ON_AVERAGE),
    "`explore_then_commit`, click rates 1%": (market(ETC, None, 1_000, **ONE_PERCENT), PROPERTIES),
    "A class that tosses its opening, click rates 1%": (
        market(trap("TossedOpening"), None, 8, bids=NEAR[1:3], **ONE_PERCENT), PROPERTIES),
    "A class whose `settle` is a fair bet on the squared clicks": (
        market(trap("SquaredBet"), None, 6, bids=[0.6]), ON_AVERAGE[:2]),
}  # fmt: skip

ENUMERABLE = {
    "`ucb1`, `second_price`, 10 rounds": market("ucb1", "second_price", 10, bids=11),
    "the same, lies within 1%": market("ucb1", "second_price", 10, bids=NEAR),
    "the same, click rates 0.005": market("ucb1", "second_price", 10, bids=11, **RARE),
    "`ucb1`, `myerson`, 6 rounds": market("ucb1", "myerson", 6, bids=11),
    "`vcg` on two slots, 5 rounds": market(SLOTS, "vcg", 5, bids=11),
    "`ucb1`, `first_price`, click rates 1%": market("ucb1", "first_price", 10, bids=11, **ONE_PERCENT),
    "The class of the squared bet, made unfair": market(trap("SquaredBet", edge=1), None, 6, bids=[0.6]),
}

# Each in a market in which its fault matters. The tests catch them there, and power.py in drawn markets.
CLOSE = {"rates": (0.5, 0.5), "rival": 0.79}
MUTATED = {
    "Price 2% too high": market("known_rates", mutant("scaled_price", factor=1.02), 30, **CLOSE),
    "Price 2% too low": market(
        "known_rates", mutant("scaled_price", factor=0.98), 30, **CLOSE | {"rival": 0.81}),
    "Price 2% of the way to the bid": market(ETC, mutant("fee_on_the_bid"), 30),
    "Exploring is charged at the bid": market(ETC, mutant("exploring_costs_the_bid"), 30),
    "Price ignores the estimates": market(ETC, mutant("price_ignores_estimates"), 30, rival=0.85),
    "Rebate 10% short": market("known_rates", mutant("resampled", rebate=0.9), 30),
    "Rebate 10% over": market("known_rates", mutant("resampled", rebate=1.1), 30),
    "Rebate halved": market("ucb1", mutant("resampled", rebate=0.5), 30),
    "A bid is moved once at most": market(
        "known_rates", mutant("resampled", mu=0.5, again=False), 30, rates=(1, 1), rival=0.3),
    "Learning goes on after exploration": market(mutant("separated", learns_on=True), None, 30),
    "Exploration's length depends on bids": market(mutant("separated", stretch=10), None, 30),
    "A reserve price that is never charged": market(mutant("separated", reserve=0.85), None, 30),
}  # fmt: skip


def inquire(scenario, seed, **changes):
    return BidAudit(Runner(truthlab.load(scenario | {"seed": seed} | changes)))


def false_convictions():
    print(f"| Truthful mechanism, 100 realizations | Convicted, of {SEEDS} seeds |\n|---|---|")
    for label, (scenario, properties) in TRUTHFUL.items():
        inquiries = (inquire(scenario, seed) for seed in range(SEEDS))
        print(f"| {label} | {sum(any(map(each.proof, properties)) for each in inquiries)} |", flush=True)


def coverage():
    """The tolerance is just below the largest exact gain, so every `within_tolerance` is false."""
    print(f"\n| Market, 100 realizations | Covered, of {SEEDS} | Falsely within tolerance |\n|---|---|---|")
    for label, scenario in ENUMERABLE.items():
        exact = inquire(scenario, 0, audit=scenario["audit"] | {"method": "exact"}).surveys[0].curve["mean"]
        pays = exact.max() > 1e-9
        audit = scenario["audit"] | {"search": 0, "max_samples": MOST_SAMPLES}
        audit |= {"tolerance": 0.99 * exact.max()} if pays else {}
        surveys = [inquire(scenario, seed, audit=audit).surveys[0] for seed in range(SEEDS)]
        covered = sum(
            ((each.curve["lower"] <= exact + 1e-12) & (exact - 1e-12 <= each.curve["upper"])).all()
            for each in surveys
        )
        within = sum(each.within["stochastic_ic"] is True for each in surveys) if pays else "no lie pays"
        print(f"| {label} | {covered} | {within} |", flush=True)


def tutorial():
    """A small gain, of 0.16 at a bid of 1, that is easy to give up on."""
    scenario = market(mutant("try_then_rank"), "second_price", 100, 1_000, (0.6, 0.4), 0.6) | {
        "audit": {"properties": ["stochastic_ic"]}
    }
    scenario["agents"][0]["value"] = 0.9
    convicted = sum(bool(inquire(scenario, seed).proof("stochastic_ic")) for seed in range(20))
    print(f"\n`try_then_rank` is convicted on average for {convicted} of 20 seeds.")


if __name__ == "__main__":
    for table in (false_convictions, coverage, tutorial):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            table()
