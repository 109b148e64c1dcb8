"""A screening as terminal tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from truthlab.report.sentences import Data, counted, estimate, figure
from truthlab.report.text_table import table


def setting(result: Data) -> str:
    screen = result["scenario"]["screen"]
    options = ", ".join(f"{key}={screen[key]:g}" for key in ("epsilon", "delta", "scale"))
    arms = counted(result["arms"], "arm") if result["arms"] else "endless arms"
    return f"{screen['algorithm']}({options}): {arms} of total weight {figure(result['total_weight'])}"


def view(result: Data) -> Iterator[RenderableType]:
    scenario, screen = result["scenario"], result["scenario"]["screen"]
    yield Text(setting(result), style="bold")
    outcome = [result["chosen"], _percent(result["chosen_share"])]
    outcome += [estimate(result["success"]), estimate(result["cost"])]
    yield table(("chosen", "how often", "success rate", "cost"), [outcome])

    columns = ("pulls", "arms_left", "weight_left", "weight_removed", "cost")
    rows = [
        [label(row), _percent(row["reached"])]
        + ["endless" if row[key] is None else figure(row[key]) for key in columns]
        for row in result["iterations"]
    ]
    if rows:
        headers = ("pulls per arm", "arms left", "weight left", "weight removed", "cost")
        yield table(("iteration", "reached", *headers), rows)
    runs = counted(scenario["realizations"], "realization")
    yield Text(
        f"A success is an arm within {screen['epsilon']:g} of the best rate, {figure(result['best_rate'])}. "
        f"A pull costs the arm's rate. Figures are means over {runs}."
    )
    if not result["guaranteed"]:
        warning = "With scale below 1 there is no guarantee: the success rate may fall below 1 - delta."
        yield Text(warning, style="bold yellow")


def label(row: Data) -> str:
    return "final" if row["stage"] == "selection" else str(row["iteration"])


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"
