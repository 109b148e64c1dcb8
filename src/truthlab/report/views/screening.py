"""What a screening chose, and what it cost."""

from collections.abc import Iterator

from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, estimate, figure, percent


def setting(result: Data) -> str:
    screen = result["scenario"]["screen"]
    options = ", ".join(f"{key}={screen[key]:g}" for key in ("epsilon", "delta", "scale"))
    arms = counted(result["arms"], "arm") if result["arms"] else "endless arms"
    return f"{screen['algorithm']}({options}): {arms} of total weight {figure(result['total_weight'])}"


def view(result: Data) -> Iterator[Block]:
    screen, runs = result["scenario"]["screen"], counted(result["scenario"]["realizations"], "realization")
    share, success = percent(result["chosen_share"]), percent(result["success"]["mean"])
    yield Sentence(f"The arm most often chosen is {result['chosen']}, in {share} of {runs}.", "answer")
    yield Sentence(
        f"In {success} of them the choice was within {screen['epsilon']:g} of the best rate, "
        f"{figure(result['best_rate'])}, which is a success. A pull costs the arm's rate."
    )
    if not result["guaranteed"]:
        warning = "With scale below 1 there is no guarantee: the success rate may fall below 1 - delta."
        yield Sentence(warning, "warning")
    yield Tabular(("success rate", "cost"), [[estimate(result["success"]), estimate(result["cost"])]])

    columns = ("pulls", "arms_left", "weight_left", "weight_removed", "cost")
    rows = [
        [iteration(row), percent(row["reached"])]
        + ["endless" if row[key] is None else figure(row[key]) for key in columns]
        for row in result["iterations"]
    ]
    if rows:
        headers = ("pulls per arm", "arms left", "weight left", "weight removed", "cost")
        yield Heading("Means by iteration")
        yield Tabular(("iteration", "reached", *headers), rows)


def iteration(row: Data) -> str:
    return "final" if row["stage"] == "selection" else str(row["iteration"])
