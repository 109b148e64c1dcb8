"""How often a truthful mechanism fails, how well intervals cover, and how often mutants are caught.

`python benchmarks/calibration.py` prints the tables of docs/calibration.md, or those whose functions are
named. The variable SEEDS sets their number.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import truthlab
from truthlab.scenarios.loading import bundled, load
from truthlab.scenarios.schema import PROPERTIES

SEEDS = int(os.environ.get("SEEDS", 200))
MOST_SAMPLES = 6_400  # where a case is too close to decide, and would take all that it is given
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


def resampled_class(name, mu, **options):
    return market(trap(name, mu=mu, **options), None, 20, None, (0.6, 0.6), 0.5)


def logged(file, clicks, shown):
    """Two slots at next prices, with rates from a report. At equal rates no lie pays these values."""
    file.write_text(
        "ad,shown,clicks\n" + "".join(f"{ad},{shown},{n}\n" for ad, n in zip("abc", clicks, strict=True))
    )
    return {
        "market": "ads",
        "rounds": 100,
        "mechanism": {"allocation": {"name": "known_rates", "slots": [1, 0.6]}, "payment": "gsp"},
        "rewards": {"file": str(file), "agent": "ad", "trials": "shown", "successes": "clicks"},
        "agents": [{"name": ad, "value": value} for ad, value in zip("abc", (0.9, 0.5, 0.3), strict=True)],
        "audit": {"types": "stated", "properties": ["stochastic_ic"]},
    }


def drawn_market(mechanism, seed):
    """The same for every mutant, so in some its fault does not matter. Rates run from 1% to 80%."""
    rng = np.random.default_rng(seed)
    level, scenario = 0.01 * 50 ** rng.random(), market(**mechanism, rounds=100, seed=seed)
    for agent in scenario["agents"]:
        agent.update(value=rng.uniform(0.3, 1), rate=level * rng.uniform(1, 1.6))
    return scenario | {"audit": {"search": 0}}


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
    "A class that tosses its exploration, click rates 1%": (
        market(trap("TossedOpening"), None, 8, bids=NEAR[1:3], **ONE_PERCENT), PROPERTIES),
    "A class whose `settle` is a fair bet on the squared clicks": (
        market(trap("SquaredBet"), None, 6, bids=[0.6]), ON_AVERAGE[:2]),
    "A class that finds second prices by bisection": (market(trap("Bisected"), None, 3), PROPERTIES),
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

# Each in a market in which its fault matters. The tests catch them there, and `power` in drawn markets.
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


def audited(scenario, seed, cut_short=False, **options):
    """One seed in three stops after a few steps, if some are to be `cut_short`."""
    steps = {"steps": 2 + seed // 3 % 12} if cut_short and seed % 3 == 0 else {}
    audit = scenario.get("audit", {}) | {"shrink": False} | steps | options
    return truthlab.audit(scenario | {"seed": seed, "audit": audit}, workers=1).to_dict()


def has(result, status, names=("stochastic_ic",)):
    return any(result["verdicts"][name]["status"] == status for name in names)


def table(*headers):
    print(f"\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def false_violations():
    table("Truthful mechanism", f"Violated, of {SEEDS} seeds")
    for label, (scenario, names) in TRUTHFUL.items():
        options = {"properties": names, "max_samples": MOST_SAMPLES}
        results = (audited(scenario, seed, cut_short=True, **options) for seed in range(SEEDS))
        row(label, sum(has(each, "violated", names) for each in results))


def rebates():
    table("Self-resampling as a class, with no `prices`", "mu", f"Violated, of {SEEDS}")
    for name, mu in [
        *(("ResampledSettlement", mu) for mu in (0.001, 0.01, 0.1)),
        ("ResampledPrice", 0.001),
        ("ResampledPrice", 0.1),
        ("ResampledFee", 0.01),
    ]:
        # A conviction would come early. More samples only show the rebates, which put the range in doubt.
        results = (
            audited(resampled_class(name, mu), seed, properties=["stochastic_ic"], max_samples=256)
            for seed in range(SEEDS)
        )
        row(f"`{name}`", mu, sum(has(each, "violated") for each in results))


def short_logs():
    table("Logs of 300 impressions an ad, at rates of 3%", "Violated", "Undecided")
    with tempfile.TemporaryDirectory() as folder:
        clicks = np.random.default_rng(0).binomial(300, 0.03, (SEEDS, 3))
        results = [audited(logged(Path(folder, "log.csv"), each, 300), 0) for each in clicks]
    row(SEEDS, *(sum(has(each, status) for each in results) for status in ("violated", "undecided")))


def coverage():
    """The tolerance is just below the largest exact gain, so every `within_tolerance` is false."""
    table("Market", f"Covered, of {SEEDS}", "Falsely within tolerance")
    for label, scenario in ENUMERABLE.items():
        options = {"properties": ["stochastic_ic"], "types": "stated"}
        exact = {
            each["bid"]: each["mean"] for each in audited(scenario, 0, method="exact", **options)["gains"]
        }
        pays = max(exact.values()) > 1e-9
        options |= {"max_samples": MOST_SAMPLES} | ({"tolerance": 0.99 * max(exact.values())} if pays else {})
        results = [audited(scenario, seed, cut_short=True, **options) for seed in range(SEEDS)]
        covered = sum(
            all(x["lower"] - 1e-12 <= exact[x["bid"]] <= x["upper"] + 1e-12 for x in each["gains"])
            for each in results
        )
        within = sum(each["verdicts"]["stochastic_ic"]["within_tolerance"] is True for each in results)
        row(label, covered, within if pays else "no lie pays")


def bundled_scenarios():
    """Those that are claimed to be truthful on average."""
    table("Bundled scenario", f"Violated, of {SEEDS}", "Undecided")
    for name, path in bundled().items():
        if "[mechanism]" not in path.read_text() or "[sweep]" in path.read_text():
            continue
        scenario = load(name)
        if scenario.is_plain() and scenario.mechanism.claims(scenario.terms).get("stochastic_ic"):
            results = [
                audited(scenario.to_dict(), seed, properties=["stochastic_ic"]) for seed in range(SEEDS)
            ]
            row(
                f"`{name}`",
                *(sum(has(each, status) for each in results) for status in ("violated", "undecided")),
            )


def power():
    table("Mutant", "Violated on average, of 20 markets", "Ex post")
    for label, chosen in MUTATED.items():
        names = "stochastic_ic", "ex_post_ic"
        results = [
            audited(drawn_market(chosen["mechanism"], seed), seed, properties=names) for seed in range(20)
        ]
        row(label, *(sum(has(each, "violated", [name]) for each in results) for name in names))
    # A small gain, of about 0.1 beside a utility of 27, that is easy to give up on.
    scenario = market(mutant("try_then_rank"), "second_price", 100, 1_000, (0.6, 0.4), 0.6) | {"audit": {}}
    scenario["agents"][0]["value"] = 0.9
    results = (audited(scenario, seed, properties=["stochastic_ic"], types="stated") for seed in range(20))
    convicted = sum(has(each, "violated") for each in results)
    print(f"\n`try_then_rank` is found violated at its stated types for {convicted} of 20 seeds.")


if __name__ == "__main__":
    for each in (false_violations, rebates, short_logs, coverage, bundled_scenarios, power):
        if each.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            each()
