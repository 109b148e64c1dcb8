"""What an audit has found of each property so far, as a verdict with its scope and witnesses."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import steps
from truthlab.analysis.audit import trust, witness
from truthlab.analysis.audit.findings import TIE, Doubt, Finding, best
from truthlab.analysis.audit.question import LEAST_DRAWS, Question
from truthlab.analysis.audit.sequence import Audit
from truthlab.analysis.audit.stakes import BIDS_IGNORED, NOBODY_AWARDED
from truthlab.analysis.properties import BIDS, EX_POST_MONOTONE, Property
from truthlab.analysis.properties.bids import lower_capacities
from truthlab.analysis.properties.policies import shown
from truthlab.analysis.properties.round_ic import PROPERTY as ROUND_IC
from truthlab.analysis.properties.round_ic import overcharge
from truthlab.analysis.rounding import SOLVER_ERROR
from truthlab.analysis.sampling import most_samples
from truthlab.analysis.verdict import NOT_APPLICABLE, NOT_FOUND, UNDECIDED, VIOLATED, Verdict
from truthlab.analysis.violations import DROP, GAIN, LOSS
from truthlab.engines import pieces

QUICK_REPLAY = 2_000  # agents x rounds
MOST_LONGER = 10  # times the limit, that is advised. A few draws foretell too little to ask for more.


def verdict(audit: Audit, subject: Property) -> Verdict:
    if subject in audit.not_applicable:
        return Verdict(NOT_APPLICABLE, basic_scope(audit) | {"reason": audit.not_applicable[subject]})
    questions, found, terms = audit.bearing_on(subject), audit.violation(subject), audit.scenario.terms
    if audit.failed() not in (None, subject.name) and terms.agents * terms.rounds > QUICK_REPLAY:
        found = found if found and found.samples else None  # nobody is waiting for its replay
    alike = [each for each in questions if each.subject.on_average == subject.on_average]
    answers = [each.within_tolerance() for each in alike]
    within = False if False in answers else None if None in answers else True
    doubt = found.doubt if found else _shows_nothing(audit, subject)
    if within and not doubt and (cell := alike[0].leader()) and subject.violation is GAIN:
        doubt = audit.assumptions.of_prices(cell.case)  # an upper end rests on the range too
    result = Verdict(UNDECIDED, _scope(audit, subject))
    if not doubt:
        result = replace(result, bound=_bound(alike), within_tolerance=within)
    if found and not found.doubt:
        result = _violated(audit, subject, found, result)
    else:
        status, more = (UNDECIDED, {}) if doubt else _status(audit, subject)
        result = replace(result, status=status, scope=result.scope | more)
        if leader := found or best(filter(None, map(_leader, alike))):
            if leader.upper is not None and result.bound is not None:  # both hold
                leader = replace(leader, upper=min(leader.upper, max(result.bound, leader.gain)))
            lie = facts(audit, leader) if leader.samples or leader.doubt else None
            result = replace(result, gain=leader.gain, stderr=leader.stderr, best_lie=lie)
    if result.status == UNDECIDED or (alike[0].tolerance and result.within_tolerance is None):
        return replace(result, to_decide=advice(doubt or shortfall(audit, questions)))
    return result


def _violated(audit: Audit, subject: Property, found: Finding, so_far: Verdict) -> Verdict:
    smallest = None
    if subject in audit.smallest:
        small, origin = audit.smallest[subject]
        smallest = witness.with_origin(witness.write(audit.runner, small, subject), origin)
    replay = not (smallest and witness.is_slow_to_replay(audit.scenario))
    as_they_stand = {} if found.case.is_stated else {"stated": _status(audit, subject, stated=True)[0]}
    return replace(
        so_far,
        status=VIOLATED,
        scope=so_far.scope | as_they_stand,
        gain=found.gain,
        stderr=found.stderr,
        bound=so_far.bound and max(so_far.bound, found.gain * found.case.is_stated),
        witness=witness.write(
            audit.runner, found, subject if subject.on_average else found.case.subject, replay
        ),
        smallest=smallest,
        finding=facts(audit, found),
    )


def advice(doubt: Doubt) -> dict[str, Any]:
    """As a verdict's `to_decide`."""
    unset = dict.fromkeys(("tolerance", "max_samples", "seconds"))
    return {"reason": doubt.reason, "cure": doubt.cure, **unset, **dict(doubt.settings)}


