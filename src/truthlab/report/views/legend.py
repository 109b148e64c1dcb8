"""What a reader has to be told in order to check a replay by hand."""

import math
from collections.abc import Callable, Iterator

from truthlab.markets.market import Market
from truthlab.report import sentences
from truthlab.report.sentences import Data, bid, counted, figure, listed

TIMES = "\N{MULTIPLICATION SIGN}"
SCORES = {
    "ads": f"{{bid}} {TIMES} {{estimate}}",
    "crowd": f"{{worth}} {TIMES} {{estimate}} - {{bid}}",
    "grid": f"({{worth}} - {{bid}}) {TIMES} {{estimate}}",
}
TYING_BIDS = {
    "ads": "the next score down / the winner's estimate",
    "crowd": f"{{worth}} {TIMES} the winner's estimate - the next score down",
    "grid": "{worth} - the next score down / the winner's estimate",
}


def market(result: Data) -> Iterator[str]:
    """The agent's truth, and where the market came from."""
    scenario, agent = result["scenario"], result["agent"]
    word, unit = sentences.type_word(scenario), sentences.unit_word(scenario)
    yield f"The true {word} of {agent} is {bid(result['type'])} for each {unit}."
    if sentences.has_target(scenario, agent):
        yield "That is its target. Its utility is its clicks' worth if it pays no more, and otherwise 0."
    if budgets := [f"{a['name']} has {bid(a['budget'])}" for a in scenario["agents"] if "budget" in a]:
        yield f"An agent is absent while its budget has less left than it bids: {listed(budgets)}."
    if origin := scenario.get("witness", {}).get("shrunk_from"):
        changes = "; ".join(_changes(scenario, origin)) or "it kept its size and its bids"
        noun = sentences.subject(result["property"]).violation.noun
        size = f"Before shrinking, the {noun} was {figure(origin['gain'])}"
        yield f"This market was shrunk from the one audited: {changes}. Its rewards may differ too. {size}."


def budget_end(agent: str, round: int) -> str:
    return f"the budget of {agent} " + (f"runs out in round {round:,}" if round else "never covers its bid")


def _changes(scenario: Data, origin: Data) -> Iterator[str]:
    agents, word, lie = scenario["agents"], sentences.type_word(scenario), scenario["audit"]["bids"][0]
    if scenario["rounds"] != origin["rounds"]:
        is_timed = any("budget" in agent or "active" in agent for agent in agents)
        cut = ", with budgets and active rounds cut to suit" * is_timed
        yield f"{counted(scenario['rounds'], 'round')} in place of {origin['rounds']:,}{cut}"
    if len(agents) != origin["agents"]:
        yield f"{counted(len(agents), 'agent')} in place of {origin['agents']:,}"
    for agent, before in zip(agents, origin["types"], strict=False):
        if agent[word] != before:
            yield f"a {word} of {bid(agent[word])} for {agent['name']} in place of {bid(before)}"
    if lie != origin["bid"] and scenario["witness"]["property"] != "ex_post_ir":
        yield f"a bid of {bid(lie)} in place of {bid(origin['bid'])}"


def outcomes(result: Data) -> Iterator[str]:
    gain, found = result["gain"], result["outcomes"]
    coin = found[0]["bid_moved"] is not None
    if coin:
        yield f"A coin decides whether the bid of {result['agent']} is moved. Each draw is played both ways."
    share = "its share of the draws" if gain["samples"] else "its chance"
    yield f"An outcome adds {f'the chance of its side {TIMES} ' * coin}{share} {TIMES} its difference."
    if len(found) == 1 and not gain["samples"]:
        yield "This one stands for every realization of the rewards, each weighted by its chance."
    elif not all(each["alike"] for each in found if each["adds"]):
        yield "Draws are grouped by whether their difference is above, at or below 0, and figures are means."
    elif not all(each["alike"] for each in found):
        yield "The draws with no difference are one outcome, whose figures are means."
    if gain["expected"]:
        yield (
            "These count each reward at its true mean, which gives the same average with less noise. "
            "The rounds below count the realised rewards."
        )


def score(standing: Data, scenario: Data, number: Callable[[float], str]) -> str:
    estimate, size = number(standing["estimate"]), number(standing["score"])
    if not _is_usual(standing, scenario):
        return f"{standing['agent']}: estimate {estimate}, score {size}"
    return f"{standing['agent']}: {_formula(SCORES, scenario, number(standing['bid']), estimate)} = {size}"


