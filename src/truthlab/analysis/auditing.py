"""`audit`: a verdict on each property that the scenario asks for, and the gains behind them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from truthlab.analysis import properties
from truthlab.analysis.audit.bid_audit import BidAudit
from truthlab.analysis.audit.structure import probe_structure
from truthlab.analysis.statistics import number
from truthlab.analysis.verdict import Verdict
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import NOBODY
from truthlab.progress import track
from truthlab.scenarios.schema import PROPERTIES


class Audit:
    """What the properties share. Each part is worked out when the first of them asks."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner.of(runner.scenario.as_one_auction())
        self.scenario = self.runner.scenario
        self.asked = tuple(dict.fromkeys(self.scenario.spec.audit.properties or PROPERTIES))
        self.truthful_utilities: dict[int, float] = {}  # by agent, as some property found them

    @cached_property
    def bids(self) -> BidAudit:
        return BidAudit(self.runner)

    @cached_property
    def structure(self) -> tuple[dict[str, Verdict], list[int] | None]:
        return probe_structure(self.runner)


def audit(runner: Runner) -> dict[str, Any]:
    shared = Audit(runner)
    scenario, influential_rounds = shared.scenario, shared.structure[1]
    names = *shared.asked, *scenario.spec.audit.structure
    verdicts = {name: properties.named(name).judge(shared) for name in track(names, "Judging", len(names))}
    claims = scenario.mechanism.claims(scenario.terms)  # they join only now, so no verdict can depend on them
    of_bids = not set(PROPERTIES).isdisjoint(names)
    own = dict(zip(scenario.deviators, shared.bids.surveys if of_bids else (), strict=False))
    utilities = shared.truthful_utilities | {agent: found.truthful_utility for agent, found in own.items()}
    return {
        "verdicts": {
            name: replace(each, claim=claims.get(name)).to_dict() for name, each in verdicts.items()
        },
        "agents": [
            {
                "name": scenario.names[i],
                "type": number(scenario.types[i]),
                "truthful_utility": number(utilities.get(i)),
            }
            for i in scenario.deviators
        ],
        "gains": [row for i, found in own.items() for row in _rows(scenario.names[i], found.curve)],
        "steps": [row for i, found in own.items() for row in _rows(scenario.names[i], found.steps)],
        "influential_rounds": influential_rounds,
        "only_explored": not any(np.ptp(each.curve["won"]) for each in own.values())
        and _only_explores(shared.runner),
        "outside_assumptions": scenario.outside_assumptions(),
    }


def _only_explores(runner: Runner) -> bool:
    """Whether play never leaves the opening, in which no bid is read."""
    scenario, rule = runner.scenario, runner.scenario.mechanism.rule
    if not (scenario.can_be_replayed() and rule.compiles):
        return getattr(rule, "opening", 0) >= scenario.terms.rounds
    out = runner.play(
        runner.draws(Purpose.PLAY, 0, 1), runner.own_bids(1), runner.request()._replace(log=True)
    )
    return bool((out.winners[..., 0] != NOBODY).all() and out.awards[out.winners != NOBODY][:, 2].all())


def _rows(agent: str, curve: dict[str, Floats] | None) -> list[dict[str, Any]]:
    if curve is None:
        return []
    values = np.column_stack(list(curve.values())) + 0.0
    cells = np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
    rows = [{"agent": agent, **dict(zip(curve, row, strict=True))} for row in cells]
    wholes = curve.keys() & {"capacity", "samples"}
    return [row | {key: row[key] and int(row[key]) for key in wholes} for row in rows]
