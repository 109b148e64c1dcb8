"""`compare`: the strategies of one agent or a coalition, each paired with the truth."""

import itertools
from typing import Any

import numpy as np

from truthlab.analysis import books
from truthlab.analysis.paired import UNKNOWN, Pair, Payoffs, between, by_member, doubt_of, gain_span, only_bid
from truthlab.analysis.profiles import UTILITY, earn, replications
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.parts import NamedPart
from truthlab.progress import track
from truthlab.scenarios.remade import kept_if_small
from truthlab.scenarios.scenario import TRUTHFUL, Scenario
from truthlab.scenarios.schema import CompareSpec
from truthlab.strategies.registry import STRATEGIES

MAX_JOINT_BIDS = 10_000
EFFECTS = ("welfare", "revenue")


def check(scenario: Scenario) -> CompareSpec:
    """Refuse a comparison that cannot be played."""
    spec = scenario.spec.compare
    if spec is None:
        raise ScenarioError(
            "compare", "is missing; add a [compare] table with an `agent` and a list of `strategies`"
        )
    seats = 1 + len(spec.partners) + spec.aliases
    members = [scenario.names.index(name) for name in (spec.agent, *spec.partners)]
    if scenario.has_target[members].any() and (seats > 1 or spec.search):
        cure = "compare a value maximiser alone, with strategies that you list"
        raise ScenarioError(
            "compare", f"targets do not add up to the utility of a coalition or a search; {cure}"
        )
    if spec.search and (spec.search + 1) ** seats > MAX_JOINT_BIDS:
        fits = int(MAX_JOINT_BIDS ** (1 / seats)) - 1
        cure = f"make it at most {fits}" if fits > 1 else "remove it, or use fewer partners and aliases"
        raise ScenarioError("compare.search", f"gives more than {MAX_JOINT_BIDS:,} joint bids; {cure}")
    return spec


def compare(runner: Runner) -> dict[str, Any]:
    scenario, spec = runner.scenario, check(runner.scenario)
    members = [scenario.names.index(name) for name in (spec.agent, *spec.partners)]
    honest = runner.of(scenario.with_strategies(dict.fromkeys(members, TRUTHFUL)))
    stage = honest.scenario.with_aliases(members[0], spec.aliases)
    seats = [*members, *range(len(scenario.names), len(stage.names))]
    entries = [entry if isinstance(entry, tuple) else (entry,) * len(seats) for entry in spec.strategies]
    if spec.search:
        entries.append(_best_joint_bids(honest, stage, seats, spec))
    # The first two arms are the truth, booked as it falls and in expectation. Each entry meets its like.
    truths = [honest.scenario.vary(realizations=1), honest.scenario]

    def arm(index: int) -> Runner:
        if index < 2:
            return runner.of(truths[index])
        return runner.of(stage.with_strategies(dict(zip(seats, entries[index - 2], strict=True))))

    arms = kept_if_small(arm, range(2 + len(entries)), lambda each: each.scenario)
    pairs, own, total = dict[Any, Pair](), range(len(members)), len(members)  # `total` is the members' sum
    for n, entry in enumerate(entries, 2):
        is_truth = not spec.aliases and all(choice.name == TRUTHFUL.name for choice in entry)
        truth = int(books.kept_like(honest.scenario, arms[n].scenario) is honest.scenario)
        spans = by_member(np.array([gain_span(arms[n], seat) for seat in seats]).T, len(members)) * (
            not is_truth
        )
        pairs[n, "utility"] = Pair(total, n)
        pairs |= {(n, field): Pair(field, n, truth, tuple(spans[:, field])) for field in own}
        pairs[n, total] = Pair(total, n, truth, tuple(spans.sum(axis=1)))
        pairs |= {(n, name): Pair(name, n, truth, (0.0, 0.0) if is_truth else UNKNOWN) for name in EFFECTS}
    numbers, is_summed = range(2, len(arms)), spec.side_payments or len(members) == 1
    for n, m in itertools.permutations(numbers, 2) if is_summed else ():
        pairs[n, "over", m] = Pair(total, n, m, between(pairs[n, total].span, pairs[m, total].span))
    payoffs = Payoffs(arms, pairs, lambda index: members if index < 2 else seats, len(members))
    payoffs.sample(lambda: [(n, field) for n in numbers for field in ([total] if is_summed else own)])

    # Some entries get more samples than others. So that utilities differ by just the gains beside them,
    # all stand on the truthful utility of the entry with the most.
    surest = max(numbers, key=lambda n: payoffs.count((n, total)))
    baseline = payoffs.figure((surest, "utility"))["mean"] - payoffs.figure((surest, total))["mean"]

    def utility(n: int) -> dict[str, Any]:
        found = {key: payoffs.figure((n, "utility"))[key] for key in ("mean", "stderr")}
        if payoffs.count((n, "utility")) < payoffs.count((surest, total)):
            found["mean"] = baseline + payoffs.figure((n, total))["mean"]
        return found

    rows: list[dict[str, Any]] = []
    for n, entry in zip(numbers, entries, strict=True):
        gains = [payoffs.figure((n, field)) for field in own]
        gain = payoffs.figure((n, total)) if is_summed else dict(min(gains, key=lambda each: each["mean"]))
        if not is_summed and gain["lower"] is not None:
            gain["lower"] = min(each["lower"] for each in gains)
        rows.append(
            {
                "label": label(entry),
                "bid": only_bid(arms[n], members[0]),
                "seats": [
                    {"name": stage.names[seat], "strategy": label((choice,)), "bid": only_bid(arms[n], seat)}
                    for seat, choice in zip(seats, entry, strict=True)
                ],
                "utility": utility(n),
                "gain": gain,
                "samples": payoffs.count((n, "utility")),
                "members": [
                    {"name": scenario.names[m], "gain": g} for m, g in zip(members, gains, strict=True)
                ],
                **{name: payoffs.figure((n, name)) for name in EFFECTS},
            }
        )

    def beats(n: int, m: int) -> bool:
        lower, upper = rows[n - 2]["gain"]["lower"], rows[m - 2]["gain"]["upper"]
        is_apart = lower is not None and upper is not None and lower > upper
        return is_apart or (is_summed and (payoffs.figure((n, "over", m))["lower"] or 0) > 0)

    for m, row in zip(numbers, rows, strict=True):
        row["rank"] = 1 + sum(beats(n, m) for n in numbers if n != m)
    top = max(rows, key=lambda row: ((row["gain"]["lower"] or 0) > 0, row["gain"]["mean"] or 0))
    doubt = doubt_of(honest, members[0], top["bid"] if len(seats) == 1 else None, top["gain"])
    if (top["gain"]["lower"] or 0) <= 0:
        doubt = payoffs.tie((numbers[rows.index(top)], total))
    outside = [note for n in numbers for note in arms[n].scenario.outside_assumptions()]
    outside += ["agents lie together"] * bool(spec.partners) + ["one agent has several names"] * bool(
        spec.aliases
    )
    return {
        "agent": spec.agent,
        "approximate": any(row["gain"]["approximate"] for row in rows),
        "doubt": doubt,
        "outside_assumptions": list(dict.fromkeys(outside)),
        "strategies": rows,
    }


