"""Every realization and every bid, against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truthlab
from tests import oracle
from tests.analysis.audit.test_verdicts import check_witnesses
from tests.helpers import audit, inquire, market, means, run, statuses
from tests.helpers import gains as columns
from tests.model.test_market import RULES
from truthlab.analysis.audit import enumeration
from truthlab.analysis.properties import BIDS as FIXED_BIDS

BIDS = st.integers(0, 20).map(lambda k: k / 20)
MECHANISMS = {
    "rule": st.sampled_from(sorted(RULES)),
    "payment": st.sampled_from(["first_price", "second_price"]),
    "kind": st.sampled_from(["ads", "crowd", "grid"]),
}


def survey(scenario, merging, engine="auto"):
    """The first agent's survey, by merging states or by listing tables."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(enumeration, "FEW_TABLES", 1 if merging else 2**18)
        found = inquire(scenario, engine)
    (solution,) = found.families[FIXED_BIDS].solutions
    for each in solution.findings:
        if each.case.realization is not None:
            assert each.case.measure(found.runner)[0] == pytest.approx(each.gain, abs=1e-9)
    return solution


LIES = {
    "types": st.lists(BIDS, min_size=2, max_size=3),
    "rates": st.lists(st.sampled_from([0.0, 0.2, 0.55, 1.0]), min_size=3, max_size=3),
    "lie": BIDS,
    "agent": st.integers(0, 1),
}


@settings(max_examples=15)
@given(kind=MECHANISMS["kind"], **LIES)
def test_enumeration_of_ucb1_agrees_with_brute_force(**case):
    check_enumeration("ucb1", "second_price", **case)


@pytest.mark.integration
@settings(max_examples=40)
@given(**MECHANISMS, **LIES)
def test_enumeration_agrees_with_brute_force(**case):
    check_enumeration(**case)


def check_enumeration(rule, payment, kind, types, rates, lie, agent):
    rounds, sign, averages = {2: 5, 3: 4}[len(types)], 1 if kind == "ads" else -1, []
    for indexing in ("round", "pull"):
        gains, drops, chances = [], [], []
        for rows, chance in oracle.tables(rates[: len(types)], rounds):
            (units, paid), (lie_units, lie_paid) = (
                oracle.play(
                    rule,
                    payment,
                    kind,
                    indexing == "pull",
                    [*types[:agent], bid, *types[agent + 1 :]],
                    rows,
                    agent,
                )
                for bid in (types[agent], lie)
            )
            gains.append(sign * (types[agent] * (lie_units - units) - (lie_paid - paid)))
            drops.append(np.sign(sign * (types[agent] - lie)) * (lie_units - units))
            chances.append(chance)
        options = {"method": "exact", "agents": ["ab"[agent]], "bids": [lie]}
        scenario = market(
            RULES[rule], payment, kind=kind, rounds=rounds, types=types, rates=rates, audit=options
        )
        for merging in (True, False):
            found = survey(
                scenario | {"rewards": {"indexing": indexing}}, merging, "mesa" if merging else "auto"
            )
            assert found.rows["mean"][0] == pytest.approx(np.dot(chances, gains), abs=1e-9)
            assert found.rows["max"][0] == pytest.approx(max(gains), abs=1e-9)
            (drop,) = (x.gain for x in found.findings if x.case.subject.name == "ex_post_monotone")
            assert max(0, drop) == max(0, *drops)
            averages.append(found.rows["mean"][0])
        assert found.rows["share_profitable"][0] == pytest.approx(np.dot(chances, np.array(gains) > 1e-9))
    assert averages == pytest.approx([averages[0]] * 4, abs=1e-9)


@pytest.mark.parametrize("indexing", ["round", "pull"])
@pytest.mark.parametrize(
    ("slots", "clicks", "rounds", "continuation"),
    [
        ([1, 0.5], "precedence", 4, None),
        ([1, 0.5], "independent", 4, None),
        ([1, 1], "precedence", 4, (0.5, 0.9)),
    ],
)
@pytest.mark.integration
def test_merging_agrees_with_listing_on_slots(indexing, slots, clicks, rounds, continuation):
    options = {"method": "exact", "agents": ["a"], "bids": [0.3, 0.55, 1.0]}
    rewards = {"indexing": indexing, "clicks": clicks}
    scenario = market({"name": "ucb1", "slots": slots}, "gsp", rounds=rounds, audit=options, rewards=rewards)
    for agent, chance in zip(scenario["agents"], continuation or (), strict=False):
        agent["continuation"] = chance
    merged, listed = (survey(scenario, merging).rows for merging in (True, False))
    for column in ("mean", "max", "won"):
        np.testing.assert_allclose(merged[column], listed[column], atol=1e-9)
    sampled = audit(scenario | {"audit": options | {"method": "sample"}, "realizations": 20_000})["gains"]
    for row, mean in zip(sampled, merged["mean"], strict=True):
        assert row["mean"] == pytest.approx(mean, abs=4 * row["stderr"] + 1e-9)


