"""An audit's answer in plain words. No sentence here may claim more than its verdict's scope."""

from collections.abc import Iterator

from truthlab.markets.rewards import SLOW_REPLAY
from truthlab.report import sentences
from truthlab.report.blocks import Sentence
from truthlab.report.sentences import Data, brief, counted, figure, subject

OF_BIDS = ("stochastic_ic", "ex_post_ic")
BOTH_HOLD = (
    "Both can hold, because a lie that gains on one realization of the rewards can lose on others, "
    "and an agent has to bid before it knows which it will get."
)
ON = {"drawn": "on one drawn realization", "made up": "on one made-up realization"}
AS_THEY_STAND = {
    "verified": "None of your agents gains{where} as they stand.",
    "not_found": "None of your agents was found to gain{where} as they stand.",
    "undecided": "Whether one of your agents gains{where} as they stand is undecided.",
}


def answer(result: Data) -> Iterator[Sentence]:
    verdicts = result["verdicts"]
    of_lies = {name: each for name, each in verdicts.items() if sentences.is_of_lies(name)}
    judged = {name: each for name, each in of_lies.items() if each["status"] != "not_applicable"}
    # What pays on average comes first, and then what is too close to call.
    order = sorted(judged, key=lambda name: (_rank(name, judged[name]), name != "stochastic_ic"))
    if both := _only_ex_post(judged, order):
        yield Sentence(both, "answer")
    texts = (_of_property(name, result, judged, first=name == order[0] and not both) for name in order)
    said = dict.fromkeys(text for each in texts for text in each)
    yield from (Sentence(text, "" if place or both else "answer") for place, text in enumerate(said))
    if both:
        yield Sentence(BOTH_HOLD)
    if not order:
        yield Sentence("No property of lies was judged here; the table has those that were.", "answer")

    for doubt in dict.fromkeys(each["scope"].get("unverified") for each in verdicts.values()):
        if doubt:
            yield Sentence(f"Every realization was played, but that proves nothing here: {doubt}.", "warning")
    if fault := result["fault"]:
        note = "On a table of rewards that the audit made up, your code failed, so that search ended early"
        yield Sentence(f"{note}: {fault['problem']}. With --out, fault.toml has that market.", "warning")
    violated = [name for name, verdict in verdicts.items() if verdict["status"] == "violated"]
    if others := [name for name in violated if name not in of_lies]:
        named = (
            f"{name} (which asks that {subject(name).meaning})".removesuffix(" (which asks that )")
            for name in others
        )
        yield Sentence(f"{'Violated' if others == violated else 'Also violated'}: {', '.join(named)}.")
    if refuted := [name for name in violated if verdicts[name]["claim"]]:
        yield Sentence(f"This contradicts the mechanism's claims: {', '.join(refuted)}.", "warning")


def _only_ex_post(judged: Data, order: list[str]) -> str | None:
    """The one answer where a lie pays on some realization, and nothing suggests that it does on average."""
    average = judged.get("stochastic_ic")
    if not average or order[0] != "ex_post_ic" or judged["ex_post_ic"]["status"] != "violated":
        return None
    if average["status"] in ("violated", "undecided") or not judged["ex_post_ic"]["finding"]["stated"]:
        return None
    none = "no lie tried pays" if average["status"] == "verified" else "no lie was found to pay"
    return f"Lying can pay on some rewards, but {none} on average."


def _rank(name: str, verdict: Data) -> tuple[int, bool]:
    on_average = subject(name).on_average
    if verdict["status"] == "violated":
        return 0, not on_average
    if verdict["within_tolerance"]:
        return 2, False
    return (1, not on_average) if verdict["status"] == "undecided" else (3, on_average)


