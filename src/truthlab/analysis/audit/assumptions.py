"""What a violation on average assumes. It is reported only if that survives a check."""

import contextlib
import math
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import ranges
from truthlab.analysis.audit.curve import Curve, Test
from truthlab.analysis.audit.findings import Case, Doubt, Finding
from truthlab.analysis.audit.made_up import Tables
from truthlab.analysis.plays import Lie, play
from truthlab.analysis.properties.bids import rounded
from truthlab.analysis.sampling import estimate
from truthlab.analysis.violations import DROP
from truthlab.engines.runner import Runner
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws
from truthlab.scenarios.bootstrap import is_estimated

# The rounds probed at each length. With coins, these see a rebate of 1 in 1,000 for 399 seeds of 400.
PROBED_ROUNDS = {True: 12_000, False: 500}
RESAMPLES, FAILURES = 40, 1  # of a data file, and those in which no lie may pay
STANDS = 2.5  # standard errors, by which a lie has to pay in a resample
DECLARE = "Declare what a unit can cost, rebates and fees included, as prices = (low, high)."


class Assumptions:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._probed: dict[int, Doubt | None] = {}  # by agent

    def checked(self, finding: Finding, test: Test | None = None) -> Finding:
        """With its `doubt`, if there is any. An exact one has no `test`."""
        case, doubt = finding.case, None
        if test and not case.scenario.mechanism.rule.compiles:
            bids = test.runner.own_bids(1)
            bids[:, case.agent] = case.other
            test.runner.check_plays(test.draws(0, 1), bids)
        if test and test.intervals(test.own).approximate.any():
            doubt = _guessed(test)
        elif test and case.subject.violation is not DROP:
            doubt = self.of_prices(case)
        if not doubt and case.realization is None and is_estimated(case.scenario.spec):
            doubt = self._of_rates(finding)
        return replace(finding, doubt=doubt)

    def of_prices(self, case: Case) -> Doubt | None:
        """A confidence sequence rests on the range of prices, which a rare rebate would break unseen."""
        mechanism = case.scenario.mechanism
        payment, has_coins = mechanism.payment, mechanism.tosses_coins and not mechanism.payment.coin_chance
        if not (mechanism.is_external and (payment.plugin_functions or payment.charges_own_prices)):
            return None
        if payment.settles and has_coins and not payment.declares_prices:
            return Doubt(
                "the mechanism tosses coins and settles at the end, so a rare rebate may undo the gain",
                DECLARE,
            )
        if case.agent not in self._probed:
            self._probed[case.agent] = self._probe(case)
        return self._probed[case.agent]

    def _probe(self, case: Case) -> Doubt | None:
        """Many seeds on a few rounds, and fewer on more, on made-up tables that are rich in rewards."""
        scenario, agent, market = case.scenario, case.agent, case.scenario.market
        total, maker = PROBED_ROUNDS[scenario.mechanism.tosses_coins], Tables(scenario, Purpose.PROBE)
        for rounds in sorted({min(2 * 8**k, scenario.terms.rounds, total) for k in range(5)}):
            # The user's code was written for neither these tables nor so few rounds, and may fail on them.
            with contextlib.suppress(ScenarioError):
                tables = maker.rich(rounds, 1 if rounds <= 2 else 16)
                everyone = list(range(scenario.terms.agents))
                runner = self.runner.of(scenario.part_of(tables[0], everyone, rounds / scenario.terms.rounds))
                coins = runner.draws(Purpose.PROBE, 0, total // rounds).coins
                draws = Draws(np.arange(len(coins)) % len(tables), coins, tables)
                profiles = runner.own_bids(draws.size)
                if rounds <= 2:  # weak rivals, so that the agent wins whatever becomes of its bid
                    profiles[:] = market.kind_end + 0.01 * (scenario.types - market.kind_end)
                bids = np.resize([case.base, case.other], (draws.size, 1))
                plays = play(
                    runner, draws, agent, bids, profiles=np.clip(profiles, market.lo, market.hi)
                ).realised
                most = rounds * max(
                    1.0, abs(tables[:, agent]).max() if scenario.terms.ranked_slots == 1 else 1.0
                )
                low, high = ranges.utility_range(scenario, bids, bids, (-most * (tables.min() < 0), most))
                utility = plays.profit(scenario, bids)
                if (outside := (utility < low - plays.noise) | (utility > high + plays.noise)).any():
                    paid = f"{plays.payment[outside][0]:.4g} over {rounds:,} rounds"
                    return Doubt(
                        f"a play had a payment of {paid}, outside the range of prices that a proof needs",
                        DECLARE,
                    )
        return None

    def _of_rates(self, finding: Finding) -> Doubt | None:
        """Whether the lie, or a milder one, still pays when the file is resampled."""
        case = finding.case.as_stated()
        scenario, most = case.scenario, max(finding.samples, 256)
        shares = np.array([1.0] if case.deviation else [1.0, 0.6, 0.3, 0.1, 1.5])
        bids = rounded(scenario, case.base + shares * (case.other - case.base), digits=15).tolist()
        lies, gains, failures = [Lie(case.base), *(Lie(bid, case.deviation) for bid in bids)], [], 0

        def undecided(curve: Curve) -> Any:
            own, score = curve.of(case.subject), curve.moments.score
            pays = (own & (score >= STANDS) & (curve.counts >= 4)).any()
            return own & ((curve.counts < 8) | (score > -1) & (curve.moments.most > 0)) & (not pays)

        for number in range(1, RESAMPLES + 1):
            runner = self.runner.of(scenario.vary(rewards=scenario.spec.rewards.but(bootstrap=number)))
            curve = Curve(runner, case.agent, lies, [case.subject], stream=(Purpose.SCREEN, number))
            curve.most = most
            estimate([curve], undecided)
            own = curve.of(case.subject)
            gains.append(curve.moments.mean[own][0] if own.any() else 0.0)
            failures += not (curve.moments.score[own] >= STANDS).any()
            if failures > FAILURES and number >= 10:
                times = math.ceil(min(100, max(2, (2.5 * np.std(gains) / finding.gain) ** 2)))
                share = f"{failures} of {number} resamples"
                reason = f"the rates are estimated from a file, and in {share} of it no such lie paid"
                return Doubt(reason, f"About {times} times as much data would decide it.")
        return None


def _guessed(test: Test) -> Doubt:
    if np.isnan(test.low[test.own]).any():
        cure = "Give the rewards as a data file with resample = true, whose largest reward bounds them."
        return Doubt("these rewards have no bounds, so a rare one may undo the gain", cure)
    return Doubt("some plays left the range of prices that a proof needs", DECLARE)
