"""What follows from an audit's answer: where it looked, the money at stake, the cause, and the next step."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from truthlab.report import sentences
from truthlab.report.blocks import Block, Code, Sentence
from truthlab.report.sentences import Data, brief, counted, estimate, figure, listed, percent


class Invocation(NamedTuple):
    """How a command can get at the job's scenario and its files. By default it is run beside those."""

    scenario: Sequence[str] = ("result.json",)  # with any settings
    out: str | None = "."


BESIDE_THE_FILES = Invocation()
RESAMPLING = (
    "The payment resampling replaces the prices. Each unit costs the bid, and with a chance mu an agent's "
    "bid is worsened and it gets a rebate. A lower mechanism.payment.mu costs less, and varies more."
)


def searched(result: Data) -> Iterator[Block]:
    if not (worst := result.get("worst")):
        return
    scenario, word = worst["scenario"], sentences.type_word(worst["scenario"])
    sizes = listed(
        [f"{counted(agents, 'agent')} for {counted(rounds, 'round')}" for agents, rounds in worst["sizes"]]
    )
    share = worst["share_violated"]
    seen = f" A lie was seen to gain in {percent(share, 2)} of those drawn at random." if share else ""
    searched = f"{counted(worst['tried'], 'market')} that were searched, of {sizes}"
    if _violated(result):
        yield Sentence(f"This is the worst of {searched}.{seen}")
    else:
        yield Sentence(f"This market came nearest to letting a lie pay, among {searched}.{seen}")
    numbers = (
        f"{agent['name']} has "
        + listed(
            [
                f"a {key} of {brief(agent[key])}"
                for key in (word, "rate", "budget")
                if isinstance(agent.get(key), float)
            ]
        )
        for agent in scenario["agents"][:4]
    )
    yield Sentence(f"In it, {'; '.join(numbers)}{'; and so on' * (len(scenario['agents']) > 4)}.")
    if worst["failed"]:
        lost = (
            f"The mechanism failed on {counted(worst['failed'], 'market')}, which the answer says nothing of"
        )
        yield Sentence(f"{lost}. The first failure: {worst['failure']}.", "warning")


def stakes(result: Data) -> Iterator[Block]:
    liars = [agent for agent in result["agents"] if agent.get("best_lie")]
    if not liars:
        return
    verdict = result["verdicts"].get("stochastic_ic") or {}
    named = (verdict.get("finding") or {}).get("agent")
    liar = max(liars, key=lambda agent: (agent["name"] == named, agent["best_lie"]["gain"]["mean"]))
    lie, spend, spends = liar["best_lie"], liar["spend"], result["spend"]
    verb = "spends" if result["scenario"]["market"] == "ads" else "is paid"
    size = (
        f"{percent(lie['gain']['mean'] / spend, 3)} of the {figure(spend)} that it {verb}"
        if spend > 0
        else ""
    )
    size = size or f"{figure(lie['gain']['mean'])}, and it {verb} nothing"
    changes = " and ".join(f"{key} by {estimate(lie[f'{key}_change'])}" for key in ("revenue", "welfare"))
    yield Sentence(
        f"The gain of {liar['name']} is {size} when it tells the truth. Its lie changes {changes}."
    )
    examined = counted(sum(agent["truthful_utility"] is not None for agent in result["agents"]), "agent")
    count = f"{len(liars):,} of the {examined} examined {'gains' if len(liars) == 1 else 'gain'}"
    share = (
        f" The agents examined make up {percent(spends['examined'] / spends['total'], 3)} of all spend."
        if spends["total"]
        else ""
    )
    yield Sentence(f"Lying alone, {count}.{share}")


def cause(result: Data) -> Iterator[Block]:
    verdict = next((each for each in result["verdicts"].values() if each.get("cause")), None)
    if verdict and verdict["cause"] == "price":
        yield Sentence(f"The cause is the price. {_wrong_price(verdict['one_round'], result['scenario'])}")
    elif verdict and any(each["finding"]["on_average"] for each in _violated(result).values()):
        later = "the estimates" + ", or what is left of rivals' budgets" * _has_budgets(result["scenario"])
        alone = "No bid was found to gain within one round, so each round alone looks truthful"
        yield Sentence(
            f"The cause is the dynamics. {alone}. The gain comes from what a bid changes later: {later}."
        )
    elif verdict:
        yield Sentence(
            "No bid was found to gain within one round, so each round alone looks truthful on average."
        )


