"""The two markets so far, in words and numbers."""

from truthlab.analysis.deviations import rounding_error
from truthlab.model.plays import ALLOCATIONS, PAYMENT, REWARD
from truthlab.model.twins import Twins
from truthlab.report.sentences import bid, figure


def headline(twins: Twins) -> str:
    scenario, gain = twins.setting, twins.moments()[-1].gain
    truth, lie = map(bid, twins.bids)
    outcome = f"{'gains' if gain > 0 else 'loses'} {figure(abs(gain))}"
    if abs(gain) <= rounding_error(scenario):
        outcome = "gains nothing"
    when = f"After round {twins.round:,} of {scenario.terms.rounds:,}"
    return f"{when}, {scenario.names[twins.liar]} {outcome} by bidding {lie} in place of {truth}."


def caveat(twins: Twins) -> str:
    scenario = twins.setting
    coins = ", with one draw of the coins" if scenario.tosses_coins(twins.liar) else ""
    pending = scenario.mechanism.payment.settles and twins.running
    settling = " Payments are settled after the last round, and the gain may change then." if pending else ""
    return f"This is one realization{coins}; an audit gives the verdict.{settling}"


def ledger(twins: Twins) -> list[list[str]]:
    """The liar's totals in each market, under a header."""
    now = twins.moments()[-1]
    totals = now.ledgers[:, twins.liar, [ALLOCATIONS, REWARD, PAYMENT]]
    return [
        [twins.setting.names[twins.liar], "Allocations", "Reward", "Payment", "Utility"],
        *(
            [label, *map(figure, (*row, utility))]
            for label, row, utility in zip(("Truth", "Lie"), totals, now.utilities, strict=True)
        ),
    ]
