"""Exact verdicts on policies, false reports and priors, against brute force and hand calculation."""

import pytest

import truthlab
from tests.analysis.properties.brute_force import Game, against_prior
from tests.analysis.properties.helpers import PROGRAM, duel, exact, verdicts, written
from tests.helpers import audit, market
from tests.mechanisms.external.examples import without_coins
from truthlab.analysis import claims
from truthlab.errors import ScenarioError
from truthlab.mechanisms.registry import ALLOCATIONS

SELLERS = {"types": (0.3, 0.45), "rates": (0.7, 0.6)}
PRIOR = {"value": {"choice": [0.2, 0.5, 0.85]}}
VALUES = [0.2, 0.5, 0.9]


def with_reserve(scenario, reserve):
    return scenario | {"mechanism": scenario["mechanism"] | {"reserve": reserve}}


MARKETS = {
    "ads": duel(rounds=6),
    "first price": duel("ucb1", "first_price", rounds=5),
    "three": market(rounds=6, types=(0.9, 0.7, 0.5)),
    "crowd": duel(kind="crowd", rounds=6, **SELLERS),
    "crowd, first price": duel("ucb1", "first_price", kind="crowd", rounds=5, **SELLERS),
    "grid": duel(kind="grid", rounds=6, **SELLERS),
    "reserve": with_reserve(duel(rounds=6), 0.35),
    "reserve, first price": with_reserve(duel("ucb1", "first_price", rounds=4), 0.45),
    "reserve in a crowd": with_reserve(duel(kind="crowd", rounds=5, **SELLERS), 0.7),
    "latecomer": duel(rounds=6, b={"active": [3, 5]}),
    "drift": duel(rounds=6, a={"rate": {"steps": [[1, 0.2], [4, 0.9]]}}),
    "by pull": duel(rounds=5, rewards={"indexing": "pull"}),
    "sure rewards": duel(rounds=6, rates=(1.0, 0.0)),
}


def around(tie):
    """With a tie to the first agent, no other bids can do better."""
    return [min(max(bid, 0.0), 1.0) for bid in (0.0, 1.0, tie - 1e-11, tie + 1e-11)]


@pytest.mark.parametrize("label", MARKETS)
def test_the_best_policies_are_those_of_brute_force(label):
    scenario, game = MARKETS[label], Game(MARKETS[label])
    rebid = exact(scenario, "dynamic_ic")
    assert rebid["gain"] == pytest.approx(game.gain(lambda tie: [*around(tie), game.kind_end]), abs=1e-8)
    assert rebid["scope"]["bids"] == "all"
    assert exact(scenario, "feedback_ic")["gain"] == pytest.approx(game.gain(reports=True), abs=1e-10)


def test_budgets_bind_a_policy_of_listed_bids_and_false_reports():
    scenario, bids = duel(rounds=6, a={"budget": 1.2}, b={"budget": 0.9}), [0.0, 0.45, 0.7]
    game, found = Game(scenario), exact(scenario, "dynamic_ic", bids=bids)
    assert found["gain"] == pytest.approx(game.gain(lambda _: [0.9, *bids]))
    assert found["scope"]["bids"] == 3
    assert exact(scenario, "feedback_ic")["gain"] == pytest.approx(game.gain(reports=True))


def test_a_policy_pays_where_no_fixed_bid_does():
    asked = {"method": "exact", "bids": "all", "types": "stated"}
    found = verdicts(duel(), "stochastic_ic", "dynamic_ic", engine="mesa", **asked)
    assert (found["stochastic_ic"]["status"], found["dynamic_ic"]["status"]) == ("verified", "violated")
    assert found["dynamic_ic"]["gain"] == pytest.approx(0.0112, abs=5e-5)
    assert found["dynamic_ic"]["finding"]["truthful_utility"] == pytest.approx(0.8919, abs=5e-5)


def test_a_small_policy_is_a_table_of_plain_bids():
    # Sitting out round 3 gives b another pull, which lowers its index and so the next price.
    table = exact(duel(), "dynamic_ic")["finding"]["policy"]["table"]
    assert {(row["round"], row["action"]) for row in table} == {(3, 0.0)}
    chances = {"a 0, b 0": 0.24, "a 1, b 0": 0.36, "a 0, b 1": 0.16, "a 1, b 1": 0.24}
    assert [row["chance"] for row in table] == pytest.approx([chances[row["after"]] for row in table])
    assert exact(duel(rounds=16), "dynamic_ic")["finding"]["policy"]["table"] is None


