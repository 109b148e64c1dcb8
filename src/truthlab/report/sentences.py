"""Verdicts and numbers in plain words."""

import math
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from truthlab.analysis.properties import Property

from truthlab.markets.terms import MARKET_FEATURES
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.strategies.registry import STRATEGIES

Data = dict[str, Any]
TOTALS = ("welfare", "revenue", "regret", "revenue_regret")
# What a verdict's scope counts, under its keys.
COVERED = {
    "agents": "agent",
    "bids": "bid",
    "lies": "lie",
    "capacities": "capacity level",
    "profiles": "profile",
    "realizations": "realization",
}
FURTHER = {
    "coin_draws": "coin draw",
    "searched": "searched case",
    "most_samples": "sample",
    "fresh_samples": "fresh sample",
    "rounds_flipped": "flipped round",
    "rounds_tried": "round",
}
SCOPE_NOTES = {
    "frozen_draws": "monotone in {monotone_draws} of {frozen_draws} fixed coin draws",
    "assumes": "assuming {assumes}",
    "rivals_react": "rivals react to the lie",
    "keeps_strategy": "the lie is told to the agent's own strategy",
    "approximate": "approximate",
    "numerical_error": "a millionth of the money moved counts as numerical error",
}


def subject(name: str) -> "Property":
    from truthlab.analysis import properties  # slow to import, and only a finished audit needs it

    return properties.named(name)


def is_of_lies(name: str) -> bool:
    return subject(name).violation.noun == "gain" and bool(subject(name).meaning)


def kind(result: Data) -> str:
    """What decides how a result is shown: its verb, unless it is a sweep."""
    return "sweep" if "sweep" in result else str(result["verb"])


def results(result: Data) -> list[Data]:
    """Those of a sweep's points, or else the result itself."""
    return [point["result"] for point in result["sweep"]["points"]] if "sweep" in result else [result]


def audited(result: Data) -> Data:
    """After a search for the worst market, with that market as its scenario."""
    return result | {"scenario": result["worst"]["scenario"]} if "worst" in result else result


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"


def estimate(est: Data) -> str:
    spread = f" ± {_two_digits(est['stderr'])}" if est["stderr"] else ""
    return figure(est["mean"]) + spread


def _two_digits(value: float) -> str:
    return figure(float(f"{value:.2g}"))  # the format alone would write 160 as 1.6e+02


def bid(value: float) -> str:
    """In full, because a narrow violation can hang on the last digits."""
    return f"{value:.15g}"


def brief(value: float, other: float = math.inf) -> str:
    """A bid for a headline: a long one is rounded, but never so far that it looks like `other`."""
    digits = next((n for n in range(4, 15) if value == other or f"{value:.{n}g}" != f"{other:.{n}g}"), 15)
    rounded = bid(float(f"{value:.{digits}g}"))
    return bid(value) if len(bid(value)) <= len(rounded) + 2 else f"about {rounded}"


def counted(count: int | str, noun: str) -> str:
    if isinstance(count, str):
        return f"{count} {noun}s"
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], most: int = 6) -> str:
    items = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def part(choice: Data) -> str:
    """A rule or strategy with its options, leaving out those that go without saying."""
    usual = {"name": choice["name"], "slots": [1.0], "clock": "round"}
    # A plug-in's own defaults are not in a result, so all of its options are shown.
    if choice["name"] in (*ALLOCATIONS, *PAYMENTS):
        usual |= {"prior": [1.0, 1.0], "c": 0.0, "prior_power": 1.0}
        usual |= {"keep_learning": False, "spend_remainder": False}
    unusual = {key: value for key, value in choice.items() if value != usual.get(key)}
    options = ", ".join(f"{key}={value}" for key, value in unusual.items())
    name = choice["name"].rpartition(":")[2]
    return f"{name}({options})" if options else str(name)


def swept(value: Any) -> str:
    """A swept value, whatever its shape. Unequal values get unequal texts."""
    if isinstance(value, dict) and "label" in value:
        return str(value["label"])
    if isinstance(value, dict):
        options = ", ".join(f"{key}={swept(each)}" for key, each in value.items() if key != "name")
        return f"{value['name']}({options})".removesuffix("()") if "name" in value else f"{{{options}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(swept, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def point(values: Data) -> str:
    return ", ".join(f"{key} = {swept(value)}" for key, value in values.items())


