"""The worst small market for each built-in mechanism and mutant. Run `python -m studies.worst_markets`."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import truthlab
from studies.methods.page import Row, publish
from truthlab.mechanisms.registry import ALLOCATIONS
from truthlab.report.sentences import brief, figure, rules, type_word
from truthlab.scenarios.loading import load

MUTANTS = Path(__file__).parents[1] / "benchmarks" / "mutants.py"
LEFT_OUT = ("contextual_vcg",)  # its rates come from weights, which the search leaves alone
FURTHER = [
    ("known_rates", ["mechanism.payment=first_price"]),
    ("known_rates", ["mechanism.payment=gsp", "mechanism.allocation.slots=[1,0.5]"]),
    ("known_rates", ["mechanism.payment=vcg", "mechanism.allocation.slots=[1,0.5]"]),
    ("ucb1", ["mechanism.payment=resampling", "mechanism.allocation.clock=horizon"]),
    ("greedy", ["mechanism.payment=resampling"]),
]


def paid_by(name: str, options: str = "") -> list[str]:
    return [f"mechanism.payment={{name='{MUTANTS}:{name}'{',' * bool(options)}{options}}}"]


MUTATED = {
    "Price 2% too high": ("known_rates", paid_by("scaled_price", "factor=1.02")),
    "Price 2% too low": ("known_rates", paid_by("scaled_price", "factor=0.98")),
    "Price 2% of the way to the bid": ("explore_then_commit", paid_by("fee_on_the_bid")),
    "Exploring is charged at the bid": ("explore_then_commit", paid_by("exploring_costs_the_bid")),
    "Price ignores the estimates": ("explore_then_commit", paid_by("price_ignores_estimates")),
    "Rebate 10% short": ("known_rates", paid_by("resampled", "rebate=0.9")),
    "Rebate 10% over": ("known_rates", paid_by("resampled", "rebate=1.1")),
    "Rebate halved": ("ucb1", paid_by("resampled", "rebate=0.5")),
    "A bid is moved once at most": ("known_rates", paid_by("resampled", "mu=0.5,again=false")),
    "Learning goes on after exploration": (f"{MUTANTS}:separated", ["mechanism.allocation.learns_on=true"]),
    "Exploration's length depends on bids": (f"{MUTANTS}:separated", ["mechanism.allocation.stretch=10"]),
    "A reserve price that is never charged": (f"{MUTANTS}:separated", ["mechanism.allocation.reserve=0.85"]),
}


def built_in() -> Iterator[tuple[str, list[str]]]:
    """Each rule with its own payment, in the settings under which it does something in few rounds."""
    for name, rule in ALLOCATIONS.items():
        if name not in LEFT_OUT:
            yield (
                name,
                [
                    each
                    for each in rule.examples[0].split()
                    if not each.startswith("rounds") and ".rate=" not in each
                ],
            )
    yield from FURTHER


def audited(rule: str, settings: Sequence[str]) -> Row:
    began = time.process_time()
    asked = {"market": "worst", "properties": ["stochastic_ic"], "seconds": 600}
    data = load({"mechanism": {"allocation": rule}, "audit": asked}, settings)
    result = truthlab.audit(data, workers=1).to_dict()
    verdict, market = result["verdicts"]["stochastic_ic"], result["worst"]["scenario"]
    found, word = verdict["finding"], type_word(market)
    agents = "; ".join(f"{each[word]:g} at {each['rate']:g}" for each in market["agents"])
    row = {
        "Mechanism": f"`{rules(market['mechanism'])}`",
        "Claims to be truthful": {True: "yes", False: "no", None: "-"}[verdict["claim"]],
        "On average": verdict["status"],
        "Markets": result["worst"]["tried"],
        "Worst market": f"{market['rounds']} rounds: {agents}" if found else "",
        "Lie": f"{found['agent']} bids {brief(found['bid'])}" if found else "",
        "Gain": figure(verdict["gain"]) if found else "",
        "Cause": verdict["cause"] or "",
    }
    print(*row.values(), f"{time.process_time() - began:.0f} s", sep=" | ", file=sys.stderr, flush=True)
    return row


def main() -> None:
    columns = "On average", "Worst market", "Lie", "Gain"
    found = {label: audited(*each) for label, each in MUTATED.items()}
    mutants = [{"Mutant": label, **{key: row[key] for key in columns}} for label, row in found.items()]
    publish("worst-markets", None, mutants=mutants, built_in=[audited(*each) for each in built_in()])


if __name__ == "__main__":
    main()
