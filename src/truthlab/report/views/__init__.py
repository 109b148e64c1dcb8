"""What each kind of result says, answer first. The terminal, the report and notebooks all show this."""

from collections.abc import Callable, Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Sentence
from truthlab.report.sentences import Data
from truthlab.report.views import audit, notes, regret, replay, run, screening, strategic, sweep
from truthlab.report.views.decision import BESIDE_THE_FILES, Invocation

VIEWS: dict[str, Callable[[Data], Iterator[Block]]] = {
    "run": run.view,
    "regret": regret.view,
    "compare": strategic.comparison,
    "game": strategic.game,
    "screen": screening.view,
    "replay": replay.view,
    "sweep": sweep.view,
}


def view(result: Data, invocation: Invocation = BESIDE_THE_FILES) -> list[Block]:
    kind, result = sentences.kind(result), sentences.audited(result)
    blocks = list(audit.view(result, invocation) if kind == "audit" else VIEWS[kind](result))
    read = list(notes.data_read(result))
    if any(isinstance(block, Sentence) and block.tone == "warning" for block in read):
        end = next(place for place, block in enumerate(blocks) if not isinstance(block, Sentence))
        blocks.insert(end, Sentence('Read this with the warnings under "What was read".', "warning"))
    return blocks + read


def title(result: Data) -> str:
    kind, scenario = sentences.kind(result), sentences.audited(result)["scenario"]
    if kind == "sweep":
        points = sentences.counted(len(result["sweep"]["points"]), "point")
        keys = sentences.listed(result["sweep"]["keys"])
        return f"{sentences.swept_mechanisms(result)}: a sweep of {points} over {keys}"
    if kind == "regret":
        agents = sentences.counted(len(scenario["agents"]), "agent")
        return f"Regret against the horizon: {scenario['market']}, {agents}"
    return screening.setting(result) if kind == "screen" else sentences.setting(scenario)