def test_by_round_and_by_pull_agree_on_average_beyond_listing():
    scenario = market(rounds=14, audit={"method": "exact", "agents": ["a"], "bids": [0.55]})
    by_round, by_pull = (columns(scenario | {"rewards": {"indexing": i}}) for i in ("round", "pull"))
    assert by_round["mean"] == pytest.approx(by_pull["mean"], abs=1e-12)


@settings(max_examples=40)
@given(**MECHANISMS, types=st.lists(BIDS, min_size=2, max_size=3), seed=st.integers(0, 999))
def test_every_bid_misses_nothing_that_a_fine_grid_finds(rule, payment, kind, types, seed):
    rows = np.random.default_rng(seed).integers(2, size=(len(types), 12)).tolist()
    scenario = market(
        RULES[rule], payment, kind=kind, types=types, rows=rows, audit={"agents": ["b"], "bids": "all"}
    )
    curve = columns(scenario)

    def utility(bid):
        units, paid = oracle.play(rule, payment, kind, False, [types[0], bid, *types[2:]], rows, 1)
        return (1 if kind == "ads" else -1) * (types[1] * units - paid)

    for bid in (*curve["bid"], *np.linspace(0, 1, 301)[1:-1] + 1e-7):
        assert np.interp(bid, curve["bid"], curve["mean"]) == pytest.approx(
            utility(bid) - utility(types[1]), abs=1e-8
        )


