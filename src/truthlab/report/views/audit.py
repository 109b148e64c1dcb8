"""An audit: its answer, claims beside findings, and each agent's best lie."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, figure, subject
from truthlab.report.views import decision
from truthlab.report.views.answer import answer
from truthlab.report.views.notes import assumptions, policy, status

CLAIMS = {True: "holds", False: "can fail", None: "-"}
TERMS = (
    "A claim is what the literature expects, if anything. A profile is everyone's true types, and a "
    "realization a table of rewards. Searched cases are tables and bids made up to break a property, "
    "however unlikely."
)


def view(result: Data, invocation: decision.Invocation) -> Iterator[Block]:
    for part in (answer, decision.searched, decision.stakes, decision.cause, assumptions):
        yield from part(result)
    yield from decision.next_step(result, invocation)
    rows = [
        [
            Cell(name, subject(name).meaning),
            Cell(CLAIMS[verdict["claim"]]),
            status(verdict),
            Cell(sentences.finding(name, verdict), sentences.scope(verdict)),
        ]
        for name, verdict in result["verdicts"].items()
    ]
    yield Heading("Claims and findings")
    yield Tabular(("property", "claim", "verdict", "finding and scope"), rows, prose=True)
    yield Sentence(TERMS, "aside")
    if (rounds := result["influential_rounds"]) is not None:
        flipped = result["verdicts"]["exploration_separated"]["scope"]["rounds_flipped"]
        total = result["scenario"]["rounds"]
        among = f", in a sample of {flipped} of the {total:,}" * (flipped < total)
        yield Sentence(f"Influential rounds{among}: {', '.join(map(str, rounds)) or 'none'}.")

    for name, verdict in result["verdicts"].items():
        yield from policy(verdict["finding"] or {}, name)
    if not result["gains"]:
        return
    best = best_lies(result)
    capacity = ("capacity",) * ("capacity" in result["gains"][0])
    lies = [
        [agent["name"], figure(agent["type"]), figure(agent["truthful_utility"]), figure(agent["spend"])]
        + [figure(best[agent["name"]][key]) for key in ("bid", *capacity, "mean", "lower", "upper")]
        for agent in ranked(result, best)
    ]
    headers = (
        "agent",
        sentences.type_word(result["scenario"]),
        "truthful utility",
        "spend",
        "best bid tried",
    )
    yield Heading("Each agent's best bid")
    yield Tabular((*headers, *capacity, "mean gain", "lower", "upper"), lies)
    if any(row["lower"] != row["upper"] for row in best.values()):
        level = sentences.confidence(result["scenario"])
        yield Sentence(f"Lower and upper are the ends of simultaneous {level} confidence intervals.", "aside")
    if missing := len(result["agents"]) - len(best):
        yield Sentence(f"The audit stopped before it reached {counted(missing, 'further agent')}.", "aside")


def ranked(result: Data, best: dict[str, Data]) -> list[Data]:
    """The agents that were reached, those with the most to gain first."""
    reached = (agent for agent in result["agents"] if agent["name"] in best)
    return sorted(reached, key=lambda agent: -best[agent["name"]]["mean"])


def best_lies(result: Data) -> dict[str, Data]:
    """Each agent's best row of `gains`: the verdict's lie, or of equal bids the nearest the truth."""
    truths, lie = {agent["name"]: agent["type"] for agent in result["agents"]}, named_lie(result)

    def rank(row: Data) -> tuple[float, ...]:
        is_named = all(row[key] == lie.get(key) for key in ("agent", "bid", "lower")) and row["lower"] > 0
        return is_named, row["mean"], row.get("capacity", 0), -abs(row["bid"] - truths[row["agent"]])

    return {row["agent"]: row for row in sorted(result["gains"], key=rank)}


def named_lie(result: Data, name: str = "stochastic_ic") -> Data:
    """The lie of a verdict with its gain, if it is at the scenario's own types, and otherwise nothing."""
    verdict = result["verdicts"].get(name)
    lie = verdict and (verdict["finding"] or verdict["best_lie"])
    return {**lie, "gain": verdict["gain"], "stderr": verdict["stderr"]} if lie and lie["own_profile"] else {}
