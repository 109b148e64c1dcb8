"""Which lies do truthful mechanisms survive, and what does a policy add? Run `python -m studies.lies`."""

from matplotlib.figure import Figure

import truthlab
from studies.methods.estimates import Estimate
from studies.methods.markets import Data, ads
from studies.methods.page import Row, publish
from truthlab.analysis import claims
from truthlab.mechanisms.registry import ALLOCATIONS
from truthlab.report.plots.style import BLUE, GREY, VERMILION

LIES = ("dynamic_ic", "feedback_ic", "bayesian_ic")
# A rule, a payment that makes it truthful, and which of the rule's examples gives its options.
TRUTHFUL = (
    ("known_rates", "second_price", 0),
    ("explore_then_commit", "second_price", 0),
    ("explore_then_commit", "vcg", 1),
    ("delta_ucb", "second_price", 0),
    ("cascade_vcg", "vcg", 0),
    ("contextual_vcg", "vcg", 0),
    ("ucb1", "resampling", 1),
    ("new_cb", "resampling", 0),
    ("capped_ucb", "own_price", 0),
    ("ccb_s", "resampling", 0),
    ("budgeted", "own_price", 0),
    ("optimal_procurement", "own_price", 0),
    ("ucb_procurement", "resampling", 0),
    ("bp_ucb", "own_price", 0),
    ("demand_response", "own_price", 0),
)
# Settings under which a rule gets past exploration, since a report cannot matter before.
LONGER = {
    "ccb_s": "rounds=60",
    "budgeted": "rounds=40 mechanism.allocation.budget=40 mechanism.allocation.deadline=1",
}
SMALL = {"rounds": 12, "realizations": 40}
EFFORT = {"search": 0, "max_samples": 50_000}
PRIOR = {"choice": [0.2, 0.5, 0.85]}

HORIZONS = (4, 6, 12, 30, 60, 250, 1_000)
# The most rounds at which each is solved exactly.
EXACT = {"stochastic_ic": 12, "dynamic_ic": 60, "feedback_ic": 60}
EVERY_BID = 6  # rounds, beyond which fixed bids come from a refined grid
CURVES = {
    "stochastic_ic": ("Best fixed bid", GREY, "s"),
    "dynamic_ic": ("Best bidding policy", BLUE, "o"),
    "feedback_ic": ("Best reporting policy", VERMILION, "^"),
}


def verdict(scenario: Data, name: str, **options: object) -> Data:
    asked = scenario | {"audit": {"agents": ["a"], "types": "stated", "properties": [name], **options}}
    return truthlab.audit(asked, workers=1).to_dict()["verdicts"][name]


def gain(found: Data) -> Estimate:
    return Estimate(found["gain"], found["stderr"] or 0.0)


def survival(rule: str, payment: str, example: int) -> Row:
    kind = ALLOCATIONS[rule]
    settings = f"{kind.examples[example]} {LONGER.get(rule, '')}"
    variants = claims.variants(rule, kind.markets[0], settings, SMALL)
    loaded = next(each for each in variants if each.mechanism.payment.name == payment)
    if not loaded.mechanism.claims(loaded.terms)["stochastic_ic"]:
        raise ValueError(f"{rule} with {payment} does not claim to be truthful")
    scenario = loaded.to_dict()
    scenario["agents"][1]["prior"] = PRIOR
    # Rounds with several winners branch too widely for exact methods.
    method = "exact" if len(loaded.terms.slots) == 1 and loaded.market.name == "ads" else "sample"
    row = {
        "Rule": f"`{rule}`",
        "Payment": f"`{payment}`",
        "Market": f"{loaded.market.name}, {loaded.terms.rounds} rounds",
    }
    for name in LIES:
        found = verdict(scenario, name, method=method, bids=None if name == "dynamic_ic" else 10, **EFFORT)
        status = "-" if found["status"] == "not_applicable" else found["status"]
        row[f"`{name}`"] = f"**gains {gain(found)}**" if status == "violated" else status
    return row


def gains(rounds: int) -> dict[str, Estimate]:
    market = ads((0.9, 0.6), (0.6, 0.4), rounds, {"allocation": "ucb1", "payment": "second_price"})
    methods = {name: "exact" if rounds <= most else "sample" for name, most in EXACT.items()}
    bids = "all" if rounds <= EVERY_BID else None
    return {name: gain(verdict(market, name, method=method, bids=bids)) for name, method in methods.items()}


def growth(rounds: int, found: dict[str, Estimate]) -> Row:
    fixed, policy = found["stochastic_ic"].mean, found["dynamic_ic"].mean
    cells = {CURVES[name][0]: each if each.stderr else f"{each.mean:.4f}" for name, each in found.items()}
    return {"Rounds": f"{rounds:,}", **cells, "Rebidding adds": f"{policy / fixed - 1:.0%}" if fixed else "-"}


def figure(found: dict[int, dict[str, Estimate]]) -> Figure:
    drawing = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = drawing.subplots()
    for name, (label, colour, marker) in reversed(CURVES.items()):
        by_round = [each[name].mean / rounds for rounds, each in found.items()]
        axes.plot(list(found), by_round, marker=marker, color=colour, label=label)
    axes.set(xscale="log", xlabel="Rounds", ylabel="Mean gain a round")
    axes.set_xticks(list(found), [f"{rounds:,}" for rounds in found])
    axes.minorticks_off()
    axes.legend()
    return drawing


if __name__ == "__main__":
    rows = [survival(*mechanism) for mechanism in TRUTHFUL]
    by_horizon = {rounds: gains(rounds) for rounds in HORIZONS}
    publish("lies", figure(by_horizon), survival=rows, growth=map(growth, by_horizon, by_horizon.values()))
