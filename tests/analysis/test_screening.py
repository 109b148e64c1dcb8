import itertools
import json
import statistics
import tomllib

import numpy as np
import pytest
from scipy import stats

from tests.helpers import inquire, market, winners
from tests.mechanisms.test_registry import check_engines_agree
from truthlab import ScenarioError, load
from truthlab.analysis import claims
from truthlab.analysis.screening import batches, screen, tails
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.ppr import Batch, Schedule
from truthlab.report.plots.by_round import screening as pictures
from truthlab.report.views.screening import view
from truthlab.scenarios.loading import bundled
from truthlab.scenarios.screening import Screening
from truthlab.scenarios.sequences import Geometric, PowerLaw

ALGORITHMS = ("mab_ppr", "uniform", "median_elimination")
# With epsilon = 0.1 and delta = 0.05: 8 ln 1600 = 59.02, 4 / (0.1 / 16)^2 = 102,400 and 1600 / 0.1 = 16,000.
FIRST_ITERATION = 61 * (102_400 + 16_000)


def screened(agents, realizations=1, **table):
    screening = Screening({"agents": agents, "realizations": realizations, "screen": table}, "test")
    return screen(screening) | {"scenario": screening.to_dict()}


def one_among(others, rate, best):
    return [{"name": "other", "count": others, "rate": rate}, {"name": "best", "rate": best}]


def test_the_schedule_has_the_stated_counts():
    schedule = Schedule()
    assert (schedule.ordering(1), schedule.weighing(1)) == ((61, 102_400), (61, 16_000))
    assert schedule.ordering(2) == (65, 133_747)  # 8 ln 3200 = 64.6; 102,400 x 64 / 49 = 133,746.9
    assert schedule.selection(3) == (39, 1600)  # 8 ln 120 = 38.3
    assert Schedule(scale=0.01).selection(3) == (5, 125)  # 3.9 blocks; 624 pulls
    assert Schedule(scale=2).selection(3) == (39, 3200)
    assert Schedule(scale=1e-12).selection(3) == (1, 1)


@pytest.mark.parametrize(
    ("algorithm", "cost"),
    [
        ("mab_ppr", 39 * 1600 * 1.1),
        ("uniform", 958 * 1.1),  # 200 ln 120 = 957.5
        ("median_elimination", 30_640 * 1.1 + 62_358 * 1.0),  # 6400 ln 120; 6400 (16 / 9) ln 240
    ],
)
def test_three_arms_cost_what_a_hand_calculation_says(algorithm, cost):
    result = screened(one_among(2, 0.1, 0.9), 5, algorithm=algorithm)
    assert result["chosen"] == "best"
    assert result["cost"] == {"mean": pytest.approx(cost), "stderr": 0}


def test_an_iteration_keeps_a_quarter_of_the_weight():
    # Arms of rate 1 always pay, so 201 of them go to 51 and then to 13. 8 ln 520 = 50.03.
    rows = screened([{"name": "a", "count": 201, "rate": 1}])["iterations"]
    assert [(row["arms_left"], row["weight_removed"]) for row in rows] == [(51, 150), (13, 38), (1, 12)]
    assert [row["cost"] for row in rows] == [201 * FIRST_ITERATION, 51 * 65 * 149_747, 13 * 51 * 1600]


@pytest.mark.parametrize(("count", "stages"), [(48, ["selection"]), (49, ["elimination"])])
def test_many_arms_of_negligible_weight_end_it_at_once(count, stages):
    rows = screened([{"name": "a", "count": count, "total_weight": 0.03}])["iterations"]
    assert [row["stage"] for row in rows] == stages


def test_prefixes_across_chunks_match_brute_force(monkeypatch):
    monkeypatch.setattr(batches, "CHUNK", 7)
    rates = np.linspace(0.9, 0.1, 30)
    prefixes = batches.Prefixes(rates, Batch(5, 3), np.random.default_rng(0))
    sums = np.concatenate([prefixes._draw(chunk) for chunk in range(5)])
    estimates = [statistics.median(sums[:length].sum(axis=0)) for length in range(1, 31)]
    for target in range(1, estimates[-1] + 2):
        reaching = (length for length, value in enumerate(estimates, 1) if value >= target)
        assert prefixes.shortest(target) == next(reaching, None)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_close_arms_are_told_apart_unless_the_scale_is_tiny(algorithm):
    agents = one_among(59, 0.399, 0.5)
    assert screened(agents, 100, algorithm=algorithm)["success"]["mean"] >= 0.95
    assert screened(agents, 100, algorithm=algorithm, scale=1e-7)["success"]["mean"] < 0.3