def point_labels(sweep: Data) -> list[str]:
    """One for each point, or none."""
    return [str(label) for label in sweep["scenario"]["sweep"].get("label", ())]


def percent(share: float, digits: int = 4) -> str:
    return f"{float(f'{100 * share:.{digits}g}'):g}%"  # the format alone would write 100 as 1e+02


def confidence(scenario: Data) -> str:
    return percent(scenario["audit"]["confidence"], 6)


def mechanism(scenario: Data) -> str:
    return str(scenario["mechanism"].get("label") or rules(scenario["mechanism"]))


def in_full(parts: Data) -> str:
    return f"{parts['label']} ({rules(parts)})" if "label" in parts else rules(parts)


def rules(parts: Data) -> str:
    rule = parts["allocation"]
    if rule["name"] == "program":
        options = {key: value for key, value in rule.items() if key not in ("command", "folder")}
        rule = options | {"name": " ".join(PurePath(word).name for word in rule["command"])}
    amounts = (key for key in MARKET_FEATURES if isinstance(parts.get(key), int | float))
    keys = "".join(f" and a {key} of {brief(parts[key])}" for key in amounts)
    payment = "its own prices" if parts["payment"]["name"] == "own_price" else part(parts["payment"])
    return f"{part(rule)} with {payment}{keys}" + ", ties by lot" * (parts.get("ties") == "random")


def swept_mechanisms(sweep: Data) -> str:
    """A sweep's mechanisms, each without what the sweep varies of it."""
    kinds: dict[tuple[Any, ...], Data] = {}
    for own in (each["scenario"]["mechanism"] for each in results(sweep)):
        rule = own["allocation"]
        key = own.get("label"), rule["name"], str(rule.get("command")), own["payment"]["name"]
        kinds[key] = _shared(kinds.get(key, own), own)
    return listed([in_full(each) for each in kinds.values()], 4)


def _shared(one: Data, other: Data) -> Data:
    both = ((key, value, other[key]) for key, value in one.items() if key in other)
    return {
        key: ours if ours == theirs else _shared(ours, theirs)
        for key, ours, theirs in both
        if ours == theirs or (isinstance(ours, dict) and isinstance(theirs, dict))
    }


def setting(scenario: Data) -> str:
    size = counted(len(scenario["agents"]), "agent"), counted(scenario["rounds"], "round")
    repeated = f", per auction over {scenario['auctions']:,}" if "auctions" in scenario else ""
    return f"{in_full(scenario['mechanism'])}: {', '.join((scenario['market'], *size))}{repeated}"


def type_word(scenario: Data) -> str:
    return "value" if scenario["market"] == "ads" else "cost"


def agent_of(scenario: Data, name: str) -> Data:
    return next(agent for agent in scenario["agents"] if agent["name"] == name)  # type: ignore[no-any-return]


def has_target(scenario: Data, name: str) -> bool:
    return agent_of(scenario, name).get("objective") == "value"


def tells_strategy(scenario: Data, name: str) -> bool:
    """Whether the agent's lie is what it tells its own strategy."""
    strategy = agent_of(scenario, name)["strategy"]["name"]
    is_kept = scenario["audit"].get("keep_strategy", strategy in STRATEGIES and STRATEGIES[strategy].is_kept)
    return bool(is_kept) and strategy != "truthful"


def unit_word(scenario: Data) -> str:
    """What a price is for."""
    return {"ads": "click", "crowd": "task", "grid": "unit"}[scenario["market"]]


def amount_word(scenario: Data) -> str:
    if scenario["audit"]["monotone_in"] == "allocations":
        return "allocations"
    return {"ads": "clicks", "crowd": "tasks", "grid": "units of load"}[scenario["market"]]


