"""What each kind of result says, answer first. The terminal, the report and notebooks all show this."""

from collections.abc import Callable, Iterator

from truthlab.report import sentences
from truthlab.report.blocks import Block, Sentence
from truthlab.report.sentences import Data
from truthlab.report.views import audit, notes, regret, replay, run, screening, strategic, sweep

VIEWS: dict[str, Callable[[Data], Iterator[Block]]] = {
    "run": run.view,
    "regret": regret.view,
    "audit": audit.view,
    "compare": strategic.comparison,
    "game": strategic.game,
    "screen": screening.view,
    "replay": replay.view,
    "sweep": sweep.view,
}


def view(result: Data) -> list[Block]:
    blocks, read = list(VIEWS[sentences.kind(result)](result)), list(notes.data_read(result))
    if any(isinstance(block, Sentence) and block.tone == "warning" for block in read):
        end = next(place for place, block in enumerate(blocks) if not isinstance(block, Sentence))
        blocks.insert(end, Sentence('Read this with the warnings under "What was read".', "warning"))
    return blocks + read


def title(result: Data) -> str:
    kind, scenario = sentences.kind(result), result["scenario"]
    if kind == "sweep":
        points = sentences.counted(len(result["sweep"]["points"]), "point")
        keys = sentences.listed(result["sweep"]["keys"])
        return f"{sentences.swept_mechanisms(result)}: a sweep of {points} over {keys}"
    if kind == "regret":
        agents = sentences.counted(len(scenario["agents"]), "agent")
        return f"Regret against the horizon: {scenario['market']}, {agents}"
    return screening.setting(result) if kind == "screen" else sentences.setting(scenario)