def shortfall(audit: Audit, questions: list[Question]) -> Doubt:
    """Why the sampling did not decide."""
    scenario, clock = audit.scenario, steps.current()
    if name := audit.failed():
        return Doubt(f"the audit stopped when {name} failed", "Mend that first, or leave out audit.stop_at.")
    if any(each.ties(curve).any() for each in questions for curve in each.family.curves):
        return TIE
    needs = [each.shortfall() for each in questions]
    samples, work = max((each[0] for each in needs), default=0.0), sum(each[1] for each in needs)
    if not math.isfinite(samples) or samples > 10**8:
        if scenario.spec.audit.tolerance is None:
            cure = 'Set audit.tolerance to a gain that you would not mind, such as "1%".'
            return Doubt("the gain is too small beside its range to prove", cure, (("tolerance", "1%"),))
        return Doubt(
            "no sample can tell the gain from the tolerance", "Set audit.tolerance to a larger amount."
        )
    if not clock.was_cut_short and samples > (allowed := most_samples(scenario)) / 2:
        most = _roughly(max(1.5 * samples, 2 * allowed))
        reason = f"{allowed:,} samples of a lie were too few"
        return Doubt(reason, f"Set audit.max_samples = {most}.", (("max_samples", most),))
    if not clock.was_cut_short and not work:
        return Doubt("the bids that were played do not stand for all", "Choose audit.bids.")
    limit = steps.time_limit(scenario) or steps.SECONDS
    work = sum(each.shortfall()[1] for each in audit.questions.values())  # all verdicts share the time
    seconds = _roughly(limit * float(np.clip(1 + 2 * work / max(clock.work, 1), 2, MOST_LONGER)))
    reason = f"the audit stopped after {clock.taken:,} steps"
    return Doubt(
        reason, f"Give it more time, with --seconds {seconds} or audit.seconds.", (("seconds", seconds),)
    )


def basic_scope(audit: Audit) -> dict[str, Any]:
    scenario = audit.scenario
    return {"agents": len(scenario.deviators), "realizations": 0, "indexing": scenario.spec.rewards.indexing}


def facts(audit: Audit, found: Finding) -> dict[str, Any]:
    is_own = found.case.is_stated and np.array_equal(found.case.scenario.types, audit.scenario.types)
    more = overcharge(audit.runner_of(found.case.scenario), found) if found.case.subject is ROUND_IC else {}
    return found.facts() | more | {"policy": shown(audit.runner, found.case), "own_profile": bool(is_own)}


def _roughly(number: float) -> int:
    return math.ceil(float(f"{number:.2g}"))


def _status(audit: Audit, subject: Property, stated: bool = False) -> tuple[str, dict[str, Any]]:
    """Of a property with no violation, or none at the `stated` types, and what that adds to its scope."""
    family = audit.families[subject.family]
    is_vacuous = not (family.has_seen_a_change() or audit.stakes.bids_matter is not None)
    if is_vacuous or not all(each.is_cleared(stated) for each in audit.bearing_on(subject)):
        return UNDECIDED, {}
    if family.curves or not all(each.is_complete for each in family.solutions):
        return NOT_FOUND, {}
    doubts = (each.unverified for each in family.solutions if each.unverified)
    # A loss at the stated type needs no other bid.
    is_of_one_bid = subject.violation is LOSS and (stated or not audit.scenario.audits_any_type)
    return trust.conclusion(
        audit.runner, True, next((each for each in doubts if each == trust.MERGED or not is_of_one_bid), None)
    )