def _of_property(name: str, result: Data, judged: Data, first: bool) -> Iterator[str]:
    verdict, on_average, scope = judged[name], subject(name).on_average, sentences.scope(judged[name])
    topic = f"For {name}" if name not in OF_BIDS else "On average" if on_average else "Ex post"
    # Beside other kinds of lie, those of the grid are told apart as fixed bids.
    none = "no fixed bid" if name in OF_BIDS and judged.keys() - OF_BIDS else "no lie"
    if verdict["status"] == "violated":
        if first or name != "ex_post_ic" or judged.get("stochastic_ic", {}).get("status") != "violated":
            yield from _lie(name, verdict, result, first)
    elif verdict["status"] == "undecided" and not (first and verdict["within_tolerance"]):
        opening = "Undecided" if first else f"{topic}, undecided"
        yield f"{opening}: {verdict['to_decide']['reason']}."
        if verdict["best_lie"] and verdict["gain"] > 0:
            yield f"At best, {sentences.best_lie(name, verdict)}."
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
        is_share = isinstance(tolerance, str)
        whole = "spend" if "spend" in str(tolerance) else "truthful utility"
        amount = f"{tolerance.split()[0]} of the agent's {whole}" if is_share else figure(tolerance)
        sure = f", with {sentences.confidence(scenario)} confidence" * ("confidence" in verdict["scope"])
        beyond = f"That is beyond the tolerance of {amount}."
        yield f"No lie tried gains more than {amount} on average{sure}." if within else beyond
    elif advice:
        if verdict["status"] != "undecided":
            yield f"The tolerance is undecided: {advice['reason']}."
        yield advice["cure"]


def _lie(name: str, verdict: Data, result: Data, first: bool) -> Iterator[str]:
    from truthlab.analysis.violations import further  # slow to import, and only a finished audit needs it

    found, covered, scenario = verdict["finding"], verdict["scope"], result["scenario"]
    word, fixed = sentences.type_word(scenario), found["table"] == "fixed"
    where = "on average" if found["on_average"] else "on these rewards" if fixed else ON[found["table"]]
    capacity = f" with a capacity of {found['capacity']}" if found["capacity"] else ""
    lie, truth = brief(found["bid"], found["type"]), brief(found["type"], found["bid"])
    how = f"if it {sentences.in_words(found)}," if found["policy"] else f"by bidding {lie}{capacity}"
    word = "target" if sentences.has_target(scenario, found["agent"]) else word
    if sentences.tells_strategy(scenario, found["agent"]):
        how = f"by telling its strategy a {word} of {lie}"
    if found.get("round"):
        where, how = "in expectation", f"{how} {found['lie']},"
    opening = "Lying pays" if subject(name).on_average else "Lying can pay"
    opening += ", though within the tolerance" * bool(verdict["within_tolerance"])
    opening = opening if name in OF_BIDS else f"{opening} ({name})"
    opening = opening if first or name != "ex_post_ic" else "Ex post"
    size = sentences.size(name, verdict)
    if found.get("owner") or found.get("budget"):
        budget = sentences.agent_of(scenario, found["agent"]).get("budget")
        real = "" if found["owner"] else f" Its true budget is {figure(budget)}."
        liar = found["owner"] or found["agent"]
        yield f"{opening}: {liar} gains {size} {where} if it {further(found)}.{real}"
    elif found["stated"]:
        yield f"{opening}: {found['agent']} gains {size} {where} {how} when its true {word} is {truth}."
    else:
        truth = f"if its true {word} were {truth}"
        yield f"{opening} at another {word}: {found['agent']} would gain {size} {where} {how} {truth}."

    # The truthful utilities in the result are those of the scenario's own profile.
    own = next(a["truthful_utility"] for a in result["agents"] if a["name"] == found["agent"])
    is_own = found["own_profile"] and own is not None and subject(name).family.counts_whole_plays
    utility = own if is_own else found["truthful_utility"]
    if found["stated"] and not found["own_profile"]:
        yield f"This is not at the scenario's own {word}s, but at others that the audit tried."
    elif first and utility is not None:
        whose = "its truthful utility" if fixed else "its mean truthful utility"
        yield sentences.against_truth(verdict["gain"], utility, whose)

    if word == "target":
        yield (
            f"{found['agent']} maximises value: its utility is the worth of its clicks "
            "if they cost at most its target on average, and otherwise 0."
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
    elif verdict["smallest"] and len(scenario["agents"]) * scenario["rounds"] > SLOW_REPLAY:
        yield "The gain is exact on that realization, and its smallest form was played again round by round."
    else:
        yield "The gain is certain on that realization: it was played again, round by round."
    if not found["stated"]:
        yield AS_THEY_STAND[covered["stated"]].format(where=" on average" * found["on_average"])
