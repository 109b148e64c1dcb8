"""Comparisons of strategies, and empirical games."""

from collections.abc import Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, estimate, figure
from truthlab.report.views.notes import assumptions


def best_shown(result: Data) -> Data | None:
    """The best of the strategies that were shown to beat the truth."""
    paying = [row for row in result["strategies"] if (row["gain"]["lower"] or 0) > 0 and not result["doubt"]]
    return max(paying, key=lambda row: row["gain"]["mean"], default=None)


def ranked(result: Data) -> list[Data]:
    return sorted(result["strategies"], key=lambda row: (row["rank"], -(row["gain"]["mean"] or 0)))


def comparison(result: Data) -> Iterator[Block]:
    scenario, rows = result["scenario"], ranked(result)
    members = [member["name"] for member in rows[0]["members"]]
    who = sentences.listed(members, 4)
    summed = len(members) == 1 or scenario["compare"]["side_payments"]
    sure = f"With {'approximately ' * result['approximate']}{sentences.confidence(scenario)} confidence"
    sampled = any(row["gain"]["lower"] != row["gain"]["upper"] for row in rows)
    if best := best_shown(result):
        gain = best["gain"]
        gainer = f"{who} together gain" if summed else f"the worst-off of {who} gains"
        gainer = gainer if members[1:] else f"{who} gains"
        yield Sentence(f"Lying pays: {gainer} {figure(gain['mean'])} when {_moves(best)}.", "answer")
        yield Sentence(f"In the tables, that strategy is {best['label']}.")
        if summed:
            yield Sentence(sentences.against_truth(gain["mean"], best["utility"]["mean"] - gain["mean"]))
        if gain["lower"] != gain["upper"]:
            yield Sentence(f"{sure}, the mean gain is at least {figure(gain['lower'])}.")
    elif result["doubt"]:
        yield Sentence(f"Undecided: {result['doubt']}", "answer")
    else:
        yield Sentence(f"None of these strategies was shown to beat the truth for {who}.", "answer")
        uppers = [row["gain"]["upper"] for row in rows]
        is_bounded = sampled and None not in uppers
        bound = f"{sure}, none gains more than {figure(max(uppers))}. " if is_bounded else ""
        top = max(rows, key=lambda row: row["gain"]["mean"] or 0)
        if (top["gain"]["mean"] or 0) > 0:
            lead = f"{top['label']} gained {estimate(top['gain'])} in this sample"
            yield Sentence(f"{lead}, which more realizations may confirm or dispel.")
        yield Sentence(f"{bound}This says nothing of other strategies.")
    yield from assumptions(result)

    cells = [
        [str(row["rank"]), row["label"], estimate(row["utility"]), estimate(row["gain"])]
        + [figure(row["gain"][key]) for key in ("lower", "upper")]
        + [estimate(row[key]) for key in ("welfare", "revenue")]
        for row in rows
    ]
    headers = ("utility", "gain", "lower", "upper", "effect on welfare", "effect on revenue")
    yield Heading("The strategies")
    yield Tabular(("rank", "strategy" if members[1:] else f"strategy of {who}", *headers), cells)
    if len(members) > 1:
        own = [[row["label"], *(estimate(member["gain"]) for member in row["members"])] for row in rows]
        yield Tabular(("strategy", *(f"gain of {name}" for name in members)), own)
        whose = "all members together" if summed else "the worst-off member"
        yield Sentence(f"The gain is that of {whose}.", "aside")
    level = f"{'approximate ' * result['approximate']}simultaneous {sentences.confidence(scenario)}"
    note = "Gains are over the truth" + f", with {level} confidence intervals" * sampled
    yield Sentence(f"{note}. Strategies share a rank unless one was shown to be better.", "aside")


def _moves(row: Data) -> str:
    def move(seat: Data) -> str:
        if seat["strategy"] == "truthful":
            return "tells the truth"
        return f"plays {seat['strategy']}" if seat["bid"] is None else f"bids {sentences.brief(seat['bid'])}"

    seats = row["seats"]
    return sentences.listed([f"{seat['name'] if seats[1:] else 'it'} {move(seat)}" for seat in seats], 4)


def game(result: Data) -> Iterator[Block]:
    agents, rows = result["agents"], result["profiles"]
    regret, status = rows[0]["regret"], result["truthful_equilibrium"]
    switch = f"{regret['agent']} gains {figure(regret['mean'])} by {regret['to']}"
    findings = {
        "violated": f"All-truthful is no equilibrium: when all others tell the truth, {switch}.",
        "undecided": f"Undecided: {result['doubt'] or 'the samples were too few.'}",
        "verified": "All-truthful is an equilibrium: none of these strategies beats the truth.",
        "not_found": "All-truthful may be an equilibrium: no strategy here was shown to beat the truth.",
    }
    yield Sentence(findings[status], "answer")
    if status in ("not_found", "undecided") and regret["agent"] and not result["doubt"]:
        yield Sentence(f"In this sample {switch}, which more realizations may confirm or dispel.")
    if regret["lower"] != regret["upper"] and not result["doubt"]:
        level = "approximately " * regret["approximate"] + sentences.confidence(result["scenario"])
        limits = f"{figure(regret['lower'])} and {figure(regret['upper'])}"
        yield Sentence(f"With {level} confidence, the most that one player gains lies between {limits}.")
        yield Sentence("All confidence intervals hold together, and for these strategies alone.", "aside")
    yield from assumptions(result)

    def mixture(chances: list[float]) -> str:
        pairs = zip(result["strategies"], chances, strict=True)
        return ", ".join(f"{label} {sentences.percent(chance, 3)}" for label, chance in pairs if chance)

    kinds = "Equilibria" if result["mixed_equilibria_sought"] else "Pure equilibria"
    yield Heading(f"{kinds} of the table of mean payoffs")
    mixes = [list(map(mixture, each)) for each in result["equilibria"]]
    none = "None is pure. A mixed one exists, as in every finite game: give game.nfg, from --out, to Gambit."
    yield Tabular(agents, mixes) if mixes else Sentence(none)
    cells = [
        [*row["strategies"], *map(estimate, row["payoffs"])]
        + [figure(row["regret"][key]) for key in ("mean", "lower", "upper")]
        for row in rows
    ]
    yield Heading("Every profile")
    yield Tabular((*agents, *(f"payoff of {name}" for name in agents), "regret", "lower", "upper"), cells)
    yield Sentence("A profile's regret is the most that one player gains by switching alone.", "aside")
