"""Gathers the surveys, follows their leads, and gives a verdict on each property."""

from typing import Any

import numpy as np

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import confirm, search, surveys, witness
from truthlab.analysis.audit.leads import (
    EX_POST,
    EX_POST_IR,
    MONOTONE,
    ON_AVERAGE,
    Lead,
    Survey,
    strongest,
)
from truthlab.analysis.audit.shrink import shrink, tidy
from truthlab.analysis.audit.structure import probe_structure
from truthlab.analysis.statistics import number
from truthlab.markets.portable import Floats
from truthlab.markets.streams import Purpose, generator
from truthlab.model import pieces
from truthlab.model.player import Player
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario
from truthlab.scenarios.schema import PROPERTIES


def audit(player: Player) -> dict[str, Any]:
    scenario = player.scenario
    structure = probe_structure(player)
    inquiry = Inquiry(player)
    claims = scenario.mechanism.claims(scenario.terms)
    verdicts = {
        name: inquiry.verdict(name) for name in track(PROPERTIES, "Judging", len(PROPERTIES))
    }
    # The claims join only now, so that no verdict can depend on them.
    verdicts = {name: verdict | {"claim": claims[name]} for name, verdict in verdicts.items()}
    own = list(zip(scenario.deviators, inquiry.surveys, strict=False))
    return {
        "verdicts": verdicts | structure.verdicts,
        "agents": [
            {
                "name": scenario.names[agent],
                "type": number(scenario.types[agent]),
                "truthful_utility": number(found.truthful_utility),
            }
            for agent, found in own
        ],
        "gains": [row for agent, found in own for row in _rows(scenario.names[agent], found.curve)],
        "steps": [row for agent, found in own for row in _rows(scenario.names[agent], found.steps)],
        "influential_rounds": structure.influential_rounds,
    }


