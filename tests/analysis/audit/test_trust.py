"""`verified` rests on nothing unchecked in a user's code."""

import warnings

import numpy as np
import pytest

import truthlab
from tests import oracle
from tests.helpers import ENGINES, audit, gains, inquire, market, statuses
from truthlab.agents.participants import Participant
from truthlab.engines.graphs import choice

pytestmark = pytest.mark.filterwarnings("ignore:Numba cannot compile")

# One rule, with its counts in three places. Only the last is where the docs say to keep them.
RULE = """
    class Counts:
        def reset(self):
            self.n, self.wins = [0.0] * 2, [0.0] * 2
    counts = Counts()

    def learn(auction, t, agent, reward):
        {n}[agent] += 1
        {wins}[agent] += reward

    @allocation_rule(learn=learn, memory=2)
    def it(auction, t):
        {reset}
        u = [({wins}[i] + 1) / ({n}[i] + 2) for i in range(2)]
        w = 0 if auction.bids[0] * u[0] >= auction.bids[1] * u[1] else 1
        auction.award(w, auction.bids[1 - w] * u[1 - w] / u[w])
"""
PLACES = {
    "global": {"n": "counts.n", "wins": "counts.wins", "reset": "t == 1 and counts.reset()"},
    "scratch": {"n": "auction.scores", "wins": "auction.estimates", "reset": "pass"},
}


def laplace(bid, rows):
    """The first advertiser's utility, at a value of 0.9 against a bid of 0.6."""
    bids, n, wins, utility = (bid, 0.6), [2, 2], [1, 1], 0.0
    for cells in zip(*rows, strict=True):
        u = [wins[i] / n[i] for i in range(2)]
        w = int(bids[0] * u[0] < bids[1] * u[1])
        utility += (w == 0) * cells[0] * (0.9 - bids[1] * u[1] / u[0])
        n[w], wins[w] = n[w] + 1, wins[w] + cells[w]
    return utility


def exact(rule, rounds, **more):
    options = {"method": "exact", "agents": ["a"], "bids": [0.75]}
    return market(rule, rounds=rounds, types=(0.9, 0.6), rates=(0.6, 0.4), audit=options, **more)


@pytest.fixture(scope="module")
def brute_force():
    return np.array([(laplace(0.75, r) - laplace(0.9, r), p) for r, p in oracle.tables((0.6, 0.4), 8)]).T


@pytest.mark.parametrize("place", PLACES)
def test_state_outside_the_declared_memory_gets_the_right_answer(plugin, place, brute_force):
    each, chances = brute_force
    result = audit(exact(plugin(RULE.format(**PLACES[place])), 8))
    assert statuses(result)["ex_post_ic"] == "violated"
    assert [result["gains"][0][key] for key in ("max", "mean")] == pytest.approx([each.max(), each @ chances])


def test_hidden_state_with_too_many_branches_is_refused_by_name(plugin):
    with pytest.raises(truthlab.ScenarioError, match=r"mine.py keeps state outside auction.memory"):
        audit(exact(plugin(RULE.format(**PLACES["global"])), 13))


CLARKE = """
    @allocation_rule
    def it(auction, t):
        w = int(auction.bids[0] < auction.bids[1])
        auction.award(w, {price})
"""


def test_merged_states_prove_nothing_of_code_that_could_hide_some(plugin, monkeypatch):
    scenario = exact(plugin(CLARKE.format(price="auction.bids[1 - w]")), 4)
    verdict = audit(scenario, engine="mesa")["verdicts"]["ex_post_ic"]
    assert verdict["status"] == "verified"
    assert "one case one way" in verdict["scope"]["assumes"]
    monkeypatch.setattr(choice, "MAX_BRANCHES", 8)
    result = truthlab.audit(scenario, engine="mesa")
    assert set(statuses(result.to_dict()).values()) == {"not_found"}
    assert "proves nothing" in str(result)


def test_rare_hidden_randomness_is_never_verified(plugin):
    rule = plugin(CLARKE.format(price="auction.bids[w if np.random.random() < 1e-12 else 1 - w]"))
    scenario = exact(rule, 2)
    scenario["audit"]["structure"] = "scale_free"
    assert set(statuses(audit(scenario, engine="mesa")).values()) == {"not_found"}


def test_state_between_plays_is_caught_where_two_branches_disagree(plugin):
    # The first trial plays agree, since the price moves only later.
    source = "    plays = []\n" + CLARKE.format(
        price="plays.append(t) or (len(plays) > 150) * len(plays) / 1e4"
    )
    with pytest.raises(truthlab.ScenarioError, match=r"mine.py, round \d: the same play went two ways"):
        audit(exact(plugin(source), 4), engine="mesa")


def test_a_wrong_critical_bid_is_measured_and_not_believed(plugin):
    scenario = exact(plugin(CLARKE.format(price="auction.bids[w]")), 2)
    assert audit(scenario, engine="mesa")["verdicts"]["stochastic_ic"]["gain"] == pytest.approx(
        2 * 0.6 * 0.15
    )


