"""Under default settings nothing is convicted on a doubtful assumption, and nothing passes on nothing."""

import itertools
import sys
import textwrap

import numpy as np
import pytest

import truthlab
from benchmarks import calibration
from benchmarks.calibration import trap
from tests.analysis.properties.helpers import duel
from tests.helpers import audit, means, run, statuses
from truthlab.testing import assert_truthful

ON_AVERAGE = {"properties": ["stochastic_ic"]}


def default(*arguments, **more):
    """A duel that leaves the number of draws to the audit."""
    return duel(*arguments, **{"realizations": None} | more)


def on_average(scenario, **options):
    return audit(scenario | {"audit": ON_AVERAGE | options})["verdicts"]["stochastic_ic"]


class Greedy(truthlab.Mechanism):
    def __init__(self, terms, rng):
        self.shown, self.clicks = dict.fromkeys(terms.agents, 1), dict.fromkeys(terms.agents, 1)

    def allocate(self, round):
        rate = {ad: self.clicks[ad] / self.shown[ad] for ad in round.bids}
        first, second = sorted(rate, key=lambda ad: -round.bids[ad] * rate[ad])[:2]
        return [truthlab.Award(first, price=round.bids[second] * rate[second] / rate[first])]

    def observe(self, t, agent, reward):
        self.shown[agent] += 1
        self.clicks[agent] += reward


@pytest.mark.parametrize(
    ("name", "mu"), [("ResampledSettlement", 1e-6), ("ResampledPrice", 0.001), ("ResampledFee", 0.01)]
)
def test_a_rare_rebate_convicts_nobody(name, mu):
    verdict = on_average(calibration.resampled_class(name, mu))
    assert (verdict["status"], verdict["witness"]) == ("undecided", None)
    assert "prices = (low, high)" in verdict["to_decide"]["cure"]


def test_a_rare_rebate_of_a_plug_in_convicts_nobody(plugin):
    # A price that is fair on average: the bid, but once in 500 plays a rebate of 500 times its excess.
    lottery = plugin("""
        @payment_rule(coins=True)
        def it(auction, t, agent):
            excess = auction.stated_bids[agent] - auction.critical[agent]
            return auction.stated_bids[agent] - (500 * excess if auction.coin(0, 0) < 0.002 else 0.0)
    """)
    assert on_average(default("known_rates", lottery, rounds=5), types="stated")["status"] == "undecided"


@pytest.mark.integration
def test_a_rare_rebate_of_a_program_convicts_nobody(tmp_path):
    source = """
        import json, random, sys
        for line in sys.stdin:
            message = json.loads(line)
            if message["call"] == "start":
                lucky = random.Random(message["seed"]).random() < 0.002
            elif message["call"] == "allocate":
                (_, second), (first, bid) = sorted(message["bids"].items(), key=lambda each: each[1])
                print(json.dumps([{"agent": first, "price": bid - 500 * lucky * (bid - second)}]), flush=True)
            elif message["call"] == "settle":
                print("{}", flush=True)
    """
    (tmp_path / "lottery.py").write_text(textwrap.dedent(source))
    program = {"command": [sys.executable, str(tmp_path / "lottery.py")]}
    assert on_average(default(program, rounds=2), agents="a", bids=[0.7])["status"] == "undecided"


@pytest.mark.integration
def test_a_wrong_rebate_is_convicted_once_its_prices_are_declared():
    scenario = calibration.resampled_class("ResampledSettlement", 0.1, rebate=0.5)
    assert on_average(scenario)["status"] == "undecided"
    scenario["mechanism"]["prices"] = [-5, 1]
    assert on_average(scenario)["status"] == "violated"


def test_a_comparison_and_a_game_convict_on_no_doubtful_range_either():
    scenario = calibration.resampled_class("ResampledSettlement", 1e-6) | {"realizations": 100}
    shade = {"name": "shade", "factor": 0.7}
    compared = truthlab.compare(scenario | {"compare": {"agent": "a", "strategies": [shade]}})
    assert str(compared).splitlines()[1].startswith("Undecided")
    played = truthlab.game(scenario | {"game": {"agents": ["a", "b"], "strategies": [shade]}})
    assert played.to_dict()["truthful_equilibrium"] == "undecided"


