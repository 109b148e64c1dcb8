"""What a run paid everyone."""

from collections.abc import Iterator

from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import TOTALS, Data, counted, estimate, figure, listed, percent
from truthlab.report.views.notes import ERRORS, assumptions

# For a mechanism that is after something other than welfare, by the first of its measures that is here.
OPENINGS = {
    "hires": "A budget of {budget} hires {hires} workers, with {budget_left} left. The best fixed price in "
    "hindsight, {best_fixed_price}, would hire {hires_at_best_fixed_price}.",
    "sales": "A stock of {stock} sells for {sales}. The best fixed price in hindsight, {best_fixed_price}, "
    "would bring {sales_at_best_fixed_price}.",
    "accuracy": "The majority's answer is right on {accuracy} of {all_tasks}{target}. The workers bear a "
    "cost of {cost} and are paid {paid}, and {rounds_explored} of the rounds go to exploring.",
    "load_shed": "Consumers shed a load of {load_shed} against a shortage of {shortage}. That costs the "
    "company {company_cost}, of which {paid} is paid to them and the rest is the penalty for missing the "
    "shortage.",
    "successes": "A budget of {budget} buys {tasks} tasks, of which {successes} succeed, and {budget_left} "
    "of it is left.",
    "units_bought": "The buyer gets {units_bought} of the {all_units} that it wants, for a utility of "
    "{buyer_utility}.",
}


def view(result: Data) -> Iterator[Block]:
    yield from (Sentence(text, "" if place else "answer") for place, text in enumerate(_summary(result)))
    if share := result["measures"].get("found_no_set", {}).get("mean"):
        never = f"In {percent(share)} of plays no set was shown to suffice, so exploring never ended."
        yield Sentence(never, "warning")
    yield from assumptions(result)
    yield ERRORS

    yield Heading("The market")
    for figures in filter(None, ({key: result[key] for key in TOTALS}, result["measures"])):
        yield Tabular([name.replace("_", " ") for name in figures], [list(map(estimate, figures.values()))])
    yield Heading("The agents")
    columns = ("allocations", "reward", "payment", "utility")
    rows = [[agent["name"], *(estimate(agent[key]) for key in columns)] for agent in result["agents"]]
    yield Tabular(("agent", *columns), rows)
    if targeted := [agent for agent in result["agents"] if "target" in agent]:
        rows = [
            [x["name"], estimate(x["reward"]), figure(x["cost_per_click"]), figure(x["target"])]
            for x in targeted
        ]
        yield Heading("The value maximisers")
        yield Tabular(("agent", "clicks", "cost for a click", "target"), rows)
        yield Sentence(
            "Utility is the worth of the clicks if they cost at most the target, and otherwise 0.", "aside"
        )
    if result["budgets"]:
        headers = ("agent", "budget", "spent", "plays in which it ran out", "mean round in which it did")
        yield Heading("The budgets")
        yield Tabular(headers, list(map(_budget, result["budgets"])))
        yield Sentence("A budget has run out once what is left is less than the agent's first bid.", "aside")


def _budget(row: Data) -> list[str]:
    share = "-" if row["ran_out"] is None else percent(row["ran_out"])
    return [row["agent"], figure(row["budget"]), estimate(row["spent"]), share, estimate(row["ran_out_in"])]


def _summary(result: Data) -> Iterator[str]:
    if kind := next((key for key in OPENINGS if key in result["measures"]), None):
        yield OPENINGS[kind].format_map(_measures(result))
    lost = {name: loss for name, loss in (result["lost"] or {}).items() if loss["mean"] is not None}
    if changes := [_change(*item) for item in lost.items()]:
        yield f"Against all telling the truth, strategic play {listed(changes)}."
    regret = f", with a regret of {estimate(result['regret'])}" * (result["regret"]["mean"] is not None)
    yield f"Welfare is {estimate(result['welfare'])} and revenue is {estimate(result['revenue'])}{regret}."
    if spreads := [f"{figure(size)} for {key}" for key, size in (result.get("spread") or {}).items() if size]:
        yield f"The standard deviation between plays is {listed(spreads)}."
    if (empty := result["empty_rounds"]["mean"]) is not None:
        yield f"Of the rounds, {percent(empty)} were left empty." if empty else "No round was left empty."
    shares = {row["agent"]: row["ran_out"] for row in result["budgets"] if row["ran_out"] is not None}
    if spent := [agent for agent, share in shares.items() if share >= 0.5]:
        yield f"In at least half of the plays, the budget runs out for {listed(spent)}."
    elif shares:
        yield "Each budget lasts in most of the plays." if any(shares.values()) else "No budget ran out."


def _measures(result: Data) -> dict[str, str]:
    rounds, rule = result["scenario"]["rounds"], result["scenario"]["mechanism"]["allocation"]
    said = {name: figure(each["mean"]) for name, each in result["measures"].items()}
    said |= {key: figure(rule.get(key)) for key in ("budget", "stock")}
    if "accuracy" in said:
        said["accuracy"] = percent(result["measures"]["accuracy"]["mean"])
        said["target"] = "" if "demand" in rule else f", against a target of {percent(1 - rule['error'], 6)}"
    return said | {"all_tasks": counted(rounds, "task"), "all_units": counted(rounds, "unit")}


def _change(name: str, loss: Data) -> str:
    size = estimate(loss | {"mean": abs(loss["mean"])})
    return f"{'lowers' if loss['mean'] >= 0 else 'raises'} {name} by {size}"
