"""What a report adds for a reader who has nothing else: the witness, and how to get it all again."""

from collections.abc import Iterator

import numpy as np

from truthlab.report import sentences
from truthlab.report.blocks import Block, Code, Heading, Sentence
from truthlab.report.sentences import Data
from truthlab.report.views.replay import Replay, headline
from truthlab.report.witness_files import as_toml, scenario_toml

LONGEST_SCENARIO = 200_000  # characters
WORDS = {
    "Realization": "one draw of every agent's rewards. By round, an agent's k-th is what it would get in "
    "round k; by pull, what it gets the k-th time that it wins.",
    "Ex post": "on every realization, and not only on average over them.",
    "Coins": "the mechanism's and the strategies' own random draws. Truth and lie get the same ones.",
    "Profile": "one list of all agents' values or costs.",
    "Fresh sample": "a play that had no part in choosing the lie that it measures.",
    "Claim": "what the literature says of the mechanism, if anything. The audit never reads it.",
    "Verdict": "violated, if a case was found that breaks the property; verified, if every case within the "
    "scope was played and none does; not_found, if samples show no gain that matters, which is no proof; and "
    "otherwise undecided.",
}


def witnessed(result: Data) -> str | None:
    """The property whose witness a report shows: the first with a smallest form, or else with any."""
    verdicts = result.get("verdicts", {})
    return next((name for key in ("smallest", "witness") for name in verdicts if verdicts[name][key]), None)


def view(result: Data, replayed: Data | None) -> Iterator[Block]:
    if name := witnessed(result):
        yield from _witness(result, name, replayed)
    if result["verb"] == "audit":
        yield Heading("Words")
        yield from (Sentence(f"{word}: {meaning}", "aside") for word, meaning in WORDS.items())
    yield from _reproduction(result)


def _witness(result: Data, name: str, replayed: Data | None) -> Iterator[Block]:
    verdict = result["verdicts"][name]
    scenario, suffix = (verdict["smallest"], "-smallest") if verdict["smallest"] else (verdict["witness"], "")
    yield Heading(f"{'The smallest witness found' if suffix else 'A witness'} against {name}")
    average = result["verdicts"].get("stochastic_ic", {}).get("finding")
    if name == "ex_post_ic" and average and _story(average) != _story(verdict["finding"]):
        other = f"The lie that pays on average is {_story(average)}, and is in witness-stochastic_ic.toml."
        yield Sentence(f"This example is {_story(verdict['finding'])}. {other}", "warning")
    if replayed:
        yield from smallest(replayed)
        yield Heading("The witness as a file")
    file, text = f"witness-{name}{suffix}.toml", as_toml(scenario)
    fits = len(text) <= LONGEST_SCENARIO
    saved = f"Save the text below as {file}" if fits else f"Take {file} from the results"
    yield Sentence(f"{saved}, and play it round by round with:")
    yield Code(f"truthlab replay {file}")
    yield from [Code(text)] * fits


def _story(found: Data) -> str:
    kind = {1: "an overbid", -1: "an underbid"}.get(np.sign(found["bid"] - found["type"]), "a false capacity")
    return f"{kind} by {found['agent']}"


def smallest(replayed: Data) -> Iterator[Block]:
    yield Sentence(headline(replayed), "caption")
    yield Sentence(f"The market is {sentences.setting(replayed['scenario'])}.")
    yield from Replay(replayed).blocks()


def _reproduction(result: Data) -> Iterator[Block]:
    verb, text = result["verb"], scenario_toml(result["scenario"])
    files = "Any plug-ins and data files that it names have to be in place."
    yield Heading("How to reproduce this")
    if len(text) <= LONGEST_SCENARIO:
        yield Sentence(f"Save the scenario below as scenario.toml, and run this. {files}")
        yield Code(f"truthlab {verb} scenario.toml --out again")
        yield Code(text)
    else:
        yield Sentence(f"The scenario is too long to show, so run this beside the saved result. {files}")
        yield Code(f"truthlab {verb} {'replay' if verb == 'replay' else 'result'}.json --out again")
    versions = ", ".join(f"{name} {version}" for name, version in result["versions"].items())
    yield Sentence(f"Made with {versions}.", "aside")
