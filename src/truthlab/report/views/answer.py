"""An audit's answer in plain words. No sentence here may claim more than its verdict's scope."""

from collections.abc import Iterator

from truthlab.analysis.statistics import SUGGESTIVE
from truthlab.report import sentences
from truthlab.report.blocks import Sentence
from truthlab.report.sentences import Data, counted, figure, subject

OF_BIDS = ("stochastic_ic", "ex_post_ic")
BOTH_HOLD = (
    "Both can hold, because a lie that gains on one realization of the rewards can lose on others, "
    "and an agent has to bid before it knows which it will get."
)


def answer(result: Data) -> Iterator[Sentence]:
    verdicts = result["verdicts"]
    of_lies = {name: each for name, each in verdicts.items() if sentences.is_of_lies(name)}
    judged = {name: each for name, each in of_lies.items() if each["status"] != "not_applicable"}
    # What pays on average comes first, and then what is too close to call.
    order = sorted(judged, key=lambda name: (_rank(name, judged[name]), name != "stochastic_ic"))
    if result["only_explored"]:
        yield Sentence("Play never left the opening, which ignores bids. Give it more rounds.", "answer")
    if both := _only_ex_post(judged, order):
        yield Sentence(both, "answer")
    said = [
        text
        for place, name in enumerate(order)
        for text in _of_property(name, judged[name], result, judged, first=place == 0 and not both)
    ]
    yield from (Sentence(text, "" if place or both else "answer") for place, text in enumerate(said))
    if both:
        yield Sentence(BOTH_HOLD)
    if not order:
        yield Sentence("No property of lies was judged here; the table has those that were.", "answer")

    for doubt in dict.fromkeys(each["scope"].get("unverified") for each in verdicts.values()):
        if doubt:
            yield Sentence(f"Every case was played, but that proves nothing here: {doubt}.", "warning")
    violated = [name for name, verdict in verdicts.items() if verdict["status"] == "violated"]
    if others := [name for name in violated if name not in of_lies]:
        named = (
            f"{name} (that {subject(name).meaning})" if subject(name).meaning else name for name in others
        )
        yield Sentence(f"{'Violated' if others == violated else 'Also violated'}: {', '.join(named)}.")
    if refuted := [name for name in violated if verdicts[name]["claim"]]:
        yield Sentence(
            f"This contradicts what is claimed for the mechanism: {', '.join(refuted)}.", "warning"
        )


def _only_ex_post(judged: Data, order: list[str]) -> str | None:
    """The one answer where a lie pays on some realization, and nothing suggests that it does on average."""
    average = judged.get("stochastic_ic")
    if not average or order[0] != "ex_post_ic" or judged["ex_post_ic"]["status"] != "violated":
        return None
    none = "no lie tried pays" if average["status"] == "verified" else "no lie was found to pay"
    return f"Lying can pay on some rewards, but {none} on average."


def _rank(name: str, verdict: Data) -> int:
    if verdict["status"] == "violated":
        return 0 if subject(name).on_average else 2
    if _is_suggestive(verdict):
        return 1
    return 3 if verdict["within_tolerance"] else 4 if not subject(name).on_average else 5


def _is_suggestive(verdict: Data) -> bool:
    return bool(verdict["best_lie"] and verdict["gain"] > max(0.0, SUGGESTIVE * (verdict["stderr"] or 0.0)))


def _of_property(name: str, verdict: Data, result: Data, judged: Data, first: bool) -> Iterator[str]:
    on_average, scope = subject(name).on_average, sentences.scope(verdict)
    topic = "Ex post" if not on_average else "On average" if name in OF_BIDS else f"For {name}"
    # Beside other kinds of lie, the survey's are told apart as fixed bids.
    none = "no fixed bid" if name in OF_BIDS and judged.keys() - OF_BIDS else "no lie"
    if verdict["status"] == "violated":
        if first or name != "ex_post_ic" or judged.get("stochastic_ic", {}).get("status") != "violated":
            yield from _lie(name, verdict, result, first)
    elif _is_suggestive(verdict):
        size = sentences.estimate({"mean": verdict["gain"], "stderr": verdict["stderr"]})
        lie = subject(name).sentence(verdict["best_lie"], f"an estimated {size}", verdict["scope"])
        where = "on average" if on_average else "on one realization, over the coins"
        opening = "Undecided" if first else f"{topic}, undecided"
        yield f"{opening}: {lie} {where}, which the samples were too few to prove."
    elif verdict["status"] == "verified" and first:
        yield "No lie pays in any of the cases played."
        yield f"They are: {scope}. This says nothing of other cases."
    elif verdict["status"] == "verified":
        yield f"{topic}, {none} pays among the cases played ({scope})."
    elif not (first and verdict["within_tolerance"]):
        if first:
            yield "No lie was found to pay. That is not a proof that none does."
        limit = sentences.finding(name, verdict)
        yield f"{topic}, {none} was shown to pay ({scope}){f'; {limit}' if limit else ''}."
    yield from _decision(verdict, result["scenario"])