def scope(verdict: Data) -> str:
    covered = verdict["scope"]
    parts = [counted(covered[key], noun) for key, noun in COVERED.items() if key in covered]
    parts[-1] += f" by {covered['indexing']}"
    parts += [{"any": "any true type", "stated": "the stated types"}.get(covered.get("types"), "")]
    counts = ((key, counted(covered[key], noun)) for key, noun in FURTHER.items() if covered.get(key))
    parts += ["up to " * (key == "most_samples") + count for key, count in counts]
    parts += [note.format_map(covered) for key, note in SCOPE_NOTES.items() if covered.get(key)]
    return ", ".join(filter(None, parts))


def finding(name: str, verdict: Data) -> str:
    """What was found or, where nothing was, how much could still hide."""
    found, covered = verdict["finding"], verdict["scope"]
    violation = subject(name).violation
    if verdict["status"] == "not_applicable":
        return str(covered["reason"])
    if verdict["status"] == "undecided":
        return str(verdict["to_decide"]["reason"])
    if found is None:
        sure = f"with {percent(covered.get('confidence', 0), 6)} confidence"
        if verdict["bound"] is not None:
            tried = "lie" if "lies" in covered else "bid"
            return f"{sure}, no {tried} tried has a mean {violation.noun} above {figure(verdict['bound'])}"
        if "share_bound" in covered:
            shown = {"gain": "the bids tried pay", "loss": "the truth loses"}
            what = shown.get(violation.noun, "the bids tried show a drop")
            return f"{sure}, {what} on at most {percent(covered['share_bound'], 2)} of realizations"
        return ""
    if "detail" in found:
        return str(found["detail"])
    what = violation.sentence(found, size(name, verdict), covered)
    where = "on average" if found["on_average"] else "on one realization"
    where = "as that round is expected after one history" if found.get("round") else where
    if found["samples"]:
        where += ", averaged over the coins" * (not found["on_average"])
        where += f" (at least {figure(found['lower'])}, from {counted(found['samples'], 'fresh sample')})"
    return f"{what} {where}" + ", at a true type that the scenario does not state" * (not found["stated"])


def in_words(found: Data) -> str:
    """The lie of a finding or a replay. An exact policy's own description says only that it is the best."""
    policy = found["policy"]
    if not policy or not (rounds := [row["round"] for row in policy["rounds"] if row["lies"]]):
        return str(found["lie"])
    actions = {row["action"] for row in policy["table"] or ()}
    what = {"bid": "changes its bid", "report": "misreports its reward"}[policy["of"]]
    if len(actions) == 1:
        what = f"{policy['of']}s {brief(*actions)}"
    what += f" in round{'s' * (len(rounds) > 1)} {listed(list(map(str, rounds)))}"
    if all(row["lies"] in (0, 1) for row in policy["rounds"]):
        return what
    if len(policy["table"] or ()) == 1:
        return f'{what} after the winners and rewards "{policy["table"][0]["after"]}"'
    return f"{what} after certain winners and rewards"


def best_lie(name: str, verdict: Data) -> str:
    """The lie that came nearest to a violation, with its estimate."""
    size = f"an estimated {estimate({'mean': verdict['gain'], 'stderr': verdict['stderr']})}"
    where = "on average" if verdict["best_lie"]["on_average"] else "on one realization, over the coins"
    return f"{subject(name).violation.sentence(verdict['best_lie'], size, verdict['scope'])} {where}"


def size(name: str, verdict: Data) -> str:
    """A violation's. It is a lower bound if it is the largest on some realizations, and not on all."""
    is_of_some = not (subject(name).on_average or verdict["finding"]["samples"])
    return "at least " * (is_of_some and "confidence" in verdict["scope"]) + figure(verdict["gain"])


def against_truth(gain: float, utility: float, whose: str = "the truthful utility") -> str:
    """A gain in proportion. A share of nothing, or of a loss, would mean nothing."""
    if utility <= 1e-9 * gain:
        return f"Beside that, {whose} is {figure(round(utility, 9) + 0.0)}."
    ratio = gain / utility
    share = f"{100 * ratio:.3g}% of" if ratio < 2 else f"{_two_digits(ratio)} times"
    return f"The gain is {share} {whose}, which is {figure(utility)}."
