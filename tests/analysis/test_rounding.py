"""Rounding error goes by the money that moved, so it neither hides a gain nor makes one."""

import pytest

import truthlab
from tests import oracle
from tests.helpers import ENGINES, audit, market, statuses

DEPOSIT = """
    def back(auction, agent, units, fee):
        return -1e6 * units

    @payment_rule(settle=back)
    def it(auction, t, agent, fee=0.0):
        return auction.critical[agent] + fee * auction.stated_bids[agent] + 1e6
"""


@pytest.mark.parametrize("top", [1, 1e9])
@pytest.mark.integration
def test_a_wide_range_of_bids_hides_no_gain(top):
    options = {"method": "exact", "bids": "all", "agents": ["a"]}
    scenario = market(types=(0.08, 0.06), rates=(0.5, 0.5), rounds=6, bid_range=[0, top], audit=options)
    verdict = audit(scenario)["verdicts"]["stochastic_ic"]

    def utility(bid):
        plays = (
            oracle.play("ucb1", "second_price", "ads", False, [bid, 0.06], rows, 0) for rows, _ in tables
        )
        return sum(0.08 * units - paid for units, paid in plays) / len(tables)

    tables = list(oracle.tables((0.5, 0.5), 6))
    assert verdict["status"] == "violated"
    assert verdict["gain"] == pytest.approx(utility(verdict["finding"]["bid"]) - utility(0.08))
    assert verdict["gain"] == pytest.approx(0.0069, abs=5e-5)


def rich(payment, costs, **more):
    return market(
        "known_rates",
        payment,
        kind="crowd",
        types=costs,
        rates=(0.7, 0.7),
        rounds=4,
        reward_value=1e11,
        **more,
    )


def test_a_large_reward_value_hides_no_gain():
    # Four tasks at 0.7 in place of 0.2.
    scenario = rich("first_price", (0.2, 0.7), audit={"method": "exact", "bids": [0.7], "agents": ["a"]})
    assert audit(scenario)["verdicts"]["stochastic_ic"]["gain"] == pytest.approx(2)
    scenario["compare"] = {"agent": "a", "strategies": [{"name": "fixed", "bid": 0.7}]}
    assert truthlab.compare(scenario).to_dict()["strategies"][0]["gain"]["mean"] == pytest.approx(2)


@pytest.mark.parametrize("cost", [0.3, 0.7])
def test_a_large_reward_value_convicts_nobody_on_the_rounding_of_a_price(cost):
    scenario = rich("second_price", (cost, cost), audit={"method": "exact"})
    assert set(statuses(audit(scenario)).values()) == {"verified"}


@pytest.mark.parametrize(("fee", "pays"), [(0.0, False), (1e-4, True)])
@pytest.mark.integration
def test_a_deposit_that_is_returned_is_no_gain_and_hides_none(plugin, fee, pays):
    payment = {"name": plugin(DEPOSIT), "fee": fee}
    scenario = market("explore_then_commit", payment, types=(0.3, 0.3), rounds=12, realizations=20)
    found = statuses(audit(scenario | {"audit": {"search": 0, "max_samples": 1, "bids": 11}}))
    assert (found["ex_post_ic"] == "violated") == pays


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.integration
def test_payments_that_overflow_are_refused(plugin, engine):
    huge = plugin("@payment_rule\ndef it(auction, t, agent):\n    return 1e308 * auction.stated_bids[agent]")
    with pytest.raises(truthlab.ScenarioError, match=r"mine.py, line 4, round 1: .*overflow"):
        audit(market("known_rates", huge, rounds=4, audit={"method": "exact"}), engine=engine)


@pytest.mark.parametrize(
    ("kind", "types", "rows"),
    [
        ("ads", (0.6, 0.9), ["1010111101101000", "1110111110111000"]),
        ("ads", (0.5, 0.4), ["1011101101100000", "1111111111111001"]),
    ],
)
def test_scores_that_tie_but_for_rounding_are_not_degenerate(kind, types, rows):
    # With two agents and exact ties, the first one's play at a tie is that at a slightly better bid.
    options = {"structure": "non_degenerate", "bids": [types[0]], "agents": ["a"]}
    scenario = market("greedy", kind=kind, types=types, rows=rows, audit=options)
    verdict = audit(scenario, engine="mesa")["verdicts"]["non_degenerate"]
    assert (verdict["status"], verdict["scope"]["unverified"]) == (
        "not_found",
        "two scores tie but for rounding",
    )