def _decision(verdict: Data, scenario: Data) -> Iterator[str]:
    """How the verdict stands to the tolerance, or what would settle it."""
    tolerance, advice = scenario["audit"].get("tolerance"), verdict["to_decide"]
    if (within := verdict["within_tolerance"]) is not None:
        amount = (
            f"{tolerance} of the agent's truthful utility"
            if isinstance(tolerance, str)
            else figure(tolerance)
        )
        sure = f", with {sentences.confidence(scenario)} confidence" * ("confidence" in verdict["scope"])
        yield (
            f"No lie tried gains more than {amount} on average{sure}."
            if within
            else f"That is beyond the tolerance of {amount}."
        )
    elif advice and advice["max_samples"] is None:
        yield (
            "To decide it, set audit.tolerance to an amount that you would not mind. "
            "No sample can show that a gain is at most 0, which is what a share of no utility comes to."
        )
    elif advice:
        settings = [f'audit.tolerance = "{advice["tolerance"]}"'] * (advice["tolerance"] != tolerance)
        settings += [f"audit.max_samples = {advice['max_samples']}"] * bool(advice["max_samples"])
        wait = f"which takes about {sentences.duration(advice['seconds'])} on one core"
        wait = wait if advice["max_samples"] else "for which these samples are enough"
        what = "the tolerance" if verdict["status"] == "violated" else "it"
        yield from [f"To decide {what}, set {' and '.join(settings)}, {wait}."] * bool(settings)


def _lie(name: str, verdict: Data, result: Data, first: bool) -> Iterator[str]:
    found, covered, scenario = verdict["finding"], verdict["scope"], result["scenario"]
    word, fixed = (
        sentences.type_word(scenario),
        covered["realizations"] == 1 and "rows" in verdict["witness"]["rewards"],
    )
    where = "on average" if found["on_average"] else "on these rewards" if fixed else "on one realization"
    capacity = f" with a capacity of {found['capacity']}" if found["capacity"] else ""
    how = (
        f"if it {found['lie']}," if found["policy"] else f"by bidding {sentences.bid(found['bid'])}{capacity}"
    )
    opening = "Lying pays" if subject(name).on_average else "Lying can pay"
    opening += ", though within the tolerance" * bool(verdict["within_tolerance"])
    opening = opening if name in OF_BIDS else f"{opening} ({name})"
    opening = opening if first or name != "ex_post_ic" else "Ex post"
    size = "at least " * sentences.is_lower_bound(name, verdict) + figure(verdict["gain"])
    truth = f"when its true {word} is {sentences.bid(found['type'])}"
    yield f"{opening}: {found['agent']} gains {size} {where} {how} {truth}."

    # The truthful utilities in the result are those of the scenario's own profile.
    theirs, own = ([agent[word] for agent in each["agents"]] for each in (verdict["witness"], scenario))
    utility = next(a["truthful_utility"] for a in result["agents"] if a["name"] == found["agent"])
    if theirs != own:
        yield f"This is not at the scenario's own {word}s, but at others that the audit tried."
    elif first and (utility := found.get("truthful_utility", utility)) is not None:
        yield sentences.against_truth(
            verdict["gain"], utility, f"its {'mean ' * (not fixed)}truthful utility"
        )

    if found["samples"]:
        level = "approximately " * bool(covered.get("approximate")) + sentences.confidence(scenario)
        over = "" if found["on_average"] else " over the coins"
        yield (
            f"With {level} confidence the mean gain{over} is at least {figure(found['lower'])}, "
            f"from {counted(found['samples'], 'fresh sample')}."
        )
    elif found["on_average"]:
        yield "The gain is exact: every realization was played."
    elif "rows" not in verdict["witness"]["rewards"]:
        yield "The gain is exact on that realization, which is too large to play again round by round."
    else:
        yield "The gain is certain on that realization: it was played again, round by round."