def label(entry: tuple[NamedPart, ...]) -> str:
    def of(choice: NamedPart) -> str:
        fields = STRATEGIES[choice.name].Options.model_fields if choice.name in STRATEGIES else {}
        given = (choice.model_extra or {}).items()
        options = ", ".join(
            f"{k}={value}" for k, value in given if k not in fields or value != fields[k].default
        )
        return choice.name.rpartition(":")[2] + (f"({options})" if options else "")

    labels = [of(choice) for choice in entry]
    return labels[0] if len(set(labels)) == 1 else " + ".join(labels)


def _best_joint_bids(
    honest: Runner, stage: Scenario, seats: list[int], spec: CompareSpec
) -> tuple[NamedPart, ...]:
    """The best bids on a grid, chosen on a sample of their own so that their gain is measured afresh."""
    if not stage.is_plain():
        raise ScenarioError("compare.search", "needs one auction among rivals who bid once; remove it")
    grid = np.linspace(stage.market.lo, stage.market.hi, spec.search or 2).round(12)
    members, count = seats[: len(seats) - spec.aliases], replications(honest)
    truth = earn(honest, members, count, Purpose.SCREEN).agents[..., UTILITY].mean(axis=0)
    fixed = [{"name": "fixed", "bid": float(bid)} for bid in (*grid, *stage.types[seats])]
    ladders = [[*map(NamedPart.model_validate, (own, *fixed[: len(grid)]))] for own in fixed[len(grid) :]]

    def worth(entry: tuple[NamedPart, ...]) -> tuple[float, float]:
        runner = honest.of(stage.with_strategies(dict(zip(seats, entry, strict=True))))
        utility = earn(runner, seats, count, Purpose.SCREEN).agents[..., UTILITY]
        gains = (by_member(utility, len(members)).mean(axis=0) - truth).round(9)
        return float(gains.sum() if spec.side_payments else gains.min()), float(gains.sum())

    entries = list(itertools.product(*ladders))
    return max(track(entries, "Searching joint bids", len(entries)), key=worth)
