"""What a report adds for a reader who has nothing else: the witness, and how to get it all again."""

from collections.abc import Iterator

import tomli_w

from truthlab.report import sentences
from truthlab.report.blocks import Block, Code, Heading, Sentence
from truthlab.report.sentences import Data
from truthlab.report.views import replay
from truthlab.report.witness_files import as_toml

LONGEST_SCENARIO = 200_000  # characters


def witnessed(result: Data) -> str | None:
    """The property whose witness a report shows: the first with a smallest form, or else with any."""
    verdicts = result.get("verdicts", {})
    return next((name for key in ("smallest", "witness") for name in verdicts if verdicts[name][key]), None)


def witness(result: Data, replayed: Data | None) -> Iterator[Block]:
    if (name := witnessed(result)) is None:
        return
    verdict = result["verdicts"][name]
    scenario, suffix = (verdict["smallest"], "-smallest") if verdict["smallest"] else (verdict["witness"], "")
    yield Heading(f"{'The smallest witness found' if suffix else 'A witness'} against {name}")
    if replayed:
        word = sentences.type_word(scenario)
        truth = next(agent[word] for agent in scenario["agents"] if agent["name"] == replayed["agent"])
        yield Sentence(
            f"This is a market of its own ({sentences.setting(scenario)}), whose {word}s and rewards may "
            f"differ from those audited. The true {word} of {replayed['agent']} is {sentences.bid(truth)}."
        )
        yield Sentence(sentences.replayed(replayed))
        yield from replay.rounds(replayed)
    yield Sentence("To play it round by round:")
    yield Code(f"truthlab replay witness-{name}{suffix}.toml")
    yield from _file(f"witness-{name}{suffix}.toml", as_toml(scenario))


def reproduction(result: Data) -> Iterator[Block]:
    scenario, verb = result["scenario"], result["verb"]
    yield Heading("How to reproduce this")
    yield Sentence("Beside the saved result, and any plug-ins and data files that its scenario names:")
    yield Code(f"truthlab {verb} {'replay' if verb == 'replay' else 'result'}.json --out again")
    yield from _file("The scenario in full, to save as a .toml file and use instead", tomli_w.dumps(scenario))
    versions = ", ".join(f"{name} {version}" for name, version in result["versions"].items())
    yield Sentence(f"Made with {versions}.", "aside")


def _file(label: str, text: str) -> Iterator[Code]:
    if len(text) <= LONGEST_SCENARIO:
        yield Code(text, folded_as=label)