@pytest.mark.integration
def test_a_reward_that_a_rivals_pull_reveals_is_not_booked_at_its_mean(tmp_path):
    rounds = {(1, 1): 36, (0, 0): 44, (1, 0): 4, (0, 1): 16}  # how many of a file's 100
    (tmp_path / "r.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" * n for (a, b), n in rounds.items()))

    def utility(bid):
        """Of a, whose value is 1 against a bid of 0.8, over all 256 tables."""
        total = 0.0
        for table in itertools.product(rounds, repeat=4):
            bids, shown, clicks, chance = (
                (bid, 0.8),
                [1, 1],
                [1, 1],
                np.prod([rounds[r] / 100 for r in table]),
            )
            for _ in table:
                rate = [clicks[i] / shown[i] for i in (0, 1)]
                won = int(bids[0] * rate[0] < bids[1] * rate[1])
                click = table[shown[won] - 1][won]
                total += chance * (won == 0) * click * (1 - 0.8 * rate[1] / rate[0])
                shown[won], clicks[won] = shown[won] + 1, clicks[won] + click
        return total

    rewards = {"file": str(tmp_path / "r.csv"), "layout": "wide", "resample": True, "indexing": "pull"}
    agents = [{"name": "a", "value": 1.0}, {"name": "b", "value": 0.8}]
    scenario = duel(Greedy, agents=agents, rewards=rewards, realizations=4_000)
    lie = on_average(scenario, agents="a", bids=[0.7])
    assert lie["gain"] == pytest.approx(utility(0.7) - utility(1.0), abs=4 * lie["stderr"])
    earned = run(scenario)["agents"][0]["utility"]
    assert earned["mean"] == pytest.approx(utility(1.0), abs=4 * earned["stderr"])


def test_a_price_that_is_found_numerically_is_no_violation():
    result = audit(default(trap("Bisected"), rounds=3, audit={"method": "exact"}))
    assert set(statuses(result).values()) == {"not_found"}
    assert result["verdicts"]["stochastic_ic"]["scope"]["numerical_error"] == 1e-6


@pytest.mark.parametrize("single_rewards", [False, True])
@pytest.mark.integration
def test_rates_from_a_short_log_convict_only_if_resamples_agree(tmp_path, single_rewards):
    def verdict(clicks, shown):
        scenario = calibration.logged(tmp_path / "log.csv", clicks, shown)
        if single_rewards:
            rows = (f"{ad},1\n" * n + f"{ad},0\n" * (shown - n) for ad, n in zip("abc", clicks, strict=True))
            (tmp_path / "log.csv").write_text("ad,click\n" + "".join(rows))
            scenario["rewards"] = {
                "file": str(tmp_path / "log.csv"),
                "agent": "ad",
                "reward": "click",
                "resample": True,
            }
            scenario["mechanism"] = {"allocation": "known_rates", "payment": "first_price"}
        return audit(scenario)["verdicts"]["stochastic_ic"]

    # At these rates a only just has the best score, and a resample often takes that from it.
    clicks = (7, 11, 9)
    short = verdict(clicks, 300)
    assert short["status"] == "undecided"
    assert short["gain"] > 0
    assert "times as much data" in short["to_decide"]["cure"]
    assert verdict([200 * each for each in clicks], 60_000)["status"] == "violated"


def test_a_grid_that_truthlab_chose_is_never_verified():
    scenario = default("explore_then_commit", rounds=9, audit={"method": "exact", "agents": "a"})
    verdict = audit(scenario)["verdicts"]["stochastic_ic"]
    assert verdict["status"] == "not_found"
    assert "truthlab chose the bids" in verdict["scope"]["unverified"]
    assert on_average(scenario, method="exact", agents="a", bids=5)["status"] == "verified"


@pytest.mark.integration
def test_a_wide_range_hides_no_lie_from_a_tolerance():
    scenario = default("known_rates", "first_price", rounds=50, types=(0.9, 0.65), rates=(0.5, 0.5))
    verdict = on_average(scenario | {"bid_range": [0, 100]}, tolerance=0.1)
    assert (verdict["gain"], verdict["within_tolerance"]) == (pytest.approx(50 * 0.5 * 0.25), False)