def _shows_nothing(audit: Audit, subject: Property) -> Doubt | None:
    if (solutions := audit.families[subject.family].solutions) and all(each.is_vacuous for each in solutions):
        return BIDS_IGNORED
    if audit.stakes.bids_matter is not False or audit.families[subject.family].has_seen_a_change():
        return None
    if audit.stakes.any_award:
        return BIDS_IGNORED if subject.family.turns_on_bids else None
    return NOBODY_AWARDED


def _leader(question: Question) -> Finding | None:
    """The largest of many means is inflated, so it is given as fresh draws show it, where there are any."""
    if (cell := question.leader()) is None:
        return best(each for each in question.findings() if each.case.is_stated)
    test = question.tests.get(cell)
    return test.found() if test and test.count else cell.curve.finding(cell.at)


def _bound(questions: list[Question]) -> float | None:
    """The largest mean that could still hide at the stated types."""
    uppers = []
    for question in questions:
        for curve in (each for each in question.family.curves if each.realization is question.scenario.table):
            if not curve.counts[own := curve.of(question.subject) & curve.is_stated].all():
                return None
            uppers += curve.intervals(own).upper.tolist()
    return max(0.0, *uppers) if uppers else None


def _scope(audit: Audit, subject: Property) -> dict[str, Any]:
    scenario, options, family = audit.scenario, audit.scenario.spec.audit, subject.family
    own = audit.families[family]
    settings, solutions, curves = own.settings, own.solutions, own.grids
    scope = (
        basic_scope(audit)
        | {"agents": len(own.agents)}
        | family.scope(len(settings), len(own.agents))
        | trust.setting(settings[0][0])
    )
    tosses = any(each.scenario.tosses_coins(each.agent) for each in curves)
    draws = min((int(each.counts[each.is_row].min()) for each in curves), default=0)
    if family is BIDS and subject.violation is not DROP:
        scope["types"] = "any" if scenario.audits_any_type else "stated"
    if curves:
        is_every = options.bids == "all" and family is BIDS and not (tosses or subject.on_average)
        most = max(len({lie.bid for lie in each.asked} if family is BIDS else each.asked) for each in curves)
        scope["bids" if family is BIDS else "lies"] = (
            ("all" if pieces.is_exact(scenario) else "bisected") if is_every else most
        )
        scope |= {
            "realizations": 1 if scenario.table is not None else draws,
            "confidence": options.confidence,
        }
        tests = [test for each in audit.bearing_on(subject) for test in each.tests.values()]
        if tosses or subject.on_average:
            rows = (each.intervals(each.is_row & (each.counts > 0)).approximate.any() for each in curves)
            scope |= {"fresh_samples": sum(test.count for test in tests), "approximate": any(rows)}
        if subject.on_average and (most := max(int(each.counts.max()) for each in curves)) > draws:
            scope["most_samples"] = most
    elif solutions:
        scope["realizations"] = 1 if scenario.table is not None else "all"
        for each in sorted(solutions, key=lambda each: str(each.scope.get("bids")).zfill(9)):
            scope |= each.scope
    if subject.violation is LOSS and not scenario.audits_any_type:
        scope["bids"] = 1
    if subject.violation is GAIN and family is BIDS and scenario.mechanism.rule.takes_capacities:
        scope["capacities"] = 1 + max(len(lower_capacities(scenario, each)) for each in scenario.deviators)
    if subject.violation is DROP:
        scope["monotone_in"] = options.monotone_in
    elif scenario.mechanism.is_external:
        scope["numerical_error"] = SOLVER_ERROR
    if tosses and family is BIDS:
        scope["coin_draws"] = draws
    if searched := own.searched or audit.ex_post.searched * (not subject.on_average):
        scope["searched"] = searched
    if subject is EX_POST_MONOTONE and (frozen := audit.ex_post.monotone_draws):
        scope |= {"frozen_draws": len(frozen), "monotone_draws": sum(frozen)}
    if curves and draws >= LEAST_DRAWS and not (tosses or subject.on_average or audit.violation(subject)):
        # Were the share any larger, so many realizations without a violation would be a fluke.
        scope["share_bound"] = 1 - ((1 - options.confidence) / (options.profiles + 1)) ** (1 / draws)
    return scope