def rounds(result: Data, plays: list[Data], of_amounts: bool) -> Iterator[str]:
    scenario, agent = result["scenario"], result["agent"]
    rows = [row for play in plays for row in play["rounds"]]
    standings = [each for row in rows for each in row["standings"] or ()]
    usual = bool(standings) and all(_is_usual(each, scenario) for each in standings)
    if usual:
        formula = _formula(SCORES, scenario)
        yield f"A score is {formula}, with the mechanism's estimate of the agent's rate. The best scores win."
    if not standings and not all(row["exploring"] for row in rows):
        yield "No scores are shown: this mechanism does not rank by an estimate that it makes known."
    if any(row["exploring"] for row in rows):
        yield "In a round marked as exploration, the mechanism picks winners whatever they bid."
    yield from _prices(scenario, usual, any(row["exploring"] for row in rows))
    if any(any(row["fees"]) for row in rows):
        yield "A fee is paid for winning the round, whatever the reward."
    if any(row["real_reward"] is not None for row in rows):
        yield f"The mechanism sees only the reward that {agent} reports, whose utility is from the real one."
    if not of_amounts:
        unit, own = sentences.unit_word(scenario), bid(result["type"])
        utility = "if it paid no more" if sentences.has_target(scenario, agent) else "less what it paid"
        yield (
            f"Worth is {own} {TIMES} the {unit}s of {agent}. Its utility is that, {utility}."
            if scenario["market"] == "ads"
            else f"Cost is {own} {TIMES} the {unit}s of {agent}. Its utility is what it received, less that."
        )
        if any(play["settlement"] for play in plays):
            yield _settlement(scenario)
    if len(plays) > 1:
        yield "Both plays have the same rewards and coins. The first round won by others is marked."


def _prices(scenario: Data, by_scores: bool, explores: bool) -> Iterator[str]:
    payment, terms = scenario["mechanism"]["payment"]["name"], _market(scenario)
    price, end = f"The price is for each {sentences.unit_word(scenario)}", bid(terms.kind_end)
    tying = _formula(TYING_BIDS, scenario)
    within = f"kept between {bid(terms.lowest)} and {bid(terms.highest)}"
    critical = f"the worst bid that would still have won{f', which is {tying}, {within}' * by_scores}"
    rules = {
        "second_price": critical,
        "gsp": TYING_BIDS["ads"],
        "vcg": "the estimated worth that the winner takes from the others, per expected click",
        **dict.fromkeys(("first_price", "resampling", "myerson"), "the winner's own bid"),
    }
    if payment not in rules:
        yield f"{price}, and is set by the mechanism's own code."
        return
    opening = f" In exploration it is {end}." * (explores and payment not in ("resampling", "myerson"))
    yield f"{price}. It is {rules[payment]}.{opening}"


def _settlement(scenario: Data) -> str:
    payment, end = scenario["mechanism"]["payment"], bid(_market(scenario).kind_end)
    unit, start = sentences.unit_word(scenario), "The settlement is paid after the last round"
    if payment["name"] == "resampling":
        gap, mu = f"its bid - {end}" if scenario["market"] == "ads" else f"{end} - its bid", payment["mu"]
        return (
            f"{start}. With chance {mu}, a coin moves an agent's bid towards {end}, for ranking only. "
            f"That agent then gets a rebate of its {unit}s {TIMES} ({gap}) / {mu}."
        )
    if payment["name"] == "myerson":
        return (
            f"{start}. It is a rebate: the area under the {unit}s that the agent would have won on these "
            f"rewards, over the bids from {end} to its own."
        )
    return f"{start}, and is set by the mechanism's own code."


def _is_usual(standing: Data, scenario: Data) -> bool:
    usual = _market(scenario).score(standing["bid"], standing["estimate"])
    return standing["estimate"] >= 0 and math.isclose(usual, standing["score"], abs_tol=1e-12)


def _market(scenario: Data) -> Market:
    (lo, hi), reserve = scenario["bid_range"], scenario["mechanism"].get("reserve")
    return Market(scenario["market"], lo, hi, scenario.get("reward_value", 0.0), reserve)


def _formula(forms: dict[str, str], scenario: Data, stated: str = "bid", estimate: str = "estimate") -> str:
    worth = bid(scenario.get("reward_value", 0.0))
    return forms[scenario["market"]].format(bid=stated, estimate=estimate, worth=worth)