def test_the_success_rate_is_that_of_one_pull_each_with_fair_ties():
    # The arm of 0.6 wins outright with chance 0.6 x 0.6, and half of the ties, 0.48.
    result = screened(one_among(1, 0.4, 0.6), 4000, algorithm="uniform", scale=1e-9)
    assert result["success"]["mean"] == pytest.approx(0.6, abs=0.025)
    assert result["success"]["stderr"] == pytest.approx((0.24 / 4000) ** 0.5, rel=0.05)


def test_an_arm_exactly_epsilon_below_the_best_is_a_success():
    assert screened(one_among(3, 0.7, 0.8), 50, scale=1e-9)["success"]["mean"] == 1


@pytest.mark.parametrize("most", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_cost_at_a_fixed_weight_hardly_depends_on_the_number_of_arms(most):
    for count in (100, most):
        agents = [{"name": "other", "count": count - 1, "total_weight": 4.5}, {"name": "best", "rate": 0.5}]
        result = screened(agents)
        assert result["chosen"] == "best"
        assert 5 * FIRST_ITERATION < result["cost"]["mean"] < 3 * 5 * FIRST_ITERATION


@pytest.mark.slow
@pytest.mark.parametrize("agents", [one_among(199, 0.399, 0.5), one_among(499, 0.001, 0.102)])
def test_the_guarantee_holds_on_close_arms(agents):
    assert screened(agents, 2000, delta=0.01)["success"]["mean"] >= 0.99


@pytest.mark.parametrize(("decay", "weight"), [({"ratio": 0.9}, 5), ({"power": 2}, np.pi**2 / 12)])
def test_an_endless_sequence_is_charged_for_all_its_arms(decay, weight):
    agents = [{"name": "arm", "rate": 0.5, "endless": decay}, {"name": "lone", "rate": 0.3}]
    result = screened(agents, 5)
    assert (result["chosen"], result["arms"], result["success"]["mean"]) == ("arm-1", None, 1)
    assert result["iterations"][0]["cost"] == pytest.approx((weight + 0.3) * FIRST_ITERATION)


@pytest.mark.parametrize(
    ("sequence", "rates", "rest"),
    [
        (Geometric(0.9, 0.5), [0.45, 0.225, 0.1125], 0.1125),
        (PowerLaw(0.9, 2), [0.225, 0.1, 0.05625], 0.9 * (np.pi**2 / 6 - 205 / 144)),
    ],
)
def test_the_far_arms_pay_as_often_as_their_means_say(sequence, rates, rest):
    rng, batch = np.random.default_rng(0), Batch(5, 20_000)
    positions, _ = tails.rewards(sequence, 1, batch, rng)
    assert [(positions == n).sum() / 100_000 for n in (2, 3, 4)] == pytest.approx(rates, abs=0.005)
    others = tails.total(sequence, 1, np.array([2.0, 3.0, 4.0]), batch, rng)
    assert others / 20_000 == pytest.approx([rest] * 5, abs=0.012)


def test_a_far_arm_has_the_median_of_its_blocks():
    rng, above = np.random.default_rng(0), 0
    for _ in range(1500):
        positions, medians = tails.medians(Geometric(0.6, 0.5), 1, Batch(3, 2), rng)
        above += (medians[positions == 2] > 0).sum()
    assert above / 1500 == pytest.approx(stats.binom.sf(1, 3, 1 - 0.7**2), abs=0.04)


def test_a_heavy_tail_at_a_tiny_scale_still_ends_in_strict_json():
    result = screened([{"name": "arm", "rate": 0.5, "endless": {"power": 1.1}}], 50, scale=1e-9)
    assert json.loads(json.dumps(result, allow_nan=False))["iterations"][0]["arms_left"] is None


def test_an_auction_is_screened_on_the_rates_that_it_draws():
    scenario = market("ucb1")
    scenario["agents"] += [
        {"name": "u", "count": 3, "value": 0.5, "rate": {"uniform": [0.2, 0.9]}},
        {"name": "v", "count": 4, "value": {"uniform": [0, 1]}, "rate": {"beta": [2, 8]}},
    ]
    auction, screening = load(scenario), Screening(scenario | {"screen": {"epsilon": 0.2}}, "test")
    assert screening.rates.tolist() == auction.rates.tolist()
    assert [screening.name(arm) for arm in range(9)] == auction.names


@pytest.mark.parametrize("name", ["screen-ppr", "screen-endless"])
def test_a_result_depends_on_its_scenario_alone(name):
    data = tomllib.loads(bundled()[name].read_text()) | {"realizations": 20}
    data["screen"]["scale"] = 1e-6
    first = Screening(data, name)
    assert screen(Screening(first.to_dict(), name)) == screen(first)
    assert screen(Screening(data | {"seed": 1}, name)) != screen(first)


@pytest.mark.parametrize(
    ("arm", "more", "message"),
    [
        ({"rat": 0.5}, {}, r"agents\['a'\].rat: unknown key; did you mean 'rate'"),
        ({"rate": 0.5}, {"roundz": 5}, "roundz: unknown key; did you mean 'rounds'"),
        ({"rate": 0.5}, {"screen": {"algorithm": "mab"}}, "screen.algorithm: .*'mab_ppr'"),
        ({"rate": 0.5}, {"screen": {"epsilon": 0}}, "screen.epsilon: .*at least"),
        ({"rate": 0.5}, {"rewards": {"distribution": "poisson"}}, "rewards.distribution"),
        ({}, {}, "rate: is missing"),
        ({"rate": 30}, {}, "rate: is 30, outside"),
        ({"rate": {"uniform": [0, 2]}}, {}, "rate: is 2, outside"),
        ({"rate": 0, "total_weight": 1}, {}, "rate: is 0"),
        ({"count": 3, "total_weight": 4}, {}, "total_weight: .*at most 3"),
        ({"count": 10**9, "rate": 0.5}, {}, "count: .*at most"),
        ({"count": 10**6, "rate": 0.5}, {"realizations": 10**4}, "realizations: .*at most 2,000"),
        ({"rate": 0.5, "endless": {"power": 1}}, {}, "endless.power: .*at least 1.1"),
        ({"rate": 0.5, "endless": {}}, {}, "endless: write either"),
        ({"rate": 0.5, "endless": {"ratio": 1 - 1e-9}}, {}, "endless: .*fall faster"),
        ({"endless": {"power": 2}}, {}, "rate: write the first arm's mean"),
        ({"rate": 0.5, "count": 2, "endless": {"power": 2}}, {}, "count: does not go with"),
        ({"rate": 0.5, "endless": {"power": 2}}, {"screen": {"algorithm": "uniform"}}, "finite number"),
        ({}, {"agents": [{"name": "a", "count": 2, "rate": 1}, {"name": "a-2", "rate": 1}]}, "two agents"),
    ],
)
def test_bad_input_names_the_key_and_the_cure(arm, more, message):
    with pytest.raises(ScenarioError, match=f"^file.toml: .*{message}"):
        Screening({"agents": [{"name": "a", **arm}], **more}, "file.toml")


@pytest.mark.parametrize("scale", [1, 0.5])
def test_the_report_keeps_names_as_text_and_warns_below_scale_one(scale):
    result = screened([{"name": "[red]$x", "count": 60, "rate": 1}], scale=scale)
    shown = str(list(view(result)))
    assert "[red]$x-" in shown
    assert ("no guarantee" in shown) == (scale < 1)
    ((_, figure),) = next(pictures(result)).pages()
    assert [bar.get_height() for bar in figure.axes[0].patches] == [15, 1, 45, 14]


def crowd(workers, rounds, **options):
    drawn = {"cost": {"uniform": [0, 1]}, "rate": {"uniform": [0.3, 0.6]}}
    agents = [{"name": "w", "count": workers, **drawn}]
    return market({"name": "screened", **options}, kind="crowd", rounds=rounds, agents=agents)


def test_the_opening_takes_turns_and_then_goes_by_medians():
    # Three blocks of one pull. The medians are 1, 0 and 1, so c beats a on price and b on quality.
    rows = ["110000000000", "100111111111", "011000000000"]
    rule = {"name": "screened", "epsilon": 0.5, "scale": 0.001}
    scenario = market(rule, kind="crowd", types=(0.9, 0.1, 0.8), rows=rows, rewards={"indexing": "pull"})
    assert winners(scenario) == "abc" * 3 + "ccc"
    assert winners(market("screened", kind="crowd", rounds=5)) == "ababa"


def plain_mab_ppr(workers, schedule, pull):
    """The definition, in lists. Returns the survivors' estimates."""

    def sums(left, batch):
        blocks = [[[pull(w) for w in left] for _ in range(batch.size)] for _ in range(batch.blocks)]
        return np.sum(blocks, axis=1) / batch.size

    def estimates(left, batch):
        return dict(zip(left, np.median(sums(left, batch), axis=0), strict=True))

    left = list(range(workers))
    for iteration in itertools.count(1):
        if len(left) < 49:
            return estimates(left, schedule.selection(len(left)))
        found = estimates(left, schedule.ordering(iteration))
        left = sorted(left, key=lambda worker: -found[worker])
        prefixes = np.median(sums(left, schedule.weighing(iteration)).cumsum(axis=1), axis=0)
        if prefixes[-1] < 3 * schedule.epsilon / 8:
            return found
        left = left[: 1 + np.argmax(prefixes >= prefixes[-1] / 4 - 1e-9)]
    return None


@pytest.mark.parametrize(("workers", "rate", "survivors"), [(250, 0.5, range(8, 20)), (50, 0.004, [50])])
def test_the_opening_of_a_large_crowd_follows_the_definition(workers, rate, survivors):
    options = {"epsilon": 1, "delta": 0.9, "scale": 8e-4}  # three blocks in each iteration
    scenario = load(crowd(workers, 40_000, **options))
    rule, rng = scenario.mechanism.rule, np.random.default_rng(0)
    auction, rounds = Auction(scenario.terms, rule.memory_rows, 0), itertools.count(1)
    auction.stated_bids[:] = scenario.types
    scenario.mechanism.open(auction, 0, -1, -1)
    price = np.zeros(1)

    def pull(worker):
        t, reward = next(rounds), float(rng.random() < rate)
        scenario.mechanism.allocate(auction, t, price)
        assert (auction.winners[0], auction.exploring[worker], price[0]) == (worker, True, 1)
        rule.learn(auction, t, 0, reward)
        return reward

    found = plain_mab_ppr(workers, Schedule(**options), pull)
    assert len(found) in survivors
    second, first = sorted((1.5 * found[worker] - scenario.types[worker], worker) for worker in found)[-2:]
    scenario.mechanism.allocate(auction, next(rounds), price)
    assert auction.winners[0] == first[1]
    assert price[0] == pytest.approx(min(1, 1.5 * found[first[1]] - second[0]))


@pytest.mark.integration
def test_both_engines_agree_through_elimination_and_beyond():
    scenario = crowd(60, 540, scale=1e-6)  # 7 pulls each to order, 1 to weigh, and 1 to select
    assert len(set(winners(scenario)[-10:])) == 1
    runner = Runner(load(scenario), "compiled")
    check_engines_agree(runner, runner.draws(Purpose.PLAY, 0, 2))


@pytest.mark.parametrize(("payment", "lies_pay"), [("second_price", False), ("first_price", True)])
def test_an_exact_audit_finds_lies_that_pay_at_first_price_alone(payment, lies_pay):
    scenario = market({"name": "screened", "scale": 1e-6}, payment, kind="crowd", types=(0.2, 0.46), rounds=3)
    scenario["audit"] = {"method": "exact", "bids": 6}
    assert bool(inquire(scenario, "mesa").proof("ex_post_ic")) == lies_pay


def test_the_rule_refuses_unbounded_rewards():
    with pytest.raises(ScenarioError, match="cannot handle poisson"):
        load(crowd(3, 10) | {"rewards": {"distribution": "poisson"}})


@pytest.mark.slow
def test_the_audit_bears_out_the_claims():
    for scenario in [*claims.trials("screened"), load("crowd-screened")]:
        for name, found in claims.findings(scenario, workers=1)["properties"].items():
            assert found["claim"] != found["violated"], (name, scenario.to_dict()["mechanism"])
