"""Speed against the Mesa model, peak memory, and the reach of exact audits.

Run it on an idle machine as `python benchmarks/performance.py`. It prints the tables of
docs/performance.md. Times are CPU seconds on one core, with compilation left out.
"""

import multiprocessing
import resource
import time

import truthlab

VALUES, RATES = (1, 0.9, 0.8, 0.6, 0.5), (0.30, 0.25, 0.20, 0.15, 0.10)
LIES = 21


def market(agents, rounds, realizations=1, types=VALUES, rates=RATES, **more):
    listed = [{"name": "abcde"[i], "value": types[i], "rate": rates[i]} for i in range(agents)]
    scenario = {"market": "ads", "rounds": rounds, "realizations": realizations, "agents": listed}
    return scenario | {"mechanism": {"allocation": "ucb1"}} | more


def enumerated(agents, rounds, bids=(0.55,), indexing="round"):
    audit = {"method": "exact", "agents": ["a"], "bids": bids}
    return market(
        agents, rounds, 1, (0.8, 0.61, 0.5), (0.7, 0.4, 0.5), audit=audit, rewards={"indexing": indexing}
    )


def _measure(verb, scenario, engine):
    job = getattr(truthlab, verb)
    job(scenario | {"rounds": 9, "realizations": 2}, workers=1, engine=engine)
    start = time.process_time()
    job(scenario, workers=1, engine=engine)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(verb, scenario, engine="compiled"):
    """Seconds and peak megabytes, in a process of its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (verb, scenario, engine))


def speed_and_memory():
    """Returns the compiled driver's rounds a second."""
    seconds, _ = measure("run", market(5, 10_000, 20), "mesa")
    mesa = 20 * 10_000 / seconds
    print("| Job | Rounds played | Seconds | Rounds a second | Against Mesa | Peak MB |")
    print("|---|---|---|---|---|---|")
    print(f"| `run` in Mesa | 200,000 | {seconds:.1f} | {mesa:,.0f} | 1 | |")
    for rounds, realizations in ((1_000, 100), (10_000, 100), (10_000, 1_000)):
        seconds, peak = measure("audit", market(5, rounds, realizations, audit={"bids": LIES}))
        played = 5 * LIES * rounds * realizations  # confirming, searching and shrinking go uncounted
        rate, job = played / seconds, f"`audit`, {rounds:,} rounds, {realizations:,} realizations"
        print(
            f"| {job} | {played:,} | {seconds:.1f} | {rate:,.0f} | {rate / mesa:.0f} | {peak:.0f} |",
            flush=True,
        )
    return rate


def reach(rate):
    print(f"\nA billion rounds take {1e9 / rate:.0f} seconds at that last rate.\n")
    print("| Agents | Rounds | Indexing | Bids | Seconds | Peak MB |\n|---|---|---|---|---|---|")
    for agents, rounds, bids, indexing in (
        (2, 30, (0.55,), "round"),
        (2, 52, (0.55,), "round"),
        (2, 52, (0.55,), "pull"),
        (3, 23, (0.55,), "round"),
        (2, 26, None, "round"),
        (2, 12, "all", "round"),
    ):
        seconds, peak = measure("audit", enumerated(agents, rounds, bids, indexing))
        tried = {None: "the default grid", "all": "all"}.get(bids, "one lie")
        print(f"| {agents} | {rounds} | {indexing} | {tried} | {seconds:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    reach(speed_and_memory())