def next_step(result: Data, invocation: Invocation) -> Iterator[Block]:
    violated = _violated(result)
    if not violated:
        return
    name = min(
        violated, key=lambda name: (not violated[name]["finding"]["on_average"], name != "stochastic_ic")
    )
    replay = [*invocation.scenario, "--of", name]
    if invocation.out:
        replay = [PurePath(invocation.out, f"witness-{name}.toml").as_posix()]
    where = ", in the folder of the saved result" * (invocation is BESIDE_THE_FILES)
    yield Sentence(f"Next{where}, see that lie round by round:")
    yield Code(shlex.join(["truthlab", "replay", *replay]))
    if (cures := result.get("cures")) and name in ("stochastic_ic", "dynamic_ic"):
        ((key, values),) = cures.items()
        settings = [f"sweep.{key}={_inline(values)}", "audit.properties=stochastic_ic"]
        settings += ["audit.steps=0"] * bool(result["scenario"]["audit"].get("steps"))
        known = [each if isinstance(each, str) else each["allocation"]["name"] for each in values[1:]]
        scenario, there = invocation.scenario, " in this market" * ("worst" in result)
        if there and invocation.out:
            scenario = [PurePath(invocation.out, "worst.toml").as_posix()]
        elif there:
            settings = [*_pinned(result["worst"]["scenario"]), *settings]
        yield Sentence(f"Then see whether {' or '.join(known)} cures it{there}, and at what price:")
        options = [word for each in settings for word in ("--set", each)]
        yield Code(shlex.join(["truthlab", "audit", *scenario, *options]))
        if "resampling" in known:
            yield Sentence(RESAMPLING, "aside")
    if not invocation.out:
        yield Sentence("With --out DIR, the replay needs no second audit.", "aside")


def _pinned(market: Data) -> list[str]:
    """The settings that turn a search into the market that it found."""
    agents = [{k: v for k, v in each.items() if v != {"name": "truthful"}} for each in market["agents"]]
    audit = {"market": "stated"} | {key: market["audit"][key] for key in ("agents", "types")}
    pinned = {"rounds": market["rounds"], "agents": agents} | {f"audit.{k}": v for k, v in audit.items()}
    return [f"{key}={_inline(value)}" for key, value in pinned.items()]


def _violated(result: Data) -> dict[str, Data]:
    verdicts = result["verdicts"].items()
    return {
        name: each for name, each in verdicts if each["status"] == "violated" and sentences.is_of_lies(name)
    }


def _wrong_price(found: Data, scenario: Data) -> str:
    agent, unit, buys = found["agent"], sentences.unit_word(scenario), scenario["market"] == "ads"
    lie = f"{brief(found['bid'], found['type'])} in that round alone gains it {figure(found['gain'])}"
    lie += ", since a lower slot is so much cheaper" * bool(found.get("drops_down"))
    if found["price"] is None:
        return f"In round {found['round']:,}, for {agent}, bidding {lie}."
    when = f"In round {found['round']:,}, at a bid of {brief(found['winning_bid'])}"
    price = f"{'is charged' if buys else 'is paid'} {figure(found['price'])} for each {unit}"
    critical = f"the {'lowest' if buys else 'highest'} bid that would have won the same"
    return f"{when}, {agent} {price}, and {critical} is {found['critical_bid']:g}. Bidding {lie}."


def _has_budgets(scenario: Data) -> bool:
    return any("budget" in agent for agent in scenario["agents"])


def _inline(value: Any) -> str:
    """As TOML on one line, which `--set` takes."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={_inline(each)}" for key, each in value.items()) + "}"
    return (
        f"[{','.join(map(_inline, value))}]"
        if isinstance(value, list)
        else json.dumps(value, ensure_ascii=False)
    )