@pytest.mark.parametrize("clicks", ["precedence", "independent"])
def test_hiding_clicks_in_a_lower_slot_saves_their_price(clicks):
    # a has the slot of prominence 0.5 in each round, and pays c's score for a click: 0.3 x 0.2 / 0.6.
    scenario = market({"name": "known_rates", "slots": [1, 0.5]}, "vcg", rounds=3, types=(0.5, 0.9, 0.3))
    scenario |= {"rewards": {"clicks": clicks}}
    for agent, rate in zip(scenario["agents"], (0.6, 0.8, 0.2), strict=True):
        agent["rate"] = rate
    assert exact(scenario, "feedback_ic")["gain"] == pytest.approx(3 * 0.5 * 0.6 * 0.1)
    assert exact(scenario, "dynamic_ic")["status"] == "verified"


@pytest.mark.parametrize("options", [{"profiles": 1, "bids": 5}, {}], ids=["profiles", "budget"])
def test_a_policy_never_gains_less_than_a_fixed_bid(options):
    scenario = duel("ucb1", "first_price", rounds=3, a={"value": 0.1} if options else {"budget": 5})
    found = verdicts(scenario, "stochastic_ic", "dynamic_ic", method="exact", engine="mesa", **options)
    assert found["dynamic_ic"]["gain"] >= found["stochastic_ic"]["gain"] > 0
    assert (
        audit(found["dynamic_ic"]["witness"], engine="mesa")["verdicts"]["dynamic_ic"]["status"] == "violated"
    )
    if options:
        assert exact(scenario, "dynamic_ic", **options)["gain"] >= found["stochastic_ic"]["gain"]


@pytest.mark.parametrize("name", ["dynamic_ic", "feedback_ic", "bayesian_ic"])
def test_an_exact_witness_replays_and_convicts_again(name):
    found = exact(duel("ucb1", "first_price", rounds=3, b=PRIOR), name, bids=[0.3, 0.6])
    again = audit(found["witness"], engine="mesa")["verdicts"][name]
    assert (again["status"], again["gain"]) == ("violated", pytest.approx(found["gain"]))
    replayed = truthlab.replay(found["witness"], engine="mesa").to_dict()
    assert replayed["gain"]["mean"] == pytest.approx(found["gain"])


@pytest.mark.parametrize(("tolerance", "within"), [(0.02, True), (0.01, False), ("2%", True), ("1%", False)])
def test_a_tolerance_is_set_against_the_exact_gain(tolerance, within):
    found = exact(duel(), "dynamic_ic", tolerance=tolerance)  # 0.0112, of a truthful 0.8919
    assert (found["status"], found["within_tolerance"]) == ("violated", within)


def test_a_prior_is_averaged_over_every_profile():
    scenario = market(rounds=5, types=(0.9, {"choice": [0.2, 0.85, 0.85]}, {"choice": [0.4, 0.6]}))
    scenario["mechanism"]["payment"], bids = "first_price", [0.7, 0.3, 0.55]
    gains, found = (
        {bid: against_prior(scenario, bid) for bid in bids},
        exact(scenario, "bayesian_ic", bids=bids),
    )
    assert (found["finding"]["bid"], found["gain"]) == (
        max(gains, key=gains.get),
        pytest.approx(max(gains.values())),
    )
    assert found["scope"]["profiles"] == 6


def test_every_bid_against_a_prior_finds_the_edge():
    # Matching the rival's 0.5 wins 2 times in 3, and keeps 0.4 of a click. Matching 0.2 keeps 0.7, once.
    scenario = duel("known_rates", "first_price", rounds=1, rates=(0.5, 0.5), b=PRIOR)
    found = exact(scenario, "bayesian_ic", bids="all")
    assert (found["finding"]["bid"], found["gain"]) == pytest.approx((0.5, 2 / 3 * 0.4 * 0.5))


@pytest.mark.parametrize(
    ("own", "types", "worst"),
    [
        ({"value": {"choice": [0.3, 0.7, 0.3]}}, 2, 0.7),
        ({"value": {"uniform": [0.0, 1.0]}}, 5, 0.9),
        ({"value": 0.3, "prior": {"choice": [0.3, 0.8]}}, 2, 0.8),
    ],
)
def test_a_liar_whose_type_is_drawn_is_audited_at_each(own, types, worst):
    scenario = duel("known_rates", "first_price", rounds=1, rates=(1.0, 1.0), a=own, b={"value": 0.1})
    found = exact(scenario, "bayesian_ic", bids=[0.1])
    assert (found["scope"]["types"], found["finding"]["type"]) == (types, pytest.approx(worst))
    assert found["gain"] == pytest.approx(worst - 0.1)


def test_a_class_can_be_truthful_against_a_prior_and_not_in_dominant_strategies():
    drawn = {"value": {"choice": VALUES}}
    scenario = duel(written("ExpectedPrice", values=VALUES), rounds=1, a=drawn, b=drawn)
    assert exact(scenario, "bayesian_ic", agents=["a", "b"], bids=11)["status"] == "verified"
    # Against 0.2, a value of 0.9 pays 1.6 / 3 where a bid of 0.2 pays 0.2.
    found = exact(duel(written("ExpectedPrice", values=VALUES), rounds=2, b={"value": 0.2}), "stochastic_ic")
    assert (found["status"], found["gain"]) == ("violated", pytest.approx(2 * 0.6 * (1.6 / 3 - 0.2)))