def test_a_price_that_changes_after_the_rule_stops_learning_is_played_out(plugin):
    late = plugin("""
        @payment_rule(prices=(0.6, 0.6))
        def it(auction, t, agent):
            return auction.stated_bids[agent] if t == 12 else auction.critical[agent]
    """)
    scenario = exact("known_rates", 12)
    scenario["mechanism"]["payment"] = late
    assert inquire(scenario).proof("stochastic_ic").gain == pytest.approx(0.6 * 0.15)


@pytest.mark.parametrize("indexing", ["round", "pull"])
@pytest.mark.parametrize(
    ("slots", "clicks", "continuation"),
    [([1], "precedence", None), ([1, 0.5], "independent", None), ([1, 1], "precedence", 0.5)],
)
def test_branches_played_from_round_1_agree_with_every_table(plugin, indexing, slots, clicks, continuation):
    index = plugin("@index_rule\ndef it(total, pulls, t, rounds):\n    return total / pulls")
    found = []
    for name in (index, "greedy"):
        scenario = exact(
            {"name": name, "slots": slots}, 6 // len(slots), rewards={"indexing": indexing, "clicks": clicks}
        )
        scenario["mechanism"]["payment"], scenario["audit"]["bids"] = "gsp", [0.3, 0.75]
        scenario["agents"][0]["continuation"] = continuation
        found.append(gains(scenario, engine="mesa" if name == index else "compiled"))
    for column in ("mean", "max", "won", "share_profitable"):
        np.testing.assert_allclose(found[0][column], found[1][column], atol=1e-12)


ENUM = """
    import enum
    class Cfg(enum.Enum):
        SHARE = {}
    def share():
        return Cfg.SHARE.value

    @payment_rule
    def it(auction, t, agent):
        return (1 - share()) * auction.critical[agent] + share() * auction.stated_bids[agent]
"""


@pytest.mark.integration
def test_an_edited_enum_is_never_served_from_a_cache(plugin):
    for share, status in ((0, "verified"), (1, "violated")):
        scenario = market("known_rates", plugin(ENUM.format(share)), rows=["1", "1"], audit={"bids": [0.7]})
        with warnings.catch_warnings(action="error"):  # so it does compile
            assert statuses(audit(scenario, engine="compiled"))["ex_post_ic"] == status


@pytest.mark.parametrize(
    ("audit_options", "name"),
    [({"method": "exact", "bids": [0.7]}, "stochastic_ic"), ({"structure": "scale_free"}, "scale_free")],
)
def test_means_and_structure_are_replayed_in_the_mesa_model(monkeypatch, audit_options, name):
    scenario = market(kind="crowd", types=(0.2, 0.4), rounds=9, realizations=5, audit=audit_options)
    assert statuses(audit(scenario, engine="compiled"))[name] == "violated"
    receive = Participant.receive
    monkeypatch.setattr(Participant, "receive", lambda self, *award: receive(self, *award[:2], 0.0, 0.0))
    scenario["audit"]["properties"] = "stochastic_ic"
    with pytest.raises(truthlab.ScenarioError, match=rf"(breach|violation) of {name} .* in the Mesa model"):
        audit(scenario, engine="compiled")


@pytest.mark.parametrize("engine", ENGINES)
def test_an_audit_that_never_leaves_the_opening_says_so_first(engine):
    scenario = market("ucb1", "first_price", types=(0.9, 0.6, 0.5), rounds=3, audit={"bids": 3, "search": 0})
    assert (
        "no bid in the range changed"
        in str(truthlab.audit(scenario | {"realizations": 5}, engine=engine)).splitlines()[1]
    )
    assert not audit(scenario | {"rounds": 4, "realizations": 5}, engine=engine)["only_explored"]


@pytest.mark.integration
def test_a_sample_of_influential_rounds_is_called_one():
    options = {"structure": "exploration_separated", "search": 0, "bids": 2}
    scenario = market({"name": "explore_then_commit", "pulls": 37}, rounds=200, realizations=2, audit=options)
    assert "Influential rounds, in a sample of" in str(truthlab.audit(scenario))
    assert "Influential rounds:" in str(truthlab.audit(scenario | {"rounds": 40}))


def test_limits_allow_for_the_largest_reward_in_a_file(tmp_path):
    (tmp_path / "r.csv").write_text("ad,n\n" + "a,0\n" * 19_999 + "a,20000\nb,1\n")
    rewards = {"file": str(tmp_path / "r.csv"), "agent": "ad", "reward": "n", "resample": True}
    scenario = market(
        "known_rates", "first_price", rounds=4, audit={"agents": ["a"], "bids": [0.2], "search": 0}
    )
    scenario["agents"] = [{"name": "a", "value": 0.9}, {"name": "b", "value": 0.1}]
    (row,) = audit(scenario | {"rewards": rewards | {"distribution": "poisson"}})["gains"]
    assert row["lower"] <= 4 * 0.7 + 1e-9
    assert row["upper"] >= 4 * 0.7 - 1e-9


def test_too_many_profiles_of_many_agents_are_refused_at_once():
    agents = [{"name": "a", "count": 10_000, "value": 0.5, "rate": 0.5}]
    with pytest.raises(truthlab.ScenarioError, match=r"audit.profiles: .*at most 99"):
        audit(market(rounds=2, agents=agents, audit={"profiles": 10_000}))