def test_rebidding_is_required_where_it_is_allowed():
    options = {"method": "exact", "agents": "a", "types": "stated"}
    assert_truthful(default(audit=options), require="stochastic_ic")
    separated = default({"name": "explore_then_commit", "pulls": 1}, bidding="each_round", audit=options)
    assert statuses(assert_truthful(separated).to_dict())["dynamic_ic"] == "verified"

    class Grudge(truthlab.Mechanism):
        """Second prices, but free after a bid that differs from the last."""

        def __init__(self, terms, rng):
            self.last = None

        def allocate(self, round):
            second, first = sorted(round.bids, key=round.bids.get)
            changed, self.last = self.last not in (None, dict(round.bids)), dict(round.bids)
            return [truthlab.Award(first, 0.0 if changed else round.bids[second])]

    with pytest.raises(AssertionError, match="dynamic_ic is violated"):
        assert_truthful(default(Grudge, rounds=2, bidding="each_round", audit=options))


def test_equal_samples_are_not_shown_as_exact():
    # Exploration rarely picks the worse ad, and in these 200 realizations never does.
    rule = {"name": "explore_then_commit", "epsilon": 0.05}
    scenario = duel(rule, rounds=300, types=(0.9, 0.7), regret={"horizons": [300]})
    (row,) = truthlab.regret(scenario).to_dict()["series"][0]["horizons"]
    for regret in (row["regret"], run(scenario)["regret"]):
        assert regret["mean"] == pytest.approx(1.82)
        assert regret["mean"] + 2 * regret["stderr"] > 2.41


def test_means_that_no_draw_can_change_stay_exact():
    assert run(duel("known_rates"))["agents"][0]["reward"] == {"mean": pytest.approx(2.4), "stderr": 0}


class FirstPrice(Greedy):
    def __init__(self, terms, rng):
        super().__init__(terms, rng)
        self.rng = rng

    def allocate(self, round):
        (award,) = super().allocate(round)
        winner = list(round.bids)[int(self.rng.random() * 2)] if self.rng.random() < 0.1 else award.agent
        return [truthlab.Award(winner, round.bids[winner])]


def test_a_clear_gain_that_is_not_proven_in_time_fails_the_test():
    scenario = default(FirstPrice, rounds=500, types=(0.9, 0.8), rates=(0.06, 0.03), bid_range=[0, 100])
    with pytest.raises(
        AssertionError, match=r"(?s)stochastic_ic is undecided.*a gains an estimated.*--seconds"
    ):
        assert_truthful(scenario | {"audit": {"steps": 8}}, require="stochastic_ic")


class Forgetful(Greedy):
    def allocate(self, round):
        super().allocate(round)


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        (default("delta_ucb", "first_price", rounds=300), "no bid in the range changed"),
        (default("ucb1", rounds=2, audit={"method": "exact"}), "no bid in the range changed"),
        (default(Forgetful), "nobody was ever awarded"),
    ],
)
def test_an_audit_that_could_show_nothing_is_undecided(scenario, reason):
    assert set(statuses(audit(scenario)).values()) == {"undecided"}
    with pytest.raises(AssertionError, match=reason):
        assert_truthful(scenario)


class Streaky(Greedy):
    """It fails after twelve clicks in a row, which no drawn table has."""

    streak = 0

    def allocate(self, round):
        (award,) = super().allocate(round)
        return [award._replace(price=award.price if self.streak < 12 else float("nan"))]

    def observe(self, t, agent, reward):
        self.streak = (self.streak + 1) * reward


@pytest.mark.integration
def test_a_fault_on_a_made_up_table_costs_no_verdict_and_comes_as_a_scenario(tmp_path):
    result = truthlab.audit(default(Streaky, rounds=14, rates=(0.05, 0.05)))
    assert set(statuses(result.to_dict()).values()) == {"not_found"}
    assert "round 13" in " ".join(str(result).split())
    assert tmp_path / "fault.toml" in result.save(tmp_path, plots="none")
    scenario = result.to_dict()["fault"]["scenario"] | {"mechanism": {"allocation": Streaky}}
    with pytest.raises(truthlab.ScenarioError, match=r"round 1[34]: .*nan"):
        run(scenario)
    assert means(run(default(Streaky, rounds=14, rates=(0.05, 0.05))), "allocations") == [14, 0]
