"""The payoffs of agents and of strategies, and what strategic play does to the market."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.plots import ranking
from truthlab.report.plots.picture import Picture
from truthlab.report.plots.style import short
from truthlab.report.sentences import Data


def of_agents(result: Data) -> Iterator[Picture]:
    setting = sentences.setting(result["scenario"])
    agents = sorted(result["agents"], key=lambda agent: -(agent["utility"]["mean"] or 0))
    columns = {
        key: (f"mean {key}, ± 2 standard errors", [agent[key] for agent in agents])
        for key in ("utility", "allocations")
    }
    yield ranking.picture("agents", f"Who gets what. {setting}", [agent["name"] for agent in agents], columns)
    if lost := result["lost"]:
        title = f"Lost to strategic play, against all telling the truth. {setting}"
        columns = {"loss": ("loss per auction, ± 2 standard errors", list(lost.values()))}
        yield ranking.picture("lost", title, list(lost), columns)


def of_strategies(result: Data) -> Iterator[Picture]:
    rows, limits = result["strategies"], f"{sentences.confidence(result['scenario'])} limits"
    members = short(" + ".join(member["name"] for member in rows[0]["members"]))

    def picture(name: str, title: str, **labels: str) -> Picture:
        columns = {key: (label, [row[key] for row in rows]) for key, label in labels.items()}
        title = f"{title} of {members}. {sentences.setting(result['scenario'])}"
        return ranking.picture(name, title, [row["label"] for row in rows], columns)

    gain = f"gain over the truth, {'approximate ' * result['approximate']}{limits}"
    yield picture("payoffs", "Strategies", gain=gain, utility="mean utility, ± 2 standard errors")
    effects = {key: f"change in {key}, approximate {limits}" for key in ("welfare", "revenue")}
    yield picture("effects", "What the market loses or gains by the strategies", **effects)