class Inquiry:
    def __init__(self, player: Player) -> None:
        self.player, self.scenario = player, player.scenario
        scenario, options = self.scenario, self.scenario.spec.audit
        seats = [(each, agent) for each in _profiles(scenario) for agent in scenario.deviators]
        self.surveys: list[Survey] = [
            surveys.survey(player.of(profile), agent)
            for profile, agent in track(seats, "Surveying bids", len(seats))
        ]
        self.leads = [lead for found in self.surveys for lead in found.leads]
        self.coins = any(scenario.tosses_coins(agent) for agent in scenario.deviators)
        self.exhaustive = all(surveys.is_exhaustive(scenario, a) for a in scenario.deviators)
        self.sampled = scenario.table is None and options.method == "sample"
        self.searched = 0
        self._tested: dict[str, list[Lead]] = {}
        if open_questions := tuple(name for name in EX_POST if not self._proof(name)):
            self._search(open_questions)

    def verdict(self, name: str) -> dict[str, Any]:
        scenario = self.scenario
        verdict = dict.fromkeys(
            ("status", "gain", "bound", "scope", "witness", "smallest", "finding")
        )
        if name not in EX_POST and scenario.table is not None:
            return verdict | {"status": "not_applicable", "scope": self._scope(name, None)}

        proof = self._proof(name) or self._confirmed(name)
        if proof is None and name in ON_AVERAGE and scenario.table is None:
            # What fails on average fails on some realization, whether or not one was pinned down.
            proof = self._proof(ON_AVERAGE[name]) or self._confirmed(ON_AVERAGE[name])
        bound = max((s.bounds[name] for s in self.surveys if name in s.bounds), default=None)
        verdict["scope"] = self._scope(name, proof)
        if proof is None:
            # A suspect's own estimate is inflated by its having been picked, so it yields to a fresh one.
            picked = self.coins and name in ON_AVERAGE and scenario.table is None
            largest = strongest(self._tested.get(name, []) if picked else self.leads, name)
            gain = largest and (
                0.0 if abs(largest.gain) <= largest.case.tolerance else largest.gain
            )
            status = "verified" if self._covers_all(name) else "not_found"
            return verdict | {"status": status, "gain": number(gain), "bound": number(bound)}

        on_one_table = proof.case.realization is not None
        if (
            on_one_table
            and proof.stderr is None
            and name != EX_POST_IR
            and bid_choice.is_open(scenario)
        ):
            proof = tidy(self.player, proof)
        if on_one_table:
            small = shrink(self.player, proof)
            verdict["smallest"] = witness.write(self.player, small).to_dict()
        return verdict | {
            "status": "violated",
            "gain": number(proof.gain),
            "bound": number(None if bound is None else max(bound, proof.gain)),
            "witness": witness.write(self.player, proof).to_dict(),
            "finding": _finding(proof),
        }

    def _proof(self, name: str) -> Lead | None:
        return strongest(
            [lead for lead in self.leads if lead.stderr is None and lead.convicts], name
        )

    def _confirmed(self, name: str) -> Lead | None:
        if name not in self._tested:
            suspects = [x for x in self.leads if x.case.name == name and x.stderr is not None]
            self._tested[name] = confirm.confirm(self.player, suspects)
        return strongest([lead for lead in self._tested[name] if lead.convicts], name)

    def _search(self, names: tuple[str, ...]) -> None:
        scenario, options = self.scenario, self.scenario.spec.audit
        candidates = search.budget(scenario)
        if not (candidates and (self.sampled or options.profiles)):
            return
        self.searched = candidates * len(scenario.deviators)
        rng = generator(scenario.spec.seed, Purpose.SEARCH)
        table = scenario.table
        if table is None:
            table = scenario.rewards.table(
                int(self.player.draws(Purpose.PLAY, 0, 1).realizations[0])
            )
        for agent in track(scenario.deviators, "Searching", len(scenario.deviators)):
            lies = None if bid_choice.is_open(scenario) else bid_choice.first_bids(scenario, agent)
            freedom = search.Freedom(scenario.table is None, lies, options.profiles > 0)
            hints = search.Search(self.player, agent, freedom, rng, table).run(names, candidates)
            self.leads += surveys.weigh(self.player, [hint for hint in hints if hint.convicts])

    def _covers_all(self, name: str) -> bool:
        scenario = self.scenario
        if scenario.spec.audit.bids != "all" or name == EX_POST_IR:
            return self.exhaustive
        ends_suffice = name in MONOTONE or scenario.mechanism.payment.linear_in_bid
        return self.exhaustive and pieces.is_exact(scenario) and ends_suffice

    def _scope(self, name: str, proof: Lead | None) -> dict[str, Any]:
        scenario, options = self.scenario, self.scenario.spec.audit
        fixed, count = scenario.table is not None, scenario.spec.realizations
        bids: int | str = max(len(set(found.curve["bid"].tolist())) for found in self.surveys)
        if options.bids == "all" and (name in EX_POST or self.exhaustive or fixed):
            bids = "all" if pieces.is_exact(scenario) else "bisected"
        scope: dict[str, Any] = {
            "agents": len(scenario.deviators),
            "profiles": options.profiles + 1,
            "bids": 1 if name == EX_POST_IR else bids,
            "realizations": 1 if fixed else "all" if self.exhaustive else count,
            "indexing": scenario.spec.rewards.indexing,
        }
        if name in MONOTONE:
            scope["monotone_in"] = options.monotone_in
        if self.coins:
            scope["coin_draws"] = count
        if name in EX_POST and self.searched:
            scope["searched"] = self.searched
        if name == MONOTONE[0] and (frozen := sum(found.frozen_draws for found in self.surveys)):
            scope["frozen_draws"] = frozen
            scope["monotone_draws"] = sum(found.monotone_draws for found in self.surveys)
        if tested := self._tested.get(name):
            scope["fresh_samples"] = sum(lead.samples for lead in tested)
        if not self.exhaustive:
            scope["confidence"] = options.confidence
            guessed = any(each.approximate for each in (*self.surveys, *self._tested.get(name, ())))
            scope["approximate"] = (
                guessed and name != EX_POST_IR and (name not in EX_POST or self.coins)
            )
        if proof is None and name in EX_POST and self.sampled and not self.coins:
            # Were the share any larger, so many realizations without a breach would be a fluke.
            chance = (1 - options.confidence) / (options.profiles + 1)
            scope["share_bound"] = 1 - chance ** (1 / count)
        return scope


def _profiles(scenario: Scenario) -> list[Scenario]:
    market, rng = scenario.market, generator(scenario.spec.seed, Purpose.PROFILES)
    drawn = rng.uniform(market.lo, market.hi, (scenario.spec.audit.profiles, len(scenario.types)))
    return [scenario, *map(scenario.with_types, drawn)]


def _finding(lead: Lead) -> dict[str, Any]:
    case = lead.case
    return {
        "agent": case.scenario.names[case.agent],
        "type": number(case.scenario.types[case.agent]),
        "bid": number(case.other),
        "against": number(case.base),
        "on_average": case.realization is None,
        "samples": lead.samples or None,
        "lower": number(lead.lower),
        "upper": number(lead.upper),
    }


def _rows(agent: str, curve: dict[str, Floats] | None) -> list[dict[str, Any]]:
    if curve is None:
        return []
    values = np.column_stack(list(curve.values())) + 0.0
    cells = np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
    return [{"agent": agent, **dict(zip(curve, row, strict=True))} for row in cells]
