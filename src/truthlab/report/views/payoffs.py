"""What a run paid everyone."""

from collections.abc import Iterator

from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import TOTALS, Data, estimate, figure, listed
from truthlab.report.views.measures import opening
from truthlab.report.views.strategic import assumptions

ERRORS = Sentence("Figures are means, ± one standard error where they were sampled.", "aside")


def run(result: Data) -> Iterator[Block]:
    totals = f"Welfare is {estimate(result['welfare'])} and revenue is {estimate(result['revenue'])}"
    known = result["regret"]["mean"] is not None
    totals += f", with a regret of {estimate(result['regret'])}" * known
    said = [opening(result), _lost(result["lost"]), f"{totals}.", *_absences(result)]
    yield from (Sentence(text, "" if place else "answer") for place, text in enumerate(filter(None, said)))
    if share := result["measures"].get("found_no_set", {}).get("mean"):
        never = f"In {_percent(share)} of plays no set was shown to suffice, so exploring never ended."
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
    if budgets := result["budgets"]:
        rows = [
            [
                *(row["agent"], figure(row["budget"]), estimate(row["spent"])),
                *("-" if row["ran_out"] is None else _percent(row["ran_out"]), estimate(row["ran_out_in"])),
            ]
            for row in budgets
        ]
        yield Heading("The budgets")
        yield Tabular(
            ("agent", "budget", "spent", "plays in which it ran out", "mean round in which it did"), rows
        )
        yield Sentence("A budget has run out once what is left is less than the agent's first bid.", "aside")


def _absences(result: Data) -> Iterator[str]:
    if (empty := result["empty_rounds"]["mean"]) is not None:
        yield f"Of the rounds, {_percent(empty)} were left empty." if empty else "No round was left empty."
    shares = {row["agent"]: row["ran_out"] for row in result["budgets"] if row["ran_out"] is not None}
    if spent := [agent for agent, share in shares.items() if share >= 0.5]:
        yield f"In at least half of the plays, the budget runs out for {listed(spent)}."
    elif shares:
        yield "Each budget lasts in most of the plays." if any(shares.values()) else "No budget ran out."


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _lost(lost: Data | None) -> str | None:
    changes = [_change(name, loss) for name, loss in (lost or {}).items() if loss["mean"] is not None]
    return f"Against all telling the truth, strategic play {listed(changes)}." if changes else None


def _change(name: str, loss: Data) -> str:
    size = estimate(loss | {"mean": abs(loss["mean"])})
    return f"{'lowers' if loss['mean'] >= 0 else 'raises'} {name} by {size}"
