"""What a `BidAudit` found of one property, as a verdict with its scope and witnesses."""

from dataclasses import replace
from typing import Any

from truthlab.analysis.audit import search, trust, witness
from truthlab.analysis.audit.bid_audit import BidAudit
from truthlab.analysis.audit.deciding import to_decide
from truthlab.analysis.audit.evidence import (
    EX_POST,
    EX_POST_IR,
    EX_POST_MONOTONE,
    INCENTIVES,
    MONOTONE,
    STOCHASTIC_IC,
)
from truthlab.analysis.audit.shrink import shrink, tidy
from truthlab.analysis.racing import AMOUNT, UTILITY, all_within
from truthlab.analysis.verdict import NOT_APPLICABLE, VERIFIED, VIOLATED, Verdict
from truthlab.engines import pieces


def judge(audit: BidAudit, name: str) -> Verdict:
    if not audit.applies(name):
        return Verdict(NOT_APPLICABLE, _scope(audit, name, clean=False) | {"reason": trust.FIXED})
    runner, scenario, proof, bound = audit.runner, audit.scenario, audit.proof(name), audit.bound(name)
    best = proof or audit.best(name)
    scope, within = _scope(audit, name, clean=proof is None), _within(audit, name)
    races = [race for found in audit.surveys for race in found.races] if name == STOCHASTIC_IC else []
    advice = to_decide(scenario, races, best, within)
    merged = trust.MERGED if any(found.assumed_state for found in audit.surveys) else None
    status, more = trust.conclusion(runner, audit.covers_all(name), merged)
    within = None if within and audit.exhaustive and status != VERIFIED else within
    if proof is None:
        verdict = Verdict(status, scope | more, bound=bound, within_tolerance=within, to_decide=advice)
        if best is None:
            return verdict
        return replace(
            verdict, gain=best.gain, stderr=best.stderr, best_lie=best.facts() if best.samples else None
        )

    smallest = None
    if proof.case.realization is not None:
        if proof.stderr is None and scenario.spec.audit.bids == "all":
            proof = tidy(runner, proof)
        if small := shrink(runner, proof):
            smallest = witness.with_origin(witness.write(runner, small), scenario, proof)
    return Verdict(
        VIOLATED,
        scope,
        proof.gain,
        proof.stderr,
        None if bound is None else max(bound, proof.gain),
        within,
        witness.write(runner, proof),
        smallest,
        proof.facts(),
        to_decide=advice,
    )


def _within(audit: BidAudit, name: str) -> bool | None:
    scenario = audit.scenario
    if scenario.spec.audit.tolerance is None or name in EX_POST:
        return None
    answers = [found.within[name] for found in audit.surveys]
    for suspect in audit.tested.get(name, []):
        case, found = suspect.case, audit.survey_of(suspect.case)
        # With every bid, a suspect may be one that no race measured, and then its own limits speak.
        if found.races and case.other not in found.curve["bid"]:
            least, most = found.races[0].tolerance(scenario, UTILITY if name == STOCHASTIC_IC else AMOUNT)
            answers.append(False if (suspect.lower or 0) > most else (suspect.upper or 0) <= least or None)
    return all_within(answers)


def _scope(audit: BidAudit, name: str, clean: bool) -> dict[str, Any]:
    scenario, options, surveys = audit.scenario, audit.scenario.spec.audit, audit.surveys
    fixed, count = scenario.table is not None, scenario.spec.realizations
    tested = audit.tested.get(name, [])
    # A statistical verdict on coins or on average speaks for the bids of the table alone.
    statistical = name != EX_POST_IR and not audit.exhaustive and (audit.coins or name not in EX_POST)
    bids: int | str = max(len(set(found.curve["bid"].tolist())) for found in surveys)
    if options.bids == "all" and not statistical:
        bids = "all" if pieces.is_exact(scenario) else "bisected"
    scope: dict[str, Any] = {
        "agents": len(scenario.deviators),
        "profiles": options.profiles + 1,
        "bids": 1 if name == EX_POST_IR else bids,
        "realizations": 1 if fixed else "all" if audit.exhaustive else count,
        "indexing": scenario.spec.rewards.indexing,
        **trust.setting(scenario),
    }
    if name in INCENTIVES and scenario.mechanism.rule.takes_capacities:
        scope["capacities"] = max(len(set(found.curve["capacity"].tolist())) for found in surveys)
    if name in MONOTONE:
        scope["monotone_in"] = options.monotone_in
    if audit.coins:
        scope["coin_draws"] = count
    if name in audit.searched:
        scope["searched"] = search.budget(scenario) * len(scenario.deviators)
    if name == EX_POST_MONOTONE and (frozen := sum(found.frozen_draws for found in surveys)):
        scope |= {"frozen_draws": frozen, "monotone_draws": sum(found.monotone_draws for found in surveys)}
    most = max((int(race.counts.max()) for found in surveys for race in found.races), default=0)
    if name not in EX_POST and most > count:
        scope["most_samples"] = most
    if tested or statistical:
        scope["fresh_samples"] = sum(each.samples for each in tested)
    if not audit.exhaustive:
        guessed = any(found.approximate for found in surveys) or any(each.approximate for each in tested)
        scope |= {"confidence": options.confidence, "approximate": statistical and guessed}
    if clean and name in EX_POST and audit.sampled and not audit.coins:
        # Were the share any larger, so many realizations without a breach would be a fluke.
        scope["share_bound"] = 1 - ((1 - options.confidence) / (options.profiles + 1)) ** (1 / count)
    return scope