def test_every_bid_sees_a_tie_that_plays_unlike_either_side():
    # At exactly 0.5, b loses ties to a and wins them from c.
    types = (0.5, 0.9, 0.5)
    rows = [[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]
    verdict = audit(market(types=types, rows=rows, audit={"agents": ["b"], "bids": "all"}))["verdicts"][
        "ex_post_ic"
    ]
    units = [
        oracle.play("ucb1", "second_price", "ads", False, [0.5, bid, 0.5], rows, 1)[0]
        for bid in (0.4999, 0.5, 0.5001)
    ]
    assert units == [0, 1, 0]
    assert verdict["finding"]["bid"] == 0.5


@pytest.mark.integration
def test_every_bid_on_every_realization_is_the_worst_of_the_tables():
    options = {"agents": ["a"], "bids": "all"}
    result = audit(market(rounds=4, audit=options | {"method": "exact"}))
    tables = ([list(row) for row in rows] for rows, _ in oracle.tables((0.7, 0.4), 4))
    worst = max(columns(market(rows=rows, audit=options))["mean"].max() for rows in tables)
    assert result["verdicts"]["ex_post_ic"]["gain"] == pytest.approx(worst)
    assert check_witnesses(result) >= {"ex_post_ic", "stochastic_ic"}


def test_a_truthful_rule_is_verified_at_every_bid_and_realization():
    result = audit(market("explore_then_commit", rounds=8, audit={"method": "exact", "bids": "all"}))
    assert set(statuses(result).values()) == {"verified"}
    assert result["verdicts"]["ex_post_ic"]["scope"].items() >= {"bids": "all", "realizations": "all"}.items()


def test_every_bid_on_samples_finds_a_narrow_lie_that_pays_on_average():
    # Only a bid between 0.79 and the value of 0.8 wins and saves anything.
    scenario = market("known_rates", "first_price", types=(0.8, 0.79), rates=(1, 1), rounds=5)
    assert not inquire(scenario | {"audit": {"bids": 21, "types": "stated"}}).proof("stochastic_ic")
    assert inquire(scenario | {"audit": {"bids": "all"}}).proof("stochastic_ic").gain == pytest.approx(0.05)


@pytest.mark.integration
def test_bisection_finds_the_same_pieces_and_never_verifies(plugin):
    clarke = plugin("""
        @allocation_rule
        def it(auction, t):
            winner = 0 if auction.bids[0] >= auction.bids[1] else 1
            auction.award(winner, auction.bids[1 - winner])
    """)
    scenario = market(clarke, rows=["11", "11"], audit={"bids": "all"})
    assert statuses(audit(scenario))["ex_post_ic"] == "not_found"
    scenario["mechanism"]["payment"] = "first_price"
    assert audit(scenario)["verdicts"]["ex_post_ic"]["gain"] == pytest.approx(2 * (0.8 - 0.61))


@pytest.mark.integration
def test_a_users_index_rule_is_followed_exactly(plugin):
    ucb1 = plugin("""
        @index_rule
        def it(total, pulls, t, rounds):
            return total / pulls + math.sqrt(2.0 * math.log(t) / pulls)
    """)
    rows = ["0110100111", "1011001110"]
    own, built_in = (audit(market(rule, rows=rows, audit={"bids": "all"})) for rule in (ucb1, "ucb1"))
    assert own["gains"] == built_in["gains"]
    assert statuses(own) == statuses(built_in)


@pytest.mark.integration
def test_a_payment_that_may_bend_within_a_piece_is_not_verified(plugin):
    second_price = plugin("""
        @payment_rule
        def it(auction, t, agent):
            return auction.critical[agent]
    """)
    asked = {"bids": "all", "types": "stated"}
    found = statuses(audit(market("known_rates", second_price, rows=["1", "1"], audit=asked)))
    assert (found["ex_post_ic"], found["ex_post_monotone"]) == ("not_found", "not_found")
    assert found["ex_post_ir"] == "verified"


@pytest.mark.parametrize("kind", ["ads", "crowd", "grid"])
def test_myerson_is_the_integral_of_the_units(kind):
    rows = np.random.default_rng(3).integers(2, size=(2, 10)).tolist()
    grid = np.linspace(*((0, 0.6) if kind == "ads" else (0.6, 1)), 4001)
    units = [oracle.play("ucb1", "first_price", kind, False, [bid, 0.5], rows, 0)[0] for bid in (0.6, *grid)]
    expected = 0.6 * units[0] - (1 if kind == "ads" else -1) * np.trapezoid(units[1:], grid)
    result = run(market("ucb1", "myerson", kind=kind, types=(0.6, 0.5), rows=rows))
    assert means(result, "payment")[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.integration
def test_coins_are_never_verified():
    result = audit(market("known_rates", "resampling", rounds=2, audit={"method": "exact", "bids": 5}))
    assert set(statuses(result).values()) == {"not_found"}


@pytest.mark.parametrize(
    ("payment", "bids", "indexing"),
    [
        ("second_price", [0.5], "round"),
        ("second_price", None, "pull"),
        ("second_price", "all", "round"),
        ("myerson", [0.5], "round"),
    ],
)
def test_work_out_of_reach_is_refused_with_a_size_that_fits(payment, bids, indexing):
    scenario = market("ucb1", payment, rounds=1000, types=(0.8, 0.6, 0.5), rewards={"indexing": indexing})
    with pytest.raises(truthlab.ScenarioError, match=r"audit.method: .* rounds = \d\d? would fit"):
        audit(scenario | {"audit": {"method": "exact", "bids": bids}})


def test_every_bid_on_a_huge_market_is_refused():
    with pytest.raises(truthlab.ScenarioError, match=r"audit.bids: .*would fit"):
        audit(market(rounds=20_000, realizations=1000, audit={"bids": "all"}))


@pytest.mark.parametrize("slots", [[1], [1, 1]])
@pytest.mark.integration
def test_new_cb_is_monotone_on_every_table_and_really_drops_agents(slots):
    rule, types = {"name": "new_cb", "width": 0.02, "slots": slots}, (0.8, 0.61, 0.5)
    scenario = market(
        rule, "first_price", rounds=6, types=types, audit={"method": "exact", "bids": "all", "agents": ["b"]}
    )
    result = audit(scenario | {"audit": scenario["audit"] | {"properties": "ex_post_monotone"}})
    scope, won = result["verdicts"]["ex_post_monotone"]["scope"], [row["won"] for row in result["gains"]]
    assert scope["monotone_draws"] == scope["frozen_draws"] > 0
    # In pure rotation the amounts would not depend on the bid.
    assert any(a < b for a, b in itertools.pairwise(won))
    assert won[0] < 0.7 * won[-1]
