"""The built-in rules. Listing one here gives it both drivers, the audit and the contract tests."""

from truthlab.mechanisms import payments
from truthlab.mechanisms.allocation import separated, ucb
from truthlab.mechanisms.protocol import AllocationRule, PaymentRule

ALLOCATIONS: dict[str, type[AllocationRule]] = {
    rule.name: rule
    for rule in (
        separated.KnownRates,
        separated.ExploreThenCommit,
        ucb.Greedy,
        ucb.Ucb1,
    )
}

PAYMENTS: dict[str, type[PaymentRule]] = {
    rule.name: rule
    for rule in (
        payments.FirstPrice,
        payments.SecondPrice,
        payments.Resampling,
        payments.Myerson,
    )
}