@pytest.mark.parametrize(
    "allocation", [written("Ucb"), pytest.param(PROGRAM, marks=pytest.mark.slow)], ids=["class", "program"]
)
def test_classes_and_programs_are_solved_exactly(allocation):
    scenario, game = without_coins(duel(allocation)), Game(duel())
    assert exact(scenario, "dynamic_ic")["gain"] == pytest.approx(game.gain(around))
    assert exact(scenario, "feedback_ic")["gain"] == pytest.approx(game.gain(reports=True))
    found = exact(without_coins(duel(allocation, rounds=6, b=PRIOR)), "bayesian_ic", bids=[0.7])
    assert found["gain"] == pytest.approx(against_prior(duel(rounds=6, b=PRIOR), 0.7))


def test_a_class_that_remembers_bids_is_caught():
    # The truth pays 0.3 and then 0.9. Bidding 0.3 first still wins, and pays 0.3 twice.
    assert exact(duel(written("Grudge"), rounds=2), "dynamic_ic")["gain"] == pytest.approx(0.6 * 0.6)


def test_a_class_is_verified_only_for_bids_that_were_kept_apart():
    scenario = duel(written("Vickrey"), rounds=2, rates=(0.5, 0.5))
    assert "audit.bids" in exact(scenario, "dynamic_ic")["scope"]["unverified"]
    assert exact(scenario, "dynamic_ic", bids=[0.2, 0.7])["status"] == "verified"
    assert exact(scenario, "feedback_ic")["status"] == "verified"


def test_a_rival_that_paces_reacts_to_a_policy():
    # With a budget that never binds it bids its value, by another route.
    pacing = {"strategy": {"name": "pacing", "budget": 100}}
    found = exact(duel(b=pacing, bidding="each_round"), "dynamic_ic")
    assert found["gain"] == pytest.approx(Game(duel()).gain(around))
    assert found["scope"]["rivals_react"]


@pytest.mark.parametrize(
    ("scenario", "name", "message"),
    [
        (duel(b={"value": {"uniform": [0, 1]}}), "bayesian_ic", "exact only over `choice`"),
        (duel(b={"value": {"choice": []}}), "bayesian_ic", "choice"),
        (duel(b={"value": {"choice": [0.5, 1.5]}}), "bayesian_ic", "outside"),
        (duel(b={"value": {"choice": [0.5], "beta": [1, 1]}}), "bayesian_ic", "choice = "),
        (duel(rewards={"distribution": "poisson"}), "dynamic_ic", "only independent rewards"),
        (duel(written("Ucb"), rounds=12), "dynamic_ic", r"rounds = \d would fit"),
        (duel(written("Ucb"), rounds=30), "feedback_ic", r"rounds = 16 would fit"),
        (duel(), "dynamic", "dynamic_ic"),
    ],
)
def test_what_cannot_be_solved_is_refused_with_a_cure(scenario, name, message):
    with pytest.raises(ScenarioError, match=message):
        exact(scenario, name)


@pytest.mark.parametrize(
    ("scenario", "name", "options", "reason"),
    [
        (duel("ucb1", "resampling"), "dynamic_ic", {}, "resampling takes one bid"),
        (duel("new_cb"), "dynamic_ic", {}, "new_cb takes one bid"),
        (duel("ucb1", "myerson"), "feedback_ic", {}, "real rewards"),
        (duel(rewards={"distribution": "poisson"}), "feedback_ic", {}, "0 or 1"),
        (duel(rows=["0101", "1100"]), "bayesian_ic", {}, "one realization"),
        (duel(), "dynamic_ic", {"keep_strategy": True}, "keep_strategy"),
    ],
)
def test_what_a_scenario_cannot_have_is_not_applicable(scenario, name, options, reason):
    found = exact(scenario, name, **options)
    assert found["status"] == "not_applicable"
    assert reason in found["scope"]["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("rule", [name for name, rule in ALLOCATIONS.items() if rule.takes_new_bids])
def test_a_claim_to_survive_rebidding_is_made_only_where_it_is_verified(rule):
    for scenario in claims.trials(rule):
        claim = scenario.mechanism.claims(scenario.terms)
        assert claim["bayesian_ic"] is (claim["stochastic_ic"] or None)
        if scenario.mechanism.payment.settles:
            assert claim["dynamic_ic"] is None
        elif claim["dynamic_ic"] and not (scenario.terms.dimensions or scenario.terms.by_pull):
            found = exact(scenario.to_dict() | {"rounds": 8}, "dynamic_ic")
            # `screened` may still be screening after 8 rounds, and then there is nothing to verify.
            is_idle = rule == "screened" and "no bid in the range changed" in str(found["to_decide"])
            assert found["status"] == ("undecided" if is_idle else "verified")
